//! Waits for other threads and processes.

use std::fmt::Debug;
use std::time::Duration;

use crate::stage::eventually_within;

/// Ample on a busy machine, and far below the time limit of a call.
pub(super) const PATIENCE: Duration = Duration::from_secs(20);

/// Waits for something that should happen within seconds.
#[track_caller]
pub fn soon(what: &str, has_happened: impl FnMut() -> bool) {
    eventually_within(PATIENCE, what, has_happened);
}

/// Checks all cases side by side, so that each one that fails is reported, by its name.
pub fn each_case<T: Debug + Send>(cases: impl IntoIterator<Item = T>, check: impl Fn(T) + Sync) {
    std::thread::scope(|scope| {
        for case in cases {
            let thread = std::thread::Builder::new().name(format!("{case:?}"));
            thread.spawn_scoped(scope, || check(case)).unwrap();
        }
    });
}
