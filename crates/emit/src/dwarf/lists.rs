//! Lists of address ranges, alone or each with a location. Every list starts with its function's address, so the
//! linker may move functions apart.

use super::{Context, expression, set_length, start_table};
use crate::chunk::Chunk;
use crate::image::Place;
use debug::Location;
use gimli::constants::*;
use std::ops::Range;

#[derive(Default)]
pub struct Lists {
    pub locations: Chunk,
    pub ranges: Chunk,
}

/// Where one function's lists start among all.
#[derive(Clone, Copy)]
pub struct Bases {
    pub locations: u32,
    pub ranges: u32,
}

impl Lists {
    pub fn with_headers(context: &Context) -> Lists {
        let mut lists = Lists::default();
        if context.version > 4 {
            for table in [&mut lists.locations, &mut lists.ranges] {
                start_table(table, context.version);
                table.extend(&[context.facts.address_size, 0]);
                table.integer(0, 4);
            }
        }
        lists
    }

    pub fn append(&mut self, other: &Lists) -> Bases {
        let locations = self.locations.append(&other.locations) as u32;
        Bases { locations, ranges: self.ranges.append(&other.ranges) as u32 }
    }

    pub fn finish(mut self, context: &Context) -> Lists {
        if context.version > 4 {
            set_length(&mut self.locations);
            set_length(&mut self.ranges);
        }
        self
    }

    /// `None` if no location can be written.
    pub fn locations(
        &mut self,
        context: &Context,
        function: Place,
        entries: &[(Range<u32>, Location)],
        scratch: &mut Chunk,
    ) -> Option<u32> {
        let (table, mut start) = (&mut self.locations, None);
        // DWARF 4 gives the length two bytes.
        let longest = context.by_version(u16::MAX.into(), u64::MAX);
        for (range, location) in entries {
            let mut from = range.start;
            while from < range.end
                && let Some(reach) = expression::location(context, function.plus(from), location, scratch)
                && scratch.len() <= longest
            {
                if start.is_none() {
                    start = Some(table.len() as u32);
                    start_locations(context, table, function);
                }
                let to = range.end.min(from.saturating_add(reach));
                entry(context, table, function, from..to, scratch);
                from = to;
            }
        }
        start.inspect(|_| end(context, table))
    }

    /// The canonical frame address, but the stack pointer at the first address. On Hexagon the two are equal there,
    /// and lldb takes the former to be 4 more.
    pub fn frame_base(&mut self, context: &Context, function: Place, size: u32) -> u32 {
        let (start, table) = (self.locations.len() as u32, &mut self.locations);
        let stack_pointer = vec![DW_OP_breg0.0 + context.facts.stack_pointer as u8, 0];
        start_locations(context, table, function);
        for (range, bytes) in [(0..1, stack_pointer), (1..size, vec![DW_OP_call_frame_cfa.0])] {
            entry(context, table, function, range, &Chunk { bytes, fixups: Vec::new() });
        }
        end(context, table);
        start
    }

    pub fn ranges(&mut self, context: &Context, function: Place, ranges: &[Range<u32>]) -> u32 {
        if context.version == 4 {
            return self.linked_ranges(context, ranges.iter().map(|it| (function.plus(it.start), it.len() as u64)));
        }
        let (start, table) = (self.ranges.len() as u32, &mut self.ranges);
        base(context, table, DW_RLE_base_address.0, function);
        ranges.iter().for_each(|range| pair(context, table, range.start.into(), range.end.into()));
        end(context, table);
        start
    }

    pub fn unit_ranges(&mut self, context: &Context, code: &[(Place, u64)]) -> u32 {
        if context.version == 4 {
            return self.linked_ranges(context, spans(code));
        }
        let (start, table) = (self.ranges.len() as u32, &mut self.ranges);
        for (place, size) in spans(code) {
            base(context, table, DW_RLE_base_address.0, place);
            pair(context, table, 0, size);
        }
        end(context, table);
        start
    }

    /// For DWARF 4, where the linker must fill in both ends: it empties a range in code that it drops. Offsets from a
    /// dropped base would cover other code.
    fn linked_ranges(&mut self, context: &Context, ranges: impl Iterator<Item = (Place, u64)>) -> u32 {
        let (start, table) = (self.ranges.len() as u32, &mut self.ranges);
        // A base address of zero.
        pair(context, table, u64::MAX, 0);
        for (place, size) in ranges {
            table.address(context.facts, place);
            table.address(context.facts, Place { offset: place.offset + size, ..place });
        }
        end(context, table);
        start
    }
}

/// The index by which tools find the unit that holds an address.
pub fn address_ranges(context: &Context, unit: Place, code: &[(Place, u64)]) -> Chunk {
    const VERSION: u16 = 2;
    let (facts, mut table) = (context.facts, Chunk::default());
    start_table(&mut table, VERSION);
    table.section_offset(facts, unit);
    table.extend(&[facts.address_size, 0]);
    // The pairs are aligned to their size.
    table.integer(0, 4);
    for (place, size) in spans(code) {
        table.address(facts, place);
        table.integer(size, facts.address_size);
    }
    table.integer(0, facts.address_size);
    table.integer(0, facts.address_size);
    set_length(&mut table);
    table
}

/// Joins each run of functions in one section.
fn spans(code: &[(Place, u64)]) -> impl Iterator<Item = (Place, u64)> {
    let span = |run: &[(Place, u64)]| {
        let (first, (last, size)) = (run[0].0, run[run.len() - 1]);
        (first, last.offset + size - first.offset)
    };
    code.chunk_by(|a, b| a.0.section == b.0.section).map(span).filter(|&(_, size)| size != 0)
}

fn base(context: &Context, table: &mut Chunk, code: u8, place: Place) {
    match context.version {
        4 => table.integer(u64::MAX, context.facts.address_size),
        _ => table.byte(code),
    }
    table.address(context.facts, place);
}

fn start_locations(context: &Context, table: &mut Chunk, function: Place) {
    if !context.is_split {
        base(context, table, DW_LLE_base_address.0, function);
    }
}

fn entry(context: &Context, table: &mut Chunk, function: Place, range: Range<u32>, location: &Chunk) {
    // In a split unit, gdb 13 adds no base address to the offsets of a location.
    if context.is_split {
        table.byte(DW_LLE_start_length.0);
        table.address(context.facts, function.plus(range.start));
        table.unsigned(range.end - range.start);
    } else {
        pair(context, table, range.start.into(), range.end.into());
    }
    match context.version {
        4 => table.integer(location.len(), 2),
        _ => table.unsigned(location.len()),
    }
    table.append(location);
}

fn pair(context: &Context, table: &mut Chunk, start: u64, end: u64) {
    const _: () = assert!(DW_LLE_offset_pair.0 == DW_RLE_offset_pair.0);
    if context.version == 4 {
        table.integer(start, context.facts.address_size);
        table.integer(end, context.facts.address_size);
    } else {
        table.byte(DW_LLE_offset_pair.0);
        table.unsigned(start);
        table.unsigned(end);
    }
}

fn end(context: &Context, table: &mut Chunk) {
    match context.version {
        4 => pair(context, table, 0, 0),
        _ => table.byte(DW_LLE_end_of_list.0),
    }
}
