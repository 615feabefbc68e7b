//! Says where a piece is, or how to compute it when nothing holds it: from a ghost's operands, from a result that
//! can be inverted, or from what the caller passed.

use crate::state::{Binding, Cell, Change, State, Tag};
use crate::track::Tracker;
use crate::{Expr, Location, Subject, Term, can_compute};
use body::{Home, Piece, Slot, Value};
use ir::{Binary, Conversion, Editable, Op, Type};
use mir::{Place, SlotAddress, Traits};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many values one description may look at.
const FUEL: u32 = 40;

pub struct Recovery<'a> {
    tracker: &'a Tracker<'a>,
    /// For a value: the invertible instructions that take it.
    derived: FxHashMap<Value, SmallVec<[Value; 2]>>,
    /// The parameters that came in registers. Empty if a tail call could re-enter the function behind its caller's back.
    entry_registers: FxHashMap<Value, u16>,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// Before frame layout. The question is only what is certain to be found, so any address will do for a slot,
    /// and an entry value, which needs the caller's help, does not count.
    Planning,
    Final,
}

/// The changes after which a search could end otherwise.
pub type Footprint = SmallVec<[Change; 8]>;

/// One search for a description.
pub struct Search<'a> {
    recovery: &'a Recovery<'a>,
    state: &'a State,
    footprint: Footprint,
    fuel: u32,
    may_use_entry: bool,
    /// Both arms of a select are computed, so neither may divide by what could be zero.
    is_speculative: bool,
}

impl<'a> Recovery<'a> {
    pub fn new(tracker: &'a Tracker<'a>, stage: Stage) -> Self {
        let Subject { function, machine, .. } = tracker.subject;
        let (code, mut derived) = (&function.body.code, FxHashMap::<Value, SmallVec<[Value; 2]>>::default());
        for value in function.ghosts.values() {
            let definition = function.ghosts.get(value).filter(|definition| definition.is_invertible());
            for &arg in definition.into_iter().flat_map(|definition| &definition.args) {
                let results = derived.entry(tracker.canonical(arg)).or_default();
                results.extend((results.len() < FUEL as usize).then_some(value));
            }
        }
        let has_tail_call = code.blocks().any(|block| code[code.terminator(block)].traits.contains(Traits::CALL));
        let entry = code.insts(code.entry()).find(|&inst| code[inst].op == mir::Op::Entry);
        let parameters =
            entry.filter(|_| stage == Stage::Final && !has_tail_call).into_iter().flat_map(|entry| code[entry].defs());
        let entry_registers = parameters.filter_map(|def| match def.place {
            Place::Register(register) => Some((def.value?, machine.register(register).dwarf)),
            _ => None,
        });
        Recovery { tracker, derived, entry_registers: entry_registers.collect(), stage }
    }

    pub fn search(&'a self, state: &'a State, may_use_entry: bool) -> Search<'a> {
        Search { recovery: self, state, footprint: Footprint::new(), fuel: FUEL, may_use_entry, is_speculative: false }
    }

    /// What a debugger is told of a piece, and what the answer depends on. Only a place that the code will read is given
    /// as a place. Anything else is a value, which gdb refuses to assign to.
    pub fn describe(&self, state: &State, piece: Piece, binding: Binding) -> (Option<Location>, Footprint) {
        let subject = self.tracker.subject;
        let data = &subject.function.body.records.pieces[piece];
        let mut search = self.search(state, false);
        if let Some(cell) = self.tracker.variables.register(piece).and_then(|it| search.cell(Tag::value(it))) {
            return (search.in_cell(cell), search.footprint);
        }
        let home = data.home.filter(|_| !binding.is_stale);
        let (location, footprint) = match home.and_then(|home| home_address(subject, home)) {
            Some(address) => (Some(Location::Memory(address)), Footprint::new()),
            None => self.locate(state, piece, binding),
        };
        search.footprint.extend(footprint);
        let is_read = home.is_some_and(|home| subject.function.slots[home.slot].editable == Editable::InMemory);
        let is_place = data.indirect || is_read;
        let word = subject.unit.arch.pointer();
        let as_value = if subject.function.is_anchored { Location::into_values } else { Location::into_value };
        (location.map(|it| if is_place { it } else { as_value(it, data.size, word) }), search.footprint)
    }

    /// Where a piece is, apart from its home, and what the answer depends on.
    pub fn locate(&self, state: &State, piece: Piece, binding: Binding) -> (Option<Location>, Footprint) {
        let Subject { function, unit, .. } = self.tracker.subject;
        let data = &function.body.records.pieces[piece];
        let mut search = self.search(state, data.inlined_at.is_none());
        let cell = search.cell(Tag::piece(piece));
        let location = match (cell, data.indirect) {
            (Some(cell), false) => search.in_cell(cell),
            (Some(cell), true) => search.contents(cell, unit.arch.pointer()).map(Location::Memory),
            (None, false) => binding.value.and_then(|value| search.location(value)),
            (None, true) => binding.value.and_then(|value| search.expr(value)).map(Location::Memory),
        };
        // A constant is as good as any cell that may come to hold it.
        if let Some(Location::Computed(Expr { term: Term::Constant(_) | Term::Address(..) | Term::Frame(_), .. })) =
            location
        {
            search.footprint.retain(|change| !matches!(change, Change::Gained(_)));
        }
        (location, search.footprint)
    }
}

/// The address of a part of a slot, if the slot is in the frame.
pub fn home_address(subject: Subject, Home { slot, offset }: Home) -> Option<Expr> {
    let (Subject { function, machine, .. }, ty) = (subject, subject.unit.arch.pointer());
    if let Some(moved) = function.slots[slot].relocation {
        let base = Term::Load(Box::new(home_address(subject, Home { slot: moved.holder, offset: 0 })?));
        let terms = [base, Term::Constant((moved.offset + u64::from(offset)).into())];
        return Some(Expr { ty, term: Term::Apply(Op::Offset, terms.map(|term| Expr { ty, term }).into()) });
    }
    let term = match function.frame.addresses[slot]? {
        SlotAddress::Frame(base) => Term::Frame(base + i64::from(offset)),
        SlotAddress::Register(register, base) => {
            let offset = Term::Constant(ty.truncate((base + i64::from(offset)) as u128));
            let terms = [Term::Register(machine.register(register).dwarf), offset];
            Term::Apply(Op::Offset, terms.map(|term| Expr { ty, term }).into())
        }
    };
    Some(Expr { ty, term })
}

impl Search<'_> {
    /// A scalar no wider than an address, or a constant of up to 64 bits.
    pub fn expr(&mut self, value: Value) -> Option<Expr> {
        let Subject { function, unit, .. } = self.recovery.tracker.subject;
        let value = self.recovery.tracker.canonical(value);
        let ir::Inst { op, ty, ref args, .. } = *function.ghosts.get(value)?;
        if ty.bits() > 64 || ty.is_vector() {
            return None;
        }
        match op {
            Op::Const(bits) => return Some(Expr { ty, term: Term::Constant(bits.get()) }),
            // Only the loader knows where any other symbol is.
            Op::Address(symbol, offset) if unit.symbols[symbol].is_local && unit.symbols[symbol].is_final() => {
                return Some(Expr { ty, term: Term::Address(symbol, offset) });
            }
            Op::Slot(slot) => return self.slot_address(slot),
            _ => {}
        }
        if ty.bits() > unit.arch.pointer().bits() {
            return None;
        }
        if let Some(cell) = self.cell(Tag::value(value)) {
            return self.contents(cell, ty);
        }
        self.fuel = self.fuel.checked_sub(1)?;
        let forwards = match op {
            Op::Assigned => self.bound(value).and_then(|value| self.expr(value)),
            Op::Expect => self.expr(args[0]),
            _ => self.apply(op, ty, args),
        };
        forwards.or_else(|| self.backwards(value, ty)).or_else(|| {
            let register = self.recovery.entry_registers.get(&value).filter(|_| self.may_use_entry && ty.is_int())?;
            Some(Expr { ty, term: Term::Entry(*register) })
        })
    }

    fn location(&mut self, value: Value) -> Option<Location> {
        let value = self.recovery.tracker.canonical(value);
        let ghosts = &self.recovery.tracker.subject.function.ghosts;
        let ir::Inst { op, ty, ref args, .. } = *ghosts.get(value)?;
        if let Op::Const(bits) = op {
            return Some(Location::Computed(Expr { ty, term: Term::Constant(bits.get()) }));
        }
        if let Some(cell) = self.cell(Tag::value(value)) {
            return self.in_cell(cell);
        }
        self.fuel = self.fuel.checked_sub(1)?;
        match op {
            Op::Concat => {
                let part = |&part: &Value| {
                    let bits = ghosts.get(part)?.ty.bits();
                    self.fuel += 1;
                    Some((bits / 8, Some(self.location(part).filter(|_| bits % 8 == 0)?)))
                };
                args.iter().map(part).collect::<Option<_>>().map(Location::Parts)
            }
            Op::Assigned => self.bound(value).and_then(|value| self.location(value)),
            _ => self.expr(value).map(Location::Computed),
        }
    }

    fn apply(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Expr> {
        let tracker = self.recovery.tracker;
        let last = tracker.subject.function.ghosts.get(tracker.canonical(*args.last()?))?.as_constant();
        let may_fault = matches!(op, Op::Binary(binary) if binary.is_division()) && last.is_none();
        let word = tracker.subject.unit.arch.pointer().bits();
        let source = tracker.canonical(args[0]);
        if tracker.subject.function.ghosts.get(source)?.ty.bits() > word {
            // Of a pair, only the low half can take part.
            let cell = self.cell(Tag::value(source)).filter(|_| op == Op::Convert(Conversion::Truncate))?;
            return self.contents(cell, ty);
        }
        if !can_compute(op, ty, last, word) || (may_fault && self.is_speculative) {
            return None;
        }
        let was_speculative = self.is_speculative;
        self.is_speculative |= op == Op::Select;
        let args: Option<Vec<Expr>> = args.iter().map(|&arg| self.expr(arg)).collect();
        self.is_speculative = was_speculative;
        Some(Expr { ty, term: Term::Apply(op, args?) })
    }

    /// From a result that a cell holds.
    fn backwards(&mut self, value: Value, ty: Type) -> Option<Expr> {
        let recovery = self.recovery;
        recovery.derived.get(&value)?.iter().find_map(|&result| {
            self.cell(Tag::value(result))?;
            let ir::Inst { op, ref args, .. } = *recovery.tracker.subject.function.ghosts.get(result)?;
            let is_first = recovery.tracker.canonical(args[0]) == value;
            let other = args[if is_first { args.len() - 1 } else { 0 }];
            match op {
                Op::Convert(_) => self.apply(Op::Convert(Conversion::Truncate), ty, &[result]),
                _ if recovery.tracker.canonical(other) == value => None,
                Op::Binary(Binary::Xor) => self.apply(op, ty, &[result, other]),
                Op::Binary(Binary::Sub) if is_first => self.apply(Op::Binary(Binary::Add), ty, &[result, other]),
                Op::Binary(Binary::Sub) => self.apply(op, ty, &[other, result]),
                _ => self.apply(Op::Binary(Binary::Sub), ty, &[result, other]),
            }
        })
    }

    fn bound(&mut self, name: Value) -> Option<Value> {
        self.footprint.push(Change::Bound(Tag::value(name)));
        self.state.binding(Tag::value(name))?.value
    }

    /// A pointer to a promoted slot shows only if what it points at is true.
    fn slot_address(&self, slot: Slot) -> Option<Expr> {
        let tracker = self.recovery.tracker;
        let is_true = tracker.residents[slot].is_empty() || tracker.subject.function.slots[slot].is_pinned;
        self.frame_address(slot).filter(|_| is_true)
    }

    fn frame_address(&self, slot: Slot) -> Option<Expr> {
        let subject = self.recovery.tracker.subject;
        match self.recovery.stage {
            Stage::Planning => Some(Expr { ty: subject.unit.arch.pointer(), term: Term::Frame(0) }),
            Stage::Final => home_address(subject, Home { slot, offset: 0 }),
        }
    }

    /// The cell that will hold the tag longest, by the look of it.
    fn cell(&mut self, tag: Tag) -> Option<Cell> {
        let machine = self.recovery.tracker.subject.machine;
        let cell = self.state.cells(tag).min_by_key(|cell| match cell.place() {
            Place::Register(register) => 1 + u8::from(!machine.is_callee_saved(register)),
            _ => 0,
        });
        self.footprint.push(cell.map_or(Change::Gained(tag), |cell| Change::Lost(tag, cell)));
        cell
    }

    fn in_cell(&self, cell: Cell) -> Option<Location> {
        match cell.place() {
            Place::Register(register) => {
                let Subject { machine, unit, .. } = self.recovery.tracker.subject;
                let mir::RegisterInfo { dwarf, units, .. } = *machine.register(register);
                let half = |number| (unit.arch.pointer().bytes(), Some(Location::Register(number)));
                Some(match units.len() {
                    2 => Location::Parts(vec![half(dwarf), half(dwarf + 1)]),
                    _ => Location::Register(dwarf),
                })
            }
            Place::Stack(slot) => self.frame_address(slot).map(Location::Memory),
            Place::Virtual(_) => None,
        }
    }

    fn contents(&self, cell: Cell, ty: Type) -> Option<Expr> {
        let term = match cell.place() {
            Place::Register(register) => Term::Register(self.recovery.tracker.subject.machine.register(register).dwarf),
            Place::Stack(slot) => Term::Load(Box::new(self.frame_address(slot)?)),
            Place::Virtual(_) => return None,
        };
        Some(Expr { ty, term })
    }
}
