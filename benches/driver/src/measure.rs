//! Interleaved rounds and medians.

use std::time::{Duration, Instant};

const ROUNDS: usize = 9;
/// How long a round repeats a quick operation.
const SPAN: Duration = Duration::from_millis(25);

pub(crate) fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Takes `count` samples, and gives their median.
pub(crate) fn median_of(count: usize, mut sample: impl FnMut() -> f64) -> f64 {
    let mut samples = Vec::with_capacity(count);
    for _ in 0..count {
        samples.push(sample());
    }
    median(samples)
}

/// Each side's median. The sides take turns and the first place rotates, so drift hits all alike.
/// One more round comes first, to warm up.
pub(crate) fn race<S, const N: usize>(
    mut sides: [S; N],
    mut round: impl FnMut(&mut S) -> f64,
) -> [f64; N] {
    let mut samples = [const { Vec::new() }; N];
    for number in 0..=ROUNDS {
        for place in 0..N {
            let side = (place + number) % N;
            let sample = round(&mut sides[side]);
            if number > 0 {
                samples[side].push(sample);
            }
        }
    }
    samples.map(median)
}

/// A race of operations, in seconds for each.
pub(crate) fn race_calls<const N: usize>(sides: [&mut dyn FnMut(); N]) -> [f64; N] {
    race(sides, |operation| seconds_each(operation))
}

/// Repeats an operation in growing batches, so that the clock is seldom read.
pub(crate) fn seconds_each(mut operation: impl FnMut()) -> f64 {
    let start = Instant::now();
    let mut done = 0_u32;
    while done == 0 || start.elapsed() < SPAN {
        let batch = done / 4 + 1;
        for _ in 0..batch {
            operation();
        }
        done += batch;
    }
    start.elapsed().as_secs_f64() / f64::from(done)
}

/// The seconds that an operation takes, and its output.
pub(crate) fn timed<T>(operation: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let output = operation();
    (start.elapsed().as_secs_f64(), output)
}
