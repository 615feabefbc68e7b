//! Puts variables together from their pieces, and into their regions.

use crate::doubts::Doubts;
use crate::lines::Lines;
use crate::locations::History;
use crate::recover::home_address;
use crate::scopes::{Node, Scopes};
use crate::{Expr, Location, Region, Subject, Term, Whereabouts};
use body::source::dwarf::{DW_AT_count, DW_TAG_array_type};
use body::source::{AttributeValue, Source, Variable};
use body::{Home, Loc, Piece, PieceData};
use cranelift_entity::SecondaryMap;
use ir::{Editable, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// The bytes that an x87 number stores, and those that its variable has.
const EXTENDED_FLOAT: (u32, u32) = (10, 16);

/// How many pointers, qualifiers and arrays are looked through. Faulty input may hold a cycle.
const TYPE_DEPTH: usize = 64;

/// What clang's `-ftrivial-auto-var-init=pattern` leaves in an integer. It is no likely value, and no valid address.
const INDETERMINATE: u128 = 0xAAAA_AAAA_AAAA_AAAA;

pub fn fill(
    subject: Subject,
    scopes: &Scopes,
    lines: &Lines,
    histories: &SecondaryMap<Piece, Option<History>>,
    doubts: &Doubts,
    regions: &mut [Region],
    region_of: &SecondaryMap<Node, Option<usize>>,
) {
    let (source, pieces) = (&subject.unit.source, &subject.function.body.records.pieces);
    let mut of_variable: FxHashMap<(Variable, Option<Loc>), SmallVec<[Piece; 2]>> = FxHashMap::default();
    pieces
        .iter()
        .for_each(|(piece, data)| of_variable.entry((data.variable, data.inlined_at)).or_default().push(piece));
    for (node, data) in &scopes.nodes {
        let Some(index) = region_of[node] else { continue };
        let scope = &source.scopes[data.scope];
        regions[index]
            .labels
            .extend(scope.labels.iter().map(|&label| (label, lines.labels.get(&(label, data.inlined_at)).copied())));
        for &variable in &scope.variables {
            let own = of_variable.get(&(variable, data.inlined_at)).map_or(&[][..], |own| own);
            let size = source.variables[variable].ty.and_then(|ty| source.size_of(ty)).unwrap_or(0);
            let parts = own.iter().map(|&piece| (&pieces[piece], histories[piece].as_ref())).collect();
            let is_parameter = source.variables[variable].parameter.is_some() && data.inlined_at.is_none();
            let mut whereabouts = match whereabouts(subject, parts, size as u32, lines.body.end) {
                // Until the prologue has stored a parameter, its home holds something else.
                Whereabouts::Always(home) if is_parameter => {
                    let stored = lines.stored..lines.body.end;
                    Whereabouts::Ranges((!stored.is_empty()).then_some((stored, home)).into_iter().collect())
                }
                Whereabouts::Ranges(ranges) => match own {
                    &[piece] => Whereabouts::Ranges(with_unassigned(
                        subject,
                        &pieces[piece],
                        &histories[piece],
                        ranges,
                        &regions[index].ranges,
                        &lines.body,
                    )),
                    _ => Whereabouts::Ranges(ranges),
                },
                other => other,
            };
            doubts.conceal(&mut whereabouts, own.iter().copied().filter(|&piece| histories[piece].is_some()));
            // An array without its length would show as empty. A length is declared before its array.
            for length in lengths(source, variable) {
                let mut around = scopes.enclosing(node).filter_map(|node| region_of[node]);
                let found = around.find_map(|index| regions[index].variables.iter().rfind(|known| known.0 == length));
                whereabouts.require(found.map_or(&Whereabouts::Ranges(Vec::new()), |known| &known.1), lines.body.end);
            }
            // gdb 13 finds the variant of an enum only in memory. Elsewhere it shows the wrong one's fields, or crashes.
            if let (Whereabouts::Ranges(ranges), Some(ty)) = (&mut whereabouts, source.variables[variable].ty)
                && source.is_rust()
                && ranges.iter().any(|range| !matches!(range.1, Location::Memory(_)))
                && source.has_variants(ty)
            {
                ranges.retain(|range| matches!(range.1, Location::Memory(_)));
            }
            if is_parameter {
                give_place_on_entry(&mut whereabouts);
            }
            regions[index].variables.push((variable, whereabouts));
        }
    }
}

/// The variables that hold the lengths of the arrays in a variable's type.
fn lengths(source: &Source, variable: Variable) -> impl Iterator<Item = Variable> {
    let types = std::iter::successors(source.variables[variable].ty, |&ty| source.entries[ty].ty).take(TYPE_DEPTH);
    let arrays = types.map(|ty| &source.entries[ty]).filter(|entry| entry.tag == DW_TAG_array_type);
    arrays.flat_map(|array| &array.details.children).filter_map(|&range| {
        match source.entries[range].details.get(DW_AT_count)? {
            &AttributeValue::Variable(length) => Some(length),
            _ => None,
        }
    })
}

/// Tracing tools read a parameter at its function's first address, and know only plain registers and slots.
fn give_place_on_entry(whereabouts: &mut Whereabouts) {
    let Whereabouts::Ranges(ranges) = whereabouts else { return };
    let Some((range, location)) = ranges.first_mut().filter(|first| first.0.start == 0) else { return };
    let place = location.clone().into_place();
    if range.end == 1 {
        *location = place;
    } else if place != *location {
        range.start = 1;
        ranges.insert(0, (0..1, place));
    }
}

/// A register variable that is not yet assigned has an indeterminate value, as at `-O0`, and not none: gdb cannot
/// watch what is unavailable. The value is its slot's if it has one, since a join of paths may show that.
fn with_unassigned(
    subject: Subject,
    data: &PieceData,
    history: &Option<History>,
    mut ranges: Vec<(Range<u32>, Location)>,
    scope: &[Range<u32>],
    body: &Range<u32>,
) -> Vec<(Range<u32>, Location)> {
    let home = data.home.filter(|home| subject.function.slots[home.slot].editable == Editable::InRegister);
    let Some((home, history)) = home.zip(history.as_ref()) else { return ranges };
    let ty = Type::int(8 * data.size);
    let junk = match home_address(subject, home) {
        Some(address) => Location::Memory(address).into_value(data.size, subject.unit.arch.pointer()),
        None => Location::Computed(Expr { ty, term: Term::Constant(ty.truncate(INDETERMINATE)) }),
    };
    for range in scope {
        let mut start = range.start.max(body.start);
        let later = &history[history.partition_point(|(assigned, _)| assigned.end <= start)..];
        let assigned = later.iter().map(|entry| entry.0.clone()).take_while(|assigned| assigned.start < range.end);
        for assigned in assigned.chain(std::iter::once(range.end..range.end)) {
            ranges.extend((start < assigned.start).then(|| (start..assigned.start, junk.clone())));
            start = assigned.end;
        }
    }
    ranges.sort_unstable_by_key(|entry| entry.0.start);
    ranges
}

fn whereabouts(subject: Subject, mut parts: Vec<(&PieceData, Option<&History>)>, size: u32, end: u32) -> Whereabouts {
    parts.sort_by_key(|(data, _)| (data.offset, data.size));
    let at_home = |data: &PieceData| Some(Location::Memory(home_address(subject, data.home?)?));
    let is_whole = |data: &PieceData| data.offset == 0 && (data.size >= size || data.size == 0);
    // The slot that the variable started in, whether or not its parts have been promoted since.
    let original = parts.iter().find(|(data, history)| is_whole(data) && history.is_none()).map(|part| part.0);
    let memory = original.and_then(at_home);
    // The code does not read the slot of a variable that may fold, so an assignment to it would be lost.
    let slot = original.and_then(|data| data.home).map(|home| &subject.function.slots[home.slot]);
    let is_value = subject.function.is_anchored && slot.is_some_and(|slot| slot.editable == Editable::No);
    let shown = |place: Location| if is_value { place.into_values(size, subject.unit.arch.pointer()) } else { place };
    if let Some(memory) = memory.clone().filter(|_| parts.iter().all(|part| part.1.is_none())) {
        return Whereabouts::Always(shown(memory));
    }
    parts.retain(|&(data, _)| original.is_none_or(|original| !std::ptr::eq(original, data)));
    if let [(data, Some(history))] = parts[..]
        && (is_whole(data) || (data.offset, (data.size, size)) == (0, EXTENDED_FLOAT))
    {
        return Whereabouts::Ranges(
            history.iter().filter_map(|(range, at)| Some((range.clone(), at.clone()?))).collect(),
        );
    }

    let mut bounds: Vec<u32> =
        parts.iter().flat_map(|part| part.1).flatten().flat_map(|(range, _)| [range.start, range.end]).collect();
    bounds.extend([0, end]);
    bounds.sort_unstable();
    bounds.dedup();
    let mut ranges: Vec<(Range<u32>, Location)> = Vec::new();
    for bound in bounds.windows(2) {
        let mut known = Vec::new();
        let is_available = parts.iter().all(|&(data, history)| {
            let location =
                match history.map(|history| history.get(history.partition_point(|(range, _)| range.end <= bound[0]))) {
                    None => at_home(data),
                    Some(Some((range, location))) if range.start <= bound[0] => match location {
                        Some(location) => Some(location.clone()),
                        // lldb would show zero for a part that is missing.
                        None => return false,
                    },
                    Some(_) => None,
                };
            known.extend(location.map(|location| (data, location)));
            true
        });
        let is_at_home = known.iter().all(|(data, location)| at_home(data).as_ref() == Some(location));
        let location = match &memory {
            _ if !is_available => None,
            Some(memory) if is_at_home && !subject.function.is_anchored => Some(memory.clone()),
            _ => assemble(subject, known, original.and_then(|data| data.home), size).map(shown),
        };
        match (ranges.last_mut(), location) {
            (Some((range, last)), Some(location)) if range.end == bound[0] && *last == location => range.end = bound[1],
            (_, location) => ranges.extend(location.map(|location| (bound[0]..bound[1], location))),
        }
    }
    Whereabouts::Ranges(ranges)
}

/// Joins parts in order of offset. The bytes between them were never written, so any place will do for those.
fn assemble(subject: Subject, known: Vec<(&PieceData, Location)>, home: Option<Home>, size: u32) -> Option<Location> {
    let gap = |start: u32, end: u32| {
        let address = home.and_then(|home| home_address(subject, Home { offset: home.offset + start, ..home }));
        (start < end).then(|| (end - start, address.map(Location::Memory)))
    };
    let (mut parts, mut offset) = (Vec::new(), 0);
    for (data, location) in known {
        let bytes = if data.size == EXTENDED_FLOAT.0 && data.offset % EXTENDED_FLOAT.1 == 0 {
            EXTENDED_FLOAT.1
        } else {
            data.size
        };
        if data.offset < offset || data.offset.checked_add(bytes)? > size {
            return None;
        }
        if bytes == size {
            return Some(location);
        }
        parts.extend(gap(offset, data.offset));
        match location {
            Location::Parts(inner) if inner.iter().map(|part| part.0).sum::<u32>() == bytes => parts.extend(inner),
            Location::Parts(_) => return None,
            location => parts.push((bytes, Some(location))),
        }
        offset = data.offset + bytes;
    }
    (!parts.is_empty()).then(|| Location::Parts(parts.into_iter().chain(gap(offset, size)).collect()))
}
