//! One start of a server, shared by all who need it, and the connection that comes of it.

use std::io;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use once_cell::sync::OnceCell;
use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};
use tokio::sync::watch;
use tokio::task::AbortHandle;
use toolbind_registry::{Signal, lock};

use crate::connection::Connection;
use crate::error::ServerError;

pub(crate) type Started = Result<Arc<Connection>, ServerError>;

/// The start goes on while no one waits for it. Dropping the attempt gives it
/// up, which ends its process soon after.
pub(crate) struct Attempt {
    server: String,
    started: watch::Receiver<Option<Started>>,
    task: AbortHandle,
    stopped: Signal,
}

impl Attempt {
    /// `None` while the server starts.
    pub(crate) fn peek(&self) -> Option<Started> {
        // The task can end without a result, as it does with its runtime.
        let has_ended = self.started.has_changed().is_err();
        match self.started.borrow().clone() {
            None if has_ended => Some(Err(self.interrupted())),
            started => started,
        }
    }

    /// Whether it is starting or connected.
    pub(crate) fn is_alive(&self) -> bool {
        match self.peek() {
            None => true,
            Some(Ok(connection)) => !connection.is_closed(),
            Some(Err(_)) => false,
        }
    }

    /// Waits for the connection. Once the attempt is stopped, no one gets it.
    pub(crate) async fn connection(&self) -> Started {
        let connection = self.end_of_start().await?;
        if self.stopped.is_raised() {
            return Err(self.interrupted());
        }
        Ok(connection)
    }

    /// Ends the start or the connection, and waits until its process is gone.
    pub(crate) async fn stop(&self) {
        self.stopped.raise();
        if let Ok(connection) = self.end_of_start().await {
            connection.close().await;
        }
    }

    async fn end_of_start(&self) -> Started {
        loop {
            if let Some(started) = self.peek() {
                return started;
            }
            // An error means that the task has ended, which `peek` will see.
            let _ = self.started.clone().changed().await;
        }
    }

    fn interrupted(&self) -> ServerError {
        ServerError::Interrupted {
            server: self.server.clone(),
        }
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Makes the attempts of one bridge, and knows all that still exist. That
/// includes those of a replaced server, which its last calls hold.
pub(crate) struct Attempts {
    /// The runtime on which the bridge was made, if that runs by itself.
    runtime: Option<Handle>,
    all: Mutex<Vec<Weak<Attempt>>>,
}

impl Attempts {
    pub(crate) fn new() -> Self {
        let current = Handle::try_current().ok();
        Self {
            runtime: current
                .filter(|runtime| runtime.runtime_flavor() == RuntimeFlavor::MultiThread),
            all: Mutex::default(),
        }
    }

    /// `start` gets the signal on which it must end its process and return.
    pub(crate) fn spawn<F>(
        &self,
        server: &str,
        start: impl FnOnce(Signal) -> F,
    ) -> Result<Arc<Attempt>, ServerError>
    where
        F: Future<Output = Started> + Send + 'static,
    {
        let runtime = self
            .runtime()
            .map_err(|error| ServerError::Runtime(error.into()))?;
        let (sender, started) = watch::channel(None);
        let stopped = Signal::default();
        let starting = start(stopped.clone());
        let task = runtime.spawn(async move {
            sender.send_replace(Some(starting.await));
        });
        let attempt = Arc::new(Attempt {
            server: server.into(),
            started,
            task: task.abort_handle(),
            stopped,
        });
        let mut all = lock(&self.all);
        all.retain(|earlier| earlier.strong_count() > 0);
        all.push(Arc::downgrade(&attempt));
        Ok(attempt)
    }

    /// Runs `work` beside the servers.
    pub(crate) fn spawn_beside(&self, work: impl Future<Output = ()> + Send + 'static) {
        if let Ok(runtime) = self.runtime() {
            runtime.spawn(work);
        }
    }

    /// Gives up on `work` after a time, on any executor.
    pub(crate) async fn within<F: Future>(&self, limit: Duration, work: F) -> Option<F::Output> {
        let limited = {
            let runtime = self.runtime().ok()?;
            let _runtime = runtime.enter();
            tokio::time::timeout(limit, work)
        };
        limited.await.ok()
    }

    pub(crate) fn all(&self) -> Vec<Arc<Attempt>> {
        lock(&self.all).iter().filter_map(Weak::upgrade).collect()
    }

    /// A call may come from any executor, so the last resort is a runtime of our own.
    fn runtime(&self) -> io::Result<Handle> {
        static OWN: OnceCell<Runtime> = OnceCell::new();
        if let Some(runtime) = self.runtime.clone().or_else(|| Handle::try_current().ok()) {
            return Ok(runtime);
        }
        let own = OWN.get_or_try_init(|| {
            Builder::new_multi_thread()
                .worker_threads(1)
                .enable_all()
                .build()
        })?;
        Ok(own.handle().clone())
    }
}
