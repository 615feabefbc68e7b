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
    let build = |source: &Path| match case.target {
        Target::Hexagon => code(&case.link(case.candor().arg(source), folder.path())?),
        _ => {
            let object = folder.path().join("code.o");
            succeed(case.candor().arg("-c").arg(source).arg("-o").arg(&object))?;
            mnemonics(case.target, &object)
        }
    };
    let (direct, assembled) = (build(&case.path)?, build(&text)?);
    let difference = direct.iter().zip(&assembled).position(|(ours, theirs)| ours != theirs);
    ensure!(!direct.is_empty() && direct == assembled, "the first difference is at byte {difference:x?}");
    Ok(())
}

/// Each instruction's address and mnemonic, without the padding. Operands may differ, since GNU `as` resolves what it
/// can.
fn mnemonics(target: Target, object: &Path) -> Result<Vec<u8>> {
    let mut objdump = Command::new(format!("{}-linux-gnu-objdump", target.name()));
    let text = succeed(objdump.args(["-d", "--no-show-raw-insn"]).arg(object))?;
    let is_padding = |line: &str| ["nop", "udf", ".word"].iter().any(|word| line.contains(word));
    let lines = text.lines().filter(|line| line.starts_with(' ') && !is_padding(line));
    Ok(lines.flat_map(|line| line.split_whitespace().take(2)).collect::<String>().into_bytes())
}
