//! The choice of an instruction by its opcode, and the instructions that only compute.
//!
//! A constant expression is such an instruction with its operands in brackets, and is built in the same way.

use super::{Builder, Mode, Parts, one, shaped};
use crate::constants::{flags, lanes};
use crate::cursor::{Result, decimal, show};
use crate::types::Ty;
use ir::{Attributes, Binary, Condition, Conversion, Detail, Flags, FloatCondition, Inst, Op, Type, Unary, Value};
use std::ops::Range;

impl Builder<'_> {
    pub(super) fn instruction(&mut self) -> Result<Parts> {
        let start = self.cursor;
        let nothing = |()| Parts::new();
        match self.cursor.word() {
            b"load" => self.load(),
            b"store" => self.store().map(nothing),
            b"alloca" => self.alloca().map(one),
            b"fence" => self.fence(),
            b"cmpxchg" => self.compare_exchange(),
            b"atomicrmw" => self.atomic_update().map(one),
            b"va_arg" => self.va_arg().map(one),
            b"call" => self.call(Flags::empty()),
            b"tail" => self.cursor.expect_word("call").and_then(|()| self.call(Flags::TAIL)),
            b"musttail" => self.cursor.expect_word("call").and_then(|()| self.call(Flags::TAIL | Flags::MUST_TAIL)),
            b"notail" => self
                .cursor
                .expect_word("call")
                .and_then(|()| self.call_with(Flags::empty(), Attributes::NOT_TAIL_CALLED)),
            b"phi" => self.phi(),
            b"br" => self.branch().map(nothing),
            b"switch" => self.switch().map(nothing),
            b"indirectbr" => self.indirect_branch(),
            b"ret" => self.ret(),
            b"unreachable" => Ok(self.effect(Op::Unreachable, &[])),
            opcode @ (b"invoke" | b"landingpad" | b"resume" | b"callbr") => self.unwinding(opcode),
            b"" => start.expected("an instruction"),
            opcode => self.computation(opcode, false),
        }
    }

    /// An instruction with no result.
    pub(super) fn effect(&mut self, op: Op, args: &[Value]) -> Parts {
        self.emit(op, Type::Void, args);
        Parts::new()
    }

    pub(super) fn expression(&mut self) -> Result<Parts> {
        if !self.cursor.peek().is_ascii_lowercase() {
            return self.cursor.expected("a value");
        }
        let opcode = self.cursor.word();
        let parts = self.computation(opcode, true)?;
        self.cursor.expect(b')')?;
        Ok(parts)
    }

    fn computation(&mut self, opcode: &[u8], is_constant: bool) -> Result<Parts> {
        let flags = flags(&mut self.cursor)?;
        let predicate = if matches!(opcode, b"icmp" | b"fcmp") { self.cursor.word() } else { b"" };
        if is_constant {
            self.cursor.expect(b'(')?;
        }
        if let [b'i', digits @ ..] = self.cursor.peek_word()
            && let Some(bits @ 129..) = decimal(digits)
            && opcode != b"getelementptr"
        {
            return self.wide_computation(opcode, bits as u32);
        }
        let value = match opcode {
            b"getelementptr" => self.element_address(flags)?,
            b"icmp" | b"fcmp" => {
                let op = if opcode == b"icmp" { condition(predicate) } else { float_condition(predicate) };
                let Some(op) = op else { return self.cursor.fail(format!("`{}` is no comparison", show(predicate))) };
                let (ty, args) = self.pair(is_constant, opcode == b"fcmp")?;
                self.emit(op, shaped(Type::I1, ty), &args)
            }
            b"fneg" => {
                let value = self.typed_value()?;
                self.require(self.ty(value).lane().is_float(), WRONG_TYPES)?;
                self.unary(Unary::FNeg, value)
            }
            b"select" => return self.choice(),
            b"freeze" => return Ok(self.typed_parts()?.1.into_iter().map(|part| self.frozen(part)).collect()),
            b"extractvalue" | b"insertvalue" => return self.aggregate_part(opcode == b"insertvalue"),
            b"extractelement" | b"insertelement" => self.vector_lane(opcode == b"insertelement")?,
            b"shufflevector" => self.shuffle()?,
            b"ptrtoint" | b"ptrtoaddr" | b"inttoptr" => return self.cast(None),
            _ => match (binary(opcode), conversion(opcode)) {
                (Some(op), _) => {
                    let (ty, args) = self.pair(is_constant, opcode[0] == b'f')?;
                    self.add(Inst::new(Op::Binary(op), ty, &args).with_flags(flags))
                }
                (_, Some(conversion)) => return self.cast(Some(conversion)),
                _ => return self.cursor.fail(format!("`{}` is not an instruction that Candor knows", show(opcode))),
            },
        };
        Ok(one(value))
    }

    /// Two operands of one type, which only a constant expression repeats.
    fn pair(&mut self, is_constant: bool, is_float: bool) -> Result<(Type, [Value; 2])> {
        let left = self.typed_value()?;
        let ty = self.ty(left);
        self.cursor.expect(b',')?;
        if is_constant {
            self.module.types.parse(&mut self.cursor)?;
        }
        self.require(ty.lane().is_float() == is_float, WRONG_TYPES)?;
        Ok((ty, [left, self.value(ty)?]))
    }

    /// `None` stands for a cast to or from a pointer, which may widen or narrow.
    fn cast(&mut self, conversion: Option<Conversion>) -> Result<Parts> {
        use Conversion::*;
        let value = self.typed_value()?;
        self.cursor.expect_word("to")?;
        let (from, to) = match (self.module.types.parse(&mut self.cursor)?, conversion) {
            (Ty::Value(to), _) => (self.ty(value), to),
            (to, Some(ZeroExtend | SignExtend)) => {
                return self.wide_resize(&[value], &to, conversion == Some(SignExtend));
            }
            _ => return self.cursor.fail(WRONG_TYPES),
        };
        let change = to.lane().bits().cmp(&from.lane().bits());
        let fits = match (conversion, from.lane().is_int(), to.lane().is_int()) {
            (Some(Bitcast), ..) => from.bits() == to.bits(),
            _ if shaped(to.lane(), from) != to => false,
            (Some(Truncate), true, true) => change.is_lt(),
            (Some(ZeroExtend | SignExtend), true, true) => change.is_gt(),
            (Some(FloatResize), false, false) => change.is_ne(),
            (Some(FloatToSigned | FloatToUnsigned), false, true) | (None, true, true) => true,
            (Some(SignedToFloat | UnsignedToFloat), true, false) => true,
            _ => false,
        };
        self.require(fits, WRONG_TYPES)?;
        Ok(one(match conversion {
            Some(conversion) => self.convert(conversion, value, to),
            None => self.resize(value, to, ZeroExtend),
        }))
    }

    fn choice(&mut self) -> Result<Parts> {
        let condition = self.typed_value()?;
        self.cursor.expect(b',')?;
        let (ty, if_true) = self.typed_parts()?;
        self.cursor.expect(b',')?;
        self.module.types.parse(&mut self.cursor)?;
        let if_false = self.operand(&ty)?;
        let fits = |&part: &Value| [Type::I1, shaped(Type::I1, self.ty(part))].contains(&self.ty(condition));
        self.require(if_true.iter().all(fits), WRONG_TYPES)?;
        Ok(if_true.into_iter().zip(if_false).map(|(a, b)| self.select(condition, a, b)).collect())
    }

    /// A value that all its uses agree on, which one that may break a promise is not.
    fn frozen(&mut self, value: Value) -> Value {
        if self.inst(value).op == Op::Undef {
            return self.constant(self.ty(value), 0);
        }
        if self.mode != Mode::Ghost && self.inst(value).op.is_pure() {
            self.function.body.code[value].flags = Flags::empty();
        }
        value
    }

    fn aggregate_part(&mut self, is_insertion: bool) -> Result<Parts> {
        let (ty, mut parts) = self.typed_parts()?;
        if !is_insertion {
            return Ok(Parts::from_slice(&parts[self.indexed(&ty)?]));
        }
        self.cursor.expect(b',')?;
        let new = self.typed_parts()?.1;
        let old = &mut parts[self.indexed(&ty)?];
        self.require(old.iter().map(|&it| self.ty(it)).eq(new.iter().map(|&it| self.ty(it))), WRONG_TYPES)?;
        old.copy_from_slice(&new);
        Ok(parts)
    }

    /// Reads indices into an aggregate, and gives the flattened fields that they select.
    fn indexed(&mut self, aggregate: &Ty) -> Result<Range<usize>> {
        let (types, mut ty, mut first) = (self.module.types, aggregate, 0);
        while self.cursor.eat_operand_comma() {
            let index = self.cursor.number()?;
            let (skipped, part) = match (ty, types.as_struct(ty)) {
                (Ty::Array(count, element), _) if index < *count => (index * types.layout(element).values, &**element),
                (_, Some(definition)) if index < definition.fields.len() as u64 => {
                    let (before, rest) = definition.fields.split_at(index as usize);
                    (before.iter().map(|field| types.layout(field).values).sum(), &rest[0])
                }
                _ => return self.cursor.fail("the index selects no part of the type"),
            };
            (first, ty) = (first + skipped as usize, part);
        }
        Ok(first..first + types.layout(ty).values as usize)
    }

    fn vector_lane(&mut self, is_insertion: bool) -> Result<Value> {
        let vector = self.typed_value()?;
        let lane = if is_insertion { Some(self.next_value()?) } else { None };
        let (index, ty) = (self.next_value()?, self.ty(vector));
        let fits = ty.is_vector() && self.ty(index).is_int() && lane.is_none_or(|lane| self.ty(lane) == ty.lane());
        self.require(fits, WRONG_TYPES)?;
        Ok(match lane {
            Some(lane) => self.emit(Op::InsertLane, ty, &[vector, lane, index]),
            None => self.emit(Op::ExtractLane, ty.lane(), &[vector, index]),
        })
    }

    fn shuffle(&mut self) -> Result<Value> {
        let args = [self.typed_value()?, self.next_value()?];
        self.cursor.expect(b',')?;
        let (ty, mask) = (self.ty(args[0]), self.module.types.parse_value(&mut self.cursor)?);
        let lanes = lanes(&mut self.cursor, mask, |cursor| {
            cursor.expect_word("i32")?;
            if cursor.eat_word("undef") || cursor.eat_word("poison") {
                return Ok(None);
            }
            match cursor.number()? {
                index if index < u64::from(2 * ty.lanes()) => Ok(Some(index as u16)),
                _ => cursor.fail("the mask selects a lane that does not exist"),
            }
        })?;
        let lanes = lanes.unwrap_or_else(|| {
            let is_zero = self.cursor.word() == b"zeroinitializer";
            vec![is_zero.then_some(0); mask.lanes() as usize]
        });
        self.require(ty.is_vector() && mask.is_vector() && ty == self.ty(args[1]), WRONG_TYPES)?;
        Ok(self.add(Inst::new(Op::Shuffle, shaped(ty.lane(), mask), &args).with_detail(Detail::Lanes(lanes))))
    }

    pub(super) fn unary(&mut self, op: Unary, value: Value) -> Value {
        self.emit(Op::Unary(op), self.ty(value), &[value])
    }

    pub(super) fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(op), self.ty(left), &[left, right])
    }

    pub(super) fn binary_with(&mut self, op: Binary, left: Value, bits: u128) -> Value {
        let right = self.constant(self.ty(left), bits);
        self.binary(op, left, right)
    }

    pub(super) fn compare(&mut self, condition: Condition, left: Value, right: Value) -> Value {
        self.emit(Op::Compare(condition), shaped(Type::I1, self.ty(left)), &[left, right])
    }

    pub(super) fn compare_with(&mut self, condition: Condition, left: Value, bits: u128) -> Value {
        let right = self.constant(self.ty(left), bits);
        self.compare(condition, left, right)
    }

    pub(super) fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    pub(super) fn convert(&mut self, conversion: Conversion, value: Value, to: Type) -> Value {
        if self.ty(value) == to { value } else { self.emit(Op::Convert(conversion), to, &[value]) }
    }

    /// An integer at another width.
    pub(super) fn resize(&mut self, value: Value, to: Type, extension: Conversion) -> Value {
        self.convert(if self.ty(value).bits() > to.bits() { Conversion::Truncate } else { extension }, value, to)
    }
}

pub(super) const WRONG_TYPES: &str = "the operands' types do not suit the operation";

fn binary(opcode: &[u8]) -> Option<Binary> {
    Some(match opcode {
        b"add" => Binary::Add,
        b"sub" => Binary::Sub,
        b"mul" => Binary::Mul,
        b"sdiv" => Binary::SDiv,
        b"udiv" => Binary::UDiv,
        b"srem" => Binary::SRem,
        b"urem" => Binary::URem,
        b"and" => Binary::And,
        b"or" => Binary::Or,
        b"xor" => Binary::Xor,
        b"shl" => Binary::Shl,
        b"lshr" => Binary::LShr,
        b"ashr" => Binary::AShr,
        b"fadd" => Binary::FAdd,
        b"fsub" => Binary::FSub,
        b"fmul" => Binary::FMul,
        b"fdiv" => Binary::FDiv,
        b"frem" => Binary::FRem,
        _ => return None,
    })
}

fn conversion(opcode: &[u8]) -> Option<Conversion> {
    Some(match opcode {
        b"trunc" => Conversion::Truncate,
        b"zext" => Conversion::ZeroExtend,
        b"sext" => Conversion::SignExtend,
        b"fptrunc" | b"fpext" => Conversion::FloatResize,
        b"fptosi" => Conversion::FloatToSigned,
        b"fptoui" => Conversion::FloatToUnsigned,
        b"sitofp" => Conversion::SignedToFloat,
        b"uitofp" => Conversion::UnsignedToFloat,
        b"bitcast" => Conversion::Bitcast,
        _ => return None,
    })
}

fn condition(predicate: &[u8]) -> Option<Op> {
    Some(Op::Compare(match predicate {
        b"eq" => Condition::Eq,
        b"ne" => Condition::Ne,
        b"slt" => Condition::SLt,
        b"sle" => Condition::SLe,
        b"sgt" => Condition::SGt,
        b"sge" => Condition::SGe,
        b"ult" => Condition::ULt,
        b"ule" => Condition::ULe,
        b"ugt" => Condition::UGt,
        b"uge" => Condition::UGe,
        _ => return None,
    }))
}

fn float_condition(predicate: &[u8]) -> Option<Op> {
    /// In the order of the bits of their outcomes.
    const PREDICATES: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
        "true",
    ];
    let outcomes = PREDICATES.iter().position(|known| known.as_bytes() == predicate)?;
    Some(Op::FloatCompare(FloatCondition::from_bits_truncate(outcomes as u8)))
}
