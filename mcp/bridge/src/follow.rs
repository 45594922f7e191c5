//! The one way in which a running program follows its files.

use std::time::Duration;

use toolbind_registry::Diagnostic;

const INTERVAL: Duration = Duration::from_millis(500);

/// Something that files decide, and that outlives their edits.
pub trait Follower {
    /// Takes in what has changed, and gives all that is wrong now.
    fn look(&mut self) -> impl Future<Output = Vec<Diagnostic>> + Send;
}

/// Looks twice a second, for ever. `report` hears of a problem when it appears.
pub async fn follow(mut follower: impl Follower, report: impl Fn(&Diagnostic)) {
    let mut reported = Vec::new();
    loop {
        let problems = follower.look().await;
        for (index, problem) in problems.iter().enumerate() {
            if !reported.contains(problem) && !problems[..index].contains(problem) {
                report(problem);
            }
        }
        reported = problems;
        tokio::time::sleep(INTERVAL).await;
    }
}
