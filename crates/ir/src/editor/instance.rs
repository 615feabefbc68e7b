//! One inlined instance of a function: what its blocks, values, slots and records are called in the caller.
//!
//! Only what the callee's code or records still name is copied. Otherwise each level of inlining would multiply the
//! slots and positions that optimisation has long since made idle.

use super::Editor;
use crate::{Block, Editable, Function, Inst, Lifetime, Loc, Op, Slot, SlotData, Type, Value};
use body::{Home, Piece, PieceData, Position, Record, Site, Stop};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

/// A callee's records are copied if it has no more than this many, and more for each instruction.
const RECORD_LIMIT: usize = 512;
const RECORDS_PER_INSTRUCTION: usize = 32;

pub(super) struct Instance<'a> {
    pub callee: &'a Function,
    pub arguments: Vec<Value>,
    pub values: FxHashMap<Value, Value>,
    pub blocks: SecondaryMap<Block, Option<Block>>,
    slots: SecondaryMap<Slot, Option<Slot>>,
    call: Option<Loc>,
    /// A debugger sees the call as a frame, with the callee's lines and variables. Otherwise it sees the call's line.
    has_frame: bool,
    locs: SecondaryMap<Loc, Option<Loc>>,
    pieces: SecondaryMap<Piece, Option<Piece>>,
}

impl Instance<'_> {
    pub fn block(&self, block: Block) -> Block {
        self.blocks[block].expect("every block is copied")
    }

    pub fn loc(&self, loc: Option<Loc>) -> Option<Loc> {
        loc.and_then(|loc| self.locs[loc]).or(self.call)
    }

    /// `Unknown` for the address of a slot that no code uses.
    pub fn op(&self, op: Op) -> Op {
        let used = |slot: Slot| self.slots[slot].expect("the code uses it");
        match op {
            Op::Slot(slot) => self.slots[slot].map_or(Op::Unknown, Op::Slot),
            Op::Keep(slot, offset) => Op::Keep(used(slot), offset),
            Op::Read(slot) => Op::Read(used(slot)),
            Op::Write(slot) => Op::Write(used(slot)),
            op => op,
        }
    }

    fn piece(&self, piece: Piece) -> Piece {
        self.pieces[piece].expect("a piece that a record names is copied")
    }
}

/// Wrappers of wrappers can inline to no code at all, so no limit on code bounds their records. Nor may records decide
/// what is inlined. So past a limit it is the records that give way.
fn has_too_many_records(callee: &Function) -> bool {
    let limit = || RECORD_LIMIT + RECORDS_PER_INSTRUCTION * callee.body.code.all_insts().count();
    let may_have = !callee.is_anchored && callee.body.records.all().nth(RECORD_LIMIT).is_some();
    may_have && callee.body.placed_records().nth(limit()).is_some()
}

/// The positions that instructions and records name, and the calls that those were inlined at.
fn used_locs(callee: &Function) -> EntitySet<Loc> {
    let (code, records, mut used) = (&callee.body.code, &callee.body.records, EntitySet::new());
    let of_records = callee.body.placed_records().filter_map(|record| match record {
        Record::Stop(stop) => Some(stop.loc),
        Record::Bind(piece, _) | Record::Stale(piece) => records.pieces[piece].inlined_at,
        Record::Label(_, inlined_at) => inlined_at,
        _ => None,
    });
    for loc in code.all_insts().filter_map(|inst| code[inst].loc).chain(of_records) {
        let mut next = Some(loc);
        while let Some(loc) = next.filter(|&loc| used.insert(loc)) {
            next = records.positions[loc].inlined_at;
        }
    }
    used
}

impl Editor<'_> {
    /// Gives the caller the callee's slots, positions and pieces.
    pub(super) fn instantiate<'a>(&mut self, call: Value, callee: &'a Function, arguments: Vec<Value>) -> Instance<'a> {
        // gdb would step into it.
        let is_library_in_user = self.function.is_anchored && !callee.is_anchored;
        let mut instance = Instance {
            callee,
            arguments,
            values: FxHashMap::default(),
            blocks: SecondaryMap::with_capacity(callee.body.code.block_limit()),
            slots: SecondaryMap::new(),
            call: self[call].loc,
            has_frame: self[call].loc.is_some() && !is_library_in_user && !has_too_many_records(callee),
            locs: SecondaryMap::with_capacity(callee.body.records.positions.len()),
            pieces: SecondaryMap::new(),
        };
        let first_slot = self.slots().len();
        self.copy_slots(&mut instance);
        self.confine_slots(first_slot, call);
        if instance.has_frame {
            self.copy_positions(&mut instance);
            self.copy_pieces(&mut instance);
        }
        instance
    }

    fn copy_slots(&mut self, instance: &mut Instance) {
        let (code, mut used) = (&instance.callee.body.code, EntitySet::new());
        for value in code.all_insts().flat_map(|inst| code[inst].args.iter().copied().chain([inst])) {
            if let Op::Slot(slot) | Op::Keep(slot, _) | Op::Read(slot) | Op::Write(slot) = code[value].op {
                used.insert(slot);
            }
        }
        for (slot, &data) in instance.callee.slots.iter().filter(|(slot, data)| data.is_pinned || used.contains(*slot))
        {
            instance.slots[slot] = Some(self.add_slot(data));
        }
        for (slot, &data) in instance.callee.slots.iter() {
            let moved =
                data.relocation.and_then(|it| Some(crate::Relocation { holder: instance.slots[it.holder]?, ..it }));
            moved.inspect(|_| instance.slots[slot] = Some(self.add_slot(SlotData { relocation: moved, ..data })));
        }
    }

    /// The slots from `first` on live only during the call, and so may share with those of the caller's other calls.
    fn confine_slots(&mut self, first: usize, call: Value) {
        let (limit, is_anchored, slots) = (self.inst_limit(), self.function.is_anchored, &mut self.function.slots);
        let is_inlined = |slot: &SlotData| slot.lifetime.is_some_and(|lifetime| lifetime.depth > 0);
        let outer_calls =
            *self.outer_calls.get_or_insert_with(|| if slots.values().take(first).any(is_inlined) { 0 } else { limit });
        let slots = &mut slots.values_mut().into_slice()[first..];
        // Each slot brings two points, so the numbers of no two calls meet.
        let mut points: Vec<u32> =
            slots.iter().filter_map(|slot| slot.lifetime).flat_map(|it| [it.first, it.last]).collect();
        points.sort_unstable();
        let (start, end) = (2 * first as u32, 2 * (first + slots.len()) as u32);
        let renumbered = |point: u32| start + points.partition_point(|&other| other < point) as u32;
        for slot in slots {
            let lifetime = slot.lifetime.map_or(Lifetime { depth: 1, first: start, last: end - 1 }, |own| Lifetime {
                depth: own.depth.saturating_add(1),
                first: renumbered(own.first),
                last: renumbered(own.last),
            });
            let may_share = call.index() < outer_calls && slot.is_worth_sharing() && !is_anchored;
            slot.lifetime = may_share.then_some(lifetime);
        }
    }

    fn copy_positions(&mut self, instance: &mut Instance) {
        let (theirs, ours) = (&instance.callee.body.records.positions, &mut self.function.body.records.positions);
        // The call's position tells one instance from another, so each has its own.
        instance.call = instance.call.map(|call| ours.push(ours[call]));
        let used = used_locs(instance.callee);
        used.iter().for_each(|loc| instance.locs[loc] = Some(ours.push(theirs[loc])));
        for (loc, copy) in used.iter().filter_map(|loc| Some((loc, instance.locs[loc]?))) {
            ours[copy] = Position { inlined_at: instance.loc(theirs[loc].inlined_at), ..theirs[loc] };
        }
    }

    fn copy_pieces(&mut self, instance: &mut Instance) {
        for (piece, data) in &instance.callee.body.records.pieces {
            if data.inlined_at.is_none_or(|call| instance.locs[call].is_some()) {
                let home = data.home.and_then(|home| Some(Home { slot: instance.slots[home.slot]?, ..home }));
                let copy = PieceData { inlined_at: instance.loc(data.inlined_at), home, ..*data };
                instance.pieces[piece] = Some(self.function.body.records.pieces.push(copy));
            }
        }
    }

    /// The callee's code is already copied. What the callee has hidden stays with it, and holds for the whole module.
    pub(super) fn copy_records(&mut self, instance: &mut Instance) {
        let from = &instance.callee.body;
        if !instance.has_frame {
            for record in from.placed_records() {
                if let Record::Stop(stop) = record {
                    self.function.body.records.hidden.insert(from.records.identity(stop));
                }
            }
            return;
        }
        for (&loc, pieces) in &from.records.displaced {
            let pieces = pieces.iter().filter_map(|&piece| instance.pieces[piece]).collect();
            self.function.body.records.displaced.extend(instance.locs[loc].map(|loc| (loc, pieces)));
        }
        for block in from.code.blocks() {
            let insts = from.code.insts(block).map(|inst| Site::Before(instance.values[&inst]));
            let edges = self.outgoing(instance.block(block)).iter().copied().map(Site::On);
            for (old, new) in from.sites(block).zip(insts.chain(edges).collect::<Vec<_>>()) {
                for record in from.records.at(old) {
                    if let Some(record) = self.copy_record(instance, record) {
                        record.value().inspect(|&value| self.describe(value));
                        self.function.body.records.push(new, record);
                    }
                }
            }
        }
        let (theirs, ours) = (&instance.callee.ghosts, &mut self.function.ghosts);
        ours.early.extend(theirs.early.iter().filter_map(|value| instance.values.get(value)));
        let twins = theirs.twins.iter().filter(|&(&sunk, _)| !instance.callee.is_ghost(sunk));
        ours.twins
            .extend(twins.filter_map(|(sunk, ghost)| Some((instance.values[sunk], *instance.values.get(ghost)?))));
    }

    fn copy_record(&mut self, instance: &mut Instance, record: Record) -> Option<Record> {
        let value = record.value().map(|value| self.copy_described(instance, value));
        Some(match record {
            Record::Stop(stop) => Record::Stop(Stop { loc: instance.loc(Some(stop.loc))?, ..stop }),
            Record::Bind(piece, _) => {
                // A parameter that was passed in memory now has a slot, which may be promoted.
                let address = value.map(|value| self.function.definition(value).op);
                let is_parameter = |value| matches!(instance.callee.definition(value).op, Op::Param(_));
                let data = &mut self.function.body.records.pieces[instance.piece(piece)];
                if let Some(Op::Slot(slot)) = address
                    && data.indirect
                    && record.value().is_some_and(is_parameter)
                {
                    *data = PieceData { home: Some(Home { slot, offset: 0 }), indirect: false, ..*data };
                    if self.function.is_anchored {
                        self.function.slots[slot].editable = Editable::InMemory;
                    }
                    return None;
                }
                Record::Bind(instance.piece(piece), value)
            }
            Record::Assign(name, _) => Record::Assign(self.copy_described(instance, name), value),
            Record::Rejoin(name, _) => Record::Rejoin(self.copy_described(instance, name), value?),
            Record::Fault(loc) => Record::Fault(instance.locs[loc]?),
            Record::Stale(piece) => Record::Stale(instance.piece(piece)),
            Record::Label(label, inlined_at) => Record::Label(label, instance.loc(inlined_at)),
        })
    }

    /// The callee's ghosts and leaves become ghosts, so that the code's numbers do not depend on its records.
    fn copy_described(&mut self, instance: &mut Instance, value: Value) -> Value {
        let mut pending = Vec::new();
        let mut name = |instance: &mut Instance, pending: &mut Vec<Value>, mut value: Value| {
            while instance.callee.definition(value).op == Op::Copy {
                value = instance.callee.definition(value).args[0];
            }
            if let Op::Param(index) = instance.callee.definition(value).op {
                return instance.arguments[index as usize];
            }
            *instance.values.entry(value).or_insert_with(|| {
                pending.push(value);
                self.function.ghosts.add(Inst::new(Op::Unknown, Type::Void, &[]))
            })
        };
        let copy = name(instance, &mut pending, value);
        let mut definitions = Vec::new();
        while let Some(ghost) = pending.pop() {
            let Inst { op, ty, ref args, .. } = *instance.callee.definition(ghost);
            let op = instance.op(op);
            let inst = if op.is_pure() || op.is_leaf() || op == Op::Assigned {
                let args: Vec<Value> = args.iter().map(|&arg| name(instance, &mut pending, arg)).collect();
                Inst { detail: instance.callee.definition(ghost).detail.clone(), ..Inst::new(op, ty, &args) }
            } else {
                Inst::new(Op::Unknown, ty, &[])
            };
            definitions.push((instance.values[&ghost], inst));
        }
        definitions.into_iter().for_each(|(ghost, inst)| self.function.ghosts.define(ghost, inst));
        copy
    }
}
