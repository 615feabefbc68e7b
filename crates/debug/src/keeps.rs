//! Deletes each `keep` whose value a debugger can find or compute without it, at every observation that it serves.

use crate::Subject;
use crate::answers::Answers;
use crate::piece_set::PieceSet;
use crate::recover::{Recovery, Stage};
use crate::solve::Walk;
use crate::state::{State, Tag};
use crate::timeline::{Step, Timeline};
use crate::track::Tracker;
use body::{Block, Piece, Record, Site};
use cranelift_entity::{EntitySet, SecondaryMap};
use mir::{Function, InstId, Machine, Op, Traits};
use smallvec::SmallVec;

/// What matters to the homes of pieces, within a block.
#[derive(Clone, Default)]
struct Events {
    keeps: Vec<Keep>,
    /// The pieces that some observation finds nowhere but in their homes, after their last `keep` here.
    needed: PieceSet,
}

#[derive(Clone)]
struct Keep {
    inst: InstId,
    pieces: SmallVec<[Piece; 2]>,
    /// Those among them that were needed since the block's start or their previous `keep`.
    needed: SmallVec<[Piece; 2]>,
}

/// Runs on allocated code, before frame layout, so that a slot which loses all its `keep`s takes no room.
pub fn drop_keeps(function: &mut Function, unit: &ir::Unit, machine: &Machine) {
    let subject = Subject { unit, machine, function };
    let Some(timeline) = function.is_anchored.then(|| Timeline::natural(subject)).flatten() else { return };
    let tracker = Tracker::new(subject, &timeline);
    let dropped = unneeded(function, &events(&tracker, &timeline));

    let mut is_followed = EntitySet::new();
    is_followed.extend(tracker.tracked.iter().filter(|&piece| tracker.variables.register(piece).is_some()));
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

fn events(tracker: &Tracker, timeline: &Timeline) -> SecondaryMap<Block, Events> {
    let (function, source) = (tracker.subject.function, &tracker.subject.unit.source);
    let (code, pieces) = (&function.body.code, &function.body.records.pieces);
    // A variable that is written in parts stays at home, since gdb 13 crashes on comparing a field of one in pieces.
    let is_whole = |piece: Piece, keep| {
        let size = source.variables[pieces[piece].variable].ty.and_then(|ty| source.size_of(ty));
        size.is_some_and(|size| size <= kept_bytes(function, keep).into())
    };
    let recovery = Recovery::new(tracker, Stage::Planning);
    let (mut walk, mut answers, mut state) = (Walk::new(tracker), Answers::default(), tracker.empty());
    let (mut all, mut lost) = (SecondaryMap::<Block, Events>::new(), PieceSet::default());
    let mut observe = |state: &mut State, needed: &mut PieceSet| {
        let locate = |state: &State, piece, binding| recovery.locate(state, piece, binding);
        answers.update(state, 0, locate, |piece, _, is_lost| lost.set(piece, is_lost));
        needed.add_all(&lost);
    };
    for block in code.blocks() {
        let Events { keeps, needed } = &mut all[block];
        walk.enter(block, &mut state);
        let mut assignments = assignments(tracker, &timeline.blocks[block]);
        for (index, &step) in timeline.blocks[block].iter().enumerate() {
            while let Some((_, piece)) = assignments.pop_if(|assignment| assignment.0 == index) {
                let binding = state.binding(Tag::piece(piece));
                if binding.is_some_and(|binding| recovery.locate(&state, piece, binding).0.is_none()) {
                    needed.set(piece, true);
                }
            }
            if let Step::Inst(id) = step {
                let inst = &code[id];
                if let Op::Generic(ir::Op::Keep(slot, _)) = inst.op
                    && !function.slots[slot].is_pinned
                {
                    let kept: SmallVec<[Piece; 2]> = tracker.kept_by(inst).collect();
                    if kept.iter().all(|&piece| is_whole(piece, inst)) {
                        let before = kept.iter().copied().filter(|&piece| needed.contains(piece)).collect();
                        kept.iter().for_each(|&piece| needed.set(piece, false));
                        keeps.push(Keep { inst: id, pieces: kept, needed: before });
                    }
                }
                if inst.traits.contains(Traits::CALL) {
                    tracker.enter_call(&mut state, inst);
                }
                if inst.traits.intersects(Traits::CALL | Traits::CAN_FAULT) {
                    observe(&mut state, needed);
                }
            }
            tracker.step(&mut state, step);
            if let Step::Record(Record::Stop(_)) | Step::Resume(_) = step {
                observe(&mut state, needed);
            }
        }
    }
    all
}

/// gdb deletes a software watchpoint at the first instruction where its variable is unavailable. So a variable's old
/// value must last until its new one is there. Gives, last first, each variable that the steps assign, with the last
/// step at which a debugger would see the old value.
fn assignments(tracker: &Tracker, steps: &[Step]) -> Vec<(usize, Piece)> {
    let code = &tracker.subject.function.body.code;
    let (mut assignments, mut placed) = (Vec::<(usize, Piece)>::new(), 0);
    for (index, &step) in steps.iter().enumerate().rev() {
        let Step::Inst(id) = step else { continue };
        // An assignment that nothing reads is only a `keep`, at which the old value still shows.
        let kept = tracker.kept_by(&code[id]).filter(|&piece| tracker.variables.register(piece).is_some());
        for piece in kept {
            assignments.insert(placed, (index, piece));
            placed += 1;
        }
        let assigned = code[id].as_copy().and_then(|(to, _)| tracker.variables.piece(to.value?));
        assignments.extend(assigned.map(|piece| (0, piece)));
        if !code[id].is_empty() && !matches!(code[id].op, Op::Generic(ir::Op::Keep(..))) {
            assignments[placed..].iter_mut().for_each(|assignment| assignment.0 = index);
            placed = assignments.len();
        }
    }
    assignments
}

fn kept_bytes(function: &Function, keep: &mir::Inst) -> u32 {
    match keep.operands[..] {
        [_, mir::Operand::Imm(bytes)] => bytes as u32,
        _ => keep.operands[0].value().map_or(0, |value| function.values[value].ty.bytes()),
    }
}

/// The `keep`s from which no need can be reached before the next: backward liveness, of homes.
fn unneeded(function: &Function, events: &SecondaryMap<Block, Events>) -> Vec<(InstId, SmallVec<[Piece; 2]>)> {
    let code = &function.body.code;
    let (order, mut at_start) = (code.reverse_postorder(), SecondaryMap::<Block, PieceSet>::new());
    loop {
        let (mut changed, mut dropped) = (false, Vec::new());
        for &block in order.iter().rev() {
            let mut live = events[block].needed.clone();
            code.successors(block).for_each(|next| live.add_all(&at_start[next]));
            for Keep { inst, pieces, needed } in events[block].keeps.iter().rev() {
                if !pieces.iter().any(|&piece| live.contains(piece)) {
                    dropped.push((*inst, pieces.clone()));
                }
                pieces.iter().for_each(|piece| live.set(*piece, needed.contains(piece)));
            }
            changed |= live != at_start[block];
            at_start[block] = live;
        }
        if !changed {
            return dropped;
        }
    }
}
