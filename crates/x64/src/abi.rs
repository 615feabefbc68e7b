//! Where the System V ABI puts parameters and results. The front end has already split structures into eightbytes.

use crate::registers::{
    CALLEE_SAVED, R8, R9, R11, R12, R13, R14, R15, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP, unit, xmm,
};
use codegen::select::{Assignment, Location};
use ir::{Attributes, Param, Passing, Signature, Type};
use mir::{Register, RegisterSet};

pub const INTEGER_ARGUMENTS: [Register; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub const VECTOR_ARGUMENTS: u8 = 8;
pub const MICROSOFT_ARGUMENTS: [Register; 4] = [RCX, RDX, R8, R9];
const PRESERVE_NONE_ARGUMENTS: [Register; 12] = [R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9, R11, RAX];
const INTEGER_RESULTS: [Register; 3] = [RAX, RDX, RCX];
const VECTOR_RESULTS: u8 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Integer,
    Vector,
    Memory,
}

fn kind(param: &Param) -> Kind {
    match param.passing {
        Passing::ByValue { .. } => Kind::Memory,
        _ if param.ty == Type::F80 => Kind::Memory,
        _ if param.ty.is_int() => Kind::Integer,
        _ => Kind::Vector,
    }
}

/// The registers that are left to give out.
#[derive(Clone)]
struct Supply {
    integers: std::slice::Iter<'static, Register>,
    vectors: std::ops::Range<u8>,
}

impl Supply {
    fn take(&mut self, param: &Param) -> Option<Location> {
        match kind(param) {
            Kind::Integer => self.integers.next().copied(),
            Kind::Vector => self.vectors.next().map(xmm),
            Kind::Memory => None,
        }
        .map(Location::Register)
    }
}

/// The size and alignment of a parameter on the stack.
pub fn stack_shape(param: &Param) -> (u64, u64) {
    let (size, align) = match param.passing {
        Passing::ByValue { size, align } => (size, align),
        _ => (param.ty.bytes().next_power_of_two(), param.ty.bytes().next_power_of_two()),
    };
    let align = align.max(param.group.map_or(8, |group| group.align.into())).max(8);
    (u64::from(size).next_multiple_of(8), align.into())
}

pub fn is_microsoft(signature: &Signature) -> bool {
    signature.attributes.contains(Attributes::MICROSOFT)
}

/// Every parameter has a word on the stack, but the first four come in the registers of their positions.
fn place_as_microsoft(params: &[Param], assignment: &mut Assignment) {
    let place = |(index, param): (usize, &Param)| match MICROSOFT_ARGUMENTS.get(index) {
        Some(&register) => Location::Register(if param.ty.is_int() { register } else { xmm(index as u8) }),
        None => Location::Stack(8 * index as u64),
    };
    assignment.params = params.iter().enumerate().map(place).collect();
    assignment.stack = 8 * params.len().max(MICROSOFT_ARGUMENTS.len()) as u64;
}

fn place(signature: &Signature, integers: &'static [Register], assignment: &mut Assignment) {
    let mut rest = &signature.params[..];
    let mut supply = Supply { integers: integers.iter(), vectors: 0..VECTOR_ARGUMENTS };
    while let Some(first) = rest.first() {
        let group;
        (group, rest) = rest.split_at(first.group.map_or(1, |group| group.count.into()));
        let mut trial = supply.clone();
        // `va_start` saves only 128 bits of each register.
        let is_named = signature.fixed.is_none_or(|fixed| assignment.params.len() < fixed as usize);
        let fits = group.iter().all(|param| (is_named || param.ty.bits() <= 128) && trial.take(param).is_some());
        for param in group {
            let location = fits.then(|| supply.take(param)).flatten().unwrap_or_else(|| {
                let (size, align) = stack_shape(param);
                Location::on_stack(&mut assignment.stack, size, align)
            });
            assignment.params.push(location);
        }
    }
}

pub fn assign(signature: &Signature) -> Assignment {
    let mut assignment = Assignment::default();
    if is_microsoft(signature) {
        place_as_microsoft(&signature.params, &mut assignment);
    } else {
        let integers: &[_] = if preserves_none(signature) { &PRESERVE_NONE_ARGUMENTS } else { &INTEGER_ARGUMENTS };
        place(signature, integers, &mut assignment);
    }
    let mut supply = Supply { integers: INTEGER_RESULTS.iter(), vectors: 0..VECTOR_RESULTS };
    let result = |param: &Param| match kind(param) {
        Kind::Memory => Location::Special,
        _ => supply.take(param).unwrap_or(Location::Stack(0)),
    };
    assignment.results = signature.results.iter().map(result).collect();
    assignment
}

/// How many integer and how many vector registers the parameters take.
pub fn registers_used(assignment: &Assignment) -> (u8, u8) {
    assignment.params.iter().fold((0, 0), |(integers, vectors), location| match *location {
        Location::Register(register) if register < xmm(0) => (integers + 1, vectors),
        Location::Register(_) => (integers, vectors + 1),
        _ => (integers, vectors),
    })
}

fn preserves_none(signature: &Signature) -> bool {
    signature.attributes.contains(Attributes::PRESERVE_NONE)
}

/// The general registers that a function leaves as it found them.
pub fn callee_saved(signature: &Signature) -> RegisterSet {
    if !signature.attributes.contains(Attributes::PRESERVE_MOST) {
        return if preserves_none(signature) { unit(RBP) } else { CALLEE_SAVED };
    }
    let results = INTEGER_RESULTS.into_iter().take(signature.results.iter().filter(|it| it.ty.is_int()).count());
    let scratch = (!signature.attributes.contains(Attributes::PRESERVE_SCRATCH)).then_some(R11);
    RegisterSet::range(0..16) - results.chain(scratch).chain([RSP]).map(unit).collect::<RegisterSet>()
}

/// A register that holds no argument, and that a function need not keep.
pub fn scratch(signature: &Signature) -> Register {
    if preserves_none(signature) { RBX } else { R11 }
}
