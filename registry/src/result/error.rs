//! Why a call failed.

use std::fmt::Display;

use crate::json::Object;

/// What a fallible tool returns. Any error converts through `?`.
pub type Result<T, E = ToolError> = std::result::Result<T, E>;

/// Why a call failed, for a program to act on. A model reads the text instead.
///
/// ```
/// use toolbind::{FailureKind, Registry, link};
///
/// # #[tokio::main] async fn main() -> Result<(), toolbind::RegistryError> {
/// let registry = Registry::builder(link![wordcount]).deny("word_count").build()?;
/// let result = registry.call("word_count", r#"{"text": "a"}"#).await;
/// assert_eq!(result.failure_kind(), Some(FailureKind::Denied));
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// The reference names no tool, or several.
    Unknown,
    /// The arguments do not fit the tool.
    Invalid,
    /// A rule or the lock forbids the call, or it needs an approval that no
    /// one can be asked for.
    Denied,
    /// The user was asked, and said no.
    Declined,
    /// The call ran past its time limit.
    TimedOut,
    /// The caller cancelled the call.
    Cancelled,
    /// The tool, its server or a hook failed.
    #[default]
    Failed,
}

/// Why a tool failed. Anything that can be displayed converts to it through `?`.
///
/// That conversion is why it has no `Display` of its own: use
/// [`message`](Self::message).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolError {
    pub(super) kind: FailureKind,
    pub(super) message: String,
}

impl ToolError {
    /// An error of a certain kind. A converted one is [`FailureKind::Failed`].
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    /// The kind, which the call's result will have.
    pub fn kind(&self) -> FailureKind {
        self.kind
    }

    /// What the model will read.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl<E: Display> From<E> for ToolError {
    fn from(error: E) -> Self {
        // The alternate form makes `anyhow` and its kin print their causes.
        Self::new(FailureKind::Failed, format!("{error:#}"))
    }
}

/// Why a request that was passed on has no result.
#[derive(Clone, Debug, PartialEq)]
pub enum RelayError {
    /// The far end answered with a JSON-RPC error.
    Refused {
        /// That error: `code`, `message` and perhaps `data`.
        error: Object,
        /// The same in words, for where no error can be passed on.
        summary: String,
    },
    /// It did not get there, or no answer came back.
    Failed(ToolError),
}

impl From<ToolError> for RelayError {
    fn from(error: ToolError) -> Self {
        Self::Failed(error)
    }
}

impl From<RelayError> for ToolError {
    fn from(error: RelayError) -> Self {
        match error {
            RelayError::Refused { summary, .. } => summary.into(),
            RelayError::Failed(error) => error,
        }
    }
}
