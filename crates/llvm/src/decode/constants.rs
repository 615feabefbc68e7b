//! Constants: literals, and the initialisers that the linker completes.

use crate::decode::cursor::{Cursor, Result, show, unescape};
use crate::decode::symbols::Symbols;
use crate::decode::types::{Layout, Step, Ty, Types};
use crate::limits;
use ir::{Contents, Reference, Symbol, Type};
use rustc_apfloat::ieee::{Double, Half};
use rustc_apfloat::{Float, FloatConvert};

/// Reads a number of a scalar type, if one comes next.
pub fn literal(cursor: &mut Cursor, ty: Type) -> Result<Option<u128>> {
    let bits = match cursor.peek() {
        b'0'..=b'9' | b'-' if ty.is_int() => cursor.integer()?,
        b'0'..=b'9' | b'-' => float(cursor, ty)?,
        _ if cursor.eat_word("null") || cursor.eat_word("false") || cursor.eat_word("zeroinitializer") => 0,
        _ if cursor.eat_word("true") => 1,
        _ => return Ok(None),
    };
    Ok(Some(ty.truncate(bits)))
}

/// Reads an integer of any width as 64-bit words, lowest first, if one comes next.
pub fn wide_literal(cursor: &mut Cursor, bits: u32) -> Option<Vec<u64>> {
    let text = cursor.peek_word();
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    let sign = if digits.len() < text.len() { -1 } else { 1 };
    if digits.is_empty() || digits.len() > bits as usize || !digits.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let mut words = vec![0u64; bits.div_ceil(64) as usize];
    for digit in digits {
        let mut carry = sign * i128::from(digit - b'0');
        for word in &mut words {
            let sum = i128::from(*word) * 10 + carry;
            (*word, carry) = (sum as u64, sum >> 64);
        }
    }
    cursor.advance(text.len());
    Some(words)
}

fn float(cursor: &mut Cursor, ty: Type) -> Result<u128> {
    let rest = cursor.rest();
    let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
    let text = str::from_utf8(&rest[..length]).unwrap_or_default();
    let hex = |prefix| u128::from_str_radix(text.strip_prefix(prefix)?, 16).ok();
    // The narrower types are written as the `double` of the same value.
    let double = || hex("0x").map(|bits| bits as u64).or_else(|| text.parse().ok().map(f64::to_bits));
    let bits = match ty {
        Type::F16 => hex("0xH").or(hex("0xR")).or_else(|| {
            let half: Half = Double::from_bits(double()?.into()).convert(&mut false).value;
            Some(half.to_bits())
        }),
        Type::F32 => double().map(|bits| narrow(bits).into()),
        Type::F64 => double().map(u128::from),
        Type::F80 => hex("0xK"),
        _ => hex("0xL").map(|halves| halves.rotate_left(64)),
    };
    let Some(bits) = bits else { return cursor.expected("a floating-point number") };
    cursor.advance(length);
    Ok(bits)
}

/// A conversion would make a signalling NaN quiet.
fn narrow(bits: u64) -> u32 {
    match f64::from_bits(bits) {
        nan if nan.is_nan() => (bits >> 32) as u32 & 0xFF80_0000 | (bits >> 29) as u32 & 0x7F_FFFF,
        number => (number as f32).to_bits(),
    }
}

/// Passes the flags of an instruction or a constant expression, and gives those that Candor has a use for.
pub fn flags(cursor: &mut Cursor) -> Result<ir::Flags> {
    let mut flags = ir::Flags::empty();
    loop {
        let word = cursor.peek_word();
        match word {
            b"nsw" => flags |= ir::Flags::NO_SIGNED_WRAP,
            b"nuw" => flags |= ir::Flags::NO_UNSIGNED_WRAP,
            b"exact" => flags |= ir::Flags::EXACT,
            b"inbounds" => flags |= ir::Flags::IN_BOUNDS,
            b"nusw" | b"nneg" | b"disjoint" | b"samesign" | b"inrange" => {}
            b"fast" | b"nnan" | b"ninf" | b"nsz" | b"arcp" | b"contract" | b"afn" | b"reassoc" => {}
            _ => return Ok(flags),
        }
        cursor.advance(word.len());
        if word == b"inrange" && cursor.peek() == b'(' {
            cursor.skip_group(b'(', b')')?;
        }
    }
}

/// Steps through the elements of an aggregate or vector constant.
pub struct Elements {
    close: u8,
    pub is_packed: bool,
    is_first: bool,
}

impl Elements {
    /// Passes the opening bracket, if one comes next.
    pub fn open(cursor: &mut Cursor) -> Option<Elements> {
        let is_angled = cursor.eat(b'<');
        let close = match cursor.peek() {
            _ if cursor.eat(b'{') => b'}',
            _ if is_angled => b'>',
            _ if cursor.eat(b'[') => b']',
            _ => return None,
        };
        Some(Elements { close, is_packed: is_angled && close == b'}', is_first: true })
    }

    pub fn next(&mut self, cursor: &mut Cursor) -> Result<bool> {
        let more = cursor.next_item(self.close, &mut self.is_first)?;
        if !more && self.is_packed {
            cursor.expect(b'>')?;
        }
        Ok(more)
    }
}

/// Reads the lanes of a vector, if they come next in a list or as a `splat`.
pub fn lanes<'a, T: Clone>(
    cursor: &mut Cursor<'a>,
    ty: Type,
    lane: impl Fn(&mut Cursor<'a>) -> Result<T>,
) -> Result<Option<Vec<T>>> {
    let (mut lanes, count) = (Vec::new(), ty.lanes() as usize);
    if cursor.eat_word("splat") {
        cursor.expect(b'(')?;
        lanes.resize(count, lane(cursor)?);
        cursor.expect(b')')?;
    } else {
        let Some(mut elements) = Elements::open(cursor) else { return Ok(None) };
        while elements.next(cursor)? {
            lanes.push(lane(cursor)?);
        }
    }
    if lanes.len() == count { Ok(Some(lanes)) } else { cursor.fail(format!("expected a constant of {count} lanes")) }
}

/// `plus + bits - minus`.
#[derive(Clone, Copy, Default)]
pub struct Linear {
    pub plus: Option<Symbol>,
    pub bits: u128,
    pub minus: Option<Symbol>,
}

impl Linear {
    fn add(self, other: Linear) -> Option<Linear> {
        let one = |a: Option<Symbol>, b: Option<Symbol>| (a.is_none() || b.is_none()).then(|| a.or(b));
        let (plus, minus) = (one(self.plus, other.plus)?, one(self.minus, other.minus)?);
        let bits = self.bits.wrapping_add(other.bits);
        Some(if plus == minus { Linear { bits, ..Linear::default() } } else { Linear { plus, bits, minus } })
    }

    fn negated(self) -> Linear {
        Linear { plus: self.minus, bits: self.bits.wrapping_neg(), minus: self.plus }
    }

    fn number(self) -> Option<u128> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.bits)
    }
}

/// Reads the initialiser of one global.
pub struct Initialiser<'a, 'b> {
    pub cursor: Cursor<'a>,
    pub types: &'b Types<'a>,
    pub symbols: &'b Symbols<'a>,
    pub contents: Contents,
}

impl Initialiser<'_, '_> {
    /// Reads a constant of this type into the contents at this offset.
    pub fn write(&mut self, ty: &Ty, offset: u64, depth: u32) -> Result<()> {
        let depth = self.cursor.deeper(depth)?;
        let cursor = &mut self.cursor;
        if cursor.eat_word("zeroinitializer") || cursor.eat_word("undef") || cursor.eat_word("poison") {
            return Ok(());
        }
        match *ty {
            Ty::Value(ty @ Type::Scalar(_)) => {
                let value = self.scalar(ty, depth)?;
                self.write_scalar(value, ty, offset)
            }
            Ty::Value(vector) => self.write_vector(vector, offset, depth),
            Ty::Wide(bits) => {
                let Some(words) = wide_literal(cursor, bits) else { return cursor.expected("an integer") };
                let bytes: Vec<u8> = words.into_iter().flat_map(u64::to_le_bytes).collect();
                self.write_bytes(&bytes[..bits.div_ceil(8) as usize], offset)
            }
            _ if cursor.eat_word("c") => {
                let bytes = unescape(cursor.quoted()?);
                if bytes.len() as u64 != self.types.layout(ty).size {
                    return cursor.fail("the string's length is not that of its type");
                }
                self.write_bytes(&bytes, offset)
            }
            _ => {
                let Some(mut elements) = Elements::open(cursor) else {
                    return cursor.expected("an aggregate constant");
                };
                let (mut layout, size) = (Layout::EMPTY, self.types.layout(ty).size);
                while elements.next(&mut self.cursor)? {
                    let element = self.types.parse(&mut self.cursor)?;
                    let start = layout.push(self.types.layout(&element), elements.is_packed);
                    if layout.size > size {
                        return self.cursor.fail("the constant is larger than its type");
                    }
                    self.write(&element, offset.saturating_add(start), depth)?;
                }
                Ok(())
            }
        }
    }

    fn write_vector(&mut self, ty: Type, offset: u64, depth: u32) -> Result<()> {
        let (types, symbols) = (self.types, self.symbols);
        let lanes = lanes(&mut self.cursor, ty, |cursor| {
            let mut reader = Initialiser { cursor: *cursor, types, symbols, contents: Contents::default() };
            let lane = reader.typed_scalar(depth)?.1;
            *cursor = reader.cursor;
            Ok(lane)
        })?;
        let Some(lanes) = lanes else { return self.cursor.expected("a vector constant") };
        let width = ty.lane().bits() as usize;
        if width.is_multiple_of(8) {
            let place = |index: u64| offset.saturating_add(index * width as u64 / 8);
            return (0..).zip(lanes).try_for_each(|(index, lane)| self.write_scalar(lane, ty.lane(), place(index)));
        }
        let mut bytes = vec![0; ty.bytes() as usize];
        for bit in 0..ty.bits() as usize {
            bytes[bit / 8] |= ((lanes[bit / width].bits >> (bit % width)) as u8 & 1) << (bit % 8);
        }
        self.write_bytes(&bytes, offset)
    }

    fn write_scalar(&mut self, value: Linear, ty: Type, offset: u64) -> Result<()> {
        let (size, minus) = (ty.bytes() as u8, value.minus);
        match (value.plus, minus) {
            (None, None) => self.write_bytes(&ty.truncate(value.bits).to_le_bytes()[..size.into()], offset),
            (Some(target), _) if matches!(size, 1 | 2 | 4 | 8) => {
                let addend = ty.signed(value.bits) as i64;
                self.contents.references.push(Reference { offset, size, target, addend, minus });
                self.reserve(offset, size.into())
            }
            _ => self.beyond_the_linker(),
        }
    }

    fn write_bytes(&mut self, bytes: &[u8], offset: u64) -> Result<()> {
        if bytes.iter().any(|&byte| byte != 0) {
            self.reserve(offset, bytes.len())?;
            self.contents.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(())
    }

    fn reserve(&mut self, offset: u64, length: usize) -> Result<()> {
        let end = offset.saturating_add(length as u64);
        if end > limits::INITIALISED_BYTES {
            return self
                .cursor
                .fail(format!("the initialiser exceeds the limit of {} bytes", limits::INITIALISED_BYTES));
        }
        self.contents.bytes.resize(self.contents.bytes.len().max(end as usize), 0);
        Ok(())
    }

    pub fn typed_scalar(&mut self, depth: u32) -> Result<(Type, Linear)> {
        match self.types.parse_value(&mut self.cursor)? {
            ty @ Type::Scalar(_) => Ok((ty, self.scalar(ty, depth)?)),
            _ => self.beyond_the_linker(),
        }
    }

    pub fn scalar(&mut self, ty: Type, depth: u32) -> Result<Linear> {
        let depth = self.cursor.deeper(depth)?;
        if let Some(bits) = literal(&mut self.cursor, ty)? {
            return Ok(Linear { bits, ..Linear::default() });
        }
        if let Some(symbol) = self.symbols.address(&mut self.cursor)? {
            return Ok(Linear { plus: Some(symbol), ..Linear::default() });
        }
        let start = self.cursor;
        let opcode = self.cursor.word();
        if matches!(opcode, b"undef" | b"poison") {
            return Ok(Linear::default());
        }
        flags(&mut self.cursor)?;
        if !self.cursor.eat(b'(') {
            return start.expected("a constant");
        }
        let value = match opcode {
            b"getelementptr" => self.element_address(depth)?,
            b"bitcast" | b"ptrtoint" | b"ptrtoaddr" | b"inttoptr" | b"trunc" => {
                let value = self.typed_scalar(depth)?.1;
                self.cursor.expect_word("to")?;
                self.types.parse_value(&mut self.cursor)?;
                value.number().map_or(value, |bits| Linear { bits: ty.truncate(bits), ..value })
            }
            b"add" | b"sub" => {
                let left = self.typed_scalar(depth)?.1;
                self.cursor.expect(b',')?;
                let right = self.typed_scalar(depth)?.1;
                let sum = left.add(if opcode == b"sub" { right.negated() } else { right });
                sum.map_or_else(|| self.beyond_the_linker(), Ok)?
            }
            _ => return start.fail(format!("the linker cannot compute `{}` in an initialiser", show(opcode))),
        };
        self.cursor.expect(b')')?;
        Ok(value)
    }

    fn element_address(&mut self, depth: u32) -> Result<Linear> {
        let mut ty = Ty::Array(0, Box::new(self.types.parse(&mut self.cursor)?));
        self.cursor.expect(b',')?;
        let mut address = self.typed_scalar(depth)?.1;
        while self.cursor.eat(b',') {
            flags(&mut self.cursor)?;
            let (index_type, index) = self.typed_scalar(depth)?;
            let Some(index) = index.number() else { return self.beyond_the_linker() };
            let step;
            (step, ty) = self.types.step(ty, Some(index), &self.cursor)?;
            address.bits = address.bits.wrapping_add(match step {
                Step::Field(offset) => offset.into(),
                Step::Stride(size) => (index_type.signed(index) as u128).wrapping_mul(size.into()),
            });
        }
        Ok(address)
    }

    fn beyond_the_linker<T>(&self) -> Result<T> {
        self.cursor.fail("the linker cannot compute this initialiser: it must be an address plus a number")
    }
}
