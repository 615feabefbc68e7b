//! Holds `candor explain` against gdb, for every variable at every line of a real program.
//!
//! gdb must put each line's breakpoint at the addresses that `explain` gives, and show there exactly the variables
//! that it calls available. The program runs first. Then the program counter is set to each stop that it did not reach.

use crate::bench::programs::{PROGRAMS, Sources, names_in_c};
use crate::shell::{Binaries, json, output, work_folder};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

#[derive(clap::Parser)]
pub struct Args {
    #[arg(default_value = "zlib", value_parser = names_in_c())]
    program: String,
    /// The level: 0, g, 2 or s
    #[arg(short = 'O', default_value = "2")]
    level: String,
}

/// By address: the line, and its variables.
type Stops = BTreeMap<u64, (String, Vec<Value>)>;

pub fn run(args: &Args, binaries: &Binaries) -> Result<()> {
    let sources = PROGRAMS.iter().find(|it| it.name == args.program).context("there is no such program")?.fetch()?;
    let (program, level) = (work_folder("explain")?.join(&args.program), format!("-O{}", args.level));
    let mut compiler = Command::new(&binaries.candor_cc);
    output(
        compiler.args([&level, "-g", "-w", "-lm"]).args(&sources.flags).args(&sources.files).arg("-o").arg(&program),
    )?;
    let (stops, mut faults) = (explain(binaries, &sources, &level, &program)?, Vec::new());

    let mut lines = BTreeMap::<&str, BTreeSet<u64>>::new();
    stops.iter().for_each(|(&address, (line, _))| _ = lines.entry(line).or_default().insert(address));
    let script = lines.keys().map(|line| format!("break {line}\necho \\n@\ninfo breakpoints\ndelete\n")).collect();
    for ((line, expected), reply) in lines.iter().zip(gdb(&program, script, lines.len())?) {
        let found: BTreeSet<u64> =
            reply.split("\nBreakpoint").take(1).flat_map(str::split_whitespace).filter_map(hex).collect();
        faults.extend((found != *expected).then(|| format!("{line}: gdb breaks at {found:x?}, not {expected:x?}")));
    }

    let (mut judged, mut by_caller) = (BTreeMap::<String, u32>::new(), [0; 2]);
    let (reached, others) = visit(&program, &stops)?;
    for (index, (address, shown)) in reached.iter().chain(&others).enumerate() {
        let ((line, variables), mut shown) = (&stops[address], shown.clone());
        // Of variables with one name, gdb lists the innermost first.
        for variable in variables.iter().rev() {
            let [name, kind] = ["name", "kind"].map(|key| variable[key].as_str().unwrap_or_default());
            let is_shown = shown.iter().position(|it| it.0 == name).map(|position| shown.remove(position).1);
            let cause = ["reason", "pass", "text"].map(|key| variable["cause"][key].as_str().unwrap_or_default());
            if kind == "caller" && is_shown.is_some() {
                by_caller[usize::from(is_shown == Some(true))] += u32::from(index < reached.len());
            } else if is_shown != variable["available"].as_bool() || (is_shown == Some(false) && cause.contains(&"")) {
                faults.push(format!("{line}: whether gdb shows `{name}` is {is_shown:?}, and explain says {variable}"));
            }
            *judged.entry(format!("{kind} {} {}", cause[0], cause[1])).or_default() += 1;
        }
        faults.extend(shown.iter().map(|(name, _)| format!("{line}: explain lacks `{name}`")));
    }
    judged.iter().for_each(|(kind, count)| println!("{count:>8}  {kind}"));
    println!("Where the program ran, the caller supplied {} values and lacked {}.", by_caller[1], by_caller[0]);
    let (total, ran) = (judged.values().sum::<u32>(), reached.len());
    println!(
        "{total} variables at {} stops ({ran} reached) of {} lines: {} differ",
        stops.len(),
        lines.len(),
        faults.len()
    );
    ensure!(faults.is_empty() && ran > 0, "{}", faults.join("\n"));
    Ok(())
}

fn explain(binaries: &Binaries, sources: &Sources, level: &str, program: &Path) -> Result<Stops> {
    let (symbols, mut stops) = (symbols(program)?, Stops::new());
    let flags = shlex::try_join(sources.flags.iter().filter_map(|flag| flag.to_str()).chain(["-w"]))?;
    for file in &sources.files {
        let report =
            json(Command::new(&binaries.candor).args(["explain", "--json", level, "--cflags", &flags]).arg(file))?;
        let unit = file.file_name().unwrap_or_default().to_string_lossy();
        for line in items(&report["functions"]).flat_map(|function| items(&function["lines"])) {
            let place = format!("{}:{}", line["file"].as_str().unwrap_or_default(), line["line"]);
            ensure!(
                items(&line["stops"]).next().is_none() == line["cause"].is_object(),
                "{place} has no stop or cause"
            );
            for stop in items(&line["stops"]) {
                let name = stop["symbol"].as_str().unwrap_or_default();
                let start = [&*unit, ""].iter().find_map(|&unit| symbols.get(&(unit.to_owned(), name.to_owned())));
                let address = start.zip(stop["offset"].as_u64()).with_context(|| format!("`{name}` is not linked"))?;
                stops.insert(address.0 + address.1, (place.clone(), items(&stop["variables"]).cloned().collect()));
            }
        }
    }
    Ok(stops)
}

/// By file and name. A global symbol has no file.
fn symbols(program: &Path) -> Result<BTreeMap<(String, String), u64>> {
    let (mut symbols, mut file) = (BTreeMap::new(), String::new());
    for row in output(Command::new("nm").arg("-ap").arg(program))?.lines() {
        match row.split(' ').collect::<Vec<_>>()[..] {
            [_, "a", name] => file = name.rsplit('/').next().unwrap_or(name).to_owned(),
            [address, kind @ ("t" | "T"), name] => {
                let owner = if kind == "t" { file.clone() } else { String::new() };
                symbols.insert((owner, name.to_owned()), u64::from_str_radix(address, 16)?);
            }
            _ => {}
        }
    }
    Ok(symbols)
}

/// Addresses, each with its variables and whether gdb shows them.
type Sightings = Vec<(u64, Vec<(String, bool)>)>;

/// What gdb shows at the stops that the program reaches, and at the others.
fn visit(program: &Path, stops: &Stops) -> Result<(Sightings, Sightings)> {
    let start = "set $main = (long) &main\nbreak *main\nrun 1 >/dev/null\ndelete\nset $base = (char *) $pc - $main\n";
    let watch =
        |address| format!("tbreak *($base + {address})\ncommands\nsilent\n{}continue\nend\n", show(&stops[address].1));
    let watches: String = stops.keys().map(watch).collect();
    let replies = gdb(program, format!("{start}set breakpoint always-inserted on\n{watches}continue\n"), 1)?;
    let reached = sightings(&replies)?;
    let known: BTreeSet<u64> = reached.iter().map(|it| it.0).collect();
    let others: Vec<_> = stops.keys().filter(|address| !known.contains(address)).collect();
    let jump = |&address: &&u64| format!("set $pc = $base + {address}\nselect-frame 0\n{}", show(&stops[address].1));
    let replies = gdb(program, start.to_owned() + &others.iter().map(jump).collect::<String>(), others.len())?;
    Ok((reached, sightings(&replies)?))
}

/// `info locals` leaves out a static that the object has only as a constant, so those are asked for by name.
fn show(variables: &[Value]) -> String {
    let unlisted =
        variables.iter().filter(|it| it["location"] == "its initial value").flat_map(|it| it["name"].as_str());
    let asked: String = unlisted.map(|name| format!("echo {name} =\\040\noutput {name}\necho \\n\n")).collect();
    format!("echo \\n@\noutput/x (char *) $pc - $base\necho \\n\ninfo args\ninfo locals\n{asked}")
}

fn sightings(replies: &[String]) -> Result<Sightings> {
    let sighting = |reply: &String| {
        let address = reply.lines().next().and_then(hex).context("gdb names no address")?;
        let variables = reply.lines().filter_map(|line| line.split_once(" = "));
        Ok((address, variables.map(|(name, value)| (name.to_owned(), value != "<optimized out>")).collect()))
    };
    replies.iter().map(sighting).collect()
}

/// What follows each `@` that the script prints, of which there must be at least `count`.
fn gdb(program: &Path, script: String, count: usize) -> Result<Vec<String>> {
    let path = program.with_extension("gdb");
    std::fs::write(&path, format!("set print elements 4\nset width 0\nset confirm off\n{script}"))?;
    let transcript = output(Command::new("gdb").args(["-nx", "-batch", "-x"]).args([&path, program]))?;
    let replies: Vec<String> = transcript.split("\n@").skip(1).map(str::to_owned).collect();
    ensure!(replies.len() >= count, "gdb ended early on {}", path.display());
    Ok(replies)
}

fn hex(word: &str) -> Option<u64> {
    u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}
