//! One start of a server, shared by all who need it.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use crate::connection::Connection;

pub(crate) type Outcome = Result<Arc<Connection>, String>;

/// It goes on while no one waits. Dropping it gives the start up, which ends its process.
pub(crate) struct Attempt {
    outcome: watch::Receiver<Option<Outcome>>,
    task: AbortHandle,
    /// The failure if the task ends without an outcome, as it does with its runtime.
    interruption: String,
}

impl Attempt {
    pub(crate) fn spawn(
        runtime: &Handle,
        server: &str,
        start: impl Future<Output = Outcome> + Send + 'static,
    ) -> Self {
        let (sender, outcome) = watch::channel(None);
        let task = runtime
            .spawn(async move { _ = sender.send(Some(start.await)) })
            .abort_handle();
        let interruption = format!("the start of the server {server} was interrupted");
        Self {
            outcome,
            task,
            interruption,
        }
    }

    /// `None` while the server starts.
    pub(crate) fn peek(&self) -> Option<Outcome> {
        let has_ended = self.outcome.has_changed().is_err();
        self.outcome
            .borrow()
            .clone()
            .or_else(|| has_ended.then(|| Err(self.interruption.clone())))
    }

    pub(crate) async fn wait(&self) -> Outcome {
        loop {
            match self.peek() {
                Some(outcome) => return outcome,
                None => _ = self.outcome.clone().changed().await,
            }
        }
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        self.task.abort();
    }
}
