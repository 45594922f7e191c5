//! Ways to wait and to lock that need no async runtime.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;

use event_listener::Event;

/// A future behind a pointer, as trait objects need it.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Locks a mutex whose data stays sound when a holder panics.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Says that something has happened. It is raised once, and clones share it.
///
/// It works on any executor, and from sync code.
#[derive(Clone, Debug, Default)]
pub struct Signal(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    is_raised: AtomicBool,
    event: Event,
}

impl Signal {
    /// Raises the signal, and wakes all who wait for it.
    pub fn raise(&self) {
        self.0.is_raised.store(true, Ordering::SeqCst);
        self.0.event.notify(usize::MAX);
    }

    /// Whether the signal was raised.
    pub fn is_raised(&self) -> bool {
        self.0.is_raised.load(Ordering::SeqCst)
    }

    /// Waits for the signal.
    pub async fn raised(&self) {
        if self.is_raised() {
            return;
        }
        let listener = self.0.event.listen();
        // It may have been raised just before the listener was in place.
        if !self.is_raised() {
            listener.await;
        }
    }

    /// Runs `work`, and drops it if the signal comes first.
    pub async fn unless_raised<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        let mut raised = pin!(self.raised());
        poll_fn(|task| {
            if self.is_raised() {
                return Poll::Ready(None);
            }
            if let Poll::Ready(value) = work.as_mut().poll(task) {
                return Poll::Ready(Some(value));
            }
            raised.as_mut().poll(task).map(|()| None)
        })
        .await
    }
}
