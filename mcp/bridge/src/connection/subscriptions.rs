//! A server's resources: their lists, and who hears of their changes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use toolbind_registry::json::Object;
use toolbind_registry::outside::{Audience, OnUpdate, ResourceLists, Subscription};
use toolbind_registry::{Context, Person, RelayError, Signal, ToolError, lock};

use super::inbox::Purpose;
use super::link::{Link, Listener};
use super::live::Connection;
use crate::transports::Failure;

const MAX_LISTENERS: usize = 4096;

impl Link {
    pub(super) fn note_change_of_resources(&self) {
        self.resource_changes.fetch_add(1, Relaxed);
        // Skills are resources too.
        self.lists_changed.notify_one();
        if !(self.surroundings.is_shut_out)() {
            self.surroundings.frontage.announce_change_of_resources();
        }
    }

    /// A stateless server says for which request. The URI may be of a part of the resource.
    pub(super) fn note_update(&self, uri: &str, request: Option<u64>) {
        let mut concerned = Vec::new();
        let is_shared = matches!(self.surroundings.audience(), Audience::Many);
        let listeners = lock(&self.listeners);
        // The server may report it only because another client has subscribed to it.
        let needs_exact = is_shared && listeners.values().any(|it| it.uri == uri);
        for (id, listener) in &*listeners {
            let is_concerned = match request {
                Some(request) if self.is_stateless() => request == *id,
                _ if needs_exact => uri == listener.uri,
                _ => is_within(uri, &listener.uri),
            };
            if is_concerned {
                concerned.push(listener.on_update.clone());
            }
        }
        drop(listeners);
        for on_update in concerned {
            on_update(uri);
        }
    }

    pub(super) fn note_agreement(&self, request: Option<u64>) {
        let listeners = lock(&self.listeners);
        match request.and_then(|id| listeners.get(&id)) {
            Some(listener) => listener.acknowledged.raise(),
            // The lists may have changed before their subscription began.
            None => self.lists_changed.notify_one(),
        }
    }
}

fn is_within(uri: &str, subscribed: &str) -> bool {
    uri.strip_prefix(subscribed).is_some_and(|rest| {
        rest.is_empty() || rest.starts_with(['/', '#', '?']) || subscribed.ends_with('/')
    })
}

impl Connection {
    pub(crate) async fn resources(&self) -> Result<ResourceLists, RelayError> {
        let listing = self
            .link
            .within(self.link.call_time, self.lister.resources());
        match listing.await {
            Ok(Ok(lists)) => Ok(lists),
            Ok(Err(failure)) => Err(self.refusal(failure).await),
            Err(_) => Err(self.refusal(Failure::TimedOut(self.link.call_time)).await),
        }
    }

    /// A number that rises when the server says that its list of resources has changed.
    pub(crate) fn resource_changes(&self) -> u64 {
        self.link.resource_changes.load(Relaxed)
    }

    pub(crate) fn has_subscribers(&self) -> bool {
        !lock(&self.link.listeners).is_empty()
    }

    pub(crate) async fn subscribe(
        &self,
        uri: String,
        person: Person,
        on_update: OnUpdate,
    ) -> Result<Subscription, RelayError> {
        let link = self.link.clone();
        if lock(&link.listeners).len() >= MAX_LISTENERS {
            return Err(ToolError::from("the server has too many subscriptions").into());
        }
        let (purpose, method, params) = if link.is_stateless() {
            let filter = Object::default().with("resourceSubscriptions", [&uri]);
            let params = Object::default().with("notifications", filter);
            (Purpose::Listening, "subscriptions/listen", params)
        } else {
            (
                Purpose::Own,
                "resources/subscribe",
                Object::default().with("uri", &uri),
            )
        };
        lock(&link.inbox).note_request_of(&person);
        let mut flight = link.prepare(purpose);
        let acknowledged = Signal::default();
        let listener = Listener {
            uri,
            on_update,
            acknowledged: acknowledged.clone(),
        };
        lock(&link.listeners).insert(flight.id, listener);
        let subscribed = Subscribed {
            link: link.clone(),
            id: flight.id,
            person,
        };
        flight.send_own(method, params);

        let agreeing = link.within(link.call_time, acknowledged.unless_raised(flight.reply()));
        let is_open = match agreeing.await {
            Ok(None) => true,
            Ok(Some(Ok(_))) => false,
            Ok(Some(Err(failure))) => return Err(self.refusal(failure).await),
            Err(_) => return Err(self.refusal(Failure::TimedOut(link.call_time)).await),
        };
        Ok(Box::pin(async move {
            let _subscribed = subscribed;
            if is_open {
                link.closed.unless_raised(flight.reply()).await;
            } else if !link.is_stateless() {
                link.closed.raised().await;
            }
        }))
    }

    /// Nobody's call has failed, so nobody is shown the server's log.
    async fn refusal(&self, failure: Failure) -> RelayError {
        self.link.has_lost_session(&failure).await;
        self.explain_failure(failure, &Context::of_anyone()).await
    }
}

/// The last one for a URI ends the subscription of a handshake server.
struct Subscribed {
    link: Arc<Link>,
    id: u64,
    person: Person,
}

impl Drop for Subscribed {
    fn drop(&mut self) {
        let mut listeners = lock(&self.link.listeners);
        let Some(Listener { uri, .. }) = listeners.remove(&self.id) else {
            return;
        };
        let is_last = listeners.values().all(|other| other.uri != uri);
        drop(listeners);
        if is_last && !self.link.is_stateless() && !self.link.closed.is_raised() {
            lock(&self.link.inbox).note_request_of(&self.person);
            self.link
                .tell("resources/unsubscribe", Object::default().with("uri", uri));
        }
    }
}
