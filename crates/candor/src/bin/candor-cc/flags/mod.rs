//! What each flag of `cc` means to Candor.
//!
//! Many flags reach LLVM's back end without a trace in the IR, so Candor's reader could not know of them. A flag is
//! therefore passed to clang on trust only if it is listed here. For any other, `crate::audit` asks clang whether the
//! flag would change the compilation, and refuses it if so.

mod extensions;
mod spelling;
mod tables;

pub use extensions::MACROS_OF_MISSING_EXTENSIONS;
pub use spelling::{short_form, takes_value};

/// Patterns, separated by white space. A `*` matches any text.
#[derive(Clone, Copy)]
pub struct Patterns(pub &'static str);

pub enum Kind {
    /// The front end or the linker does it, or it shows in the IR, where the reader does it or refuses it.
    Trusted,
    /// Candor's code is as the flag asks, with or without it.
    Satisfied,
    /// It only tunes, so the build works without it. With the reason.
    Ignored(&'static str),
    /// It promises something that Candor does not do. With the reason.
    Refused(&'static str),
    Unlisted,
}

/// No code is generated under these, so clang can do it all.
pub const WITHOUT_CODE: Patterns = Patterns(
    "-E -M -MM -### -fsyntax-only -fdriver-only --analyze --version -dumpmachine -dumpversion -print-* --print-*
     -ccc-print-* --autocomplete=* --precompile -fmodule-header* -verify-pch -module-file-info",
);

/// `crate::instrumentation` finds out what these come to, and refuses what Candor does not do.
pub const INSTRUMENTING: Patterns = Patterns(
    "-fsanitize=* -fsanitize-coverage=* --coverage -coverage -ftest-coverage -fprofile-arcs -fprofile-instr-generate*",
);

/// A flag whose value is a word of its own is looked up as `FLAG=VALUE`.
pub fn kind(flag: &str) -> Kind {
    let reason = |table: &[(Patterns, &'static str)]| table.iter().find(|row| row.0.matches(flag)).map(|row| row.1);
    if let Some(is_trusted) = carried_flags_are_trusted(flag) {
        match reason(tables::IGNORED) {
            Some(reason) => Kind::Ignored(reason),
            None if is_trusted => Kind::Trusted,
            None => Kind::Unlisted,
        }
    } else if is_for_front_end(flag)
        || tables::FOR_DRIVER.matches(flag)
        || WITHOUT_CODE.matches(flag)
        || INSTRUMENTING.matches(flag)
        || tables::FOR_INSTRUMENTATION.matches(flag)
    {
        Kind::Trusted
    } else if let Some(reason) = reason(tables::REFUSED) {
        Kind::Refused(reason)
    } else if let Some(kind) = extensions::kind(flag) {
        kind
    } else if tables::SATISFIED.matches(flag) {
        Kind::Satisfied
    } else {
        reason(tables::IGNORED).map_or(Kind::Unlisted, Kind::Ignored)
    }
}

/// Judges the words that `-Xclang`, `-Wp,` and their like carry past clang's driver. `None` for any other flag.
fn carried_flags_are_trusted(flag: &str) -> Option<bool> {
    let words = |list, single| {
        let listed = flag.strip_prefix(list).map(|words: &str| words.split(',').collect::<Vec<_>>());
        listed.or_else(|| Some(vec![flag.strip_prefix(single)?]))
    };
    let suits_cc1 = |word: &str| !word.starts_with('-') || is_for_front_end(word) || tables::FOR_CC1.matches(word);
    if let Some(words) = words("-Wa,", "-Xassembler=") {
        return Some(words.into_iter().all(|word| tables::FOR_ASSEMBLER.matches(word)));
    }
    let words = words("-Wp,", "-Xpreprocessor=").or_else(|| Some(vec![flag.strip_prefix("-Xclang=")?]))?;
    Some(words.into_iter().all(suits_cc1))
}

fn is_for_front_end(flag: &str) -> bool {
    let feature = flag.strip_prefix("-fno-").or_else(|| flag.strip_prefix("-f"));
    tables::FOR_FRONT_END.matches(flag) || feature.is_some_and(|name| tables::FRONT_END_FEATURES.matches(name))
}

impl Patterns {
    pub fn matches(self, text: &str) -> bool {
        self.0.split_ascii_whitespace().any(|pattern| fits(pattern, text))
    }
}

fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let Some(text) = text.strip_prefix(start) else { return false };
    rest.is_empty() || text.char_indices().any(|(at, _)| fits(rest, &text[at..]))
}
