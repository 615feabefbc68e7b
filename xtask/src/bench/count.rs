//! Counts what programs execute on a target where there is only an emulator, and time means nothing: instructions on
//! AArch64, and packets on Hexagon.

use super::programs::{PROGRAMS, Sources, names_in_c};
use crate::cross::{Cross, Tools};
use crate::shell::{Binaries, CLANG, output, work_folder};
use anyhow::{Context, Result, ensure};
use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[derive(clap::Args)]
pub struct Args {
    #[arg(default_values = ["lua", "zlib"], value_parser = names_in_c())]
    programs: Vec<String>,
    #[arg(long, value_name = "TRIPLE", default_value = "aarch64")]
    target: Cross,
}

pub fn run(args: &Args, binaries: &Binaries) -> Result<()> {
    let (executable, tools) = (work_folder("count")?.join("program"), args.target.set_up()?);
    for program in PROGRAMS.iter().filter(|it| args.programs.iter().any(|name| name == it.name)) {
        let sources = program.fetch()?;
        let measure = |name: &str, compiler: &Path| {
            let objects = build(compiler, &tools, &sources, &executable)?;
            if args.target == Cross::Hexagon {
                println!("{}: {name} has {:.2} instructions a packet", program.name, density(&objects)?);
            }
            count(args.target, &tools, &executable)
        };
        let (theirs, expected) = measure("clang", Path::new(CLANG))?;
        let (ours, printed) = measure("Candor", &binaries.candor_cc)?;
        ensure!(printed == expected, "{} prints {printed:?}, not {expected:?}", program.name);
        println!("{}: clang {theirs}, Candor {ours}, ratio {:.2}", program.name, ours as f64 / theirs as f64);
    }
    Ok(())
}

/// Gives the objects.
fn build(compiler: &Path, tools: &Tools, sources: &Sources, executable: &Path) -> Result<Vec<PathBuf>> {
    let compile = |(index, file): (usize, &PathBuf)| {
        let (object, mut command) = (executable.with_extension(format!("{index}.o")), Command::new(compiler));
        command.args(&tools.flags).args(["-O2", "-w", "-c"]).args(&sources.flags).arg(file).arg("-o").arg(&object);
        output(&mut command).map(|_| object)
    };
    let objects = sources.files.iter().enumerate().map(compile).collect::<Result<Vec<_>>>()?;
    output(Command::new(compiler).args(&tools.flags).args(&objects).args(["-lm", "-o"]).arg(executable))?;
    Ok(objects)
}

/// A duplex counts as two instructions, a compound as one, and extenders and `nop`s as none.
fn density(objects: &[PathBuf]) -> Result<f64> {
    let text = output(Command::new("llvm-objdump-22").args(["-d", "--no-show-raw-insn"]).args(objects))?;
    let code = text.lines().filter(|line| line.starts_with(' '));
    let words = code.filter(|line| !line.contains("immext") && !line.split_whitespace().any(|word| word == "nop"));
    let instructions: usize = words.map(|line| 1 + usize::from(line.contains(';') && !line.contains("jump:"))).sum();
    let packets = text.lines().filter(|line| line.contains('}')).count();
    Ok(instructions as f64 / packets as f64)
}

/// The count, and what the program prints. qemu lists each block when it translates it, and names it each time it runs.
fn count(target: Cross, tools: &Tools, executable: &Path) -> Result<(u64, Vec<u8>)> {
    let mut qemu = Command::new(&tools.emulator);
    qemu.args(["-d", "in_asm,exec,nochain"]).arg(executable).arg("1").env_clear();
    let mut qemu = qemu.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (mut sizes, mut listed, mut total) = (HashMap::new(), 0, 0);
    for line in BufReader::new(qemu.stderr.take().context("qemu has no log")?).lines() {
        let line = line?;
        if let Some(block) = line.strip_prefix("Trace ").and_then(|rest| rest.split(' ').nth(1)) {
            if listed > 0 {
                sizes.insert(block.to_owned(), std::mem::take(&mut listed));
            }
            total += sizes.get(block).context("qemu ran a block that it did not list")?;
        } else {
            listed += u64::from(if target == Cross::Hexagon { line.contains('}') } else { line.starts_with("0x") });
        }
    }
    let ended = qemu.wait_with_output()?;
    ensure!(ended.status.success(), "{} ended with {}", executable.display(), ended.status);
    Ok((total, ended.stdout))
}
