//! Masks with one bit for each lane. Legalisation sees them as integers, and a move into a mask register undoes the
//! move out of one, so those between a comparison and its use fall away.

use super::arithmetic::predicate;
use super::{Sse, size};
use crate::native::Name::{self, *};
use crate::native::Row;
use ir::{Condition, Masking, Native, Op, Type};
use mir::Value;

/// The integer that holds the mask of a vector.
fn bits_for(ty: Type) -> Type {
    Type::int(ty.lanes().max(8))
}

impl Sse<'_, '_, '_> {
    fn mask_register(&mut self, bits: Value) -> Option<Value> {
        let (into, _, ty) = Name::mask_moves(self.packer.ty(bits).bits());
        self.still_in_register(into, bits).or_else(|| self.emit(into.plain(), ty, &[bits]))
    }

    fn still_in_register(&self, name: Name, bits: Value) -> Option<Value> {
        let (into, out, _) = Name::mask_moves(self.packer.ty(bits).bits());
        self.made_by(out, 0, bits).filter(|_| name == into).map(|args| args[0])
    }

    /// An instruction that gives a mask for vectors of this type.
    fn test(&mut self, native: Native, ty: Type, args: &[Value]) -> Option<Value> {
        let (_, out, register) = Name::mask_moves(ty.lanes());
        let mask = self.emit(native, register, args)?;
        self.emit(out.plain(), bits_for(ty), &[mask])
    }

    pub fn compare_to_bits(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        use Condition::*;
        let native = match op {
            Op::FloatCompare(condition) => [Vcmppsk, Vcmppdk][size(ty).checked_sub(2)?].with(predicate(condition)?),
            Op::Compare(condition) => {
                let signed = [Vpcmpb, Vpcmpw, Vpcmpd, Vpcmpq];
                let names = if condition.is_signed() { signed } else { [Vpcmpub, Vpcmpuw, Vpcmpud, Vpcmpuq] };
                names[size(ty)].with(match condition {
                    Eq => 0,
                    SLt | ULt => 1,
                    SLe | ULe => 2,
                    Ne => 4,
                    SGe | UGe => 5,
                    SGt | UGt => 6,
                })
            }
            _ => return None,
        };
        self.test(native, ty, args)
    }

    /// One bit from each lane of a vector whose lanes are all zeros or all ones.
    pub fn sign_bits(&mut self, ty: Type, mask: Value) -> Option<Value> {
        let tested = self.test([Vptestmb, Vptestmw, Vptestmd, Vptestmq][size(ty)].plain(), ty, &[mask; 2]);
        tested.or_else(|| {
            let (name, mask) = match size(ty) {
                0 => (Pmovmskb, mask),
                1 if ty.bits() <= 128 => (Pmovmskb, self.op(Packsswb, &[mask; 2])?),
                1 => return None,
                2 => (Movmskps, mask),
                _ => (Movmskpd, mask),
            };
            self.emit(name.plain(), bits_for(ty), &[mask])
        })
    }

    pub fn select_by_bits(&mut self, ty: Type, args: &[Value]) -> Option<Value> {
        let (name, mask) = ([Vmovdqu8, Vmovdqu16, Vmovdqu32, Vmovdqu64][size(ty)], self.mask_register(args[0])?);
        let (native, args) = (name.masked(Masking::Merge), [args[2], args[1], mask]);
        self.without_mask(native, self.register, &args).or_else(|| self.emit(native, self.register, &args))
    }

    /// A masked instruction needs no mask that has every lane, and no vector of zeros to merge with.
    pub fn without_mask(&mut self, native: Native, result: Type, args: &[Value]) -> Option<Value> {
        let row = Row::of(native)?;
        let (kept, sources, Some(mask)) = row.split(native.masking, args)? else {
            return self.still_in_register(row.name, *args.first()?);
        };
        let (into, ..) = Name::mask_moves(self.packer.ty(mask).bits());
        let is_full = |bits: Value| self.packer.known(bits) == Some(self.packer.ty(bits).truncate(u128::MAX));
        // Above the bits that were moved in, the mask is undefined.
        if self.made_by(into, 0, mask).is_some_and(|args| is_full(args[0])) {
            return self.emit(Native { masking: Masking::None, ..native }, result, sources);
        }
        kept.filter(|&kept| self.packer.known(kept) == Some(0))?;
        self.emit(Native { masking: Masking::Zero, ..native }, result, &args[1..])
    }
}
