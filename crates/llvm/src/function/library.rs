//! Intrinsics that become calls of the C library or of the compiler's run-time library.

use super::intrinsics::stem;
use super::{Builder, Parts, one};
use ir::{Access, Arch, Attributes, Conversion, Flags, Op, Param, Signature, SlotData, Type, Value};

/// Those that <math.h> has under the same name.
const MATHS: &str = "acos asin atan atan2 cos cosh exp exp10 exp2 fma frexp ldexp llrint llround log log10 log2 lrint \
                     lround modf nearbyint pow roundeven sin sincos sinh tan tanh";

/// The function that does the work of an intrinsic, for one lane.
pub fn library_function(intrinsic: &[u8], arch: Arch) -> Option<String> {
    let stem = stem(intrinsic);
    match stem {
        "clear_cache" => return (arch != Arch::X64).then(|| "__clear_cache".to_owned()),
        _ if stem != "powi" && !MATHS.split(' ').any(|name| name == stem) => return None,
        _ => {}
    }
    let mut types = str::from_utf8(intrinsic).ok()?.split('.').skip(2);
    let (suffix, mode) = match types.find_map(|ty| ty.split_once('f'))?.1 {
        "16" | "32" => ("f", "sf"),
        "64" => ("", "df"),
        "80" => ("l", "xf"),
        _ => (if arch == Arch::X64 { "f128" } else { "l" }, "tf"),
    };
    Some(if stem == "powi" { format!("__powi{mode}2") } else { format!("{stem}{suffix}") })
}

impl Builder<'_> {
    /// `ty` is that of the intrinsic's first result.
    pub(super) fn library_call(&mut self, intrinsic: &[u8], args: &[Value], ty: Type) -> Option<Parts> {
        let symbol = self.module.symbols.library(&library_function(intrinsic, self.module.arch)?)?;
        let callee = self.address(symbol);
        // These give further results through pointers.
        let (direct, indirect) = match stem(intrinsic) {
            "frexp" => (ty, &[Type::I32][..]),
            "modf" => (ty, &[ty][..]),
            "sincos" => (Type::Void, &[ty, ty][..]),
            _ => return self.call_for_each_lane(callee, args, ty),
        };
        if !ty.is_float() || ty == Type::F16 {
            return None;
        }
        let mut all = args.to_vec();
        for _ in indirect {
            let slot = self.function.slots.push(SlotData::new(16, 16));
            all.push(self.leaf(Op::Slot(slot), self.pointer()));
        }
        let mut parts = self.plain_call(callee, &all, direct, Attributes::empty());
        for (&ty, &slot) in indirect.iter().zip(&all[args.len()..]) {
            parts.push(self.load_at(slot, 0, ty, Access::aligned(16)));
        }
        Some(parts)
    }

    fn call_for_each_lane(&mut self, callee: Value, args: &[Value], ty: Type) -> Option<Parts> {
        if ty == Type::Void {
            return Some(self.plain_call(callee, args, ty, Attributes::empty()));
        }
        // The library has nothing for half precision.
        let promoted = |ty| if ty == Type::F16 { Type::F32 } else { ty };
        let mut lanes = Vec::new();
        for index in 0..ty.lanes() {
            let argument = |&arg: &Value| {
                let lane = self.lane(arg, index);
                self.convert(Conversion::FloatResize, lane, promoted(self.ty(lane)))
            };
            let args: Vec<_> = args.iter().map(argument).collect();
            let result = *self.plain_call(callee, &args, promoted(ty.lane()), Attributes::NO_WRITES).first()?;
            lanes.push(self.convert(Conversion::FloatResize, result, ty.lane()));
        }
        Some(one(if ty.is_vector() { self.emit(Op::Concat, ty, &lanes) } else { lanes[0] }))
    }

    fn plain_call(&mut self, callee: Value, args: &[Value], result: Type, attributes: Attributes) -> Parts {
        let signature = Signature {
            params: args.iter().map(|&arg| Param::plain(self.ty(arg))).collect(),
            results: (result != Type::Void).then_some(Param::plain(result)).into_iter().collect(),
            attributes: attributes | Attributes::WILL_RETURN,
            ..Signature::default()
        };
        self.emit_call(callee, args, signature, Flags::empty())
    }
}
