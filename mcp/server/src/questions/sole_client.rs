//! The client of a stdio server, as outside servers reach it between calls.

use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;
use tokio::time::timeout;
use toolbind_registry::json::Object;
use toolbind_registry::{BoxFuture, Client, LogWish, Question, RelayError, Signal, lock};
use toolbind_wire::write;

use super::requests::{ask, wants_log};
use crate::profile::ClientProfile;
use crate::session::Peer;

/// How long a question waits for the client to end its handshake.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

pub(crate) struct SoleClient {
    pub(crate) peer: Peer,
    /// That of its first request. It counts unless a handshake follows.
    pub(crate) first_profile: ClientProfile,
    pub(crate) initialized: Signal,
    pub(crate) server_closing: Signal,
}

impl SoleClient {
    /// A stateless client hears nothing outside of its requests.
    fn after_handshake(&self) -> Option<ClientProfile> {
        lock(&self.peer.session.profile).clone()
    }
}

impl Client for SoleClient {
    fn supports(&self, need: &str) -> bool {
        self.after_handshake().is_some_and(|it| it.supports(need))
    }

    fn has_shaken_hands(&self) -> bool {
        !self.first_profile.is_stateless()
    }

    fn capabilities(&self) -> Option<Arc<str>> {
        match self.after_handshake() {
            Some(profile) => profile.capabilities,
            None => self.first_profile.capabilities.clone(),
        }
    }

    fn log_wish(&self) -> LogWish {
        self.after_handshake()
            .map_or(LogWish::Nothing, |it| it.log_wish)
    }

    fn relay_notification(&self, method: &str, params: Object) {
        if self.initialized.is_raised()
            && (method != "notifications/message" || wants_log(self.log_wish(), &params))
            && let Some(outlet) = &self.peer.outlet
        {
            outlet.send(write::notification(method, &params));
        }
    }

    fn relay_request(
        &self,
        question: Question,
    ) -> BoxFuture<'_, Result<Box<RawValue>, RelayError>> {
        Box::pin(async move {
            let _ = timeout(HANDSHAKE_TIME, self.initialized.raised()).await;
            ask(&self.peer, &question, &self.server_closing).await
        })
    }
}
