//! Describes what each call passes, from which a debugger finds parameters that the callee no longer holds.

use crate::recover::Recovery;
use crate::state::State;
use crate::{CallSite, Callee, Subject};
use mir::{Inst, Operand, Place, Traits};
use std::ops::Range;

/// `state` is what survives while the callee runs.
pub fn call_site(subject: Subject, recovery: &Recovery, state: &State, call: &Inst, extent: Range<u32>) -> CallSite {
    let is_tail = call.traits.contains(Traits::TERMINATOR);
    // In an inlined frame, gdb takes an entry value from the wrong caller.
    let is_inlined = call.loc.is_none_or(|loc| subject.function.body.records.positions[loc].inlined_at.is_some());
    let named = call.operands.iter().find(|operand| matches!(operand, Operand::Symbol(..) | Operand::Routine(_)));
    let may_pass_on = matches!(named, Some(&Operand::Symbol(callee, _)) if cannot_recur(subject, callee));
    // A tail call leaves no frame to compute anything from.
    let describe = |value| recovery.search(state, !is_inlined && may_pass_on).expr(value).filter(|_| !is_tail);
    let callee = match named {
        Some(&Operand::Symbol(symbol, 0)) => Callee::Direct(symbol),
        Some(_) => Callee::Unknown,
        None => call.uses().next().and_then(|target| describe(target.value?)).map_or(Callee::Unknown, Callee::Computed),
    };
    let arguments = call.uses().skip(usize::from(named.is_none())).filter_map(|argument| match argument.place {
        Place::Register(register) => {
            let value = describe(argument.value?).filter(|value| value.ty.is_int())?;
            Some((subject.machine.register(register).dwarf, value))
        }
        _ => None,
    });
    let arguments = if callee == Callee::Unknown { Vec::new() } else { arguments.collect() };
    CallSite { extent, is_tail, callee, arguments }
}

/// gdb gives up with an error on an entry value that 256 callers pass on. So one is passed on only along calls that
/// follow one order of all the program's functions, and those form no cycle. A static function comes after the others,
/// and after its first caller.
fn cannot_recur(Subject { unit, function, .. }: Subject, callee: ir::Symbol) -> bool {
    let rank = |symbol: ir::Symbol| {
        let data = &unit.symbols[symbol];
        (data.is_internal().then_some(symbol), &data.name)
    };
    rank(function.symbol) < rank(callee)
}
