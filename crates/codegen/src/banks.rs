//! Register bank selection: gives every virtual register a bank, and copies values that an instruction needs in
//! another.
//!
//! Each type has a default bank. Some instructions work as well with operands elsewhere: an integer can be loaded
//! straight into a floating-point register. Fast mode never takes such an alternative; greedy mode does where that
//! saves copies, weighed by how often they would run.
//!
//! Needs legal generic code in SSA form.

use crate::Context;
use body::Frequencies;
use cranelift_entity::{EntitySet, SecondaryMap};
use ir::Type;
use mir::{Bank, Block, Constraint, Editor, Inst, InstId, Op, Operand, Place, Value};
use smallvec::SmallVec;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum BankMode {
    Fast,
    Greedy,
}

/// A way to run an instruction with some of its operands out of their default banks.
#[derive(Clone, Copy, Debug)]
pub struct Alternative {
    pub operands: Operands,
    pub bank: Bank,
    /// What it costs more than the default does, on the scale of [`Banks::copy_cost`].
    pub cost: f32,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operands {
    /// The operand with this index, counting definitions.
    One(usize),
    /// Those from this index on.
    From(usize),
}

impl Alternative {
    /// For a target on which either bank can load, store and hold any number of 32 or 64 bits.
    pub fn for_moves(banks: &dyn Banks, op: ir::Op, ty: Type, argument: Type) -> SmallVec<[Alternative; 2]> {
        let elsewhere = |operands, ty: Type, cost| {
            let bank = banks.default_bank(if ty.is_int() { Type::F64 } else { Type::I64 });
            matches!(ty.bits(), 32 | 64).then_some(Alternative { operands, bank, cost })
        };
        let alternatives = match op {
            ir::Op::Const(_) => [elsewhere(Operands::One(0), ty, 0.0), None],
            ir::Op::Load(access) if access.is_plain() => [elsewhere(Operands::One(0), ty, 0.0), None],
            ir::Op::Store(access) if access.is_plain() => [elsewhere(Operands::One(1), argument, 0.0), None],
            ir::Op::Phi => [elsewhere(Operands::From(0), ty, 0.0), None],
            // By default it is itself a copy between the banks.
            ir::Op::Convert(ir::Conversion::Bitcast) => {
                let saving = -banks.copy_cost();
                [elsewhere(Operands::One(0), ty, saving), elsewhere(Operands::One(1), argument, saving)]
            }
            _ => [None, None],
        };
        alternatives.into_iter().flatten().collect()
    }
}

pub trait Banks {
    fn default_bank(&self, ty: Type) -> Bank;

    /// Of a copy between two different banks. A simple instruction costs 1.
    fn copy_cost(&self) -> f32;

    /// `ty` is the type of the first operand, and `argument` that of the last.
    fn alternatives(&self, op: ir::Op, ty: Type, argument: Type) -> SmallVec<[Alternative; 2]>;
}

pub fn select_banks(function: &mut Editor, context: &Context) {
    // An alternative can gain only at a conversion between banks, or at a value that comes with a bank.
    use ir::Conversion::{FloatResize, SignExtend, Truncate, ZeroExtend};
    let may_cross = |id| match function[id].op {
        Op::Generic(ir::Op::Convert(kind)) => !matches!(kind, Truncate | ZeroExtend | SignExtend | FloatResize),
        _ => false,
    };
    if function.values.values().all(|data| data.constraint == Constraint::Type)
        && !function.code().all_insts().any(may_cross)
    {
        let typed = function.values.values_mut().filter(|data| data.ty != Type::Void);
        return typed.for_each(|data| data.constraint = Constraint::Bank(context.target.default_bank(data.ty)));
    }
    let mut selector = BankSelector {
        function: function.reborrow(),
        context,
        weights: None,
        loop_headers: EntitySet::new(),
        demands: SecondaryMap::new(),
    };
    let code = selector.function.code();
    let order: Vec<(Block, InstId)> = code
        .reverse_postorder()
        .into_iter()
        .flat_map(|block| code.insts(block).map(move |inst| (block, inst)))
        .collect();
    let keeps_to_defaults = selector.function.signature.attributes.contains(ir::Attributes::NO_IMPLICIT_FLOAT);
    if context.bank_mode == BankMode::Greedy && !keeps_to_defaults {
        selector.weigh(&order);
    }
    // A phi's inputs may be defined after it, so every definition is placed before any use is repaired.
    let mappings: Vec<Mapping> = order.iter().map(|&(block, inst)| selector.choose(block, inst)).collect();
    for (&(block, inst), mapping) in order.iter().zip(mappings) {
        selector.repair(block, inst, mapping);
    }
}

/// `None` is the default.
type Mapping = Option<Alternative>;

/// Enough for every target.
const MOST_BANKS: usize = 4;

struct BankSelector<'a> {
    function: Editor<'a>,
    context: &'a Context<'a>,
    /// Only in greedy mode.
    weights: Option<Arc<Frequencies>>,
    loop_headers: EntitySet<Block>,
    /// What each value's users would cost, at the least, if it were in each bank.
    demands: SecondaryMap<Value, [f32; MOST_BANKS]>,
}

impl BankSelector<'_> {
    /// Finds the demands, from the last use up.
    fn weigh(&mut self, order: &[(Block, InstId)]) {
        let code = self.function.code();
        let loops = code.loops();
        self.weights = Some(code.frequencies());
        self.loop_headers.extend(loops.iter().map(|this| loops.header(this)));
        let (carried, others): (Vec<_>, Vec<_>) = order.iter().partition(|&&(block, inst)| {
            self.loop_headers.contains(block) && code[inst].op == Op::Generic(ir::Op::Phi)
        });
        for &(block, id) in carried.into_iter().chain(others.into_iter().rev()) {
            let inst = &code[id];
            let mappings = self.mappings(block, inst);
            let mut costs: SmallVec<[f32; 3]> =
                mappings.iter().map(|&mapping| self.own_cost(block, inst, mapping)).collect();
            let least = costs.iter().copied().fold(f32::INFINITY, f32::min);
            costs.iter_mut().for_each(|cost| *cost -= least);
            for (index, value) in virtual_operands(inst, false) {
                for bank in 0..self.context.target.machine().banks.len() {
                    let with = |(&mapping, cost): (&Mapping, &f32)| {
                        let wanted = self.wanted(inst, index, value, mapping);
                        cost + self.copy_cost(block, inst, index, wanted, Bank(bank as u8))
                    };
                    let demand = mappings.iter().zip(&costs).map(with).fold(f32::INFINITY, f32::min);
                    self.demands[value][bank] += demand;
                }
            }
        }
    }

    /// A phi at the head of a loop keeps its default, since some of its inputs are placed after it.
    fn mappings(&self, block: Block, inst: &Inst) -> SmallVec<[Mapping; 3]> {
        let ty = |operand: Option<&Operand>| operand?.value().map(|value| self.function.values[value].ty);
        let alternatives = match (inst.op, ty(inst.operands.first()), ty(inst.operands.last())) {
            (Op::Generic(ir::Op::Phi), ..) if self.loop_headers.contains(block) => SmallVec::new(),
            (Op::Generic(op), Some(ty), Some(argument)) => self.context.target.alternatives(op, ty, argument),
            _ => SmallVec::new(),
        };
        std::iter::once(None).chain(alternatives.into_iter().map(Some)).collect()
    }

    /// The cost of the instruction itself and of the users of its results.
    fn own_cost(&self, block: Block, inst: &Inst, mapping: Mapping) -> f32 {
        let weight = self.weights.as_ref().map_or(0.0, |weights| weights.block(block));
        let demand = |(index, value)| {
            let bank = self.wanted(inst, index, value, mapping).unwrap_or(self.default_bank(value));
            match self.bank(value) {
                Some(fixed) => self.copy_cost(block, inst, 0, Some(bank), fixed),
                None => self.demands[value][usize::from(bank.0)],
            }
        };
        mapping.map_or(0.0, |alternative| alternative.cost * weight)
            + virtual_operands(inst, true).map(demand).sum::<f32>()
    }

    fn copy_cost(&self, block: Block, inst: &Inst, operand: usize, wanted: Option<Bank>, held: Bank) -> f32 {
        let (Some(weights), true) = (&self.weights, wanted.is_some_and(|wanted| wanted != held)) else { return 0.0 };
        self.context.target.copy_cost() * weights.block(self.copying_block(block, inst, operand))
    }

    /// A phi's input is copied before the edge that brings it.
    fn copying_block(&self, block: Block, inst: &Inst, operand: usize) -> Block {
        let code = self.function.code();
        let is_input = inst.op == Op::Generic(ir::Op::Phi) && operand > 0;
        if is_input { code.source(code.incoming(block)[operand - 1]) } else { block }
    }

    /// Picks the instruction's mapping, and gives its results their banks.
    fn choose(&mut self, block: Block, id: InstId) -> Mapping {
        let inst = &self.function[id];
        let cost = |mapping| {
            let copies = virtual_operands(inst, false).map(|(index, value)| {
                let held = self.bank(value).unwrap_or(self.default_bank(value));
                self.copy_cost(block, inst, index, self.wanted(inst, index, value, mapping), held)
            });
            self.own_cost(block, inst, mapping) + copies.sum::<f32>()
        };
        let mapping = match self.weights {
            Some(_) => self.mappings(block, inst).into_iter().min_by(|&a, &b| cost(a).total_cmp(&cost(b))).flatten(),
            None => None,
        };
        let place =
            |(index, value)| (value, self.wanted(inst, index, value, mapping).unwrap_or(self.default_bank(value)));
        let placed: SmallVec<[_; 2]> = virtual_operands(inst, true).map(place).collect();
        for (value, bank) in placed {
            if self.bank(value).is_none() {
                self.function.values[value].constraint = Constraint::Bank(bank);
            }
        }
        mapping
    }

    fn repair(&mut self, block: Block, id: InstId, mapping: Mapping) {
        for index in 0..self.function[id].operands.len() {
            let inst = &self.function[id];
            let Some(reg @ mir::Reg { place: Place::Virtual(value), .. }) = inst.operands[index].reg() else {
                continue;
            };
            let wanted = self.wanted(inst, index, value, mapping).filter(|&wanted| Some(wanted) != self.bank(value));
            let Some(wanted) = wanted else { continue };
            let (at, is_phi, loc) =
                (self.copying_block(block, inst, index), inst.op == Op::Generic(ir::Op::Phi), inst.loc);
            let twin = self.function.add_value(self.function.values[value].ty, Constraint::Bank(wanted));
            let copy = |to, from| Inst { loc, ..Inst::new(Op::Copy, &[Operand::def(to), Operand::using(from)]) };
            let function = &mut self.function;
            function[id].operands[index] = Operand::virtual_reg(twin, reg.role);
            match (reg.is_def(), is_phi) {
                (true, true) => function.insert_before(function.code().first_after_phis(block), copy(value, twin)),
                (true, false) => function.insert_after(id, copy(value, twin)),
                (false, true) => function.insert_before(function.code().terminator(at), copy(twin, value)),
                (false, false) => function.insert_before(id, copy(twin, value)),
            };
        }
    }

    /// The bank that an operand must be in, if it matters.
    fn wanted(&self, inst: &Inst, index: usize, value: Value, mapping: Mapping) -> Option<Bank> {
        match (inst.op, mapping.map(|alternative| (alternative.operands, alternative.bank))) {
            (Op::Generic(ir::Op::Keep(..)), _) => None,
            (_, Some((Operands::One(only), bank))) if index == only => Some(bank),
            (_, Some((Operands::From(first), bank))) if index >= first => Some(bank),
            (Op::Generic(_), _) => Some(self.default_bank(value)),
            _ => None,
        }
    }

    fn bank(&self, value: Value) -> Option<Bank> {
        match self.function.values[value].constraint {
            Constraint::Type => None,
            Constraint::Bank(bank) => Some(bank),
            Constraint::Class(class) => Some(self.context.target.machine().class(class).bank),
        }
    }

    fn default_bank(&self, value: Value) -> Bank {
        self.context.target.default_bank(self.function.values[value].ty)
    }
}

/// The definitions or else the uses that are virtual registers, each with its index.
fn virtual_operands(inst: &Inst, definitions: bool) -> impl Iterator<Item = (usize, Value)> + '_ {
    inst.operands.iter().enumerate().filter_map(move |(index, operand)| match operand.reg() {
        Some(reg @ mir::Reg { place: Place::Virtual(value), .. }) if reg.is_def() == definitions => {
            Some((index, value))
        }
        _ => None,
    })
}
