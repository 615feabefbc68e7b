//! Calls of functions, of intrinsics and of inline assembly.

use super::builder::{Builder, Parts};
use super::intrinsics;
use super::operands::flattened;
use crate::decode::cursor::Result;
use crate::syntax::{Call, Callee, Operand};
use ir::{Attributes, Build, Detail, Inst, Op, Type};

/// `operands` has no destinations.
pub fn call(
    build: &mut Builder,
    Call { callee, mut signature, flags, .. }: Call,
    operands: &[Operand],
) -> Result<Parts> {
    let args = flattened(build, operands)?;
    match callee {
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
            Ok(build.emit_call(args[0], &args[1..], signature, flags))
        }
    }
}
