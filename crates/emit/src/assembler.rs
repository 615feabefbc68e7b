//! Runs the system's assembler, for units that bring assembly text of their own.

use crate::Compiled;
use crate::arch::Facts;
use ir::{Error, Unit};
use object::{Object, ObjectSection, ObjectSymbol};
use rustc_hash::FxHashMap;
use std::io::{self, Read, Seek, Write};
use std::process::Command;

pub fn assemble(facts: &Facts, text: &[u8]) -> Result<Vec<u8>, Error> {
    if !facts.has_gnu_assembler {
        let name = facts.name;
        return Err(Error::new(format!("GNU `as` has no {name}, so assembly text must be in a `.s` file of its own")));
    }
    let is_native = facts.name == std::env::consts::ARCH;
    let program = if is_native { "as".to_owned() } else { format!("{}-linux-gnu-as", facts.name) };
    run(&program, facts.assembler_flags, text)
        .unwrap_or_else(|error| Err(Error::new(format!("cannot run `{program}`: {error}"))))
}

/// The most bytes that each of a function's statements of inline assembly takes, wherever it starts; or the index of
/// one that the assembler refuses. They are assembled together, since they may share labels and macros.
pub fn assembled_sizes(unit: &Unit, statements: &[String]) -> Result<Vec<u32>, (usize, Error)> {
    // These have no size, and the frame that they describe is not there.
    let without_unwinding = |text: &str| text.replace(".cfi_", "candor.skip ");
    let mut text = format!(".macro candor.skip rest:vararg\n.endm\n{}\n", without_unwinding(&unit.asm));
    let has_macros = statements.iter().chain([&unit.asm]).any(|it| it.contains(".macro") || it.contains(".include"));
    let (mut lines, mut last_lines) = (text.lines().count(), Vec::new());
    for (index, statement) in statements.iter().enumerate() {
        // A section of its own tells what a statement aligns to. The gap makes a jump to another take its long form.
        let section = if has_macros || statement.contains("align") { index + 1 } else { 0 };
        let framed = format!(
            ".section .text.statement{section},\"ax\"\n.skip 128\ncandor.start{index}:\n{}\ncandor.end{index}:\n",
            without_unwinding(statement)
        );
        lines += framed.lines().count();
        last_lines.push(lines);
        text += &framed;
    }
    let bytes = assemble(Facts::of(unit.arch), text.as_bytes()).map_err(|error| {
        let mut complaints = error.message.lines().filter(|line| line.contains("Error"));
        let line = complaints.find_map(|line| line.split(':').nth(1)?.parse().ok()).unwrap_or(0);
        (last_lines.iter().position(|&last| line <= last).unwrap_or(0), error)
    })?;
    let file = object::File::parse(&bytes[..]).map_err(|error| (0, Error::new(error.to_string())))?;
    let labels: FxHashMap<_, _> = file.symbols().filter_map(|symbol| Some((symbol.name().ok()?, symbol))).collect();
    let size = |index| {
        let [start, end] = ["start", "end"].map(|side| labels.get(format!("candor.{side}{index}").as_str()));
        let (start, end) = start.zip(end).filter(|(start, end)| start.section_index() == end.section_index())?;
        let slack = file.section_by_index(start.section_index()?).ok()?.align().max(1) - 1;
        u32::try_from(end.address().checked_sub(start.address())? + slack).ok().filter(|&size| size < 1 << 24)
    };
    let unmeasured = || Error::new("inline assembly must end in the section where it starts, and take under 16 MB");
    (0..statements.len()).map(|index| size(index).ok_or_else(|| (index, unmeasured()))).collect()
}

/// The tables hold Candor's own offsets, so they would all be false if the assembler chose another encoding.
pub fn check_sizes(unit: &Unit, functions: &[Compiled], object: &[u8]) -> Result<(), Error> {
    let file = object::File::parse(object).map_err(|error| Error::new(error.to_string()))?;
    let sizes: FxHashMap<_, _> = file.symbols().filter_map(|it| Some((it.name().ok()?, it.size()))).collect();
    let mut expected = functions.iter().map(|it| (&*unit.symbols[it.symbol].name, it.encoded.code.len() as u64));
    match expected.find(|(name, size)| sizes.get(name).is_some_and(|found| found != size)) {
        Some((name, _)) => Err(Error::new(format!("the assembler gives `{name}` another size than Candor does"))),
        None => Ok(()),
    }
}

/// Both files are nameless, so an interrupt leaves nothing behind.
fn run(program: &str, flags: &[&str], text: &[u8]) -> io::Result<Result<Vec<u8>, Error>> {
    let (mut input, mut output) = (tempfile::tempfile()?, tempfile::tempfile()?);
    input.write_all(text)?;
    input.rewind()?;
    let ended = Command::new(program)
        .args(flags)
        .args(["-o", "/proc/self/fd/1"])
        .stdin(input)
        .stdout(output.try_clone()?)
        .output()?;
    if !ended.status.success() {
        let complaint = String::from_utf8_lossy(&ended.stderr);
        return Ok(Err(Error::new(format!("`{program}` refuses the assembly text:\n{}", complaint.trim_end()))));
    }
    let mut object = Vec::new();
    output.read_to_end(&mut object)?;
    Ok(Ok(object))
}
