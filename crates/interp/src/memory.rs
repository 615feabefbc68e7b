//! Memory as separate objects. An address has its object's number in its upper half, and an offset in its lower.
//!
//! Symbols and heap blocks have the same numbers before and after a pass. Stack objects do not, so their numbers lie
//! in a range of their own, by which a comparison recognises them.

use crate::datum::{self, Byte, Datum};
use crate::machine::{Ending, Run};
use ir::{Contents, Linkage, Symbol, SymbolKind, Type, Unit};
use std::ops::Range;

const FIRST_SYMBOL: u64 = 1;
const FIRST_HEAP: u64 = 0x4B20_0000;
const FIRST_STACK: u64 = 0x5CA0_0000;
/// Of each kind, the freed ones included.
const MOST_OBJECTS: u64 = 1 << 21;
/// The offset at which an object starts, so that an address just below it still has its number.
const START: u64 = 1 << 31;

#[derive(Clone, Copy, PartialEq)]
pub enum Region {
    Heap,
    Stack,
}

pub struct Memory<'a> {
    pub unit: &'a Unit,
    /// Each is filled in when it is first touched.
    symbols: Vec<Option<Vec<Byte>>>,
    heap: Vec<Option<Vec<Byte>>>,
    stack: Vec<Option<Vec<Byte>>>,
    bytes_left: u64,
    /// What was written outside the stack since a comparison last looked.
    pub written: Vec<Range<u64>>,
}

pub fn is_stack_address(bits: u128) -> bool {
    (bits >> 32).wrapping_sub(FIRST_STACK.into()) < MOST_OBJECTS.into()
}

fn start_of(object: u64) -> u64 {
    object << 32 | START
}

impl<'a> Memory<'a> {
    pub fn new(unit: &'a Unit, bytes: u64) -> Self {
        let symbols = vec![None; unit.symbols.len()];
        Memory { unit, symbols, heap: Vec::new(), stack: Vec::new(), bytes_left: bytes, written: Vec::new() }
    }

    pub fn address_of(&self, mut symbol: Symbol, mut offset: i64) -> u64 {
        while let SymbolKind::Alias(target, more) = self.unit.symbols[symbol].kind {
            (symbol, offset) = (target, offset.wrapping_add(more));
        }
        let data = &self.unit.symbols[symbol];
        let is_absent = data.linkage == Linkage::Weak && matches!(data.kind, SymbolKind::Data { contents: None, .. });
        if is_absent { 0 } else { start_of(FIRST_SYMBOL + u64::from(symbol.as_u32())) }.wrapping_add_signed(offset)
    }

    /// The symbol that an address lies in or near, and the offset from it.
    pub fn symbol_near(&self, address: u64) -> Option<(Symbol, i64)> {
        let index = (address >> 32).checked_sub(FIRST_SYMBOL).filter(|&index| index < self.symbols.len() as u64)?;
        Some((Symbol::from_u32(index as u32), address.wrapping_sub(start_of(address >> 32)) as i64))
    }

    pub fn allocate(&mut self, region: Region, size: u64) -> Run<u64> {
        let bytes = self.reserve(size, Byte::UNKNOWN)?;
        let (objects, first) =
            if region == Region::Heap { (&mut self.heap, FIRST_HEAP) } else { (&mut self.stack, FIRST_STACK) };
        if objects.len() as u64 == MOST_OBJECTS {
            return Err(Ending::OutOfMemory);
        }
        objects.push(Some(bytes));
        Ok(start_of(first + objects.len() as u64 - 1))
    }

    fn reserve(&mut self, size: u64, fill: Byte) -> Run<Vec<Byte>> {
        self.bytes_left = self.bytes_left.checked_sub(size).ok_or(Ending::OutOfMemory)?;
        Ok(vec![fill; size as usize])
    }

    /// Gives what the object held.
    pub fn free(&mut self, region: Region, address: u64) -> Run<Vec<Byte>> {
        let (objects, first) =
            if region == Region::Heap { (&mut self.heap, FIRST_HEAP) } else { (&mut self.stack, FIRST_STACK) };
        let object =
            objects.get_mut((address >> 32).wrapping_sub(first) as usize).filter(|_| address as u32 == START as u32);
        let bytes = object.and_then(Option::take).ok_or(Ending::Undefined("frees what is not allocated"))?;
        self.bytes_left += bytes.len() as u64;
        Ok(bytes)
    }

    fn initial_bytes(&mut self, symbol: Symbol) -> Run<Vec<Byte>> {
        let data = &self.unit.symbols[symbol];
        let SymbolKind::Data { size, contents, .. } = &data.kind else { return Ok(Vec::new()) };
        let Some(Contents { bytes, references }) = contents else {
            // The standard streams need only be some address.
            let is_stream = matches!(&*data.name, "stdin" | "stdout" | "stderr");
            let stream = || datum::to_bytes(&datum::scalar(self.address_of(symbol, 0)), Type::I64).into_vec();
            // libstdc++ asks this before it counts a reference.
            let fill = if data.name == "__libc_single_threaded" { Byte::known(1) } else { Byte::UNKNOWN };
            return if is_stream { Ok(stream()) } else { self.reserve(*size, fill) };
        };
        let mut object = self.reserve(*size, Byte::known(0))?;
        object.iter_mut().zip(bytes).for_each(|(byte, &bits)| byte.bits = bits);
        for reference in references {
            let base = reference.minus.map_or(0, |minus| self.address_of(minus, 0));
            let bytes = self.address_of(reference.target, reference.addend).wrapping_sub(base).to_le_bytes();
            let place = &mut object[reference.offset as usize..][..reference.size.into()];
            place.iter_mut().zip(bytes).for_each(|(byte, bits)| byte.bits = bits);
        }
        Ok(object)
    }

    /// The bytes from an address to the end of its object.
    pub fn rest(&mut self, address: u64) -> Run<&mut [Byte]> {
        let object = match (address >> 32, self.symbol_near(address)) {
            (_, Some((symbol, _))) => {
                let index = symbol.as_u32() as usize;
                if self.symbols[index].is_none() {
                    self.symbols[index] = Some(self.initial_bytes(symbol)?);
                }
                self.symbols.get_mut(index)
            }
            (number @ FIRST_STACK.., _) => self.stack.get_mut((number - FIRST_STACK) as usize),
            (number, _) => self.heap.get_mut(number.wrapping_sub(FIRST_HEAP) as usize),
        };
        let offset = (address as u32).wrapping_sub(START as u32) as usize;
        let bytes = object.and_then(|object| object.as_mut()?.get_mut(offset..));
        bytes.ok_or(Ending::Undefined("touches memory outside any object"))
    }

    fn span(&mut self, address: u64, length: u64) -> Run<&mut [Byte]> {
        if length == 0 {
            return Ok(&mut []);
        }
        self.rest(address)?.get_mut(..length as usize).ok_or(Ending::Undefined("touches memory past an object's end"))
    }

    pub fn read(&mut self, address: u64, length: u64) -> Run<&[Byte]> {
        self.span(address, length).map(|bytes| &*bytes)
    }

    /// Bytes that the caller is about to overwrite.
    pub fn change(&mut self, address: u64, length: u64) -> Run<&mut [Byte]> {
        if length > 0 && !is_stack_address(address.into()) {
            let kind = self.symbol_near(address).map(|(symbol, _)| &self.unit.symbols[symbol].kind);
            if let Some(SymbolKind::Data { is_constant: true, .. }) = kind {
                return Err(Ending::Undefined("writes to a constant"));
            }
            let range = address..address.saturating_add(length);
            if self.written.last() != Some(&range) {
                self.written.push(range);
            }
        }
        self.span(address, length)
    }

    pub fn write(&mut self, address: u64, bytes: &[Byte]) -> Run<()> {
        self.change(address, bytes.len() as u64).map(|place| place.copy_from_slice(bytes))
    }

    pub fn load(&mut self, address: u64, ty: Type) -> Run<Datum> {
        Ok(datum::from_bytes(self.read(address, ty.bytes().into())?, ty))
    }

    pub fn store(&mut self, address: u64, ty: Type, value: &Datum) -> Run<()> {
        self.write(address, &datum::to_bytes(value, ty))
    }

    /// A C string without its terminator, or its first `limit` bytes.
    pub fn string(&mut self, address: u64, limit: u64) -> Run<Vec<u8>> {
        let mut text = Vec::new();
        while (text.len() as u64) < limit {
            match self.read(address.wrapping_add(text.len() as u64), 1)?[0] {
                Byte { bits: 0, unknown: 0 } => break,
                Byte { bits, unknown: 0 } => text.push(bits),
                _ => return Err(Ending::Undefined("reads an uninitialised string")),
            }
        }
        Ok(text)
    }

    /// A new stack object with these contents.
    pub fn push(&mut self, bytes: &[Byte]) -> Run<u64> {
        let address = self.allocate(Region::Stack, bytes.len() as u64)?;
        self.write(address, bytes).map(|()| address)
    }
}
