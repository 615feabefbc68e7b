//! The pure operations on vectors and on partly unknown bits. [`ir::eval`] gives the meaning of the rest.

use crate::datum::{self, Datum, Word};
use crate::memory::is_stack_address;
use ir::eval::evaluate;
use ir::{Binary, Condition, Conversion, Detail, Flags, Op, Type};
use smallvec::SmallVec;

pub fn compute(op: Op, ty: Type, flags: Flags, detail: Option<&Detail>, args: &[(Type, &Datum)]) -> Datum {
    let index = |position: usize| args[position].1[0].value().and_then(|index| usize::try_from(index).ok());
    match (op, detail) {
        (Op::Concat | Op::Convert(Conversion::Bitcast), _) => {
            let words = args.iter().flat_map(|&(ty, lanes)| lanes.iter().map(move |&word| (word, ty.lane().bits())));
            let mut bytes = datum::pack(words);
            bytes.resize(ty.bytes() as usize, datum::Byte::UNKNOWN);
            datum::from_bytes(&bytes, ty)
        }
        (Op::ExtractLane, _) => {
            index(1).and_then(|index| args[0].1.get(index)).map_or(datum::undefined(ty), |&lane| [lane].into())
        }
        (Op::InsertLane, _) => {
            index(2).filter(|&index| index < args[0].1.len()).map_or(datum::undefined(ty), |index| {
                let mut lanes = args[0].1.clone();
                lanes[index] = args[1].1[0];
                lanes
            })
        }
        (Op::Shuffle, Some(Detail::Lanes(lanes))) => {
            let pick = |index: Option<u16>| args[0].1.iter().chain(args[1].1).nth(index?.into()).copied();
            lanes.iter().map(|&index| pick(index).unwrap_or(Word::undefined(ty))).collect()
        }
        (_, None) if let (Type::Scalar(_), &[(first, a), (second, b)]) = (ty, args) => {
            [compute_word(op, ty, flags, &[(first, a[0]), (second, b[0])])].into()
        }
        _ => (0..ty.lanes() as usize)
            .map(|lane| {
                // A select's condition may be one for all lanes.
                let word = |&(ty, lanes): &(Type, &Datum)| (ty.lane(), lanes[lane.min(lanes.len() - 1)]);
                compute_word(op, ty.lane(), flags, &args.iter().map(word).collect::<SmallVec<[_; 3]>>())
            })
            .collect(),
    }
}

pub fn compute_word(op: Op, ty: Type, flags: Flags, args: &[(Type, Word)]) -> Word {
    let apply = |flags: Flags, part: &dyn Fn(usize, Word) -> u128| {
        let args: SmallVec<[_; 3]> = args.iter().enumerate().map(|(index, arg)| (arg.0, part(index, arg.1))).collect();
        evaluate(op, ty, flags, &args)
    };
    if args.iter().all(|arg| arg.1.unknown == 0) {
        let exposes_placement = scrambles(op) && args.iter().any(|arg| is_stack_address(arg.1.bits));
        return apply(flags, &|_, word| word.bits)
            .filter(|_| !exposes_placement)
            .map_or(Word::undefined(ty), Word::known);
    }
    let [a, b, c] = [0, 1, 2].map(|index| args.get(index).map_or(Word::known(0), |arg| arg.1));
    let moved = || apply(Flags::empty(), &|index, word| if index == 0 { word.unknown } else { word.bits });
    let unknown = match op {
        Op::Select if a.unknown == 0 => return if a.bits == 0 { c } else { b },
        Op::Select => return Word::new(b.bits, b.unknown | c.unknown | (b.bits ^ c.bits)),
        Op::Binary(Binary::And) => Some((a.unknown | b.unknown) & (a.bits | a.unknown) & (b.bits | b.unknown)),
        Op::Binary(Binary::Or) => Some((a.unknown | b.unknown) & !a.bits & !b.bits),
        Op::Binary(Binary::Xor) => Some(a.unknown | b.unknown),
        // Carries only travel upwards.
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul) => {
            Some(ty.truncate(u128::MAX << (a.unknown | b.unknown).trailing_zeros()))
        }
        Op::Binary(Binary::Shl | Binary::LShr | Binary::AShr) if b.unknown == 0 => moved(),
        Op::Convert(Conversion::Truncate | Conversion::ZeroExtend | Conversion::SignExtend) => moved(),
        Op::Copy | Op::Expect => return a,
        Op::Compare(Condition::Eq | Condition::Ne) if (a.bits ^ b.bits) & !(a.unknown | b.unknown) != 0 => Some(0),
        _ => None,
    };
    let bits = apply(Flags::empty(), &|_, word| word.bits);
    bits.zip(unknown).map_or(Word::undefined(ty), |(bits, unknown)| Word::new(bits, unknown))
}

/// The result would tell where on the stack an object is, which passes may change.
fn scrambles(op: Op) -> bool {
    use Binary::*;
    matches!(op, Op::Binary(Mul | Shl | LShr | AShr | SDiv | UDiv | SRem | URem))
        || matches!(op, Op::Convert(Conversion::SignedToFloat | Conversion::UnsignedToFloat))
}
