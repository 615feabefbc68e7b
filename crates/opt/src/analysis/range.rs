//! Sets of consecutive integers. They may wrap around, so one form serves signed and unsigned comparisons alike.

use super::known_bits::{KnownBits, all_ones, sign_bit};
use crate::inspect::Inspect;
use ir::{Code, Condition, Conversion, Type, Value};

/// The values from `first` to `first + span`, so never none.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Range {
    pub ty: Type,
    pub first: u128,
    pub span: u128,
}

impl Range {
    pub fn full(ty: Type) -> Range {
        Range { ty, first: 0, span: all_ones(ty) }
    }

    pub fn single(ty: Type, value: u128) -> Range {
        Range { ty, first: value, span: 0 }
    }

    /// What an integer's definition shows.
    pub fn of(code: &Code, value: Value) -> Range {
        let ty = code.ty(value);
        if let Some(narrow) = code.converted(value, Conversion::SignExtend).map(|narrow| code.ty(narrow)) {
            return Range { ty, first: ty.truncate(sign_bit(narrow).wrapping_neg()), span: all_ones(narrow) };
        }
        let known = KnownBits::of(code, value);
        Range { ty, first: known.ones, span: known.possible(ty).saturating_sub(known.ones) }
    }

    /// The values that compare so with a constant, if there are any.
    pub fn satisfying(condition: Condition, ty: Type, constant: u128) -> Option<Range> {
        use Condition::*;
        let least = if condition.is_signed() { sign_bit(ty) } else { 0 };
        match condition {
            Eq => Some(Range::single(ty, constant)),
            SLe | ULe => Some(Range { ty, first: least, span: ty.truncate(constant.wrapping_sub(least)) }),
            SGe | UGe => Some(Range { ty, first: constant, span: ty.truncate(!constant.wrapping_sub(least)) }),
            Ne | SLt | ULt | SGt | UGt => Range::satisfying(condition.inverse(), ty, constant)?.complement(),
        }
    }

    /// The values that compare so with some other: what is less is not the greatest.
    pub fn ordered(condition: Condition, ty: Type) -> Range {
        let least = if condition.is_signed() { sign_bit(ty) } else { 0 };
        match condition {
            Condition::SLt | Condition::ULt => Range { ty, first: least, span: all_ones(ty) - 1 },
            Condition::SGt | Condition::UGt => Range { ty, first: ty.truncate(least + 1), span: all_ones(ty) - 1 },
            _ => Range::full(ty),
        }
    }

    /// The value that a test compares with a constant, and the range in which the test is true.
    pub fn tested_by(code: &Code, test: Value) -> Option<(Value, Range)> {
        let (condition, value, constant) = code.comparison(test)?;
        let range = Range::satisfying(condition, code.ty(value), code.unsigned(constant)?)?;
        let sum = code.with_constant(value, ir::Binary::Add);
        Some(sum.map_or((value, range), |(base, addend)| (base, range.shifted(addend.wrapping_neg()))))
    }

    pub fn complement(self) -> Option<Range> {
        let span = (all_ones(self.ty) - self.span).checked_sub(1)?;
        Some(Range { first: self.ty.truncate(self.last().wrapping_add(1)), span, ..self })
    }

    pub fn last(self) -> u128 {
        self.ty.truncate(self.first.wrapping_add(self.span))
    }

    pub fn shifted(self, amount: u128) -> Range {
        Range { first: self.ty.truncate(self.first.wrapping_add(amount)), ..self }
    }

    pub fn includes(self, other: Range) -> bool {
        self.span == all_ones(self.ty)
            || (other.span <= self.span && self.position(other.first) <= self.span - other.span)
    }

    /// The values that are in both, as up to two ranges.
    fn common(self, other: Range) -> impl Iterator<Item = Range> {
        let from_start = |outer: Range, inner: Range| {
            let span = outer.span.checked_sub(outer.position(inner.first))?;
            Some(Range { span: span.min(inner.span), ..inner })
        };
        from_start(self, other).into_iter().chain(from_start(other, self).filter(|_| self.first != other.first))
    }

    /// The values that are in both, if they make one range.
    pub fn intersection(self, other: Range) -> Option<Range> {
        let mut parts = self.common(other);
        parts.next().filter(|_| parts.next().is_none())
    }

    /// The values that are in either, if they make one range that is not full.
    pub fn union(self, other: Range) -> Option<Range> {
        self.complement()?.intersection(other.complement()?)?.complement()
    }

    /// A range that holds every value that is in both.
    pub fn narrowed(self, other: Range) -> Range {
        self.intersection(other).unwrap_or_else(|| std::cmp::min_by_key(self, other, |range| range.span))
    }

    /// The outcome of comparing any of its values with a constant, if they all agree.
    pub fn decides(self, condition: Condition, constant: u128) -> Option<bool> {
        let always =
            |condition| Range::satisfying(condition, self.ty, constant).is_some_and(|range| range.includes(self));
        always(condition).then_some(true).or(always(condition.inverse()).then_some(false))
    }

    fn position(self, value: u128) -> u128 {
        self.ty.truncate(value.wrapping_sub(self.first))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Condition::*;

    const TY: Type = Type::int(4);

    impl Range {
        fn contains(self, value: u128) -> bool {
            self.position(value) <= self.span
        }
    }

    fn ranges() -> impl Iterator<Item = Range> {
        (0..16).flat_map(|first| (0..16).map(move |span| Range { ty: TY, first, span }))
    }

    #[test]
    fn a_comparison_gives_exactly_the_values_that_pass_it() {
        for condition in [Eq, Ne, SLt, SLe, SGt, SGe, ULt, ULe, UGt, UGe] {
            for (value, constant) in (0..256).map(|pair| (pair / 16, pair % 16)) {
                let is_in = Range::satisfying(condition, TY, constant).is_some_and(|range| range.contains(value));
                assert_eq!(is_in, ir::eval::compare(condition, TY, value, constant));
                assert!(!is_in || Range::ordered(condition, TY).contains(value));
            }
        }
    }

    #[test]
    fn ranges_meet_as_sets_do() {
        for (first, second) in ranges().flat_map(|first| ranges().map(move |second| (first, second))) {
            assert_eq!(first.includes(second), (0..16).all(|value| first.contains(value) || !second.contains(value)));
            for value in 0..16 {
                let is_common = first.contains(value) && second.contains(value);
                assert_eq!(first.common(second).any(|part| part.contains(value)), is_common);
                assert!(!is_common || first.narrowed(second).contains(value));
                let is_in_either = first.contains(value) || second.contains(value);
                assert!(first.union(second).is_none_or(|union| union.contains(value) == is_in_either));
            }
        }
    }
}
