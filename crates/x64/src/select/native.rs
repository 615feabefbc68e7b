//! The instructions that legalisation and the program ask for by name.

use super::build::{Builder, reading};
use crate::native::{Choice, Encoding, Form, Kind, Name, Row};
use crate::opcode::Memory;
use crate::opcode::Mnemonic::{Or, Packed, PackedCommuting, PackedSettingFlags, Set, Shl, VConstant};
use crate::opcode::Width::{Byte, Quad};
use crate::registers::{RAX, RDX, k, unit, xmm};
use ir::{Effects, Error, Features, Instruction, Masking, Native, Op, Rounding, Type};
use mir::Operand::{self, Imm};
use mir::{Register, Role, Traits, Value};

impl Builder<'_, '_> {
    pub fn features(&self) -> Features {
        self.function.signature.features
    }

    /// Emits the instruction, if the function's features give it a form for these values.
    pub fn try_native(&mut self, native: Native, results: &[Value], args: &[Value]) -> Option<()> {
        let row = Row::of(native).filter(|row| self.features().contains(row.feature))?;
        let types = |values: &[Value]| Vec::from_iter(values.iter().map(|&value| self.ty(value)));
        let form = row.form(native, self.features(), &types(results), &types(args))?;
        let (kept, sources, mask) = row.split(native.masking, args)?;
        let mut sources = sources.to_vec();
        if row.shape.commutes && self.is_in_memory(form, sources[0]) {
            sources.reverse();
        }
        self.emit_native(native, row, form, results, Arguments { kept, sources, mask });
        Some(())
    }

    pub fn native(&mut self, native: Native, results: &[Value], args: &[Value]) -> Result<(), Error> {
        let name = native.instruction;
        let error =
            || Error::new(format!("the operands or the function's features do not suit the instruction `{name}`"));
        self.try_native(native, results, args).ok_or_else(error)
    }

    fn emit_native(&mut self, native: Native, row: &Row, form: &Form, results: &[Value], mut args: Arguments) {
        let shape = &row.shape;
        // No two vectors of a gather may share a register, and it wipes its mask. Fixed registers see to both.
        let gathers = shape.sources.contains(&Kind::Indices);
        let mut clobbered = shape.clobbers.to_vec();
        let definitions = self.definitions(shape.results, results, gathers);
        let mut operands: Vec<Operand> = definitions.iter().map(|definition| definition.0).collect();

        let is_tied = form.is_tied && !gathers;
        let tied = if is_tied { Some(args.sources[0]) } else { args.kept };
        operands.extend(tied.map(|value| self.tied(value)));
        let is_foldable = native.rounding == Rounding::Current && shape.effects == Effects::None;
        let folded = args.sources.pop_if(|last| is_foldable && self.is_in_memory(form, *last));
        let (mut explicit, mut address) = (Vec::new(), None);
        for (at, (&kind, &source)) in shape.sources.iter().zip(&args.sources).enumerate().skip(is_tied.into()) {
            match kind {
                Kind::Address if !gathers => address = Some(source),
                Kind::Fixed(register) => operands.push(self.put_in(source, register)),
                Kind::Selector if form.encoding == Encoding::Legacy => operands.push(self.put_in(source, xmm(0))),
                Kind::Vector if gathers && at == 0 => operands.push(self.put_in(source, xmm(0))),
                Kind::Vector | Kind::Indices if gathers => {
                    clobbered.push(xmm(at as u8));
                    explicit.push(self.put_in(source, xmm(at as u8)));
                }
                _ => explicit.push(self.using(source)),
            }
        }
        if let Some(mask) = args.mask {
            clobbered.extend(gathers.then_some(k(1)));
            operands.push(if gathers { self.put_in(mask, k(1)) } else { self.using(mask) });
        }
        operands.extend(Choice { native, encoding: form.encoding, length: form.length }.pack().map(Imm));
        operands.extend(explicit);

        let mnemonic = match shape.writes_flags {
            true => PackedSettingFlags,
            false if shape.commutes && is_tied && native.masking == Masking::None => PackedCommuting,
            false => Packed,
        };
        let inst = match (address, folded.map(|value| (value, self.definition(value)))) {
            (Some(address), _) => {
                let memory = self.memory_at(address, Type::I8);
                self.emit(mnemonic.with_memory(form.width, &operands, memory).with_traits(reading(memory)))
            }
            (_, Some((_, Op::Const(bits)))) => {
                self.emit(mnemonic.with_memory(form.width, &operands, Memory::Constant(bits.get())))
            }
            (_, Some((value, _))) => self.op_loading(mnemonic, form.width, &operands, self.before_moves(value)),
            _ => self.op(mnemonic, form.width, &operands),
        };
        inst.clobbers = clobbered.into_iter().map(unit).fold(inst.clobbers, |all, one| all | one);
        inst.traits |= match shape.effects {
            Effects::None => Traits::empty(),
            Effects::Processor => Traits::EFFECT,
            Effects::Memory => Traits::EFFECT | Traits::READS_MEMORY | Traits::CAN_FAULT,
        };
        self.take_results(shape.results, results, &definitions);
    }

    /// The operands that the instruction writes, each with its value and its register if that is fixed.
    fn definitions(&mut self, kinds: &[Kind], results: &[Value], gathers: bool) -> Vec<Definition> {
        let fixed = |value, register| (Operand::fixed(Some(value), register, Role::Def), value, Some(register));
        let mut definitions = Vec::new();
        for (&kind, &result) in kinds.iter().zip(results) {
            match kind {
                Kind::Flag(_) => {}
                Kind::Pair => definitions.extend([RAX, RDX].map(|half| fixed(self.temp(Type::I64), half))),
                Kind::Fixed(register) => definitions.push(fixed(result, register)),
                _ if gathers => definitions.push(fixed(result, xmm(0))),
                _ => definitions.push((Operand::def(result), result, None)),
            }
        }
        definitions
    }

    fn take_results(&mut self, kinds: &[Kind], results: &[Value], definitions: &[Definition]) {
        for &(_, value, register) in definitions {
            register.into_iter().for_each(|register| self.take_from(value, register));
        }
        for (&kind, &result) in kinds.iter().zip(results) {
            match kind {
                Kind::Flag(cond) => {
                    let bit = self.temp(Type::I8);
                    self.op(Set, Byte, &[Operand::def(bit), cond.operand()]);
                    self.zero_extend(result, bit);
                }
                Kind::Pair => {
                    let high = self.derive(Shl, Quad, definitions[1].1, &[Imm(32)]);
                    self.in_place(Or, Quad, result, definitions[0].1, &[Operand::using(high)]);
                }
                _ => {}
            }
        }
    }

    /// Whether the form can read the value from memory. A legacy one wants a whole vector aligned.
    fn is_in_memory(&self, form: &Form, value: Value) -> bool {
        let Some(bytes) = form.memory_bytes else { return false };
        if let Op::Const(bits) = self.definition(value) {
            // A vector loop is often bound by its loads, so there the constant is better hoisted.
            return bits.get() != 0 && !self.ty(value).is_int() && !self.is_in_tight_loop();
        }
        let load = self.before_moves(value);
        let Op::Load(access) = self.definition(load) else { return false };
        let is_aligned = form.encoding != Encoding::Legacy || bytes < 16 || access.align_log2 >= 4;
        is_aligned && self.ty(load).bytes() >= bytes && self.is_foldable_load(load)
    }

    /// The value that only moves bring into the low bits of this one.
    fn before_moves(&self, value: Value) -> Value {
        let moves = [Native::new(Instruction::LOW), Name::Ind.plain(), Name::In64.plain()];
        match self.absorbable(value) {
            Op::Native(native) if moves.contains(&native) => self.before_moves(self.args(value)[0]),
            _ => value,
        }
    }

    /// A wide constant, from its blocks of 128 bits.
    pub fn wide_constant(&mut self, result: Value, blocks: &[Value]) -> Option<()> {
        let mut operands = vec![Operand::def(result)];
        for &block in blocks {
            let (Op::Const(bits), 16) = (self.definition(block), self.ty(block).bytes()) else { return None };
            operands.extend([Imm(bits.get() as i64), Imm((bits.get() >> 64) as i64)]);
        }
        self.op(VConstant, Quad, &operands).traits = Traits::REMATERIALISABLE;
        Some(())
    }
}

type Definition = (Operand, Value, Option<Register>);

struct Arguments {
    kept: Option<Value>,
    sources: Vec<Value>,
    mask: Option<Value>,
}
