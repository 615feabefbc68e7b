//! Counts the instructions that programs execute on AArch64, where there is only an emulator and time means nothing.

use super::programs::{PROGRAMS, Sources};
use crate::shell::{Binaries, CLANG, output, work_folder};
use anyhow::{Context, Result, ensure};
use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

#[derive(clap::Args)]
pub struct Args {
    #[arg(default_values = ["lua", "zlib"], value_parser = PROGRAMS.map(|program| program.name))]
    programs: Vec<String>,
}

pub fn run(args: &Args, binaries: &Binaries) -> Result<()> {
    let executable = work_folder("count")?.join("program");
    for program in PROGRAMS.iter().filter(|it| args.programs.iter().any(|name| name == it.name)) {
        let sources = program.fetch()?;
        let measure = |compiler: &Path| build(compiler, &sources, &executable).and_then(|()| count(&executable));
        let ((theirs, expected), (ours, printed)) = (measure(Path::new(CLANG))?, measure(&binaries.candor_cc)?);
        ensure!(printed == expected, "{} prints {printed:?}, not {expected:?}", program.name);
        println!("{}: clang {theirs}, Candor {ours}, ratio {:.2}", program.name, ours as f64 / theirs as f64);
    }
    Ok(())
}

fn build(compiler: &Path, sources: &Sources, executable: &Path) -> Result<()> {
    let mut command = Command::new(compiler);
    command.args(["--target=aarch64-linux-gnu", "-fuse-ld=lld", "-static", "-O2", "-w"]);
    output(command.args(&sources.flags).args(&sources.files).args(["-lm", "-o"]).arg(executable)).map(drop)
}

/// The count, and what the program prints. qemu lists each block when it translates it, and names it each time it runs.
fn count(executable: &Path) -> Result<(u64, Vec<u8>)> {
    let mut qemu = Command::new("qemu-aarch64");
    qemu.args(["-d", "in_asm,exec,nochain"]).arg(executable).arg("1").env_clear();
    let mut qemu = qemu.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (mut sizes, mut listed, mut total) = (HashMap::new(), 0, 0);
    for line in BufReader::new(qemu.stderr.take().context("qemu has no log")?).lines() {
        let line = line?;
        if line.starts_with("0x") {
            listed += 1;
        } else if let Some(block) = line.strip_prefix("Trace ").and_then(|rest| rest.split(' ').nth(1)) {
            if listed > 0 {
                sizes.insert(block.to_owned(), std::mem::take(&mut listed));
            }
            total += sizes.get(block).context("qemu ran a block that it did not list")?;
        }
    }
    let ended = qemu.wait_with_output()?;
    ensure!(ended.status.success(), "{} ended with {}", executable.display(), ended.status);
    Ok((total, ended.stdout))
}
