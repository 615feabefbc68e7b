//! Tells what the DWARF would hold, without writing it.

use super::{Context, expression, globals};
use crate::chunk::Chunk;
use crate::{Compiled, Options, layout};
use body::Symbol;
use body::source::{Global, Scope};
use cranelift_entity::EntityRef;
use debug::Location;
use ir::{Error, Unit};

pub struct Probe<'a>(Context<'a>);

/// Calls `ask`, if the unit describes its source.
pub fn probe(unit: &Unit, functions: &[Compiled], ask: impl FnOnce(&Probe)) -> Result<(), Error> {
    let options = Options { debug_info: true, ..Options::default() };
    let image = layout::lay_out(unit, functions, options)?;
    if let Some(header) = &unit.source.unit {
        ask(&Probe(Context::new(&image, unit, header, header.dwarf_version, functions, options)));
    }
    Ok(())
}

impl Probe<'_> {
    pub fn can_write(&self, function: Symbol, location: &Location) -> bool {
        let start = self.0.image.place_of(function);
        start.and_then(|start| expression::location(&self.0, start, location, &mut Chunk::default())).is_some()
    }

    /// The variables with static storage that a scope shows.
    pub fn statics(&self, scope: Scope) -> impl Iterator<Item = &Global> {
        self.0.statics.get(&scope).into_iter().flatten().map(|index| &self.0.source.globals[index.index()])
    }

    /// False for a constant, and `None` if it is unavailable.
    pub fn is_in_memory(&self, global: &Global) -> Option<bool> {
        globals::value(&self.0, global).map(|value| matches!(value, globals::Value::At(_)))
    }
}
