//! Starts a server again that is down, and stops one that is idle.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::{Instant, sleep};
use toolbind_registry::lock;

use super::life::Upstream;

impl Upstream {
    /// Starts the server if it is down and its time has come. Without this, only
    /// a call would, and no one calls a tool that is not listed.
    pub(crate) fn revive(self: &Arc<Self>) {
        let is_down = self.is_down();
        let mut state = lock(&self.state);
        if !is_down {
            state.revive_at = None;
            return;
        }
        let Some(revive_at) = state.revive_at else {
            state.revive_at = Some(Instant::now() + state.revivals.next_delay());
            return;
        };
        if revive_at <= Instant::now() {
            state.revive_at = None;
            drop(state);
            // Whoever watches hears how the start ends.
            drop(self.connect());
        }
    }

    pub(super) fn watch_for_idleness(self: &Arc<Self>) {
        if let Some(idle_time) = self.spec.settings.idle_time {
            let stopping = stop_when_idle(Arc::downgrade(self), idle_time);
            self.shared.attempts.spawn_beside(stopping);
        }
    }

    /// How much longer it must go unused before it counts as idle.
    fn time_until_idle(&self, idle_time: Duration) -> Duration {
        let is_watched = self.running().is_some_and(|it| it.has_subscribers());
        match lock(&self.state).last_used {
            Some(last_used) if !is_watched => idle_time.saturating_sub(last_used.elapsed()),
            _ => idle_time,
        }
    }
}

/// Runs for as long as the server is part of the bridge.
async fn stop_when_idle(upstream: Weak<Upstream>, idle_time: Duration) {
    let mut wait = idle_time;
    loop {
        sleep(wait).await;
        let Some(upstream) = upstream.upgrade() else {
            return;
        };
        wait = upstream.time_until_idle(idle_time);
        if wait.is_zero() {
            if upstream.running().is_some() {
                upstream.disconnect_if_idle().await;
            }
            wait = idle_time;
        }
    }
}
