//! A variable's value, in a form that is equal in two builds whenever the source says that it is.
//!
//! Addresses differ from build to build, so a pointer is known by whether it is null, by the named object that it
//! points into, and by what it points to.

use std::ops::Range;

use gimli::Location as Part;

use super::evaluate::{Pieces, bits};
use super::stack::{Code, Stack};
use crate::dwarf::{Cell, CellKind, Location, Shape, Variable};

/// How far below the stack pointer an address is still taken for a dead frame's.
const DEAD_STACK: u64 = 8 << 20;

#[derive(Clone, Default, PartialEq)]
pub struct Value<'p> {
    pub own: Cells,
    pub referent: Option<Referent<'p>>,
    pub pointee: Cells,
    /// The address of a pointer is just past the end of this global, so it may not be meant for what lies there.
    pub is_past: Option<&'p str>,
}

/// The cells of a shape, and a bit for each that is known.
#[derive(Clone, Default, PartialEq)]
pub struct Cells {
    pub known: u64,
    pub words: Box<[u64]>,
}

/// What a pointer points into.
#[derive(Clone, Copy, PartialEq)]
pub enum Referent<'p> {
    /// A function or a writable global, whose address no compiler may share with another.
    Global {
        name: &'p str,
        offset: u64,
    },
    Constant {
        name: &'p str,
        offset: u64,
    },
    Local {
        name: &'p str,
        offset: u64,
    },
    /// The heap, a library or a string literal.
    Unnamed,
}

/// The first bytes of a value, and which of their bits are known.
struct Bytes {
    data: Vec<u8>,
    /// Ranges of bits that no piece supplies.
    holes: Vec<Range<u64>>,
}

impl<'p> Stack<'p, '_> {
    pub fn value(&self, physical: usize, variable: &Variable<'p>) -> Value<'p> {
        let shape = &*variable.shape;
        let pieces = self.pieces(physical, variable);
        if let (Some([piece]), Some(pointee)) = (pieces.as_deref(), &shape.pointee)
            && let Part::ImplicitPointer { value, byte_offset } = piece.location
        {
            let index = self.physical[physical].code.map(|code| &code.program.index);
            let target = index.and_then(|index| Some(&index.variables[*index.variables_by_entry.get(&value)?]));
            let bytes = target.zip(usize::try_from(byte_offset).ok()).and_then(|(target, offset)| {
                let end = Some(offset + pointee.extent).filter(|&end| end as u64 <= target.shape.size)?;
                Some(self.bytes(physical, target, self.pieces(physical, target), end)?.cells(pointee, offset))
            });
            let own = Cells { known: 1, words: Box::new([1]) };
            return bytes.map(|pointee| Value { own, pointee, ..Value::default() }).unwrap_or_default();
        }
        let Some(bytes) = self.bytes(physical, variable, pieces, shape.extent) else { return Value::default() };
        let mut value = Value { own: bytes.cells(shape, 0), ..Value::default() };
        if let [cell @ Cell { kind: CellKind::Pointer, .. }] = &shape.cells[..]
            && let Some(address) = bytes.field(cell.bit_offset, cell.bits).filter(|&address| address != 0)
        {
            let size = shape.pointee.as_ref().map_or(0, |pointee| pointee.extent);
            value.referent = self.referent(address, size as u64);
            value.is_past = self.global_ending_at(address);
            if let Some(pointee) = &shape.pointee
                && (value.referent.is_some() || !self.is_reference)
            {
                let mut bytes = Bytes { data: vec![0; size], holes: Vec::new() };
                if self.memory.read(address, &mut bytes.data).is_some() {
                    value.pointee = bytes.cells(pointee, 0);
                }
            }
        }
        value
    }

    fn pieces(&self, physical: usize, variable: &Variable<'p>) -> Option<Pieces<'p>> {
        let Code { address, function, .. } = self.physical[physical].code?;
        self.locate(physical, variable.unit, variable.location.expression_at(address, function.entry)?)
    }

    /// Assembles the first `size` bytes of a variable.
    fn bytes(&self, physical: usize, variable: &Variable, pieces: Option<Pieces>, size: usize) -> Option<Bytes> {
        if let Location::Constant(constant) = &variable.location {
            return Some(Bytes { data: constant.get(..size)?.to_vec(), holes: Vec::new() });
        }
        let pieces = pieces?;
        if let [gimli::Piece { size_in_bits: None, location, .. }] = &pieces[..] {
            return Some(Bytes { data: self.part(physical, location, variable, size)?, holes: Vec::new() });
        }
        let mut bytes = Bytes { data: vec![0; size], holes: Vec::new() };
        let (mut start, end) = (0, 8 * size as u64);
        for piece in pieces {
            let length = piece.size_in_bits?.min(end - start);
            let skipped = piece.bit_offset.map_or(Some(0), |offset| u16::try_from(offset).ok()).map(u64::from)?;
            match self.part(physical, &piece.location, variable, (skipped + length).div_ceil(8) as usize) {
                Some(part) => {
                    for (from, to) in (skipped as usize..).zip(start as usize..(start + length) as usize) {
                        bytes.data[to / 8] |= (part[from / 8] >> (from % 8) & 1) << (to % 8);
                    }
                }
                None => bytes.holes.push(start..start + length),
            }
            start += length;
        }
        bytes.holes.push(start..end);
        Some(bytes)
    }

    fn part(
        &self,
        physical: usize,
        part: &Part<crate::dwarf::Reader>,
        whole: &Variable,
        size: usize,
    ) -> Option<Vec<u8>> {
        let first = |bytes: &[u8]| bytes.get(..size).map(<[u8]>::to_vec);
        match *part {
            Part::Address { address } => {
                let mut data = vec![0; size];
                self.memory.read(address, &mut data).map(|()| data)
            }
            Part::Register { register } => {
                let contents = self.register(physical, register)?;
                match (self.target.x87.contains(&register.0), whole.shape.size) {
                    (true, 4) => first(&(from_x87(contents) as f32).to_le_bytes()),
                    (true, 8) => first(&from_x87(contents).to_le_bytes()),
                    _ => first(&contents.to_le_bytes()),
                }
            }
            Part::Value { value } => {
                first(&bits(value).to_le_bytes()[..value.value_type().bit_size(u64::MAX) as usize / 8])
            }
            Part::Bytes { value } => first(value.slice()),
            Part::Empty | Part::ImplicitPointer { .. } => None,
        }
    }

    /// The live object that holds `size` bytes at an address.
    fn referent(&self, address: u64, size: u64) -> Option<Referent<'p>> {
        if let Some((_, program, bias)) = self.module_at(address) {
            let (linked, permissions) = (address - bias, program.permissions_at(address - bias)?);
            let Some(object) = program.object_at(linked) else {
                return (!permissions.writable()).then_some(Referent::Unnamed);
            };
            let (name, offset) = (object.name, linked - object.range.start);
            return (linked + size <= object.range.end).then_some(match permissions.writable() || object.is_function {
                true => Referent::Global { name, offset },
                false => Referent::Constant { name, offset },
            });
        }
        let outermost = self.physical.iter().filter_map(|frame| frame.cfa).max().filter(|_| self.is_reference)?;
        let stack = self.physical.first()?.cfa?.saturating_sub(DEAD_STACK)..self.debuggee.stack_top().max(outermost);
        if !stack.contains(&address) {
            return Some(Referent::Unnamed);
        }
        // A structure that is passed by value lies in its caller's frame.
        let owner = self.physical.iter().position(|frame| frame.cfa.is_some_and(|cfa| address < cfa))?;
        let mut slots = (owner.saturating_sub(1)..=owner).flat_map(|physical| self.slots(physical));
        let (slot, variable) = slots.find(|(slot, _)| slot.contains(&address) && address + size <= slot.end)?;
        Some(Referent::Local { name: variable.name, offset: address - slot.start })
    }

    fn global_ending_at(&self, address: u64) -> Option<&'p str> {
        let (_, program, bias) = self.module_at(address - 1)?;
        program.object_at(address - 1 - bias).filter(|object| object.range.end == address - bias).map(|it| it.name)
    }

    fn slots(&self, physical: usize) -> &[(Range<u64>, &'p Variable<'p>)] {
        self.physical[physical].slots.get_or_init(|| {
            let frames = self.frames.iter().filter(|frame| frame.physical == physical);
            let visible = frames.flat_map(|frame| {
                let program = frame.code.program;
                program.visible(frame.scope).iter().map(|&number| &program.index.variables[number])
            });
            let slot = |variable: &'p Variable<'p>| {
                let Part::Address { address } = self.pieces(physical, variable)?.first()?.location else { return None };
                Some((address..address + variable.shape.size, variable))
            };
            visible.filter_map(slot).collect()
        })
    }
}

impl Bytes {
    fn field(&self, start: u64, bits: u64) -> Option<u64> {
        if self.holes.iter().any(|hole| hole.start.max(start) < hole.end.min(start + bits)) {
            return None;
        }
        let bytes = &self.data[start as usize / 8..(start + bits).div_ceil(8) as usize];
        let wide = bytes.iter().rev().fold(0u128, |wide, &byte| wide << 8 | u128::from(byte));
        Some((wide >> (start % 8)) as u64 & u64::MAX >> (64 - bits))
    }

    fn cells(&self, shape: &Shape, offset: usize) -> Cells {
        let (mut known, mut words) = (0, Vec::with_capacity(shape.cells.len()));
        for (position, cell) in shape.cells.iter().enumerate() {
            let exists = cell.guard.is_none_or(|(tag, variant)| known >> tag & 1 == 1 && words[tag] == variant);
            let bits = self.field(8 * offset as u64 + cell.bit_offset, cell.bits).filter(|_| exists);
            known |= u64::from(bits.is_some()) << position;
            words.push(bits.map_or(0, |bits| word(cell, bits)));
        }
        Cells { known, words: words.into() }
    }
}

fn word(cell: &Cell, bits: u64) -> u64 {
    match (cell.kind, cell.bits) {
        (CellKind::Pointer, _) => (bits != 0).into(),
        (CellKind::Signed, width) => ((bits << (64 - width)) as i64 >> (64 - width)) as u64,
        // Which NaN an operation yields is not defined.
        (CellKind::Float, 32) if f32::from_bits(bits as u32).is_nan() => f32::NAN.to_bits().into(),
        (CellKind::Float, 64) if f64::from_bits(bits).is_nan() => f64::NAN.to_bits(),
        (CellKind::Tag, _) => {
            let position = |value| cell.variants.iter().position(|variant| variant.1 == value);
            position(Some(bits)).or_else(|| position(None)).unwrap_or(cell.variants.len()) as u64
        }
        _ => bits,
    }
}

impl Cells {
    /// A bit for each cell that another reading has too, with the same word.
    pub fn agreement(&self, other: &Cells) -> u64 {
        let differences = self.words.iter().zip(&other.words).enumerate().filter(|(_, (word, other))| word != other);
        differences.fold(self.known & other.known, |known, (position, _)| known & !(1 << position))
    }
}

impl Value<'_> {
    /// What two readings agree on.
    pub fn common(&self, other: &Value) -> Self {
        let mut common = self.clone();
        common.own.known = self.own.agreement(&other.own);
        common.pointee.known = self.pointee.agreement(&other.pointee);
        // What follows a global in both layouts of the reference is no more than its neighbour.
        common.is_past = self.is_past.filter(|_| self.is_past == other.is_past);
        if self.referent != other.referent || common.own.known == 0 || common.is_past.is_some() {
            (common.referent, common.pointee) = Default::default();
        }
        common
    }
}

fn from_x87(bits: u128) -> f64 {
    let (significand, exponent, negative) = (bits as u64, (bits >> 64) as i32 & 0x7fff, bits >> 79 & 1 == 1);
    let magnitude = match exponent {
        0x7fff if significand << 1 != 0 => f64::NAN,
        _ => significand as f64 / 2f64.powi(63) * f64::from(exponent - 0x3fff).exp2(),
    };
    if negative { -magnitude } else { magnitude }
}
