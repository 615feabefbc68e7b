//! `tests/step`: at `-Og`, a debugger's commands give what they give on clang's unoptimised build.

mod optimised;

use crate::case::{Case, Level, succeed};
use crate::debugger::Debugger;
use crate::target::Target;
use crate::trial;
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use std::process::Command;

/// More than any of the programs needs to reach its end.
const STEPS: usize = 110;

pub fn trials() -> Vec<Trial> {
    let cases = || Case::all("step", Target::X64, Level::Og);
    let has_script = |case: &Case| case.directives("gdb").next().is_some();
    let mut trials: Vec<Trial> =
        cases().filter(has_script).map(|case| trial(case.name(), move || script(&case, Debugger::Gdb))).collect();
    let for_lldb = cases().filter(|case| case.directives("lldb").next().is_some());
    trials.extend(for_lldb.map(|case| trial(format!("{}::lldb", case.name()), move || script(&case, Debugger::Lldb))));
    for (debugger, command) in
        [Debugger::Gdb, Debugger::Lldb].into_iter().flat_map(|each| [(each, "step"), (each, "next")])
    {
        let name = |case: &Case| format!("{}::{}::{command}", case.name(), debugger.name());
        let walked = cases().filter(|case| !has_script(case));
        trials.extend(walked.map(|case| trial(name(&case), move || walk(&case, debugger, command))));
    }
    trials.extend(optimised::trials());
    trials
}

/// The transcripts of one session on clang's build and one on Candor's.
fn sessions(case: &Case, debugger: Debugger, commands: impl Fn(&str) -> Vec<String>) -> Result<[String; 2]> {
    let session = |mut compiler: Command| {
        let folder = tempfile::tempdir()?;
        let program = folder.path().join("program");
        succeed(compiler.args(["-g", "-o"]).args([&program, &case.path]))?;
        debugger.session(case, &program, &commands(&folder.path().to_string_lossy()))
    };
    Ok([session(case.clang()?)?, session(case.candor())?])
}

/// Repeats a stepping command from `main` to its end, and compares the backtraces.
fn walk(case: &Case, debugger: Debugger, command: &str) -> Result<()> {
    let start = [debugger.either("break main", "breakpoint set -n main"), "run"];
    let commands = |_: &str| start.into_iter().chain([["bt", command]; STEPS].concat()).map(str::to_owned).collect();
    let file =
        format!(" at {}:", debugger.either(case.path.as_os_str(), case.path.file_name().unwrap_or_default()).display());
    let [expected, found] = sessions(case, debugger, commands)?.map(|transcript| {
        let backtraces = transcript.split("\n@").skip(1 + start.len()).step_by(2);
        let frames =
            |backtrace: &str| backtrace.lines().filter_map(|line| frame(line, &file)).collect::<Vec<_>>().join(" < ");
        let mut visited: Vec<String> = backtraces.map(frames).take_while(|frames| !frames.is_empty()).collect();
        // Whether a debugger pauses twice in one line depends on how the line's code is cut into rows.
        visited.dedup();
        visited
    });
    ensure!((10..STEPS).contains(&expected.len()), "the walk did not go through the program: {expected:?}");
    ensure!(found == expected, "it visits\n{found:?}\nand in clang's build\n{expected:?}");
    Ok(())
}

/// The function and line of one line of a backtrace.
fn frame(text: &str, file: &str) -> Option<String> {
    let (call, place) = text.split_once(file)?;
    let function = call.split('(').next()?.trim_end().trim_end_matches(" [inlined]").rsplit([' ', '`']).next()?;
    Some(format!("{function}:{}", place.split(|c: char| !c.is_ascii_digit()).next()?))
}

/// Runs the `// gdb:` commands, in which `FOLDER` is a temporary folder. Every `// shows:` text must appear, in order,
/// with both builds. For lldb the lines are `// lldb:` and `// lldb shows:`.
fn script(case: &Case, debugger: Debugger) -> Result<()> {
    let shows = debugger.either("shows", "lldb shows");
    ensure!(case.directives(shows).next().is_some(), "the test has no `// {shows}:` line");
    let commands =
        |folder: &str| case.directives(debugger.name()).map(|command| command.replace("FOLDER", folder)).collect();
    for transcript in sessions(case, debugger, commands)? {
        let missing = case
            .directives(shows)
            .try_fold(transcript.as_str(), |rest, text| rest.split_once(text).map(|(_, rest)| rest).ok_or(text));
        ensure!(missing.is_ok(), "`{}` is missing from\n{transcript}", missing.unwrap_err());
    }
    Ok(())
}
