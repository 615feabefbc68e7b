//! What a loop counts, adds up and touches, if that is all that it does.

use crate::analysis::alias::Aliases;
use crate::analysis::loop_shape::{Induction, SimpleLoop};
use crate::inspect::Inspect;
use ir::{Binary, Condition, Conversion, Editor, Function, Op, Type, Value};
use rustc_hash::FxHashMap;

/// Each instruction is copied, perhaps twice, for a gain that falls as the loop grows.
const MAX_LENGTH: usize = 80;
/// How many operations may lie between a counter and an address.
const DEPTH: u32 = 6;

pub struct Shape<'a> {
    pub simple: &'a SimpleLoop<'a>,
    /// The type of an address.
    pub word: Type,
    pub inductions: Vec<Induction>,
    pub reductions: Vec<Reduction>,
    pub test: Test,
    pub loads: Vec<Stream>,
    /// With a second one, a fault there would leave the first ahead of the source.
    pub store: Option<Stream>,
    /// The streams that advance go to lower addresses, so a vector's first lane has its last iteration.
    pub descends: bool,
}

/// A phi that gathers one term from each iteration, in any order, and has no other use in the loop.
pub struct Reduction {
    pub phi: Value,
    pub start: Value,
    pub next: Value,
    pub gathering: Gathering,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Gathering {
    By(Binary),
    /// A minimum or a maximum: of two terms it keeps the first if they are in this relation.
    Extreme(Condition),
}

/// The loop goes on while `tested`, which is `counter` or its next value, is in this relation to `bound`.
pub struct Test {
    pub counter: usize,
    pub tested: Value,
    /// A power of two, or minus one of those.
    pub step: i128,
    pub condition: Condition,
    pub bound: Value,
}

/// A load or a store, whose address moves by its own size in each iteration, or stays the same.
#[derive(Clone, Copy)]
pub struct Stream {
    pub inst: Value,
    pub address: Value,
    pub bytes: u32,
    pub advances: bool,
}

impl<'a> Shape<'a> {
    pub fn of(editor: &Editor, simple: &'a SimpleLoop<'a>, word: Type) -> Option<Self> {
        let insts = straight_line(editor, simple)?;
        let (mut inductions, mut others) = (Vec::new(), Vec::new());
        for phi in editor.phis(simple.header) {
            match simple.induction(editor, phi) {
                Some(induction) => inductions.push(induction),
                None => others.push(phi),
            }
        }
        let test = test(editor, simple, &inductions).filter(|test| editor.ty(test.bound).bits() <= word.bits())?;
        let reductions = others.into_iter().map(|phi| reduction(editor, simple, &insts, phi)).collect::<Option<_>>()?;
        let (loads, store) = (Vec::new(), None);
        let mut shape = Shape { simple, word, inductions, reductions, test, loads, store, descends: false };
        let accesses = insts.iter().filter(|&&inst| matches!(editor[inst].op, Op::Load(_) | Op::Store(_)));
        let mut strides = accesses.filter_map(|&inst| shape.stride(editor, editor[inst].args[0], DEPTH));
        shape.descends = strides.any(|stride| stride < 0);
        for inst in insts {
            match editor[inst].op {
                Op::Load(access) | Op::Store(access) if !access.is_plain() || shape.store.is_some() => return None,
                Op::Load(_) => shape.loads.push(shape.stream(editor, inst, editor.ty(inst))?),
                Op::Store(_) => shape.store = Some(shape.stream(editor, inst, editor.ty(editor[inst].args[1]))?),
                op if op.is_pure() && !Function::can_fault(editor, inst) => {}
                _ => return None,
            }
        }
        // A total that is kept in memory is stored once, when the vector loop ends.
        let is_sound = shape.store.is_none_or(|store| {
            let is_total = shape.reductions.iter().any(|it| it.next == editor[store.inst].args[1]);
            store.advances != is_total
        });
        (is_sound && (shape.store.is_some() || !shape.reductions.is_empty())).then_some(shape)
    }

    fn stream(&self, editor: &Editor, inst: Value, ty: Type) -> Option<Stream> {
        let (address, bytes) = (editor[inst].args[0], ty.bytes());
        let stride = self.stride(editor, address, DEPTH)?;
        let step = if self.descends { -i64::from(bytes) } else { i64::from(bytes) };
        (stride == 0 || stride == step).then_some(Stream { inst, address, bytes, advances: stride != 0 })
    }

    /// What a value as wide as an address gains in each iteration.
    fn stride(&self, editor: &Editor, value: Value, depth: u32) -> Option<i64> {
        if self.simple.is_invariant(editor, value) {
            return Some(0);
        }
        let (args, depth) = (&editor[value].args, depth.checked_sub(1)?);
        let of = |index: usize| self.stride(editor, args[index], depth);
        match editor[value].op {
            Op::Phi => editor.signed(self.inductions.iter().find(|it| it.phi == value)?.step)?.try_into().ok(),
            Op::Binary(Binary::Add) | Op::Offset => of(0)?.checked_add(of(1)?),
            Op::Binary(Binary::Sub) => of(0)?.checked_sub(of(1)?),
            Op::Binary(Binary::Mul) => of(0)?.checked_mul(editor.signed(args[1])?.try_into().ok()?),
            Op::Binary(Binary::Shl) => of(0)?.checked_mul(1 << editor.unsigned(args[1]).filter(|&by| by < 32)?),
            Op::Convert(extension) if self.extends_exactly(editor, extension, args[0]) => {
                self.test.step.try_into().ok()
            }
            _ => None,
        }
    }

    /// The loop's test keeps its own counter from wrapping round, as far as this extension can tell.
    fn extends_exactly(&self, editor: &Editor, extension: Conversion, value: Value) -> bool {
        let (counter, condition) = (&self.inductions[self.test.counter], self.test.condition);
        if condition == Condition::Ne {
            let is_zero = |end| editor.unsigned(end) == Some(0);
            let from_zero = self.test.step == 1 && is_zero(counter.start) && value == counter.phi;
            let to_zero = self.test.step == -1 && is_zero(self.test.bound) && value == self.test.tested;
            return extension == Conversion::ZeroExtend && (from_zero || to_zero);
        }
        let is_never_negative = self.test.step > 0 && editor.signed(counter.start).is_some_and(|start| start >= 0);
        let suits = match extension {
            Conversion::SignExtend => condition.is_signed(),
            Conversion::ZeroExtend => !condition.is_signed() || is_never_negative,
            _ => false,
        };
        suits && [counter.phi, counter.next].contains(&value)
    }

    /// The loads that may read what the store of an earlier iteration wrote.
    pub fn hazards(&self, editor: &Editor, aliases: &Aliases) -> Vec<Stream> {
        let Some(store) = self.store else { return Vec::new() };
        let is_hazard = |load: &Stream| {
            let is_in_step = load.address == store.address && store.advances;
            !is_in_step && aliases.may_ever_overlap(editor, store.inst, load.inst)
        };
        self.loads.iter().copied().filter(is_hazard).collect()
    }
}

/// The loop's instructions in order, but for the header's phis and the terminators, if it has no branch but its last.
fn straight_line(editor: &Editor, simple: &SimpleLoop) -> Option<Vec<Value>> {
    let (latch, mut block, mut insts) = (editor.source(simple.back?), simple.header, Vec::new());
    for _ in 0..simple.blocks.len().min(MAX_LENGTH) {
        let is_inner = |&inst: &Value| !editor[inst].op.is_terminator() && !editor.is_phi_of(inst, simple.header);
        insts.extend(editor.insts(block).take(2 * MAX_LENGTH).filter(is_inner));
        match editor[editor.terminator(block)].op {
            _ if insts.len() > MAX_LENGTH || editor.phis(block).nth(MAX_LENGTH / 2).is_some() => break,
            Op::Branch if block == latch => return Some(insts),
            Op::Jump if block != latch => block = editor.successors(block).next()?,
            _ => break,
        }
    }
    None
}

fn test(editor: &Editor, simple: &SimpleLoop, inductions: &[Induction]) -> Option<Test> {
    use Condition::*;
    let latch = editor.source(simple.back?);
    let (mut condition, mut tested, mut bound) = editor.comparison(editor[editor.terminator(latch)].args[0])?;
    if Some(editor.outgoing(latch)[0]) != simple.back {
        condition = condition.inverse();
    }
    if simple.is_invariant(editor, tested) {
        (condition, tested, bound) = (condition.swapped(), bound, tested);
    }
    let counter = inductions.iter().position(|it| [it.phi, it.next].contains(&tested))?;
    let step = editor.signed(inductions[counter].step).filter(|step| step.unsigned_abs().is_power_of_two())?;
    let approaches = match condition {
        Eq => false,
        Ne => true,
        SLt | SLe | ULt | ULe => step > 0,
        SGt | SGe | UGt | UGe => step < 0,
    };
    (approaches && simple.is_invariant(editor, bound)).then_some(Test { counter, tested, step, condition, bound })
}

fn reduction(editor: &Editor, simple: &SimpleLoop, insts: &[Value], phi: Value) -> Option<Reduction> {
    let back = simple.back?;
    let next = editor.input(phi, back);
    let extreme = extreme(editor, phi, next);
    // The partial totals, each with the way in which it was made.
    let mut totals = FxHashMap::from_iter([(phi, None)]);
    for &inst in insts {
        let args = &editor[inst].args;
        let is_total = |index: usize| args.get(index).is_some_and(|arg| totals.contains_key(arg));
        let gathering = match (editor[inst].op, [0, 1, 2].map(is_total)) {
            _ if !args.iter().any(|arg| totals.contains_key(arg)) => continue,
            (Op::Store(_), [false, true, _]) if args[1] == next => continue,
            (Op::Compare(_), [left, right, _])
                if extreme.is_some() && inst == editor[next].args[0] && left != right =>
            {
                extreme
            }
            (Op::Select, _) if extreme.is_some() && inst == next => extreme,
            (Op::Select, [false, true, true]) => None,
            (Op::Binary(Binary::Sub), [true, false, _]) => Some(Gathering::By(Binary::Add)),
            (Op::Binary(op @ (Binary::Add | Binary::And | Binary::Or | Binary::Xor)), [left, right, _])
                if left != right =>
            {
                Some(Gathering::By(op))
            }
            _ => return None,
        };
        totals.insert(inst, gathering);
    }
    let gathering = totals.values().flatten().copied().next()?;
    let is_uniform = totals.values().flatten().all(|&other| other == gathering);
    let start = editor.input(phi, simple.entry);
    // A lane's partial total is not the source's, so no other phi may take one.
    let gets_total = |other: Value| totals.contains_key(&editor.input(other, back));
    let is_own = editor.phis(simple.header).all(|other| gets_total(other) == (other == phi));
    (is_uniform && is_own).then_some(Reduction { phi, start, next, gathering })
}

fn extreme(editor: &Editor, phi: Value, next: Value) -> Option<Gathering> {
    let (Op::Select, &[test, yes, no]) = (editor[next].op, &editor[next].args[..]) else { return None };
    let (condition, left, right) = editor.comparison(test)?;
    let condition = match (left, right) {
        _ if ![yes, no].contains(&phi) || matches!(condition, Condition::Eq | Condition::Ne) => return None,
        sides if sides == (yes, no) => condition,
        sides if sides == (no, yes) => condition.swapped(),
        _ => return None,
    };
    Some(Gathering::Extreme(condition))
}
