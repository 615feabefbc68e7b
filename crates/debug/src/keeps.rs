//! Deletes each `keep` whose value a debugger can find or compute without it, at every observation that it serves.

use crate::Subject;
use crate::answers::Answers;
use crate::recover::{Recovery, Stage};
use crate::state::State;
use crate::timeline::{Step, Timeline};
use crate::track::Tracker;
use body::{Block, Piece, Record, Site};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use fixedbitset::FixedBitSet;
use mir::{Function, InstId, Machine, Op, Traits};
use smallvec::SmallVec;

/// What matters to the homes of pieces, within a block.
#[derive(Clone)]
enum Event {
    /// An observation finds the piece nowhere but in its home.
    Need(Piece),
    Keep(InstId, SmallVec<[Piece; 2]>),
}

/// Runs on allocated code, before frame layout, so that a slot which loses all its `keep`s takes no room.
pub fn drop_keeps(function: &mut Function, unit: &ir::Unit, machine: &Machine) {
    let subject = Subject { unit, machine, function };
    let Some(timeline) = function.is_anchored.then(|| Timeline::natural(subject)).flatten() else { return };
    let tracker = Tracker::new(subject, &timeline);
    let dropped = unneeded(function, &events(&tracker, &timeline));

    let mut is_followed = EntitySet::new();
    for (keep, pieces) in dropped {
        for piece in pieces {
            function.body.records.push(Site::Before(keep), Record::Stale(piece));
            is_followed.insert(piece);
        }
        function.body.remove(keep);
    }
    // A piece whose home is always true needs no bindings, unless it arrives somewhere else.
    let is_parameter =
        |data: &body::PieceData| data.inlined_at.is_none() && unit.source.variables[data.variable].parameter.is_some();
    let pieces = function.body.records.pieces.iter();
    is_followed.extend(pieces.filter(|(_, data)| data.home.is_none() || is_parameter(data)).map(|(piece, _)| piece));
    function.body.retain_records(|record| !matches!(record, Record::Bind(piece, _) if !is_followed.contains(piece)));
}

fn events(tracker: &Tracker, timeline: &Timeline) -> SecondaryMap<Block, Vec<Event>> {
    let (function, source) = (tracker.subject.function, &tracker.subject.unit.source);
    let (code, pieces) = (&function.body.code, &function.body.records.pieces);
    // A variable that is written in parts stays at home, since gdb 13 crashes on comparing a field of one in pieces.
    let is_whole = |piece: Piece, keep| {
        let size = source.variables[pieces[piece].variable].ty.and_then(|ty| source.size_of(ty));
        size.is_some_and(|size| size <= kept_bytes(function, keep).into())
    };
    let recovery = Recovery::new(tracker, Stage::Planning);
    let (mut states, mut answers) = (tracker.solve(), Answers::default());
    let mut all: SecondaryMap<Block, Vec<Event>> = SecondaryMap::new();
    // The pieces needed since the block's start or their last `keep`: one `Need` says as much as many.
    let mut needed = FixedBitSet::with_capacity(pieces.len());
    for block in code.blocks() {
        let (mut state, events) = (states[block].take().unwrap_or_default(), &mut all[block]);
        let observe = |answers: &mut Answers, state: &State, events: &mut Vec<Event>, needed: &mut FixedBitSet| {
            answers.update(state, 0, |piece, binding| recovery.locate(state, piece, binding), drop);
            let lost = answers.current.iter().filter(|answer| answer.location.is_none()).map(|answer| answer.piece);
            events.extend(lost.filter(|piece| !needed.put(piece.index())).map(Event::Need));
        };
        needed.clear();
        answers.start_block(code, block);
        for &step in &timeline.blocks[block] {
            if let Step::Inst(id) = step {
                let inst = &code[id];
                if let Op::Generic(ir::Op::Keep(slot, _)) = inst.op
                    && !function.slots[slot].is_pinned
                {
                    let kept: SmallVec<[Piece; 2]> = tracker.kept_by(inst).collect();
                    if kept.iter().all(|&piece| is_whole(piece, inst)) {
                        kept.iter().for_each(|piece| needed.remove(piece.index()));
                        events.push(Event::Keep(id, kept));
                    }
                }
                if inst.traits.contains(Traits::CALL) {
                    answers.enter_call(tracker, &mut state, inst);
                }
                if inst.traits.intersects(Traits::CALL | Traits::CAN_FAULT) {
                    observe(&mut answers, &state, events, &mut needed);
                }
            }
            answers.step(tracker, &mut state, step);
            if let Step::Record(Record::Stop(_)) | Step::Resume(_) = step {
                observe(&mut answers, &state, events, &mut needed);
            }
        }
    }
    all
}

fn kept_bytes(function: &Function, keep: &mir::Inst) -> u32 {
    match keep.operands[..] {
        [_, mir::Operand::Imm(bytes)] => bytes as u32,
        _ => keep.operands[0].value().map_or(0, |value| function.values[value].ty.bytes()),
    }
}

/// The `keep`s from which no `Need` can be reached before the next: backward liveness, of homes.
fn unneeded(function: &Function, events: &SecondaryMap<Block, Vec<Event>>) -> Vec<(InstId, SmallVec<[Piece; 2]>)> {
    let code = &function.body.code;
    let none = FixedBitSet::with_capacity(function.body.records.pieces.len());
    let mut at_start = SecondaryMap::<Block, _>::with_default(none.clone());
    let (order, mut live) = (code.reverse_postorder(), none);
    loop {
        let (mut changed, mut dropped) = (false, Vec::new());
        for &block in order.iter().rev() {
            live.clear();
            code.successors(block).for_each(|next| live.union_with(&at_start[next]));
            for event in events[block].iter().rev() {
                match event {
                    Event::Need(piece) => live.insert(piece.index()),
                    Event::Keep(inst, pieces) if !pieces.iter().any(|piece| live[piece.index()]) => {
                        dropped.push((*inst, pieces.clone()));
                    }
                    Event::Keep(_, pieces) => pieces.iter().for_each(|piece| live.remove(piece.index())),
                }
            }
            if live != at_start[block] {
                at_start[block].clone_from(&live);
                changed = true;
            }
        }
        if !changed {
            return dropped;
        }
    }
}
