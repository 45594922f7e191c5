//! Keeps a server's lists up to date: when it says that they have changed, or
//! else when they have gone stale.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use toolbind_registry::json::Object;
use toolbind_registry::lock;
use toolbind_registry::outside::Backoff;

use super::inbox::Purpose;
use super::link::{Link, Transport};
use super::listing::Listed;
use super::live::Connection;

/// Between listings that bring nothing new, or that fail.
const RELISTING: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(5));
const RETRYING: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));
/// A list counts as fresh for this long, whatever its server says.
const MIN_TIME_TO_LIVE: Duration = Duration::from_millis(200);
const RELISTING_TIME: Duration = Duration::from_secs(60);

impl Connection {
    /// Hands over the first lists, and then each change.
    pub(super) fn follow_lists(self: &Arc<Self>, first: Listed) {
        if self.on_list.is_none() {
            return;
        }
        let is_incomplete = first.is_incomplete;
        self.hand_over(first);
        self.link.spawn(relist_when_due(
            Arc::downgrade(self),
            self.link.clone(),
            is_incomplete,
        ));
        self.client_changed_log_level();

        let mut filter = Object::default();
        for list in ["tools", "prompts", "resources"] {
            if self.introduction().has_part(list, "listChanged") {
                filter.set(&format!("{list}ListChanged"), true);
            }
        }
        if self.link.is_stateless() && !filter.is_empty() {
            self.link.spawn(listen(self.link.clone(), filter));
        }
    }

    /// Says whether the lists are news.
    fn hand_over(&self, listed: Listed) -> bool {
        let is_announced = self.introduction().has_part("tools", "listChanged");
        let goes_stale = match &self.link.transport {
            _ if self.link.is_stateless() => !is_announced,
            // Without a session, it has no way to announce anything.
            Transport::Streamable(streamable) => !streamable.has_session(),
            _ => false,
        };
        if goes_stale {
            let fresh_for = listed.time_to_live.max(MIN_TIME_TO_LIVE);
            *lock(&self.stale_at) = Some(Instant::now() + fresh_for);
        }
        let listed = Listed {
            time_to_live: Duration::ZERO,
            ..listed
        };
        self.on_list.as_ref().is_some_and(|on_list| on_list(listed))
    }

    pub(crate) fn is_stale(&self) -> bool {
        lock(&self.stale_at).is_some_and(|stale_at| stale_at <= Instant::now())
    }

    /// Lists again, unless that is under way. It goes on if no one waits.
    pub(crate) async fn refresh(self: Arc<Self>) {
        let runtime = self.link.runtime.clone();
        let refreshing = runtime.spawn(async move {
            if let Ok(_turn) = self.listing.try_lock() {
                self.relist().await;
            }
        });
        let _ = refreshing.await;
    }

    /// If this fails, the old lists stay.
    async fn relist(&self) -> Relisted {
        let began = Instant::now();
        // Until this ends well, no client waits for the server again.
        if let Some(stale_at) = &mut *lock(&self.stale_at) {
            *stale_at = began + RELISTING_TIME;
        }
        let limit = self.link.call_time.min(RELISTING_TIME);
        let listed = match self.link.within(limit, self.lister.list()).await {
            Ok(Ok(listed)) => listed,
            Ok(Err(_)) => return Relisted::Failed,
            Err(_) => {
                self.link.check_for_freeze(began);
                return Relisted::Failed;
            }
        };
        let is_incomplete = listed.is_incomplete;
        match (self.hand_over(listed), is_incomplete) {
            (_, true) => Relisted::Failed,
            (true, false) => Relisted::News,
            (false, false) => Relisted::Same,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Relisted {
    News,
    Same,
    Failed,
}

async fn relist_when_due(connection: Weak<Connection>, link: Arc<Link>, mut has_failed: bool) {
    let mut pauses = RELISTING;
    let mut polls = RETRYING;
    loop {
        let stale_at = connection.upgrade().and_then(|it| *lock(&it.stale_at));
        let began_waiting = Instant::now();
        let changed = link.lists_changed.notified();
        if has_failed || stale_at.is_some() {
            let fresh_for = match stale_at {
                Some(stale_at) if !has_failed => stale_at - began_waiting,
                _ => Duration::ZERO,
            };
            let _ = timeout(polls.next_delay().max(fresh_for), changed).await;
        } else {
            changed.await;
        }
        let waited = began_waiting.elapsed();
        let Some(connection) = connection.upgrade() else {
            return;
        };
        let turn = connection.listing.lock().await;
        let relisted = connection.relist().await;
        drop(turn);
        drop(connection);
        has_failed = relisted == Relisted::Failed;
        if relisted == Relisted::News {
            pauses.reset();
            polls.reset();
        }
        sleep(pauses.delay_after(waited)).await;
    }
}

/// A stateless server tells of changes only to those who ask.
async fn listen(link: Arc<Link>, filter: Object) {
    let params = Object::default().with("notifications", filter);
    let mut backoff = RETRYING;
    loop {
        let began = Instant::now();
        let mut listening = link.start(Purpose::Listening, "subscriptions/listen", params.clone());
        let wanted_delay = match listening.reply().await {
            Ok(_) => Duration::ZERO,
            Err(failure) => failure.retry_after(),
        };
        sleep(backoff.delay_after(began.elapsed()).max(wanted_delay)).await;
        // Until it listens again, this is all that would show a change.
        link.lists_changed.notify_one();
    }
}
