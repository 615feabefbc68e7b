//! The x86-64 side of calls and returns.

use super::build::Builder;
use crate::frame::{self, STACK_ALIGNMENT};
use crate::opcode::Memory;
use crate::opcode::Mnemonic::*;
use crate::opcode::Width::{self, *};
use crate::registers::{CALLEE_SAVED, RAX, RCX, RDI, RSI, RSP, caller_saved, unit, xmm};
use crate::{X64, abi};
use codegen::select::{self, Assignment, Convention, Location, Selector};
use ir::{Attributes, Error, Op, Param, Passing, Signature, SlotData, Type};
use mir::{Editor, Operand, Register, RegisterSet, Traits, Value};

/// A larger structure is copied with one string instruction.
const LARGEST_UNROLLED_COPY: u32 = 128;

impl Convention for X64 {
    fn assign(&self, signature: &Signature) -> Assignment {
        abi::assign(signature)
    }

    fn extend(&self, selector: &mut Selector, value: Value, is_signed: bool) -> Value {
        Builder(selector).extended(value, Type::I32, is_signed)
    }

    fn pass_on_stack(&self, selector: &mut Selector, value: Value, param: &Param, offset: u64) {
        let (mut builder, align) = (Builder(selector), abi::stack_shape(param).1 as u32);
        if align > STACK_ALIGNMENT {
            // A slot with this alignment is what makes the prologue align the stack pointer.
            builder.function.slots.push(SlotData::new(0, align));
        }
        match param.passing {
            Passing::ByValue { size, .. } => builder.copy_to_stack(value, size, offset as i32),
            // Each argument has at least eight bytes to itself.
            _ => builder.store_on_stack(value, builder.width(value).full(), offset as i32),
        }
    }

    fn call(&self, selector: &mut Selector, call: &select::Call) {
        let mut builder = Builder(selector);
        if call.is_tail {
            builder.check_guard();
        }
        let mut inst = Call.inst(Quad, call.defs);
        inst.operands.push(match call.callee.value().map(|callee| (callee, builder.definition(callee))) {
            None => call.callee,
            Some((_, Op::Address(symbol, 0))) => Operand::Symbol(symbol, 0),
            // The epilogue leaves this register alone.
            Some((callee, _)) if call.is_tail => builder.put_in(callee, abi::scratch(call.signature)),
            Some((callee, _)) => builder.using(callee),
        });
        inst.operands.extend_from_slice(call.uses);
        if call.signature.fixed.is_some() && abi::is_microsoft(call.signature) {
            // The callee looks for a floating-point number in the integer register too.
            for (used, register) in call.uses.iter().zip(abi::MICROSOFT_ARGUMENTS) {
                if let Some(real) = used.value().filter(|&value| !builder.ty(value).is_int()) {
                    let bits = builder.as_integer(real);
                    inst.operands.push(builder.put_in(bits, register));
                }
            }
        } else if call.signature.fixed.is_some() {
            let vectors = builder.known(Type::I32, abi::registers_used(call.assignment).1.into());
            inst.operands.push(builder.put_in(vectors, RAX));
        }
        (inst.traits, inst.clobbers) = match call.is_tail {
            true => (Traits::CALL | Traits::TERMINATOR | Traits::RETURN, RegisterSet::EMPTY),
            false => (Traits::CALL, caller_saved(builder.features())),
        };
        if !call.is_tail {
            inst.clobbers |= CALLEE_SAVED - abi::callee_saved(call.signature);
        }
        if call.signature.attributes.contains(Attributes::NO_BRANCH_CHECK) {
            inst.detail = Some(ir::Detail::Call(call.signature.clone()).into());
        }
        builder.emit(inst);
        let is_marked = builder.function.signature.attributes.contains(Attributes::MARK_BRANCH_TARGETS);
        if is_marked && call.signature.attributes.contains(Attributes::RETURNS_TWICE) {
            builder.op(Landing, Quad, &[]).traits = Traits::EFFECT;
        }
        for (&result, location) in call.results.iter().zip(&call.assignment.results) {
            match location {
                Location::Special if builder.is_needed(result) => builder.x87_pop(result),
                Location::Special => builder.x87_drop(),
                _ => {}
            }
        }
    }

    fn leave(&self, selector: &mut Selector, results: &[Value], uses: &[Operand]) -> Result<(), Error> {
        let mut builder = Builder(selector);
        builder.check_guard();
        for (index, &result) in results.iter().enumerate().rev() {
            if builder.assignment.results[index] == Location::Special {
                builder.x87_push(result);
            }
        }
        let mut inst = Ret.inst(Quad, uses).with_traits(Traits::TERMINATOR | Traits::RETURN);
        let params = &builder.function.signature.params;
        if let Some(index) = params.iter().position(|param| param.passing == Passing::StructReturn)
            && !builder.function.signature.attributes.contains(Attributes::PRESERVE_MOST)
        {
            let address = builder.param(index);
            inst.operands.push(builder.put_in(address, RAX));
        }
        for (value, register) in builder.preserved() {
            inst.operands.push(builder.put_in(value, register));
        }
        builder.emit(inst);
        Ok(())
    }

    fn enter(&self, selector: &mut Selector) -> Vec<(Value, Register)> {
        Builder(selector).set_guard();
        let saved = selector.variadic_area.map(|area| Builder(selector).save_variadic(area));
        saved.into_iter().flatten().chain(selector.preserved.iter().copied()).collect()
    }

    fn plan_frame(&self, function: &mut Editor) {
        frame::plan(function);
    }
}

impl Builder<'_, '_> {
    /// Under Microsoft's convention these are values like any other, which arrive in a register and leave in it.
    fn preserved(&mut self) -> Vec<(Value, Register)> {
        if abi::is_microsoft(self.function.signature) && self.preserved.is_empty() {
            for register in [RSI, RDI].into_iter().chain((6..16).map(xmm)) {
                let value = self.temp(if register < xmm(0) { Type::I64 } else { Type::Packed(128) });
                self.preserved.push((value, register));
            }
        }
        let signature = &self.function.signature;
        if !signature.attributes.contains(Attributes::GENERAL_REGISTERS_ONLY) {
            let ty = match signature.features {
                features if features.contains(ir::Features::AVX512F) => Type::Packed(512),
                features if features.contains(ir::Features::AVX) => Type::Packed(256),
                _ => Type::F128,
            };
            self.preserve_vectors((0..16).map(xmm), ty);
        }
        self.preserved.clone()
    }

    fn store_on_stack(&mut self, value: Value, width: Width, offset: i32) {
        let (mnemonic, source) = match self.immediate(value) {
            Some(constant) => (Mov, Operand::Imm(constant)),
            None if self.class(value) == crate::registers::GENERAL => (Mov, self.using(value)),
            None => (if self.ty(value).bytes() > 8 { VMov } else { FMov }, self.using(value)),
        };
        let memory = Memory::Based(frame::read(RSP), offset);
        self.emit(mnemonic.with_memory(width, &[source], memory).with_traits(Traits::EFFECT));
    }

    fn copy_to_stack(&mut self, source: Value, size: u32, offset: i32) {
        if size > LARGEST_UNROLLED_COPY {
            let (to, count) = (self.temp(Type::I64), self.known(Type::I64, size.into()));
            self.emit(Lea.with_memory(Quad, &[Operand::def(to)], Memory::Based(frame::read(RSP), offset)));
            let operands = [self.put_in(to, RDI), self.put_in(source, RSI), self.put_in(count, RCX)];
            let copy = self.op(RepMovs, Byte, &operands);
            copy.traits = Traits::EFFECT | Traits::READS_MEMORY | Traits::CAN_FAULT;
            copy.clobbers = unit(RDI) | unit(RSI) | unit(RCX);
            return;
        }
        let source = self.address(source, Type::I8);
        let widest = if self.function.signature.attributes.contains(Attributes::NO_IMPLICIT_FLOAT) { 8 } else { 16 };
        let mut done = 0;
        while done < size {
            let bytes = 1 << (size - done).min(widest).ilog2();
            let part = self.temp(if bytes == 16 { Type::Packed(128) } else { Type::int(8 * bytes) });
            self.load_from(part, source.plus(done.into()), Traits::empty());
            self.store_on_stack(part, Width::holding(bytes), offset + done as i32);
            done += bytes;
        }
    }
}
