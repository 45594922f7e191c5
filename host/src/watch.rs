//! Keeps a running host in line with its files.

use std::time::Duration;

use toolbind_bridge::{Follower, follow};
use toolbind_registry::Diagnostic;

use crate::commit::{Commit, Restart};
use crate::error::HostError;
use crate::host::Host;
use crate::last_good::broken_edit;
use crate::plan::Plan;
use crate::stamps::Stamps;

/// How long files must stay as they were read. An editor saves in several steps.
const SETTLE_TIME: Duration = Duration::from_millis(100);

impl Host {
    /// Follows the configs, approvals, locks and registrations, twice a second
    /// and for ever. `report` hears once of each of the [`problems`](Self::problems),
    /// and of each edit that is broken.
    ///
    /// Only a server whose entry has changed is restarted. A file that is
    /// broken keeps what it last said. A server that is down is tried again,
    /// after a second at first and once a minute at last.
    pub async fn watch(&self, report: impl Fn(&Diagnostic)) {
        let watcher = Watcher {
            host: self,
            stamps: None,
            failure: None,
        };
        follow(watcher, report).await;
    }

    /// Takes in an edit that this program has just made, ahead of the watch.
    #[doc(hidden)]
    pub async fn follow_now(&self) {
        let mut watcher = Watcher {
            host: self,
            stamps: None,
            failure: None,
        };
        watcher.follow_files().await;
    }
}

struct Watcher<'a> {
    host: &'a Host,
    /// Those of the files as they were last read.
    stamps: Option<Stamps>,
    /// Why no plan could be made of the files as they are.
    failure: Option<Diagnostic>,
}

impl Follower for Watcher<'_> {
    async fn look(&mut self) -> Vec<Diagnostic> {
        self.follow_files().await;
        let mut problems = self.host.problems();
        self.host.bridge().revive();
        problems.extend(self.failure.clone());
        #[cfg(feature = "remote")]
        for remote in self.host.remotes() {
            problems.extend(remote.clone().look().await);
        }
        problems
    }
}

impl Watcher<'_> {
    async fn follow_files(&mut self) {
        let files = self.host.plan().files(self.host.sources());
        let stamps = Stamps::of(&files);
        if self.stamps.as_ref() == Some(&stamps) {
            return;
        }
        let is_settled = stamps.are_settled();
        let _turn = self.host.reloading.lock().await;
        let outcome = self.prepare();
        if !is_settled {
            tokio::time::sleep(SETTLE_TIME).await;
        }
        if Stamps::of(&files) != stamps {
            return;
        }
        self.stamps = is_settled.then_some(stamps);
        self.failure = None;
        match outcome {
            Ok((plan, commit)) => self.host.start_changed(commit, plan),
            Err(error) => self.failure = Some(broken_edit(error)),
        }
    }

    fn prepare(&self) -> Result<(Plan, Commit), HostError> {
        let host = self.host;
        let previous = host.plan();
        let mut plan = previous.follow(host.sources(), host.registry())?;
        let mut commit = Commit::new(
            &plan,
            &previous,
            Restart::Changed,
            host.registry(),
            host.sources(),
        );
        let broken_locks = commit.keep_last_good_locks(host.bridge());
        plan.diagnostics
            .extend(broken_locks.into_iter().map(broken_edit));
        Ok((plan, commit))
    }
}
