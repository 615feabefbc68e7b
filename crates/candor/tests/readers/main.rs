//! Fuzzes the three text readers. Damaged text must be refused with its line, or give code that verifies, prints and
//! reads back. `cargo test` tries a fixed set of inputs; `cargo xtask fuzz-readers` goes on for a time.

mod judge;
mod mutate;
mod samples;

use anyhow::{Result, ensure};
use clap::Parser;
use judge::Verdict;
use rustc_hash::FxHashSet;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// How many inputs each reader gets when no time is given.
const QUICK: u64 = 2000;
/// An input that takes longer is a hang.
const PATIENCE: Duration = Duration::from_secs(60);
/// How many damaged inputs are kept, to be damaged further.
const POOL: usize = 2000;

#[derive(Parser)]
#[command(ignore_errors = true)]
struct Args {
    /// Only the reader for this extension: ll, cir or mir
    form: Option<String>,
    /// For each reader
    #[arg(long)]
    seconds: Option<u64>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Also compile the LLVM IR that is accepted
    #[arg(long)]
    compile: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let forms = ["ll", "cir", "mir"].into_iter().filter(|form| args.form.iter().all(|wanted| wanted == form));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(16 << 20).build()?;
    let faults = forms.map(|form| pool.install(|| fuzz(&args, form))).sum::<Result<usize>>()?;
    ensure!(faults == 0, "{faults} inputs show faults");
    Ok(())
}

/// Returns how many different faults it found.
fn fuzz(args: &Args, form: &str) -> Result<usize> {
    let (samples, random) = (samples::of_form(form)?, &mut fastrand::Rng::with_seed(args.seed));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    // After a hang or a stack overflow, this file holds the input.
    let latest = folder.join(format!("latest-{}.{form}", args.seed));
    let (file, progress) = (std::fs::File::create(&latest)?, watch(latest.clone()));
    let (mut pool, mut seen) = (Vec::<Vec<u8>>::new(), FxHashSet::default());
    let (start, mut tried, mut accepted, mut faults) = (Instant::now(), 0, 0, 0);
    while args.seconds.map_or(tried < QUICK, |seconds| start.elapsed().as_secs() < seconds) {
        let parents = if pool.is_empty() || random.bool() { &samples } else { &pool };
        let (parent, donor) = (mutate::pick(random, parents), mutate::pick(random, &samples));
        let input = mutate::damage(parent, donor, random);
        file.write_all_at(&input, 0).and_then(|()| file.set_len(input.len() as u64))?;
        progress.send(())?;
        tried += 1;
        let is_interesting = match judge::judge(&latest, &input, args.compile.then(|| random.usize(..))) {
            Verdict::Accepted => {
                accepted += 1;
                true
            }
            Verdict::Refused(message) => seen.insert(gist(&message)),
            Verdict::Fault(message) => {
                if seen.insert(gist(&message)) {
                    faults += 1;
                    let kept = folder.join(format!("fault-{}-{tried}.{form}", args.seed));
                    eprintln!("{}: {message}", kept.display());
                    std::fs::write(kept, &input)?;
                }
                false
            }
        };
        if is_interesting && input.len() <= samples::LARGEST {
            pool.push(input);
            (pool.len() > POOL).then(|| pool.swap_remove(random.usize(..POOL)));
        }
    }
    println!("{form}: {tried} inputs from {} samples, {accepted} accepted, {faults} faults", samples.len());
    ensure!(0 < accepted && accepted < tried, "the damage is too much or too little");
    Ok(faults)
}

/// A message without its quotations and numbers.
fn gist(message: &str) -> String {
    message.split('`').step_by(2).flat_map(str::chars).filter(char::is_ascii_alphabetic).collect()
}

/// Ends the process if the sender falls silent.
fn watch(input: PathBuf) -> mpsc::Sender<()> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        if std::iter::repeat_with(|| receiver.recv_timeout(PATIENCE)).find_map(Result::err)
            == Some(RecvTimeoutError::Timeout)
        {
            eprintln!("{} hangs", input.display());
            std::process::exit(1);
        }
    });
    sender
}
