//! The rules of form. Broken code is an error; faulty debug information is a warning, since it has a meaning.

mod checker;
mod code;
mod records;
mod rules;
mod unit;

pub use checker::{Checker, Point};
pub use code::function;
pub use rules::Outline;
pub use unit::unit;

use crate::{Module, Symbol};
use std::fmt;

/// The kinds of faulty debug information.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Fault {
    UseBeforeDefinition,
    ForeignVariable,
    StrayFragment,
    RecordInBundle,
}

impl Fault {
    pub const ALL: [Fault; 4] =
        [Fault::UseBeforeDefinition, Fault::ForeignVariable, Fault::StrayFragment, Fault::RecordInBundle];
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Fault::UseBeforeDefinition => "use before definition",
            Fault::ForeignVariable => "variable from another function's scope",
            Fault::StrayFragment => "fragment outside its variable",
            Fault::RecordInBundle => "record inside a bundle",
        })
    }
}

#[derive(Clone, PartialEq, Debug)]
pub struct Finding {
    /// The function, and the number of the instruction that is at fault or follows the faulty record.
    pub place: Option<(Symbol, Option<usize>)>,
    /// The file and line of the C source, if they are known.
    pub source: Option<(String, u32)>,
    pub message: String,
}

#[derive(Clone, Default, PartialEq, Debug)]
pub struct Report {
    pub errors: Vec<Finding>,
    pub warnings: Vec<(Fault, Finding)>,
}

impl FromIterator<Report> for Report {
    fn from_iter<T: IntoIterator<Item = Report>>(reports: T) -> Report {
        let mut all = Report::default();
        for Report { errors, warnings } in reports {
            all.errors.extend(errors);
            all.warnings.extend(warnings);
        }
        all
    }
}

/// Functions are checked only against a sound unit.
pub fn module(module: &Module) -> Report {
    let report = unit(module);
    if report.errors.is_empty() { module.functions.iter().map(|each| function(module, each)).collect() } else { report }
}
