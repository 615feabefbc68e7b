//! Computes any operation on any type with legal instructions alone.

use super::{
    Action, Query, Rules, atomics, definitions, expand, halves, lanes, library, memory, packed, placeholder, widen,
};
use crate::Context;
use cranelift_entity::SecondaryMap;
use ir::{Args, Binary, Bits, Condition, Conversion, Error, Flags, Op, Type};
use mir::{Constraint, Editor, Inst, InstId, Loc, Operand, Slot, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How values of a type are held.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Register,
    /// In the low bits of this wider integer. The bits above are undefined.
    Widened(Type),
    /// As two integers of this type, the low one first.
    Halves(Type),
    /// In one vector register, as this carrier.
    Packed(Type),
    Lanes,
}

/// Writes legal instructions, and knows what each value is made of.
pub(super) struct Builder<'a> {
    pub function: Editor<'a>,
    pub context: &'a Context<'a>,
    pub rules: Rules<'a>,
    /// New instructions go before this one, with this position.
    pub cursor: InstId,
    pub loc: Option<Loc>,
    /// A placeholder after the entry block's leaves.
    pub leaves_end: InstId,
    /// The value that took over from one whose definition was rebuilt.
    pub replaced: SecondaryMap<Value, Option<Value>>,
    pub parts: FxHashMap<Value, Args>,
    pub carriers: packed::Carriers,
    pub constants: FxHashMap<Value, u128>,
    pub leaves: FxHashMap<(Op, Type), Value>,
    /// Each phi of the input, with the phis of its parts if it has any.
    pub phis: Vec<(InstId, Vec<InstId>)>,
    /// The instructions that were added, in order.
    pub added: Vec<InstId>,
    /// Memory through which bits pass between types that no instruction converts.
    pub scratch: Option<Slot>,
    pub lost_edges: bool,
    pub error: Option<Error>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(mut function: Editor<'a>, context: &'a Context<'a>, rules: Rules<'a>) -> Self {
        let (mut constants, mut leaves, mut last_leaf) = (FxHashMap::default(), FxHashMap::default(), None);
        let code = function.code();
        let entry = code.entry();
        for inst in code.insts(entry) {
            let (mir::Op::Generic(op), Some(value)) = (code[inst].op, definitions(&code[inst]).next()) else { break };
            if !op.is_leaf() {
                break;
            }
            let ty = function.values[value].ty;
            if let Op::Const(bits) = op {
                constants.insert(value, bits.get());
            }
            if rules.has(ty) {
                leaves.insert((op, ty), value);
            }
            last_leaf = Some(inst);
        }
        let leaves_end = match last_leaf {
            Some(leaf) => function.insert_after(leaf, placeholder()),
            None => function.insert_first(entry, placeholder()),
        };
        Builder {
            function,
            context,
            rules,
            cursor: leaves_end,
            loc: None,
            leaves_end,
            replaced: SecondaryMap::new(),
            parts: FxHashMap::default(),
            carriers: packed::Carriers::default(),
            constants,
            leaves,
            phis: Vec::new(),
            added: Vec::new(),
            scratch: None,
            lost_edges: false,
            error: None,
        }
    }

    pub(super) fn shape(&self, ty: Type) -> Shape {
        match ty.bits() {
            _ if self.rules.has(ty) => Shape::Register,
            _ if ty.is_vector() => self.rules.carrier_of(ty).map_or(Shape::Lanes, Shape::Packed),
            bits @ (64 | 128) => Shape::Halves(Type::int(bits / 2)),
            _ => Shape::Widened(wider(ty)),
        }
    }

    pub(super) fn compute(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        if let Some(value) = self.fold(op, ty, args) {
            return value;
        }
        match op {
            Op::Const(_) | Op::Undef | Op::Slot(_) => return self.leaf(op, ty),
            Op::Load(access) => return memory::load(self, ty, args[0], access),
            Op::Atomic(update, access) => return atomics::update(self, update, access, args[0], args[1]),
            Op::CompareExchange(access) => return atomics::compare_exchange(self, access, args[0], args[1], args[2]),
            Op::Concat => return lanes::reinterpret(self, args, ty),
            Op::Native(native) => {
                return packed::native(self, native, ty, args).unwrap_or_else(|| widen::refuse(self, op, ty));
            }
            Op::Convert(Conversion::Bitcast) if ty.is_vector() || self.ty(args[0]).is_vector() => {
                return lanes::reinterpret(self, args, ty);
            }
            _ => {}
        }
        let argument = args.last().map_or(Type::Void, |&last| self.ty(last));
        if ty.is_vector() || args.iter().any(|&arg| self.ty(arg).is_vector()) {
            return packed::packed(self, op, ty, args).unwrap_or_else(|| lanes::by_lanes(self, op, ty, args));
        }
        match (op, self.shape(ty), self.shape(argument)) {
            (_, Shape::Register, Shape::Register) => {}
            (Op::Expect | Op::IsConstant | Op::ObjectSize { .. }, ..) => return expand::expand(self, op, ty, args),
            (Op::Convert(Conversion::Bitcast), ..) => return memory::through_memory(self, args[0], ty),
            (_, Shape::Widened(_), _) | (_, _, Shape::Widened(_)) => return widen::widen(self, op, ty, args),
            _ => return halves::by_halves(self, op, ty, args),
        }
        let is_rotation = args.len() == 3 && args[0] == args[1];
        match self.rules.action(Query { op, ty, argument, is_rotation, features: self.rules.features }) {
            Action::Legal => self.define(op, ty, args),
            Action::Widen => widen::widen(self, op, ty, args),
            Action::Promote => widen::promote(self, op, ty, args),
            Action::Expand => expand::expand(self, op, ty, args),
            Action::Library => library::library(self, op, ty, args),
        }
    }

    /// Parts are often zero or constant, and most of an expansion then falls away.
    fn fold(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        use Binary::*;
        let known: SmallVec<[_; 3]> = args.iter().map(|&arg| self.known(arg)).collect();
        if !args.is_empty() && known.iter().all(Option::is_some) {
            let typed: SmallVec<[_; 3]> =
                args.iter().map(|&arg| self.ty(arg)).zip(known.iter().flatten().copied()).collect();
            if let Some(bits) = ir::eval::fold(op, ty, Flags::empty(), &typed) {
                return Some(self.constant(ty, bits));
            }
        }
        match (op, &known[..]) {
            (Op::Convert(_), _) if self.ty(args[0]) == ty => Some(args[0]),
            (Op::Binary(Add | Sub | Or | Xor | Shl | LShr | AShr) | Op::Offset, [_, Some(0)]) => Some(args[0]),
            (Op::Binary(And | Mul | UMulHigh | Shl | LShr | AShr), [Some(0), _]) => Some(args[0]),
            (Op::Binary(Add | Or | Xor), [Some(0), _]) => Some(args[1]),
            (Op::Binary(And | Mul | UMulHigh), [_, Some(0)]) => Some(args[1]),
            (Op::Binary(And), &[_, Some(mask)]) if mask == ty.truncate(u128::MAX) => Some(args[0]),
            (Op::Compare(Condition::ULt), [_, Some(0)]) => Some(self.constant(ty, 0)),
            (Op::Compare(Condition::ULt), _) if args[0] == args[1] && ty == Type::I1 => Some(self.constant(ty, 0)),
            (Op::Select, &[Some(condition), ..]) => Some(args[if condition == 0 { 2 } else { 1 }]),
            (Op::Select, _) if args[1] == args[2] => Some(args[1]),
            _ => None,
        }
    }

    fn leaf(&mut self, op: Op, ty: Type) -> Value {
        if let Some(&value) = self.leaves.get(&(op, ty)) {
            return value;
        }
        let value = match (self.shape(ty), op) {
            (Shape::Register, _) => {
                let value = self.fresh(ty);
                let inst = Inst::new(mir::Op::Generic(op), &[Operand::def(value)]);
                self.added.push(self.function.insert_before(self.leaves_end, inst));
                value
            }
            (Shape::Halves(half), Op::Const(bits)) => {
                let halves = [self.constant(half, bits.get()), self.constant(half, bits.get() >> half.bits())];
                self.made_of(ty, &halves)
            }
            (Shape::Widened(wide), _) => {
                let wide = self.leaf(op, wide);
                self.made_of(ty, &[wide])
            }
            _ => self.assemble(ty, &mut |this, part| this.leaf(op, part)),
        };
        if let Op::Const(bits) = op {
            self.constants.insert(value, bits.get());
        }
        self.leaves.insert((op, ty), value);
        value
    }

    /// A value of any type, from registers that `register` makes, lowest first.
    pub(super) fn assemble(&mut self, ty: Type, register: &mut dyn FnMut(&mut Self, Type) -> Value) -> Value {
        let (part, count) = match self.shape(ty) {
            Shape::Register => return register(self, ty),
            Shape::Widened(part) | Shape::Packed(part) => (part, 1),
            Shape::Halves(half) => (half, 2),
            Shape::Lanes => (ty.lane(), ty.lanes()),
        };
        let parts: Args = (0..count).map(|_| self.assemble(part, register)).collect();
        self.made_of(ty, &parts)
    }

    /// The registers that hold a value, lowest first, each with the type of the bits that it gives. The last ones
    /// of a widened integer may give none, and have the type `Void`.
    pub(super) fn registers(&self, value: Value) -> SmallVec<[(Value, Type); 4]> {
        let ty = self.ty(value);
        let Some(parts) = self.parts.get(&value) else { return smallvec::smallvec![(value, ty)] };
        let mut registers: SmallVec<[(Value, Type); 4]> = parts.iter().flat_map(|&part| self.registers(part)).collect();
        if let Shape::Widened(_) = self.shape(ty) {
            let mut left = ty.bits();
            for (_, part) in &mut registers {
                let bits = left.min(part.bits());
                *part = if bits == 0 { Type::Void } else { Type::int(bits) };
                left -= bits;
            }
        }
        registers
    }

    pub(super) fn made_of(&mut self, ty: Type, parts: &[Value]) -> Value {
        let value = self.fresh(ty);
        self.parts.insert(value, Args::from_slice(parts));
        value
    }

    /// Writes an instruction that is known to be legal.
    pub(super) fn define(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.fresh(ty);
        self.write(op, &[value], args);
        value
    }

    pub(super) fn write(&mut self, op: Op, results: &[Value], args: &[Value]) -> InstId {
        let mut inst = Inst { loc: self.loc, ..Inst::new(mir::Op::Generic(op), &[]) };
        inst.operands.extend(results.iter().copied().map(Operand::def).chain(args.iter().copied().map(Operand::using)));
        let inst = self.function.insert_before(self.cursor, inst);
        self.added.push(inst);
        inst
    }

    /// Makes the instruction at the cursor, which ends its block, this one.
    pub(super) fn terminate(&mut self, op: mir::Op, args: &[Value]) {
        let operands = args.iter().copied().map(Operand::using).collect();
        self.function[self.cursor] = Inst { operands, loc: self.loc, ..Inst::new(op, &[]) };
    }

    pub(super) fn unsupported(&mut self, op: Op, ty: Type) {
        let name = &self.context.unit.symbols[self.function.symbol].name;
        self.error.get_or_insert_with(|| Error::new(format!("in `{name}`: this target has no {op:?} on {ty}")));
    }

    pub(super) fn fresh(&mut self, ty: Type) -> Value {
        self.function.add_value(ty, Constraint::Type)
    }

    pub(super) fn ty(&self, value: Value) -> Type {
        self.function.values[value].ty
    }

    pub(super) fn pointer(&self) -> Type {
        self.context.unit.arch.pointer()
    }

    pub(super) fn known(&self, value: Value) -> Option<u128> {
        self.constants.get(&value).copied()
    }

    pub(super) fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.leaf(Op::Const(Bits::new(ty.truncate(bits))), ty)
    }

    pub(super) fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.compute(Op::Binary(op), self.ty(a), &[a, b])
    }

    pub(super) fn with_constant(&mut self, op: Binary, a: Value, b: impl Into<u128>) -> Value {
        let b = self.constant(self.ty(a), b.into());
        self.binary(op, a, b)
    }

    pub(super) fn not(&mut self, value: Value) -> Value {
        self.with_constant(Binary::Xor, value, u128::MAX)
    }

    pub(super) fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        self.compute(Op::Compare(condition), Type::I1, &[a, b])
    }

    pub(super) fn compare_with(&mut self, condition: Condition, a: Value, b: u128) -> Value {
        let b = self.constant(self.ty(a), b);
        self.compare(condition, a, b)
    }

    pub(super) fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.compute(Op::Select, self.ty(then), &[condition, then, otherwise])
    }

    pub(super) fn convert(&mut self, conversion: Conversion, value: Value, ty: Type) -> Value {
        self.compute(Op::Convert(conversion), ty, &[value])
    }

    /// Extends or truncates an integer.
    pub(super) fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let conversion = match (ty.bits() < self.ty(value).bits(), signed) {
            (true, _) => Conversion::Truncate,
            (false, true) => Conversion::SignExtend,
            (false, false) => Conversion::ZeroExtend,
        };
        self.convert(conversion, value, ty)
    }

    /// A scalar's bits as an integer.
    pub(super) fn bits_of(&mut self, value: Value) -> Value {
        self.convert(Conversion::Bitcast, value, Type::int(self.ty(value).bits()))
    }
}

/// The next of `i32`, `i64` and `i128` that is wider than the type.
pub(super) fn wider(ty: Type) -> Type {
    Type::int((ty.bits() + 1).next_power_of_two().max(32))
}
