//! Operands: names, literals, and constants that take instructions to build.

use super::names::Local;
use super::{Builder, FarUse, Mode, Parts, one};
use crate::constants::{Elements, literal};
use crate::cursor::{Result, show, unescape};
use crate::types::Ty;
use ir::{Inst, Op, Symbol, Type, Value};

impl Builder<'_> {
    /// A scalar, or a vector with this in every lane.
    pub(super) fn constant(&mut self, ty: Type, bits: u128) -> Value {
        let lane = self.leaf(Inst::constant(ty.lane(), bits).op, ty.lane());
        self.splat(lane, ty)
    }

    /// Repeats a scalar as often as `shape` has lanes.
    pub(super) fn splat(&mut self, value: Value, shape: Type) -> Value {
        match (self.ty(value), shape) {
            (Type::Scalar(lane), Type::Vector(_, count)) => {
                self.emit(Op::Concat, Type::Vector(lane, count), &vec![value; count.into()])
            }
            _ => value,
        }
    }

    pub(super) fn address(&mut self, symbol: Symbol) -> Value {
        match self.module.symbols.is_thread_local[symbol] {
            true => self.emit(Op::ThreadLocal(symbol), self.pointer(), &[]),
            false => self.leaf(Op::Address(symbol, 0), self.pointer()),
        }
    }

    /// A scalar or a vector, after its type.
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.module.types.parse_value(&mut self.cursor)?;
        self.value(ty)
    }

    /// As [`Builder::typed_value`], after a comma.
    pub(super) fn next_value(&mut self) -> Result<Value> {
        self.cursor.expect(b',')?;
        self.typed_value()
    }

    pub(super) fn typed_address(&mut self) -> Result<Value> {
        let address = self.typed_value()?;
        self.require(self.ty(address) == self.pointer(), "expected a pointer")?;
        Ok(address)
    }

    /// Anything, after its type.
    pub(super) fn typed_parts(&mut self) -> Result<(Ty, Parts)> {
        let ty = self.module.types.parse(&mut self.cursor)?;
        let parts = self.operand(&ty)?;
        Ok((ty, parts))
    }

    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        let start = self.cursor;
        let value = if self.cursor.peek() == b'%' {
            self.named()?.first().copied()
        } else if !ty.is_vector()
            && let Some(bits) = literal(&mut self.cursor, ty)?
        {
            Some(self.constant(ty, bits))
        } else if let Some(symbol) = self.module.symbols.address(&mut self.cursor)? {
            Some(self.address(symbol))
        } else {
            self.compound(&Ty::Value(ty))?.first().copied()
        };
        value.filter(|&value| self.ty(value) == ty).map_or_else(|| start.fail(MISMATCH), Ok)
    }

    pub(super) fn operand(&mut self, ty: &Ty) -> Result<Parts> {
        if let &Ty::Value(ty) = ty {
            return self.value(ty).map(one);
        }
        let start = self.cursor;
        let fields = self.module.types.flatten(ty, &start)?;
        let parts = if start.peek() == b'%' { self.named()? } else { self.compound(ty)? };
        let fits = parts.iter().map(|&part| self.ty(part)).eq(fields.iter().map(|field| field.1));
        if fits { Ok(parts) } else { start.fail(MISMATCH) }
    }

    #[inline]
    fn named(&mut self) -> Result<Parts> {
        let offset = self.cursor.offset();
        let name = self.cursor.name(b'%')?;
        let Some(Local::Values { start, count }) = self.names.get(name) else {
            return self.cursor.fail(format!("`%{}` is not a value that is defined before this use", show(name)));
        };
        let parts = &self.parts[start as usize..][..count as usize];
        for &part in parts {
            if let Some(definition) = self.function.body.code.block_of(part)
                && definition != self.block
                && self.mode != Mode::Ghost
            {
                self.far_uses.push(FarUse { definition, user: self.block, offset });
            }
        }
        Ok(if let &[only] = parts { one(only) } else { Parts::from_slice(parts) })
    }

    /// A value, made by `make`, for each field of a type.
    pub(super) fn filled(&mut self, ty: &Ty, make: impl Fn(&mut Self, Type) -> Value) -> Result<Parts> {
        Ok(self.module.types.flatten(ty, &self.cursor)?.iter().map(|field| make(self, field.1)).collect())
    }

    pub(super) fn undefined(&mut self, ty: Type) -> Value {
        self.leaf(Op::Undef, ty)
    }

    /// A constant that is neither a scalar literal nor an address.
    fn compound(&mut self, ty: &Ty) -> Result<Parts> {
        self.depth = self.cursor.deeper(self.depth)?;
        let parts = if self.cursor.eat_word("undef") || self.cursor.eat_word("poison") {
            self.filled(ty, Self::undefined)?
        } else if self.cursor.eat_word("zeroinitializer") {
            self.filled(ty, |this, ty| this.constant(ty, 0))?
        } else if let &Ty::Wide(bits) = ty {
            self.wide_constant(bits).map_or_else(|| self.cursor.expected("an integer"), Ok)?
        } else if self.cursor.eat_word("c") {
            unescape(self.cursor.quoted()?).iter().map(|&byte| self.constant(Type::I8, byte.into())).collect()
        } else if let Some(elements) = Elements::open(&mut self.cursor) {
            self.elements(elements, ty)?
        } else if let &Ty::Value(shape) = ty
            && self.cursor.eat_word("splat")
        {
            self.cursor.expect(b'(')?;
            let lane = self.typed_value()?;
            self.cursor.expect(b')')?;
            one(self.splat(lane, shape))
        } else {
            self.expression()?
        };
        self.depth -= 1;
        Ok(parts)
    }

    fn elements(&mut self, mut elements: Elements, ty: &Ty) -> Result<Parts> {
        let mut parts = Parts::new();
        while elements.next(&mut self.cursor)? {
            parts.extend(self.typed_parts()?.1);
        }
        let &Ty::Value(ty) = ty else { return Ok(parts) };
        let fits = parts.len() == ty.lanes() as usize && parts.iter().all(|&lane| self.ty(lane) == ty.lane());
        self.require(ty.is_vector() && fits, MISMATCH)?;
        Ok(one(self.emit(Op::Concat, ty, &parts)))
    }
}

const MISMATCH: &str = "the operand does not have the type that is written before it";
