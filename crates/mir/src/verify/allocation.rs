//! Proves that in allocated code each use finds the value that it names.
//!
//! A use is a claim: this place holds this value. The claim is carried backwards along every path, from the
//! destination of a copy to its source, until the value's definition settles it or something else overwrites the place.
//! Nothing here is shared with the allocator, and it holds after every later pass too.

use crate::{Block, Function, Inst, Machine, Op, Place, Reg, Role, Traits, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Claim {
    value: Value,
    place: Place,
    /// How many of the value's bytes matter.
    bytes: u32,
    /// Of a constant, every definition gives the same bits.
    is_constant: bool,
}

pub fn check_allocation(function: &Function, machine: &Machine) -> Result<(), String> {
    let code = &function.body.code;
    let (mut constants, mut is_defined) = (SecondaryMap::new(), SecondaryMap::<Value, bool>::new());
    for inst in code.all_insts() {
        check_form(&code[inst]).map_err(|fault| format!("{inst}: {fault}"))?;
        for value in code[inst].defs().filter_map(|reg| reg.value) {
            // A peephole may have made a rematerialised constant a shorter instruction that changes the flags.
            let is_repeated = std::mem::replace(&mut is_defined[value], true) && code[inst].uses().next().is_none();
            constants[value] |= is_repeated || code[inst].is_rematerialisable();
        }
    }
    let checker = Checker { function, machine, constants, stand_ins: stand_ins(function) };
    let order = code.reverse_postorder();
    let mut ranks = SecondaryMap::<Block, Option<usize>>::new();
    order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = Some(rank));
    let mut at_exit: Vec<Vec<Claim>> = vec![Vec::new(); order.len()];
    let mut seen = FxHashSet::default();
    let mut is_visited = vec![false; order.len()];
    let mut pending: BTreeSet<usize> = (0..order.len()).collect();
    while let Some(rank) = pending.pop_last() {
        let (block, mut claims) = (order[rank], std::mem::take(&mut at_exit[rank]));
        let is_first_visit = !std::mem::replace(&mut is_visited[rank], true);
        for inst in code.insts_backwards(block).filter(|&inst| code[inst].op != Op::Bundle) {
            checker.step_back(&code[inst], &mut claims).map_err(|fault| format!("{inst} in {block}: {fault}"))?;
            if is_first_visit {
                checker.add_claims(&code[inst], &mut claims);
            }
        }
        if let Some(claim) = claims.iter().find(|claim| rank == 0 && !checker.stands_in(None, claim.value)) {
            return Err(format!("nothing puts {} in {}", claim.value, checker.name(claim.place)));
        }
        for predecessor in code.predecessors(block).filter_map(|block| ranks[block]) {
            for &claim in claims.iter().filter(|&&claim| seen.insert((predecessor, claim))) {
                at_exit[predecessor].push(claim);
                pending.insert(predecessor);
            }
        }
    }
    Ok(())
}

/// For each value that has lost its name on some path, the values that it was a copy of there, directly or not. `None`
/// among them means that it may be anything.
fn stand_ins(function: &Function) -> FxHashMap<Value, FxHashSet<Option<Value>>> {
    let code = &function.body.code;
    let mut sources = FxHashMap::<Value, Vec<Option<Value>>>::default();
    function.lost_names.iter().for_each(|&(value, source)| sources.entry(value).or_default().push(source));
    let lost: Vec<Value> = sources.keys().copied().collect();
    for inst in code.all_insts().map(|inst| &code[inst]).filter(|inst| inst.op == Op::Copy || inst.is_undef()) {
        let source = inst.uses().next().and_then(|reg| reg.value);
        inst.defs().filter_map(|reg| reg.value).for_each(|value| sources.entry(value).or_default().push(source));
    }
    let closure = |value| {
        let (mut found, mut pending) = (FxHashSet::default(), vec![value]);
        while let Some(value) = pending.pop() {
            let new = sources.get(&value).into_iter().flatten().filter(|&&source| found.insert(source));
            pending.extend(new.flatten());
        }
        found
    };
    lost.into_iter().map(|value| (value, closure(value))).collect()
}

fn check_form(inst: &Inst) -> Result<(), &'static str> {
    for reg in inst.regs() {
        if let Place::Virtual(_) = reg.place {
            return Err("an operand has no register");
        }
        if let Role::Tied(result) = reg.role
            && inst.operands[usize::from(result)].reg().is_none_or(|result| result.place != reg.place)
        {
            return Err("tied operands are in different places");
        }
    }
    match inst.as_copy().map(|(to, from)| (to.place, from.place)) {
        Some((Place::Stack(to), Place::Stack(from))) if to != from => Err("a copy goes from one slot to another"),
        _ => Ok(()),
    }
}

struct Checker<'a> {
    function: &'a Function,
    machine: &'a Machine,
    constants: SecondaryMap<Value, bool>,
    stand_ins: FxHashMap<Value, FxHashSet<Option<Value>>>,
}

impl Checker<'_> {
    fn stands_in(&self, other: Option<Value>, value: Value) -> bool {
        self.stand_ins.get(&value).is_some_and(|others| others.contains(&other))
    }

    /// Whether the instruction fills the claim's place without naming its value, as it may after the allocator: under
    /// a predicate, or with the source of a copy that has gone.
    fn settles_unnamed(&self, claim: Claim, inst: &Inst) -> bool {
        let is_move = inst.as_copy().is_some_and(|(to, from)| to.value == from.value);
        inst.defs().filter(|reg| self.overlap(reg.place, claim.place)).any(|reg| {
            let is_source = !is_move && reg.value != Some(claim.value) && self.stands_in(reg.value, claim.value);
            inst.traits.contains(Traits::PREDICATED) || is_source && reg.place == claim.place
        })
    }

    /// A copy claims nothing unless it names a new value: what it moves is judged where that is used.
    fn add_claims(&self, inst: &Inst, claims: &mut Vec<Claim>) {
        if inst.op == Op::Copy && inst.as_copy().is_some_and(|(to, from)| to.value == from.value) {
            return;
        }
        for reg in inst.uses() {
            let Some(value) = reg.value else { continue };
            let whole = self.function.values[value].ty.bytes();
            let bytes = inst.as_copy().map_or(whole, |(to, from)| self.function.copy_bytes(to, from));
            let claim = Claim { value, place: reg.place, bytes, is_constant: self.constants[value] };
            if !claims.contains(&claim) {
                claims.push(claim);
            }
        }
    }

    /// Turns the claims that must hold after an instruction into those that must hold before it.
    fn step_back(&self, inst: &Inst, claims: &mut Vec<Claim>) -> Result<(), String> {
        self.check_operands_apart(inst)?;
        let mut kept = 0;
        for index in 0..claims.len() {
            let claim = claims[index];
            let before = match inst.as_copy() {
                _ if self.settles_unnamed(claim, inst) => Ok(None),
                Some((to, from)) => self.before_copy(claim, to, from).map(Some),
                None => self.before(claim, inst),
            };
            let fault = |cause| format!("{} is needed in {}, but {cause}", claim.value, self.name(claim.place));
            let before = before.or_else(|cause| if self.stands_in(None, claim.value) { Ok(None) } else { Err(cause) });
            if let Some(claim) = before.map_err(fault)? {
                claims[kept] = claim;
                kept += 1;
            }
        }
        claims.truncate(kept);
        Ok(())
    }

    fn before_copy(&self, mut claim: Claim, to: Reg, from: Reg) -> Result<Claim, &'static str> {
        let bytes = self.function.copy_bytes(to, from);
        // Where another path has lost the name, a claim on another place may be about that path's source.
        let is_named =
            to.value == Some(claim.value) && (to.place == claim.place || !self.stand_ins.contains_key(&claim.value));
        if let Some(source) = from.value.filter(|&source| is_named && source != claim.value) {
            claim =
                Claim { value: source, bytes: claim.bytes.min(bytes), is_constant: self.constants[source], ..claim };
        } else if to.value != from.value && self.stands_in(to.value, claim.value) {
            // It was stored before it was extended and named.
            claim.bytes = claim.bytes.min(bytes);
        }
        if to.place == from.place || !self.overlap(to.place, claim.place) {
            return Ok(claim);
        }
        let fits = |place| !matches!(place, Place::Stack(slot) if self.function.slots[slot].size < bytes.into());
        if to.place != claim.place || claim.bytes > bytes || !fits(to.place) {
            return Err("only a part of it is copied there");
        }
        Ok(Claim { place: from.place, ..claim })
    }

    fn before(&self, claim: Claim, inst: &Inst) -> Result<Option<Claim>, &'static str> {
        let defines = |reg: Reg| reg.value == Some(claim.value);
        if inst.defs().any(|reg| defines(reg) && (reg.place == claim.place || inst.is_undef())) {
            return Ok(None);
        }
        let is_clobbered =
            matches!(claim.place, Place::Register(at) if self.machine.register(at).units.intersects(inst.clobbers));
        if is_clobbered || !inst.is_undef() && inst.defs().any(|reg| self.overlap(reg.place, claim.place)) {
            return Err("this overwrites it");
        }
        if inst.defs().any(defines) && !claim.is_constant {
            return Err("this defines it elsewhere");
        }
        Ok(Some(claim))
    }

    /// Definitions share no place, nor does an early one with a use that is not tied to it.
    fn check_operands_apart(&self, inst: &Inst) -> Result<(), String> {
        for (index, result) in inst.regs().enumerate().filter(|(_, reg)| reg.is_def()) {
            let excludes = |other: Reg| other.is_def() || result.role == Role::EarlyDef && other.role == Role::Use;
            let mut others = inst.regs().enumerate().filter(|&(at, other)| at != index && excludes(other));
            if others.any(|(_, other)| self.overlap(result.place, other.place)) {
                return Err(format!("two operands share {}", self.name(result.place)));
            }
        }
        Ok(())
    }

    fn overlap(&self, first: Place, second: Place) -> bool {
        match (first, second) {
            (Place::Register(a), Place::Register(b)) => {
                self.machine.register(a).units.intersects(self.machine.register(b).units)
            }
            _ => first == second,
        }
    }

    fn name(&self, place: Place) -> String {
        match place {
            Place::Virtual(register) => register.to_string(),
            Place::Register(register) => self.machine.register(register).name.to_owned(),
            Place::Stack(slot) => slot.to_string(),
        }
    }
}
