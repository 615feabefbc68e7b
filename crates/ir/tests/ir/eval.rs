use candor_ir::eval::{evaluate, fold};
use candor_ir::{Binary, Conversion, Flags, Op, Overflow, Type, Unary};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn binary(op: Binary, ty: Type, flags: Flags, a: u128, b: u128) -> Option<u128> {
    evaluate(Op::Binary(op), ty, flags, &[(ty, a), (ty, b)])
}

fn interesting() -> impl Strategy<Value = i16> {
    prop_oneof![any::<i16>(), -2i16..18, Just(i16::MIN), Just(i16::MAX)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn integers_agree_with_the_host(a in interesting(), b in interesting()) {
        let (x, y, ty) = (a as u16, b as u16, Type::I16);
        let (plain, signed, unsigned) = (Flags::empty(), Flags::NO_SIGNED_WRAP, Flags::NO_UNSIGNED_WRAP);
        let cast = |result: Option<i16>| result.map(|result| result as u16);
        for (op, flags, expected) in [
            (Binary::Add, plain, Some(x.wrapping_add(y))),
            (Binary::Add, signed, cast(a.checked_add(b))),
            (Binary::Sub, unsigned, x.checked_sub(y)),
            (Binary::Mul, signed, cast(a.checked_mul(b))),
            (Binary::SDiv, plain, cast(a.checked_div(b))),
            (Binary::SRem, plain, cast(a.checked_rem(b))),
            (Binary::URem, plain, x.checked_rem(y)),
            (Binary::Shl, plain, x.checked_shl(y.into())),
            (Binary::AShr, plain, cast(a.checked_shr(y.into()))),
            (Binary::SMulHigh, plain, Some(((i32::from(a) * i32::from(b)) >> 16) as u16)),
            (Binary::UMulHigh, plain, Some(((u32::from(x) * u32::from(y)) >> 16) as u16)),
        ] {
            prop_assert_eq!(binary(op, ty, flags, x.into(), y.into()), expected.map(u128::from), "{:?}", op);
        }
        let (x128, y128) = ((ty, u128::from(x)), (ty, u128::from(y)));
        prop_assert_eq!(evaluate(Op::FunnelLeft, ty, plain, &[x128, x128, y128]), Some(x.rotate_left(y.into()).into()));
        prop_assert_eq!(evaluate(Op::FunnelRight, ty, plain, &[x128, x128, y128]), Some(x.rotate_right(y.into()).into()));
        prop_assert_eq!(evaluate(Op::Unary(Unary::LeadingZeros), ty, plain, &[x128]), Some(x.leading_zeros().into()));
        prop_assert_eq!(evaluate(Op::Unary(Unary::SwapBytes), ty, plain, &[x128]), Some(x.swap_bytes().into()));
        let overflows = evaluate(Op::Overflows(Overflow::SMul), Type::I1, plain, &[x128, y128]);
        prop_assert_eq!(overflows, Some(a.checked_mul(b).is_none().into()));
    }

    #[test]
    fn floats_agree_with_the_host(a in prop_oneof![any::<f64>(), -1e10..1e10], b in any::<f64>()) {
        let arg = |number: f64| (Type::F64, u128::from(number.to_bits()));
        for (op, expected) in [(Binary::FAdd, a + b), (Binary::FMul, a * b), (Binary::FDiv, a / b)] {
            let expected = (!expected.is_nan()).then(|| expected.to_bits().into());
            prop_assert_eq!(fold(Op::Binary(op), Type::F64, Flags::empty(), &[arg(a), arg(b)]), expected);
        }
        let convert = |conversion, ty| evaluate(Op::Convert(conversion), ty, Flags::empty(), &[arg(a)]);
        prop_assert_eq!(convert(Conversion::FloatResize, Type::F32), Some((a as f32).to_bits().into()));
        let fits = (-2147483648.0..=2147483647.0).contains(&a.trunc());
        prop_assert_eq!(convert(Conversion::FloatToSigned, Type::I32), fits.then(|| (a as i32 as u32).into()));
    }
}

#[test]
fn the_widest_and_the_narrowest_integers_work() {
    let plain = Flags::empty();
    assert_eq!(binary(Binary::UMulHigh, Type::I128, plain, u128::MAX, u128::MAX), Some(u128::MAX - 1));
    assert_eq!(binary(Binary::SMulHigh, Type::I128, plain, u128::MAX, 2), Some(u128::MAX));
    assert_eq!(binary(Binary::SDiv, Type::I128, plain, 1 << 127, u128::MAX), None);
    assert_eq!(binary(Binary::SDiv, Type::I1, plain, 1, 1), None);
}
