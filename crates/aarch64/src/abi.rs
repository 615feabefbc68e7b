//! Where the AAPCS64 puts parameters and results. The front end has already turned each small structure into a group
//! of words, and each homogeneous aggregate into a group of its members.

use crate::registers::{CALLEE_SAVED, FP, LR, unit, v, x};
use codegen::select::{Assignment, Location};
use ir::{Attributes, Param, Passing, Signature};
use mir::RegisterSet;

/// Of each bank.
pub const ARGUMENT_REGISTERS: u8 = 8;

/// What the parameters so far have taken.
#[derive(Default)]
pub struct Taken {
    pub integers: u8,
    pub floats: u8,
    stack: u64,
}

impl Taken {
    fn place(&mut self, params: &[Param]) -> impl Iterator<Item = Location> + use<> {
        let (mut locations, mut rest) = (Vec::new(), params);
        while let Some(first) = rest.first() {
            let group;
            (group, rest) = rest.split_at(first.group.map_or(1, |group| group.count.into()));
            self.place_group(group, &mut locations);
        }
        locations.into_iter()
    }

    fn place_group(&mut self, group: &[Param], locations: &mut Vec<Location>) {
        let first = &group[0];
        let align = first.group.map_or(0, |group| group.align.into()).max(first.ty.bytes()).clamp(8, 16);
        match first.passing {
            Passing::StructReturn => return locations.push(Location::Register(x(8))),
            Passing::ByValue { size, align } => {
                return locations.push(Location::on_stack(&mut self.stack, size, align.clamp(8, 16)));
            }
            _ if first.ty.is_int() && align == 16 => self.integers = self.integers.next_multiple_of(2),
            _ => {}
        }
        let integers = group.iter().filter(|member| member.ty.is_int()).count();
        let fits = |taken: u8, count| usize::from(taken) + count <= ARGUMENT_REGISTERS.into();
        let fits = fits(self.integers, integers) && fits(self.floats, group.len() - integers);
        for (index, member) in group.iter().enumerate() {
            let is_int = member.ty.is_int();
            let taken = if is_int { &mut self.integers } else { &mut self.floats };
            // Once a parameter of a bank has gone on the stack, all that follow do.
            let number = std::mem::replace(taken, if fits { *taken + 1 } else { ARGUMENT_REGISTERS });
            locations.push(match fits {
                true => Location::Register(if is_int { x(number) } else { v(number) }),
                false => Location::on_stack(
                    &mut self.stack,
                    member.ty.bytes(),
                    if index == 0 { align } else { member.ty.bytes() },
                ),
            });
        }
    }

    /// With `preserve_none`, each integer takes the next register. The usual rules get the rest.
    fn place_in_all_registers(&mut self, params: &[Param]) -> Vec<Location> {
        let mut free = (20..29).chain(0..8).chain(10..15).chain([9, 15]).map(x);
        let is_word = |param: &Param| param.ty.is_int() && !matches!(param.passing, Passing::ByValue { .. });
        let chosen: Vec<_> = params.iter().map(|param| is_word(param).then(|| free.next()).flatten()).collect();
        let left = params.iter().zip(&chosen).filter(|(_, register)| register.is_none());
        let left = left.map(|(&param, _)| Param { group: param.group.filter(|_| !is_word(&param)), ..param });
        self.integers = ARGUMENT_REGISTERS;
        let mut others = self.place(&left.collect::<Vec<_>>());
        chosen.into_iter().filter_map(|register| register.map(Location::Register).or_else(|| others.next())).collect()
    }

    pub fn by(params: &[Param]) -> Taken {
        let mut taken = Taken::default();
        taken.place(params).for_each(drop);
        taken
    }
}

pub fn assign(signature: &Signature) -> Assignment {
    let mut taken = Taken::default();
    let params = match signature.attributes.contains(Attributes::PRESERVE_NONE) {
        true => taken.place_in_all_registers(&signature.params).into_iter().collect(),
        false => taken.place(&signature.params).collect(),
    };
    let results = Taken::default().place(&signature.results).collect();
    Assignment { params, results, stack: taken.stack.next_multiple_of(8) }
}

/// The registers that a function leaves as it found them.
pub fn callee_saved(signature: &Signature) -> RegisterSet {
    match signature.attributes {
        // The frame would restore only half of a vector register, so those are kept as values.
        attributes if attributes.contains(Attributes::PRESERVE_VECTORS) => {
            RegisterSet::range(9..16) | RegisterSet::range(19..31)
        }
        attributes if attributes.contains(Attributes::PRESERVE_MOST) => CALLEE_SAVED | RegisterSet::range(9..16),
        attributes if attributes.contains(Attributes::PRESERVE_NONE) => unit(FP) | unit(LR),
        _ => CALLEE_SAVED,
    }
}
