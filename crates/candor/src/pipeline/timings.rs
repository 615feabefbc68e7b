//! How long each part of a compilation took, summed over threads.

use std::fmt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// The default measures nothing.
#[derive(Default)]
pub struct Timings(Option<Mutex<Vec<(&'static str, Duration)>>>);

impl Timings {
    pub fn recording() -> Timings {
        Timings(Some(Mutex::default()))
    }

    pub fn of<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let Some(totals) = &self.0 else { return work() };
        let (start, result) = (Instant::now(), work());
        let (elapsed, mut totals) = (start.elapsed(), totals.lock().expect("no holder of the lock panics"));
        match totals.iter_mut().find(|total| total.0 == name) {
            Some(total) => total.1 += elapsed,
            None => totals.push((name, elapsed)),
        }
        result
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(Ok(totals)) = self.0.as_ref().map(Mutex::lock) else { return Ok(()) };
        let all = ("total", totals.iter().map(|total| total.1).sum::<Duration>());
        totals.iter().chain([&all]).try_for_each(|(name, time)| {
            writeln!(f, "{name:<24}{:>9.1} ms{:>6.1}%", time.as_secs_f64() * 1e3, 100.0 * time.div_duration_f64(all.1))
        })
    }
}
