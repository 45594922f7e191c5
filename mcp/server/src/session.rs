//! What a client has said about itself, and what is open with it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use toolbind_registry::{Caller, Cancellation, LogLevel};

use crate::message::{Fault, Meta, UNSUPPORTED_VERSION};

/// A revision of MCP. They are dates, so they compare as text.
pub(crate) type Revision = &'static str;

pub(crate) const STATELESS: Revision = "2026-07-28";
pub(crate) const LAST_HANDSHAKE: Revision = "2025-11-25";
pub(crate) const REVISIONS: [Revision; 5] = [
    STATELESS,
    LAST_HANDSHAKE,
    "2025-06-18",
    "2025-03-26",
    "2024-11-05",
];

pub(crate) fn revision(version: &str) -> Result<Revision, Fault> {
    REVISIONS
        .into_iter()
        .find(|known| *known == version)
        .ok_or_else(|| {
            Fault::new(UNSUPPORTED_VERSION, "unsupported protocol version")
                .with_data(json!({"supported": REVISIONS, "requested": version}))
        })
}

/// The terms on which a request is served: from the handshake, or from its own `_meta`.
#[derive(Clone)]
pub(crate) struct Terms {
    pub(crate) revision: Revision,
    /// Left as text, since few calls look at them.
    pub(crate) capabilities: Option<Arc<str>>,
    /// The least level that the client wants to hear.
    pub(crate) log_level: Option<LogLevel>,
}

pub(crate) fn log_level(raw: Option<&RawValue>) -> Result<Option<LogLevel>, Fault> {
    raw.map(|raw| serde_json::from_str(raw.get()))
        .transpose()
        .map_err(|error| Fault::params(format!("bad log level: {error}")))
}

impl Terms {
    pub(crate) fn handshake(revision: Revision, capabilities: Option<&RawValue>) -> Self {
        Self {
            revision,
            capabilities: capabilities
                .map(RawValue::get)
                .filter(|it| *it != "{}")
                .map(Arc::from),
            log_level: Some(LogLevel::Info),
        }
    }

    pub(crate) fn stateless(meta: &Meta) -> Result<Self, Fault> {
        let missing = |key| Fault::params(format!("`_meta` lacks `io.modelcontextprotocol/{key}`"));
        let revision = revision(
            meta.version
                .as_deref()
                .ok_or_else(|| missing("protocolVersion"))?,
        )?;
        let capabilities = meta
            .capabilities
            .filter(|raw| raw.get().starts_with('{'))
            .ok_or_else(|| missing("clientCapabilities"))?;
        Ok(Self {
            log_level: log_level(meta.log_level)?,
            ..Self::handshake(revision, Some(capabilities))
        })
    }

    pub(crate) fn is_stateless(&self) -> bool {
        self.revision == STATELESS
    }

    pub(crate) fn supports(&self, method: &str) -> bool {
        let all = self
            .capabilities
            .as_deref()
            .and_then(|text| text.parse::<Value>().ok());
        let declared = &all.unwrap_or_default()[capability(method)];
        // A client that lists its modes of asking must list forms.
        declared.is_object() && (declared.get("url").is_none() || declared.get("form").is_some())
    }
}

/// The capability that a request to the client needs.
pub(crate) fn capability(method: &str) -> &str {
    method.split('/').next().unwrap_or(method)
}

/// One client's connection, or its HTTP session.
#[derive(Default)]
pub(crate) struct Session {
    /// `None` before the handshake.
    pub(crate) terms: Mutex<Option<Terms>>,
    /// The requests in flight, by ID.
    pub(crate) running: Mutex<HashMap<Arc<str>, Cancellation>>,
    /// Our questions that await the client's response, by ID.
    pub(crate) waiting: Mutex<HashMap<String, oneshot::Sender<Result<Value, String>>>>,
    pub(crate) subscribed: Mutex<BTreeSet<String>>,
    /// Raised when the client can send nothing more.
    pub(crate) ended: Cancellation,
}

/// Where messages go that are not the reply itself.
pub(crate) trait Outlet: Send + Sync {
    /// Says whether the message was taken.
    fn send(&self, message: Vec<u8>) -> bool;

    /// Sends a message that must not be dropped, however far behind the client is.
    fn insist(&self, message: Vec<u8>) -> bool {
        self.send(message)
    }

    /// Whether the client is still there to read.
    fn is_open(&self) -> bool {
        true
    }
}

/// How one message reached the server.
#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) session: Arc<Session>,
    /// `None` where a reply must be a single JSON object.
    pub(crate) outlet: Option<Arc<dyn Outlet>>,
    pub(crate) caller: Caller,
    /// Whether the far end is a host that shows its user each tool that it calls.
    pub(crate) host_approves: bool,
}
