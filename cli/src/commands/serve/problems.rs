//! Follows the files while a server runs, and tells its operator what is wrong.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use tokio::runtime::Runtime;
use toolbind::{Code, Diagnostic, Host};
use toolbind_registry::lock;

use crate::terminal::diagnose;

/// The messages that were printed.
#[derive(Default)]
struct Said(Mutex<BTreeSet<String>>);

impl Said {
    fn is_new(&self, problem: &Diagnostic) -> bool {
        lock(&self.0).insert(problem.message.clone())
    }

    fn say_what_is_new(&self, host: &Host) {
        for problem in host.problems().iter().filter(|it| self.is_new(it)) {
            diagnose(problem);
        }
    }
}

pub(super) fn while_watching<T>(
    host: &Arc<Host>,
    runtime: &Runtime,
    serve: impl FnOnce() -> T,
) -> T {
    let said = Arc::new(Said::default());
    said.say_what_is_new(host);
    let watching = runtime.spawn({
        let host = host.clone();
        let said = said.clone();
        // Whoever breaks a file in the same way again must hear of it again.
        let report = move |problem: &Diagnostic| {
            if said.is_new(problem) || problem.code == Code::BrokenEdit {
                diagnose(problem);
            }
        };
        async move { host.watch(report).await }
    });
    let outcome = serve();
    watching.abort();
    // A client may come and go between two looks of the watch.
    said.say_what_is_new(host);
    outcome
}
