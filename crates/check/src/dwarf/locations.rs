//! Which expression describes a variable at an address.

use std::ops::Range;

use anyhow::Result;
use gimli::{AttributeValue, DwAt, Operation, RawLocListEntry, UnitRef};

use super::entries::Entry;
use super::{Expression, Reader};

pub enum Location<'a> {
    Everywhere(Expression<'a>),
    List(Vec<(Range<u64>, Expression<'a>)>),
    Constant(Vec<u8>),
    Nowhere,
}

impl<'a> Location<'a> {
    pub(super) fn of_variable(unit: UnitRef<Reader<'a>>, entry: &Entry<'a>) -> Result<Self> {
        let Some(constant) = entry.attr(gimli::DW_AT_const_value) else {
            return Self::read(unit, entry, gimli::DW_AT_location);
        };
        let bytes = match constant.value() {
            AttributeValue::Block(bytes) => Some(bytes.to_vec()),
            AttributeValue::Data16(number) => Some(number.to_le_bytes().to_vec()),
            AttributeValue::Sdata(number) => Some(i128::from(number).to_le_bytes().to_vec()),
            other => other.udata_value().map(|number| u128::from(number).to_le_bytes().to_vec()),
        };
        Ok(bytes.map_or(Location::Nowhere, Location::Constant))
    }

    pub(super) fn read(unit: UnitRef<Reader<'a>>, entry: &Entry<'a>, name: DwAt) -> Result<Self> {
        let Some(value) = entry.attr_value(name) else { return Ok(Location::Nowhere) };
        if let Some(expression) = value.exprloc_value() {
            return Ok(Location::Everywhere(expression));
        }
        let Some(offset) = unit.attr_locations_offset(value)? else { return Ok(Location::Nowhere) };
        // gimli's own iterator drops empty ranges, which gdb does use.
        let mut entries = unit.raw_locations(offset)?;
        let mut base = unit.low_pc;
        let mut list = Vec::new();
        while let Some(entry) = entries.next()? {
            match entry {
                RawLocListEntry::BaseAddress { addr } => base = addr,
                RawLocListEntry::BaseAddressx { addr } => base = unit.address(addr)?,
                RawLocListEntry::AddressOrOffsetPair { begin, end, data }
                | RawLocListEntry::OffsetPair { begin, end, data } => {
                    list.push((base.wrapping_add(begin)..base.wrapping_add(end), data));
                }
                RawLocListEntry::StartxEndx { begin, end, data } => {
                    list.push((unit.address(begin)?..unit.address(end)?, data));
                }
                RawLocListEntry::StartxLength { begin, length, data } => {
                    let begin = unit.address(begin)?;
                    list.push((begin..begin.wrapping_add(length), data));
                }
                RawLocListEntry::StartEnd { begin, end, data } => list.push((begin..end, data)),
                RawLocListEntry::StartLength { begin, length, data } => {
                    list.push((begin..begin.wrapping_add(length), data));
                }
                RawLocListEntry::DefaultLocation { .. } => {}
            }
        }
        Ok(Location::List(list))
    }

    /// The expression at `address`, in a function that begins at `entry`. There, gdb accepts an empty range.
    pub fn expression_at(&self, address: u64, entry: u64) -> Option<Expression<'a>> {
        let covers = |range: &Range<u64>| range.contains(&address) || (address == entry && *range == (entry..entry));
        match self {
            Location::Everywhere(expression) => Some(*expression),
            Location::List(list) => list.iter().find(|(range, _)| covers(range)).map(|&(_, expression)| expression),
            Location::Constant(_) | Location::Nowhere => None,
        }
    }

    /// The address of a variable with static storage.
    pub(super) fn fixed_address(&self, unit: UnitRef<Reader<'a>>) -> Option<u64> {
        let Location::Everywhere(expression) = self else { return None };
        let mut address = 0u64;
        let mut operations = expression.operations(unit.encoding());
        while let Some(operation) = operations.next().ok()? {
            address = address.wrapping_add(match operation {
                Operation::Address { address } => address,
                Operation::AddressIndex { index } => unit.address(index).ok()?,
                Operation::PlusConstant { value } => value,
                _ => return None,
            });
        }
        (address != 0).then_some(address)
    }
}
