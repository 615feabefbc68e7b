//! Instrumentation: the code that sanitizers, coverage tools and profilers need in a program. It calls clang's own
//! run-time libraries, so objects of the two compilers mix.
//!
//! What must mirror the source is added by [`before_optimiser`]: the counters of coverage, and a check of each access.
//! What belongs to the functions that are left is added by [`after_inlining`]. [`address`] also has three passes of the
//! optimiser. All code is changed through [`ir::Editor`], so no record is read or moved here.

pub mod address;
mod bounds;
mod coverage;
mod cursor;
mod hooks;
mod settings;
mod symbols;
mod thread;

pub use settings::{EdgeCoverage, FakeStack, Gcov, Granularity, Settings};

use ir::{Arch, Attributes, Editor, Error, Function, Module, Unit};
use symbols::Symbols;

/// Instruments a module as the reader gave it. Gives gcov's notes, if the settings ask for any kind of gcov's files.
pub fn before_optimiser(module: &mut Module, settings: &Settings) -> Result<Option<Vec<u8>>, Error> {
    let Module { unit, functions } = module;
    let asked = functions.iter().fold(Attributes::empty(), |all, function| all | function.signature.attributes);
    let has_address = settings.address || asked.contains(Attributes::SANITIZE_ADDRESS);
    let has_thread = settings.thread || asked.contains(Attributes::SANITIZE_THREAD);
    let has_profile = unit.symbols.values().any(coverage::profile::is_name);
    let has_counters = has_profile || settings.gcov.is_some() || settings.edges.is_some();
    if !(has_address || has_thread || settings.local_bounds || has_counters || asked.intersects(hooks::ANY)) {
        return Ok(None);
    }
    if unit.arch == Arch::Hexagon {
        return Err(Error::new("Hexagon has no sanitizers, coverage or function hooks, apart from `-fsanitize-trap`"));
    }
    let mut symbols = Symbols::new(unit);
    let notes = settings.gcov.as_ref().map(|gcov| coverage::gcov::instrument(&mut symbols, functions, gcov, settings));
    if has_profile {
        coverage::profile::lower(&mut symbols, functions, settings)?;
    }
    for function in functions.iter_mut().filter(|function| function.signature.attributes.contains(Attributes::HOOKS)) {
        hooks::call_on_entry_and_exit(&mut Editor::new(function), &mut symbols);
    }
    let is_exempt =
        |it: &Function| it.signature.attributes.intersects(Attributes::NO_SANITIZERS | Attributes::NO_BOUNDS);
    for function in functions.iter_mut().filter(|function| settings.local_bounds && !is_exempt(function)) {
        bounds::guard(&mut Editor::new(function), symbols.unit);
    }
    if has_address {
        address::instrument(&mut symbols, functions, settings);
    }
    if has_thread {
        thread::instrument(&mut symbols, functions);
    }
    functions.append(&mut symbols.functions);
    Ok(notes)
}

/// Instruments the functions that will be emitted, and may add some.
pub fn after_inlining(unit: &mut Unit, functions: &mut Vec<Function>, settings: &Settings) {
    let late = hooks::AFTER_INLINING | Attributes::TRACED;
    let is_wanted = |function: &Function| function.signature.attributes.intersects(late);
    if settings.edges.is_none() && !functions.iter().any(is_wanted) {
        return;
    }
    let mut symbols = Symbols::new(unit);
    for function in functions.iter_mut().filter(|function| is_wanted(function)) {
        let mut editor = Editor::new(function);
        thread::trace_calls(&mut editor, &mut symbols);
        hooks::after_inlining(&mut editor, &mut symbols);
    }
    if let Some(coverage) = &settings.edges {
        coverage::edges::instrument(&mut symbols, functions, coverage);
    }
    functions.append(&mut symbols.functions);
}
