//! Selects invokes, and the instructions that take an exception. [`mir::exceptions`] says what form they must keep.

use super::Selector;
use ir::{Flags, Op};
use mir::{Block, Inst, Operand, Register, RegisterSet, Role, Traits, Value};

impl Selector<'_> {
    /// Where the personality routine leaves the exception's pointer, or its selector. On every target that has
    /// exceptions, these are DWARF's registers 0 and 1.
    fn exception_register(&self, op: Op) -> Register {
        let (registers, number) = (self.context.target.machine().registers, u16::from(op == Op::ExceptionSelector));
        Register(registers.iter().position(|it| it.dwarf == number).expect("DWARF numbers registers from 0") as u8)
    }

    /// The use keeps the register free from the start of the block.
    pub(super) fn take_exception(&mut self, op: Op, result: Value) {
        let register = self.exception_register(op);
        let operands = [Operand::fixed(Some(result), register, Role::Def), Operand::fixed(None, register, Role::Use)];
        self.emit(Inst::new(mir::Op::Generic(op), &operands));
        self.take_from(result, register);
    }

    /// Marks the call that was just emitted. The unwinder restores only the usual callee-saved registers, whatever
    /// else the callee's convention preserves.
    pub(super) fn mark_invoke(&mut self) {
        let machine = self.context.target.machine();
        let allocated = machine.classes.iter().flat_map(|class| class.registers);
        let units: RegisterSet = allocated.map(|&register| machine.register(register).units).collect();
        let call =
            self.emitted.iter_mut().rfind(|inst| inst.traits.contains(Traits::CALL)).expect("a call was emitted");
        call.flags |= Flags::INVOKE;
        call.clobbers |= units - machine.callee_saved;
    }

    /// For a block whose instructions are all selected. What takes the invoke's results moves to where it returns, and
    /// `CheckUnwind` holds the registers that either way out reads.
    pub(super) fn end_with_invoke(&mut self, block: Block) {
        let Some(invoke) = mir::exceptions::invoke_in(self.function.code(), block) else { return };
        let results = self.function[invoke].defs().filter_map(|def| match def.place {
            mir::Place::Register(register) => Some(register),
            _ => None,
        });
        let exception = [Op::ExceptionPointer, Op::ExceptionSelector].map(|op| self.exception_register(op));
        let held = results.chain(exception).map(|register| Operand::fixed(None, register, Role::Use)).collect();
        let check = self.function.code().terminator(block);
        self.function[check].operands = held;
        self.function.sink_past_invoke(invoke, &[self.function.code().outgoing(block)[0]]);
    }
}
