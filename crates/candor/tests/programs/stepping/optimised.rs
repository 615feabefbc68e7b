//! What a debugger shows of optimised code: at `-O2` in `tests/optimised`, and of library code at `-Og` in
//! `tests/library`.

use crate::case::{Case, Level, succeed};
use crate::debugger::Debugger;
use crate::target::Target;
use crate::trial;
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use std::collections::BTreeSet;
use std::process::Command;

/// More than a program that is interrupted runs without optimisation.
const INSTRUCTIONS: usize = 300;

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for target in Target::ALL {
        let debugger = if target == Target::Hexagon { Debugger::Lldb } else { Debugger::Gdb };
        let cases = Case::all("optimised", target, Level::O2).filter(|case| !is_interrupted(case));
        let cases = cases.chain(Case::all("library", target, Level::Og));
        trials.extend(cases.map(|case| trial(case.name(), move || script(&case, debugger))));
    }
    let cases = [Level::Og, Level::O2].into_iter().flat_map(|level| Case::all("optimised", Target::X64, level));
    trials.extend(cases.filter(is_interrupted).map(|case| trial(case.name(), move || interrupt(&case))));
    trials
}

fn is_interrupted(case: &Case) -> bool {
    case.directives("interrupted").next().is_some()
}

/// The debugger's reply to each command.
fn replies(case: &Case, mut compiler: Command, debugger: Debugger, commands: &[&str]) -> Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("program");
    succeed(compiler.args(["-g", "-o"]).args([&program, &case.path]))?;
    // An emulator has started the program already.
    let spelt = |command| if command == "run" && case.target != Target::X64 { "continue" } else { command };
    let commands: Vec<String> =
        commands.iter().map(|&command| spelt(command).replace("FOLDER", &folder.path().to_string_lossy())).collect();
    let transcript = debugger.session(case, &program, &commands)?;
    let replies: Vec<String> = transcript.split("\n@").skip(1).map(str::to_owned).collect();
    ensure!(replies.len() == commands.len(), "the debugger ended early:\n{transcript}");
    Ok(replies)
}

/// The reply to each `COMMAND => TEXT | TEXT` must hold one of the texts. `FOLDER` is a temporary one.
fn script(case: &Case, debugger: Debugger) -> Result<()> {
    let steps = case.directives(debugger.name()).map(|step| step.split_once(" => ").context("a command has no `=>`"));
    let (commands, wanted): (Vec<&str>, Vec<&str>) = steps.collect::<Result<_>>()?;
    ensure!(!commands.is_empty(), "the test has no command for {}", debugger.name());
    let replies = replies(case, case.candor(), debugger, &commands)?;
    for ((command, wanted), reply) in commands.iter().zip(wanted).zip(&replies) {
        let is_right = wanted.split(" | ").any(|text| reply.contains(text));
        ensure!(is_right, "`{command}` should give `{wanted}`:\n{}", replies.concat());
    }
    Ok(())
}

/// At each instruction the backtrace reaches `main`, and a local has a value that it has on that line in clang's build.
fn interrupt(case: &Case) -> Result<()> {
    let [truth, shown] = [values_by_line(case, case.clang()?)?, values_by_line(case, case.candor())?];
    let is_judged = |(line, name, _): &&(usize, String, i64)| truth.iter().any(|it| (it.0, &it.1) == (*line, name));
    let wrong: Vec<_> = shown.difference(&truth).filter(is_judged).collect();
    ensure!(wrong.is_empty(), "on these lines, the variables never have these values: {wrong:?}");
    ensure!(4 * shown.intersection(&truth).count() > truth.len(), "too little shows: {shown:?}");
    Ok(())
}

/// The line, name and value of each local that is past its declaration, from `main`'s first instruction to its last.
fn values_by_line(case: &Case, compiler: Command) -> Result<BTreeSet<(usize, String, i64)>> {
    let commands =
        [&["break *main", "run"][..], &[["backtrace", "info locals", "stepi"]; INSTRUCTIONS].concat()].concat();
    let replies = replies(case, compiler, Debugger::Gdb, &commands)?;
    let (mut values, lines) = (BTreeSet::new(), case.text.lines().collect::<Vec<_>>());
    for replies in replies[2..].chunks(3) {
        let (backtrace, locals) = (&replies[0], &replies[1]);
        if !backtrace.contains(" main (") {
            ensure!(!backtrace.contains(".c:"), "the backtrace does not reach `main`:\n{backtrace}");
            return Ok(values);
        }
        let innermost = backtrace.lines().find(|frame| frame.starts_with("#0")).unwrap_or_default();
        let Some(line) = innermost.rsplit_once(".c:").and_then(|(_, line)| line.parse::<usize>().ok()) else {
            continue;
        };
        for (name, value) in locals.lines().filter_map(|local| local.split_once(" = ")) {
            let is_declared = lines[..line - 1].iter().any(|text| text.contains(&format!("int {name} =")));
            values.extend(value.parse().ok().filter(|_| is_declared).map(|value| (line, name.to_owned(), value)));
        }
    }
    anyhow::bail!("`main` did not end")
}
