//! How long to wait before trying again.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

/// Delays that double up to a limit.
#[derive(Clone, Copy)]
pub(crate) struct Backoff {
    first: Duration,
    longest: Duration,
    tries: u32,
}

impl Backoff {
    pub(crate) const fn new(first: Duration, longest: Duration) -> Self {
        Self {
            first,
            longest,
            tries: 0,
        }
    }

    /// Up to a tenth is added by chance, so that clients do not come back together.
    pub(crate) fn next_delay(&mut self) -> Duration {
        let delay = self.first.saturating_mul(2_u32.saturating_pow(self.tries));
        let delay = delay.min(self.longest);
        self.tries = self.tries.saturating_add(1);
        let thousandths = (RandomState::new().hash_one(()) % 100) as u32;
        delay + delay / 1000 * thousandths
    }

    pub(crate) fn reset(&mut self) {
        self.tries = 0;
    }
}
