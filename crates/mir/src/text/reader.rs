//! Reads machine instructions and frames.

use super::Extras;
use crate::{
    Bank, Class, Constraint, Editor, Function, Inst, InstId, Machine, Op, Opcode, Operand, Place, Reg, Register, Role,
    SlotAddress, Symbol, Value, ValueData,
};
use ir::text::{Fields, FormReader, Parsed, Parser};
use ir::{Signature, Type};
use std::sync::Arc;

pub(super) struct Reader<'a> {
    function: Function,
    machine: &'a Machine,
}

/// Reads a name, and gives its position among `names`.
fn lookup<'a>(input: &mut Parser, what: &str, mut names: impl Iterator<Item = &'a str>) -> Parsed<usize> {
    let name = input.name()?;
    names.position(|known| known == name).map_or_else(|| input.fail(format_args!("there is no {what} `{name}`")), Ok)
}

impl<'a> Reader<'a> {
    pub(super) fn new(symbol: Symbol, signature: Signature, values: usize, machine: &'a Machine) -> Self {
        let values = (0..values).map(|_| ValueData { ty: Type::Void, constraint: Constraint::Type }).collect();
        Reader { function: Function { values, ..Function::new(symbol, signature) }, machine }
    }

    fn register(&self, input: &mut Parser) -> Parsed<Register> {
        let names = self.machine.registers.iter().map(|register| register.name);
        Ok(Register(lookup(input.expect("$")?, "register", names)? as u8))
    }

    /// A value, and its type and constraint if they are given.
    fn typed_value(&mut self, input: &mut Parser) -> Parsed<Value> {
        let value = input.entity("v")?;
        if let Some(ty) = input.after(":")? {
            let Machine { banks, classes, .. } = self.machine;
            let constraint = if input.eat("/") {
                Constraint::Bank(Bank(lookup(input, "bank", banks.iter().copied())? as u8))
            } else if input.eat(":") {
                Constraint::Class(Class(lookup(input, "class", classes.iter().map(|class| class.name))? as u8))
            } else {
                Constraint::Type
            };
            self.function.values[value] = ValueData { ty, constraint };
        }
        Ok(value)
    }

    fn reg(&mut self, input: &mut Parser, mut role: Role) -> Parsed<Operand> {
        if input.eat("tied") {
            role = Role::Tied(input.expect("(")?.get()?);
            input.expect(")")?;
        } else if input.eat("early_def") {
            role = Role::EarlyDef;
        } else if input.eat("kill") {
            role = Role::Kill;
        } else if input.eat("def") {
            role = Role::Def;
        }
        let value = input.is_at("v").then(|| self.typed_value(input)).transpose()?;
        let place = if input.peek() == "$" {
            Place::Register(self.register(input)?)
        } else if input.eat("%") {
            Place::Virtual(input.entity("v")?)
        } else if let Some(slot) = input.after("[")? {
            input.expect("]")?;
            Place::Stack(slot)
        } else {
            value.map_or_else(|| input.expected("an operand"), |value| Ok(Place::Virtual(value)))?
        };
        Ok(Operand::Reg(Reg { value, place, role }))
    }

    fn operand(&mut self, input: &mut Parser) -> Parsed<Operand> {
        Ok(if input.eat("_") {
            Operand::None
        } else if input.eat("&") {
            Operand::Routine(Editor::new(&mut self.function).routine(&input.name()?))
        } else if input.peek() == "@" {
            Operand::Symbol(input.get()?, input.offset()?)
        } else if input.is_at("s") {
            Operand::Slot(input.get()?, input.offset()?)
        } else if input.peek().starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
            Operand::Imm(input.get()?)
        } else {
            self.reg(input, Role::Use)?
        })
    }

    fn op(&self, input: &mut Parser) -> Parsed<Op> {
        if input.eat("#") {
            return Ok(Op::Target(Opcode(lookup(input, "opcode", self.machine.opcodes.iter().copied())? as u16)));
        }
        let own = [
            ("copy", Op::Copy),
            ("entry", Op::Entry),
            ("nop", Op::Nop),
            ("jump_table", Op::JumpTable),
            ("bundle", Op::Bundle),
        ];
        own.into_iter().find(|(name, _)| input.eat(name)).map_or_else(|| input.get().map(Op::Generic), |op| Ok(op.1))
    }
}

impl FormReader for Reader<'_> {
    type Form = Function;

    fn function(&mut self) -> &mut Function {
        &mut self.function
    }

    fn inst(&mut self, input: &mut Parser) -> Parsed<InstId> {
        let mut operands = Vec::new();
        if input.is_at("v") || matches!(input.peek(), "$" | "%" | "[" | "early_def") {
            operands = input.list(|input| self.reg(input, Role::Def))?;
            input.expect("=")?;
        }
        let (op, flags) = (self.op(input)?, input.flags()?);
        operands.extend(input.operands(|input| self.operand(input))?);
        let Extras { traits, clobbers } = if input.peek() == "{" { input.get()? } else { Extras::blank() };
        let detail = input.after("with")?.map(Arc::new);
        let inst = Inst { traits, flags, clobbers, detail, ..Inst::new(op, &operands) };
        Ok(self.function.body.code.create(inst))
    }

    fn value(&mut self, input: &mut Parser, _context: Type) -> Parsed<Value> {
        input.get()
    }

    fn define_ghost(&mut self, _input: &Parser, value: Value, definition: ir::Inst) -> Parsed<()> {
        if let Some(data) = self.function.values.get_mut(value).filter(|data| data.ty == Type::Void) {
            data.ty = definition.ty;
        }
        self.function.ghosts.define(value, definition);
        Ok(())
    }

    fn declaration(&mut self, input: &mut Parser) -> Parsed<bool> {
        if input.eat("frame") {
            self.function.frame = input.fields(std::mem::take(&mut self.function.frame))?;
        } else if let Some(slot) = input.after("place")? {
            if !self.function.slots.is_valid(slot) {
                return input.fail(format_args!("{slot} is not declared"));
            }
            self.function.frame.addresses[slot] = Some(if input.expect(",")?.eat("frame") {
                SlotAddress::Frame(input.offset()?)
            } else {
                SlotAddress::Register(self.register(input)?, input.offset()?)
            });
        } else if let Some(slot) = input.after("variable")? {
            if !self.function.slots.is_valid(slot) {
                return input.fail(format_args!("{slot} is not declared"));
            }
            let variable = self.typed_value(input.expect(",")?)?;
            self.function.frame.homes[variable] = Some(slot);
        } else if let Some((block, alignment)) = input.after("align")? {
            self.function.alignments[block] = alignment;
        } else if input.eat("value") {
            self.typed_value(input)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// A value that a record leads to and that has no ghost is opaque.
    fn finish(mut self) -> Parsed<Function> {
        let Function { body, ghosts, values, .. } = &mut self.function;
        let mut named: Vec<Value> = body.placed_records().filter_map(|record| record.value()).collect();
        named.extend(ghosts.values().iter().filter_map(|&value| ghosts.get(value)).flat_map(|inst| &inst.args));
        for value in named {
            if let (None, Some(data)) = (ghosts.get(value), values.get(value)) {
                ghosts.define(value, ir::Inst::new(ir::Op::Unknown, data.ty, &[]));
            }
        }
        Ok(self.function)
    }
}
