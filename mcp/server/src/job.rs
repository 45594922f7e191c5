//! What a transport is to do about a message.

use std::task::{Context, Poll, Waker};

use tokio::runtime::Handle;
use toolbind_registry::{BoxFuture, Cancellation};
use toolbind_wire::Reply;

pub(crate) enum Action {
    /// The message needs no reply.
    Nothing,
    Reply(Reply),
    Run(Job),
}

impl Action {
    /// Waits for the reply, if there is to be one.
    pub(crate) async fn into_reply(self) -> Option<Reply> {
        match self {
            Self::Nothing => None,
            Self::Reply(reply) => Some(reply),
            Self::Run(job) => job.future.await,
        }
    }
}

/// Work that takes time, or runs the program's own code.
pub(crate) struct Job {
    /// Gives no reply if it was cancelled.
    pub(crate) future: BoxFuture<'static, Option<Reply>>,
    /// Whether polling it may keep the thread busy.
    pub(crate) may_block: bool,
    #[cfg_attr(
        not(feature = "http"),
        expect(dead_code, reason = "only HTTP cancels by hanging up")
    )]
    pub(crate) cancellation: Cancellation,
}

impl Job {
    /// A job that does not block, and that nothing cancels.
    pub(crate) fn new(future: impl Future<Output = Option<Reply>> + Send + 'static) -> Self {
        Self {
            future: Box::pin(future),
            may_block: false,
            cancellation: Cancellation::default(),
        }
    }

    /// A job that may block, and that nothing cancels.
    pub(crate) fn blocking(future: impl Future<Output = Option<Reply>> + Send + 'static) -> Self {
        Self {
            may_block: true,
            ..Self::new(future)
        }
    }

    /// A job that does not block, and that `cancellation` drops.
    pub(crate) fn cancellable(
        cancellation: Cancellation,
        future: impl Future<Output = Option<Reply>> + Send + 'static,
    ) -> Self {
        Self {
            cancellation: cancellation.clone(),
            future: Box::pin(async move { cancellation.unless_cancelled(future).await? }),
            may_block: false,
        }
    }

    /// Finishes the job off the calling thread. One that may block gets a
    /// thread of its own.
    pub(crate) fn spawn(self, deliver: impl FnOnce(Option<Reply>) + Send + 'static) {
        let task = async move { deliver(self.future.await) };
        if self.may_block {
            tokio::task::spawn_blocking(|| Handle::current().block_on(task));
        } else {
            tokio::spawn(task);
        }
    }

    /// Polls once, which finishes most calls.
    pub(crate) fn try_now(&mut self) -> Poll<Option<Reply>> {
        self.future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
    }
}
