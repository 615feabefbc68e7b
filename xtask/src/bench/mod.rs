//! Builds and runs real programs with Candor and its peers in one sitting, and reports ratios.

pub mod count;
pub mod languages;
pub mod programs;
mod report;

use crate::shell::{Binaries, output, repository, work_folder};
use anyhow::{Context, Result, ensure};
use languages::{Compiler, Language};
use programs::{PROGRAMS, Program, Sources};
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(clap::Args)]
pub struct Args {
    /// Measure only these programs, and leave the docs as they are
    #[arg(long, value_delimiter = ',', value_parser = PROGRAMS.map(|program| program.name))]
    only: Vec<String>,
    /// How often to build each program; the median counts
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..))]
    builds: u32,
    /// How often to run each build; the median counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

/// One program, built by one compiler. Each list has a sample for each round, and times are CPU seconds.
#[derive(Default)]
struct Figures {
    compile_time: Vec<f64>,
    peak_memory: Vec<f64>,
    run_time: Vec<f64>,
    code_size: Vec<f64>,
    verdicts: Option<Verdicts>,
}

#[derive(Clone, Copy)]
struct Verdicts {
    right: u64,
    wrong: u64,
    total: u64,
}

pub fn run(args: &Args, binaries: &Binaries) -> Result<()> {
    let folder = work_folder("bench")?;
    let (images, mut tables) =
        (if args.only.is_empty() { repository().join("docs/images") } else { folder.clone() }, String::new());
    for language in Language::ALL {
        let (compilers, mut results) = (language.compilers(binaries), Vec::new());
        for program in PROGRAMS.iter().filter(|program| program.language == language) {
            if args.only.is_empty() || args.only.iter().any(|name| name == program.name) {
                results.push((program.name, compare(args, binaries, &compilers, program, &folder)?));
            }
        }
        if !results.is_empty() {
            let (report, chart) = (
                report::Report { compilers: &compilers, results: &results },
                format!("bench-{}.svg", language.ending()),
            );
            std::fs::write(images.join(&chart), report.chart())?;
            tables += &format!(
                "## {}\n\n![Run time against the share of values shown rightly](images/{chart})\n\n{}\n",
                language.name(),
                report.tables()
            );
        }
    }
    tables += &report::setting()?;
    println!("{tables}The charts are in {}", images.display());
    if args.only.is_empty() {
        report::replace_tables(&repository().join("docs/performance.md"), &tables)?;
    }
    Ok(())
}

/// The figures of each compiler.
fn compare(
    args: &Args,
    binaries: &Binaries,
    compilers: &[Compiler],
    program: &Program,
    folder: &Path,
) -> Result<Vec<Figures>> {
    let sources = program.fetch()?;
    let executables: Vec<_> = (0..compilers.len()).map(|index| folder.join(format!("program{index}"))).collect();
    let mut figures: Vec<_> = compilers.iter().map(|_| Figures::default()).collect();
    for _ in 0..args.builds {
        for ((compiler, executable), figures) in compilers.iter().zip(&executables).zip(&mut figures) {
            eprintln!("{}: building with {} {}", program.name, compiler.name, compiler.level);
            build(&program.language.commands(compiler, &sources, executable), executable, figures)?;
        }
    }
    eprintln!("{}: running", program.name);
    let times = run_times(&executables, program.scale, args.runs)?;
    figures.iter_mut().zip(times).for_each(|(figures, time)| figures.run_time = time);
    if program.is_checked {
        let verdicts = check(binaries, compilers, &sources)?;
        figures.iter_mut().zip(verdicts).for_each(|(figures, verdicts)| figures.verdicts = Some(verdicts));
    }
    Ok(figures)
}

fn build(commands: &[Command], executable: &Path, figures: &mut Figures) -> Result<()> {
    let costs: Vec<Cost> = commands.iter().map(measure).collect::<Result<_>>()?;
    figures.compile_time.push(costs.iter().map(|cost| cost.seconds).sum());
    figures.peak_memory.push(costs.iter().map(|cost| cost.kilobytes).fold(0.0, f64::max));
    let sections = output(Command::new("size").arg("-A").arg(executable))?;
    let code = sections.lines().find_map(|line| line.strip_prefix(".text")?.split_whitespace().next()?.parse().ok());
    figures.code_size.push(code.context("the program has no `.text`")?);
    Ok(())
}

/// The builds take turns, so that a change in the machine's load falls on all alike.
fn run_times(executables: &[PathBuf], scale: u32, runs: u32) -> Result<Vec<Vec<f64>>> {
    let (mut times, mut expected) = (vec![Vec::new(); executables.len()], None);
    for _ in 0..runs {
        for (executable, times) in executables.iter().zip(&mut times) {
            let Cost { seconds, printed, .. } = measure(Command::new(executable).arg(scale.to_string()))?;
            let expected = expected.get_or_insert_with(|| printed.clone());
            ensure!(printed == *expected, "{} prints {printed:?}, not {expected:?}", executable.display());
            times.push(seconds);
        }
    }
    Ok(times)
}

fn check(binaries: &Binaries, compilers: &[Compiler], sources: &Sources) -> Result<Vec<Verdicts>> {
    let mut command = Command::new(&binaries.candor);
    command.args(["check", "--json"]).args(&sources.flags).args(&sources.files);
    for compiler in compilers {
        command.arg("--cc").arg(shlex::try_join(compiler.words.iter().filter_map(|word| word.to_str()))?);
    }
    // It exits with 1 when it finds a wrong value, as it will in the peers.
    let ended = command.args(["--", "1"]).stderr(std::process::Stdio::inherit()).output()?;
    let report: serde_json::Value = serde_json::from_slice(&ended.stdout).context("`candor check` gave no report")?;
    let verdicts = |entry: &serde_json::Value| {
        let count = |name: &str| entry[name].as_u64();
        let (right, wrong) = (count("right")?, count("wrong")?);
        Some(Verdicts { right, wrong, total: right + wrong + count("unavailable")? + count("missed")? })
    };
    let all = report["compilers"].as_array().and_then(|entries| entries.iter().map(verdicts).collect());
    all.context("the report of `candor check` lacks counts")
}

pub struct Cost {
    pub seconds: f64,
    pub kilobytes: f64,
    printed: String,
}

pub fn measure(command: &Command) -> Result<Cost> {
    let record = tempfile::NamedTempFile::new()?;
    let mut timed = Command::new("/usr/bin/time");
    timed.args(["-f", "%U %S %M", "-o"]).arg(record.path()).arg(command.get_program()).args(command.get_args());
    let printed = output(&mut timed)?;
    let numbers = std::fs::read_to_string(record.path())?;
    let numbers = numbers.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let [user, system, kilobytes] = numbers[..] else { anyhow::bail!("`time` gave {numbers:?}") };
    Ok(Cost { seconds: user + system, kilobytes, printed })
}
