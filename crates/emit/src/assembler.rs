//! Runs the system's assembler, for units that bring assembly text of their own.

use crate::arch::Facts;
use ir::{Error, Unit};
use object::{Object, ObjectSection};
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

/// The most bytes that a statement of inline assembly takes, wherever it starts.
pub fn assembled_size(unit: &Unit, statement: &str) -> Result<u32, Error> {
    const SECTION: &str = ".text.statement";
    let text = format!("{}\n.section {SECTION},\"ax\"\n{statement}\n", unit.asm);
    let bytes = assemble(Facts::of(unit.arch), text.as_bytes())?;
    let file = object::File::parse(&bytes[..]).map_err(|error| Error::new(error.to_string()))?;
    let size = file.section_by_name(SECTION).map_or(0, |section| section.size() + section.align().max(1) - 1);
    u32::try_from(size).ok().filter(|&size| size < 1 << 24).ok_or_else(|| Error::new("inline assembly is over 16 MB"))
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
