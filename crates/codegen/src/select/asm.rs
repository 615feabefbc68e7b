//! Gives the operands of inline assembly the places that their constraints allow.

use super::Selector;
use crate::Context;
use crate::assembly::{self, Escape};
use ir::{Asm, AsmOperand, Detail, Error, Op, Type};
use mir::{Class, Constraint, Editor, Inst, Operand, Reg, Register, RegisterSet, Role, Traits, Value};
use std::sync::Arc;

/// What a target adds to the constraints that all share.
pub trait Dialect {
    /// The register for a constraint in braces. It is `None` if Candor allocates no such register.
    fn register(&self, name: &str) -> Option<Register>;
    /// What it means that the text overwrites this. It is `None` for a name that the target does not have.
    fn clobber(&self, name: &str) -> Option<Clobber>;
    /// The registers that a letter allows.
    fn class(&self, letter: char, ty: Type) -> Option<Class>;
    /// Whether a letter of the target's own allows this constant.
    fn admits(&self, letter: char, constant: i64) -> bool;
    fn load(&self, selector: &mut Selector, result: Value, address: Value);
    fn store(&self, selector: &mut Selector, address: Value, value: Value);
    /// Reads an output that is in no allocated register, such as a flag or the stack pointer. Tells whether it could.
    fn read_special(&self, selector: &mut Selector, result: Value, name: &str) -> bool;
    /// Whether the target itself moves an operand with this name, before and after the statement.
    fn moves_itself(&self, _name: &str) -> bool {
        false
    }
    /// Text that gives an operand a small value and changes no flags, and then jumps.
    fn set_and_jump(&self, operand: usize, value: usize, label: &str) -> String;
    /// An instruction with no operands yet. Without a template it has no code.
    fn instruction(&self) -> Inst;
}

pub enum Clobber {
    /// All of a register, or a part of it.
    Register(Register),
    /// What lies below the stack pointer.
    RedZone,
    /// Nothing of Candor's is ever there.
    Unused,
}

#[derive(Clone, Copy, PartialEq)]
enum Choice<'a> {
    Fixed(Register),
    Any(Class),
    Tied(usize),
    Constant(Operand),
    Memory,
    Special(&'a str),
}

fn tie(input: &AsmOperand) -> Option<usize> {
    input.constraint.split('|').find_map(|alternative| alternative.parse().ok()).filter(|_| !input.is_output)
}

fn braced(operand: &AsmOperand) -> Option<&str> {
    operand.constraint.split(['{', '}']).nth(1)
}

impl Selector<'_> {
    pub fn asm(&mut self, inst: &Inst, dialect: &impl Dialect) -> Result<(), Error> {
        let (asm, values) = Self::asm_operands(inst)?;
        self.asm_on(asm, &values, dialect)
    }

    /// The statement, and the value of each of its operands.
    pub fn asm_operands(inst: &Inst) -> Result<(&Asm, Vec<Value>), Error> {
        let asm = assembly::statement(inst).expect("inline assembly has its text");
        let (mut results, mut arguments) = (inst.defs(), inst.uses());
        let value = |operand: &AsmOperand| {
            let reg = if operand.is_output && !operand.is_indirect { results.next() } else { arguments.next() };
            reg.and_then(|reg| reg.value).ok_or_else(|| Error::new("inline assembly lacks an operand"))
        };
        Ok((asm, asm.operands.iter().map(value).collect::<Result<_, _>>()?))
    }

    pub fn asm_on(&mut self, asm: &Asm, values: &[Value], dialect: &impl Dialect) -> Result<(), Error> {
        self.function.frame.calls_setjmp |= asm.returns_twice();
        let clobbered = self.clobbered(asm, dialect)?;
        if !assembly::has_text(asm) {
            self.blank_asm(asm, values, &clobbered, dialect);
            return Ok(());
        }
        let choices = (0..values.len()).map(|number| self.choose(asm, number, values[number], dialect));
        self.real_asm(asm, values, &choices.collect::<Result<Vec<_>, _>>()?, clobbered, dialect)
    }

    fn clobbered(&mut self, asm: &Asm, dialect: &impl Dialect) -> Result<Vec<Register>, Error> {
        let mut registers = Vec::new();
        let is_mark = |name: &str| matches!(name, "memory" | "cc" | Asm::RETURNS_TWICE | Asm::INTEL_SYNTAX);
        for name in asm.clobbers.iter().filter(|name| !is_mark(name)) {
            match dialect.clobber(name) {
                Some(Clobber::Register(register)) => registers.push(register),
                Some(Clobber::RedZone) => self.function.signature.attributes |= ir::Attributes::NO_RED_ZONE,
                Some(Clobber::Unused) => {}
                None => return Err(Error::new(format!("`{name}` as a clobber of inline assembly is not supported"))),
            }
        }
        registers.sort_unstable();
        registers.dedup();
        Ok(registers)
    }

    /// A barrier, through which each output gets the input that shares its place.
    fn blank_asm(&mut self, asm: &Asm, values: &[Value], clobbered: &[Register], dialect: &impl Dialect) {
        self.emit(Inst::new(mir::Op::Generic(Op::Anchor), &[])).loc = None;
        // Programs clobber registers with no text to have them saved in the frame, as a garbage collector needs.
        let machine = self.context.target.machine();
        let clobbers = clobbered.iter().map(|&register| machine.register(register).units).collect::<RegisterSet>();
        if !clobbers.is_empty() {
            self.emit(Inst { clobbers, ..dialect.instruction().with_traits(Traits::EFFECT) });
        }
        for (number, output) in asm.operands.iter().enumerate().filter(|(_, operand)| operand.is_output) {
            let shares_place = |input: &AsmOperand| {
                let is_same_register = braced(input).is_some() && braced(input) == braced(output);
                !input.is_output && !input.is_indirect && (tie(input) == Some(number) || is_same_register)
            };
            let value = values[number];
            match (asm.operands.iter().position(shares_place), output.is_indirect) {
                (Some(input), true) => {
                    let result = self.temp(if output.ty == Type::Void { self.ty(values[input]) } else { output.ty });
                    self.assign(result, values[input]);
                    dialect.store(self, value, result);
                }
                (Some(input), false) => self.assign(value, values[input]),
                (None, true) => {}
                (None, false) if braced(output).is_some_and(|name| dialect.read_special(self, value, name)) => {}
                (None, false) => _ = self.emit(Inst::new(mir::Op::Generic(Op::Undef), &[Operand::def(value)])),
            }
        }
    }

    fn choose<'a>(
        &self,
        asm: &'a Asm,
        number: usize,
        value: Value,
        dialect: &impl Dialect,
    ) -> Result<Choice<'a>, Error> {
        let operand = &asm.operands[number];
        let letters = || operand.constraint.chars().take_while(|&letter| letter != '{');
        let allows = |wanted: &str| letters().any(|letter| wanted.contains(letter));
        let is_admitted = |&constant: &i64| {
            let is_any = allows("inX") && (!allows("r") || i32::try_from(constant).is_ok());
            is_any || letters().any(|letter| dialect.admits(letter, constant))
        };
        let constant = match self.definition(value) {
            _ if operand.is_output || operand.is_indirect => None,
            Op::Address(symbol, offset) if allows("isSX") && !allows("r") => {
                offset.try_into().ok().map(|offset| Operand::Symbol(symbol, offset))
            }
            _ => self.constant(value).filter(is_admitted).map(Operand::Imm),
        };
        let named = braced(operand).map(|name| dialect.register(name).map_or(Choice::Special(name), Choice::Fixed));
        let is_shared = asm.operands.iter().any(|input| tie(input) == Some(number));
        let class = letters().find_map(|letter| dialect.class(letter, operand.ty));
        let memory = (operand.is_indirect && allows("moVQX")).then_some(Choice::Memory);
        (tie(operand).filter(|&output| output < number).map(Choice::Tied))
            .or(constant.map(Choice::Constant))
            .or(named)
            .or(memory.filter(|_| !is_shared))
            .or(class.filter(|_| operand.ty != Type::Void).map(Choice::Any))
            .ok_or_else(|| {
                Error::new(format!("cannot meet the constraint `{}` of inline assembly", operand.constraint))
            })
    }

    fn real_asm(
        &mut self,
        asm: &Asm,
        values: &[Value],
        choices: &[Choice],
        mut clobbered: Vec<Register>,
        dialect: &impl Dialect,
    ) -> Result<(), Error> {
        let is_def = |&number: &usize| {
            asm.operands[number].is_output && matches!(choices[number], Choice::Fixed(_) | Choice::Any(_))
        };
        let (mut order, inputs): (Vec<_>, Vec<_>) = (0..values.len()).partition(is_def);
        let mut inst = dialect.instruction().with_traits(Traits::EFFECT | Traits::READS_MEMORY | Traits::CAN_FAULT);
        for &number in &order {
            let operand = &asm.operands[number];
            let role = if operand.is_early { Role::EarlyDef } else { Role::Def };
            let result = self.held(operand.ty, choices[number]);
            inst.operands.push(match choices[number] {
                Choice::Fixed(register) => Operand::fixed(Some(result), register, role),
                _ => Operand::virtual_reg(result, role),
            });
        }
        let outputs: Vec<(usize, Reg)> = order.iter().copied().zip(inst.defs()).collect();
        // No operand may be in a clobbered register, so each counts as an early definition.
        clobbered.retain(|&register| !choices.contains(&Choice::Fixed(register)));
        for register in clobbered {
            let lost = self.held(Type::I32, Choice::Fixed(register));
            inst.operands.push(Operand::fixed(Some(lost), register, Role::EarlyDef));
            order.push(usize::MAX);
        }
        for &number in &inputs {
            let operand = self.asm_input(&asm.operands[number], values[number], choices[number], &outputs, dialect)?;
            inst.operands.push(operand);
        }
        order.extend(inputs);
        inst.detail = Some(Arc::new(Detail::Asm(renumbered(asm, &order, choices, dialect)?)));
        self.emit(inst);
        for &(_, reg) in &outputs {
            if let (Some(result), mir::Place::Register(register)) = (reg.value, reg.place) {
                self.take_from(result, register);
            }
        }
        for (number, operand) in asm.operands.iter().enumerate().filter(|(_, operand)| operand.is_output) {
            let result = outputs.iter().find(|output| output.0 == number).and_then(|output| output.1.value);
            match (choices[number], result) {
                (_, Some(result)) if operand.is_indirect => dialect.store(self, values[number], result),
                (_, Some(result)) => self.assign(values[number], result),
                (Choice::Special(name), _) if dialect.moves_itself(name) => {}
                (Choice::Special(name), _) if !dialect.read_special(self, values[number], name) => {
                    return Err(unknown(name));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A new value that suits the registers of a choice.
    fn held(&mut self, ty: Type, choice: Choice) -> Value {
        let target = self.context.target;
        let class = match choice {
            Choice::Any(class) => class,
            Choice::Fixed(register) => {
                let (machine, classes) = (target.machine(), (0..target.machine().classes.len() as u8).map(Class));
                let usual = target.class(ty, Some(machine.register(register).bank));
                let holds = |class: &Class| machine.classes[usize::from(class.0)].registers.contains(&register);
                [usual].into_iter().chain(classes).find(holds).unwrap_or(usual)
            }
            _ => target.class(ty, None),
        };
        self.function.add_value(ty, Constraint::Class(class))
    }

    fn asm_input(
        &mut self,
        operand: &AsmOperand,
        value: Value,
        choice: Choice,
        outputs: &[(usize, Reg)],
        dialect: &impl Dialect,
    ) -> Result<Operand, Error> {
        let (choice, role) = match choice {
            Choice::Constant(constant) => return Ok(constant),
            Choice::Memory => return Ok(self.using(value)),
            Choice::Special(name) if !operand.is_output && !dialect.moves_itself(name) => return Err(unknown(name)),
            Choice::Special(_) => return Ok(Operand::None),
            Choice::Tied(output) => {
                let Some(index) = outputs.iter().position(|known| known.0 == output) else { return Ok(Operand::None) };
                match outputs[index].1.place {
                    mir::Place::Register(register) => (Choice::Fixed(register), Role::Use),
                    _ => (
                        Choice::Any(self.class(outputs[index].1.value.expect("an output is a value"))),
                        Role::Tied(index as u8),
                    ),
                }
            }
            _ => (choice, Role::Use),
        };
        let held = self.held(operand.ty, choice);
        if operand.is_indirect {
            dialect.load(self, held, value)
        } else {
            self.assign(held, value)
        }
        Ok(if let Choice::Fixed(register) = choice {
            self.put_in(held, register)
        } else {
            Operand::virtual_reg(held, role)
        })
    }
}

/// A register that addresses the frame must hold its value throughout.
pub(super) fn check_clobbers(function: &Editor, context: &Context) -> Result<(), Error> {
    let (code, machine) = (function.code(), context.target.machine());
    for inst in code.all_insts().map(|id| &code[id]).filter(|inst| assembly::statement(inst).is_some()) {
        for reg in inst.regs() {
            if let mir::Place::Register(register) = reg.place
                && machine.register(register).units.intersects(function.frame.reserved)
                && (reg.is_def() || register != machine.frame_pointer)
            {
                let name = machine.register(register).name;
                let error = Error::new(format!("inline assembly overwrites `{name}`, which addresses the frame"));
                return Err(function.locate(context.unit, inst, error));
            }
        }
    }
    Ok(())
}

fn unknown(name: &str) -> Error {
    Error::new(format!("`{name}` as an operand of inline assembly is not supported"))
}

/// The statement with its operands in the instruction's order. Only those in memory are still indirect.
fn renumbered(asm: &Asm, order: &[usize], choices: &[Choice], dialect: &impl Dialect) -> Result<Asm, Error> {
    let position = |number| {
        let position = order.iter().position(|&old| old == number);
        position.ok_or_else(|| Error::new(format!("inline assembly has no operand {number}")))
    };
    let label = |way: usize| format!(".Lway${{:uid}}_{way}");
    let first_label = asm.operands.len().saturating_sub(1);
    let mut template = assembly::expand(asm, |escape| match escape {
        Escape::Dollar => Ok("$$".to_owned()),
        Escape::Unique => Ok("${:uid}".to_owned()),
        Escape::Operand { number, .. } if (first_label..first_label + asm.labels()).contains(&number) => {
            Ok(label(number - first_label + 1))
        }
        Escape::Operand { number, modifier } => Ok(format!("${{{}:{modifier}}}", position(number)?)),
    })?;
    if asm.labels() > 0 {
        // Each label is a stub, which notes the way out for the switch that follows.
        let end = label(asm.labels() + 1);
        for way in 0..=asm.labels() {
            template += &format!("\n{}: {}", label(way), dialect.set_and_jump(position(first_label)?, way, &end));
        }
        template += &format!("\n{end}:");
    }
    let operand = |&old: &usize| match asm.operands.get(old) {
        Some(operand) => AsmOperand { is_indirect: choices[old] == Choice::Memory, ..operand.clone() },
        None => AsmOperand {
            constraint: "X".to_owned(),
            is_output: true,
            is_early: true,
            is_indirect: false,
            ty: Type::I32,
        },
    };
    Ok(Asm { template, operands: order.iter().map(operand).collect(), ..asm.clone() })
}
