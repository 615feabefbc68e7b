//! Sparse conditional constant propagation (SCCP): finds the values that are constant on every path that can run, by
//! assuming so until shown otherwise (Wegman and Zadeck). Unlike folding, this sees that a value which only a dead
//! branch changes stays the same round a loop.
//!
//! Needs `promote`: it follows values, not memory.

use crate::Context;
use crate::inspect::Inspect;
use cranelift_entity::{EntitySet, SecondaryMap};
use ir::{Binary, Block, Condition, Edge, Editor, Op, Value};
use smallvec::SmallVec;

/// A phi is worked out again for each input that changes, so one with more inputs than this is taken to vary.
const MAX_INPUTS: usize = 32;

#[derive(Clone, Copy, PartialEq, Default)]
enum State {
    #[default]
    Unseen,
    /// This leaf.
    Constant(Value),
    Varying,
}

#[derive(Default)]
struct Solver {
    states: SecondaryMap<Value, State>,
    reached: EntitySet<Block>,
    taken: EntitySet<Edge>,
    /// Instructions to look at again. Those in newly reached blocks wait, and come in order.
    stale: Vec<Value>,
    blocks: Vec<Block>,
    visited: EntitySet<Value>,
}

pub fn propagate_constants(editor: &mut Editor, _: &Context) {
    let mut solver = Solver { blocks: vec![editor.entry()], ..Solver::default() };
    while let Some(block) = solver.blocks.pop() {
        let mut cursor = editor.first(block);
        while let Some(inst) = cursor {
            solver.visited.insert(inst);
            solver.visit(editor, inst);
            cursor = editor.next(inst);
        }
        while let Some(inst) = solver.stale.pop() {
            solver.visit(editor, inst);
        }
    }
    for inst in editor.all_insts().collect::<Vec<_>>() {
        if let State::Constant(leaf) = solver.states[inst] {
            editor.replace_with_equal(inst, leaf);
        }
    }
}

impl Solver {
    fn state(&self, editor: &Editor, value: Value) -> State {
        match editor[value].op {
            Op::Const(_) | Op::Address(..) => State::Constant(value),
            op if op.is_leaf() => State::Varying,
            _ => self.states[value],
        }
    }

    fn visit(&mut self, editor: &mut Editor, inst: Value) {
        let before = self.states[inst];
        if before == State::Varying {
            return;
        }
        let state = match editor[inst].op {
            Op::Phi => self.merge(editor, inst),
            op if op.is_terminator() => self.follow(editor, inst),
            op if op.is_pure() => self.evaluate(editor, inst),
            _ => State::Varying,
        };
        self.states[inst] = if before == State::Unseen || before == state { state } else { State::Varying };
        // When a block is first reached, only phis can have seen a value of its before.
        if before != state && (before != State::Unseen || editor[inst].op == Op::Phi) {
            self.stale.extend(editor.users(inst).into_iter().filter(|&user| self.visited.contains(user)));
        }
    }

    fn merge(&self, editor: &Editor, phi: Value) -> State {
        let edges = editor.incoming(editor.home(phi));
        let taken = edges.iter().filter(|&&edge| self.taken.contains(edge));
        let states = taken.map(|&edge| self.state(editor, editor.input(phi, edge)));
        let meet = |first, second| if first == second { first } else { State::Varying };
        if edges.len() > MAX_INPUTS { State::Varying } else { states.reduce(meet).unwrap_or_default() }
    }

    fn evaluate(&self, editor: &mut Editor, value: Value) -> State {
        let inst = &editor[value];
        let constant = |&arg: &Value| match self.state(editor, arg) {
            State::Constant(leaf) => Some((editor.ty(leaf), editor.unsigned(leaf)?)),
            _ => None,
        };
        let args: Option<SmallVec<[_; 3]>> = inst.args.iter().map(constant).collect();
        let (ty, bits) = (inst.ty, args.and_then(|args| ir::eval::fold(inst.op, inst.ty, inst.flags, &args)));
        let bits = bits.or_else(|| test_of_slot(editor, value));
        bits.map_or(State::Varying, |bits| State::Constant(editor.constant(ty, bits)))
    }

    /// Takes the edges that a terminator may. It is `Varying` once it has taken them all.
    fn follow(&mut self, editor: &Editor, terminator: Value) -> State {
        let (block, inst) = (editor.home(terminator), &editor[terminator]);
        let tested = matches!(inst.op, Op::Branch | Op::Switch).then(|| self.state(editor, inst.args[0]));
        if let Some(State::Constant(leaf)) = tested
            && let Some(value) = editor.unsigned(leaf)
        {
            self.take(editor, editor.edge_for(block, value));
            return State::Unseen;
        }
        editor.outgoing(block).iter().for_each(|&edge| self.take(editor, edge));
        State::Varying
    }

    fn take(&mut self, editor: &Editor, edge: Edge) {
        let target = editor.target(edge);
        if self.reached.insert(target) {
            self.blocks.push(target);
        }
        if self.taken.insert(edge) {
            self.stale.extend(editor.phis(target).filter(|&phi| self.visited.contains(phi)));
        }
    }
}

/// An address in a slot is aligned and not null. UndefinedBehaviorSanitizer asks both of every `this`, and until that is
/// settled the slot's address goes to its handler.
fn test_of_slot(editor: &Editor, value: Value) -> Option<u128> {
    let (op @ (Op::Binary(Binary::And) | Op::Compare(_)), &[address, other]) =
        (editor[value].op, &editor[value].args[..])
    else {
        return None;
    };
    let (constant, (base, offset)) = (editor.unsigned(other)?, ir::constant_offset(editor, address));
    let Op::Slot(slot) = editor[base].op else { return None };
    let (data, is_null_test) = (editor.slots()[slot], constant == 0 && offset <= editor.slots()[slot].size);
    match op {
        Op::Binary(_) => (constant < data.align.into()).then_some(u128::from(offset) & constant),
        Op::Compare(test @ (Condition::Eq | Condition::Ne)) if is_null_test => Some((test == Condition::Ne).into()),
        _ => None,
    }
}
