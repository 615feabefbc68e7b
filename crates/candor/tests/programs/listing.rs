//! `-S` through the system's assembler gives the instructions of `-c`, each at the same address.

use crate::case::{Case, succeed};
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::Command;

/// Each instruction's address and mnemonic. Operands may differ, since an assembler resolves what it can.
fn instructions(case: &Case, object: &Path) -> Result<Vec<String>> {
    let text = succeed(
        Command::new(case.target.gcc.replace("gcc", "objdump")).args(["-d", "--no-show-raw-insn"]).arg(object),
    )?;
    let lines = text.lines().filter(|line| line.starts_with(' ') && !line.contains("nop"));
    Ok(lines.map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect())
}

pub fn test(case: &Case) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [direct, text, assembled] = ["direct.o", "text.s", "assembled.o"].map(|name| folder.path().join(name));
    succeed(case.candor().arg("-c").arg(&case.path).arg("-o").arg(&direct))?;
    succeed(case.candor().arg("-S").arg(&case.path).arg("-o").arg(&text))?;
    succeed(case.candor().arg("-c").arg(&text).arg("-o").arg(&assembled))?;
    let (direct, assembled) = (instructions(case, &direct)?, instructions(case, &assembled)?);
    let difference = direct.iter().zip(&assembled).find(|(ours, theirs)| ours != theirs);
    ensure!(!direct.is_empty() && direct == assembled, "the first difference is {difference:?}");
    Ok(())
}
