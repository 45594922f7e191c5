//! Settings for property tests.

use proptest::test_runner::{Config, RngSeed};

/// Runs the same cases each time, and writes no file.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
