//! Builds one example three ways, and prints side by side what gdb shows at one breakpoint.

use crate::shell::{Binaries, CLANG, output, repository, work_folder};
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;

const MARK: &str = "// The debugger stops here.";
const WIDTH: usize = 20;

pub fn run(binaries: &Binaries) -> Result<()> {
    let source = repository().join("examples/loan.c");
    let text = std::fs::read_to_string(&source)?;
    let (line, code) = (1..).zip(text.lines()).find(|(_, code)| code.contains(MARK)).context("no line is marked")?;
    let program = work_folder("demo")?.join("loan");
    let builds =
        [("clang -O0", Path::new(CLANG)), ("clang -Og", Path::new(CLANG)), ("Candor -Og", &binaries.candor_cc)];
    let mut columns = Vec::new();
    for (title, compiler) in builds {
        let level = &title[title.len() - 3..];
        output(Command::new(compiler).args([level, "-g", "-o"]).args([&program, &source]))?;
        columns.push(variables(&program, line)?);
    }

    println!("What gdb shows at examples/loan.c:{line}\n\n    {}\n", code.replace(MARK, "").trim());
    print_row("", builds.map(|(title, _)| title));
    print_row("", ["(the truth)", "(optimised)", "(optimised)"]);
    for (name, _) in &columns[0] {
        let shown = columns.iter().map(|column| column.iter().find(|entry| entry.0 == *name));
        print_row(name, shown.map(|entry| entry.map_or("<no such variable>", |entry| &entry.1)));
    }
    println!("\nTry it yourself: gdb -ex 'break loan.c:{line}' -ex run {}", program.display());
    Ok(())
}

fn print_row<'a>(name: &str, cells: impl IntoIterator<Item = &'a str>) {
    let row: String = cells.into_iter().map(|cell| format!("{cell:WIDTH$}")).collect();
    println!("{name:WIDTH$}{}", row.trim_end());
}

/// The arguments and locals of the function and of its caller.
fn variables(program: &Path, line: u32) -> Result<Vec<(String, String)>> {
    let commands = format!("break loan.c:{line}; run; info args; info locals; echo @; up-silently; info locals");
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-batch"]).args(commands.split("; ").flat_map(|command| ["-ex", command]));
    let transcript = output(gdb.arg(program))?;
    let mut variables = Vec::new();
    for (owner, part) in ["", "caller's "].into_iter().zip(transcript.split('@')) {
        let pairs = part.lines().filter_map(|line| line.split_once(" = "));
        let pairs = pairs.filter(|(name, _)| !name.contains(char::is_whitespace));
        variables.extend(pairs.map(|(name, value)| (format!("{owner}{name}"), value.to_owned())));
    }
    Ok(variables)
}
