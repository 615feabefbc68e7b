//! `tests/edit`: a real debugger assigns to variables, and the program exits with 0 only if it sees every assignment.

use crate::case::{Case, Level};
use crate::debugger::Debugger;
use crate::target::Target;
use crate::trial;
use anyhow::{Result, ensure};
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    use {Debugger::*, Target::*};
    let mut trials = Vec::new();
    for (target, debugger) in [(X64, Gdb), (X64, Lldb), (Aarch64, Gdb), (Aarch64, Lldb), (Hexagon, Lldb)] {
        for case in [Level::O0, Level::Og].into_iter().flat_map(|level| Case::all("edit", target, level)) {
            if case.directives("except").any(|pair| pair == format!("{} {}", target.name(), debugger.name())) {
                continue;
            }
            trials.push(trial(format!("{}::{}", case.name(), debugger.name()), move || test(&case, debugger)));
        }
    }
    trials
}

/// A command, and what its reply must contain.
type Step = (String, &'static str);

fn test(case: &Case, debugger: Debugger) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let program = case.link(case.candor().args(["-g", "-fverify-each"]).arg(&case.path), folder.path())?;
    ensure!(case.execute(&program).is_err(), "the program passes without any edit");

    let (file, mut steps) = (case.path.file_name().unwrap_or_default().display(), Vec::<Step>::new());
    for (line, text) in (1..).zip(case.text.lines()).filter_map(|(line, text)| Some((line, text.split_once("//>")?.1)))
    {
        let go = if steps.is_empty() && case.target == Target::X64 { "run" } else { "continue" };
        let set =
            debugger.either(format!("tbreak {file}:{line}"), format!("breakpoint set -o true -f {file} -l {line}"));
        steps.extend([(set, ""), (go.to_owned(), debugger.either("breakpoint", "stop reason = one-shot breakpoint"))]);
        steps.extend(text.split(';').flat_map(|action| act(debugger, action.trim())));
    }
    steps.push(("continue".to_owned(), debugger.either("exited normally", "exited with status = 0 ")));

    let commands: Vec<String> = steps.iter().map(|step| step.0.clone()).collect();
    let transcript = debugger.session(case, &program, &commands)?;
    let replies: Vec<&str> = transcript.split("\n@").skip(1).collect();
    ensure!(replies.len() == steps.len(), "the debugger ended early:\n{transcript}");
    for ((command, wanted), reply) in steps.iter().zip(replies) {
        ensure!(
            format!("{reply}\n").contains(wanted),
            "`{command}` does not say `{wanted}`:\n{reply}\nin\n{transcript}"
        );
    }
    Ok(())
}

/// `[caller] NAME = VALUE` assigns, `[caller] shows CONDITION` reads, and `refuses NAME = VALUE` must fail in gdb.
fn act(debugger: Debugger, action: &str) -> Vec<Step> {
    let rest = action.trim_start_matches("caller ");
    let frame = format!("{} {}", debugger.either("frame", "frame select"), action.matches("caller ").count());
    let print = debugger.either("print", "expression --");
    let step = match rest.split_once(' ') {
        Some(("shows", condition)) => (format!("{print} (int)({condition})"), " = 1\n"),
        // lldb reports no error, but goes on showing the true value.
        Some(("refuses", assignment)) => (format!("{print} {assignment}"), debugger.either("not an lvalue", "")),
        _ => (format!("{print} {rest}"), " = "),
    };
    vec![(frame, ""), step]
}
