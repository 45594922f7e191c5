//! Why a request has no result.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use reqwest::{StatusCode, Url};
use toolbind_registry::json::Object;
use toolbind_registry::text::shortened;

/// The largest message from a server.
pub(crate) const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_CAUSE_CHARS: usize = 600;

/// Its text may hold secrets, so it is only ever shown redacted.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// A JSON-RPC error.
    #[error("{}", error_in_words(.0))]
    Refused(Object),
    #[error("it answered HTTP {0}")]
    Status(Box<BadStatus>),
    /// It wants other credentials, with this `WWW-Authenticate` header.
    #[error("it refused our credentials")]
    Unauthorized(Option<String>),
    #[error("its answer cannot be read: {0}")]
    Unreadable(String),
    #[error("it sent a message over the limit of 64 MiB")]
    TooLarge,
    /// Nothing was sent.
    #[error("{0}")]
    Unreachable(String),
    /// The connection broke, for this reason.
    #[error("{0}")]
    Broken(String),
    #[error("the connection has ended")]
    Ended,
    #[error("it did not answer within {0:?}")]
    TimedOut(Duration),
}

#[derive(Clone, Debug)]
pub(crate) struct BadStatus {
    pub(crate) status: StatusCode,
    /// The `Retry-After` header.
    pub(crate) retry_after: Option<String>,
    /// Where it redirects to.
    pub(crate) location: Option<Url>,
    /// The body, if that is a JSON-RPC error.
    pub(crate) error: Option<Object>,
    /// What else it says.
    pub(crate) words: String,
}

impl Failure {
    /// The server's own error, unless HTTP has more to say.
    pub(crate) fn refusal(&self) -> Option<&Object> {
        match self {
            Self::Refused(error) => Some(error),
            Self::Status(bad) if bad.retry_after.is_none() => bad.error.as_ref(),
            _ => None,
        }
    }

    pub(crate) fn status(&self) -> Option<u16> {
        match self {
            Self::Status(bad) => Some(bad.status.as_u16()),
            _ => None,
        }
    }

    /// How long the server wants to be left alone.
    pub(crate) fn retry_after(&self) -> Duration {
        let Self::Status(bad) = self else {
            return Duration::ZERO;
        };
        let seconds = bad.retry_after.as_ref().and_then(|it| it.parse().ok());
        Duration::from_secs(u32::into(seconds.unwrap_or(0)))
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        // A URL may carry a key.
        let error = error.without_url();
        if error.is_connect() || error.is_builder() {
            Self::Unreachable(causes(&error))
        } else {
            Self::Broken(causes(&error))
        }
    }
}

impl fmt::Display for BadStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.status)?;
        if let Some(retry_after) = &self.retry_after {
            write!(f, " (Retry-After: {retry_after})")?;
        }
        match &self.error {
            Some(error) => write!(f, ": {}", error_in_words(error)),
            None if self.words.is_empty() => Ok(()),
            None => write!(f, ": {}", self.words),
        }
    }
}

fn error_in_words(error: &Object) -> String {
    let message = error.text("message").unwrap_or_default();
    let code = error.get("code").unwrap_or_default();
    match error.get("data") {
        Some(data) => format!("{message} ({code}): {data}"),
        None => format!("{message} ({code})"),
    }
}

/// The error and its sources on one line, each only once.
fn causes(error: &(dyn Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| (*cause).source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    shortened(&text, MAX_CAUSE_CHARS)
}
