//! Turns an anchor into a `nop` when its stop would otherwise have no address of its own.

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
                    let lead_in = enters_call && step != Step::Resume(loc);
                    let count = usize::from(lead_in) + usize::from(!has_address(function, scopes, loc, rest));
                    let next =
                        rest.iter().find_map(|&step| if let Step::Inst(inst) = step { Some(inst) } else { None });
                    wanted.extend(next.into_iter().flat_map(|next| std::iter::repeat_n((next, loc), count)));
                }
                Step::Inst(inst) if keeps_its_line(&function.body.code[inst]) => {
                    previous = function.body.code[inst].loc.map_or(previous, |loc| scopes.of_loc[loc]);
                }
                _ => {}
            }
        }
    }
    for (next, loc) in wanted {
        // A `nop` after an anchor is after its stop's record, and before those that follow.
        let nop = Inst { loc: Some(loc), ..Inst::new(Op::Nop, &[]) };
        match function.body.code[next].op {
            Op::Generic(ir::Op::Anchor) => function.body.insert_after(next, nop),
            _ => function.body.insert_before(next, nop),
        };
    }
}

/// Whether the first instruction with code in `rest` can be the address of the stop before it.
fn has_address(function: &Function, scopes: &Scopes, loc: Loc, rest: &[Step]) -> bool {
    let mut has_changed = false;
    for &step in rest {
        match step {
            Step::Record(Record::Stop(_)) | Step::Resume(_) => return false,
            Step::Record(Record::Bind(..)) => has_changed = true,
            Step::Inst(inst) if has_code(function, inst) => {
                // A fault must show the state at the fault. A call's callee sees it one byte before the return address.
                let can_fault =
                    function.body.code[inst].traits & (Traits::CAN_FAULT | Traits::CALL) == Traits::CAN_FAULT;
                return suits(function, scopes, loc, inst) && !(can_fault && has_changed);
            }
            _ => {}
        }
    }
    false
}

fn has_code(function: &Function, inst: InstId) -> bool {
    let code = &function.body.code;
    !(code[inst].is_empty() || code[inst].op == Op::Generic(ir::Op::Jump) && code.falls_through(inst))
}
