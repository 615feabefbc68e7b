//! Writes instructions one after another, for whoever lowers something to the IR.

use crate::{
    Access, Binary, Condition, Conversion, Detail, Flags, Inst, Native, Op, Param, Results, Signature, Type, Value,
};

/// A place where instructions are appended. Nothing is simplified on the way.
pub trait Build {
    fn add(&mut self, inst: Inst) -> Value;

    fn leaf(&mut self, op: Op, ty: Type) -> Value;

    fn inst(&self, value: Value) -> &Inst;

    fn ty(&self, value: Value) -> Type {
        self.inst(value).ty
    }

    fn all_are(&self, values: &[Value], ty: Type) -> bool {
        values.iter().all(|&value| self.ty(value) == ty)
    }

    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.add(Inst::new(op, ty, args))
    }

    /// An instruction of the target, and what takes its results if it has several.
    fn native(&mut self, native: Native, results: &[Type], args: &[Value]) -> Results {
        let mut inst = Inst::new(Op::Native(native), Type::Void, args);
        if let &[ty] = results {
            return Results::from_slice(&[self.add(Inst { ty, ..inst })]);
        } else if !results.is_empty() {
            let results = results.iter().copied().map(Param::plain).collect();
            inst = inst.with_detail(Detail::Call(Signature { results, ..Signature::default() }));
        }
        let inst = self.add(inst);
        (0..).zip(results).map(|(index, &ty)| self.emit(Op::Result(index), ty, &[inst])).collect()
    }

    /// A scalar, or a vector with this in every lane.
    fn constant(&mut self, ty: Type, bits: u128) -> Value {
        let lane = self.leaf(Inst::constant(ty.lane(), bits).op, ty.lane());
        self.splat(lane, ty)
    }

    /// Repeats a scalar as often as `shape` has lanes.
    fn splat(&mut self, value: Value, shape: Type) -> Value {
        match (self.ty(value), shape) {
            (Type::Scalar(lane), Type::Vector(_, count)) => {
                self.emit(Op::Concat, Type::Vector(lane, count), &vec![value; count.into()])
            }
            _ => value,
        }
    }

    /// A scalar is its own lane.
    fn lane(&mut self, value: Value, index: u32) -> Value {
        let ty = self.ty(value);
        if !ty.is_vector() {
            return value;
        }
        let index = self.constant(Type::I32, index.into());
        self.emit(Op::ExtractLane, ty.lane(), &[value, index])
    }

    fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(op), self.ty(left), &[left, right])
    }

    fn binary_with(&mut self, op: Binary, left: Value, bits: u128) -> Value {
        let right = self.constant(self.ty(left), bits);
        self.binary(op, left, right)
    }

    fn compare(&mut self, condition: Condition, left: Value, right: Value) -> Value {
        let ty = self.ty(left);
        let truth = if ty.is_vector() { Type::I1.repeated(ty.lanes()) } else { Type::I1 };
        self.emit(Op::Compare(condition), truth, &[left, right])
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    fn convert(&mut self, conversion: Conversion, value: Value, to: Type) -> Value {
        if self.ty(value) == to { value } else { self.emit(Op::Convert(conversion), to, &[value]) }
    }

    /// An integer at another width.
    fn resize(&mut self, value: Value, to: Type, extension: Conversion) -> Value {
        self.convert(if self.ty(value).bits() > to.bits() { Conversion::Truncate } else { extension }, value, to)
    }

    /// An address plus a number of bytes.
    fn displaced(&mut self, address: Value, offset: u128, flags: Flags) -> Value {
        let &Inst { op, ty, .. } = self.inst(address);
        match (op, ty.lane().signed(offset) as i64) {
            (_, 0) => address,
            (Op::Address(symbol, addend), bytes) => self.leaf(Op::Address(symbol, addend.wrapping_add(bytes)), ty),
            _ => {
                let offset = self.constant(ty, offset);
                self.add(Inst::new(Op::Offset, ty, &[address, offset]).with_flags(flags))
            }
        }
    }

    fn load_at(&mut self, base: Value, offset: u64, ty: Type, access: Access) -> Value {
        let address = self.displaced(base, offset.into(), Flags::IN_BOUNDS);
        self.emit(Op::Load(access.at_offset(offset)), ty, &[address])
    }

    fn store_at(&mut self, base: Value, offset: u64, value: Value, access: Access) {
        let address = self.displaced(base, offset.into(), Flags::IN_BOUNDS);
        self.emit(Op::Store(access.at_offset(offset)), Type::Void, &[address, value]);
    }
}
