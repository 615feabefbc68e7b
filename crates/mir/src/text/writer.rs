//! Prints machine instructions and frames.

use super::{Extras, KEYWORD};
use crate::{
    Constraint, Frame, Function, InstId, Machine, Op, Operand, Place, Reg, Register, Role, SlotAddress, Value,
};
use ir::Type;
use ir::text::{Fields, FormWriter, Printer, Text};
use std::collections::BTreeSet;

pub(super) struct Writer<'a> {
    pub function: &'a Function,
    pub machine: &'a Machine,
}

impl Writer<'_> {
    fn register(&self, out: &mut Printer, register: Register) {
        out.raw('$').name(self.machine.register(register).name);
    }

    fn typed_value(&self, out: &mut Printer, value: Value) {
        let Some(data) = self.function.values.get(value) else { return value.print(out) };
        out.put(&(value, data.ty));
        match data.constraint {
            Constraint::Type => out,
            Constraint::Bank(bank) => out.raw('/').name(self.machine.banks[usize::from(bank.0)]),
            Constraint::Class(class) => out.raw(':').name(self.machine.class(class).name),
        };
    }

    /// `usual` is the role that its side of the `=` implies.
    fn reg(&self, out: &mut Printer, reg: Reg, usual: Role) {
        match reg.role {
            role if role == usual => &mut *out,
            Role::Tied(operand) => out.raw("tied(").raw(operand).raw(") "),
            Role::Kill => out.raw("kill "),
            Role::EarlyDef => out.raw("early_def "),
            _ => out.raw("def "),
        };
        match reg.value {
            Some(value) if reg.is_def() => self.typed_value(out, value),
            Some(value) => _ = out.put(&value),
            None => {}
        }
        match reg.place {
            Place::Virtual(home) if Some(home) == reg.value => {}
            Place::Virtual(home) => _ = out.raw('%').put(&home),
            Place::Register(register) => self.register(out, register),
            Place::Stack(slot) => _ = out.raw('[').put(&slot).raw(']'),
        }
    }

    fn operand(&self, out: &mut Printer, operand: Operand, usual: Role) {
        match operand {
            Operand::Reg(reg) => {
                self.reg(out, reg, usual);
                out
            }
            Operand::Imm(number) => out.raw(number),
            Operand::Slot(slot, offset) => out.put(&slot).offset(offset.into()),
            Operand::Symbol(symbol, offset) => out.symbol(symbol).offset(offset.into()),
            Operand::Routine(index) => {
                out.raw('&').name(self.function.routines.get(index as usize).map_or("?", |name| name))
            }
            Operand::None => out.raw('_'),
        };
    }

    /// The values that the function mentions and no instruction defines.
    fn undefined_values(&self) -> BTreeSet<Value> {
        let Function { body, values, .. } = self.function;
        let regs = || body.code.all_insts().flat_map(|inst| body.code[inst].regs());
        let home = |reg: Reg| if let Place::Virtual(home) = reg.place { Some(home) } else { None };
        let mut mentioned: BTreeSet<Value> = regs().flat_map(|reg| [reg.value, home(reg)]).flatten().collect();
        regs().filter(|reg| reg.is_def()).filter_map(|reg| reg.value).for_each(|value| _ = mentioned.remove(&value));
        mentioned.retain(|&value| values.is_valid(value));
        mentioned
    }
}

impl FormWriter for Writer<'_> {
    type Form = Function;
    const KEYWORD: &'static str = KEYWORD;

    fn function(&self) -> &Function {
        self.function
    }

    fn inst(&self, out: &mut Printer, inst: InstId) {
        let inst = &self.function.body.code[inst];
        let count = inst.operands.iter().take_while(|operand| operand.reg().is_some_and(Reg::is_def)).count();
        let (defs, rest) = inst.operands.split_at(count);
        if !defs.is_empty() {
            out.list(defs, |out, &def| self.operand(out, def, Role::Def)).raw(" = ");
        }
        match inst.op {
            Op::Generic(op) => out.put(&op),
            Op::Copy => out.raw("copy"),
            Op::Entry => out.raw("entry"),
            Op::Nop => out.raw("nop"),
            Op::JumpTable => out.raw("jump_table"),
            Op::Bundle => out.raw("bundle"),
            Op::Target(opcode) => out.raw('#').name(self.machine.opcodes[usize::from(opcode.0)]),
        };
        out.flags(inst.flags).list(rest, |out, &operand| self.operand(out.space(), operand, Role::Use));
        let extras = Extras { traits: inst.traits, clobbers: inst.clobbers };
        if extras != Extras::blank() {
            out.space().put(&extras);
        }
        out.detail(inst.detail.as_deref());
    }

    fn value(&self, out: &mut Printer, value: Value, _context: Type) {
        out.put(&value);
    }

    fn is_ghost(&self, _value: Value) -> bool {
        true
    }

    fn ghost_roots(&self) -> Vec<Value> {
        self.function.ghosts.values()
    }

    fn declarations(&self, out: &mut Printer) {
        let Function { frame, alignments, body, .. } = self.function;
        if (Frame { addresses: frame.addresses.clone(), homes: frame.homes.clone(), ..Frame::default() }) != *frame {
            frame.print_fields(out.raw("  frame"));
            out.raw('\n');
        }
        for (slot, address) in frame.addresses.iter().filter_map(|(slot, address)| Some((slot, (*address)?))) {
            out.raw("  place ").put(&slot).raw(", ");
            let (SlotAddress::Frame(offset) | SlotAddress::Register(_, offset)) = address;
            match address {
                SlotAddress::Frame(_) => _ = out.raw("frame"),
                SlotAddress::Register(register, _) => self.register(out, register),
            }
            out.offset(offset).raw('\n');
        }
        for (variable, slot) in frame.homes.iter().filter_map(|(variable, &slot)| Some((variable, slot?))) {
            out.raw("  variable ").put(&slot).raw(", ");
            self.typed_value(out, variable);
            out.raw('\n');
        }
        for block in body.code.blocks().filter(|&block| alignments[block] != 0) {
            out.raw("  align ").put(&(block, alignments[block])).raw('\n');
        }
        for value in self.undefined_values() {
            self.typed_value(out.raw("  value "), value);
            out.raw('\n');
        }
    }
}
