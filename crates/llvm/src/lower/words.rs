//! Arithmetic on unsigned numbers that are rows of 64-bit words, lowest first. None of it branches.

use super::builder::Builder;
use ir::{Binary, Build, Condition, Conversion, Type, Unary, Value};

pub type Words = Vec<Value>;

pub fn word(build: &mut Builder, bits: u64) -> Value {
    build.constant(Type::I64, bits.into())
}

/// With zeros above, or cut, to this many words.
pub fn resized(build: &mut Builder, number: &[Value], count: usize) -> Words {
    let mut words = number.to_vec();
    words.resize(count, word(build, 0));
    words
}

pub fn each(build: &mut Builder, op: Binary, number: &[Value], operand: Value) -> Words {
    number.iter().map(|&word| build.binary(op, word, operand)).collect()
}

/// The highest words decide, unless they are equal. Only the highest of all has a sign, and it may be narrow.
pub fn compare(build: &mut Builder, condition: Condition, left: &[Value], right: &[Value]) -> Value {
    let unsigned = match condition {
        Condition::SLt => Condition::ULt,
        Condition::SLe => Condition::ULe,
        Condition::SGt => Condition::UGt,
        Condition::SGe => Condition::UGe,
        other => other,
    };
    let mut holds = build.compare(unsigned, left[0], right[0]);
    for index in 1..left.len() {
        let here = build.compare(if index + 1 == left.len() { condition } else { unsigned }, left[index], right[index]);
        let is_equal = build.compare(Condition::Eq, left[index], right[index]);
        holds = build.select(is_equal, holds, here);
    }
    holds
}

/// `op` is `Add` or `Sub`.
pub fn add(build: &mut Builder, op: Binary, left: &[Value], right: &[Value]) -> Words {
    let mut carry = word(build, 0);
    let wrapped = if op == Binary::Add { Condition::ULt } else { Condition::UGt };
    let step = |(&left, &right): (&Value, &Value)| {
        let partial = build.binary(op, left, right);
        let result = build.binary(op, partial, carry);
        let carries = [build.compare(wrapped, partial, left), build.compare(wrapped, result, partial)];
        let either = build.binary(Binary::Or, carries[0], carries[1]);
        carry = build.convert(Conversion::ZeroExtend, either, Type::I64);
        result
    };
    left.iter().zip(right).map(step).collect()
}

/// All ones if the number's highest bit is set, and otherwise zero.
pub fn sign(build: &mut Builder, number: &[Value]) -> Value {
    build.binary_with(Binary::AShr, number[number.len() - 1], 63)
}

pub fn negate_if(build: &mut Builder, number: &[Value], sign: Value) -> Words {
    let flipped = each(build, Binary::Xor, number, sign);
    add(build, Binary::Sub, &flipped, &vec![sign; number.len()])
}

/// As many words of the product as the number has.
fn scale(build: &mut Builder, number: &[Value], factor: Value) -> Words {
    let mut high = vec![word(build, 0)];
    high.extend(each(build, Binary::UMulHigh, &number[..number.len() - 1], factor));
    let low = each(build, Binary::Mul, number, factor);
    add(build, Binary::Add, &low, &high)
}

pub fn multiply(build: &mut Builder, left: &[Value], right: &[Value]) -> Words {
    let mut product = scale(build, left, right[0]);
    for (shift, &factor) in right.iter().enumerate().skip(1) {
        let row = scale(build, &left[..left.len() - shift], factor);
        let upper = add(build, Binary::Add, &product[shift..], &row);
        product[shift..].copy_from_slice(&upper);
    }
    product
}

/// By an amount that is less than the width: first by bits, and then by each power of two of words.
pub fn shift(build: &mut Builder, op: Binary, number: &[Value], amount: Value) -> Words {
    let fill = if op == Binary::AShr { sign(build, number) } else { word(build, 0) };
    // The word that moves to a place.
    let source = |words: &[Value], place: usize, distance| {
        let index = if op == Binary::Shl { place.checked_sub(distance) } else { Some(place + distance) };
        index.and_then(|index| words.get(index).copied()).unwrap_or(fill)
    };
    let funnel = |place| match op {
        Binary::Shl => build.emit(ir::Op::FunnelLeft, Type::I64, &[number[place], source(number, place, 1), amount]),
        _ => build.emit(ir::Op::FunnelRight, Type::I64, &[source(number, place, 1), number[place], amount]),
    };
    let mut words: Words = (0..number.len()).map(funnel).collect();
    for distance in std::iter::successors(Some(1), |distance| Some(2 * distance)).take_while(|&it| it < number.len()) {
        let bit = build.binary_with(Binary::And, amount, 64 * distance as u128);
        let moves = build.compare_with(Condition::Ne, bit, 0);
        words =
            (0..words.len()).map(|place| build.select(moves, source(&words, place, distance), words[place])).collect();
    }
    words
}

/// `op` is `LeadingZeros`, `TrailingZeros` or `CountOnes`.
pub fn count(build: &mut Builder, op: Unary, number: &[Value]) -> Value {
    let mut order = number.to_vec();
    if op == Unary::TrailingZeros {
        order.reverse();
    }
    // A count of zeros starts afresh at each word that has a one.
    order.into_iter().fold(word(build, 0), |earlier, word| {
        let here = build.unary(op, word);
        let sum = build.binary(Binary::Add, earlier, here);
        if op == Unary::CountOnes {
            return sum;
        }
        let is_zero = build.compare_with(Condition::Eq, word, 0);
        build.select(is_zero, sum, here)
    })
}

pub fn join(build: &mut Builder, low: Value, high: Value) -> Value {
    let [low, high] = [low, high].map(|half| build.convert(Conversion::ZeroExtend, half, Type::I128));
    let high = build.binary_with(Binary::Shl, high, 64);
    build.binary(Binary::Or, high, low)
}

/// The quotient and the remainder, by Knuth's algorithm D. Shifting the divisor until its highest bit is set makes each
/// guess of a digit at most two too large.
pub fn divide(build: &mut Builder, dividend: &[Value], divisor: &[Value]) -> [Words; 2] {
    let length = divisor.len();
    let amount = count(build, Unary::LeadingZeros, divisor);
    let divisor = shift(build, Binary::Shl, divisor, amount);
    let leading = build.convert(Conversion::ZeroExtend, divisor[length - 1], Type::I128);
    let divisor = resized(build, &divisor, length + 1);
    let rest = resized(build, dividend, 2 * length);
    let (mut rest, mut quotient) = (shift(build, Binary::Shl, &rest, amount), Words::new());
    for place in (0..length).rev() {
        let top = join(build, rest[place + length - 1], rest[place + length]);
        let guess = build.binary(Binary::UDiv, top, leading);
        let (is_digit, most) = (build.compare_with(Condition::ULe, guess, u64::MAX.into()), word(build, u64::MAX));
        let guess = build.convert(Conversion::Truncate, guess, Type::I64);
        let mut digit = build.select(is_digit, guess, most);
        let taken = scale(build, &divisor, digit);
        let mut left = add(build, Binary::Sub, &rest[place..=place + length], &taken);
        for _ in 0..2 {
            let is_negative = sign(build, &left);
            let returned = each(build, Binary::And, &divisor, is_negative);
            (left, digit) = (add(build, Binary::Add, &left, &returned), build.binary(Binary::Add, digit, is_negative));
        }
        rest[place..=place + length].copy_from_slice(&left);
        quotient.insert(0, digit);
    }
    [quotient, shift(build, Binary::LShr, &rest[..length], amount)]
}
