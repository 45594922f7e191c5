//! The far end of a call, which hears progress and answers questions.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::result::{Result, ToolError};
use crate::sync::BoxFuture;

/// How serious a log message is, as MCP ranks them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the names are syslog's")]
pub enum LogLevel {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

/// A request from a running tool to the client.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Question {
    /// Tells this question from the others of the same call.
    pub key: String,
    /// `elicitation/create`, `sampling/createMessage` or `roots/list`.
    pub method: String,
    /// The method's parameters.
    pub params: Value,
    /// Whether another replica may run the tool again from its start, to
    /// deliver the answer.
    pub replayable: bool,
}

impl Question {
    /// The key under which policy asks for a call's approval.
    pub const APPROVAL: &str = "toolbind_approval";
    /// The method of a question to the user.
    pub const ELICITATION: &str = "elicitation/create";

    /// Any request to the client.
    pub fn new(key: &str, method: &str, params: Value) -> Self {
        Self {
            key: key.into(),
            method: method.into(),
            params,
            replayable: true,
        }
    }

    /// A form for the user, with the fields of a flat JSON Schema object.
    pub fn form(key: &str, message: &str, schema: Value) -> Self {
        let params = json!({"message": message, "requestedSchema": schema});
        Self::new(key, Self::ELICITATION, params)
    }

    pub(super) fn unanswerable(&self) -> ToolError {
        let method = &self.method;
        format!("the tool has a question ({method}), and this client cannot answer it").into()
    }
}

/// The far end of a call: an MCP client, a terminal or a chat window.
///
/// ```
/// use std::sync::Arc;
/// use toolbind::{Client, Context};
///
/// struct Terminal;
///
/// impl Client for Terminal {
///     fn progress(&self, done: f64, _total: Option<f64>, message: Option<&str>) {
///         eprintln!("[{done}] {}", message.unwrap_or_default());
///     }
/// }
///
/// let context = Context::default().with_client(Arc::new(Terminal));
/// ```
pub trait Client: Send + Sync {
    /// Hears how far the tool has come.
    fn progress(&self, _done: f64, _total: Option<f64>, _message: Option<&str>) {}

    /// Hears a log message.
    fn log(&self, _level: LogLevel, _data: Value) {}

    /// Whether [`request`](Self::request) takes this method.
    fn supports(&self, _method: &str) -> bool {
        false
    }

    /// Whether this is whoever runs the program. Only they are shown the end
    /// of a server's log, which may hold other callers' data.
    fn is_operator(&self) -> bool {
        false
    }

    /// Tells apart the clients of a server, where their callers are alike.
    #[doc(hidden)]
    fn session(&self) -> Option<u64> {
        None
    }

    /// Answers a question, with the result that MCP defines for its method.
    fn request(&self, question: Question) -> BoxFuture<'_, Result<Value>> {
        Box::pin(std::future::ready(Err(question.unanswerable())))
    }
}
