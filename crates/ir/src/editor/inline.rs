//! Replaces a call by a copy of its callee, whose records become those of a new inlined instance.

use super::Editor;
use crate::{Access, Attributes, Block, Code, Flags, Function, Inst, Loc, Op, Passing, Signature};
use crate::{Slot, SlotData, Type, Value};
use body::{Home, Instruction, Piece, PieceData, Position, Record, Site, Stop};
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use std::ops::Deref;

/// A function whose code a pass may read, and which it may inline.
#[derive(Clone, Copy)]
pub struct Callee<'a>(&'a Function);

impl<'a> Callee<'a> {
    pub fn new(function: &'a Function) -> Self {
        Callee(function)
    }

    pub fn signature(&self) -> &'a Signature {
        &self.0.signature
    }

    pub fn slots(&self) -> &'a PrimaryMap<Slot, SlotData> {
        &self.0.slots
    }
}

impl Deref for Callee<'_> {
    type Target = Code;

    fn deref(&self) -> &Code {
        &self.0.body.code
    }
}

/// What the callee's things are called in the caller.
struct Instance<'a> {
    callee: &'a Function,
    arguments: Vec<Value>,
    values: FxHashMap<Value, Value>,
    blocks: SecondaryMap<Block, Option<Block>>,
    first_slot: usize,
    call: Option<Loc>,
    first_loc: usize,
    first_piece: usize,
}

impl Instance<'_> {
    fn block(&self, block: Block) -> Block {
        self.blocks[block].expect("every block is copied")
    }

    fn slot(&self, slot: Slot) -> Slot {
        Slot::new(self.first_slot + slot.index())
    }

    fn loc(&self, loc: Option<Loc>) -> Option<Loc> {
        self.call.map(|call| loc.map_or(call, |loc| Loc::new(self.first_loc + loc.index())))
    }

    fn piece(&self, piece: Piece) -> Piece {
        Piece::new(self.first_piece + piece.index())
    }

    fn op(&self, op: Op) -> Op {
        match op {
            Op::Slot(slot) => Op::Slot(self.slot(slot)),
            Op::Keep(slot, offset) => Op::Keep(self.slot(slot), offset),
            op => op,
        }
    }
}

impl Editor<'_> {
    /// The call's types must be the callee's, which must have no labels, `Alloca` or `VaStart`. Returns the new
    /// blocks, the last of which holds what followed the call. It is unreachable if the callee never returns.
    pub fn inline_call(&mut self, call: Value, Callee(callee): Callee) -> Vec<Block> {
        let head = self.block(call);
        let arguments = self.pass_arguments(call, callee);
        let rest = self.split_block(call);
        let records = &mut self.function.body.records;
        let mut instance = Instance {
            callee,
            arguments,
            values: FxHashMap::default(),
            blocks: SecondaryMap::new(),
            first_slot: self.function.slots.len(),
            call: self.function.body.code[call].loc.map(|loc| records.positions.push(records.positions[loc])),
            first_loc: records.positions.len(),
            first_piece: records.pieces.len(),
        };
        callee.slots.values().for_each(|&slot| _ = self.function.slots.push(slot));
        let protection = Attributes::PROTECT_BUFFERS | Attributes::PROTECT_STRONG | Attributes::PROTECT_ALWAYS;
        self.function.signature.attributes |= callee.signature.attributes & protection;

        let mut blocks = self.copy_blocks(&mut instance, head);
        let returned = self.copy_instructions(&mut instance, rest);
        self.function.body.retarget_edge(self.outgoing(head)[0], blocks[0]);
        self.copy_records(&mut instance);
        self.take_results(call, rest, &returned);
        blocks.push(rest);
        blocks
    }

    /// The arguments as the callee sees them: memory that is passed by value is copied.
    fn pass_arguments(&mut self, call: Value, callee: &Function) -> Vec<Value> {
        let mut arguments = self[call].args[1..].to_vec();
        for (argument, param) in arguments.iter_mut().zip(&callee.signature.params) {
            if let Passing::ByValue { size, align } = param.passing {
                let slot = self.add_slot(SlotData::new(size.into(), align));
                let (copy, size) = (self.leaf(Op::Slot(slot), param.ty), self.constant(param.ty, size.into()));
                self.insert_before(
                    call,
                    Inst::new(Op::MemCopy(Access::aligned(1)), Type::Void, &[copy, *argument, size]),
                );
                *argument = copy;
            }
        }
        arguments
    }

    fn copy_blocks(&mut self, instance: &mut Instance, mut previous: Block) -> Vec<Block> {
        let (from, code) = (&instance.callee.body.code, &mut self.function.body.code);
        for block in from.blocks() {
            previous = code.add_block_after(previous);
            instance.blocks[block] = Some(previous);
        }
        for &edge in from.blocks().flat_map(|block| from.outgoing(block)) {
            let copy = code.add_edge(instance.block(from.source(edge)), instance.block(from.target(edge)));
            code.set_likelihood(copy, from.likelihood(edge));
        }
        from.blocks().map(|block| instance.block(block)).collect()
    }

    /// Turns returns into jumps to `rest`, and gives what each of them returned.
    fn copy_instructions(&mut self, instance: &mut Instance, rest: Block) -> Vec<Vec<Value>> {
        let from = &instance.callee.body.code;
        for block in from.blocks() {
            for value in from.insts(block) {
                let Inst { op, ty, flags, ref detail, loc, .. } = from[value];
                let inst = if op == Op::Return { Inst::jump() } else { Inst::new(instance.op(op), ty, &[]) };
                let flags = flags - Flags::TAIL - Flags::MUST_TAIL;
                let inst = Inst { flags, detail: detail.clone(), loc: instance.loc(loc), ..inst };
                instance.values.insert(value, self.function.body.code.append(instance.block(block), inst));
            }
        }
        let mut returned = Vec::new();
        for value in from.all_insts().filter(|&value| !from[value].is_phi()) {
            let copy = instance.values[&value];
            let args: Vec<Value> = from[value].args.iter().map(|&arg| self.copy_argument(instance, arg)).collect();
            if from[value].op == Op::Return {
                let block = self.block(copy);
                self.function.body.code.add_edge(block, rest);
                returned.push(args);
            } else {
                args.into_iter().for_each(|arg| self.add_input(copy, arg));
            }
        }
        // The edges were copied in this order, which may not be the order of the callee's inputs.
        for &edge in from.blocks().flat_map(|block| from.outgoing(block)) {
            for phi in from.phis(from.target(edge)) {
                let input = self.copy_argument(instance, from[phi].args[from.input_index(edge)]);
                self.add_input(instance.values[&phi], input);
            }
        }
        returned
    }

    fn copy_argument(&mut self, instance: &mut Instance, value: Value) -> Value {
        let Inst { op, ty, .. } = instance.callee.body.code[value];
        match op {
            Op::Param(index) => instance.arguments[index as usize],
            _ if op.is_leaf() => self.leaf(instance.op(op), ty),
            _ => instance.values[&value],
        }
    }

    fn take_results(&mut self, call: Value, rest: Block, returned: &[Vec<Value>]) {
        let mut results: Vec<(Value, usize)> = Vec::new();
        for user in self.users(call) {
            if let Op::Result(index) = self[user].op {
                results.push((user, index as usize));
            }
        }
        let has_value = self[call].ty != Type::Void;
        results.extend(has_value.then_some((call, 0)));
        // The edge from the head was the first into `rest`, so the last return took its position.
        let order = returned.last().into_iter().chain(&returned[..returned.len().saturating_sub(1)]);
        for (result, index) in results {
            let inputs: Vec<Value> = order.clone().map(|values| values[index]).collect();
            let value = match inputs[..] {
                [] => self.leaf(Op::Undef, self[result].ty),
                [only] => only,
                _ => self.insert_phi(rest, self[result].ty, &inputs),
            };
            self.replace_with_equal(result, value);
        }
        if !has_value {
            self.erase_replaced(call);
        }
    }

    fn copy_records(&mut self, instance: &mut Instance) {
        let (from, records) = (&instance.callee.body, &mut self.function.body.records);
        records.hidden.extend(&from.records.hidden);
        if instance.call.is_none() {
            // Without the call's position there is no frame in which to show anything.
            for record in from.placed_records() {
                if let Record::Stop(stop) = record {
                    records.hidden.insert(from.records.identity(stop));
                }
            }
            return;
        }
        for position in from.records.positions.values() {
            records.positions.push(Position { inlined_at: instance.loc(position.inlined_at), ..*position });
        }
        for piece in from.records.pieces.values() {
            let home = piece.home.map(|home| Home { slot: instance.slot(home.slot), ..home });
            records.pieces.push(PieceData { inlined_at: instance.loc(piece.inlined_at), home, ..*piece });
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
                    return None;
                }
                Record::Bind(instance.piece(piece), value)
            }
            Record::Assign(name, _) => Record::Assign(self.copy_described(instance, name), value),
            Record::Rejoin(name, _) => Record::Rejoin(self.copy_described(instance, name), value?),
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
            let inst = if op.is_pure() || op.is_leaf() || op == Op::Assigned {
                let args: Vec<Value> = args.iter().map(|&arg| name(instance, &mut pending, arg)).collect();
                Inst {
                    detail: instance.callee.definition(ghost).detail.clone(),
                    ..Inst::new(instance.op(op), ty, &args)
                }
            } else {
                Inst::new(Op::Unknown, ty, &[])
            };
            definitions.push((instance.values[&ghost], inst));
        }
        definitions.into_iter().for_each(|(ghost, inst)| self.function.ghosts.define(ghost, inst));
        copy
    }
}
