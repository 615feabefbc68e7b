//! AddressSanitizer (Serebryany et al., 2012).
//!
//! Each eight bytes of memory have a byte of *shadow* that says how many of them may be touched. Variables get
//! *redzones* whose shadow is poisoned, and each access looks at its shadow first.
//!
//! | When | What |
//! | --- | --- |
//! | Before the optimiser | Each access gets a `check`, which no pass may drop. Globals and `alloca`s get their redzones. Each slot whose address is exposed gets a place in its function's frame. |
//! | [`prove_checks`] | A check goes if another proves it, or if inlining has shown all that its slot is used for. |
//! | [`build_frame`] | The slots that are still exposed move to their places. It runs before the function is inlined, so a report names the same frame at every level. |
//! | [`expand_checks`] | Each check becomes a test of the shadow. Until then it is one instruction, which costs the optimiser little. |

pub(crate) mod accesses;
mod allocas;
mod expand;
mod frame;
mod globals;
mod layout;
mod prove;
mod shadow;

pub use expand::expand_checks;
pub use frame::build_frame;
pub use prove::{prove_checks, release_slots};

use crate::symbols::Symbols;
use crate::{FakeStack, Settings};
use ir::{Attributes, Editor, Function, Symbol, Unit};

pub(crate) fn instrument(symbols: &mut Symbols, functions: &mut [Function], settings: &Settings) {
    declare_routines(symbols, settings);
    for function in functions.iter_mut() {
        if function.signature.attributes & (Attributes::SANITIZE_ADDRESS | Attributes::NO_SANITIZERS)
            != Attributes::SANITIZE_ADDRESS
        {
            continue;
        }
        function.copy_parameters_in_memory(crate::cursor::WORD);
        let variables = function.slot_variables();
        let editor = &mut Editor::new(function);
        layout::plan(editor, symbols, &variables);
        accesses::keep_library_calls(editor);
        accesses::mark(editor, symbols);
        allocas::guard(editor, symbols);
    }
    globals::guard(symbols, functions);
}

/// A pass cannot add a symbol, so all that the passes may call is declared now. Only the chosen mode's routines are.
fn declare_routines(symbols: &mut Symbols, settings: &Settings) {
    let ending = if settings.address_recovers { "_noabort" } else { "" };
    let mut names = vec!["memcpy".to_owned(), "memset".to_owned()];
    for verb in ["load", "store"] {
        names.extend([1, 2, 4, 8, 16].map(|size| format!("report_{verb}{size}{ending}")));
        names.push(format!("{verb}N{ending}"));
    }
    names.extend(shadow::FILLS.map(|byte| format!("set_shadow_{byte:02x}")));
    for class in (0..frame::SIZE_CLASSES).filter(|_| settings.fake_stack != FakeStack::Never) {
        let mode = if settings.fake_stack == FakeStack::Always { "always_" } else { "" };
        names.extend([format!("stack_malloc_{mode}{class}"), format!("stack_free_{class}")]);
    }
    names.sort_unstable();
    symbols.unit.routines = names.iter().map(|name| symbols.routine(&format!("{PREFIX}{name}"))).collect();
}

const PREFIX: &str = "__asan_";

/// One of those that were declared for the passes, by its name without the prefix.
fn routine(unit: &Unit, name: &str) -> Option<Symbol> {
    let found = unit.routines.binary_search_by_key(&Some(name), |&it| unit.symbols[it].name.strip_prefix(PREFIX));
    found.ok().map(|index| unit.routines[index])
}

fn required(unit: &Unit, name: &str) -> Symbol {
    routine(unit, name).unwrap_or_else(|| panic!("`{PREFIX}{name}` is not among the module's routines"))
}
