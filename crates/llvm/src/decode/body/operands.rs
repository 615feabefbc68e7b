//! Operands, and the instructions that only compute. A constant expression is such an instruction with its operands in
//! brackets, so each may hold the other.

use super::names::Names;
use super::opcodes;
use crate::decode::Module;
use crate::decode::constants::{Elements, flags, lanes, literal, wide_literal};
use crate::decode::cursor::{Cursor, Result, decimal, show, unescape};
use crate::decode::types::{Ty, address_space, is_bfloat};
use crate::syntax::{Atom, Computation, Name, Operand, WRONG_TYPES, suits};
use ir::{Bits, Conversion, Type};
use std::ops::Range;

/// Each method that reads an operand adds it to `operands`.
pub struct Decoder<'a> {
    pub module: &'a Module<'a>,
    pub cursor: Cursor<'a>,
    pub names: Names<'a>,
    pub operands: Vec<Operand>,
    /// How deep in constants the cursor is.
    pub depth: u32,
}

impl<'a> Decoder<'a> {
    pub fn new(module: &'a Module<'a>, cursor: Cursor<'a>, text_length: usize) -> Self {
        Decoder { module, cursor, names: Names::new(text_length / 2 + 256), operands: Vec::new(), depth: 0 }
    }

    pub fn require(&self, holds: bool, message: &str) -> Result<()> {
        if holds { Ok(()) } else { self.cursor.fail(message) }
    }

    #[inline]
    pub fn ty(&mut self) -> Result<Ty> {
        self.module.types.parse(&mut self.cursor)
    }

    #[inline]
    pub fn name(&mut self) -> Result<Name> {
        self.cursor.name(b'%').map(|name| self.names.get(name))
    }

    /// The name of a block.
    pub fn block(&mut self) -> Result<()> {
        self.name().map(|name| self.operands.push(Operand { ty: Ty::Void, atom: Atom::Local(name) }))
    }

    pub fn destination(&mut self) -> Result<()> {
        self.cursor.expect_word("label")?;
        self.block()
    }

    /// Reads a list in square brackets, and gives its length.
    pub fn destinations(&mut self) -> Result<usize> {
        let (first, mut is_first) = (self.operands.len(), true);
        self.cursor.expect(b'[')?;
        while self.cursor.next_item(b']', &mut is_first)? {
            self.destination()?;
        }
        Ok(self.operands.len() - first)
    }

    #[inline]
    pub fn operand(&mut self, ty: Ty) -> Result<()> {
        let atom = if self.cursor.peek() == b'%' { Atom::Local(self.name()?) } else { self.constant(&ty)? };
        self.operands.push(Operand { ty, atom });
        Ok(())
    }

    /// Anything, after its type.
    pub fn typed(&mut self) -> Result<&Ty> {
        let ty = self.ty()?;
        self.operand(ty)?;
        Ok(&self.operands.last().expect("one was added").ty)
    }

    /// A scalar or a vector, after its type.
    #[inline]
    pub fn value(&mut self) -> Result<Type> {
        let ty = self.module.types.parse_value(&mut self.cursor)?;
        self.operand(Ty::Value(ty)).map(|()| ty)
    }

    /// As [`Decoder::value`], after a comma.
    pub fn next_value(&mut self) -> Result<Type> {
        self.cursor.expect(b',')?;
        self.value()
    }

    /// An address that is accessed.
    pub fn address(&mut self) -> Result<()> {
        let space = address_space(self.cursor);
        let ty = self.value()?;
        self.resolve_address(space);
        self.require(ty == self.module.types.pointer, "expected a pointer")
    }

    /// Makes the latest operand an ordinary address, if it is in an address space.
    pub fn resolve_address(&mut self, space: Option<u32>) {
        if let Some(space) = space
            && let Some(offset) = self.operands.pop()
        {
            self.operands.push(Operand { ty: offset.ty.clone(), atom: Atom::InSpace(space, Box::new(offset)) });
        }
    }

    fn constant(&mut self, ty: &Ty) -> Result<Atom> {
        if let &Ty::Value(ty) = ty {
            if !ty.is_vector()
                && let Some(bits) = literal(&mut self.cursor, ty)?
            {
                return Ok(Atom::Literal(Bits::new(bits)));
            }
            if let Some(symbol) = self.module.symbols.address(&mut self.cursor)? {
                return Ok(Atom::Address(symbol));
            }
        }
        self.depth = self.cursor.deeper(self.depth)?;
        let first = self.operands.len();
        let atom = if self.cursor.eat_word("undef") || self.cursor.eat_word("poison") {
            Atom::Undefined
        } else if self.cursor.eat_word("zeroinitializer") {
            Atom::Zero
        } else if let &Ty::Wide(bits) = ty {
            let Some(words) = wide_literal(&mut self.cursor, bits) else { return self.cursor.expected("an integer") };
            Atom::Wide(words.into())
        } else if self.cursor.eat_word("c") {
            Atom::String(unescape(self.cursor.quoted()?).into())
        } else if let Some(mut elements) = Elements::open(&mut self.cursor) {
            while elements.next(&mut self.cursor)? {
                self.typed()?;
            }
            Atom::Elements(self.operands.drain(first..).collect())
        } else if self.cursor.eat_word("splat") {
            self.cursor.expect(b'(')?;
            self.value()?;
            self.cursor.expect(b')')?;
            Atom::Splat(Box::new(self.operands.remove(first)))
        } else if self.cursor.peek().is_ascii_lowercase() {
            let opcode = self.cursor.word();
            let computation = self.computation(opcode, true)?;
            self.cursor.expect(b')')?;
            Atom::Expression(Box::new((computation, self.operands.drain(first..).collect())))
        } else {
            return self.cursor.expected("a value");
        };
        self.depth -= 1;
        Ok(atom)
    }

    /// Reads what follows the opcode.
    pub fn computation(&mut self, opcode: &[u8], is_constant: bool) -> Result<Computation> {
        let flags = flags(&mut self.cursor)?;
        let predicate = if matches!(opcode, b"icmp" | b"fcmp") { self.cursor.word() } else { b"" };
        if is_constant {
            self.cursor.expect(b'(')?;
        }
        if opcode == b"getelementptr" {
            return self.element_address().map(|ty| Computation::ElementAddress(ty, flags));
        }
        if let [b'i', digits @ ..] = self.cursor.peek_word()
            && decimal(digits) > Some(128)
        {
            return self.wide_computation(opcode, predicate);
        }
        let takes_bfloat = is_bfloat(self.cursor);
        let computation = match opcode {
            b"icmp" | b"fcmp" => {
                let op =
                    if opcode == b"icmp" { opcodes::condition(predicate) } else { opcodes::float_condition(predicate) };
                let Some(op) = op else { return self.cursor.fail(format!("`{}` is no comparison", show(predicate))) };
                self.pair(is_constant, opcode == b"fcmp")?;
                Computation::Compare(op)
            }
            b"fneg" => {
                let ty = self.value()?;
                self.require(ty.lane().is_float(), WRONG_TYPES)?;
                Computation::Negate
            }
            b"select" => {
                self.value()?;
                self.cursor.expect(b',')?;
                let ty = self.typed()?.clone();
                self.cursor.expect(b',')?;
                self.ty()?;
                self.operand(ty)?;
                Computation::Select
            }
            b"freeze" => self.typed().map(|_| Computation::Freeze)?,
            b"extractvalue" => {
                let ty = self.typed()?.clone();
                Computation::ExtractValue(self.fields(&ty)?)
            }
            b"insertvalue" => {
                let ty = self.typed()?.clone();
                self.cursor.expect(b',')?;
                self.typed()?;
                Computation::InsertValue(self.fields(&ty)?)
            }
            b"extractelement" | b"insertelement" => self.vector_lane(opcode == b"insertelement")?,
            b"shufflevector" => self.shuffle()?,
            b"ptrtoint" | b"ptrtoaddr" | b"inttoptr" | b"addrspacecast" => self.cast(None)?,
            _ => match (opcodes::binary(opcode), opcodes::conversion(opcode)) {
                (Some(op), _) => self.pair(is_constant, opcode[0] == b'f').map(|()| Computation::Binary(op, flags))?,
                (_, Some(conversion)) => self.cast(Some(conversion))?,
                _ => return self.cursor.fail(format!("`{}` is not an instruction that Candor knows", show(opcode))),
            },
        };
        Ok(match computation {
            Computation::Binary(..) if takes_bfloat => Computation::Bfloat(Box::new(computation), [true, true]),
            Computation::Compare(_) if takes_bfloat => Computation::Bfloat(Box::new(computation), [true, false]),
            _ => computation,
        })
    }

    /// Two operands of one type, which only a constant expression repeats.
    fn pair(&mut self, is_constant: bool, is_float: bool) -> Result<()> {
        let ty = self.value()?;
        self.cursor.expect(b',')?;
        if is_constant {
            self.ty()?;
        }
        self.require(ty.lane().is_float() == is_float, WRONG_TYPES)?;
        self.operand(Ty::Value(ty))
    }

    /// The first operand is an integer of over 128 bits.
    fn wide_computation(&mut self, opcode: &[u8], predicate: &[u8]) -> Result<Computation> {
        let ty = self.typed()?.clone();
        if let Some(conversion) = opcodes::conversion(opcode) {
            self.cursor.expect_word("to")?;
            self.require(!is_bfloat(self.cursor), "converting over 128 bits to `__bf16` is not supported")?;
            return Ok(Computation::Cast(Some(conversion), self.ty()?));
        }
        let computation = match (opcode, opcodes::binary(opcode), opcodes::condition(predicate)) {
            (b"freeze", ..) => return Ok(Computation::Freeze),
            (b"icmp", _, Some(op)) => Computation::Compare(op),
            (_, Some(op), _) => Computation::Binary(op, ir::Flags::empty()),
            _ => return self.cursor.fail(format!("`{}` of over 128 bits is not supported", show(opcode))),
        };
        self.cursor.expect(b',')?;
        let is_fixed_shift = matches!(opcode, b"shl" | b"lshr" | b"ashr") && decimal(self.cursor.peek_word()).is_some();
        self.operand(if is_fixed_shift { Ty::Value(Type::I64) } else { ty }).map(|()| computation)
    }

    fn cast(&mut self, conversion: Option<Conversion>) -> Result<Computation> {
        use Conversion::*;
        let takes_bfloat = is_bfloat(self.cursor);
        let from = self.value()?;
        self.cursor.expect_word("to")?;
        let bfloats = [takes_bfloat, is_bfloat(self.cursor)];
        let to = match (self.ty()?, conversion) {
            (Ty::Value(to), _) => to,
            (to, Some(ZeroExtend | SignExtend | FloatToSigned | FloatToUnsigned)) if !takes_bfloat => {
                return Ok(Computation::Cast(conversion, to));
            }
            _ => return self.cursor.fail(WRONG_TYPES),
        };
        self.require(suits(conversion, from, to), WRONG_TYPES)?;
        let cast = Computation::Cast(conversion, Ty::Value(to));
        Ok(if bfloats.contains(&true) && conversion != Some(Bitcast) {
            Computation::Bfloat(Box::new(cast), bfloats)
        } else {
            cast
        })
    }

    fn element_address(&mut self) -> Result<Ty> {
        let ty = self.ty()?;
        let base = self.next_value()?;
        self.require(base.lane() == self.module.types.pointer, "expected a pointer")?;
        while self.cursor.eat_operand_comma() {
            if self.cursor.rest().starts_with(b"inrange") {
                flags(&mut self.cursor)?;
            }
            self.value()?;
        }
        Ok(ty)
    }

    /// Reads indices into an aggregate, and gives the flattened fields that they select.
    fn fields(&mut self, aggregate: &Ty) -> Result<Range<usize>> {
        let (types, mut ty, mut first) = (&self.module.types, aggregate, 0);
        types.flatten(aggregate, &self.cursor)?;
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

    fn vector_lane(&mut self, is_insertion: bool) -> Result<Computation> {
        let vector = self.value()?;
        let lane = if is_insertion { self.next_value()? } else { vector.lane() };
        let index = self.next_value()?;
        // clang gives a vector of `_Bool` its new lane as a byte.
        let fits = lane == vector.lane() || (lane, vector.lane()) == (Type::I8, Type::I1);
        self.require(vector.is_vector() && index.is_int() && fits, WRONG_TYPES)?;
        Ok(if is_insertion { Computation::InsertElement } else { Computation::ExtractElement })
    }

    fn shuffle(&mut self) -> Result<Computation> {
        let (ty, other) = (self.value()?, self.next_value()?);
        self.cursor.expect(b',')?;
        let mask = self.module.types.parse_value(&mut self.cursor)?;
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
        self.require(ty.is_vector() && mask.is_vector() && ty == other, WRONG_TYPES)?;
        Ok(Computation::Shuffle(lanes))
    }
}
