//! Interleaved rounds and medians.

use std::time::{Duration, Instant};

const ROUNDS: usize = 9;
/// How long a round repeats a quick operation.
const SPAN: Duration = Duration::from_millis(25);

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Each side's median. The sides take turns and the first place rotates, so drift hits all alike.
/// One more round comes first, to warm up.
pub fn race<S, const N: usize>(
    mut sides: [S; N],
    mut round: impl FnMut(&mut S) -> f64,
) -> [f64; N] {
    let mut samples = [const { Vec::new() }; N];
    for number in 0..=ROUNDS {
        for side in (0..N).map(|place| (place + number) % N) {
            let sample = round(&mut sides[side]);
            samples[side].extend((number > 0).then_some(sample));
        }
    }
    samples.map(median)
}

/// A race of operations, in seconds for each.
pub fn race_calls<const N: usize>(sides: [&mut dyn FnMut(); N]) -> [f64; N] {
    race(sides, |operation| seconds_each(operation))
}

/// Repeats an operation in growing batches, which keeps the clock out of the figure.
pub fn seconds_each(mut operation: impl FnMut()) -> f64 {
    let (start, mut done) = (Instant::now(), 0_u32);
    while done == 0 || start.elapsed() < SPAN {
        let batch = done / 4 + 1;
        (0..batch).for_each(|_| operation());
        done += batch;
    }
    start.elapsed().as_secs_f64() / f64::from(done)
}

pub fn timed<T>(operation: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let output = operation();
    (start.elapsed().as_secs_f64(), output)
}
