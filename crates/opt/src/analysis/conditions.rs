//! What taking an edge tells about values, and which later tests that decides.

use super::range::Range;
use crate::inspect::Inspect;
use ir::{Binary, Code, Condition, Conversion, Edge, FloatCondition, Op, Type, Value};
use smallvec::SmallVec;

/// How far to look into conditions that are made of others.
const DEPTH: u32 = 3;
/// Finding an edge's case means reading them all, which is not done for more than this many.
const MAX_CASES: usize = 32;

/// Something that holds of a value.
#[derive(Clone, Copy)]
pub enum Fact {
    Within(Range),
    /// It compares so with another.
    Relates(Condition, Value),
    /// Comparing it with another floating-point number has one of these outcomes.
    Orders(FloatCondition, Value),
}

pub type Facts = SmallVec<[(Value, Fact); 8]>;

/// Adds what is true whenever control passes along an edge.
pub fn learn(code: &Code, edge: Edge, facts: &mut Facts) {
    let (edges, inst) = (code.outgoing(code.source(edge)), &code[code.terminator(code.source(edge))]);
    match inst.op {
        Op::Branch => assume(code, inst.args[0], edge == edges[0], DEPTH, facts),
        Op::Switch if edge != edges[0] && inst.cases().len() <= MAX_CASES => {
            let mut cases = inst.cases().iter().filter(|case| edges[case.1 as usize] == edge);
            if let (Some(case), None) = (cases.next(), cases.next()) {
                confine(code, inst.args[0], Range::single(code.ty(inst.args[0]), case.0), facts);
            }
        }
        _ => {}
    }
}

fn assume(code: &Code, test: Value, outcome: bool, depth: u32, facts: &mut Facts) {
    facts.push((test, Fact::Within(Range::single(Type::I1, outcome.into()))));
    if let Some((condition, first, second)) = code.comparison(test) {
        let condition = if outcome { condition } else { condition.inverse() };
        match code.unsigned(second).and_then(|constant| Range::satisfying(condition, code.ty(first), constant)) {
            Some(range) => confine(code, first, range, facts),
            None => facts.extend([
                (first, Fact::Relates(condition, second)),
                (second, Fact::Relates(condition.swapped(), first)),
            ]),
        }
    } else if let (Op::FloatCompare(condition), &[first, second]) = (code[test].op, &code[test].args[..]) {
        let outcomes = if outcome { condition } else { !condition };
        facts.extend([(first, Fact::Orders(outcomes, second)), (second, Fact::Orders(outcomes.swapped(), first))]);
    } else if let Some((first, second)) = code.operands(test, if outcome { Binary::And } else { Binary::Or }) {
        [first, second]
            .into_iter()
            .filter(|_| depth > 0)
            .for_each(|part| assume(code, part, outcome, depth - 1, facts));
    }
}

fn confine(code: &Code, value: Value, range: Range, facts: &mut Facts) {
    facts.push((value, Fact::Within(range)));
    if let Some((base, addend)) = code.with_constant(value, Binary::Add) {
        facts.push((base, Fact::Within(range.shifted(addend.wrapping_neg()))));
    } else if let Some(narrow) = code.converted(value, Conversion::ZeroExtend) {
        let whole = Range::full(code.ty(narrow));
        let part = Range { ty: range.ty, ..whole }.narrowed(range);
        if part.first <= part.last() && part.last() <= whole.span {
            facts.push((narrow, Fact::Within(Range { ty: whole.ty, ..part })));
        }
    }
}

/// The facts that hold at some point.
pub trait Knowledge {
    fn about(&self, value: Value) -> impl Iterator<Item = Fact>;

    /// What the facts alone show of an integer's range.
    fn range(&self, code: &Code, value: Value) -> Range {
        let ty = code.ty(value);
        let narrow = |start: Range, value| {
            self.about(value).fold(start, |range, fact| match fact {
                Fact::Within(other) => range.narrowed(other),
                Fact::Relates(condition, _) => range.narrowed(Range::ordered(condition, range.ty)),
                Fact::Orders(..) => range,
            })
        };
        let start = if let Some(constant) = code.unsigned(value) {
            return Range::single(ty, constant);
        } else if let Some((base, addend)) = code.with_constant(value, Binary::Add) {
            narrow(Range::full(ty), base).shifted(addend)
        } else if let Some(source) = code.converted(value, Conversion::ZeroExtend) {
            let whole = Range::full(code.ty(source));
            Range { ty, ..Some(narrow(whole, source)).filter(|range| range.first <= range.last()).unwrap_or(whole) }
        } else {
            Range::full(ty)
        };
        narrow(start, value)
    }

    fn decide_floats(&self, condition: FloatCondition, first: Value, second: Value) -> Option<bool> {
        let possible = self.about(first).fold(FloatCondition::all(), |possible, fact| match fact {
            Fact::Orders(outcomes, other) if other == second => possible & outcomes,
            _ => possible,
        });
        condition_given(possible, condition)
    }

    fn decide(&self, code: &Code, condition: Condition, first: Value, second: Value) -> Option<bool> {
        let constant = code.unsigned(second);
        let by_one = self.about(first).find_map(|fact| match fact {
            Fact::Within(range) => range.decides(condition, constant?),
            Fact::Relates(known, other) if other == second && implies(known, condition) => Some(true),
            Fact::Relates(known, other) => (other == second && implies(known, condition.inverse())).then_some(false),
            Fact::Orders(..) => None,
        });
        by_one.or_else(|| constant.and_then(|constant| self.range(code, first).decides(condition, constant)))
    }
}

impl Knowledge for Facts {
    fn about(&self, value: Value) -> impl Iterator<Item = Fact> {
        self.iter().filter(move |fact| fact.0 == value).map(|fact| fact.1)
    }
}

/// Whether a floating-point condition holds, if that is the same for all the outcomes that are possible.
pub fn condition_given(possible: FloatCondition, condition: FloatCondition) -> Option<bool> {
    (condition.contains(possible) || !condition.intersects(possible)).then_some(condition.intersects(possible))
}

fn implies(known: Condition, wanted: Condition) -> bool {
    use Condition::*;
    known == wanted
        || matches!((known, wanted), (Eq, SLe | SGe | ULe | UGe) | (SLt | SGt | ULt | UGt, Ne))
        || matches!((known, wanted), (SLt, SLe) | (SGt, SGe) | (ULt, ULe) | (UGt, UGe))
}
