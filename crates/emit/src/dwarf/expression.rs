//! Turns locations and computations into programs for the debugger's stack machine.
//!
//! The stack holds words. A narrower value lies in a word's low bits, with anything above it until an operation
//! needs it extended. gdb takes words as signed where lldb mostly does not, so no operation here depends on that:
//! comparisons and shifts see only words that both read alike.
//!
//! Each function gives `None` for what cannot be said, and the variable is then unavailable.

use super::Context;
use crate::chunk::{Chunk, Target};
use crate::image::{Definition, Place};
use debug::{Expr, Location, Term};
use gimli::constants::*;
use ir::{Binary, Condition, Conversion, Op, Relocatable, Symbol, Visibility};
use object::elf;

/// Programs are loaded at multiples of this.
const PAGE: u32 = 4096;

/// Replaces what `out` holds with a location description, and tells for how many bytes of code from `start` it holds.
pub fn location(context: &Context, start: Place, location: &Location, out: &mut Chunk) -> Option<u32> {
    let mut writer = Writer::new(context, start, out);
    match location {
        Location::Computed(Expr { ty, term: Term::Constant(_) }) if ty.bits() > writer.word => {
            writer.piece(ty.bytes().next_power_of_two(), Some(location))
        }
        _ => writer.location(location),
    }?;
    Some(writer.reach)
}

/// Replaces what `out` holds with a program that leaves the value on the stack, when the code is at `place`.
pub fn value(context: &Context, place: Place, expr: &Expr, out: &mut Chunk) -> Option<()> {
    Writer::new(context, place, out).whole_bytes(expr)
}

/// What lies above a value's bits in its word.
#[derive(Clone, Copy, PartialEq)]
enum Above {
    Zeros,
    Anything,
}

struct Writer<'a> {
    context: &'a Context<'a>,
    out: &'a mut Chunk,
    /// In bits.
    word: u32,
    start: Place,
    reach: u32,
    /// lldb computes with the whole of a vector register, so its words may no longer wrap.
    has_read_wide_register: bool,
}

impl<'a> Writer<'a> {
    fn new(context: &'a Context<'a>, start: Place, out: &'a mut Chunk) -> Self {
        out.clear();
        let word = u32::from(context.facts.address_size) * 8;
        Writer { context, out, word, start, reach: u32::MAX, has_read_wide_register: false }
    }

    fn ops(&mut self, ops: &[DwOp]) {
        self.out.bytes.extend(ops.iter().map(|op| op.0));
    }

    fn location(&mut self, location: &Location) -> Option<()> {
        match location {
            &Location::Register(register) => self.register(register, DW_OP_reg0, DW_OP_regx),
            &Location::Memory(Expr { term: Term::Address(symbol, offset), .. }) => {
                self.linked_address(symbol, offset)?
            }
            Location::Memory(address) => self.unsigned(address)?,
            Location::Computed(value) => {
                self.whole_bytes(value)?;
                self.ops(&[DW_OP_stack_value]);
            }
            Location::Parts(parts) => {
                parts.iter().try_for_each(|(size, location)| self.piece(*size, location.as_ref()))?
            }
        }
        Some(())
    }

    fn piece(&mut self, size: u32, location: Option<&Location>) -> Option<()> {
        let word = self.word / 8;
        match location {
            Some(parts @ Location::Parts(_)) => return self.location(parts),
            // lldb misreads an implicit value in a piece, so a wide constant is given word by word.
            Some(&Location::Computed(Expr { term: Term::Constant(bits), .. })) => {
                for start in (0..size).step_by(word as usize) {
                    self.constant(bits.checked_shr(start * 8).unwrap_or(0) as u64);
                    self.ops(&[DW_OP_stack_value, DW_OP_piece]);
                    self.out.unsigned(word.min(size - start));
                }
                return Some(());
            }
            Some(Location::Computed(_)) if size > word => return None,
            Some(location) => self.location(location)?,
            None => {}
        }
        self.ops(&[DW_OP_piece]);
        self.out.unsigned(size);
        Some(())
    }

    fn register(&mut self, register: u16, first_short: DwOp, long: DwOp) {
        if register < 32 {
            self.out.byte(first_short.0 + register as u8);
        } else {
            self.ops(&[long]);
            self.out.unsigned(register);
        }
    }

    fn constant(&mut self, bits: u64) {
        let spare = 64 - self.word;
        match (bits << spare) as i64 >> spare {
            small @ 0..32 => self.out.byte(DW_OP_lit0.0 + small as u8),
            negative @ ..0 => {
                self.ops(&[DW_OP_consts]);
                self.out.signed(negative);
            }
            positive => {
                self.ops(&[DW_OP_constu]);
                self.out.unsigned(positive as u64);
            }
        }
    }

    fn with_constant(&mut self, bits: u64, op: DwOp) {
        self.constant(bits);
        self.ops(&[op]);
    }

    /// The debugger reads as many bytes as the variable has, so only a part of a byte needs clearing.
    fn whole_bytes(&mut self, expr: &Expr) -> Option<()> {
        if matches!(expr.ty.bits(), 8 | 16 | 32 | 64) { self.push(expr).map(drop) } else { self.unsigned(expr) }
    }

    fn unsigned(&mut self, expr: &Expr) -> Option<()> {
        if self.push(expr)? == Above::Anything && expr.ty.bits() < self.word {
            self.with_constant(u64::MAX >> (64 - expr.ty.bits()), DW_OP_and);
        }
        Some(())
    }

    /// With its sign bit flipped, which gives signed numbers the order of unsigned ones.
    fn biased(&mut self, expr: &Expr) -> Option<()> {
        self.unsigned(expr)?;
        self.with_constant(sign_bit(expr), DW_OP_xor);
        Some(())
    }

    fn signed(&mut self, expr: &Expr) -> Option<()> {
        match expr.term {
            _ if expr.ty.bits() >= self.word => self.unsigned(expr)?,
            Term::Constant(bits) => self.constant(expr.ty.signed(bits) as u64),
            _ => {
                self.biased(expr)?;
                self.with_constant(sign_bit(expr), DW_OP_minus);
            }
        }
        Some(())
    }

    fn push(&mut self, expr: &Expr) -> Option<Above> {
        if !(1..=self.word).contains(&expr.ty.bits()) {
            return None;
        }
        match &expr.term {
            &Term::Constant(bits) => {
                self.constant(expr.ty.truncate(bits) as u64);
                return Some(Above::Zeros);
            }
            &Term::Register(register) => self.register_plus(register, 0),
            &Term::Entry(register) => {
                self.ops(&[self.context.by_version(DW_OP_GNU_entry_value, DW_OP_entry_value)]);
                let length = self.out.len();
                self.out.byte(0);
                self.register(register, DW_OP_reg0, DW_OP_regx);
                self.out.patch(length, self.out.len() - length - 1, 1);
            }
            &Term::Frame(offset) => {
                self.ops(&[DW_OP_fbreg]);
                self.out.signed(offset);
            }
            &Term::Address(symbol, offset) => self.address(symbol, offset)?,
            Term::Load(address) => {
                self.unsigned(address)?;
                let size = expr.ty.bytes().next_power_of_two();
                self.out.extend(&[DW_OP_deref_size.0, size as u8]);
                return Some(if size * 8 == expr.ty.bits() { Above::Zeros } else { Above::Anything });
            }
            Term::Apply(op, arguments) => {
                let above = self.apply(*op, arguments)?;
                let only_moves_bits = matches!(op, Op::Convert(_) | Op::Binary(Binary::And | Binary::Or | Binary::Xor));
                return (only_moves_bits || *op == Op::Select || !self.has_read_wide_register).then_some(above);
            }
        }
        Some(Above::Anything)
    }

    fn register_plus(&mut self, register: u16, offset: i64) {
        self.has_read_wide_register |= register >= self.context.facts.first_wide_register;
        self.register(register, DW_OP_breg0, DW_OP_bregx);
        self.out.signed(offset);
    }

    /// In a computation gdb adds the load address to `DW_OP_addr`, and lldb does not. Whatever is missing is found
    /// by comparing the program counter with the address of code less than a page before it.
    fn address(&mut self, symbol: Symbol, offset: i64) -> Option<()> {
        if self.context.unit.relocatable == Relocatable::Static {
            return self.linked_address(symbol, offset);
        }
        self.reach = PAGE - 1;
        self.register_plus(self.context.facts.program_counter, 0);
        self.ops(&[DW_OP_addr]);
        self.out.address(self.context.facts, self.start);
        self.ops(&[DW_OP_minus]);
        self.with_constant(!u64::from(PAGE - 1), DW_OP_and);
        self.linked_address(symbol, offset)?;
        self.ops(&[DW_OP_plus]);
        Some(())
    }

    /// The linker writes debug information, so it must know the address that the program will see.
    fn linked_address(&mut self, symbol: Symbol, offset: i64) -> Option<()> {
        let data = &self.context.unit.symbols[symbol];
        let is_known = match self.context.image.definitions[symbol] {
            Definition::Absent | Definition::At { kind: elf::STT_GNU_IFUNC | elf::STT_TLS, .. } => false,
            Definition::Undefined => data.visibility != Visibility::Default && data.is_final(),
            Definition::Common { .. } | Definition::At { .. } => data.is_local || data.is_internal(),
        };
        // The linker writes 0 for a symbol that it drops.
        let survives = self.context.kept_alive.as_ref().is_none_or(|kept| kept.contains(&(self.start.section, symbol)));
        (is_known && survives).then(|| {
            self.ops(&[DW_OP_addr]);
            self.out.pointer(self.context.facts, Target::Symbol(symbol), offset);
        })
    }

    fn apply(&mut self, op: Op, arguments: &[Expr]) -> Option<Above> {
        match (op, arguments) {
            (Op::Offset, [left, right]) => self.binary(Binary::Add, left, right),
            (Op::Binary(op), [left, right]) => self.binary(op, left, right),
            (Op::Compare(condition), [left, right]) => self.compare(condition, left, right).map(|()| Above::Zeros),
            (Op::Convert(Conversion::Bitcast), [value]) => self.push(value),
            (Op::Convert(Conversion::Truncate), [value]) => self.push(value).map(|_| Above::Anything),
            (Op::Convert(Conversion::ZeroExtend), [value]) => self.unsigned(value).map(|()| Above::Zeros),
            (Op::Convert(Conversion::SignExtend), [value]) => self.signed(value).map(|()| Above::Anything),
            (Op::Select, [condition, if_true, if_false]) => {
                self.push(if_true)?;
                self.push(if_false)?;
                self.unsigned(condition)?;
                // Skips the swap if the condition holds.
                self.out.extend(&[DW_OP_bra.0, 1, 0, DW_OP_swap.0, DW_OP_drop.0]);
                Some(Above::Anything)
            }
            _ => None,
        }
    }

    fn binary(&mut self, op: Binary, left: &Expr, right: &Expr) -> Option<Above> {
        use Binary::*;
        if let (Add, &Term::Register(register), &Term::Constant(bits)) = (op, &left.term, &right.term) {
            self.register_plus(register, right.ty.signed(bits) as i64);
            return Some(Above::Anything);
        }
        match op {
            Add | Sub | Mul | And | Or | Xor => self.push(left).and_then(|_| self.push(right)).map(drop)?,
            Shl => self.push(left).and_then(|_| self.unsigned(right))?,
            // Division is signed, so it must not see a full word's top bit.
            UDiv | URem if left.ty.bits() >= self.word => return None,
            // The lowest word over -1 crashes gdb.
            SDiv | SRem if left.ty.bits() >= self.word && !matches!(right.term, Term::Constant(_)) => return None,
            LShr | UDiv | URem => self.unsigned(left).and_then(|()| self.unsigned(right))?,
            SDiv | SRem => self.signed(left).and_then(|()| self.signed(right))?,
            AShr => self.biased(left).and_then(|()| self.unsigned(right))?,
            _ => return None,
        }
        match op {
            Add => self.ops(&[DW_OP_plus]),
            Sub => self.ops(&[DW_OP_minus]),
            Mul => self.ops(&[DW_OP_mul]),
            And => self.ops(&[DW_OP_and]),
            Or => self.ops(&[DW_OP_or]),
            Xor => self.ops(&[DW_OP_xor]),
            Shl => self.ops(&[DW_OP_shl]),
            LShr => self.ops(&[DW_OP_shr]),
            UDiv | SDiv => self.ops(&[DW_OP_div]),
            URem | SRem => self.ops(&[DW_OP_over, DW_OP_over, DW_OP_div, DW_OP_mul, DW_OP_minus]),
            // (biased >> amount) - (sign >> amount)
            _ => {
                self.ops(&[DW_OP_swap, DW_OP_over, DW_OP_shr, DW_OP_swap]);
                self.constant(sign_bit(left));
                self.ops(&[DW_OP_swap, DW_OP_shr, DW_OP_minus]);
            }
        }
        Some(if matches!(op, LShr | UDiv | URem) { Above::Zeros } else { Above::Anything })
    }

    fn compare(&mut self, condition: Condition, left: &Expr, right: &Expr) -> Option<()> {
        use Condition::*;
        let (left, right) = if matches!(condition, SGt | UGt | SLe | ULe) { (right, left) } else { (left, right) };
        let operand = if condition.is_signed() { Self::biased } else { Self::unsigned };
        operand(self, left)?;
        operand(self, right)?;
        if matches!(condition, Eq | Ne) {
            // lldb's result is narrower than a word until it meets one.
            self.ops(&[DW_OP_eq, DW_OP_lit1, DW_OP_and]);
        } else if left.ty.bits() < self.word {
            self.ops(&[DW_OP_lt, DW_OP_lit1, DW_OP_and]);
        } else {
            // With d = l - r, the borrow is the top bit of d ^ ((l ^ r) & (d ^ r)).
            self.ops(&[DW_OP_over, DW_OP_over, DW_OP_minus, DW_OP_rot, DW_OP_swap, DW_OP_over, DW_OP_xor, DW_OP_swap]);
            self.out.extend(&[DW_OP_pick.0, 2]);
            self.ops(&[DW_OP_xor, DW_OP_and, DW_OP_xor]);
            self.with_constant((self.word - 1).into(), DW_OP_shr);
        }
        if matches!(condition, Ne | SLe | ULe | SGe | UGe) {
            self.with_constant(1, DW_OP_xor);
        }
        Some(())
    }
}

fn sign_bit(expr: &Expr) -> u64 {
    1 << (expr.ty.bits() - 1)
}
