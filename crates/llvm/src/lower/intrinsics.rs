//! LLVM's intrinsics: each becomes an operation, a few of them, a call of the C library, or nothing.

use super::builder::{Builder, Mode, Parts, one};
use super::lifetimes::Marker;
use super::{bfloat, expansions, library, masked, memory, operands, strict, wide};
use crate::decode::cursor::{Result, show};
use crate::decode::intrinsics::{CONSTRAINED, stem, wide_integers};
use crate::limits;
use crate::syntax::{self, Operand, shaped};
use ir::{
    Access, Attributes, Binary, Build, Condition, Conversion, Flags, Inst, Intrinsic, Op, Overflow, Signature, Type,
    Unary, Value,
};

pub fn lower(
    build: &mut Builder,
    intrinsic: &syntax::Intrinsic,
    args: &[Value],
    signature: Signature,
) -> Result<Parts> {
    let (name, stem) = (intrinsic.name, stem(intrinsic.name));
    let ty = signature.results.first().map_or(Type::Void, |result| result.ty);
    if stem.ends_with(".inline") {
        let length = args.get(2).and_then(|&length| build.inst(length).as_constant());
        if length.is_none_or(|length| length > limits::INLINE_BYTES) {
            let limit = limits::INLINE_BYTES;
            return build.at.fail(format!("`{stem}` needs a constant length, within the limit of {limit} bytes"));
        }
    }
    if let ("trap" | "debugtrap" | "ubsantrap", Some(symbol)) = (stem, intrinsic.trap_function) {
        let callee = build.address(symbol);
        return Ok(build.emit_call(callee, args, trap_signature(signature), Flags::empty()));
    }
    if let ("eh.typeid.for", &[described]) = (stem, args)
        && let (Op::Address(symbol, 0), Type::I32) = (build.inst(described).op, ty)
    {
        return Ok(one(build.emit(Op::TypeId(symbol), ty, &[])));
    }
    let parts = match (wide_integers(name), stem.strip_prefix(CONSTRAINED)) {
        _ if memchr::memmem::find(name, b"bf16").is_some() => bfloat_intrinsic(build, name, stem, args, &signature),
        (Some(bits), _) => wide::intrinsic(build, stem, args, bits)?,
        (_, Some(plain)) => strict::lower(build, plain, &intrinsic.notes, args, ty, |build, args| {
            arithmetic_intrinsic(build, name, plain, args, &signature)
        }),
        _ => memory_intrinsic(build, stem, args, intrinsic.alignments)
            .or_else(|| machine_intrinsic(build, stem, args))
            .or_else(|| hint(build, stem, args, ty))
            .or_else(|| named_register(build, stem, intrinsic.notes.first()?, args, &signature))
            .or_else(|| arithmetic_intrinsic(build, name, stem, args, &signature))
            .or_else(|| masked::lower(build, stem, args))
            .or_else(|| expansions::reduction(build, stem, args, intrinsic.reassociates).map(one)),
    };
    let expected = signature.results.iter().map(|result| result.ty);
    match parts {
        Some(parts) if expected.eq(parts.iter().map(|&part| build.ty(part))) => Ok(parts),
        None if build.module.options.verify_only => {
            let callee = build.undefined(build.pointer());
            Ok(build.emit_call(callee, args, signature, Flags::empty()))
        }
        _ => build.at.fail(format!("the intrinsic `{}` is not supported: {}", show(name), advice(stem))),
    }
}

/// The target may have its own way for any of these, and alone knows those with its prefix.
fn arithmetic_intrinsic(
    build: &mut Builder,
    name: &[u8],
    stem: &str,
    args: &[Value],
    signature: &Signature,
) -> Option<Parts> {
    let ty = signature.results.first().map_or(Type::Void, |result| result.ty);
    target_intrinsic(build, stem, args, signature)
        .or_else(|| with_overflow(build, stem, args))
        .or_else(|| integer_intrinsic(build, stem, args, ty).map(one))
        .or_else(|| float_intrinsic(build, stem, args, ty).map(one))
        .or_else(|| library::library_call(build, name, args, ty))
}

/// The same intrinsic on `float`. No target's own intrinsic and no strict one is done so.
fn bfloat_intrinsic(
    build: &mut Builder,
    name: &[u8],
    stem: &str,
    args: &[Value],
    signature: &Signature,
) -> Option<Parts> {
    if stem.contains('.') && stem != "is.fpclass" {
        return None;
    }
    let widen = |&arg: &Value| if build.ty(arg).lane() == Type::F16 { bfloat::widen(build, arg) } else { arg };
    let args: Vec<Value> = args.iter().map(widen).collect();
    let &[result] = &signature.results[..] else { return None };
    let is_bfloat = result.ty.lane() == Type::F16;
    let ty = if is_bfloat { shaped(Type::F32, result.ty) } else { result.ty };
    let signature = Signature { results: vec![ir::Param::plain(ty)], ..Signature::default() };
    let value =
        *arithmetic_intrinsic(build, name, stem, &args, &signature)?.first().filter(|&&it| build.ty(it) == ty)?;
    Some(one(if is_bfloat { bfloat::narrow(build, value) } else { value }))
}

/// A global register variable or a system register. The target gets it as `read_register.NAME` or `write_register.NAME`.
fn named_register(
    build: &mut Builder,
    stem: &str,
    name: &[u8],
    args: &[Value],
    signature: &Signature,
) -> Option<Parts> {
    let (operation, on_stack) = match stem {
        "read_register" | "read_volatile_register" => ("read_register", "stacksave"),
        "write_register" => (stem, "stackrestore"),
        _ => return None,
    };
    match str::from_utf8(name).ok()? {
        "sp" | "rsp" | "r29" => machine_intrinsic(build, on_stack, args),
        name => target_intrinsic(build, &format!("{operation}.{name}"), args, signature),
    }
}

/// Loads or stores in an address space, if the target has an instruction for it. It gets `address_space.N.load`, which
/// takes the offset, or `address_space.N.store`, which takes the value first.
pub fn access_in_space(build: &mut Builder, space: u32, args: &[Value], loaded: Option<Type>) -> Option<Parts> {
    let signature = Signature { results: loaded.map(ir::Param::plain).into_iter().collect(), ..Signature::default() };
    let name = format!("address_space.{space}.{}", if loaded.is_some() { "load" } else { "store" });
    target_intrinsic(build, &name, args, &signature)
}

/// The ordinary address at which an address space starts.
pub fn space_base(build: &mut Builder, space: u32) -> Result<Value> {
    let signature = Signature { results: vec![ir::Param::plain(build.pointer())], ..Signature::default() };
    let base = (build.mode == Mode::Append)
        .then(|| target_intrinsic(build, &format!("address_space.{space}"), &[], &signature));
    match base.flatten() {
        Some(parts) => Ok(parts[0]),
        None if build.module.options.verify_only => Ok(build.undefined(build.pointer())),
        None => build.at.fail(format!("the address space {space} is not supported")),
    }
}

/// An ordinary store will do where the target has no instruction for it.
pub fn nontemporal_store(build: &mut Builder, stored: &Operand, address: &Operand, access: Access) -> Result<()> {
    if let [value] = operands::parts(build, stored)?[..]
        && access.is_plain()
        && 1 << access.align_log2 >= build.ty(value).bytes()
    {
        let args = [operands::value(build, address)?, value];
        if target_intrinsic(build, "store.nontemporal", &args, &Signature::default()).is_some() {
            return Ok(());
        }
    }
    memory::store(build, stored, address, access)
}

fn target_intrinsic(build: &mut Builder, name: &str, args: &[Value], signature: &Signature) -> Option<Parts> {
    // The jump would leave a shadow stack behind, and land on no mark.
    let is_set = |flag| build.module.metadata.module_flag(flag).is_some_and(|value| value != 0);
    if name.starts_with("eh.sjlj") && (is_set("cf-protection-return") || is_set("cf-protection-branch")) {
        return None;
    }
    let results: Vec<Type> = signature.results.iter().map(|result| result.ty).collect();
    let call = Intrinsic { name, args, results: &results, features: build.function.signature.features };
    build.module.options.instruction_set?(build.module.types.arch).intrinsic(build, &call)
}

fn is_set(build: &Builder, flag: Value) -> bool {
    build.inst(flag).as_constant() != Some(0)
}

fn memory_intrinsic(build: &mut Builder, stem: &str, args: &[Value], alignments: [u32; 2]) -> Option<Parts> {
    let (op, source_type, addresses): (fn(Access) -> Op, _, _) = match stem {
        "memcpy" | "memcpy.inline" => (Op::MemCopy, build.pointer(), 2),
        "memmove" => (Op::MemMove, build.pointer(), 2),
        "memset" | "memset.inline" => (Op::MemSet, Type::I8, 1),
        _ => return None,
    };
    let &[destination, source, length, is_volatile] = args else { return None };
    if build.ty(destination) != build.pointer() || build.ty(source) != source_type || !build.ty(length).is_int() {
        return None;
    }
    let align = alignments.into_iter().take(addresses).min()?;
    let access = Access {
        is_volatile: is_set(build, is_volatile),
        is_inline: stem.ends_with(".inline"),
        ..Access::aligned(align)
    };
    let length = match build.inst(length).as_constant() {
        Some(bytes) => build.constant(build.pointer(), bytes),
        None => build.resize(length, build.pointer(), Conversion::ZeroExtend),
    };
    Some(build.effect(op(access), &[destination, source, length]))
}

/// Those that deal with the stack, the frame or the processor.
fn machine_intrinsic(build: &mut Builder, stem: &str, args: &[Value]) -> Option<Parts> {
    let pointer = build.pointer();
    let takes_address = args.first().is_some_and(|&arg| build.ty(arg) == pointer);
    Some(match (stem, args) {
        ("trap" | "ubsantrap", _) => build.effect(Op::Trap, &[]),
        ("debugtrap", []) => build.effect(Op::DebugTrap, &[]),
        ("stacksave" | "stackaddress", []) => one(build.emit(Op::StackSave, pointer, &[])),
        ("stackrestore", [_]) if takes_address => build.effect(Op::StackRestore, args),
        ("prefetch", &[address, ..]) if takes_address => build.effect(Op::Prefetch, &[address]),
        ("frameaddress" | "returnaddress", &[depth]) => {
            let depth = build.inst(depth).as_constant()?.try_into().ok()?;
            let op = if stem == "frameaddress" { Op::FrameAddress(depth) } else { Op::ReturnAddress(depth) };
            one(build.emit(op, pointer, &[]))
        }
        ("addressofreturnaddress", []) => {
            let frame = build.emit(Op::FrameAddress(0), pointer, &[]);
            one(build.binary_with(Binary::Add, frame, pointer.bytes().into()))
        }
        // LLVM's answer for a processor that has no such counter.
        ("readsteadycounter", []) => one(build.constant(Type::I64, 0)),
        ("va_start", [_]) if takes_address && build.function.signature.fixed.is_some() => {
            build.effect(Op::VaStart, args)
        }
        ("va_end", _) => {
            build.vanished.push((build.here(), None));
            Parts::new()
        }
        ("va_copy", &[to, from]) if build.all_are(args, pointer) => {
            let size = build.constant(pointer, build.module.va_list_size.into());
            build.effect(Op::MemCopy(Access::aligned(pointer.bytes())), &[to, from, size])
        }
        ("load.relative", &[table, offset]) if takes_address && build.ty(offset).is_int() => {
            let offset = build.resize(offset, pointer, Conversion::SignExtend);
            let entry = build.emit(Op::Offset, pointer, &[table, offset]);
            let distance = build.load_at(entry, 0, Type::I32, Access::aligned(4));
            let distance = build.resize(distance, pointer, Conversion::SignExtend);
            one(build.binary(Binary::Add, table, distance))
        }
        ("ptrmask", &[address, mask]) if build.all_are(args, pointer) => one(build.binary(Binary::And, address, mask)),
        _ => return None,
    })
}

/// Those that only tell an optimiser something, or ask it.
fn hint(build: &mut Builder, stem: &str, args: &[Value], ty: Type) -> Option<Parts> {
    Some(match (stem, args) {
        ("lifetime.start" | "lifetime.end", &[.., address]) => {
            let slot = if let Op::Slot(slot) = build.inst(address).op { Some(slot) } else { None };
            let marker = Marker { block: build.block, slot, is_start: stem == "lifetime.start" };
            build.markers.extend(Some(marker).filter(|_| !build.module.options.verify_only));
            if slot.is_some() && build.function.signature.attributes.contains(Attributes::SANITIZE_ADDRESS) {
                build.effect(if marker.is_start { Op::LifetimeStart } else { Op::LifetimeEnd }, &[address]);
            }
            Parts::new()
        }
        ("invariant.end" | "assume" | "donothing" | "sideeffect", _)
        | ("experimental.noalias.scope.decl" | "var.annotation" | "fake.use" | "pseudoprobe", _) => Parts::new(),
        ("allow.runtime.check" | "allow.ubsan.check", _) => one(build.constant(Type::I1, 1)),
        // Every type may share one token.
        ("alloc.token.id", _) if ty.is_int() => one(build.constant(ty, 0)),
        ("invariant.start", _) => one(build.undefined(build.pointer())),
        ("threadlocal.address" | "annotation" | "ptr.annotation" | "ssa.copy" | "arithmetic.fence", &[value, ..])
        | ("launder.invariant.group" | "strip.invariant.group", &[value]) => one(value),
        ("expect" | "expect.with.probability", &[value, expected, ..]) if ty.is_int() => {
            let is_sure = args.len() == 2 && build.inst(expected).as_constant().is_some() && build.all_are(args, ty);
            one(if is_sure { build.emit(Op::Expect, ty, args) } else { value })
        }
        ("is.constant", &[value]) => one(build.emit(Op::IsConstant, Type::I1, &[value])),
        ("is.constant", _) => one(build.constant(Type::I1, 0)),
        ("objectsize", &[address, minimum, ..]) if ty.is_int() && build.ty(address) == build.pointer() => {
            let dynamic = args.get(3).is_some_and(|&dynamic| is_set(build, dynamic));
            one(build.emit(Op::ObjectSize { minimum: is_set(build, minimum), dynamic }, ty, &[address]))
        }
        _ => return None,
    })
}

fn with_overflow(build: &mut Builder, stem: &str, args: &[Value]) -> Option<Parts> {
    let (op, overflow) = arithmetic(stem.strip_suffix(".with.overflow")?)?;
    let &[left, right] = args else { return None };
    let ty = Some(build.ty(left)).filter(|&ty| ty.lane().is_int() && ty == build.ty(right))?;
    let result = build.binary(op, left, right);
    Some(Parts::from_buf([result, build.emit(Op::Overflows(overflow), shaped(Type::I1, ty), args)]))
}

fn integer_intrinsic(build: &mut Builder, stem: &str, args: &[Value], ty: Type) -> Option<Value> {
    let from = Some(build.ty(*args.first()?)).filter(|from| from.lane().is_int() && ty.lane().is_int())?;
    let is_uniform = build.all_are(args, from);
    Some(match (stem, args) {
        ("ctpop", &[value]) => build.unary(Unary::CountOnes, value),
        ("bswap", &[value]) if from.lane().bits().is_multiple_of(16) => build.unary(Unary::SwapBytes, value),
        ("bitreverse", &[value]) => build.unary(Unary::ReverseBits, value),
        ("ctlz" | "cttz", &[value, is_nonzero]) => {
            let op = if stem == "ctlz" { Unary::LeadingZeros } else { Unary::TrailingZeros };
            let flags = if is_set(build, is_nonzero) { Flags::NONZERO } else { Flags::empty() };
            build.add(Inst::new(Op::Unary(op), from, &[value]).with_flags(flags))
        }
        ("abs", &[value, _]) => expansions::absolute(build, value),
        _ if !is_uniform => return None,
        ("fshl", [_, _, _]) => build.emit(Op::FunnelLeft, from, args),
        ("fshr", [_, _, _]) => build.emit(Op::FunnelRight, from, args),
        ("scmp" | "ucmp", &[left, right]) if shaped(ty.lane(), from) == ty => {
            expansions::three_way(build, if stem == "scmp" { Condition::SGt } else { Condition::UGt }, left, right, ty)
        }
        ("sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat", &[left, right]) => {
            expansions::saturating(build, arithmetic(&stem[..4])?, left, right)
        }
        (_, &[left, right]) => expansions::extreme(build, stem, left, right)?,
        _ => return None,
    })
}

fn float_intrinsic(build: &mut Builder, stem: &str, args: &[Value], ty: Type) -> Option<Value> {
    let from = Some(build.ty(*args.first()?)).filter(|from| from.lane().is_float())?;
    let is_uniform = build.all_are(args, from);
    Some(match (stem, args) {
        ("is.fpclass", &[value, classes]) => {
            expansions::is_in_classes(build, value, build.inst(classes).as_constant()?)
        }
        _ if !is_uniform => return None,
        ("fabs", &[value]) => build.unary(Unary::FAbs, value),
        ("sqrt", &[value]) => build.unary(Unary::Sqrt, value),
        ("floor", &[value]) => build.unary(Unary::Floor, value),
        ("ceil", &[value]) => build.unary(Unary::Ceil, value),
        ("trunc", &[value]) => build.unary(Unary::FTrunc, value),
        ("rint", &[value]) => build.unary(Unary::Rint, value),
        ("round", &[value]) => build.unary(Unary::Round, value),
        ("canonicalize", &[value]) => {
            let unit = expansions::float_constant(build, from, 1.0);
            build.binary(Binary::FMul, value, unit)
        }
        ("fptosi.sat" | "fptoui.sat", &[value]) if ty.lane().is_int() && shaped(ty.lane(), from) == ty => {
            expansions::saturating_conversion(build, value, ty, stem == "fptosi.sat")
        }
        ("copysign", &[left, right]) => build.binary(Binary::CopySign, left, right),
        ("fmuladd", &[left, right, addend]) => {
            let product = build.binary(Binary::FMul, left, right);
            build.binary(Binary::FAdd, product, addend)
        }
        (_, &[left, right]) => expansions::float_extreme(build, stem, left, right)?,
        _ => return None,
    })
}

/// A function that stands in for a trap may return, and may do anything.
fn trap_signature(mut signature: Signature) -> Signature {
    let narrow = signature.params.iter_mut().filter(|param| param.ty.is_int());
    narrow.for_each(|param| param.passing = ir::Passing::ZeroExtended);
    Signature { attributes: Attributes::COLD, ..signature }
}

pub fn arithmetic(name: &str) -> Option<(Binary, Overflow)> {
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
        "x86" | "aarch64" | "hexagon" => "use portable code in place of the processor's builtins",
        "instrprof" => "Candor counts only for `-fprofile-instr-generate`, with whole counters",
        "eh" if stem.starts_with("eh.sjlj") => "use `setjmp` and `longjmp` from <setjmp.h> in place of the builtins",
        "read_register" | "write_register" => "only the stack pointer can be a global register variable",
        _ => "avoid the builtin or the option that brings it, or compile this file with clang",
    }
}
