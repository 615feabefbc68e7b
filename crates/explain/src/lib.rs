//! Says where each variable is at each line, or why it is nowhere and through which pass.
//!
//! Where a variable is comes from the very description that becomes DWARF. Why it is lost comes from another walk of
//! the final code, and the pass from a [`Journal`] that compares each function before and after each pass. So no pass
//! knows of this crate, and an ordinary compilation pays nothing for it.

mod causes;
mod html;
mod instances;
mod journal;
mod narrow;
mod places;
mod report;
mod text;

pub use journal::Journal;
pub use narrow::{Rows, functions_in};
pub use report::{Finished, Report};

use body::source::{Scope, Source, Variable};
use rustc_hash::FxHashSet;

/// Which functions and variables to explain. `None` is all of them.
#[derive(Clone, Copy, Default)]
pub struct Question<'a> {
    pub function: Option<&'a str>,
    pub variable: Option<&'a str>,
    /// The functions to choose from.
    pub among: Option<&'a FxHashSet<Scope>>,
}

impl Question<'_> {
    fn wants_function(&self, source: &Source, function: Scope) -> bool {
        self.among.is_none_or(|among| among.contains(&function))
            && self.function.is_none_or(|name| names(source, function, name))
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

/// Whether `wanted` names the function. As in gdb, its outer namespaces and classes may be left out, and so may
/// the arguments of templates.
fn names(source: &Source, function: Scope, wanted: &str) -> bool {
    let data = &source.scopes[function];
    if data.declaration.name == wanted
        || data.function.as_ref().and_then(|it| it.linkage_name.as_deref()) == Some(wanted)
    {
        return true;
    }
    let ends_so = |name: &str| name.strip_suffix(wanted).is_some_and(|start| start.is_empty() || start.ends_with("::"));
    let qualified = source.qualified_name(function);
    ends_so(&qualified) || ends_so(&without_template_arguments(&qualified))
}

fn without_template_arguments(name: &str) -> String {
    // The brackets in `operator<<` are part of the name.
    let (path, operator) = name.split_at(name.rfind("::operator").unwrap_or(name.len()));
    let mut depth = 0;
    let is_outside = |&letter: &char| {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        depth == 0 && letter != '>'
    };
    path.chars().filter(is_outside).chain(operator.chars()).collect()
}
