//! Instructions that run as one packet, at one address.
//!
//! A bundle is a header and the members that follow it. It means what its members mean one after the other, so that
//! one may read what an earlier one writes. The header sums them up for passes that take the bundle as a whole.

use crate::{Code, Inst, InstId, Machine, Op, Operand, Place, Reg, RegisterSet, Role, Traits};

/// The members of a bundle, or just the instruction if it is no header.
#[inline]
pub fn members(code: &Code, id: InstId) -> impl Iterator<Item = InstId> + '_ {
    let is_header = code[id].op == Op::Bundle;
    let next = move |&id: &InstId| code.next(id).filter(|&next| is_header && code[next].is_bundled());
    std::iter::successors(if is_header { next(&id) } else { Some(id) }, next)
}

/// Defines what any member defines, and uses what they read from outside. A use is killed if any member kills it.
pub fn header(machine: &Machine, members: &[&Inst]) -> Inst {
    let mut header = Inst::new(Op::Bundle, &[]);
    let (mut uses, mut written): (Vec<Reg>, RegisterSet) = (Vec::new(), RegisterSet::EMPTY);
    for member in members {
        for used in member.uses().filter(|reg| !written.contains(machine.units(reg.place))) {
            let role = if used.role == Role::Kill { Role::Kill } else { Role::Use };
            match uses.iter_mut().find(|known| known.place == used.place) {
                Some(known) if role == Role::Kill => known.role = role,
                Some(_) => {}
                None => uses.push(Reg { value: None, place: used.place, role }),
            }
        }
        for def in member.defs().filter(|def| !member.is_empty() && matches!(def.place, Place::Register(_))) {
            let summed = Operand::Reg(Reg { value: None, place: def.place, role: Role::Def });
            if !header.operands.contains(&summed) {
                header.operands.push(summed);
            }
        }
        written |= member.surely_written(machine);
        header.clobbers |= member.clobbers;
        header.traits |= member.traits & (Traits::READS_MEMORY | Traits::CAN_FAULT | Traits::CALL | Traits::RETURN);
        header.traits.set(Traits::EFFECT, header.has_effect() || member.is_ordered());
    }
    header.operands.extend(uses.into_iter().map(Operand::Reg));
    let mut coded = members.iter().filter(|member| !member.is_empty());
    header.traits.set(Traits::FRAME, coded.all(|member| member.traits.contains(Traits::FRAME)));
    // A debugger sees a call at work from its callee, and anything else only if it faults.
    let loc_of = |seen| members.iter().filter(|member| member.traits.contains(seen)).find_map(|member| member.loc);
    Inst { loc: loc_of(Traits::CALL).or(loc_of(Traits::CAN_FAULT)), ..header }
}
