//! Register coalescing: joins the virtual registers on the two sides of a copy, so that the copy needs no code.
//!
//! Two registers can be joined unless they hold different values at some point. The copies that run most go first.
//! A copy of a constant is not joined but replaced by the constant, which keeps both ranges short.
//!
//! Needs two-address form.

use super::liveness::{Liveness, Point, Segment, index_at, is_gap};
use super::{is_in_variable, rematerialised, remove_idle_copies, virtual_of};
use cranelift_entity::EntityRef;
use mir::{Class, Code, Constraint, Editor, Machine, Operand, Place, Reg, Value};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

pub fn run(function: &mut Editor, machine: &Machine) {
    rematerialise_copies(function, machine);
    let mut groups = Groups::new(function, machine);
    let code = function.code();
    let frequencies = code.frequencies();
    let mut copies = Vec::new();
    for block in code.reverse_postorder() {
        for (to, from) in code.insts(block).filter_map(|inst| code[inst].as_copy()) {
            let [Some(to), Some(from)] = [to, from].map(|reg| joinable(function, reg)) else { continue };
            if !groups.join_equals(to, from) {
                // What remains on an edge costs a jump as well.
                let is_edge = code.incoming(block).len() == 1 && code.outgoing(block).len() == 1;
                copies.push((frequencies.block(block) * if is_edge { 1.25 } else { 1.0 }, to, from));
            }
        }
    }
    if function.frame.calls_setjmp {
        copies.clear();
    }
    copies.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, to, from) in copies {
        groups.join(to, from);
    }

    let Groups { mut leaders, classes, liveness, .. } = groups;
    liveness.recycle();
    for inst in function.code().all_insts().collect::<Vec<_>>() {
        for reg in function[inst].regs_mut() {
            let Some(register) = virtual_of(*reg) else { continue };
            let leader = find(&mut leaders, register);
            reg.place = Place::Virtual(leader);
        }
    }
    for (register, data) in function.values.iter_mut().filter(|(register, _)| leaders[register.index()] == *register) {
        data.constraint = classes[register.index()];
    }
    remove_idle_copies(function);
}

fn joinable(function: &Editor, reg: Reg) -> Option<Value> {
    virtual_of(reg).filter(|_| !is_in_variable(function, reg))
}

/// Computes a constant straight into the place that it was copied to, and deletes those that nothing reads any more.
fn rematerialise_copies(function: &mut Editor, machine: &Machine) {
    let code = function.code();
    let mut constants = vec![None; function.values.len()];
    let mut writes = vec![0u32; function.values.len()];
    let insts: Vec<_> = code.all_insts().collect();
    for &inst in &insts {
        for register in code[inst].defs().filter_map(|reg| joinable(function, reg)) {
            writes[register.index()] += 1;
            constants[register.index()] =
                (writes[register.index()] == 1 && code[inst].is_rematerialisable()).then_some(inst);
        }
    }
    let mut is_read = vec![false; function.values.len()];
    for inst in insts {
        let constant = function[inst].as_copy().and_then(|(to, from)| {
            let source = virtual_of(from)?;
            let constant = constants[source.index()]?;
            let allowed = machine.class(class_of(function.values[source].constraint)?).registers;
            let fits = match to.place {
                Place::Register(register) => allowed.contains(&register),
                Place::Virtual(register) => {
                    let wanted = machine.class(class_of(function.values[register].constraint)?).registers;
                    wanted.iter().all(|register| allowed.contains(register))
                }
                Place::Stack(_) => false,
            };
            fits.then_some((constant, to, from))
        });
        if let Some((constant, to, from)) = constant {
            let again = rematerialised(&function[constant], to.place);
            function.insert_before(inst, again);
            function[inst].operands[1] = Operand::Reg(Reg { place: to.place, ..from });
        }
        function[inst].uses().filter_map(virtual_of).for_each(|register| is_read[register.index()] = true);
    }
    for (constant, _) in constants.into_iter().zip(is_read).filter(|pair| !pair.1) {
        constant.into_iter().for_each(|constant| function.erase(constant));
    }
}

fn class_of(constraint: Constraint) -> Option<Class> {
    match constraint {
        Constraint::Class(class) => Some(class),
        _ => None,
    }
}

/// Where registers with the same contents may overlap.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    /// That of a register that is written only once, and of its equals.
    Of(Value),
    WrittenAt(Point),
    /// What a register that is written several times holds when a block starts.
    Merged(Value),
}

/// By start: the end of each segment, and what it holds.
type Range = BTreeMap<Point, (Point, Contents)>;

struct Groups<'a> {
    function: &'a Editor<'a>,
    machine: &'a Machine,
    liveness: Liveness,
    leaders: Vec<Value>,
    /// The rest are by leader.
    classes: Vec<Constraint>,
    ranges: FxHashMap<Value, Range>,
    /// Registers that are written once, with the same bits, form a list that starts at `origins`.
    origins: Vec<Value>,
    next_equal: Vec<Option<Value>>,
    /// By origin: the width of the widest of the equals.
    widths: Vec<u32>,
    is_written_once: Vec<bool>,
}

impl<'a> Groups<'a> {
    fn new(function: &'a Editor<'a>, machine: &'a Machine) -> Self {
        let (values, liveness) = (&function.values, Liveness::new(function));
        // A debugger writes variables too.
        let is_fixed = |it| liveness.only_definition(it).is_some() && function.frame.homes[it].is_none();
        Groups {
            function,
            machine,
            leaders: values.keys().collect(),
            classes: values.values().map(|data| data.constraint).collect(),
            ranges: FxHashMap::default(),
            origins: values.keys().collect(),
            next_equal: vec![None; values.len()],
            widths: values.values().map(|data| data.ty.bytes()).collect(),
            is_written_once: values.keys().map(is_fixed).collect(),
            liveness,
        }
    }

    /// Registers that are each written once never differ, so no ranges are needed. Sources come before their copies.
    fn join_equals(&mut self, to: Value, from: Value) -> bool {
        let origin = self.origins[from.index()];
        let are_equal = to != from && self.is_written_once[to.index()] && self.is_written_once[from.index()];
        let Some(class) = self.common_class(to, origin).filter(|_| are_equal) else { return false };
        self.classes[origin.index()] = class;
        self.leaders[to.index()] = origin;
        self.origins[to.index()] = origin;
        self.next_equal[to.index()] = self.next_equal[origin.index()].replace(to);
        self.widths[origin.index()] = self.widths[origin.index()].max(self.widths[to.index()]);
        true
    }

    fn join(&mut self, to: Value, from: Value) {
        let (first, second) = (find(&mut self.leaders, to), find(&mut self.leaders, from));
        let Some(class) = self.common_class(first, second).filter(|_| first != second) else { return };
        let mut pair = [first, second].map(|leader| (leader, self.take_range(leader)));
        pair.sort_by_key(|side| side.1.len());
        let [(lesser, small), (leader, mut large)] = pair;
        let differs = |(&start, &(end, contents)): (&Point, &(Point, Contents))| {
            let mut overlapping = large.range(..end).rev().map(|entry| entry.1).take_while(|other| other.0 > start);
            overlapping.any(|other| other.1 != contents)
        };
        if small.iter().any(differs) {
            self.ranges.insert(lesser, small);
        } else {
            small.into_iter().for_each(|(start, (end, contents))| insert(&mut large, Segment { start, end }, contents));
            self.leaders[lesser.index()] = leader;
            self.classes[leader.index()] = class;
        }
        self.ranges.insert(leader, large);
    }

    /// The narrower class, if the other includes it.
    fn common_class(&self, first: Value, second: Value) -> Option<Constraint> {
        let (first, second) = (class_of(self.classes[first.index()])?, class_of(self.classes[second.index()])?);
        let within = |inner, outer| {
            let outer = self.machine.class(outer).registers;
            self.machine.class(inner).registers.iter().all(|register| outer.contains(register))
        };
        let class = if first == second || within(first, second) {
            Some(first)
        } else {
            within(second, first).then_some(second)
        };
        class.map(Constraint::Class)
    }

    fn take_range(&mut self, leader: Value) -> Range {
        if let Some(range) = self.ranges.remove(&leader) {
            return range;
        }
        let (code, mut range, mut segments) = (self.function.code(), Vec::new(), Vec::new());
        let mut next = Some(leader);
        while let Some(register) = next {
            self.liveness.segments(code, register, &mut segments);
            range.extend(segments.iter().map(|&it| (it.start, (it.end, self.contents(code, register, it)))));
            next = self.next_equal[register.index()];
        }
        // Only the segments of equals overlap, and those have the same contents.
        range.sort_by_key(|&(start, _)| start);
        range.dedup_by(|(start, (end, _)), (_, (last, _))| (start < last).then(|| *last = *end.max(last)).is_some());
        range.into_iter().collect()
    }

    fn contents(&self, code: &Code, register: Value, segment: Segment) -> Contents {
        if self.is_written_once[register.index()] {
            return Contents::Of(self.origins[register.index()]);
        }
        if is_gap(segment.start) {
            return Contents::Merged(register);
        }
        let copied = self.liveness.numbering.inst(index_at(segment.start)).and_then(|inst| {
            let (to, from) = code[inst].as_copy()?;
            let source = virtual_of(from).filter(|source| self.is_written_once[source.index()])?;
            let origin = self.origins[source.index()];
            (self.function.copy_bytes(to, from) >= self.widths[origin.index()]).then_some(origin)
        });
        copied.map_or(Contents::WrittenAt(segment.start), Contents::Of)
    }
}

/// Adds a segment, which absorbs those that it overlaps.
fn insert(range: &mut Range, mut segment: Segment, contents: Contents) {
    while let Some((&start, &(end, _))) = range.range(..segment.end).next_back().filter(|last| last.1.0 > segment.start)
    {
        range.remove(&start);
        segment = Segment { start: start.min(segment.start), end: end.max(segment.end) };
    }
    range.insert(segment.start, (segment.end, contents));
}

fn find(leaders: &mut [Value], mut register: Value) -> Value {
    while leaders[register.index()] != register {
        leaders[register.index()] = leaders[leaders[register.index()].index()];
        register = leaders[register.index()];
    }
    register
}
