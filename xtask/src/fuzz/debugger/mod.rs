//! Gives the same commands to two real gdbs, one on a Candor build and one on clang's unoptimised build.

mod crash;
mod gdb;
mod optimised;
mod session;
mod state;

use super::generator::{LineKind, Program, Purpose, generate};
use super::workbench::{REFERENCE, Workbench};
use super::{Args, Tally};
use anyhow::{Result, anyhow, ensure};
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
    at_each_level(args, seed, bench, Purpose::Stepping, |pair| {
        if shows_everything(pair.level) { session::play(pair) } else { optimised::play(pair) }
    })
}

pub fn crashes(args: &Args, seed: u64, bench: &mut Workbench) -> Result<Tally> {
    at_each_level(args, seed, bench, Purpose::Crashes, crash::play)
}

/// Whether the level promises every stop, frame and value.
fn shows_everything(level: &str) -> bool {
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
    // Even at `-O0`, clang's inlined calls lose stops.
    bench.build_reference(&["-Dalways_inline=noinline", "program.c"])?;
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

    fn reset(&mut self) -> Result<()> {
        self.reference.reset().and_then(|()| self.candor.reset())
    }

    /// Gives the line's number in `program.c`.
    fn break_on_some_line(&mut self) -> Result<usize> {
        let file = &self.program.files[0];
        let lines: Vec<_> = (1..).zip(&file.lines).filter(|(_, line)| line.kind == LineKind::Statement).collect();
        let (number, line) = self.random.choice(lines).expect("`main` has statements");
        let place = format!("{}:{number}", file.name);
        // gdb would move the breakpoint to the next line with code. Up to `-Og` only a line that can never run may
        // have none, so the reference keeps its breakpoint to show that.
        match (self.reference.has_code(&place)?, self.candor.has_code(&place)?) {
            (true, true) => self.break_on(&place)?,
            (true, false) if !self.program.calls_always_inlined(line) => {
                self.reference.act(&format!("break {place}")).map(drop)?
            }
            _ => self.tally.add("lines without code", 1),
        }
        Ok(number)
    }

    /// Sometimes the first hit is passed over.
    fn break_on(&mut self, place: &str) -> Result<()> {
        self.both(&format!("break {place}"))?;
        if self.random.u32(..3) == 0 {
            self.both("ignore $bpnum 1")?;
        }
        Ok(())
    }

    /// Lets both builds run to the end.
    fn compare_output(&mut self) -> Result<()> {
        self.both("continue")?;
        let [expected, found] = [&self.reference, &self.candor].map(|gdb| gdb.ending.as_deref().unwrap_or("nothing"));
        ensure!(expected.starts_with("globals:"), "the reference prints {expected}");
        ensure!(found == expected, "the program prints `{found}`, and should print `{expected}`");
        self.tally.add("runs to the end", 1);
        Ok(())
    }
}
