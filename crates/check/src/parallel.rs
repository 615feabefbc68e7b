//! Shares jobs among the cores.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, anyhow};

use crate::patience::is_interrupted;

/// The results in order, or the first error. A job stays on one thread, as ptrace requires.
pub fn try_map<'j, T: Sync, R: Send + Sync>(jobs: &'j [T], work: impl Fn(&'j T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let results: Vec<OnceLock<Result<R>>> = jobs.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let worker = || {
        loop {
            let number = next.fetch_add(1, Ordering::Relaxed);
            let Some(job) = jobs.get(number) else { break };
            if results[number]
                .get_or_init(|| if is_interrupted() { Err(anyhow!("interrupted")) } else { work(job) })
                .is_err()
            {
                next.store(jobs.len(), Ordering::Relaxed);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from).min(jobs.len()) {
            scope.spawn(worker);
        }
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
