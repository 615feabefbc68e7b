//! LLVM's types, and how they lie in memory. A pointer is read as an integer, whatever it points to.

use crate::decode::cursor::{Cursor, Result, decimal, show};
use crate::decode::outline::Outline;
use crate::limits;
use ir::{Arch, Scalar, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone)]
pub enum Ty {
    /// Also `metadata`, `label` and `token`, which hold nothing at run time.
    Void,
    Value(Type),
    /// An integer of more than 128 bits. It stands for its [`words`], as an aggregate does for its fields.
    Wide(u32),
    Named(u32),
    Array(u64, Box<Ty>),
    Struct(Box<Struct>),
    /// The result, and for a variadic function how many parameters are fixed.
    Function(Box<Ty>, Option<u32>),
}

#[derive(Clone, Default)]
pub struct Struct {
    pub is_packed: bool,
    pub fields: Vec<Ty>,
}

#[derive(Clone, Copy)]
pub struct Layout {
    /// In bytes, with the padding at its end.
    pub size: u64,
    pub align: u32,
    pub has_array: bool,
    /// The length of its longest array of characters that is not in another array.
    pub longest_buffer: u64,
    /// How many scalars and vectors it holds.
    pub values: u64,
    depth: u32,
}

/// The scalars and vectors of a type, each with its offset.
pub type Fields = SmallVec<[(u64, Type); 2]>;

struct Named {
    definition: Struct,
    offsets: Vec<u64>,
    layout: Layout,
}

pub struct Types<'a> {
    pub arch: Arch,
    pub pointer: Type,
    /// Older data layouts align 128-bit integers to 8 bytes.
    widest_int_align: u32,
    numbers: FxHashMap<&'a [u8], u32>,
    named: Vec<Named>,
}

impl Layout {
    pub const EMPTY: Layout = Layout { size: 0, align: 1, has_array: false, longest_buffer: 0, values: 0, depth: 0 };

    /// Adds a field to a struct, and gives its offset.
    pub fn push(&mut self, field: Layout, is_packed: bool) -> u64 {
        let align = if is_packed { 1 } else { field.align };
        let offset = round_up(self.size, align);
        self.size = offset.saturating_add(field.size);
        self.align = self.align.max(align);
        self.has_array |= field.has_array;
        self.longest_buffer = self.longest_buffer.max(field.longest_buffer);
        self.values = self.values.saturating_add(field.values);
        self.depth = self.depth.max(field.depth + 1);
        offset
    }

    fn padded(self) -> Layout {
        Layout { size: round_up(self.size, self.align), ..self }
    }
}

fn round_up(size: u64, align: u32) -> u64 {
    size.checked_next_multiple_of(align.into()).unwrap_or(u64::MAX)
}

impl<'a> Types<'a> {
    pub fn read(outline: &Outline<'a>, arch: Arch) -> Result<Self> {
        let is_wide = outline.data_layout.split(|&byte| byte == b'-').any(|part| part.starts_with(b"i128:128"));
        let mut types = Types {
            arch,
            pointer: arch.pointer(),
            widest_int_align: if is_wide { 16 } else { 8 },
            numbers: outline.types.iter().map(|named| named.0).zip(0..).collect(),
            named: Vec::new(),
        };
        for &(_, mut cursor) in &outline.types {
            let definition = match if cursor.eat_word("opaque") { None } else { Some(types.parse(&mut cursor)?) } {
                None => Struct::default(),
                Some(Ty::Struct(definition)) => *definition,
                Some(_) => return cursor.fail("a named type must be a struct"),
            };
            types.named.push(Named { definition, offsets: Vec::new(), layout: Layout::EMPTY });
        }
        let mut is_done = vec![false; types.named.len()];
        for (number, (_, cursor)) in (0..).zip(&outline.types) {
            types.lay_out(&Ty::Named(number), &mut is_done, cursor, 0)?;
        }
        Ok(types)
    }

    /// Lays out the named structs that a type holds, innermost first. One that holds itself nests too deeply.
    fn lay_out(&mut self, ty: &Ty, is_done: &mut [bool], at: &Cursor, depth: u32) -> Result<()> {
        let depth = at.deeper(depth)?;
        match ty {
            Ty::Array(_, element) => self.lay_out(element, is_done, at, depth),
            Ty::Struct(literal) => literal.fields.iter().try_for_each(|field| self.lay_out(field, is_done, at, depth)),
            &Ty::Named(number) if !is_done[number as usize] => {
                let number = number as usize;
                if self.named[number].layout.depth > 0 {
                    return at.fail("the type contains itself");
                }
                self.named[number].layout.depth = 1;
                let definition = std::mem::take(&mut self.named[number].definition);
                let (mut layout, mut offsets) = (Layout::EMPTY, Vec::new());
                for field in &definition.fields {
                    self.lay_out(field, is_done, at, depth)?;
                    offsets.push(layout.push(self.layout(field), definition.is_packed));
                }
                at.deeper(layout.depth)?;
                self.named[number] = Named { definition, offsets, layout: layout.padded() };
                is_done[number] = true;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn parse(&self, cursor: &mut Cursor) -> Result<Ty> {
        self.nested(cursor, 0)
    }

    /// A type that must be a scalar or a vector.
    #[inline]
    pub fn parse_value(&self, cursor: &mut Cursor) -> Result<Type> {
        match self.parse(cursor)? {
            Ty::Value(ty) => Ok(ty),
            Ty::Wide(bits) => too_wide(cursor, bits),
            _ => cursor.fail("expected a scalar or a vector type"),
        }
    }

    fn nested(&self, cursor: &mut Cursor, depth: u32) -> Result<Ty> {
        let mut ty = match cursor.peek() {
            b'%' | b'[' | b'{' | b'<' => self.aggregate(cursor, cursor.deeper(depth)?)?,
            _ => self.simple(cursor)?,
        };
        loop {
            ty = match cursor.peek() {
                b'*' => {
                    cursor.advance(1);
                    Ty::Value(self.pointer)
                }
                b'(' if !matches!(ty, Ty::Function(..)) => self.function(ty, cursor, cursor.deeper(depth)?)?,
                b'a' if cursor.eat_word("addrspace") => {
                    return cursor
                        .fail("address spaces are not supported, but for `__seg_fs` and `__seg_gs` from clang 15 on");
                }
                _ => return Ok(ty),
            }
        }
    }

    #[inline]
    fn simple(&self, cursor: &mut Cursor) -> Result<Ty> {
        let word = cursor.peek_word();
        let ty = match word {
            b"ptr" if self.arch == Arch::X64 && matches!(address_space(*cursor), Some(256 | 257)) => {
                cursor.advance(word.len());
                cursor.word();
                return cursor.skip_group(b'(', b')').map(|()| Ty::Value(self.pointer));
            }
            b"ptr" => Ty::Value(self.pointer),
            [b'i', digits @ ..] => match decimal(digits) {
                Some(bits @ 1..=128) => Ty::Value(Type::int(bits as u32)),
                Some(bits @ 129..=limits::INTEGER_BITS) => Ty::Wide(bits as u32),
                Some(129..) => {
                    return cursor.fail(format!("the integer exceeds the limit of {} bits", limits::INTEGER_BITS));
                }
                _ => return cursor.expected("a type"),
            },
            b"void" | b"metadata" | b"label" | b"token" => Ty::Void,
            b"half" | b"bfloat" => Ty::Value(Type::F16),
            b"float" => Ty::Value(Type::F32),
            b"double" => Ty::Value(Type::F64),
            b"x86_fp80" => Ty::Value(Type::F80),
            b"fp128" => Ty::Value(Type::F128),
            b"ppc_fp128" | b"x86_mmx" | b"x86_amx" | b"target" => {
                return cursor.fail(format!("the type `{}` is not supported", show(word)));
            }
            _ => return cursor.expected("a type"),
        };
        cursor.advance(word.len());
        Ok(ty)
    }

    fn aggregate(&self, cursor: &mut Cursor, depth: u32) -> Result<Ty> {
        if cursor.peek() == b'%' {
            let name = cursor.name(b'%')?;
            let number = self.numbers.get(name);
            return number.map_or_else(
                || cursor.fail(format!("the type `%{}` is not defined", show(name))),
                |&number| Ok(Ty::Named(number)),
            );
        }
        let is_angled = cursor.eat(b'<');
        let ty = if cursor.eat(b'{') {
            let (mut fields, mut is_first) = (Vec::new(), true);
            while cursor.next_item(b'}', &mut is_first)? {
                fields.push(self.nested(cursor, depth)?);
            }
            Ty::Struct(Box::new(Struct { is_packed: is_angled, fields }))
        } else if is_angled {
            if cursor.eat_word("vscale") {
                return cursor.fail("scalable vectors are not supported: compile without SVE");
            }
            match self.counted(cursor, depth)? {
                (lanes @ 1..=limits::LANES, Ty::Value(Type::Scalar(lane))) => {
                    Ty::Value(Type::Vector(lane, lanes as u16))
                }
                _ => return cursor.fail(format!("a vector must have from 1 to {} scalar lanes", limits::LANES)),
            }
        } else {
            cursor.expect(b'[')?;
            let (count, element) = self.counted(cursor, depth)?;
            cursor.expect(b']')?;
            Ty::Array(count, Box::new(element))
        };
        if is_angled {
            cursor.expect(b'>')?;
        }
        Ok(ty)
    }

    fn counted(&self, cursor: &mut Cursor, depth: u32) -> Result<(u64, Ty)> {
        let count = cursor.number()?;
        cursor.expect_word("x")?;
        Ok((count, self.nested(cursor, depth)?))
    }

    fn function(&self, result: Ty, cursor: &mut Cursor, depth: u32) -> Result<Ty> {
        cursor.expect(b'(')?;
        let (mut count, mut fixed, mut is_first) = (0, None, true);
        while cursor.next_item(b')', &mut is_first)? {
            if cursor.eat_word("...") {
                fixed = Some(count);
            } else {
                self.nested(cursor, depth)?;
                count += 1;
            }
        }
        Ok(Ty::Function(Box::new(result), fixed))
    }

    pub fn layout(&self, ty: &Ty) -> Layout {
        let value = |bytes: u32, widest: u32| {
            let align = bytes.next_power_of_two().min(widest);
            Layout { size: bytes.into(), align, values: 1, ..Layout::EMPTY }.padded()
        };
        match ty {
            Ty::Void | Ty::Function(..) => Layout::EMPTY,
            Ty::Value(ty @ Type::Scalar(Scalar::Int(_))) => value(ty.bytes(), self.widest_int_align),
            Ty::Value(ty) => value(ty.bytes(), u32::MAX),
            Ty::Wide(bits) => {
                Layout { values: bits.div_ceil(64).into(), ..value(bits.div_ceil(8), self.widest_int_align) }
            }
            &Ty::Named(number) => self.named[number as usize].layout,
            Ty::Array(count, element) => {
                let Layout { size, align, values, depth, .. } = self.layout(element);
                let (size, values) = (size.saturating_mul(*count), values.saturating_mul(*count));
                let longest_buffer = if matches!(**element, Ty::Value(Type::I8)) { *count } else { 0 };
                Layout { size, align, has_array: true, longest_buffer, values, depth: depth + 1 }
            }
            Ty::Struct(literal) => {
                let mut layout = Layout::EMPTY;
                for field in &literal.fields {
                    layout.push(self.layout(field), literal.is_packed);
                }
                layout.padded()
            }
        }
    }

    pub fn as_struct<'t>(&'t self, ty: &'t Ty) -> Option<&'t Struct> {
        match ty {
            &Ty::Named(number) => Some(&self.named[number as usize].definition),
            Ty::Struct(literal) => Some(literal),
            _ => None,
        }
    }

    /// The offset and type of a struct's field.
    pub fn field<'t>(&'t self, ty: &'t Ty, index: u128) -> Option<(u64, &'t Ty)> {
        let (definition, index) = (self.as_struct(ty)?, usize::try_from(index).ok()?);
        let field = definition.fields.get(index)?;
        if let &Ty::Named(number) = ty {
            return Some((self.named[number as usize].offsets[index], field));
        }
        let mut layout = Layout::EMPTY;
        let offsets =
            definition.fields[..=index].iter().map(|field| layout.push(self.layout(field), definition.is_packed));
        Some((offsets.fold(0, |_, offset| offset), field))
    }

    /// One index of `getelementptr` after the first. `constant` is its value, if that is known.
    pub fn step(&self, ty: Ty, constant: Option<u128>, at: &Cursor) -> Result<(Step, Ty)> {
        let element = match ty {
            Ty::Array(_, element) => *element,
            Ty::Value(vector @ Type::Vector(..)) => Ty::Value(vector.lane()),
            _ => {
                return match constant.and_then(|index| self.field(&ty, index)) {
                    Some((offset, field)) => Ok((Step::Field(offset), field.clone())),
                    None => at.fail("the index selects no part of the type"),
                };
            }
        };
        Ok((Step::Stride(self.layout(&element).size), element))
    }

    /// The values that stand for one of this type.
    pub fn flatten(&self, ty: &Ty, at: &Cursor) -> Result<Fields> {
        let mut fields = Fields::new();
        if !matches!(ty, Ty::Value(_)) && self.layout(ty).values > limits::AGGREGATE_VALUES {
            return at.fail(format!("the aggregate has more than the limit of {} fields", limits::AGGREGATE_VALUES));
        }
        self.collect(ty, 0, &mut fields);
        Ok(fields)
    }

    fn collect(&self, ty: &Ty, offset: u64, fields: &mut Fields) {
        match ty {
            &Ty::Value(ty) => fields.push((offset, ty)),
            &Ty::Wide(bits) => fields.extend((offset..).step_by(8).zip(words(bits))),
            _ if self.layout(ty).values == 0 => {}
            Ty::Array(count, element) => {
                let size = self.layout(element).size;
                (0..*count).for_each(|index| self.collect(element, offset + index * size, fields));
            }
            _ => {
                let (Some(definition), mut layout) = (self.as_struct(ty), Layout::EMPTY) else { return };
                for field in &definition.fields {
                    self.collect(field, offset + layout.push(self.layout(field), definition.is_packed), fields);
                }
            }
        }
    }
}

/// What an index of `getelementptr` adds to the address.
pub enum Step {
    /// This many bytes.
    Field(u64),
    /// The index times this many bytes.
    Stride(u64),
}

/// The parts of a wide integer, lowest first.
pub fn words(bits: u32) -> impl Iterator<Item = Type> {
    (0..bits).step_by(64).map(move |start| Type::int((bits - start).min(64)))
}

pub fn too_wide<T>(at: &Cursor, bits: u32) -> Result<T> {
    at.fail(format!("an integer of {bits} bits is not supported here"))
}

/// The number of the address space, if a pointer's type with one comes next.
#[inline]
pub fn address_space(mut at: Cursor) -> Option<u32> {
    const START: &[u8] = b"ptr addrspace(";
    at.rest().starts_with(START).then(|| at.advance(START.len()))?;
    decimal(at.peek_word())?.try_into().ok()
}

/// Whether the type that comes next is `bfloat` or a vector of it, which [`Types::parse`] does not tell from `half`.
#[inline]
pub fn is_bfloat(mut at: Cursor) -> bool {
    if at.eat(b'<') {
        at.word();
        at.word();
    }
    at.rest().starts_with(b"bfloat")
}
