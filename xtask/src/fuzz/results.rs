//! A program must give clang's result at every level, keep its trace through every pass, and show no wrong value.

use super::generator::{Purpose, generate};
use super::workbench::{REFERENCE, Workbench};
use super::{Args, Tally};
use crate::cross::Cross;
use crate::shell::output;
use anyhow::{Context, Result, ensure};

const CSMITH: [&str; 2] = ["-I/usr/include/csmith", "program.c"];
/// In seconds. Some of csmith's programs never end.
const CSMITH_PATIENCE: u32 = 1;
const PATIENCE: u32 = 60;

pub fn csmith(args: &Args, seed: u64, bench: &Workbench) -> Result<Tally> {
    let choices = ["--seed", &seed.to_string(), "--max-funcs", &args.functions.to_string()];
    output(bench.command("csmith").args(choices).args(["-o", "program.c"]))?;
    bench.build_reference(&CSMITH)?;
    let mut tally = Tally::default();
    let Ok(expected) = bench.execute(REFERENCE, CSMITH_PATIENCE) else { return Ok(tally) };
    // `candor check` compares the results of the levels that it builds.
    let (only_run, checked): (Vec<_>, Vec<_>) =
        args.levels().into_iter().partition(|level| args.results_only || level == "-O0");
    compare_results(bench, &CSMITH, &only_run, &expected, &mut tally)?;
    compare_traces(args, bench, &CSMITH, &checked, &mut tally)?;
    compare_values(bench, &CSMITH, &checked, &mut tally)?;
    Ok(tally)
}

pub fn generated(args: &Args, seed: u64, purpose: Purpose, bench: &mut Workbench) -> Result<Tally> {
    let (program, mut tally) = (generate(seed, purpose, args.target), Tally::default());
    let names = program.files.each_ref().map(|file| file.name);
    let inputs = [names[0]];
    bench.write(&program)?;
    bench.build_reference(&inputs)?;
    compare_results(bench, &inputs, &args.levels(), &bench.execute(REFERENCE, PATIENCE)?, &mut tally)?;
    let checked: Vec<_> = args.levels().into_iter().filter(|level| !args.results_only && level != "-O0").collect();
    compare_traces(args, bench, &inputs, &checked, &mut tally)?;
    if program.has_one_path {
        compare_values(bench, &names, &checked, &mut tally)?;
    }
    Ok(tally)
}

fn compare_results(
    bench: &Workbench,
    inputs: &[&str],
    levels: &[String],
    expected: &str,
    tally: &mut Tally,
) -> Result<()> {
    for level in levels {
        let printed = bench.execute(&bench.build(inputs, level)?, PATIENCE).context(level.clone())?;
        ensure!(printed == expected, "{level} prints {printed:?}, not {expected:?}");
        tally.add("builds print what clang's prints", 1);
    }
    Ok(())
}

fn compare_traces(args: &Args, bench: &Workbench, inputs: &[&str], levels: &[String], tally: &mut Tally) -> Result<()> {
    // The interpreter runs only 64-bit targets.
    if levels.is_empty() || args.target == Some(Cross::Hexagon) {
        return Ok(());
    }
    let clang = driver::Clang::find()?;
    output(bench.compiler(&clang.path).args(inputs).arg("-O2").args(clang.flags_for_ir()))?;
    for level in levels {
        output(bench.command(&bench.binaries.candor).args([
            "opt",
            level,
            "--check-once",
            "program.ll",
            "-o/dev/null",
        ]))?;
        tally.add("builds agree with their input in the interpreter", 1);
    }
    Ok(())
}

fn compare_values(bench: &Workbench, inputs: &[&str], levels: &[String], tally: &mut Tally) -> Result<()> {
    if levels.is_empty() {
        return Ok(());
    }
    let mut check = bench.command(&bench.binaries.candor);
    check.args(["check", "--strict"]).args(inputs);
    check.args(bench.cross.iter().flat_map(|tools| ["--target", tools.triple]));
    for level in levels {
        check.arg("--cc").arg(bench.binaries.quoted_cc(&format!("{level} -fverify-each"))?);
    }
    output(&mut check)?;
    tally.add("builds pass `candor check`", levels.len());
    Ok(())
}
