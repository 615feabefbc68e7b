//! What a module asks for beside its code: attributes, module flags and metadata attachments.
//!
//! Each is done, or listed as harmless, or refused by name. One that no code names is refused, since it may promise
//! anything. A harmless one only informs an optimiser, tunes, or asks for what Candor always does.

pub mod attachments;
mod features;
mod functions;
mod module_flags;
mod parameters;

pub use functions::{AttributeGroups, FunctionAttributes};
pub use module_flags::ModuleFlags;
pub use parameters::{ParamAttributes, calling_convention, check_convention};

use crate::decode::cursor::show;

/// Whether a list of names, with spaces between them, has this one. A trailing `*` matches any ending.
fn is_listed(list: &str, name: &[u8]) -> bool {
    list.split(' ').any(|entry| match entry.strip_suffix('*') {
        Some(start) => name.starts_with(start.as_bytes()),
        None => name == entry.as_bytes(),
    })
}

/// Rows of a list of names, and the option or source construct that brings them.
type Causes = &'static [(&'static str, &'static str)];

fn cause(table: Causes, name: &[u8]) -> Option<&'static str> {
    table.iter().find(|row| is_listed(row.0, name)).map(|row| row.1)
}

fn refusal(kind: &str, name: &[u8], cause: Option<&str>) -> String {
    match cause {
        Some(cause) => format!("the {kind} `{}` is not supported: compile without `{cause}`", show(name)),
        None => format!("the {kind} `{}` is not supported: Candor does not know what it promises", show(name)),
    }
}
