//! Finds out whether a server that has failed a request is still of use.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use toolbind_registry::json::Object;
use toolbind_registry::lock;

use super::link::{Link, Transport};
use crate::transports::Failure;

/// Every server answers this, also one that ignores `ping`.
const PROBE: &str = "tools/list";
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(5);

impl Link {
    /// After a call was given up. A server that takes one call at a time may be
    /// busy with it, so it has until that call's time would have been up.
    pub(super) fn check_for_freeze(self: &Arc<Self>, call_started: Instant) {
        if self.is_probing.swap(true, Relaxed) {
            return;
        }
        let wait = self.call_time.clamp(SHORTEST_WAIT, LONGEST_WAIT);
        let deadline = (call_started + self.call_time).max(Instant::now() + wait);
        let link = self.clone();
        self.spawn(async move {
            let heard = lock(&link.inbox).messages;
            let probing = timeout_at(deadline, link.request(PROBE, Object::default()));
            if probing.await.is_err() && lock(&link.inbox).messages == heard {
                link.end(Failure::Broken("it has stopped answering".into()));
            }
            link.is_probing.store(false, Relaxed);
        });
    }

    /// Whether the failure came of a session that the server no longer knows. If
    /// so, the link closes. The specification has 404 for this, and many say 400.
    pub(super) async fn has_lost_session(self: &Arc<Self>, failure: &Failure) -> bool {
        let has_session = match &self.transport {
            Transport::Pipes(_) => false,
            Transport::Streamable(streamable) => streamable.has_session(),
            Transport::Sse(_) => true,
        };
        if !has_session || !matches!(failure.status(), Some(400 | 404 | 410)) {
            return false;
        }
        // It may have been about that request alone.
        let probing = self.within(LONGEST_WAIT, self.request(PROBE, Object::default()));
        let is_lost = matches!(probing.await, Ok(Err(again)) if again.status() == failure.status());
        if is_lost {
            self.closed.raise();
        }
        is_lost
    }
}
