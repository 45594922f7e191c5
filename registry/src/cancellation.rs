//! A signal that works on any executor, and from sync code.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

/// Tells running calls to stop. Clones share one signal.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<Signal>);

#[derive(Debug, Default)]
struct Signal {
    cancelled: AtomicBool,
    waiters: Mutex<Vec<Option<Waker>>>,
}

impl Cancellation {
    /// Raises the signal. An async tool is dropped; a sync one can see it.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::SeqCst);
        let waiters: Vec<_> = self.0.waiters().iter().flatten().cloned().collect();
        waiters.into_iter().for_each(Waker::wake);
    }

    /// Whether the signal was raised.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::SeqCst)
    }

    /// Waits for the signal.
    pub async fn cancelled(&self) {
        self.unless_cancelled(std::future::pending::<()>()).await;
    }

    /// Runs `work`, and drops it if the signal comes first.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        let mut seat = Seat {
            signal: &self.0,
            place: None,
        };
        poll_fn(|task| {
            if self.is_cancelled() {
                return Poll::Ready(None);
            }
            if let Poll::Ready(value) = work.as_mut().poll(task) {
                return Poll::Ready(Some(value));
            }
            seat.hold(task.waker());
            if self.is_cancelled() {
                Poll::Ready(None)
            } else {
                Poll::Pending
            }
        })
        .await
    }
}

impl Signal {
    fn waiters(&self) -> MutexGuard<'_, Vec<Option<Waker>>> {
        self.waiters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A place among the waiters, given back on drop so that a long-lived signal does not grow.
struct Seat<'a> {
    signal: &'a Signal,
    /// The index, and the waker that is there.
    place: Option<(usize, Waker)>,
}

impl Seat<'_> {
    fn hold(&mut self, waker: &Waker) {
        // Many tasks may share the signal, so the lock is taken only for a new waker.
        if self
            .place
            .as_ref()
            .is_some_and(|(_, held)| held.will_wake(waker))
        {
            return;
        }
        let mut waiters = self.signal.waiters();
        let index = self.place.take().map(|(index, _)| index);
        let index = index
            .or_else(|| waiters.iter().position(Option::is_none))
            .unwrap_or_else(|| {
                waiters.push(None);
                waiters.len() - 1
            });
        waiters[index] = Some(waker.clone());
        self.place = Some((index, waker.clone()));
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        if let Some((index, _)) = self.place {
            self.signal.waiters()[index] = None;
        }
    }
}
