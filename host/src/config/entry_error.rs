//! What can be wrong with one server's entry.

use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic};

use super::expand::PlaceholderError;

/// Why a server's entry cannot be used. It never quotes a value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EntryError {
    /// It is a text, a number or a list.
    #[error("the entry must be an object with `command` or `url`")]
    NotAnObject,
    /// It does not say how to reach the server.
    #[error("the entry needs `command` or `url`")]
    NoTarget,
    /// It names both a program and an endpoint.
    #[error("set exactly one of `command` and `url`")]
    TwoTargets,
    /// Its transport needs this key.
    #[error("`{0}` is missing")]
    Missing(&'static str),
    /// Its `type` is not known.
    #[error("`type` must be `stdio` or `http`")]
    UnknownTransport,
    /// A key holds the wrong kind of value.
    #[error("`{key}` must {expected}")]
    WrongValue {
        /// The key, such as `tools.include`.
        key: &'static str,
        /// What is demanded, such as `be a list`.
        expected: &'static str,
    },
    /// Its `tools` has this key, which means nothing.
    #[error("`tools` has only `include`, `exclude` and `pin`, not {}", quoted(.0))]
    UnknownFilter(String),
    /// It has a key that looks like a restriction, and that would be ignored.
    #[error("{} looks like a restriction, but toolbind does not read it; {advice}", quoted(.key))]
    UnreadRestriction {
        /// The key.
        key: String,
        /// What to write in its place.
        advice: &'static str,
    },
    /// Its `envFile` cannot be read or understood.
    #[error("in `envFile`, {0}")]
    EnvFile(String),
    /// A placeholder cannot be filled in.
    #[error("in `{key}`, {source}")]
    Placeholder {
        /// The key that holds it.
        key: &'static str,
        /// The cause.
        source: PlaceholderError,
    },
}

impl EntryError {
    pub(super) fn wrong(key: &'static str, expected: &'static str) -> Self {
        Self::WrongValue { key, expected }
    }
}

impl From<EntryError> for Diagnostic {
    fn from(error: EntryError) -> Self {
        Self::error(Code::UnusableServer, error)
    }
}
