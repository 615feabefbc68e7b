//! Promotes the scalars that a debugger may edit. They get no phis: each stays one variable, which the code reads
//! afresh after every anchor and call. Between two of those, a value that was read or written is used again.

use super::{Editor, Field};
use crate::{Block, Inst, Op, Type, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// How many variables' values are remembered. A statement seldom names more.
const MOST_KNOWN: usize = 24;

/// Fields, by index, with the values that they have.
type Known = SmallVec<[(u32, Value); 4]>;

impl Editor<'_> {
    /// Replaces the accesses that `field_of` names.
    pub(super) fn promote_variables(&mut self, fields: &[Field], field_of: &SecondaryMap<Value, Option<u32>>) {
        let (mut at_end, mut insts) = (SecondaryMap::<Block, Known>::new(), Vec::new());
        for block in self.blocks().collect::<Vec<_>>() {
            // A predecessor that is yet to come knows nothing.
            let mut known = self.predecessors(block).next().map(|first| at_end[first].clone()).unwrap_or_default();
            known.retain(|fact| self.predecessors(block).all(|from| at_end[from].contains(fact)));
            insts.extend(self.insts(block));
            for inst in insts.drain(..) {
                match field_of[inst] {
                    Some(index) => self.promote_variable(inst, index, &fields[index as usize], &mut known),
                    None if matches!(self[inst].op, Op::Anchor | Op::Call) => known.clear(),
                    None => {}
                }
            }
            at_end[block] = known;
        }
    }

    fn promote_variable(&mut self, access: Value, index: u32, field: &Field, known: &mut Known) {
        let position = known.iter().position(|fact| fact.0 == index);
        let value = match (self[access].op, position) {
            (Op::Load(_), Some(position)) => return self.replace_with_equal(access, self.current(known[position].1)),
            (Op::Load(_), None) => {
                self.rewrite(access, Inst::new(Op::Read(field.slot), field.ty, &[]));
                access
            }
            _ => {
                let value = self[access].args[1];
                self.bind(field, value, self.next(access).expect("a store is no terminator"));
                self.rewrite(access, Inst::new(Op::Write(field.slot), Type::Void, &[value]));
                value
            }
        };
        if let Some(outdated) = position.or((known.len() == MOST_KNOWN).then_some(0)) {
            known.remove(outdated);
        }
        known.push((index, value));
    }
}
