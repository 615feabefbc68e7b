//! Correlated value propagation: uses the branches that lead to a block to decide the tests in it, and to find signed
//! values that cannot be negative.
//!
//! Needs `number_values`, so that equal tests have the same operands.

use crate::Context;
use crate::analysis::conditions::{Fact, Facts, Knowledge, learn};
use crate::analysis::known_bits::{is_non_negative, sign_bit};
use crate::inspect::Inspect;
use body::Dominators;
use cranelift_entity::SecondaryMap;
use ir::{Binary, Block, Condition, Editor, Flags, Inst, Op, Overflow, Value};

/// How many of the latest facts about a value are consulted.
const MAX_FACTS: usize = 8;
/// How many values are looked at to show that one is not negative.
const MAX_SOURCES: usize = 24;

/// The facts that hold in the block that the walk down the dominator tree is in.
#[derive(Default)]
struct Scope {
    facts: Vec<Entry>,
    latest: SecondaryMap<Value, Option<u32>>,
}

struct Entry {
    value: Value,
    fact: Fact,
    /// It holds in all that this dominates.
    block: Block,
    previous: Option<u32>,
}

impl Knowledge for Scope {
    fn about(&self, value: Value) -> impl Iterator<Item = Fact> {
        let entry = |index: Option<u32>| index.map(|index| &self.facts[index as usize]);
        std::iter::successors(entry(self.latest[value]), move |later| entry(later.previous))
            .take(MAX_FACTS)
            .map(|entry| entry.fact)
    }
}

impl Scope {
    fn enter(&mut self, editor: &Editor, dominators: &Dominators, block: Block) {
        while let Some(entry) = self.facts.pop_if(|entry| !dominators.dominates(entry.block, block)) {
            self.latest[entry.value] = entry.previous;
        }
        let mut facts = Facts::new();
        let mut entries =
            editor.incoming(block).iter().filter(|&&edge| !dominators.dominates(block, editor.source(edge)));
        if let (Some(&edge), None) = (entries.next(), entries.next()) {
            learn(editor, edge, &mut facts);
        }
        for (value, fact) in facts {
            let previous = self.latest[value].replace(self.facts.len() as u32);
            self.facts.push(Entry { value, fact, block, previous });
        }
    }

    /// What a value that is tested or chosen by must be.
    fn constant(&self, editor: &Editor, value: Value) -> Option<u128> {
        let args = &editor[value].args;
        let decided = match editor[value].op {
            Op::Compare(condition) => self.decide(editor, condition, args[0], args[1]),
            Op::FloatCompare(condition) => self.decide_floats(condition, args[0], args[1]),
            Op::Overflows(Overflow::SAdd) => editor.signed(args[1]).filter(|&addend| addend > 0).and_then(|addend| {
                let most = sign_bit(editor.ty(args[0])) - 1 - addend as u128;
                self.range(editor, args[0]).decides(Condition::SGt, most)
            }),
            _ => None,
        };
        decided
            .map(u128::from)
            .or_else(|| Some(self.range(editor, value)).filter(|range| range.span == 0).map(|range| range.first))
    }

    fn is_non_negative(&self, editor: &Editor, value: Value) -> bool {
        self.range(editor, value).decides(Condition::SGe, 0) == Some(true) || is_never_negative(editor, value)
    }
}

/// The value comes, round loops too, from values that are not negative and by operations that keep it so.
fn is_never_negative(editor: &Editor, value: Value) -> bool {
    let mut sources = vec![value];
    for index in 0..MAX_SOURCES {
        let Some(&source) = sources.get(index) else { return true };
        let inst = &editor[source];
        let needed = match inst.op {
            _ if is_non_negative(editor, source) => &[],
            Op::Binary(Binary::Add | Binary::Mul) if inst.flags.contains(Flags::NO_SIGNED_WRAP) => &inst.args[..],
            Op::Phi | Op::Binary(Binary::SDiv | Binary::Or | Binary::Xor) if inst.args.len() < MAX_SOURCES => {
                &inst.args[..]
            }
            Op::Binary(Binary::SRem | Binary::AShr | Binary::UDiv) | Op::Convert(ir::Conversion::SignExtend) => {
                &inst.args[..1]
            }
            Op::Select => &inst.args[1..],
            _ => return false,
        };
        for &arg in needed {
            if !sources.contains(&arg) {
                sources.push(arg);
            }
        }
    }
    false
}

pub fn propagate_conditions(editor: &mut Editor, _: &Context) {
    let (dominators, mut scope) = (editor.dominators(), Scope::default());
    for &block in dominators.preorder() {
        scope.enter(editor, &dominators, block);
        let mut cursor = editor.first(block);
        while let Some(inst) = cursor {
            cursor = editor.next(inst);
            simplify(editor, &scope, inst);
        }
    }
}

fn simplify(editor: &mut Editor, scope: &Scope, inst: Value) -> Option<()> {
    let Inst { op, ty, ref args, .. } = editor[inst];
    let first = *args.first().filter(|&&first| !editor.ty(first).is_vector())?;
    match op {
        Op::Compare(_) | Op::FloatCompare(_) | Op::Overflows(_) => {
            let outcome = scope.constant(editor, inst)?;
            let outcome = editor.constant(ty, outcome);
            editor.replace_with_equal(inst, outcome);
        }
        Op::Branch | Op::Switch | Op::Select => {
            let value = scope.constant(editor, first)?;
            let value = editor.constant(editor.ty(first), value);
            editor.replace_use(inst, 0, value);
        }
        Op::Binary(signed @ (Binary::SDiv | Binary::SRem))
            if args.iter().all(|&arg| scope.is_non_negative(editor, arg)) =>
        {
            let unsigned = if signed == Binary::SDiv { Binary::UDiv } else { Binary::URem };
            let quotient = editor.insert_before(inst, Inst::new(Op::Binary(unsigned), ty, args));
            editor.replace_with_equal(inst, quotient);
        }
        _ => {}
    }
    Some(())
}
