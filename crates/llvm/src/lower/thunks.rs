//! C++'s thunks, which adjust `this` and pass a virtual call on to the method.
//!
//! gdb steps through a thunk by running to the method's own address, so the method is never inlined into one. And
//! where it can, a thunk jumps at every level, as clang's do: then it is not in a backtrace, and `finish` skips it.

use super::builder::Builder;
use ir::{Arch, Attributes, Flags, Param, Passing, Scalar, Signature, Type, Value};

const VECTOR_ARGUMENTS: usize = 8;

pub fn is_thunk(name: &[u8]) -> bool {
    [b"_ZTh", b"_ZTv", b"_ZTc"].iter().any(|prefix| name.starts_with(*prefix))
}

/// Prepares a call that a thunk makes, and gives its flags.
pub fn pass_on(build: &mut Builder, args: &mut impl Extend<Value>, signature: &mut Signature, flags: Flags) -> Flags {
    let own = &mut build.function.signature;
    if own.fixed.is_some() && !flags.contains(Flags::MUST_TAIL) {
        // clang has made this thunk a copy of the whole method.
        return flags;
    }
    signature.attributes |= Attributes::NO_INLINE;
    if own.fixed.take().is_some() {
        // Variadic arguments on the stack stay where they are. Those in registers become parameters.
        let (first, spare) = (own.params.len(), spare_registers(&own.params, build.module.types.arch));
        own.params.extend(spare.iter().copied());
        signature.params.extend(spare);
        args.extend((first..own.params.len()).map(|index| build.function.param(index)));
    }
    let own = &build.function.signature;
    let is_plain = |param: &Param| !matches!(param.passing, Passing::ByValue { .. });
    let is_alike =
        own.params.iter().map(|it| (it.ty, it.passing)).eq(signature.params.iter().map(|it| (it.ty, it.passing)));
    if flags.contains(Flags::TAIL) && is_alike && own.params.iter().all(is_plain) {
        flags | Flags::MUST_TAIL
    } else {
        flags
    }
}

/// A parameter for each register of arguments that these leave free.
fn spare_registers(params: &[Param], arch: Arch) -> Vec<Param> {
    let (mut integers, mut vectors) = (if arch == Arch::Aarch64 { 8usize } else { 6 }, VECTOR_ARGUMENTS);
    for param in params {
        match param.passing {
            Passing::ByValue { .. } => {}
            Passing::StructReturn if arch == Arch::Aarch64 => {}
            _ if param.ty.is_int() => integers = integers.saturating_sub(param.ty.bits().div_ceil(64) as usize),
            _ => vectors = vectors.saturating_sub(usize::from(param.ty != Type::F80)),
        }
    }
    let types = [vec![Type::I64; integers], vec![Type::Vector(Scalar::Int(64), 2); vectors]];
    types.concat().into_iter().map(Param::plain).collect()
}
