//! Chooses where to stop, and what to read there: at each line, at each function, and at a crash.

use std::collections::{BTreeMap, BTreeSet};

use crate::dwarf::{Place, Program, ScopeKind, can_be_typed};
use crate::inspect::{Focus, Moment};
use crate::process::{Address, Module, Task};
use crate::source::Sources;

/// The globals that are read at a stop are the first few that the nearest lines mention.
const NEARBY_LINES: u32 = 8;
const MAX_GLOBALS: usize = 8;
const MAX_GLOBALS_AT_CRASH: usize = 256;

/// Something at which the reference stops.
#[derive(Clone)]
pub struct Watch {
    /// The line, or the function's opening line. Only a run can tell that of a crash.
    pub place: Option<Place>,
    pub focus: Focus,
    /// Only this task's hits count. `None` if no more than one task runs the program's code.
    pub task: Option<Task>,
    /// The lines at which the debugger may say that it has stopped, and whether each may hold a whole loop.
    lines: BTreeMap<Place, bool>,
    /// Without optimisation, clang ends such a function's prologue on its opening line, which is no stop.
    is_variadic: bool,
}

impl Watch {
    pub fn all<'p>(reference: &[Module<'p>], tested: &[&[Module<'p>]], sources: &Sources) -> Vec<Watch> {
        let mut places = BTreeSet::new();
        let mut watches = Vec::new();
        for Module { program, .. } in reference {
            let own = program.lines.places().filter(|&place| sources.has(&place.file) && places.insert(place));
            watches.extend(own.filter_map(|place| Watch::line(program, sources, place)));
        }
        let globals: BTreeSet<&String> = watches.iter().flat_map(|watch| &watch.focus.globals).collect();
        let globals = globals.into_iter().take(MAX_GLOBALS_AT_CRASH).cloned().collect();
        let focus = Focus { moment: Moment::Crash, functions: Vec::new(), globals };
        watches.push(Watch { place: None, focus, task: None, lines: BTreeMap::new(), is_variadic: false });
        let names: BTreeSet<&str> = reference.iter().flat_map(|module| module.program.function_names()).collect();
        let names = names.into_iter().filter(|name| can_be_typed(name));
        watches.extend(names.filter_map(|name| Watch::function(reference, tested, sources, name)));
        watches
    }

    fn line(reference: &Program, sources: &Sources, place: &Place) -> Option<Watch> {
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
        let words = nearby.flat_map(|line| sources.words(&place.file, line));
        for name in words.flat_map(|word| reference.globals_called(unit, word)) {
            if !globals.iter().any(|global| global == name) {
                globals.push(name.to_owned());
                if globals.len() == MAX_GLOBALS {
                    break;
                }
            }
        }
        globals.sort();
        let functions = scopes.iter().map(|scope| scope.function.to_owned()).collect();
        let focus = Focus { moment: Moment::Line(place.line), functions, globals };
        let lines = [(place.clone(), may_loop(sources, place))].into();
        Some(Watch { place: Some(place.clone()), focus, task: None, lines, is_variadic: false })
    }

    fn function<'p>(
        reference: &[Module<'p>],
        tested: &[&[Module<'p>]],
        sources: &Sources,
        name: &str,
    ) -> Option<Watch> {
        let (mut place, mut is_variadic) = (None, false);
        for Module { program, .. } in reference {
            for scope in program.instances(name) {
                // Where even the reference inlines a function, it cannot count the calls.
                let ScopeKind::Function(function) = &program.index.scopes[*scope].kind else { return None };
                place = place.or(program.lines.place_at(function.entry));
                is_variadic |= program.prologue_end(*scope).is_some_and(|end| program.past_parameters(end) != end);
            }
        }
        // If the first line has no code left, the breakpoint is at a later one, whose state it may truly show.
        let programs = tested.iter().copied().chain([reference]).flatten().map(|module| &module.program);
        let shown = programs.flat_map(|it| it.entries(name).into_iter().filter_map(|at| it.lines.place_at(at)));
        let lines = shown.map(|place| (place.clone(), may_loop(sources, &place))).collect();
        let focus = Focus { moment: Moment::Entry, functions: vec![name.to_owned()], globals: Vec::new() };
        Some(Watch {
            place: Some(place.filter(|place| sources.has(&place.file))?),
            focus,
            task: None,
            lines,
            is_variadic,
        })
    }

    pub fn for_task(&self, task: Task) -> Watch {
        Watch { task: Some(task), ..self.clone() }
    }

    /// Where gdb puts the breakpoint.
    pub fn addresses(&self, modules: &[Module]) -> Vec<Address> {
        in_each(modules, |program| match (self.focus.moment, &self.place) {
            (Moment::Line(_), Some(place)) => program.breakpoints(place),
            (Moment::Entry, _) if self.is_variadic => {
                let entries = program.entries(&self.focus.functions[0]).into_iter();
                entries.map(|address| program.past_parameters(address)).collect()
            }
            (Moment::Entry, _) => program.entries(&self.focus.functions[0]),
            _ => Vec::new(),
        })
    }

    /// The addresses of the breakpoint in the reference, then each other stop of its lines, such as the step of a
    /// `for`. Another compiler may lay one of those out first, and gdb then stops there.
    pub fn stops(&self, reference: &[Module]) -> Vec<Vec<Address>> {
        let mut stops = vec![self.addresses(reference)];
        for (place, &loops) in &self.lines {
            let others = in_each(reference, |program| program.stops(place, loops));
            let others: Vec<_> = others.into_iter().filter(|it| !stops[0].contains(it)).map(|it| vec![it]).collect();
            stops.extend(others);
        }
        stops.dedup();
        stops
    }
}

/// Every address at which the reference starts on a line.
pub fn arrivals(reference: &[Module], place: &Place) -> Vec<Address> {
    in_each(reference, |program| program.stops(place, false))
}

fn in_each(modules: &[Module], find: impl Fn(&Program) -> Vec<u64>) -> Vec<Address> {
    let found = modules.iter().map(|module| find(&module.program)).enumerate();
    found.flat_map(|(module, all)| all.into_iter().map(move |linked| Address { module, linked })).collect()
}

fn may_loop(sources: &Sources, place: &Place) -> bool {
    sources.words(&place.file, place.line).any(|word| ["for", "while", "do", "goto", "loop"].contains(&word))
}
