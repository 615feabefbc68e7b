//! Global value numbering (GVN) and redundant load elimination: replaces an instruction by an earlier one that computes
//! the same value, and a load by what memory is known to hold.
//!
//! Both happen in one walk down the dominator tree, since loads give addresses and addresses decide loads.
//!
//! It finds more after `combine`, which gives equal computations one form.

mod loads;

use crate::Context;
use crate::inspect::Inspect;
use body::Dominators;
use ir::{Args, Attributes, Block, Editor, Op, Type, Value};
use loads::Memory;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

/// Instructions with equal keys have equal values. A phi's inputs mean something only in its block.
#[derive(PartialEq, Eq, Hash)]
struct Key(Op, Type, Args, Option<Block>);

pub fn number_values(editor: &mut Editor, context: &Context) {
    editor.remove_unreachable();
    let dominators = editor.dominators();
    let mut memory = Memory::new(editor, context);
    let mut known: FxHashMap<Key, Value> = FxHashMap::default();
    known.reserve(editor.inst_limit() / 4);
    let mut insts = Vec::new();
    for &block in dominators.preorder() {
        insts.extend(editor.insts(block));
        let mut accesses = 0;
        for inst in insts.drain(..) {
            let equal = match key(editor, context, inst) {
                Some(key) => only_input(editor, &dominators, inst).or_else(|| match known.entry(key) {
                    Entry::Occupied(found) if dominators.dominates(editor.home(*found.get()), block) => {
                        editor.set_flags(*found.get(), editor[*found.get()].flags & editor[inst].flags);
                        Some(*found.get())
                    }
                    // The walk does not come back to where the one that this displaces could serve.
                    entry => {
                        entry.insert_entry(inst);
                        None
                    }
                }),
                None => memory.visit(editor, &dominators, inst, &mut accesses),
            };
            if let Some(equal) = equal {
                editor.replace_with_equal(inst, equal);
            }
        }
    }
}

fn key(editor: &Editor, context: &Context, value: Value) -> Option<Key> {
    let inst = &editor[value];
    let is_numbered = match inst.op {
        Op::Phi => true,
        Op::Call => {
            let is_constant =
                inst.signature().is_some_and(|signature| signature.attributes.contains(Attributes::NO_READS));
            is_constant && inst.ty != Type::Void && context.is_removable(editor, value)
        }
        op => op.is_pure() && inst.detail.is_none(),
    };
    if !is_numbered {
        return None;
    }
    let (mut op, mut args) = (inst.op, Args::from_slice(&inst.args));
    match op {
        Op::Binary(binary) if binary.is_commutative() => args.sort_unstable(),
        Op::Compare(condition) if args[0] > args[1] => {
            args.swap(0, 1);
            op = Op::Compare(condition.swapped());
        }
        _ => {}
    }
    Some(Key(op, inst.ty, args, editor.block_of(value).filter(|_| op == Op::Phi)))
}

/// The one value that a phi takes, if any other input is undefined and that value is ready on every path.
fn only_input(editor: &Editor, dominators: &Dominators, phi: Value) -> Option<Value> {
    let inputs = if editor[phi].op == Op::Phi { &editor[phi].args[..] } else { &[] };
    let mut inputs = inputs.iter().filter(|&&input| input != phi && editor[input].op != Op::Undef);
    let (&only, block) = (inputs.next()?, editor.home(phi));
    let is_ready = editor.block_of(only).is_none_or(|home| home != block && dominators.dominates(home, block));
    (is_ready && inputs.all(|&input| input == only)).then_some(only)
}
