//! Runs the system's assembler, for units that bring assembly text of their own.

use crate::arch::Facts;
use ir::Error;
use std::io::{self, Read, Seek, Write};
use std::process::Command;

pub fn assemble(facts: &Facts, text: &[u8]) -> Result<Vec<u8>, Error> {
    let is_native = facts.name == std::env::consts::ARCH;
    let program = if is_native { "as".to_owned() } else { format!("{}-linux-gnu-as", facts.name) };
    run(&program, text).unwrap_or_else(|error| Err(Error::new(format!("cannot run `{program}`: {error}"))))
}

/// Both files are nameless, so an interrupt leaves nothing behind.
fn run(program: &str, text: &[u8]) -> io::Result<Result<Vec<u8>, Error>> {
    let (mut input, mut output) = (tempfile::tempfile()?, tempfile::tempfile()?);
    input.write_all(text)?;
    input.rewind()?;
    let ended =
        Command::new(program).args(["-o", "/proc/self/fd/1"]).stdin(input).stdout(output.try_clone()?).output()?;
    if !ended.status.success() {
        let complaint = String::from_utf8_lossy(&ended.stderr);
        return Ok(Err(Error::new(format!("`{program}` refuses the file-scope assembly:\n{}", complaint.trim_end()))));
    }
    let mut object = Vec::new();
    output.read_to_end(&mut object)?;
    Ok(Ok(object))
}
