//! Random programs, on which Candor's builds must agree with clang's unoptimised one.

mod debugger;
mod generator;
mod results;
mod workbench;

use crate::cross::Cross;
use crate::shell::{Binaries, work_folder};
use anyhow::{Result, ensure};
use clap::ValueEnum;
use generator::Purpose;
use rayon::prelude::*;
use std::collections::BTreeMap;
use workbench::Workbench;

const LEVELS: [&str; 4] = ["0", "g", "2", "s"];

#[derive(clap::Parser)]
pub struct Args {
    /// What to try
    #[arg(default_value = "csmith")]
    mode: Mode,
    /// The first seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many seeds to try
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// The most functions in a program of csmith's. Time grows in step with it
    #[arg(long, value_name = "N", default_value_t = 10)]
    functions: u32,
    /// Build for this target and run under qemu [default: the host]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<Cross>,
    /// The levels to try [default: 0,g,2 for csmith; all for programs; g,2 for classes; 0,g for sessions; 2 for loops and crashes]
    #[arg(long, value_delimiter = ',', value_parser = LEVELS)]
    levels: Vec<String>,
    /// Compare only results at every level
    #[arg(long)]
    results_only: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    /// Check the results and the debug information of csmith's programs
    Csmith,
    /// The same for our own programs, which have what csmith never writes
    Programs,
    /// The same in C++, with classes, destructors and exceptions
    Classes,
    /// The same with loops over arrays, which the vectoriser takes
    Loops,
    /// Break, step, edit and watch at random in gdb
    Sessions,
    /// Look at every frame of a planted crash in gdb
    Crashes,
}

/// How many things of each kind were found right. A seed that gives none is skipped.
#[derive(Default)]
struct Tally(BTreeMap<&'static str, usize>);

impl Tally {
    fn add(&mut self, what: &'static str, count: usize) {
        *self.0.entry(what).or_default() += count;
    }
}

impl Args {
    pub fn packages(&self) -> &'static [&'static str] {
        if self.mode == Mode::Csmith { crate::packages::CSMITH } else { &[] }
    }

    /// As flags.
    fn levels(&self) -> Vec<String> {
        let default = match self.mode {
            Mode::Csmith => &LEVELS[..3],
            Mode::Programs => &LEVELS,
            Mode::Classes => &LEVELS[1..3],
            Mode::Sessions => &LEVELS[..2],
            Mode::Loops | Mode::Crashes => &["2"],
        };
        let chosen: Vec<&str> = self.levels.iter().map(String::as_str).collect();
        if chosen.is_empty() { default } else { &chosen }.iter().map(|level| format!("-O{level}")).collect()
    }
}

pub fn run(args: &Args, binaries: &Binaries) -> Result<()> {
    let uses_gdb = matches!(args.mode, Mode::Sessions | Mode::Crashes);
    ensure!(!uses_gdb || args.target.is_none(), "sessions and crashes are played only on the host");
    let name = args.mode.to_possible_value().expect("no mode is hidden").get_name().to_owned();
    let (kept, cross) = (work_folder("fuzz")?, args.target.map(Cross::set_up).transpose()?);
    let try_seed = |seed: u64| {
        let bench = &mut Workbench::new(binaries, cross.as_ref())?;
        let outcome = match args.mode {
            Mode::Csmith => results::csmith(args, seed, bench),
            Mode::Programs => results::generated(args, seed, Purpose::Results, bench),
            Mode::Classes => results::generated(args, seed, Purpose::Classes, bench),
            Mode::Loops => results::generated(args, seed, Purpose::Loops, bench),
            Mode::Sessions => debugger::sessions(args, seed, bench),
            Mode::Crashes => debugger::crashes(args, seed, bench),
        };
        outcome.inspect_err(|error| {
            let copy = kept.join(format!("{name}-{seed}"));
            eprintln!("seed {seed}, kept in {}: {error:#}\n", copy.display());
            _ = bench.keep(&copy, &format!("{error:#}\n"));
        })
    };
    let outcomes: Vec<_> = (args.seed..args.seed.saturating_add(args.count)).par_bridge().map(try_seed).collect();
    let passed = outcomes.iter().flatten().filter(|tally| !tally.0.is_empty()).count();
    let failed = outcomes.iter().filter(|outcome| outcome.is_err()).count();
    let mut total = Tally::default();
    outcomes.iter().flatten().flat_map(|tally| &tally.0).for_each(|(what, &count)| total.add(what, count));
    println!("{name}: {passed} passed, {failed} failed, {} skipped", outcomes.len() - passed - failed);
    total.0.iter().for_each(|(what, count)| println!("{count:>10} {what}"));
    ensure!(failed == 0, "the failures are in {}", kept.display());
    ensure!(passed > 0, "every seed was skipped");
    Ok(())
}
