//! Decides how many threads a compilation may use, so that `make -jN` never runs more than N at once.

use jobserver::{Acquired, Client, FromEnvErrorKind};
use std::num::NonZeroUsize;

/// Less IR than this is not worth another thread.
const BYTES_PER_THREAD: usize = 256 << 10;

pub enum Jobs {
    Unlimited,
    Shared(Client),
    /// make has a jobserver, and does not share it with this command.
    One,
}

/// The right to run some threads. Dropping it gives them back to make.
pub struct Share {
    pub threads: NonZeroUsize,
    _tokens: Vec<Acquired>,
}

impl Jobs {
    /// Call this before opening any file.
    pub fn from_environment() -> Jobs {
        // SAFETY: nothing else in this process owns the descriptors that make names, since it has opened none yet.
        match unsafe { Client::from_env_ext(true) }.client {
            Ok(client) => Jobs::Shared(client),
            Err(error) => match error.kind() {
                FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver => Jobs::Unlimited,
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
        let (helpers, tokens) = match self {
            Jobs::Unlimited => (most_helpers, Vec::new()),
            Jobs::One => (0, Vec::new()),
            Jobs::Shared(client) => {
                let tokens: Vec<_> = (0..most_helpers).map_while(|_| client.try_acquire().ok()?).collect();
                (tokens.len(), tokens)
            }
        };
        Share { threads: NonZeroUsize::MIN.saturating_add(helpers), _tokens: tokens }
    }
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
        assert_eq!(jobs.take(usize::MAX).threads.get(), 1);
        drop(first);
        assert_eq!(client.available().unwrap(), 1);
    }
}
