//! Says where each variable is at each line, or why it is nowhere and through which pass.
//!
//! Where a variable is comes from the very description that becomes DWARF. Why it is lost comes from another walk of
//! the final code, and the pass from a [`Journal`] that compares each function before and after each pass. So no pass
//! knows of this crate, and an ordinary compilation pays nothing for it.

mod causes;
mod html;
mod instances;
mod journal;
mod places;
mod report;
mod text;

pub use journal::Journal;
pub use report::{Finished, Report};

use body::source::{Scope, Source, Variable};

/// Which functions and variables to explain. `None` is all of them.
#[derive(Clone, Copy, Default)]
pub struct Question<'a> {
    pub function: Option<&'a str>,
    pub variable: Option<&'a str>,
}

impl Question<'_> {
    fn wants_function(&self, source: &Source, function: Scope) -> bool {
        self.function.is_none_or(|name| name == source.scopes[function].declaration.name)
    }

    fn wants_name(&self, name: &str) -> bool {
        self.variable.is_none_or(|wanted| wanted == name) && !name.is_empty()
    }

    fn wants_variable(&self, source: &Source, variable: Variable) -> bool {
        let declaration = &source.variables[variable].declaration;
        let function = declaration.scope.and_then(|scope| source.enclosing(scope).last());
        self.wants_name(&declaration.name) && function.is_some_and(|function| self.wants_function(source, function))
    }
}
