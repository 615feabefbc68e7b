//! A view of a function that is the same for the IR and for machine IR, so that their text, their verifiers and
//! debugify share what they can.

use crate::source::Scope;
use crate::{Function, Ghosts, Inst, Loc, Signature, Slot, SlotData, Symbol, Type, Value};
use body::{Body, Instruction};
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

/// The number of an instruction in a form.
pub type IdOf<F> = <<F as Form>::Inst as Instruction>::Id;

pub struct Parts<'a, I: Instruction> {
    pub symbol: Symbol,
    pub signature: &'a Signature,
    pub body: &'a Body<I>,
    pub slots: &'a PrimaryMap<Slot, SlotData>,
    pub ghosts: &'a Ghosts,
    pub scope: Option<Scope>,
    pub is_anchored: bool,
}

pub struct PartsMut<'a, I: Instruction> {
    pub body: &'a mut Body<I>,
    pub slots: &'a mut PrimaryMap<Slot, SlotData>,
    pub ghosts: &'a mut Ghosts,
    pub scope: &'a mut Option<Scope>,
    pub is_anchored: &'a mut bool,
}

pub trait Form {
    type Inst: Instruction;

    fn parts(&self) -> Parts<'_, Self::Inst>;
    fn parts_mut(&mut self) -> PartsMut<'_, Self::Inst>;
    /// The IR operation that a value stands for, where that is known.
    fn meaning(&self, value: Value) -> Option<&Inst>;
    /// The values that an instruction defines.
    fn results(&self, inst: IdOf<Self>) -> SmallVec<[(Value, Type); 2]>;
    fn loc(inst: &Self::Inst) -> Option<Loc>;
    fn set_loc(inst: &mut Self::Inst, loc: Option<Loc>);
    fn is_terminator(inst: &Self::Inst) -> bool;
}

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

    fn meaning(&self, value: Value) -> Option<&Inst> {
        let is_in_code = (value.as_u32() as usize) < self.body.code.inst_limit();
        if is_in_code { Some(&self.body.code[value]) } else { self.ghosts.get(value) }
    }

    fn results(&self, inst: Value) -> SmallVec<[(Value, Type); 2]> {
        Some((inst, self.body.code[inst].ty)).into_iter().filter(|result| result.1 != Type::Void).collect()
    }

    fn loc(inst: &Inst) -> Option<Loc> {
        inst.loc
    }

    fn set_loc(inst: &mut Inst, loc: Option<Loc>) {
        inst.loc = loc;
    }

    fn is_terminator(inst: &Inst) -> bool {
        inst.op.is_terminator()
    }
}
