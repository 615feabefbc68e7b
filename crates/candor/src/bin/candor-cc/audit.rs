//! Refuses each flag that Candor cannot trust, unless clang would compile in the same way without it.
//!
//! clang's driver is the judge: `-###` prints the command that a list of flags comes to. So a flag for the linker, one
//! that clang ignores, and one that a later flag cancels all pass, with no table of them here.

use crate::arguments::{Flag, Invocation};
use crate::flags::Kind;
use crate::front_end;
use anyhow::{Context, Result, bail, ensure};
use driver::Clang;

pub fn refuse_what_is_not_done(clang: &Clang, invocation: &Invocation) -> Result<()> {
    let generates_code = invocation.generates_code();
    let reason = |flag: &Flag| match flag.kind() {
        Kind::Refused(reason) => Some(reason),
        Kind::Unlisted if generates_code => Some("it changes how clang compiles, in a way that Candor does not follow"),
        _ => None,
    };
    let flags: Vec<(&Flag, Option<&str>)> = invocation.flags().map(|flag| (flag, reason(flag))).collect();
    let mut suspects = flags.iter().enumerate().filter_map(|(at, &(flag, reason))| Some((at, flag, reason?)));
    let Some(mut culprit) = suspects.next() else { return Ok(()) };
    let with_suspects_from = |start: usize| {
        let kept = flags.iter().enumerate().filter(|&(at, (_, reason))| reason.is_none() || at >= start);
        plan(clang, invocation, kept.map(|(_, &(flag, _))| flag))
    };
    let (asked, trusted) = (with_suspects_from(0)?, with_suspects_from(flags.len())?);
    if asked == trusted {
        return Ok(());
    }
    // Drop them from the left, since a flag can only cancel an earlier one, until the difference is gone.
    for next in suspects {
        if with_suspects_from(next.0)? == trusted {
            break;
        }
        culprit = next;
    }
    let (_, flag, reason) = culprit;
    // What clang itself rejects is best explained in its words, which may suggest another spelling.
    if let (Kind::Unlisted, Some(error)) = (flag.kind(), asked.iter().find_map(|line| line.split_once(": error: "))) {
        bail!("{}", error.1);
    }
    bail!("`{flag}` is not supported: {reason}")
}

/// The commands that clang would run to compile a source, and its errors.
fn plan<'a>(clang: &Clang, invocation: &Invocation, flags: impl Iterator<Item = &'a Flag>) -> Result<Vec<String>> {
    let mut command = clang.command();
    command.args(front_end::language_flags(clang, invocation.options.level)).args(flags.flat_map(Flag::words));
    // A separate assembler's input would have a new name each time.
    command.args(["-###", "-Qunused-arguments", "-fno-color-diagnostics", "-fintegrated-as"]);
    command.args(["-c", "-x", if invocation.has_cxx() { "c++" } else { "c" }, "/dev/null"]);
    let output = command.output().with_context(|| format!("cannot run {}", clang.path.display()))?;
    ensure!(output.status.code().is_some(), "{} ended with {}", clang.path.display(), output.status);
    let text = String::from_utf8_lossy(&output.stderr);
    Ok(text.lines().filter(|line| line.starts_with(" \"") || line.contains(": error: ")).map(str::to_owned).collect())
}
