//! Intrinsics and wide integers that are spelt out in other operations compute what Rust's own arithmetic does.

use crate::read;
use ir::Op;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::collections::HashMap;
use std::num::FpCategory;

/// The result of a call with constant arguments.
fn call(ty: &str, call: &str) -> u128 {
    result(ty, &format!("%r = call {ty} @llvm.{call}"))
}

/// The value that these instructions give to `%r`.
fn result(ty: &str, instructions: &str) -> u128 {
    let module = read(&format!("define {ty} @f() {{\n{instructions}\nret {ty} %r\n}}"));
    let (code, mut known) = (&module.functions[0].body.code, HashMap::new());
    for value in code.all_insts() {
        let (inst, of) = (&code[value], |arg| code[arg].as_constant().unwrap_or_else(|| known[&arg]));
        let args: Vec<_> = inst.args.iter().map(|&arg| (code[arg].ty, of(arg))).collect();
        if inst.op == Op::Return {
            return args[0].1;
        }
        // An undefined result must not matter.
        known.insert(value, ir::eval::evaluate(inst.op, inst.ty, inst.flags, &args).unwrap_or(0x55));
    }
    unreachable!("the function returns")
}

fn doubles() -> impl Strategy<Value = f64> {
    prop_oneof![
        prop::num::f64::ANY | prop::num::f64::SIGNALING_NAN,
        -300.0..300.0,
        Just(0.0),
        Just(-0.0),
        Just(f64::NAN)
    ]
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn integers(a: i8, b: i8) {
        let (x, y) = (a as u8, b as u8);
        for (name, expected) in [
            ("smin", a.min(b) as u8),
            ("smax", a.max(b) as u8),
            ("umin", x.min(y)),
            ("umax", x.max(y)),
            ("sadd.sat", a.saturating_add(b) as u8),
            ("ssub.sat", a.saturating_sub(b) as u8),
            ("uadd.sat", x.saturating_add(y)),
            ("usub.sat", x.saturating_sub(y)),
            ("scmp.i8", a.cmp(&b) as u8),
            ("ucmp.i8", x.cmp(&y) as u8),
        ] {
            prop_assert_eq!(call("i8", &format!("{name}.i8(i8 {a}, i8 {b})")), u128::from(expected), "{}", name);
        }
        prop_assert_eq!(call("i8", &format!("abs.i8(i8 {a}, i1 false)")), u128::from(a.unsigned_abs()));
    }

    #[test]
    fn wide_bit_fields(field: i128, mask: i128, width in 1u32..=128, start in 0u32..=88) {
        let (ty, top) = (ir::Type::int(width), 216 - width);
        let field = ty.signed(field as u128);
        let placed = format!("%a = sext {ty} {field} to i216\n%b = shl i216 %a, {start}\n%c = xor i216 %b, {mask}");
        let expected = ty.truncate((field ^ (mask >> start)) as u128);
        let unsigned = format!("{placed}\n%d = lshr i216 %c, {start}\n%r = trunc i216 %d to {ty}");
        prop_assert_eq!(result(&ty.to_string(), &unsigned), expected);
        let signed = format!("{placed}\n%d = shl i216 %c, {}\n%e = ashr i216 %d, {top}\n%r = trunc i216 %e to i128", top - start);
        prop_assert_eq!(result("i128", &signed), ty.signed(expected) as u128);
    }

    #[test]
    fn classes(x in doubles(), classes in 0u32..1024) {
        let signed = |rank: u32| if x.is_sign_negative() { 5 - rank } else { 6 + rank };
        let class = match x.classify() {
            FpCategory::Nan => (x.to_bits() >> 51 & 1) as u32,
            FpCategory::Zero => signed(0),
            FpCategory::Subnormal => signed(1),
            FpCategory::Normal => signed(2),
            FpCategory::Infinite => signed(3),
        };
        let found = call("i1", &format!("is.fpclass.f64(double {:#x}, i32 {classes})", x.to_bits()));
        prop_assert_eq!(found, u128::from(classes >> class & 1));
    }

    #[test]
    fn floats(x in doubles(), y in doubles()) {
        let (a, b) = (x.to_bits(), y.to_bits());
        prop_assert_eq!(call("i8", &format!("fptosi.sat.i8.f64(double {a:#x})")), u128::from(x as i8 as u8));
        prop_assert_eq!(call("i64", &format!("fptoui.sat.i64.f64(double {a:#x})")), u128::from(x as u64));
        let least = call("double", &format!("minimum.f64(double {a:#x}, double {b:#x})")) as u64;
        if x.is_nan() || y.is_nan() {
            prop_assert!(f64::from_bits(least).is_nan());
        } else {
            prop_assert_eq!(least, std::cmp::min_by(x, y, f64::total_cmp).to_bits());
        }
    }
}
