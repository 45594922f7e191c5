//! Ways to wait and to lock that need no async runtime.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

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
    /// A task that stops waiting leaves `None`, for the next one to reuse.
    wakers: Mutex<Vec<Option<Waker>>>,
}

impl Signal {
    /// Raises the signal, and wakes all who wait for it.
    pub fn raise(&self) {
        self.0.is_raised.store(true, Ordering::SeqCst);
        let wakers = lock(&self.0.wakers).clone();
        for waker in wakers.into_iter().flatten() {
            waker.wake();
        }
    }

    /// Whether the signal was raised.
    pub fn is_raised(&self) -> bool {
        self.0.is_raised.load(Ordering::SeqCst)
    }

    /// Waits for the signal.
    pub async fn raised(&self) {
        self.unless_raised(std::future::pending::<()>()).await;
    }

    /// Runs `work`, and drops it if the signal comes first.
    pub async fn unless_raised<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        let mut waiter = Waiter {
            wakers: &self.0.wakers,
            registered: None,
        };
        poll_fn(|task| {
            if self.is_raised() {
                return Poll::Ready(None);
            }
            if let Poll::Ready(value) = work.as_mut().poll(task) {
                return Poll::Ready(Some(value));
            }
            waiter.register(task.waker());
            // It may have been raised just before the waker was in place.
            if self.is_raised() {
                return Poll::Ready(None);
            }
            Poll::Pending
        })
        .await
    }
}

/// One task's place among a signal's wakers. It is freed on drop, so that a
/// long-lived signal does not grow.
struct Waiter<'a> {
    wakers: &'a Mutex<Vec<Option<Waker>>>,
    /// The index of the place, and the waker that is there.
    registered: Option<(usize, Waker)>,
}

impl Waiter<'_> {
    fn register(&mut self, waker: &Waker) {
        // Many tasks may share the signal, so only a new waker takes the lock.
        if let Some((_, registered)) = &self.registered
            && registered.will_wake(waker)
        {
            return;
        }
        let mut wakers = lock(self.wakers);
        let index = if let Some((index, _)) = self.registered {
            index
        } else if let Some(free) = wakers.iter().position(Option::is_none) {
            free
        } else {
            wakers.push(None);
            wakers.len() - 1
        };
        wakers[index] = Some(waker.clone());
        self.registered = Some((index, waker.clone()));
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        if let Some((index, _)) = self.registered {
            lock(self.wakers)[index] = None;
        }
    }
}
