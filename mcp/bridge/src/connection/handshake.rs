//! Finds out which generation a server is of, and what it has.
//!
//! `server/discover` or `initialize` goes first, and a refusal leads to the other.
//! So does silence on `server/discover`: a server that ignores the request cannot
//! be told from one that is slow to start.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use toolbind_registry::json::Object;
use toolbind_registry::lock;
use toolbind_registry::outside::Audience;
use toolbind_wire::{ErrorCode, LAST_HANDSHAKE, STATELESS, write};

use super::capabilities::CLIENT_INFO;
use super::inbox::{Outcome, Purpose};
use super::link::{Flight, Link, Transport};
use crate::spec::Generation;
use crate::transports::Failure;

/// How long `server/discover` is alone, on pipes and over a network.
const PROGRAM_PATIENCE: Duration = Duration::from_millis(500);
const HTTP_PATIENCE: Duration = Duration::from_secs(2);
/// Once one of the two requests has its answer, how long the other one has.
const OTHER_ANSWER_TIME: Duration = Duration::from_secs(2);

/// What a server has said about itself.
pub(super) struct Introduction {
    capabilities: Object,
    pub(super) instructions: Option<String>,
}

impl Introduction {
    fn of(result: &Object) -> Self {
        Self {
            capabilities: result.object("capabilities"),
            instructions: result
                .text("instructions")
                .filter(|it| !it.trim().is_empty()),
        }
    }

    pub(super) fn has(&self, capability: &str) -> bool {
        self.capabilities
            .get(capability)
            .is_some_and(|it| it != "false")
    }

    /// As in `resources.subscribe`.
    pub(super) fn has_part(&self, capability: &str, part: &str) -> bool {
        let parts = self.capabilities.object(capability);
        parts.get(part).is_some_and(|it| it != "false")
    }
}

impl Link {
    /// A server that has both generations behaves differently in each. So unless its
    /// entry has `chosen` one, it gets that of the one client, as it would without us.
    pub(super) async fn introduce(
        self: &Arc<Self>,
        chosen: Option<Generation>,
    ) -> Result<Introduction, Failure> {
        let audience = self.surroundings.audience();
        let client_shook_hands = matches!(audience, Audience::One(it) if it.has_shaken_hands());
        match chosen {
            Some(Generation::Handshake) => self.handshake_first().await,
            Some(Generation::Stateless) => self.discovery_first(Duration::MAX).await,
            None if client_shook_hands => self.handshake_first().await,
            None => self.discovery_first(self.patience()).await,
        }
    }

    fn patience(&self) -> Duration {
        match self.transport {
            Transport::Pipes(_) => PROGRAM_PATIENCE,
            _ => HTTP_PATIENCE,
        }
    }

    async fn discovery_first(
        self: &Arc<Self>,
        patience: Duration,
    ) -> Result<Introduction, Failure> {
        let mut discovery = self.discover();
        let Ok(mut outcome) = timeout(patience, discovery.reply()).await else {
            return self.race(discovery).await;
        };
        if outcome.as_ref().is_err_and(wants_another_try) {
            outcome = self.discover().reply().await;
        }
        match outcome {
            Ok(result) if is_stateless(&result) => Ok(self.be_stateless(&result)),
            Err(failure) if self.closed.is_raised() => Err(failure),
            _ => self.shake_hands().await,
        }
    }

    /// A stateless server refuses `initialize`, so silence is only a slow start.
    async fn handshake_first(self: &Arc<Self>) -> Result<Introduction, Failure> {
        let failure = match self.shake_hands().await {
            Err(failure) if !self.closed.is_raised() => failure,
            outcome => return outcome,
        };
        match reply_soon(&mut self.discover()).await {
            Ok(result) if is_stateless(&result) => Ok(self.be_stateless(&result)),
            Err(unauthorized @ Failure::Unauthorized(_)) => Err(unauthorized),
            _ => Err(failure),
        }
    }

    pub(super) async fn shake_hands(self: &Arc<Self>) -> Result<Introduction, Failure> {
        let result = self.initialize().reply().await?;
        self.begin_session(&result).await
    }

    /// Sends `initialize` while `server/discover` is still open. A handshake that
    /// succeeds counts, since the server may now expect its client to keep to it.
    async fn race(self: &Arc<Self>, mut discovery: Flight) -> Result<Introduction, Failure> {
        let mut handshake = self.initialize();
        let is_discovered = |outcome: &Outcome| outcome.as_ref().is_ok_and(is_stateless);
        let discovered;
        let shaken;
        tokio::select! {
            outcome = discovery.reply() => {
                shaken = if is_discovered(&outcome) {
                    reply_soon(&mut handshake).await
                } else {
                    handshake.reply().await
                };
                discovered = outcome;
            }
            outcome = handshake.reply() => {
                discovered = match &outcome {
                    Ok(_) => Err(Failure::Ended),
                    // A server that knows only the stateless revision may take its time.
                    Err(failure) if failure.refusal().is_some_and(names_stateless) => {
                        discovery.reply().await
                    }
                    Err(_) => reply_soon(&mut discovery).await,
                };
                shaken = outcome;
            }
        }
        match (shaken, discovered) {
            (Ok(result), _) => self.begin_session(&result).await,
            (Err(_), Ok(result)) if is_stateless(&result) => Ok(self.be_stateless(&result)),
            (Err(failure), _) => Err(failure),
        }
    }

    fn discover(self: &Arc<Self>) -> Flight {
        self.start(Purpose::Probe, "server/discover", Object::default())
    }

    fn initialize(self: &Arc<Self>) -> Flight {
        let mut params = Object::default().with("protocolVersion", LAST_HANDSHAKE);
        params.set_object("capabilities", &self.surroundings.capabilities());
        params.set_json("clientInfo", CLIENT_INFO);
        self.start(Purpose::Own, "initialize", params)
    }

    fn be_stateless(&self, result: &Object) -> Introduction {
        self.generation.get_or_init(|| Generation::Stateless);
        Introduction::of(result)
    }

    /// Any revision will do, since little that we read differs between them.
    async fn begin_session(self: &Arc<Self>, result: &Object) -> Result<Introduction, Failure> {
        self.generation.get_or_init(|| Generation::Handshake);
        if let Transport::Streamable(streamable) = &self.transport {
            let revision = result.text("protocolVersion");
            streamable.begin_session(revision.as_deref().unwrap_or(LAST_HANDSHAKE));
        }
        lock(&self.inbox).note_notification();
        let done = write::notification("notifications/initialized", &Object::default());
        // The official clients go on where a server refuses this.
        let _ = self.send(done).await;
        self.spawn(self.clone().listen_to_session());
        Ok(Introduction::of(result))
    }

    async fn listen_to_session(self: Arc<Self>) {
        let Transport::Streamable(streamable) = &self.transport else {
            return;
        };
        let deliver = |message| self.receive(message, None);
        let reopened = || self.lists_changed.notify_one();
        if let Some(refusal) = streamable.listen(deliver, reopened).await {
            self.has_lost_session(&refusal).await;
        }
    }
}

async fn reply_soon(flight: &mut Flight) -> Outcome {
    let reply = timeout(OTHER_ANSWER_TIME, flight.reply()).await;
    reply.unwrap_or(Err(Failure::TimedOut(OTHER_ANSWER_TIME)))
}

fn lists_stateless(versions: Option<Vec<String>>) -> bool {
    versions.is_some_and(|versions| versions.iter().any(|it| it == STATELESS))
}

fn is_stateless(discovered: &Object) -> bool {
    lists_stateless(discovered.read("supportedVersions"))
}

/// Whether an error refuses a revision, and offers the stateless one.
fn names_stateless(error: &Object) -> bool {
    ErrorCode::UnsupportedVersion.is_that_of(error)
        && lists_stateless(error.object("data").read("supported"))
}

fn wants_another_try(failure: &Failure) -> bool {
    failure.refusal().is_some_and(names_stateless)
}
