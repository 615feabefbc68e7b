//! Instructions that make addresses or touch memory.

use super::instructions::WRONG_TYPES;
use super::{Builder, Parts, one, shaped};
use crate::constants::flags;
use crate::cursor::Result;
use crate::limits;
use crate::types::{Step, Ty};
use ir::{Access, Binary, Condition, Conversion, Flags, Inst, Op, Ordering, SlotData, Type, Update, Value};

/// Plain `-fstack-protector` passes over shorter arrays, unless it is told another length.
const SHORTEST_BUFFER: u64 = 8;

impl Builder<'_> {
    pub(super) fn alloca(&mut self) -> Result<Value> {
        let layout = self.module.types.layout(&self.module.types.parse(&mut self.cursor)?);
        let count = if self.cursor.eat_operand_comma() { Some(self.typed_value()?) } else { None };
        let align = if self.cursor.eat_option("align") { self.cursor.alignment()? } else { layout.align };
        self.require(count.is_none_or(|count| self.ty(count).is_int()), WRONG_TYPES)?;
        let (pointer, is_entry) = (self.pointer(), self.block == self.function.body.code.entry());
        if let Some(known) = count.map_or(Some(1), |count| self.inst(count).as_constant()).filter(|_| is_entry) {
            let size = known.saturating_mul(layout.size.into());
            if size > limits::SLOT_BYTES.into() {
                return self.cursor.fail(format!("the variable exceeds the limit of {} bytes", limits::SLOT_BYTES));
            }
            let has_array = layout.has_array || known != 1;
            let buffer = if known == 1 { layout.longest_buffer } else { size as u64 };
            let shortest = self.attributes.number("stack-protector-buffer-size").unwrap_or(SHORTEST_BUFFER);
            let has_no_buffer = has_array && buffer < shortest.max(1);
            let slot =
                self.function.slots.push(SlotData { has_array, has_no_buffer, ..SlotData::new(size as u64, align) });
            return Ok(self.leaf(Op::Slot(slot), pointer));
        }
        let size = match count {
            Some(count) => {
                let count = self.resize(count, pointer, Conversion::ZeroExtend);
                self.scaled(count, layout.size, Flags::empty())
            }
            None => self.constant(pointer, layout.size.into()),
        };
        Ok(self.emit(Op::Alloca(align), pointer, &[size]))
    }

    pub(super) fn load(&mut self) -> Result<Parts> {
        let (is_atomic, is_volatile) = (self.cursor.eat_word("atomic"), self.cursor.eat_word("volatile"));
        let ty = self.module.types.parse(&mut self.cursor)?;
        self.cursor.expect(b',')?;
        let address = self.typed_address()?;
        let access = self.access(&ty, is_atomic, is_volatile)?;
        if let Ty::Value(ty) = ty {
            return Ok(one(self.emit(Op::Load(access), ty, &[address])));
        }
        let fields = self.module.types.flatten(&ty, &self.cursor)?;
        Ok(fields.into_iter().map(|(offset, ty)| self.load_at(address, offset, ty, access)).collect())
    }

    pub(super) fn load_at(&mut self, base: Value, offset: u64, ty: Type, access: Access) -> Value {
        let address = self.displaced(base, offset.into(), Flags::IN_BOUNDS);
        self.emit(Op::Load(access.at_offset(offset)), ty, &[address])
    }

    pub(super) fn store(&mut self) -> Result<()> {
        let (is_atomic, is_volatile) = (self.cursor.eat_word("atomic"), self.cursor.eat_word("volatile"));
        let (ty, parts) = self.typed_parts()?;
        self.cursor.expect(b',')?;
        let address = self.typed_address()?;
        let access = self.access(&ty, is_atomic, is_volatile)?;
        for ((offset, _), part) in self.module.types.flatten(&ty, &self.cursor)?.into_iter().zip(parts) {
            self.store_at(address, offset, part, access);
        }
        Ok(())
    }

    pub(super) fn store_at(&mut self, base: Value, offset: u64, value: Value, access: Access) {
        let address = self.displaced(base, offset.into(), Flags::IN_BOUNDS);
        self.effect(Op::Store(access.at_offset(offset)), &[address, value]);
    }

    /// Reads the orderings and the alignment that end an instruction.
    fn access(&mut self, ty: &Ty, is_atomic: bool, is_volatile: bool) -> Result<Access> {
        let mut ordering = if is_atomic { self.ordering()? } else { Ordering::NotAtomic };
        // A compare-and-exchange has another for when it fails. One that covers both will do.
        if is_atomic && self.cursor.peek().is_ascii_lowercase() {
            ordering = match (ordering, self.ordering()?) {
                (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
                (Ordering::Relaxed, failure) | (_, failure @ Ordering::Sequential) => failure,
                (success, _) => success,
            };
        }
        let is_given = self.cursor.eat_option("align");
        let align = if is_given { self.cursor.alignment()? } else { self.module.types.layout(ty).align };
        Ok(Access { is_volatile, ordering, ..Access::aligned(align) })
    }

    fn ordering(&mut self) -> Result<Ordering> {
        if self.cursor.eat_word("syncscope") {
            self.cursor.skip_group(b'(', b')')?;
        }
        let start = self.cursor;
        Ok(match self.cursor.word() {
            b"unordered" | b"monotonic" => Ordering::Relaxed,
            b"acquire" => Ordering::Acquire,
            b"release" => Ordering::Release,
            b"acq_rel" => Ordering::AcquireRelease,
            b"seq_cst" => Ordering::Sequential,
            _ => return start.expected("a memory ordering"),
        })
    }

    pub(super) fn fence(&mut self) -> Result<Parts> {
        self.ordering().map(|ordering| self.effect(Op::Fence(ordering), &[]))
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Parts> {
        self.cursor.eat_word("weak");
        let is_volatile = self.cursor.eat_word("volatile");
        let args @ [_, expected, new] = [self.typed_address()?, self.next_value()?, self.next_value()?];
        let ty = self.ty(expected);
        self.require(ty.is_int() && ty == self.ty(new), WRONG_TYPES)?;
        let access = self.access(&Ty::Value(ty), true, is_volatile)?;
        let old = self.emit(Op::CompareExchange(access), ty, &args);
        Ok(Parts::from_buf([old, self.compare(Condition::Eq, old, expected)]))
    }

    pub(super) fn atomic_update(&mut self) -> Result<Value> {
        let is_volatile = self.cursor.eat_word("volatile");
        let start = self.cursor;
        let update = match self.cursor.word() {
            b"xchg" => Update::Exchange,
            b"add" => Update::Add,
            b"sub" => Update::Sub,
            b"and" => Update::And,
            b"nand" => Update::Nand,
            b"or" => Update::Or,
            b"xor" => Update::Xor,
            b"max" => Update::SMax,
            b"min" => Update::SMin,
            b"umax" => Update::UMax,
            b"umin" => Update::UMin,
            b"fadd" => Update::FAdd,
            b"fsub" => Update::FSub,
            b"fmax" => Update::FMax,
            b"fmin" => Update::FMin,
            _ => return start.expected("an atomic operation that Candor supports"),
        };
        let args = [self.typed_address()?, self.next_value()?];
        let ty = self.ty(args[1]);
        let fits = update == Update::Exchange || ty.is_float() == (start.peek() == b'f');
        self.require(fits && !ty.is_vector(), WRONG_TYPES)?;
        let access = self.access(&Ty::Value(ty), true, is_volatile)?;
        Ok(self.emit(Op::Atomic(update, access), ty, &args))
    }

    /// Each run of constant indices becomes one offset, and each other index another.
    pub(super) fn element_address(&mut self, given: Flags) -> Result<Value> {
        let (types, in_bounds) = (self.module.types, given & Flags::IN_BOUNDS);
        let mut ty = types.parse(&mut self.cursor)?;
        let mut address = self.next_value()?;
        self.require(self.ty(address).lane() == types.pointer, "expected a pointer")?;
        let (mut offset, mut is_first) = (0u128, true);
        while self.cursor.eat_operand_comma() {
            flags(&mut self.cursor)?;
            let index_type = types.parse_value(&mut self.cursor)?;
            address = self.splat(address, index_type);
            let shape = self.ty(address);
            let fits =
                index_type.is_int() || (index_type.lane().is_int() && shaped(types.pointer, index_type) == shape);
            self.require(fits, WRONG_TYPES)?;
            let index = match self.cursor.peek() {
                b'0'..=b'9' | b'-' if index_type.is_int() => Ok(index_type.signed(self.cursor.integer()?) as u128),
                _ => Err(self.value(index_type)?),
            };
            let step;
            (step, ty) = match std::mem::take(&mut is_first) {
                true => (Step::Stride(types.layout(&ty).size), ty),
                false => types.step(ty, index.ok(), &self.cursor)?,
            };
            match (step, index) {
                (Step::Field(bytes), _) => offset = offset.wrapping_add(bytes.into()),
                (Step::Stride(size), Ok(index)) => offset = offset.wrapping_add(index.wrapping_mul(size.into())),
                (Step::Stride(0), _) => {}
                (Step::Stride(size), Err(index)) => {
                    address = self.displaced(address, std::mem::take(&mut offset), in_bounds);
                    let index = self.splat(index, shape);
                    let index = self.resize(index, shape, Conversion::SignExtend);
                    let exact = if in_bounds.is_empty() { Flags::empty() } else { Flags::NO_SIGNED_WRAP };
                    let bytes = self.scaled(index, size, exact);
                    address = self.add(Inst::new(Op::Offset, shape, &[address, bytes]).with_flags(in_bounds));
                }
            }
        }
        Ok(self.displaced(address, offset, in_bounds))
    }

    fn scaled(&mut self, index: Value, size: u64, flags: Flags) -> Value {
        let (op, operand) = match size {
            1 => return index,
            _ if size.is_power_of_two() => (Binary::Shl, size.trailing_zeros().into()),
            _ => (Binary::Mul, size),
        };
        let ty = self.ty(index);
        let operand = self.constant(ty, operand.into());
        self.add(Inst::new(Op::Binary(op), ty, &[index, operand]).with_flags(flags))
    }

    /// An address plus a constant.
    pub(super) fn displaced(&mut self, address: Value, offset: u128, flags: Flags) -> Value {
        let &Inst { op, ty, .. } = self.inst(address);
        match (op, ty.lane().signed(offset) as i64) {
            (_, 0) => address,
            (Op::Address(symbol, addend), bytes) => self.leaf(Op::Address(symbol, addend.wrapping_add(bytes)), ty),
            _ => {
                let offset = self.constant(ty, offset);
                self.add(Inst::new(Op::Offset, ty, &[address, offset]).with_flags(flags))
            }
        }
    }
}
