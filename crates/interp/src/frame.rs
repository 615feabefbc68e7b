//! One call in progress: its values, its slots, and what its records have said so far.

use crate::datum::{self, Bytes, Datum};
use crate::machine::Run;
use crate::memory::{Memory, Region};
use crate::operations::compute;
use body::{Piece, Record, Site};
use cranelift_entity::SecondaryMap;
use ir::{Edge, Flags, Function, Inst, Loc, Op, Slot, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A ghost with more operations than this is unavailable.
const MOST_GHOSTS: u32 = 128;

/// What runs once the waiting records have.
#[derive(Clone, Copy)]
pub enum Next {
    Inst(Value),
    /// The phis of the edge's target.
    Arrival(Edge),
}

#[derive(Clone, Default)]
pub struct Binding {
    /// Later bindings have higher times. It is zero if the piece was never bound.
    pub time: u64,
    /// Empty if the piece is unavailable.
    pub bytes: Bytes,
}

pub struct Frame<'a> {
    pub function: &'a Function,
    pub next: Next,
    /// In reverse order.
    pub waiting: Vec<Record>,
    /// The position of the latest stop or effect.
    pub loc: Option<Loc>,
    pub values: SecondaryMap<Value, Datum>,
    pub arguments: Vec<Datum>,
    /// The address of the variadic arguments.
    pub variadic: u64,
    /// A slot has no address until something asks for it.
    pub slots: SecondaryMap<Slot, Option<u64>>,
    /// Other stack objects that end with the call.
    pub owned: Vec<u64>,
    pub bindings: SecondaryMap<Piece, Binding>,
    pub stale: Vec<Piece>,
    assigned: FxHashMap<Value, Datum>,
    clock: u64,
}

impl<'a> Frame<'a> {
    pub fn new(function: &'a Function) -> Self {
        let first = function.body.code.first_after_phis(function.body.code.entry());
        let mut frame = Frame {
            function,
            next: Next::Inst(first),
            waiting: Vec::new(),
            loc: None,
            values: SecondaryMap::new(),
            arguments: Vec::new(),
            variadic: 0,
            slots: SecondaryMap::new(),
            owned: Vec::new(),
            bindings: SecondaryMap::new(),
            stale: Vec::new(),
            assigned: FxHashMap::default(),
            clock: 0,
        };
        frame.go(Next::Inst(first));
        frame
    }

    pub fn go(&mut self, next: Next) {
        let site = match next {
            Next::Inst(inst) => Site::Before(inst),
            Next::Arrival(edge) => Site::On(edge),
        };
        self.next = next;
        self.waiting.extend(self.function.body.records.at(site));
        self.waiting.reverse();
    }

    pub fn go_past(&mut self, inst: Value) {
        self.go(Next::Inst(self.function.body.code.next(inst).expect("a block ends in a terminator")));
    }

    /// Phis take their values all at once.
    pub fn arrive(&mut self, edge: Edge, memory: &mut Memory) -> Run<()> {
        let code = &self.function.body.code;
        let (block, index) = (code.target(edge), code.input_index(edge));
        let inputs: Run<SmallVec<[_; 4]>> =
            code.phis(block).map(|phi| self.value(code[phi].args[index], memory)).collect();
        code.phis(block).zip(inputs?).for_each(|(phi, input)| self.values[phi] = input);
        self.go(Next::Inst(code.first_after_phis(block)));
        Ok(())
    }

    pub fn slot(&mut self, slot: Slot, memory: &mut Memory) -> Run<u64> {
        match self.slots[slot] {
            Some(address) => Ok(address),
            None => Ok(*self.slots[slot].insert(memory.allocate(Region::Stack, self.function.slots[slot].size)?)),
        }
    }

    /// A leaf, or the latest result of an instruction.
    pub fn value(&mut self, value: Value, memory: &mut Memory) -> Run<Datum> {
        let Inst { op, ty, .. } = *self.function.definition(value);
        let known = match op {
            Op::Const(bits) => return Ok(datum::scalar(bits.get())),
            Op::Address(symbol, offset) => return Ok(datum::scalar(memory.address_of(symbol, offset))),
            Op::Slot(slot) => return Ok(datum::scalar(self.slot(slot, memory)?)),
            Op::Param(index) => self.arguments.get(index as usize),
            Op::Assigned => self.assigned.get(&value),
            _ => Some(&self.values[value]),
        };
        Ok(known
            .filter(|lanes| !lanes.is_empty())
            .map_or_else(|| datum::undefined(ty), |lanes| Datum::from_slice(lanes)))
    }

    /// What a record means by a value. A ghost is computed from its operands as they are now.
    fn described(&mut self, value: Value, memory: &mut Memory, budget: &mut u32) -> Run<Datum> {
        let function = self.function;
        let Inst { op, ty, ref args, ref detail, .. } = *function.definition(value);
        // A value that is bound too early may still hold the result of an earlier iteration.
        if *budget == 0 || function.ghosts.early.contains(&value) {
            return Ok(datum::undefined(ty));
        }
        if op.is_leaf() || op == Op::Assigned || !function.is_ghost(value) {
            return self.value(value, memory);
        }
        *budget -= 1;
        match op {
            Op::ThreadLocal(symbol) => Ok(datum::scalar(memory.address_of(symbol, 0))),
            _ if op.is_pure() && ty != ir::Type::Void => {
                let inputs: Run<SmallVec<[_; 3]>> =
                    args.iter().map(|&arg| self.described(arg, memory, budget)).collect();
                let inputs = inputs?;
                let typed: SmallVec<[_; 3]> =
                    args.iter().map(|&arg| function.definition(arg).ty).zip(&inputs).collect();
                let has_values = inputs.iter().all(|input| !input.is_empty());
                // The bits that both arms share may be those of a stack address, which differs between two runs.
                let is_undecided = op == Op::Select && inputs[0].iter().any(|condition| condition.unknown != 0);
                Ok(if has_values && !is_undecided {
                    compute(op, ty, Flags::empty(), detail.as_deref(), &typed)
                } else {
                    datum::undefined(ty)
                })
            }
            _ => Ok(datum::undefined(ty)),
        }
    }

    pub fn apply(&mut self, record: Record, memory: &mut Memory) -> Run<()> {
        let value = record.value().map(|value| self.described(value, memory, &mut { MOST_GHOSTS })).transpose()?;
        match record {
            Record::Bind(piece, bound) => {
                let bytes =
                    value.zip(bound).map(|(value, bound)| datum::to_bytes(&value, self.function.definition(bound).ty));
                self.clock += 1;
                self.bindings[piece] = Binding { time: self.clock, bytes: bytes.unwrap_or_default() };
            }
            Record::Assign(name, _) => _ = self.assigned.insert(name, value.unwrap_or_default()),
            // It claims that the name has this value already. If it has not, the trace shows it.
            Record::Rejoin(name, phi) => {
                let claimed = self.described(phi, memory, &mut { MOST_GHOSTS })?;
                if claimed.iter().all(|lane| lane.unknown == 0) {
                    self.assigned.insert(name, claimed);
                }
            }
            Record::Stale(piece) if !self.stale.contains(&piece) => self.stale.push(piece),
            Record::Stop(stop) => self.loc = Some(stop.loc),
            Record::Stale(_) | Record::Label(..) | Record::Fault(_) => {}
        }
        Ok(())
    }

    pub fn keep(&mut self, slot: Slot, offset: u32, bytes: &Bytes, memory: &mut Memory) -> Run<()> {
        let (pieces, written) = (&self.function.body.records.pieces, offset..offset.saturating_add(bytes.len() as u32));
        self.stale.retain(|&piece| {
            !pieces[piece].home.is_some_and(|home| home.slot == slot && written.contains(&home.offset))
        });
        let address = self.slot(slot, memory)? + u64::from(offset);
        memory.write(address, bytes)
    }

    pub fn release(self, memory: &mut Memory) -> Run<()> {
        let mut objects = self.slots.values().flatten().chain(&self.owned);
        objects.try_for_each(|&address| memory.free(Region::Stack, address).map(drop))
    }
}
