//! Decides which variables of an anchored function a debugger may assign to, and where the code then looks for them.

use crate::source::Source;
use crate::{Attributes, Code, Detail, Function, Op, Slot, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

/// Whether a debugger may write a slot's variable at any anchor or call.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Editable {
    /// It holds no variable, or one that may fold. A debugger gets that as a value, which it cannot assign to.
    #[default]
    No,
    /// A scalar. It may move to a register, where `read` and `write` find it.
    InRegister,
    /// It stays in its slot.
    InMemory,
}

impl Function {
    /// Call this before any pass. `word` is the type of an address.
    pub fn mark_editable(&mut self, source: &Source, word: Type, is_optimised: bool) {
        let (code, pieces) = (&self.body.code, &self.body.records.pieces);
        // Such code may need a variable to be a constant: as an operand of assembly, or to get rid of a call.
        let needs_constants = self.signature.attributes.contains(Attributes::ALWAYS_INLINE)
            || code.all_insts().any(|inst| has_variable_immediate(code, inst));
        let (escaping, mut tenants) = (escaping_slots(code), SecondaryMap::<Slot, u32>::new());
        // rustc keeps a variable that is assigned once in SSA values, and copies it to a slot only for the debugger.
        let read = source.is_rust().then(|| read_slots(code));
        let is_copy = |slot| read.as_ref().is_some_and(|read| !read.contains(slot) && !escaping.contains(slot));
        pieces.values().filter_map(|piece| piece.home).for_each(|home| tenants[home.slot] += 1);
        for (piece, home) in pieces.values().filter_map(|piece| Some((piece, piece.home?))) {
            let variable = &source.variables[piece.variable];
            let (slot, ty) = (&mut self.slots[home.slot], variable.ty);
            let is_whole = tenants[home.slot] == 1 && ty.and_then(|ty| source.size_of(ty)) == Some(slot.size);
            let fits = is_optimised && is_whole && slot.size <= word.bytes().into();
            // C++ cannot assign to `this`.
            let is_implicit = variable.is_artificial && variable.parameter.is_some();
            let is_fixed = needs_constants || is_implicit || ty.is_some_and(|ty| source.is_const(ty));
            let may_fold = is_fixed && !escaping.contains(home.slot);
            slot.editable = match ty {
                _ if slot.editable == Editable::InMemory => Editable::InMemory,
                // gdb 13 can read an enum only from memory.
                Some(ty) if source.is_rust() && source.has_variants(ty) => Editable::InMemory,
                _ if slot.size > 0 && is_copy(home.slot) => Editable::No,
                _ if fits && may_fold => Editable::No,
                Some(ty) if fits && !source.is_aggregate(ty) => Editable::InRegister,
                _ => Editable::InMemory,
            };
        }
    }
}

fn has_variable_immediate(code: &Code, inst: Value) -> bool {
    let Some(Detail::Asm(asm)) = code[inst].detail.as_deref() else { return false };
    let taken = asm.operands.iter().filter(|operand| !operand.is_output || operand.is_indirect);
    taken
        .zip(&code[inst].args)
        .any(|(operand, &arg)| matches!(&*operand.constraint, "i" | "n") && !code[arg].op.is_leaf())
}

fn slot_of(code: &Code, mut address: Value) -> Option<Slot> {
    while code[address].op == Op::Offset {
        address = code[address].args[0];
    }
    if let Op::Slot(slot) = code[address].op { Some(slot) } else { None }
}

fn read_slots(code: &Code) -> EntitySet<Slot> {
    let source = |inst: Value| match code[inst].op {
        Op::Load(_) => slot_of(code, code[inst].args[0]),
        Op::MemCopy(_) => slot_of(code, code[inst].args[1]),
        _ => None,
    };
    let mut read = EntitySet::new();
    read.extend(code.all_insts().filter_map(source));
    read
}

/// The slots whose address is used for more than an access.
fn escaping_slots(code: &Code) -> EntitySet<Slot> {
    let mut escaping = EntitySet::new();
    for inst in code.all_insts().map(|inst| &code[inst]) {
        let addresses = match inst.op {
            Op::Offset if code[inst.args[1]].as_constant().is_some() => continue,
            Op::Load(access) | Op::Store(access) | Op::MemSet(access) if access.is_plain() => 1,
            Op::MemCopy(access) if access.is_plain() => 2,
            _ => 0,
        };
        escaping.extend(inst.args[addresses..].iter().filter_map(|&arg| slot_of(code, arg)));
    }
    escaping
}
