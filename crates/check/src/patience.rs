//! Ends whatever the check waits for when its time is up or the user interrupts, and shows that time is passing.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

const TICK: Duration = Duration::from_millis(100);
/// How often progress is printed where there is no terminal to animate.
const HEARTBEAT: Duration = Duration::from_secs(15);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on an interrupt makes the work under way fail, so that the check can tidy up and report.
pub fn catch_interrupts() -> Result<()> {
    extern "C" fn note(_: nix::libc::c_int) {
        INTERRUPTED.store(true, Ordering::Relaxed);
    }
    let action = SigAction::new(SigHandler::Handler(note), SaFlags::SA_RESTART, SigSet::empty());
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        // SAFETY: the handler only stores to an atomic.
        let set = |action: &SigAction| unsafe { sigaction(signal, action) };
        // What `nohup` has set stays.
        let before = set(&action)?;
        if matches!(before.handler(), SigHandler::SigIgn) {
            set(&before)?;
        }
    }
    Ok(())
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// Does `work`, which waits for `subject`. To end it early, `kill` is called until it returns.
pub fn supervise<T>(
    subject: &str,
    seconds: u64,
    kill: impl Fn() + Send,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (finished, finish) = mpsc::channel::<()>();
    let start = Instant::now();
    let watch = move || {
        let mut has_killed = false;
        while finish.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            if is_interrupted() || start.elapsed().as_secs() >= seconds {
                has_killed = true;
                kill();
            }
        }
        has_killed
    };
    std::thread::scope(|scope| {
        let watchdog = scope.spawn(watch);
        let result = work();
        drop(finished);
        if watchdog.join().expect("the watchdog does not panic") {
            ensure!(!is_interrupted(), "interrupted");
            bail!("{subject} was still running after {seconds} s; --timeout sets the limit");
        }
        result
    })
}

pub fn show_progress() -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {msg}, {human_pos} hits so far")?;
    let progress = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    progress.enable_steady_tick(2 * TICK);
    if progress.is_hidden() {
        let progress = progress.downgrade();
        std::thread::spawn(move || {
            use std::io::Write;
            std::thread::sleep(HEARTBEAT);
            while let Some((time, phase, hits)) =
                progress.upgrade().map(|it| (it.elapsed(), it.message(), it.position()))
            {
                let _ = writeln!(std::io::stderr(), "candor check: {} s: {phase}, {hits} hits so far", time.as_secs());
                std::thread::sleep(HEARTBEAT);
            }
        });
    }
    Ok(progress)
}
