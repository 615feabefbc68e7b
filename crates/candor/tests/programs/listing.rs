//! `-S` through an assembler gives the code of `-c`. For Hexagon that is LLVM's, which also sees that each packet is
//! legal.

use crate::case::{Case, succeed};
use crate::run::code;
use crate::target::Target;
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::Command;

pub fn test(case: &Case) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let text = folder.path().join("text.s");
    succeed(case.candor().arg("-S").arg(&case.path).arg("-o").arg(&text))?;
    let build = |source: &Path| {
        let program = case.link(case.candor().arg(source), folder.path())?;
        // x86-64 has several encodings for one instruction.
        if case.target == Target::X64 { mnemonics(&program) } else { code(&program) }
    };
    let (direct, assembled) = (build(&case.path)?, build(&text)?);
    let difference = direct.iter().zip(&assembled).position(|(ours, theirs)| ours != theirs);
    ensure!(!direct.is_empty() && direct == assembled, "the first difference is at byte {difference:x?}");
    Ok(())
}

/// Each instruction's address and mnemonic.
fn mnemonics(program: &Path) -> Result<Vec<u8>> {
    let text = succeed(Command::new("objdump").args(["-d", "--no-show-raw-insn"]).arg(program))?;
    let lines = text.lines().filter(|line| line.starts_with(' ') && !line.contains("nop"));
    Ok(lines.flat_map(|line| line.split_whitespace().take(2)).collect::<String>().into_bytes())
}
