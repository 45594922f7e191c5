//! What a client has said about itself: its name, revision, capabilities and log level.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use toolbind_reference::AgentHost;
use toolbind_registry::{LogLevel, LogWish, Question};
use toolbind_wire::meta::{self, Meta, Text};
use toolbind_wire::{Revision, RpcError, STATELESS, parse_revision};

/// A name travels in a session's ID, and is written to logs.
const MAX_NAME_BYTES: usize = 64;

#[derive(Deserialize)]
struct ClientInfo<'a> {
    #[serde(borrow)]
    name: Text<'a>,
}

pub(crate) fn parse_log_level(level: &RawValue) -> Result<LogLevel, RpcError> {
    serde_json::from_str(level.get())
        .map_err(|error| RpcError::invalid_params(format!("bad log level: {error}")))
}

/// The capability that a request to the client needs.
pub(crate) fn capability_for(need: &str) -> &str {
    need.split('/').next().unwrap_or(need)
}

/// It comes from the handshake, or from a stateless request's own `_meta`.
#[derive(Clone)]
pub(crate) struct ClientProfile {
    pub(crate) name: Option<Arc<str>>,
    pub(crate) revision: Revision,
    /// Left as text, since few calls look at them.
    pub(crate) capabilities: Option<Arc<str>>,
    pub(crate) log_wish: LogWish,
}

impl ClientProfile {
    pub(crate) fn new(revision: Revision, capabilities: Option<&RawValue>) -> Self {
        // Most stateless requests declare none, and then need no allocation.
        let capabilities = capabilities.map(RawValue::get).filter(|text| *text != "{}");
        Self {
            name: None,
            revision,
            capabilities: capabilities.map(Arc::from),
            log_wish: LogWish::Unsaid,
        }
    }

    pub(crate) fn from_meta(given: &Meta) -> Result<Self, RpcError> {
        let missing = |key| RpcError::invalid_params(format!("`_meta` lacks `{key}`"));
        let Some(version) = &given.version else {
            return Err(missing(meta::VERSION));
        };
        let revision = parse_revision(version)?;
        if !given
            .capabilities
            .is_some_and(|raw| raw.get().starts_with('{'))
        {
            return Err(missing(meta::CAPABILITIES));
        }
        let mut profile = Self::new(revision, given.capabilities).with_info(given.client);
        profile.log_wish = match given.log_level {
            Some(level) => LogWish::AtLeast(parse_log_level(level)?),
            None => LogWish::Nothing,
        };
        Ok(profile)
    }

    /// Takes the name from a `clientInfo`. One that cannot be read is no reason to refuse.
    pub(crate) fn with_info(mut self, info: Option<&RawValue>) -> Self {
        if let Some(Ok(ClientInfo { name })) = info.map(|it| serde_json::from_str(it.get())) {
            self.name = Some(name[..name.floor_char_boundary(MAX_NAME_BYTES)].into());
        }
        self
    }

    pub(crate) fn host(&self) -> Option<&'static AgentHost> {
        AgentHost::of_client(self.name.as_ref()?)
    }

    pub(crate) fn is_stateless(&self) -> bool {
        self.revision == STATELESS
    }

    /// Whether the client takes what a question [needs](Question::needs).
    pub(crate) fn supports(&self, need: &str) -> bool {
        let Some(Ok(capabilities)) = self.capabilities.as_deref().map(str::parse::<Value>) else {
            return false;
        };
        let declared = &capabilities[capability_for(need)];
        let takes_urls = declared.get("url").is_some();
        match need {
            Question::URL_ELICITATION => takes_urls,
            // One that names no mode takes forms.
            Question::ELICITATION if takes_urls => declared.get("form").is_some(),
            _ => declared.is_object(),
        }
    }
}
