//! LLVM's intrinsics: each becomes an operation, a few of them, a call of the C library, or nothing.

use super::calls::Arguments;
use super::lifetimes::Marker;
use super::{Builder, Parts, one, shaped};
use crate::cursor::{Result, show};
use crate::limits;
use ir::{
    Access, Attributes, Binary, Condition, Conversion, Flags, Inst, Intrinsic, Op, Overflow, Signature, Type, Unary,
    Value,
};

/// An intrinsic's name without `llvm.`, and without the types that follow it.
pub fn stem(name: &[u8]) -> &str {
    let name = name.strip_prefix(b"llvm.").and_then(|name| str::from_utf8(name).ok()).unwrap_or_default();
    let is_type = |part: &str| matches!(part.as_bytes(), [b'i' | b'f' | b'p' | b'v', b'0'..=b'9', ..]);
    name.match_indices('.').find(|&(dot, _)| is_type(&name[dot + 1..])).map_or(name, |(dot, _)| &name[..dot])
}

impl Builder<'_> {
    pub(super) fn intrinsic(&mut self, name: &[u8], arguments: &Arguments, signature: Signature) -> Result<Parts> {
        let (stem, args) = (stem(name), &arguments.values[..]);
        let ty = signature.results.first().map_or(Type::Void, |result| result.ty);
        if stem.ends_with(".inline") {
            let length = args.get(2).and_then(|&length| self.inst(length).as_constant());
            if length.is_none_or(|length| length > limits::INLINE_BYTES) {
                let limit = limits::INLINE_BYTES;
                return self
                    .cursor
                    .fail(format!("`{stem}` needs a constant length, within the limit of {limit} bytes"));
            }
        }
        if let ("trap" | "debugtrap" | "ubsantrap", Some(name)) = (stem, &arguments.trap_function)
            && let Some(symbol) = self.module.symbols.library(name)
        {
            let callee = self.address(symbol);
            return Ok(self.emit_call(callee, args, trap_signature(signature), Flags::empty()));
        }
        let parts = (self.memory_intrinsic(stem, arguments))
            .or_else(|| self.machine_intrinsic(stem, args))
            .or_else(|| self.hint(stem, args, ty))
            .or_else(|| self.target_intrinsic(stem, args, &signature))
            .or_else(|| self.with_overflow(stem, args))
            .or_else(|| self.integer_intrinsic(stem, args, ty).map(one))
            .or_else(|| self.float_intrinsic(stem, args, ty).map(one))
            .or_else(|| self.reduction(stem, args).map(one))
            .or_else(|| self.library_call(name, args, ty));
        let expected = signature.results.iter().map(|result| result.ty);
        match parts {
            Some(parts) if expected.eq(parts.iter().map(|&part| self.ty(part))) => Ok(parts),
            None if self.module.options.verify_only => {
                let callee = self.undefined(self.pointer());
                Ok(self.emit_call(callee, args, signature, Flags::empty()))
            }
            _ => self.cursor.fail(format!("the intrinsic `{}` is not supported: {}", show(name), advice(stem))),
        }
    }

    fn target_intrinsic(&mut self, name: &str, args: &[Value], signature: &Signature) -> Option<Parts> {
        // The jump would leave a shadow stack behind, and land on no mark.
        let is_set = |flag| self.module.metadata.module_flag(flag).is_some_and(|value| value != 0);
        if name.starts_with("eh.sjlj") && (is_set("cf-protection-return") || is_set("cf-protection-branch")) {
            return None;
        }
        let results: Vec<Type> = signature.results.iter().map(|result| result.ty).collect();
        let call = Intrinsic { name, args, results: &results, features: self.function.signature.features };
        self.module.options.instruction_set?(self.module.arch).intrinsic(self, &call)
    }

    pub(super) fn all_are(&self, args: &[Value], ty: Type) -> bool {
        args.iter().all(|&arg| self.ty(arg) == ty)
    }

    fn is_set(&self, flag: Value) -> bool {
        self.inst(flag).as_constant() != Some(0)
    }

    fn memory_intrinsic(&mut self, stem: &str, arguments: &Arguments) -> Option<Parts> {
        let (op, source_type, addresses): (fn(Access) -> Op, _, _) = match stem {
            "memcpy" | "memcpy.inline" => (Op::MemCopy, self.pointer(), 2),
            "memmove" => (Op::MemMove, self.pointer(), 2),
            "memset" | "memset.inline" => (Op::MemSet, Type::I8, 1),
            _ => return None,
        };
        let &[destination, source, length, is_volatile] = &arguments.values[..] else { return None };
        if self.ty(destination) != self.pointer() || self.ty(source) != source_type || !self.ty(length).is_int() {
            return None;
        }
        let align = arguments.attributes.iter().take(addresses).map(|given| given.align.unwrap_or(1)).min()?;
        let access = Access {
            is_volatile: self.is_set(is_volatile),
            is_inline: stem.ends_with(".inline"),
            ..Access::aligned(align)
        };
        let length = match self.inst(length).as_constant() {
            Some(bytes) => self.constant(self.pointer(), bytes),
            None => self.resize(length, self.pointer(), Conversion::ZeroExtend),
        };
        Some(self.effect(op(access), &[destination, source, length]))
    }

    /// Those that deal with the stack, the frame or the processor.
    fn machine_intrinsic(&mut self, stem: &str, args: &[Value]) -> Option<Parts> {
        let pointer = self.pointer();
        let takes_address = args.first().is_some_and(|&arg| self.ty(arg) == pointer);
        Some(match (stem, args) {
            ("trap" | "ubsantrap", _) => self.effect(Op::Trap, &[]),
            ("debugtrap", []) => self.effect(Op::DebugTrap, &[]),
            ("stacksave", []) => one(self.emit(Op::StackSave, pointer, &[])),
            ("stackrestore", [_]) if takes_address => self.effect(Op::StackRestore, args),
            ("prefetch", &[address, ..]) if takes_address => self.effect(Op::Prefetch, &[address]),
            ("frameaddress" | "returnaddress", &[depth]) => {
                let depth = self.inst(depth).as_constant()?.try_into().ok()?;
                let op = if stem == "frameaddress" { Op::FrameAddress(depth) } else { Op::ReturnAddress(depth) };
                one(self.emit(op, pointer, &[]))
            }
            ("va_start", [_]) if takes_address && self.function.signature.fixed.is_some() => {
                self.effect(Op::VaStart, args)
            }
            ("va_end", _) => {
                self.vanished.push((self.here(), None));
                Parts::new()
            }
            ("va_copy", &[to, from]) if self.all_are(args, pointer) => {
                let size = self.constant(pointer, self.module.va_list_size.into());
                self.effect(Op::MemCopy(Access::aligned(pointer.bytes())), &[to, from, size])
            }
            ("load.relative", &[table, offset]) if takes_address && self.ty(offset).is_int() => {
                let offset = self.resize(offset, pointer, Conversion::SignExtend);
                let entry = self.emit(Op::Offset, pointer, &[table, offset]);
                let distance = self.load_at(entry, 0, Type::I32, Access::aligned(4));
                let distance = self.resize(distance, pointer, Conversion::SignExtend);
                one(self.binary(Binary::Add, table, distance))
            }
            ("ptrmask", &[address, mask]) if self.all_are(args, pointer) => {
                one(self.binary(Binary::And, address, mask))
            }
            _ => return None,
        })
    }

    /// Those that only tell an optimiser something, or ask it.
    fn hint(&mut self, stem: &str, args: &[Value], ty: Type) -> Option<Parts> {
        Some(match (stem, args) {
            ("lifetime.start" | "lifetime.end", &[.., address]) => {
                let slot = if let Op::Slot(slot) = self.inst(address).op { Some(slot) } else { None };
                let marker = Marker { block: self.block, slot, is_start: stem == "lifetime.start" };
                self.markers.extend(Some(marker).filter(|_| !self.module.options.verify_only));
                Parts::new()
            }
            ("invariant.end" | "assume" | "donothing" | "sideeffect", _)
            | ("experimental.noalias.scope.decl" | "var.annotation" | "fake.use" | "pseudoprobe", _) => Parts::new(),
            ("invariant.start", _) => one(self.undefined(self.pointer())),
            (
                "threadlocal.address" | "annotation" | "ptr.annotation" | "ssa.copy" | "arithmetic.fence",
                &[value, ..],
            )
            | ("launder.invariant.group" | "strip.invariant.group", &[value]) => one(value),
            ("expect" | "expect.with.probability", &[value, expected, ..]) if ty.is_int() => {
                let is_sure = args.len() == 2 && self.inst(expected).as_constant().is_some() && self.all_are(args, ty);
                one(if is_sure { self.emit(Op::Expect, ty, args) } else { value })
            }
            ("is.constant", &[value]) => one(self.emit(Op::IsConstant, Type::I1, &[value])),
            ("is.constant", _) => one(self.constant(Type::I1, 0)),
            ("objectsize", &[address, minimum, ..]) if ty.is_int() && self.ty(address) == self.pointer() => {
                let dynamic = args.get(3).is_some_and(|&dynamic| self.is_set(dynamic));
                one(self.emit(Op::ObjectSize { minimum: self.is_set(minimum), dynamic }, ty, &[address]))
            }
            _ => return None,
        })
    }

    fn with_overflow(&mut self, stem: &str, args: &[Value]) -> Option<Parts> {
        let (op, overflow) = arithmetic(stem.strip_suffix(".with.overflow")?)?;
        let &[left, right] = args else { return None };
        let ty = Some(self.ty(left)).filter(|&ty| ty.lane().is_int() && ty == self.ty(right))?;
        let result = self.binary(op, left, right);
        Some(Parts::from_buf([result, self.emit(Op::Overflows(overflow), shaped(Type::I1, ty), args)]))
    }

    fn integer_intrinsic(&mut self, stem: &str, args: &[Value], ty: Type) -> Option<Value> {
        let from = Some(self.ty(*args.first()?)).filter(|from| from.lane().is_int() && ty.lane().is_int())?;
        let is_uniform = self.all_are(args, from);
        Some(match (stem, args) {
            ("ctpop", &[value]) => self.unary(Unary::CountOnes, value),
            ("bswap", &[value]) if from.lane().bits().is_multiple_of(16) => self.unary(Unary::SwapBytes, value),
            ("bitreverse", &[value]) => self.unary(Unary::ReverseBits, value),
            ("ctlz" | "cttz", &[value, is_nonzero]) => {
                let op = if stem == "ctlz" { Unary::LeadingZeros } else { Unary::TrailingZeros };
                let flags = if self.is_set(is_nonzero) { Flags::NONZERO } else { Flags::empty() };
                self.add(Inst::new(Op::Unary(op), from, &[value]).with_flags(flags))
            }
            ("abs", &[value, _]) => self.absolute(value),
            _ if !is_uniform => return None,
            ("fshl", [_, _, _]) => self.emit(Op::FunnelLeft, from, args),
            ("fshr", [_, _, _]) => self.emit(Op::FunnelRight, from, args),
            ("scmp" | "ucmp", &[left, right]) if shaped(ty.lane(), from) == ty => {
                self.three_way(if stem == "scmp" { Condition::SGt } else { Condition::UGt }, left, right, ty)
            }
            ("sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat", &[left, right]) => {
                self.saturating(arithmetic(&stem[..4])?, left, right)
            }
            (_, &[left, right]) => self.extreme(stem, left, right)?,
            _ => return None,
        })
    }

    fn float_intrinsic(&mut self, stem: &str, args: &[Value], ty: Type) -> Option<Value> {
        let from = Some(self.ty(*args.first()?)).filter(|from| from.lane().is_float())?;
        let is_uniform = self.all_are(args, from);
        Some(match (stem, args) {
            ("is.fpclass", &[value, classes]) => self.is_in_classes(value, self.inst(classes).as_constant()?),
            _ if !is_uniform => return None,
            ("fabs", &[value]) => self.unary(Unary::FAbs, value),
            ("sqrt", &[value]) => self.unary(Unary::Sqrt, value),
            ("floor", &[value]) => self.unary(Unary::Floor, value),
            ("ceil", &[value]) => self.unary(Unary::Ceil, value),
            ("trunc", &[value]) => self.unary(Unary::FTrunc, value),
            ("rint", &[value]) => self.unary(Unary::Rint, value),
            ("round", &[value]) => self.unary(Unary::Round, value),
            ("canonicalize", &[value]) => {
                let unit = self.float_constant(from, 1.0);
                self.binary(Binary::FMul, value, unit)
            }
            ("fptosi.sat" | "fptoui.sat", &[value]) if ty.lane().is_int() && shaped(ty.lane(), from) == ty => {
                self.saturating_conversion(value, ty, stem == "fptosi.sat")
            }
            ("copysign", &[left, right]) => self.binary(Binary::CopySign, left, right),
            ("fmuladd", &[left, right, addend]) => {
                let product = self.binary(Binary::FMul, left, right);
                self.binary(Binary::FAdd, product, addend)
            }
            (_, &[left, right]) => self.float_extreme(stem, left, right)?,
            _ => return None,
        })
    }
}

/// A function that stands in for a trap may return, and may do anything.
fn trap_signature(mut signature: Signature) -> Signature {
    let narrow = signature.params.iter_mut().filter(|param| param.ty.is_int());
    narrow.for_each(|param| param.passing = ir::Passing::ZeroExtended);
    Signature { attributes: Attributes::COLD, ..signature }
}

fn arithmetic(name: &str) -> Option<(Binary, Overflow)> {
    Some(match name {
        "sadd" => (Binary::Add, Overflow::SAdd),
        "uadd" => (Binary::Add, Overflow::UAdd),
        "ssub" => (Binary::Sub, Overflow::SSub),
        "usub" => (Binary::Sub, Overflow::USub),
        "smul" => (Binary::Mul, Overflow::SMul),
        "umul" => (Binary::Mul, Overflow::UMul),
        _ => return None,
    })
}

fn advice(stem: &str) -> &'static str {
    match stem.split('.').next().unwrap_or_default() {
        "x86" | "aarch64" | "hexagon" | "masked" => "use portable code in place of the processor's builtins",
        "instrprof" => "compile without profiling and coverage",
        "eh" if stem.starts_with("eh.sjlj") => "use `setjmp` and `longjmp` from <setjmp.h> in place of the builtins",
        _ if stem.starts_with("experimental.constrained") => {
            "compile without `-frounding-math`, `-ftrapping-math` and `#pragma STDC FENV_ACCESS`"
        }
        _ => "avoid the builtin or the option that brings it, or compile this file with clang",
    }
}
