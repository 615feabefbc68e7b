//! What a sanitizer needs to know of a function's memory: which slots the code may overrun or hand on.

use crate::source::{File, Variable};
use crate::{Access, Checked, Code, Function, Inst, Op, Passing, Slot, SlotData, Type, Value};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};

/// How many offsets are looked through.
const DEPTH: usize = 16;

/// An address as another plus a constant, which wraps.
pub fn constant_offset(code: &Code, mut address: Value) -> (Value, u64) {
    let mut offset = 0u64;
    for _ in 0..DEPTH {
        let step = (code[address].op == Op::Offset).then(|| code[code[address].args[1]].as_constant()).flatten();
        let Some(step) = step else { break };
        (address, offset) = (code[address].args[0], offset.wrapping_add(step as u64));
    }
    (address, offset)
}

/// How many bytes an instruction touches at its argument, if that is all it does with it and the number is known.
pub fn bytes_touched(code: &Code, inst: Value, index: usize) -> Option<u64> {
    let Inst { op, ty, args, .. } = &code[inst];
    let length = |index: usize| code[args[index]].as_constant()?.try_into().ok();
    match (op, index) {
        (Op::Load(_) | Op::Atomic(..) | Op::CompareExchange(_), 0) => Some(ty.bytes().into()),
        (Op::Store(_), 0) => Some(code[args[1]].ty.bytes().into()),
        (Op::MemSet(_), 0) | (Op::MemCopy(_) | Op::MemMove(_), 0 | 1) => length(2),
        (Op::Check(..), 0) | (Op::Check(Checked::Copy, _), 2) => length(1),
        (Op::LifetimeStart | Op::LifetimeEnd, _) => Some(0),
        _ => None,
    }
}

/// The slots whose address is used for anything but an access that plainly lies within them.
pub fn exposed_slots(code: &Code, slots: &PrimaryMap<Slot, SlotData>) -> EntitySet<Slot> {
    let mut exposed = EntitySet::new();
    for inst in code.all_insts() {
        for (index, &arg) in code[inst].args.iter().enumerate() {
            let (base, offset) = constant_offset(code, arg);
            let Op::Slot(slot) = code[base].op else { continue };
            let end = bytes_touched(code, inst, index).and_then(|bytes| offset.checked_add(bytes));
            if constant_offset(code, inst).0 != base && end.is_none_or(|end| end > slots[slot].size) {
                exposed.insert(slot);
            }
        }
    }
    exposed
}

impl Function {
    /// The variable in each slot, for reports at run time.
    pub fn slot_variables(&self) -> SecondaryMap<Slot, Option<Variable>> {
        let mut variables = SecondaryMap::new();
        for piece in self.body.records.pieces.values() {
            piece.home.inspect(|home| variables[home.slot] = Some(piece.variable));
        }
        variables
    }

    /// The line of an instruction, unless it has none or was inlined.
    pub fn own_line(&self, inst: Value) -> Option<(File, u32)> {
        let position = self.body.records.positions[self.body.code[inst].loc?];
        (position.line != 0 && position.inlined_at.is_none()).then_some((position.file, position.line))
    }

    /// Moves each struct that is passed by value out of the caller's frame, into a slot. Call this before any pass.
    pub fn copy_parameters_in_memory(&mut self, word: Type) {
        for index in 0..self.signature.params.len() {
            let Passing::ByValue { size, align } = self.signature.params[index].passing else { continue };
            let slot = self.slots.push(SlotData::new(size.into(), align));
            let old = self.param(index);
            self.redefine_leaf(old, Inst::new(Op::Slot(slot), word, &[]));
            self.house_bindings(old, slot);
            let args = [old, self.param(index), self.constant(word, size.into())];
            let copy = Inst::new(Op::MemCopy(Access::aligned(align)), Type::Void, &args);
            self.body.insert_first(self.body.code.entry(), copy.with_flags(crate::Flags::NO_SANITIZE));
        }
    }

    /// Makes a slot the home of the pieces that are bound to its address.
    fn house_bindings(&mut self, address: Value, slot: Slot) {
        let mut housed = EntitySet::new();
        for record in self.body.placed_records().collect::<Vec<_>>() {
            if let body::Record::Bind(piece, Some(value)) = record
                && value == address
                && let data @ body::PieceData { indirect: true, .. } = &mut self.body.records.pieces[piece]
            {
                (data.indirect, data.home) = (false, Some(body::Home { slot, offset: 0 }));
                housed.insert(piece);
            }
        }
        self.body.retain_records(|record| !matches!(record, body::Record::Bind(piece, _) if housed.contains(piece)));
    }
}
