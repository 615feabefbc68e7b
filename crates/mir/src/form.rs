//! Machine IR as one of the two forms of code.

use crate::{Function, Inst, InstId, Loc, Value};
use ir::Type;
use ir::form::{Form, Parts, PartsMut};
use smallvec::SmallVec;

impl Form for Function {
    type Inst = Inst;

    fn parts(&self) -> Parts<'_, Inst> {
        let Function { symbol, ref signature, ref body, ref slots, ref ghosts, scope, is_anchored, .. } = *self;
        Parts { symbol, signature, body, slots, ghosts, scope, is_anchored }
    }

    fn parts_mut(&mut self) -> PartsMut<'_, Inst> {
        let Function { body, slots, ghosts, scope, is_anchored, .. } = self;
        PartsMut { body, slots, ghosts, scope, is_anchored }
    }

    fn meaning(&self, value: Value) -> Option<&ir::Inst> {
        self.ghosts.get(value)
    }

    fn results(&self, inst: InstId) -> SmallVec<[(Value, Type); 2]> {
        let values = self.body.code[inst].defs().filter_map(|reg| reg.value);
        values.map(|value| (value, self.values[value].ty)).collect()
    }

    fn loc(inst: &Inst) -> Option<Loc> {
        inst.loc
    }

    fn set_loc(inst: &mut Inst, loc: Option<Loc>) {
        inst.loc = loc;
    }

    fn is_terminator(inst: &Inst) -> bool {
        inst.is_terminator()
    }
}
