//! Gives the back end's warnings the treatment that clang's `-W` flags ask for.

use crate::arguments::Invocation;

#[derive(PartialEq)]
pub enum Severity {
    Ignored,
    Warning,
    Error,
}

/// A flag that names the group beats `-Werror`, wherever it stands. Otherwise the last one wins.
pub fn severity(invocation: &Invocation, group: &str) -> Severity {
    let (mut is_on, mut is_error, mut all_are_errors) = (true, None, false);
    for flag in invocation.flags().map(ToString::to_string) {
        let names = |prefix: &str| flag.strip_prefix(prefix).and_then(|rest| rest.split('=').next()) == Some(group);
        match &*flag {
            "-w" => return Severity::Ignored,
            "-Werror" | "-Wno-error" => all_are_errors = flag == "-Werror",
            "-Wno-everything" => is_on = false,
            _ if names("-Werror=") => (is_on, is_error) = (true, Some(true)),
            _ if names("-Wno-error=") => is_error = Some(false),
            _ if names("-Wno-") => (is_on, is_error) = (false, is_error.filter(|&is_error| !is_error)),
            _ if names("-W") => is_on = true,
            _ => {}
        }
    }
    match (is_on, is_error.unwrap_or(all_are_errors)) {
        (false, _) => Severity::Ignored,
        (true, false) => Severity::Warning,
        (true, true) => Severity::Error,
    }
}
