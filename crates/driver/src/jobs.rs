//! Decides how many threads a compilation may use, so that `make -jN` never runs more than N at once.

use crate::signals;
use jobserver::{Acquired, Client, FromEnvErrorKind};
use std::num::NonZeroUsize;
use std::sync::Mutex;

/// Less IR than this is not worth another thread, which must first get memory of its own.
const BYTES_PER_THREAD: usize = 1 << 20;

/// The tokens of the one [`Share`], where an interrupt can reach them: make would never get back one that is lost.
static TOKENS: Mutex<Vec<Acquired>> = Mutex::new(Vec::new());

pub enum Jobs {
    Unlimited,
    Shared(Client),
    /// make runs one job at a time, or does not share its jobserver with this command.
    One,
}

/// The right to run some threads. Dropping it gives them back to make.
#[non_exhaustive]
pub struct Share {
    pub threads: NonZeroUsize,
}

impl Drop for Share {
    fn drop(&mut self) {
        signals::without_interrupts(return_tokens);
    }
}

/// Safe in a signal handler: it writes a byte for each token, and frees nothing, since `Jobs` outlives the tokens.
pub(crate) fn return_tokens() {
    if let Ok(mut tokens) = TOKENS.try_lock() {
        tokens.clear();
    }
}

impl Jobs {
    /// Call this before opening any file.
    pub fn from_environment() -> Jobs {
        // SAFETY: nothing else in this process owns the descriptors that make names, since it has opened none yet.
        match unsafe { Client::from_env_ext(true) }.client {
            Ok(client) => Jobs::Shared(client),
            Err(error) => match error.kind() {
                FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver if !is_serial() => Jobs::Unlimited,
                _ => Jobs::One,
            },
        }
    }

    /// Takes what is free now for this much IR, and never waits.
    pub fn take(&self, bytes: usize) -> Share {
        let most_helpers = match bytes / BYTES_PER_THREAD {
            0 => 0,
            useful => useful.min(std::thread::available_parallelism().map_or(0, |count| count.get() - 1)),
        };
        let helpers = match self {
            Jobs::Unlimited => most_helpers,
            Jobs::One => 0,
            Jobs::Shared(client) => {
                signals::return_tokens_on_interrupt();
                signals::without_interrupts(|| {
                    let tokens: Vec<_> = (0..most_helpers).map_while(|_| client.try_acquire().ok()?).collect();
                    let count = tokens.len();
                    TOKENS.lock().expect("no holder of the lock panics").extend(tokens);
                    count
                })
            }
        };
        Share { threads: NonZeroUsize::MIN.saturating_add(helpers) }
    }
}

/// `make -j1` starts no jobserver. The words after `--` are variables.
fn is_serial() -> bool {
    let flags = std::env::var("MAKEFLAGS").unwrap_or_default();
    flags.split(' ').take_while(|&word| word != "--").filter(|word| word.starts_with("-j")).last() == Some("-j1")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_extra_thread_holds_a_token_until_it_is_done() {
        let client = Client::new(1).unwrap();
        let jobs = Jobs::Shared(client.clone());
        let first = jobs.take(usize::MAX);
        assert_eq!(first.threads.get() + client.available().unwrap(), 2);
        let second = jobs.take(usize::MAX);
        assert_eq!(second.threads.get(), 1);
        drop((first, second));
        assert_eq!(client.available().unwrap(), 1);
    }
}
