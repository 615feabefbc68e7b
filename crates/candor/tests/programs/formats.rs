//! `tests/formats`: text that the last release printed still compiles, and runs with its debug information whole.
//!
//! `TARGET-LEVEL-PASS.cir` and `.mir` are what `candor opt -LEVEL --stop-after PASS` made of `sample.c`. They are never
//! printed again, or edited.

use crate::case::{CANDOR, Case, Level, repository, succeed};
use crate::project::contains;
use crate::target::Target;
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use std::path::Path;
use std::process::Command;

/// One of each kind of entry that the sample's DWARF has.
const DESCRIBED: &[&str] = &[
    "DW_TAG_structure_type",
    "DW_TAG_union_type",
    "DW_TAG_array_type",
    "DW_TAG_subroutine_type",
    "DW_TAG_typedef",
    "DW_TAG_const_type",
    "DW_TAG_volatile_type",
    "DW_TAG_atomic_type",
    "DW_TAG_unspecified_parameters",
    "DW_AT_bit_size\t(4)",
    "DW_AT_const_value\t(-1)",
    "(\"BLUE\")",
    "(\"calls\")",
    "(\"done\")",
    "(\"number\")",
    "(\"scale\")",
];

pub fn trials() -> Vec<Trial> {
    let files = walkdir::WalkDir::new(repository().join("tests/formats")).min_depth(1).sort_by_file_name();
    let files = files.into_iter().map(|entry| entry.expect("the folder can be read"));
    let trial = |file: walkdir::DirEntry| {
        crate::trial(format!("formats::{}", file.file_name().display()), move || test(file.path()))
    };
    files.filter(|file| file.file_name() != "sample.c").map(trial).collect()
}

fn test(file: &Path) -> Result<()> {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let [target, level, pass] =
        stem.split('-').collect::<Vec<_>>().try_into().ok().context("a name has three parts")?;
    let target = Target::ALL.into_iter().find(|known| known.name() == target).context("there is no such target")?;
    let sample = Case::all("formats", target, Level::O0).next().context("the sample is missing")?;

    let folder = tempfile::tempdir()?;
    let object = folder.path().join("sample.o");
    let flags = [&format!("-{level}"), "--start-after", pass, "--verify-each", "--object", "-o"];
    succeed(Command::new(CANDOR).arg("opt").arg(file).args(flags).arg(&object))?;
    let program = sample.link(sample.candor().arg(&object), folder.path())?;
    let printed = sample.execute(&program)?;
    succeed(Command::new("llvm-dwarfdump-22").arg("--verify").arg(&program))?;
    let dwarf = succeed(Command::new("llvm-dwarfdump-22").arg(&program))?;
    DESCRIBED.iter().try_for_each(|entry| contains(&dwarf, entry))?;

    let expected = sample.execute(&sample.link(sample.clang()?.arg(&sample.path), folder.path())?)?;
    ensure!(printed == expected, "it prints\n{printed}\nand clang's build prints\n{expected}");
    Ok(())
}
