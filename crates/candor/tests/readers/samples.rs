//! Sound text to start from: the tests' own, and what clang and Candor's passes make of their C.

use anyhow::{Result, anyhow, ensure};
use candor::pipeline::code::Code;
use candor::pipeline::{Runner, Step, Timings, pipeline, read_llvm};
use candor::{Level, Options};
use std::path::{Path, PathBuf};
use std::process::Command;

/// In bytes. Small inputs run quickly.
pub const LARGEST: usize = 100_000;

/// The C files take these in turn.
const CLANGS: &[&str] = &[
    "clang-22 -O2 -Xclang -disable-llvm-passes",
    "clang-14 -O0",
    "clang-22 -O2 --target=aarch64-linux-gnu",
    "clang-19 -O1 -fdebug-macro",
    "clang-22 -O0 -Xclang -disable-O0-optnone",
];

pub fn of_form(form: &str) -> Result<Vec<Vec<u8>>> {
    let mut samples: Vec<Vec<u8>> = files(form).map(std::fs::read).collect::<Result<_, _>>()?;
    let written = samples.len();
    for (turn, source) in files("c").enumerate() {
        let mut words = CLANGS[turn % CLANGS.len()].split(' ');
        let mut clang = Command::new(words.next().unwrap_or_default());
        // A file that is for another target, or that is meant to be refused, gives nothing.
        let ir = clang.args(words).args(["-g", "-w", "-S", "-emit-llvm", "-o", "-"]).arg(source).output()?.stdout;
        if (1..LARGEST).contains(&ir.len()) {
            samples.extend(if form == "ll" { Some(ir) } else { after_passes(&ir, form, turn).ok() });
        }
    }
    let (made, sources) = (samples.len() - written, files("c").count());
    ensure!(3 * made >= sources, "only {made} of {sources} C files gave a sample");
    samples.retain(|sample| sample.len() <= LARGEST);
    Ok(samples)
}

fn files(extension: &str) -> impl Iterator<Item = PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folders = ["tests", "crates"].map(|folder| walkdir::WalkDir::new(root.join(folder)).sort_by_file_name());
    let paths = folders.into_iter().flatten().flatten().map(walkdir::DirEntry::into_path);
    paths.filter(move |path| path.extension().is_some_and(|ending| ending == extension))
}

/// The text at a stage that `turn` picks.
fn after_passes(ir: &[u8], form: &str, turn: usize) -> Result<Vec<u8>> {
    let steps = pipeline();
    let last_of_ir = steps.iter().take_while(|step| !matches!(step, Step::Translate)).count();
    let stages = if form == "cir" { 0..last_of_ir + 1 } else { last_of_ir + 1..steps.len() + 1 };
    let mut options = Options::default();
    options.level = [Level::Speed, Level::Debug][turn % 2];
    let runner =
        Runner { options: &options, timings: &Timings::default(), follows_level: true, watcher: &|_, _, _| Ok(()) };
    let code = read_llvm(ir, llvm::Options::default())
        .and_then(|module| runner.run(module.into(), &steps[..stages.start + 7 * turn % stages.len()]))
        .and_then(Code::from_program);
    Ok(code.map_err(|error| anyhow!(error.message))?.print().into_bytes())
}
