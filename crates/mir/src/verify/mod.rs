//! Checks a function in machine IR, at any stage: in SSA form or out of it, before selection or after allocation.
//!
//! That each allocated operand holds its value is a check of its own, [`check_allocation`].

mod allocation;
mod bundles;

pub use allocation::check_allocation;

use crate::{
    Bank, Constraint, Function, Inst, InstId, Machine, Op, Operand, Place, Reg, RegisterSet, Role, Traits, Value, text,
};
use body::Instruction;
use cranelift_entity::SecondaryMap;
use ir::verify::{Checker, Outline, Point, Report};
use ir::{Detail, Type, Unit};
use smallvec::SmallVec;

type Definitions = SecondaryMap<Value, SmallVec<[InstId; 1]>>;
type Verdict = Result<(), String>;

struct Rules<'a> {
    function: &'a Function,
    machine: &'a Machine,
    /// The instructions that write each virtual register.
    writers: Definitions,
    has_phis: bool,
}

pub fn verify(unit: &Unit, function: &Function, machine: &Machine) -> Report {
    let code = &function.body.code;
    Checker::run(unit, function, &|inst| text::inst_text(unit, function, machine, inst), |checker| {
        let has_phis = code.blocks().any(|block| code.phis(block).next().is_some());
        let mut rules = Rules { function, machine, writers: Definitions::new(), has_phis };
        let mut definitions = Definitions::new();
        for inst in code.all_insts() {
            if let Err(problem) = rules.check_references(&code[inst]) {
                return checker.error(inst, problem);
            }
            for reg in code[inst].defs() {
                reg.value.into_iter().for_each(|value| definitions[value].push(inst));
                home(reg).into_iter().for_each(|home| rules.writers[home].push(inst));
            }
        }
        for inst in code.all_insts() {
            let verdict = rules.check_operation(inst).and_then(|()| rules.check_operands(&code[inst]));
            if let Err(problem) = verdict.and_then(|()| rules.check_flow(checker, inst)) {
                checker.error(inst, problem);
            }
        }
        if code.all_insts().any(|inst| code[inst].op == Op::Bundle || code[inst].is_bundled()) {
            bundles::check_headers(checker, function, machine);
        }
        if code.all_insts().any(|inst| code[inst].uses().any(|reg| reg.role == Role::Kill)) {
            bundles::check_kills(checker, function, machine);
        }
        if checker.is_sound() {
            checker.check_records(|checker, value| first_definition(checker, function, value, &definitions[value]));
        }
    })
}

fn home(reg: Reg) -> Option<Value> {
    if let Place::Virtual(home) = reg.place { Some(home) } else { None }
}

/// Where a record has to wait for a value. One that its ghost describes may have moved, and does not count.
fn first_definition(checker: &Checker<Function>, function: &Function, value: Value, insts: &[InstId]) -> Option<Point> {
    let is_described = function.ghosts.get(value).is_some_and(|ghost| ghost.op.is_pure() || ghost.op.is_leaf());
    if is_described && !function.ghosts.early.contains(&value) {
        return None;
    }
    // Spill code defines a value again, after its first definition. A former phi has no first one.
    let points = insts.iter().filter_map(|&inst| checker.before(inst));
    let first = points.clone().reduce(|first, next| if checker.reaches(next, first) { next } else { first })?;
    points.into_iter().all(|point| point == first || checker.reaches(first, point)).then_some(first)
}

fn require(holds: bool, problem: &str) -> Verdict {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

impl Rules<'_> {
    fn check_references(&self, inst: &Inst) -> Verdict {
        let Function { values, slots, routines, .. } = self.function;
        let exists = |operand: &Operand| match *operand {
            Operand::Reg(Reg { place: Place::Stack(slot), .. }) | Operand::Slot(slot, _) if !slots.is_valid(slot) => {
                false
            }
            Operand::Reg(reg) => reg.value.into_iter().chain(home(reg)).all(|value| values.is_valid(value)),
            Operand::Routine(index) => (index as usize) < routines.len(),
            _ => true,
        };
        require(inst.operands.iter().all(exists), "an operand names something that the function lacks")
    }

    fn check_operation(&self, id: InstId) -> Verdict {
        let code = &self.function.body.code;
        let (inst, block) = (&code[id], code.block_of(id).expect("the instruction is in a block"));
        let (defs, outgoing) = (inst.defs().count(), code.outgoing(block).len());
        match (inst.op, inst.detail.as_deref()) {
            (Op::Generic(ir::Op::Keep(slot, _)), _) => {
                let has_value = matches!(inst.operands[..], [Operand::Reg(_)] | [Operand::Imm(_), Operand::Imm(_)]);
                require(has_value && defs == 0 && self.function.slots.is_valid(slot), "it needs a slot and a value")
            }
            // Selection gives these the registers that they hold.
            (Op::Generic(ir::Op::CheckUnwind), Some(Detail::Handlers(handlers))) => {
                let is_listed = |ty| self.function.frame.caught_types.binary_search(&ty).is_ok();
                require(handlers.types().all(is_listed), "the frame's `caught_types` lack one of its types")?;
                let has_invoke = crate::exceptions::invoke_in(code, block).is_some();
                require(has_invoke && outgoing == 2, "it needs an invoke and two edges")
            }
            (Op::Generic(op), _) if op.takes_exception() => require(defs == 1, "it needs one result"),
            (Op::Generic(op), detail) => {
                // A call's first operand may name its callee directly.
                let mut others = inst.operands.iter().skip(defs + usize::from(op == ir::Op::Call));
                require(others.all(|operand| operand.reg().is_some()), "a generic instruction takes only registers")?;
                let args: SmallVec<[Type; 8]> =
                    inst.operands[defs..].iter().map(|&operand| self.type_of(operand)).collect();
                let ty = if defs == 1 { self.type_of(inst.operands[0]) } else { Type::Void };
                let outline = Outline { op, ty, args: &args, detail, incoming: code.incoming(block).len(), outgoing };
                require(defs == 1 || !(op.is_pure() || op.is_leaf() || op == ir::Op::Phi), "it needs one result")?;
                outline.check_counts()?;
                // Legalisation leaves parts in place of the values that cross a function's boundary.
                let is_boundary = matches!(op, ir::Op::Call | ir::Op::Asm | ir::Op::Return);
                Ok(if is_boundary { Ok(()) } else { outline.check_types(self.machine.arch.pointer(), &[]) }?)
            }
            (Op::Copy, _) => require(
                defs == 1 && inst.regs().count() == 2 && inst.operands.len() == 2,
                "a copy has one result and one source",
            ),
            (Op::Entry, _) => {
                require(code.first(code.entry()) == Some(id), "it must be the function's first instruction")
            }
            (Op::JumpTable, Some(Detail::Cases(cases))) => {
                let is_sound = |(case, index): (&(u128, u32), u128)| case.0 == index && (case.1 as usize) < outgoing;
                require(cases.iter().zip(0..).all(is_sound), "it needs an edge for every index from 0 up")
            }
            (Op::JumpTable, _) => Err("it lacks its cases".into()),
            _ => require(!inst.traits.contains(Traits::RETURN) || outgoing == 0, "no edge may follow it"),
        }
    }

    fn type_of(&self, operand: Operand) -> Type {
        operand.value().map_or(Type::Void, |value| self.function.values[value].ty)
    }

    fn bank_of(&self, value: Value) -> Option<Bank> {
        match self.function.values[value].constraint {
            Constraint::Type => None,
            Constraint::Bank(bank) => Some(bank),
            Constraint::Class(class) => Some(self.machine.class(class).bank),
        }
    }

    fn check_operands(&self, inst: &Inst) -> Verdict {
        let units = |reg: Reg| self.machine.units(reg.place);
        let leading = inst.operands.iter().take_while(|operand| operand.reg().is_some_and(Reg::is_def)).count();
        require(leading == inst.defs().count(), "definitions must come first")?;
        let mut written = RegisterSet::EMPTY;
        for def in inst.defs() {
            require(!written.intersects(units(def)) || inst.op == Op::Bundle, "two results share a register")?;
            written |= units(def);
        }
        // The ABI may put a value in a register of any bank.
        let minds_banks = matches!(inst.op, Op::Target(_)) && !inst.traits.intersects(Traits::CALL | Traits::RETURN);
        let tied = |reg: Reg| if let Role::Tied(index) = reg.role { Some(usize::from(index)) } else { None };
        for reg in inst.regs() {
            require(reg.value.is_none_or(|value| self.function.values[value].ty != Type::Void), "a value has no type")?;
            if let (true, Some(bank), Place::Register(register)) =
                (minds_banks, reg.value.and_then(|v| self.bank_of(v)), reg.place)
            {
                require(self.machine.register(register).bank == bank, "a value is in a register of the wrong bank")?;
            }
            if let Some(index) = tied(reg) {
                let def = inst.operands[..leading].get(index).and_then(|operand| operand.reg());
                let def = def.ok_or("a use is tied to no definition")?;
                require(
                    def.place == reg.place || home(def).or(home(reg)).is_some(),
                    "tied operands are in different places",
                )?;
            } else if !reg.is_def() {
                let shares_tied = inst.uses().any(|other| tied(other).is_some() && other.value == reg.value);
                let is_overwritten =
                    inst.defs().any(|def| def.role == Role::EarlyDef && units(def).intersects(units(reg)));
                require(shares_tied || !is_overwritten, "an early definition overwrites a use")?;
            }
        }
        Ok(())
    }

    /// A virtual register that is written once must be written before it is read.
    fn check_flow(&self, checker: &Checker<Function>, id: InstId) -> Verdict {
        let code = &self.function.body.code;
        let point = checker.before(id).expect("the instruction is in a block");
        for (index, reg) in code[id].uses().enumerate() {
            let Some(home) = home(reg) else { continue };
            let read_at = if code[id].is_phi() { checker.on_edge(code.incoming(point.block)[index]) } else { point };
            match self.writers[home][..] {
                [] => return Err(format!("nothing defines {home}")),
                [only] if checker.before(only).is_some_and(|definition| checker.reaches(definition, read_at)) => {}
                [_] => return Err(format!("the definition of {home} does not dominate it")),
                _ if self.has_phis => return Err(format!("{home} is defined twice in SSA form")),
                _ => {}
            }
        }
        Ok(())
    }
}
