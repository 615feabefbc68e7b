//! Which bits of an integer are the same on every run.

use crate::inspect::Inspect;
use ir::{Binary, Code, Conversion, Flags, Op, Type, Unary, Value};

const DEPTH: u32 = 5;
const MAX_PHI_INPUTS: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct KnownBits {
    pub zeros: u128,
    pub ones: u128,
}

pub fn all_ones(ty: Type) -> u128 {
    ty.truncate(u128::MAX)
}

pub fn sign_bit(ty: Type) -> u128 {
    1 << (ty.bits() - 1)
}

fn low_bits(count: u32) -> u128 {
    !u128::MAX.unbounded_shl(count)
}

impl KnownBits {
    pub fn of(code: &Code, value: Value) -> KnownBits {
        search(code, value, DEPTH)
    }

    /// The bits that may be set, which is also the largest value.
    pub fn possible(self, ty: Type) -> u128 {
        ty.truncate(!self.zeros)
    }

    fn at_most(limit: u128) -> KnownBits {
        KnownBits { zeros: !low_bits(128 - limit.leading_zeros()), ones: 0 }
    }

    fn either(self, other: KnownBits) -> KnownBits {
        KnownBits { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    fn map(self, change: impl Fn(u128) -> u128) -> KnownBits {
        KnownBits { zeros: change(self.zeros), ones: change(self.ones) }
    }
}

pub fn is_non_negative(code: &Code, value: Value) -> bool {
    KnownBits::of(code, value).zeros & sign_bit(code.ty(value)) != 0
}

fn search(code: &Code, value: Value, depth: u32) -> KnownBits {
    let (inst, unknown) = (&code[value], KnownBits::default());
    if !inst.ty.is_int() {
        return unknown;
    }
    let arg = |index: usize| search(code, inst.args[index], depth - 1);
    let known = match inst.op {
        Op::Const(bits) => KnownBits { zeros: !bits.get(), ones: bits.get() },
        _ if depth == 0 => unknown,
        Op::Binary(op) => binary(op, inst.ty, inst.flags, || arg(0), arg(1)),
        Op::Convert(Conversion::Truncate) => arg(0),
        Op::Convert(Conversion::ZeroExtend) => {
            let narrow = arg(0);
            KnownBits { zeros: narrow.zeros | !all_ones(code.ty(inst.args[0])), ..narrow }
        }
        Op::Convert(Conversion::SignExtend) => arg(0).map(|bits| code.ty(inst.args[0]).signed(bits) as u128),
        Op::Unary(Unary::LeadingZeros | Unary::TrailingZeros | Unary::CountOnes) => {
            KnownBits::at_most(u128::from(inst.ty.bits()) - u128::from(inst.flags.contains(Flags::NONZERO)))
        }
        Op::Select => arg(1).either(arg(2)),
        Op::Phi if inst.args.len() <= MAX_PHI_INPUTS => {
            let inputs = inst.args.iter().map(|&input| search(code, input, (depth - 1).min(1)));
            inputs.reduce(KnownBits::either).unwrap_or(unknown)
        }
        _ => unknown,
    };
    known.map(|bits| inst.ty.truncate(bits))
}

fn binary(op: Binary, ty: Type, flags: Flags, first: impl Fn() -> KnownBits, second: KnownBits) -> KnownBits {
    let constant = (second.possible(ty) == second.ones).then_some(second.ones);
    let shift = constant.filter(|&amount| amount < ty.bits().into()).map(|amount| amount as u32);
    let is_blind = second.zeros | second.ones == 0;
    match (op, shift) {
        (Binary::And, _) => {
            let first = first();
            KnownBits { zeros: first.zeros | second.zeros, ones: first.ones & second.ones }
        }
        (Binary::Or, _) if !is_blind => {
            let first = first();
            KnownBits { zeros: first.zeros & second.zeros, ones: first.ones | second.ones }
        }
        (Binary::Xor, _) if !is_blind => {
            let first = first();
            let known = (first.zeros | first.ones) & (second.zeros | second.ones);
            KnownBits { zeros: known & !(first.ones ^ second.ones), ones: known & (first.ones ^ second.ones) }
        }
        (Binary::Shl, Some(amount)) => {
            let moved = first().map(|bits| bits << amount);
            KnownBits { zeros: moved.zeros | low_bits(amount), ..moved }
        }
        (Binary::LShr, Some(amount)) => {
            let moved = first().map(|bits| bits >> amount);
            KnownBits { zeros: moved.zeros | !(all_ones(ty) >> amount), ..moved }
        }
        (Binary::AShr, Some(amount)) => first().map(|bits| (ty.signed(bits) >> amount) as u128),
        (Binary::LShr | Binary::UDiv, _) => {
            let divisor = if op == Binary::UDiv { second.ones.max(1) } else { 1 };
            KnownBits::at_most(first().possible(ty) / divisor)
        }
        (Binary::URem, _) => KnownBits::at_most(second.possible(ty).saturating_sub(1)),
        (Binary::Add | Binary::Mul, _) if !is_blind => {
            let first = first();
            let (low, high) = (
                [first, second].map(|known| known.zeros.trailing_ones()),
                [first, second].map(|known| known.possible(ty)),
            );
            let (low, largest) = match op {
                Binary::Add => (low[0].min(low[1]), high[0].checked_add(high[1])),
                _ => (low[0] + low[1], high[0].checked_mul(high[1])),
            };
            let sign =
                if flags.contains(Flags::NO_SIGNED_WRAP) { first.zeros & second.zeros & sign_bit(ty) } else { 0 };
            KnownBits { zeros: KnownBits::at_most(largest.unwrap_or(u128::MAX)).zeros | low_bits(low) | sign, ones: 0 }
        }
        _ => KnownBits::default(),
    }
}
