//! A phi is no expression, so a deleted one needs more than its own ghost: either a formula, or a record on each
//! edge that says what it would have been.

use super::Editor;
use crate::{Binary, Block, Conversion, Inst, Op, Type, Value};
use body::{Record, Site};

/// How many ghosts to look through before assuming the worst.
const SEARCH_LIMIT: usize = 32;

/// A phi that starts at `start` and gains `step` along the edge that is its input number `latch`.
struct Recurrence {
    start: Value,
    step: i128,
    latch: usize,
}

impl Editor<'_> {
    /// The phis are already out of their blocks, whose edges have not changed since.
    pub(super) fn describe_dead_phis(&mut self, mut phis: Vec<(Block, Value)>) {
        phis.retain(|&(block, phi)| self.is_described(phi) && self.describe_by_induction(block, phi).is_none());
        phis.sort_unstable();
        for group in phis.chunk_by(|first, second| first.0 == second.0) {
            for (position, &(block, phi)) in group.iter().enumerate() {
                for (index, input) in self.make_assigned(phi).into_iter().enumerate() {
                    // Phis take their values at once, but records run one after another.
                    let is_overwritten = position > 0 && self.may_read(input, &group[..position]);
                    let site = Site::On(self.incoming(block)[index]);
                    if input != phi {
                        self.function.body.records.push(site, Record::Assign(phi, (!is_overwritten).then_some(input)));
                    }
                }
            }
        }
    }

    fn may_read(&self, value: Value, sorted: &[(Block, Value)]) -> bool {
        let mut stack = vec![value];
        for _ in 0..SEARCH_LIMIT {
            let Some(value) = stack.pop() else { return false };
            if sorted.binary_search_by_key(&value, |phi| phi.1).is_ok() {
                return true;
            }
            let definition = self.function.definition(value);
            if self.function.is_ghost(value) && definition.op.is_pure() {
                stack.extend_from_slice(&definition.args);
            }
        }
        true
    }

    /// Counts the iterations by another induction variable of the loop, which the code still has.
    fn describe_by_induction(&mut self, block: Block, dead: Value) -> Option<()> {
        let (ty, wanted) = (self[dead].ty, self.recurrence(dead)?);
        // A narrow variable with a long step can wrap around before the loop ends.
        let counts_exactly =
            |phi: Value, step: i128| self[phi].ty == Type::I64 || (step.abs() == 1 && self[phi].ty.bits() >= ty.bits());
        let candidates = self.phis(block).take(SEARCH_LIMIT).filter_map(|phi| Some((phi, self.recurrence(phi)?)));
        let (live, known) = candidates
            .filter(|(phi, known)| known.latch == wanted.latch && counts_exactly(*phi, known.step) && ty.bits() <= 64)
            .min_by_key(|(_, known)| !self[known.start].op.is_leaf())?;
        let wide = self[live].ty;
        let ghosts = &mut self.function.ghosts;
        let (from, to) = if known.step < 0 { (live, known.start) } else { (known.start, live) };
        let mut count = ghosts.add(Inst::new(Op::Binary(Binary::Sub), wide, &[to, from]));
        if known.step.abs() != 1 {
            let step = ghosts.add(Inst::constant(wide, known.step.unsigned_abs()));
            count = ghosts.add(Inst::new(Op::Binary(Binary::SDiv), wide, &[count, step]));
        }
        if ty != wide {
            count = ghosts.add(Inst::new(Op::Convert(Conversion::Truncate), ty, &[count]));
        }
        if wanted.step != 1 {
            let step = ghosts.add(Inst::constant(ty, wanted.step as u128));
            count = ghosts.add(Inst::new(Op::Binary(Binary::Mul), ty, &[count, step]));
        }
        self.function.body.code[dead] = Inst::new(Op::Binary(Binary::Add), ty, &[wanted.start, count]);
        self.describe_operands(dead);
        Some(())
    }

    fn recurrence(&self, phi: Value) -> Option<Recurrence> {
        let &[first, second] = &self[phi].args[..] else { return None };
        [(first, second, 1), (second, first, 0)].into_iter().find_map(|(start, next, latch)| {
            let Inst { op, ty, args, .. } = &self[next];
            let sign = match op {
                Op::Binary(Binary::Add) | Op::Offset => 1,
                Op::Binary(Binary::Sub) => -1,
                _ => return None,
            };
            let step = self.function.definition(args[1]).as_constant().filter(|_| args[0] == phi && ty.bits() <= 64)?;
            (step != 0).then(|| Recurrence { start, step: sign * ty.signed(step), latch })
        })
    }
}
