//! Intrinsics that become calls of the C library or of the compiler's run-time library.

use super::builder::{Builder, Parts, one};
use crate::decode::intrinsics::{library_function, stem};
use ir::{Access, Attributes, Build, Conversion, Flags, Op, Param, Signature, SlotData, Type, Value};

/// `ty` is that of the intrinsic's first result.
pub fn library_call(build: &mut Builder, intrinsic: &[u8], args: &[Value], ty: Type) -> Option<Parts> {
    let symbol = build.module.symbols.library(&library_function(intrinsic, build.module.types.arch)?)?;
    let callee = build.address(symbol);
    // These give further results through pointers.
    let (direct, indirect) = match stem(intrinsic) {
        "frexp" => (ty, &[Type::I32][..]),
        "modf" => (ty, &[ty][..]),
        "sincos" => (Type::Void, &[ty, ty][..]),
        _ => return call_for_each_lane(build, callee, args, ty),
    };
    if !ty.is_float() || ty == Type::F16 {
        return None;
    }
    let mut all = args.to_vec();
    for _ in indirect {
        let slot = build.function.slots.push(SlotData::new(16, 16));
        all.push(build.leaf(Op::Slot(slot), build.pointer()));
    }
    let mut parts = plain_call(build, callee, &all, direct, Attributes::empty());
    for (&ty, &slot) in indirect.iter().zip(&all[args.len()..]) {
        parts.push(build.load_at(slot, 0, ty, Access::aligned(16)));
    }
    Some(parts)
}

fn call_for_each_lane(build: &mut Builder, callee: Value, args: &[Value], ty: Type) -> Option<Parts> {
    if ty == Type::Void {
        return Some(plain_call(build, callee, args, ty, Attributes::empty()));
    }
    // The library has nothing for half precision.
    let promoted = |ty| if ty == Type::F16 { Type::F32 } else { ty };
    let mut lanes = Vec::new();
    for index in 0..ty.lanes() {
        let argument = |&arg: &Value| {
            let lane = build.lane(arg, index);
            build.convert(Conversion::FloatResize, lane, promoted(build.ty(lane)))
        };
        let args: Vec<_> = args.iter().map(argument).collect();
        let result = *plain_call(build, callee, &args, promoted(ty.lane()), Attributes::NO_WRITES).first()?;
        lanes.push(build.convert(Conversion::FloatResize, result, ty.lane()));
    }
    Some(one(if ty.is_vector() { build.emit(Op::Concat, ty, &lanes) } else { lanes[0] }))
}

fn plain_call(build: &mut Builder, callee: Value, args: &[Value], result: Type, attributes: Attributes) -> Parts {
    let signature = Signature {
        params: args.iter().map(|&arg| Param::plain(build.ty(arg))).collect(),
        results: (result != Type::Void).then_some(Param::plain(result)).into_iter().collect(),
        attributes: attributes | Attributes::WILL_RETURN,
        ..Signature::default()
    };
    build.emit_call(callee, args, signature, Flags::empty())
}
