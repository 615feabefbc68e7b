//! Calls of functions, of intrinsics and of inline assembly.

use super::builder::{Builder, Parts};
use super::coroutines;
use super::operands::flattened;
use super::{intrinsics, thunks};
use crate::decode::cursor::Result;
use crate::decode::intrinsics::stem;
use crate::syntax::{Call, Callee, Operand};
use ir::{Attributes, Build, Detail, Flags, Inst, Op, Type};

/// `operands` has no destinations.
pub fn call(
    build: &mut Builder,
    Call { callee, mut signature, mut flags, .. }: Call,
    operands: &[Operand],
) -> Result<Parts> {
    let mut args = flattened(build, operands)?;
    match callee {
        Callee::Intrinsic(intrinsic) if let Some(name) = stem(intrinsic.name).strip_prefix("coro.") => {
            let parts = coroutines::lower(build, name, &args, &signature, flags);
            let expected = signature.results.iter().map(|result| result.ty);
            match parts.filter(|parts| expected.eq(parts.iter().map(|&part| build.ty(part)))) {
                Some(parts) => Ok(parts),
                None => build.at.fail(format!("`llvm.coro.{name}` is not supported, or not in this place")),
            }
        }
        Callee::Intrinsic(intrinsic) => intrinsics::lower(build, &intrinsic, &args, signature),
        Callee::Asm(asm) => {
            Ok(build
                .with_results(Inst::new(Op::Asm, Type::Void, &args).with_detail(Detail::Asm(asm)), &signature.results))
        }
        Callee::Value => {
            if let Op::Address(symbol, 0) = build.inst(args[0]).op {
                let symbols = &build.module.symbols;
                signature.attributes |= symbols.attributes[symbol];
                // The call itself is marked, since inlining may take it to another function.
                if build.attributes.flags.contains(Attributes::CALLS_NO_BUILTINS)
                    || build.attributes.disabled_builtins().any(|name| symbols.named(name) == Some(symbol))
                {
                    signature.attributes |= Attributes::NO_BUILTIN;
                }
            }
            if build.is_thunk || (flags.contains(Flags::MUST_TAIL) && signature.fixed.is_some()) {
                flags = thunks::pass_on(build, &mut args, &mut signature, flags);
            }
            Ok(build.emit_call(args[0], &args[1..], signature, flags))
        }
    }
}
