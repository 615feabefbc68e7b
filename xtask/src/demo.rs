//! Builds a C and a C++ example three ways each, and prints side by side what gdb shows at a breakpoint, what an edit
//! does, and how long a run takes.

use crate::shell::{Binaries, CLANG, CLANG_CXX, output, repository, work_folder};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

const STOP: &str = "// The debugger stops here.";
const EDIT_STOP: &str = "// The debugger edits here.";
const EDITED: &str = "deposit";
const NEW_VALUE: u32 = 150_000;
const CXX_QUESTION: &str = "particles.size()";
const WIDTH: usize = 24;

/// Each row's name and text.
type Column = Vec<(String, String)>;

const TITLES: [&str; 3] = ["clang -O0", "clang -Og", "Candor -Og"];

pub fn run(binaries: &Binaries) -> Result<()> {
    in_c(binaries)?;
    in_cxx(binaries)
}

fn in_c(binaries: &Binaries) -> Result<()> {
    let example = Example::read("examples/loan.c")?;
    let programs = example.build(CLANG, &binaries.candor_cc)?;
    example.show_variables(&programs, None)?;
    let (line, code) = example.marked(EDIT_STOP)?;
    println!("\nWhat `set var {EDITED} = {NEW_VALUE}` does at line {line}\n\n    {code}\n");
    print_table(&programs.iter().map(|program| edit(program, line)).collect::<Result<Vec<_>>>()?)?;
    example.invite(&programs[2])
}

fn in_cxx(binaries: &Binaries) -> Result<()> {
    let example = Example::read("examples/particles/particles.cpp")?;
    let programs = example.build(CLANG_CXX, &binaries.candor_cxx())?;
    println!();
    example.show_variables(&programs, Some(CXX_QUESTION))?;
    let mut times = Vec::new();
    for program in &programs {
        let start = Instant::now();
        output(&mut Command::new(program))?;
        times.push(format!("{} ms", start.elapsed().as_millis()));
    }
    print_row("it runs in", times.iter().map(String::as_str));
    example.invite(&programs[2])
}

struct Example {
    path: &'static str,
    text: String,
}

impl Example {
    fn read(path: &'static str) -> Result<Example> {
        Ok(Example { path, text: std::fs::read_to_string(repository().join(path))? })
    }

    /// The number and the code of the line that ends in this comment.
    fn marked(&self, mark: &str) -> Result<(u32, &str)> {
        let mut lines = (1..).zip(self.text.lines());
        lines.find_map(|(line, code)| Some((line, code.strip_suffix(mark)?.trim()))).context("no line is marked")
    }

    /// A program for each of the titles.
    fn build(&self, clang: &str, candor: &Path) -> Result<Vec<PathBuf>> {
        let (folder, source) = (work_folder("demo")?, repository().join(self.path));
        let build = |(title, compiler): (&str, &Path)| {
            let program =
                folder.join(format!("{}-{}", source.file_stem().unwrap_or_default().display(), title.replace(' ', "")));
            output(Command::new(compiler).args([&title[title.len() - 3..], "-g", "-o"]).args([&program, &source]))?;
            Ok(program)
        };
        TITLES.into_iter().zip([Path::new(clang), Path::new(clang), candor]).map(build).collect()
    }

    fn show_variables(&self, programs: &[PathBuf], expression: Option<&str>) -> Result<()> {
        let (line, code) = self.marked(STOP)?;
        println!("What gdb shows at {}:{line}\n\n    {code}\n", self.path);
        let place = format!("{}:{line}", self.path);
        print_table(&programs.iter().map(|program| variables(program, &place, expression)).collect::<Result<Vec<_>>>()?)
    }

    fn invite(&self, program: &Path) -> Result<()> {
        println!(
            "\nTry it yourself: gdb -ex 'break {}:{}' -ex run {}",
            self.path,
            self.marked(STOP)?.0,
            program.display()
        );
        Ok(())
    }
}

/// The last column, Candor's, must agree with the first.
fn print_table(columns: &[Column]) -> Result<()> {
    print_row("", TITLES);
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

/// The arguments and locals of the function and of its caller, and the value of an expression.
fn variables(program: &Path, place: &str, expression: Option<&str>) -> Result<Column> {
    let commands = format!("break {place}; run; info args; info locals; echo @; up-silently; info locals");
    let transcript = gdb(program, &commands)?;
    let mut variables = Vec::new();
    for (owner, part) in ["", "caller's "].into_iter().zip(transcript.split("\n@")) {
        let pairs = part.lines().filter_map(|line| line.split_once(" = "));
        // Addresses differ from build to build, objects are too wide, and a range's `for` has variables of its own.
        let is_plain =
            |name: &str, value: &str| !name.contains(' ') && !name.starts_with("__") && !value.contains(['x', '{']);
        let pairs = pairs.filter(|&(name, value)| is_plain(name, value));
        variables.extend(pairs.map(|(name, value)| (format!("{owner}{name}"), value.to_owned())));
    }
    if let Some(expression) = expression {
        // The last command decides gdb's status.
        let transcript = gdb(program, &format!("break {place}; run; print {expression}; echo"))?;
        let value = transcript.lines().find_map(|line| line.strip_prefix("$1 = "));
        variables.push((expression.to_owned(), value.unwrap_or("<an error>").to_owned()));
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
