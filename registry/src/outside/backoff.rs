//! How long to wait before trying again.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

/// An attempt that has lasted this long was no failure.
const STEADY_TIME: Duration = Duration::from_secs(10);

/// Delays that double up to a limit.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    first: Duration,
    longest: Duration,
    tries: u32,
}

impl Backoff {
    /// The first delay, and the limit.
    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self {
            first,
            longest,
            tries: 0,
        }
    }

    /// Up to a tenth is added by chance, so that clients do not come back together.
    pub fn next_delay(&mut self) -> Duration {
        let delay = self.first.saturating_mul(2_u32.saturating_pow(self.tries));
        let delay = delay.min(self.longest);
        self.tries = self.tries.saturating_add(1);
        let thousandths = (RandomState::new().hash_one(()) % 100) as u32;
        delay + delay / 1000 * thousandths
    }

    /// The delay after something that should have stayed open, and has lasted so long.
    pub fn delay_after(&mut self, lasted: Duration) -> Duration {
        if lasted > STEADY_TIME {
            self.reset();
        }
        self.next_delay()
    }

    /// Starts over.
    pub fn reset(&mut self) {
        self.tries = 0;
    }
}
