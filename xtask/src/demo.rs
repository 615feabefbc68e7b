//! Builds one example three ways, and prints side by side what gdb shows at a breakpoint, and what an edit does.

use crate::shell::{Binaries, CLANG, output, repository, work_folder};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::Command;

const STOP: &str = "// The debugger stops here.";
const EDIT_STOP: &str = "// The debugger edits here.";
const EDITED: &str = "deposit";
const NEW_VALUE: u32 = 150_000;
const WIDTH: usize = 24;

/// Each row's name and text.
type Column = Vec<(String, String)>;

pub fn run(binaries: &Binaries) -> Result<()> {
    let source = repository().join("examples/loan.c");
    let text = std::fs::read_to_string(&source)?;
    let marked = |mark| {
        let mut lines = (1..).zip(text.lines());
        lines.find_map(|(line, code)| Some((line, code.strip_suffix(mark)?.trim()))).context("no line is marked")
    };
    let ((line, code), (edit_line, edit_code)) = (marked(STOP)?, marked(EDIT_STOP)?);
    let program = work_folder("demo")?.join("loan");
    let builds =
        [("clang -O0", Path::new(CLANG)), ("clang -Og", Path::new(CLANG)), ("Candor -Og", &binaries.candor_cc)];
    let (mut shown, mut edited) = (Vec::new(), Vec::new());
    for (title, compiler) in builds {
        let level = &title[title.len() - 3..];
        output(Command::new(compiler).args([level, "-g", "-o"]).args([&program, &source]))?;
        shown.push(variables(&program, line)?);
        edited.push(edit(&program, edit_line)?);
    }

    let titles = builds.map(|(title, _)| title);
    println!("What gdb shows at examples/loan.c:{line}\n\n    {code}\n");
    print_table(titles, &shown)?;
    println!("\nWhat `set var {EDITED} = {NEW_VALUE}` does at line {edit_line}\n\n    {edit_code}\n");
    print_table(titles, &edited)?;
    println!("\nTry it yourself: gdb -ex 'break loan.c:{line}' -ex run {}", program.display());
    Ok(())
}

/// The last column, Candor's, must agree with the first.
fn print_table(titles: [&str; 3], columns: &[Column]) -> Result<()> {
    print_row("", titles);
    print_row("", ["(the truth)", "(optimised)", "(optimised)"]);
    ensure!(!columns[0].is_empty(), "gdb shows nothing");
    for (name, truth) in &columns[0] {
        let entries = columns.iter().map(|column| column.iter().find(|entry| entry.0 == *name));
        let cells: Vec<_> = entries.map(|entry| entry.map_or("<no such variable>", |entry| &entry.1)).collect();
        print_row(name, cells.iter().copied());
        ensure!(cells.last() == Some(&truth.as_str()), "Candor's build is not true");
    }
    Ok(())
}

fn print_row<'a>(name: &str, cells: impl IntoIterator<Item = &'a str>) {
    let row: String = cells.into_iter().map(|cell| format!("{cell:WIDTH$}")).collect();
    println!("{name:20}{}", row.trim_end());
}

/// The arguments and locals of the function and of its caller.
fn variables(program: &Path, line: u32) -> Result<Column> {
    let commands = format!("break loan.c:{line}; run; info args; info locals; echo @; up-silently; info locals");
    let transcript = gdb(program, &commands)?;
    let mut variables = Vec::new();
    for (owner, part) in ["", "caller's "].into_iter().zip(transcript.split('@')) {
        let pairs = part.lines().filter_map(|line| line.split_once(" = "));
        let pairs = pairs.filter(|(name, _)| !name.contains(char::is_whitespace));
        variables.extend(pairs.map(|(name, value)| (format!("{owner}{name}"), value.to_owned())));
    }
    Ok(variables)
}

/// What gdb shows after the edit, and what the program then prints.
fn edit(program: &Path, line: u32) -> Result<Column> {
    let commands = format!("break loan.c:{line}; run; set var {EDITED} = {NEW_VALUE}; print {EDITED}; continue");
    let transcript = gdb(program, &commands)?;
    let shown = transcript.lines().find_map(|line| line.strip_prefix("$1 = ")).context("gdb shows no value")?;
    let printed = transcript.lines().find(|line| line.ends_with(" months")).context("the program prints nothing")?;
    Ok([("gdb then shows", shown), ("the program prints", printed)]
        .map(|(name, text)| (name.into(), text.into()))
        .into())
}

fn gdb(program: &Path, commands: &str) -> Result<String> {
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-batch"]).args(commands.split("; ").flat_map(|command| ["-ex", command]));
    output(gdb.arg(program))
}
