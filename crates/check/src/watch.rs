//! Chooses the lines to watch, and what to read at each.

use crate::dwarf::{Place, Program};
use crate::inspect::Focus;
use crate::source::Sources;

/// The globals that are read at a stop are the first few that the nearest lines mention.
const NEARBY_LINES: u32 = 8;
const MAX_GLOBALS: usize = 8;

/// A line at which the reference stops.
pub struct Watch {
    pub place: Place,
    pub focus: Focus,
    /// Whether it may hold a whole loop.
    loops: bool,
}

impl Watch {
    pub fn all(reference: &Program, sources: &Sources) -> Vec<Watch> {
        reference.lines.places().filter_map(|place| Watch::new(reference, sources, place)).collect()
    }

    fn new(reference: &Program, sources: &Sources, place: &Place) -> Option<Watch> {
        // A function's opening line is no stop, although clang ends the prologue of a variadic function on it.
        let rows = reference.lines.rows_of(place);
        let opens = |address| reference.object_at(address).is_some_and(|object| object.is_function);
        if rows.iter().all(|row| !row.has_column) && rows.iter().any(|row| opens(row.address)) {
            return None;
        }
        let scopes = reference.breakpoints(place).into_iter().filter_map(|address| reference.scope_at(address));
        let scopes: Vec<_> = scopes.map(|scope| &reference.index.scopes[scope]).collect();
        let unit = scopes.first()?.unit;
        let nearby =
            (0..=NEARBY_LINES).flat_map(|distance| [place.line.saturating_sub(distance), place.line + distance]);
        let mut globals: Vec<String> = Vec::new();
        for word in nearby.flat_map(|line| sources.words(&place.file, line)) {
            if reference.global(unit, word).is_some() && !globals.iter().any(|global| global == word) {
                globals.push(word.to_owned());
                if globals.len() == MAX_GLOBALS {
                    break;
                }
            }
        }
        globals.sort();
        let functions = scopes.iter().map(|scope| scope.function.to_owned()).collect();
        let loops = sources.words(&place.file, place.line).any(|word| ["for", "while", "do", "goto"].contains(&word));
        Some(Watch { place: place.clone(), focus: Focus { line: place.line, functions, globals }, loops })
    }

    /// The addresses of the line's breakpoint in the reference, then each of its other stops, such as the step of a
    /// `for`. Another compiler may lay one of those out first, and gdb then stops there.
    pub fn stops(&self, reference: &Program) -> Vec<Vec<u64>> {
        let mut stops = vec![reference.breakpoints(&self.place)];
        for row in reference.lines.rows_of(&self.place).iter().filter(|row| row.is_statement || self.loops) {
            let body = reference.scope_at(row.address).and_then(|scope| reference.prologue_end(scope));
            if body.is_some_and(|body| body <= row.address) && !stops[0].contains(&row.address) {
                stops.push(vec![row.address]);
            }
        }
        stops.dedup();
        stops
    }
}
