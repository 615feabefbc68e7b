//! Builds and runs real programs with Candor and its peers in one sitting, and reports ratios.

pub mod count;
pub mod programs;
mod report;

use crate::shell::{Binaries, CLANG, output, repository, work_folder};
use anyhow::{Context, Result, ensure};
use programs::{PROGRAMS, Sources};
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

struct Compiler {
    name: &'static str,
    path: PathBuf,
    level: &'static str,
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
    // The first is the one that the others are compared with.
    let compilers = [
        ("clang", Path::new(CLANG), "-O2"),
        ("clang", Path::new(CLANG), "-Og"),
        ("clang", Path::new(CLANG), "-O0"),
        ("gcc", Path::new("gcc"), "-O2"),
        ("gcc", Path::new("gcc"), "-Og"),
        ("Candor", &binaries.candor_cc, "-O2"),
        ("Candor", &binaries.candor_cc, "-Og"),
    ]
    .map(|(name, path, level)| Compiler { name, path: path.to_owned(), level });
    let folder = work_folder("bench")?;
    let mut results = Vec::new();
    for program in PROGRAMS.iter().filter(|it| args.only.is_empty() || args.only.iter().any(|name| name == it.name)) {
        let sources = program.fetch()?;
        let executables: Vec<_> = (0..compilers.len()).map(|index| folder.join(format!("program{index}"))).collect();
        let mut figures: Vec<_> = compilers.iter().map(|_| Figures::default()).collect();
        for _ in 0..args.builds {
            for ((compiler, executable), figures) in compilers.iter().zip(&executables).zip(&mut figures) {
                eprintln!("{}: building with {} {}", program.name, compiler.name, compiler.level);
                build(compiler, &sources, executable, figures)?;
            }
        }
        eprintln!("{}: running", program.name);
        let times = run_times(&executables, program.scale, args.runs)?;
        figures.iter_mut().zip(times).for_each(|(figures, time)| figures.run_time = time);
        if program.is_checked {
            let verdicts = check(binaries, &compilers, &sources)?;
            figures.iter_mut().zip(verdicts).for_each(|(figures, verdicts)| figures.verdicts = Some(verdicts));
        }
        results.push((program.name, figures));
    }

    let report = report::Report { compilers: &compilers, results: &results };
    let tables = report.tables()?;
    println!("{tables}");
    let chart = if args.only.is_empty() { repository().join("docs/images") } else { folder }.join("bench.svg");
    std::fs::write(&chart, report.chart())?;
    println!("The chart is {}", chart.display());
    if args.only.is_empty() {
        report::replace_tables(&repository().join("docs/performance.md"), &tables)?;
    }
    Ok(())
}

fn build(compiler: &Compiler, sources: &Sources, executable: &Path, figures: &mut Figures) -> Result<()> {
    let (mut seconds, mut kilobytes, mut objects) = (0.0, 0.0, Vec::new());
    for (index, file) in sources.files.iter().enumerate() {
        let object = executable.with_extension(format!("{index}.o"));
        let mut command = Command::new(&compiler.path);
        command.args([compiler.level, "-g", "-w"]).args(&sources.flags).arg(file).args(["-c", "-o"]).arg(&object);
        let cost = measure(&command)?;
        (seconds, kilobytes) = (seconds + cost.seconds, cost.kilobytes.max(kilobytes));
        objects.push(object);
    }
    let sections = output(Command::new("size").arg("-A").args(&objects))?;
    let code = sections.lines().filter(|line| line.starts_with(".text"));
    figures.code_size.push(code.filter_map(|line| line.split_whitespace().nth(1)?.parse::<f64>().ok()).sum());
    figures.compile_time.push(seconds);
    figures.peak_memory.push(kilobytes);
    output(Command::new(&compiler.path).args(&objects).args(["-lm", "-o"]).arg(executable)).map(drop)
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
        command.arg("--cc").arg(shlex::try_join([&*compiler.path.to_string_lossy(), compiler.level])?);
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
