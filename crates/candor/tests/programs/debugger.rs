//! `tests/debug`: a real debugger judges each expectation. Below `-O2` every line must stop and every value show. At
//! `-O2` and `-Os` a line may lose all its stops and a value may be unavailable, but nothing may be wrong.

use crate::case::{CANDOR, CANDOR_CC, Case, Level, limited, succeed};
use crate::expectation::Watch;
use crate::target::Target;
use anyhow::{Context, Result, ensure};
use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};

#[derive(Clone, Copy, PartialEq)]
pub enum Debugger {
    Gdb,
    Lldb,
}

impl Debugger {
    /// lldb also stops where a line only lends its number to a call, so its hits match only at `-Og`. gdb has no Hexagon.
    pub fn all_for(target: Target, level: Level) -> &'static [Debugger] {
        match (target, level) {
            (Target::X64, Level::Og) => &[Debugger::Gdb, Debugger::Lldb],
            (Target::Hexagon, Level::Og) => &[Debugger::Lldb],
            (Target::Hexagon, _) | (Target::Aarch64, Level::Os) => &[],
            _ => &[Debugger::Gdb],
        }
    }

    pub fn name(self) -> &'static str {
        self.either("gdb", "lldb")
    }

    pub fn either<T>(self, gdb: T, lldb: T) -> T {
        if self == Debugger::Gdb { gdb } else { lldb }
    }

    pub fn test(self, case: &Case) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let program = case.link(case.candor().args(["-g", "-fverify-each"]).arg(&case.path), folder.path())?;
        succeed(Command::new("llvm-dwarfdump-22").arg("--verify").arg(&program))?;
        case.execute(&program)?;
        let watches = Watch::all(case, self.name())?;
        let mut faults = Vec::new();
        // An emulator runs the program once, and each watch needs a run of its own.
        for watches in watches.chunks(if case.target == Target::X64 { watches.len() } else { 1 }) {
            let commands: Vec<String> = watches.iter().flat_map(|watch| self.commands(case, watch)).collect();
            let transcript = self.session(case, &program, &commands)?;
            let mut replies = transcript.split("\n@").skip(1).map(|reply| reply.split_once('\n').unwrap_or_default().1);
            ensure!(replies.clone().count() == commands.len(), "the debugger ended early:\n{transcript}");
            watches.iter().for_each(|watch| self.judge(case, watch, &mut replies, &mut faults));
        }
        ensure!(faults.is_empty(), "{}", faults.join("\n"));
        Ok(())
    }

    /// `judge` takes the replies in this order.
    fn commands(self, case: &Case, watch: &Watch) -> Vec<String> {
        let (file, line) = (case.path.file_name().unwrap_or_default().display(), watch.line);
        let mut commands =
            vec![self.either(format!("break {file}:{line}"), format!("breakpoint set -m false -f {file} -l {line}"))];
        for hit in 0..watch.hits() {
            commands.push(if hit == 0 && case.target == Target::X64 { "run" } else { "continue" }.to_owned());
            for (expectation, value) in watch.at(hit) {
                let (print, expression) = (self.either("print", "expression --"), &expectation.expression);
                commands.push(format!("{} {}", self.either("frame", "frame select"), expectation.frame));
                // gdb 13 for AArch64 aborts if it converts a field that it has not read yet. A variable of gdb
                // that has held a computed value cannot be assigned again.
                let read = self.either(format!("$read{}_{} = ", line, commands.len()), String::new());
                commands.push(format!("{print} (int)(({read}({expression})) == ({value}))"));
                commands.push(format!("{print} {expression}"));
            }
        }
        commands.extend([self.either("delete", "breakpoint delete -f").to_owned(), "kill".to_owned()]);
        commands
    }

    fn judge<'a>(
        self,
        case: &Case,
        watch: &Watch,
        replies: &mut impl Iterator<Item = &'a str>,
        faults: &mut Vec<String>,
    ) {
        let mut reply = || replies.next().unwrap_or_default().trim();
        let set = reply();
        let mut is_hidden = false;
        for hit in 0..watch.hits() {
            let (stop, place) = (reply(), format!("line {}, hit {}", watch.line, hit + 1));
            // gdb moves a breakpoint from a line without stops to the next.
            let is_at_line = |text: &str| {
                text.ends_with(&format!("{}:{}", case.path.file_name().unwrap_or_default().display(), watch.line))
            };
            let has_stopped = self.either(
                stop.contains("Breakpoint ") && stop.lines().any(is_at_line),
                stop.contains("stop reason = breakpoint"),
            );
            is_hidden |= hit == 0 && !has_stopped && case.level.may_hide();
            for (expectation, value) in watch.at(hit) {
                let (_, verdict, shown) = (reply(), reply(), reply());
                let may_be_missing = case.level.may_hide() && !expectation.is_always_shown;
                let expected = format!("{place}: `{}` should be {value}", expectation.expression);
                if !has_stopped || is_hidden {
                    if !(is_hidden && may_be_missing) {
                        faults.push(format!("{expected}, but there is no stop:\n{set}\n{stop}"));
                    }
                } else if !(verdict.ends_with(" = 1") || may_be_missing && is_unavailable(verdict)) {
                    faults.push(format!("{expected}, and shows: {shown} ({verdict})"));
                }
            }
        }
        _ = (reply(), reply());
    }

    /// Runs the commands. In the result, each reply follows a line that starts with `@`.
    pub fn session(self, case: &Case, program: &Path, commands: &[String]) -> Result<String> {
        let mut debugger = limited();
        let socket = program.with_extension("socket");
        let emulator = case.target.emulator()?.map(|emulator| serve(&emulator, &socket, program)).transpose()?;
        if self == Debugger::Lldb {
            let script = program.with_extension("lldb");
            std::fs::write(&script, commands.join("\n") + "\n")?;
            debugger.args(["lldb-22", "-x", "-b", "-O", "settings set target.disable-aslr false"]);
            debugger.args(["-O", "settings set symbols.enable-external-lookup false", "-O", "settings set prompt @"]);
            if emulator.is_some() {
                debugger.arg("-o").arg(format!("process connect unix-connect://{}", socket.display()));
            }
            debugger.arg("-o").arg(format!("command source -e false -c false -s false '{}'", script.display()));
        } else {
            debugger.arg(if emulator.is_some() { "gdb-multiarch" } else { "gdb" }).args(["-nx", "-batch"]);
            // Reading the C library's debug information would take most of the time.
            debugger.args(["-iex", "set debug-file-directory"]);
            if emulator.is_some() {
                debugger.arg("-ex").arg(format!("target remote {}", socket.display()));
            }
            commands.iter().for_each(|command| _ = debugger.args(["-ex", "echo \\n@\\n", "-ex", command]));
        }
        let (mut reader, writer) = std::io::pipe()?;
        let mut child =
            debugger.arg(program).stdin(Stdio::null()).stderr(writer.try_clone()?).stdout(writer).spawn()?;
        drop(debugger);
        let mut transcript = Vec::new();
        reader.read_to_end(&mut transcript)?;
        child.wait()?;
        if let Some(mut emulator) = emulator {
            emulator.kill()?;
            emulator.wait()?;
        }
        let transcript = String::from_utf8_lossy(&transcript);
        // lldb echoes the command that reads the script, too.
        Ok(transcript.rsplit("@command source").next().unwrap_or_default().to_owned())
    }
}

/// Where there is no gdb, `candor check` judges `-O2`. Nothing may be wrong, and over a third must be right.
pub fn check(case: &Case) -> Result<()> {
    let mut command = Command::new(CANDOR);
    command.args(["check", "--strict", "--json", "--cc", &shlex::try_join([CANDOR_CC, "-O2"])?]);
    let report: serde_json::Value = serde_json::from_str(&succeed(command.args(case.target.flags()).arg(&case.path))?)?;
    let report = &report["compilers"][0];
    let [right, unavailable, missed] = ["right", "unavailable", "missed"].map(|key| report[key].as_u64().unwrap_or(0));
    ensure!(2 * right > unavailable + missed, "{right} values show, {unavailable} are unavailable, {missed} missed");
    // Later lines may lie in a branch that only Hexagon turns into predicated code.
    let is_promised = |watch: &Watch| watch.expectations.iter().any(|expectation| expectation.is_always_shown);
    let first = Watch::all(case, "lldb")?.into_iter().find(is_promised).context("no line has `always`")?.line;
    let line = report["lines"].as_array().into_iter().flatten().find(|line| line["line"] == first);
    let stops = line.is_some_and(|line| line["missed_hits"] == 0 && line["right"].as_u64() > Some(0));
    ensure!(stops, "line {first} must stop at every hit, and show values: {line:?}");
    Ok(())
}

/// Starts a program under qemu, which waits for a debugger at the socket.
fn serve(emulator: &Path, socket: &Path, program: &Path) -> Result<Child> {
    _ = std::fs::remove_file(socket);
    let mut command = Command::new(emulator);
    let mut child = command.arg("-g").args([socket, program]).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    while !socket.exists() && child.try_wait()?.is_none() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    Ok(child)
}

fn is_unavailable(reply: &str) -> bool {
    ["optimized out", "not available", "Cannot resolve DW_OP_entry_value"].iter().any(|text| reply.contains(text))
}
