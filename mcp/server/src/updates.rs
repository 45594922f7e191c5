//! Changes to resources, on their way to the clients that have subscribed.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, broadcast};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep};
use toolbind_registry::lock;

const MAX_UNSENT: usize = 1024;
/// HTTP clients often leave without a word. Their subscriptions end after this long.
const ABSENCE_TIME: Duration = Duration::from_secs(600);

/// Tells subscribers that a resource of the program's own has changed. Give a
/// clone to [`Server::resource_updates`](crate::Server::resource_updates).
#[derive(Clone, Debug)]
pub struct ResourceUpdates(pub(crate) broadcast::Sender<Arc<str>>);

impl ResourceUpdates {
    /// Says that the resource at this URI has changed. It never waits.
    pub fn notify(&self, uri: &str) {
        // An error means that no one has subscribed.
        let _ = self.0.send(uri.into());
    }
}

impl Default for ResourceUpdates {
    fn default() -> Self {
        Self(broadcast::Sender::new(MAX_UNSENT))
    }
}

/// The URIs of which one client has yet to hear. Each counts once, however often it changes.
#[derive(Default)]
pub(crate) struct Unsent {
    uris: Mutex<BTreeSet<String>>,
    added: Notify,
    /// How many streams wait for them, and when the last one stopped.
    readers: Mutex<(usize, Option<Instant>)>,
}

impl Unsent {
    pub(crate) fn add(&self, uri: String) {
        let mut uris = lock(&self.uris);
        if uris.len() < MAX_UNSENT {
            uris.insert(uri);
        }
        self.added.notify_one();
    }

    pub(crate) async fn take(&self) -> BTreeSet<String> {
        let _reading = Reading::new(self);
        self.added.notified().await;
        std::mem::take(&mut lock(&self.uris))
    }

    /// Ends when no stream has waited for a long time.
    pub(crate) async fn abandoned(&self) {
        loop {
            sleep(ABSENCE_TIME).await;
            let (readers, last_left) = *lock(&self.readers);
            if readers == 0 && last_left.is_none_or(|at| at.elapsed() >= ABSENCE_TIME) {
                return;
            }
        }
    }
}

struct Reading<'a>(&'a Unsent);

impl<'a> Reading<'a> {
    fn new(unsent: &'a Unsent) -> Self {
        lock(&unsent.readers).0 += 1;
        Self(unsent)
    }
}

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        let (readers, last_left) = &mut *lock(&self.0.readers);
        *readers -= 1;
        *last_left = Some(Instant::now());
    }
}

/// A task that ends when this is dropped.
pub(crate) struct Background(AbortHandle);

impl Background {
    pub(crate) fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work).abort_handle())
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Runs both until one ends.
pub(crate) async fn either(one: impl Future<Output = ()>, other: impl Future<Output = ()>) {
    let mut one = std::pin::pin!(one);
    let mut other = std::pin::pin!(other);
    std::future::poll_fn(|task| match one.as_mut().poll(task) {
        std::task::Poll::Pending => other.as_mut().poll(task),
        ready => ready,
    })
    .await;
}
