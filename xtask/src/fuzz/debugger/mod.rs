//! Gives the same commands to two real gdbs, one on a Candor build and one on clang's unoptimised build.

mod crash;
mod gdb;
mod session;

use super::generator::{Program, Purpose, generate};
use super::workbench::{REFERENCE, Workbench};
use super::{Args, Tally};
use anyhow::{Result, anyhow};
use gdb::Gdb;

/// The two debuggers on one program.
struct Pair<'a> {
    program: &'a Program,
    reference: Gdb,
    candor: Gdb,
    level: &'a str,
    random: fastrand::Rng,
    tally: &'a mut Tally,
}

pub fn sessions(args: &Args, seed: u64, bench: &mut Workbench) -> Result<Tally> {
    at_each_level(args, seed, bench, Purpose::Stepping, session::play)
}

pub fn crashes(args: &Args, seed: u64, bench: &mut Workbench) -> Result<Tally> {
    at_each_level(args, seed, bench, Purpose::Crashes, crash::play)
}

/// Whether the level promises every stop, frame and value.
pub fn shows_everything(level: &str) -> bool {
    matches!(level, "-O0" | "-Og")
}

fn at_each_level(
    args: &Args,
    seed: u64,
    bench: &mut Workbench,
    purpose: Purpose,
    play: fn(&mut Pair) -> Result<()>,
) -> Result<Tally> {
    let (program, mut tally) = (&generate(seed, purpose, None), Tally::default());
    let inputs = ["program.c"];
    bench.write(program)?;
    bench.build_reference(&inputs)?;
    for level in &args.levels() {
        let name = bench.build(&inputs, level)?;
        let (reference, candor) = (Gdb::start(bench, REFERENCE)?, Gdb::start(bench, &name)?);
        let random = fastrand::Rng::with_seed(seed);
        let mut pair = Pair { program, reference, candor, level, random, tally: &mut tally };
        play(&mut pair)
            .map_err(|error| anyhow!("{level}: {error:#}\n{}\n{}", pair.candor.replay(), pair.reference.replay()))?;
    }
    Ok(tally)
}

impl Pair<'_> {
    /// Gives the replies of the reference and of Candor's build.
    fn both(&mut self, command: &str) -> Result<[String; 2]> {
        Ok([self.reference.act(command)?, self.candor.act(command)?])
    }
}
