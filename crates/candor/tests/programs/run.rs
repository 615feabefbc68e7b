//! `tests/run`: a program must exit with 0, and print what it prints when clang builds it. One that clang
//! cannot build says why after `// without clang:`, checks itself, and prints nothing.

use crate::case::{Case, Level, succeed};
use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection, SectionKind};
use std::path::Path;
use std::process::Command;

pub fn test(case: &Case) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let compile = |name: &str, flags: &[&str]| {
        succeed(case.candor().args(flags).arg(&case.path).arg("-o").arg(folder.join(name))).map(|_| folder.join(name))
    };
    let object = compile("debug.o", &["-c", "-g", "-fverify-each"])?;
    let program = case.link(case.candor().arg(&object), folder)?;
    let printed = case.execute(&program)?;
    succeed(Command::new("llvm-dwarfdump-22").arg("--verify").arg(&program))?;
    let expected = match case.directives("without clang").next() {
        Some(_) => String::new(),
        None => case.execute(&case.link(case.clang()?.arg(&case.path), folder)?).context("clang's build")?,
    };
    ensure!(printed == expected, "it prints\n{printed}\nand should print\n{expected}");
    if case.level == Level::Og {
        let assembly = compile("text.s", &["-S", "-g"])?;
        let program = case.link(case.candor().arg(assembly), folder).context("through assembly")?;
        ensure!(case.execute(&program).context("through assembly")? == printed, "assembly prints something else");
    }
    if matches!(case.level, Level::Og | Level::O2) {
        ensure!(code(&compile("plain.o", &["-c"])?)? == code(&object)?, "-g changes the code");
    }
    Ok(())
}

pub fn code(object: &Path) -> Result<Vec<u8>> {
    let bytes = std::fs::read(object)?;
    let file = object::File::parse(&bytes[..])?;
    let sections = file.sections().filter(|section| section.kind() == SectionKind::Text);
    Ok(sections.map(|section| section.data()).collect::<Result<Vec<_>, _>>()?.concat())
}
