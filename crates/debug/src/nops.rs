//! Turns an anchor into a `nop` when its stop would otherwise have no address of its own, and opens each inlined call
//! with one.

use crate::Subject;
use crate::scopes::Scopes;
use crate::timeline::{Step, Timeline, keeps_its_line, suits};
use body::{Loc, Record, Stop};
use mir::{Function, Inst, InstId, Machine, Op, Traits};

/// Runs last before encoding, when it is known which jumps fall through.
pub fn place_nops(function: &mut Function, unit: &ir::Unit, machine: &Machine) {
    if !function.is_anchored {
        return;
    }
    let Some(timeline) = Timeline::natural(Subject { unit, machine, function }) else { return };
    let (scopes, mut previous, mut wanted) = (&timeline.scopes, Scopes::root(), Vec::new());
    for block in function.body.code.blocks() {
        let steps = &timeline.blocks[block];
        for (index, &step) in steps.iter().enumerate() {
            match step {
                Step::Record(Record::Stop(Stop { loc, .. })) | Step::Resume(loc) => {
                    let (node, rest) = (scopes.of_loc[loc], &steps[index + 1..]);
                    let enters_call = scopes.enters_call(std::mem::replace(&mut previous, node), node);
                    // A lead-in has no position, which is how the placing of stops knows it.
                    let lead_in = (enters_call && step != Step::Resume(loc)).then_some(None);
                    let own = address(function, scopes, loc, rest).is_none().then_some(Some(loc));
                    let next = rest.iter().find_map(|&it| if let Step::Inst(inst) = it { Some(inst) } else { None });
                    wanted.extend(next.filter(|_| lead_in.or(own).is_some()).map(|next| (next, [lead_in, own])));
                }
                Step::Inst(inst) if keeps_its_line(&function.body.code[inst]) => {
                    previous = function.body.code[inst].loc.map_or(previous, |loc| scopes.of_loc[loc]);
                }
                _ => {}
            }
        }
    }
    for (next, positions) in wanted {
        // A `nop` after an anchor is after its stop's record, and before those that follow.
        let mut previous = Some(next).filter(|&next| function.body.code[next].op == Op::Generic(ir::Op::Anchor));
        for loc in positions.into_iter().flatten() {
            let nop = Inst { loc, ..Inst::new(Op::Nop, &[]) };
            previous = Some(match previous {
                Some(previous) => function.body.insert_after(previous, nop),
                None => function.body.insert_before(next, nop),
            });
        }
    }
}

/// The first instruction with code in `rest`, if it can be the address of the stop before it.
fn address(function: &Function, scopes: &Scopes, loc: Loc, rest: &[Step]) -> Option<InstId> {
    let mut has_changed = false;
    for &step in rest {
        match step {
            Step::Record(Record::Stop(_)) | Step::Resume(_) => return None,
            Step::Record(Record::Bind(..)) => has_changed = true,
            Step::Inst(id) if mir::flow::has_code(&function.body.code, id) => {
                let inst = &function.body.code[id];
                // A fault must show the state at the fault. A call's callee sees it one byte before the return address.
                let can_fault = inst.traits & (Traits::CAN_FAULT | Traits::CALL) == Traits::CAN_FAULT;
                // Inline assembly has yet to be measured, and may have no bytes.
                let is_assembly = matches!(inst.detail.as_deref(), Some(ir::Detail::Asm(_)));
                return (suits(function, scopes, loc, id) && !(can_fault && has_changed) && !is_assembly).then_some(id);
            }
            _ => {}
        }
    }
    None
}
