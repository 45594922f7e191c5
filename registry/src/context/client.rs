//! The far end of a call, which hears progress and answers questions.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::json::{Object, overlay, to_raw};
use crate::names::{HostView, McpBinding};
use crate::result::{RelayError, Result, ToolError};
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

/// Which log messages a client wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogWish {
    /// None.
    Nothing,
    /// It has not said, so it takes what comes.
    Unsaid,
    /// Those of this level and above.
    AtLeast(LogLevel),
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
    /// The parameters as an outside server wrote them.
    written: Option<Arc<str>>,
}

impl Question {
    /// The key under which policy asks for a call's approval.
    pub const APPROVAL: &str = "toolbind_approval";
    /// The method of a question to the user.
    pub const ELICITATION: &str = "elicitation/create";
    /// What [`Client::supports`] is asked about a question that sends the user
    /// to a web page. Its method is [`ELICITATION`](Self::ELICITATION) too.
    pub const URL_ELICITATION: &str = "elicitation/url";
    /// The method of a request to the client's model.
    pub const SAMPLING: &str = "sampling/createMessage";
    /// The method that asks for the folders which the user works in.
    pub const ROOTS: &str = "roots/list";

    /// Any request to the client.
    pub fn new(key: &str, method: &str, params: Value) -> Self {
        Self {
            key: key.into(),
            method: method.into(),
            params,
            replayable: true,
            written: None,
        }
    }

    /// An outside server's request, whose parameters are JSON text.
    #[doc(hidden)]
    pub fn relayed(key: &str, method: &str, params: &str) -> serde_json::Result<Self> {
        let mut question = Self::new(key, method, params.parse()?);
        question.written = Some(params.into());
        Ok(question)
    }

    /// The parameters as text. A form shows its fields in the order written.
    #[doc(hidden)]
    pub fn params_json(&self) -> String {
        overlay(self.written.as_deref().unwrap_or("null"), &self.params).text
    }

    /// What a client must [support](Client::supports) to be asked this.
    pub fn needs(&self) -> &str {
        if self.method == Self::ELICITATION && self.params["mode"] == "url" {
            return Self::URL_ELICITATION;
        }
        &self.method
    }

    /// A form for the user, with the fields of a flat JSON Schema object.
    pub fn form(key: &str, message: &str, schema: Value) -> Self {
        let params = json!({"message": message, "requestedSchema": schema});
        Self::new(key, Self::ELICITATION, params)
    }

    /// The capabilities of a client that supports what `supports` says.
    #[doc(hidden)]
    pub fn capabilities(supports: impl Fn(&str) -> bool) -> Value {
        let mut capabilities = json!({});
        for (need, mode) in [(Self::ELICITATION, "form"), (Self::URL_ELICITATION, "url")] {
            if supports(need) {
                capabilities["elicitation"][mode] = json!({});
            }
        }
        for (need, name) in [(Self::SAMPLING, "sampling"), (Self::ROOTS, "roots")] {
            if supports(need) {
                capabilities[name] = json!({});
            }
        }
        capabilities
    }

    #[doc(hidden)]
    pub fn unanswerable(&self) -> ToolError {
        let method = &self.method;
        format!("the tool has a question ({method}), and this client cannot answer it").into()
    }
}

/// Keeps the user's `allow` rules.
pub trait RuleKeeper: Send + Sync {
    /// The command by which the user lets this tool run without asking.
    fn command_to_allow(&self, tool: &McpBinding) -> String;

    /// Lets this tool run without asking from now on. It reports its own failure.
    fn allow(&self, tool: &McpBinding) -> BoxFuture<'_, ()>;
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

    /// What it calls itself.
    #[doc(hidden)]
    fn name(&self) -> Option<Arc<str>> {
        None
    }

    /// What its model calls our tools, unless by their callable names.
    #[doc(hidden)]
    fn host_view(&self) -> Option<HostView> {
        None
    }

    /// Who keeps the rules that its calls meet.
    #[doc(hidden)]
    fn rule_keeper(&self) -> Option<Arc<dyn RuleKeeper>> {
        None
    }

    /// Whether those rules are its own user's, who may then answer "always".
    #[doc(hidden)]
    fn owns_rules(&self) -> bool {
        false
    }

    /// Whether it began with MCP's handshake.
    #[doc(hidden)]
    fn has_shaken_hands(&self) -> bool {
        false
    }

    /// Answers a question, with the result that MCP defines for its method.
    fn request(&self, question: Question) -> BoxFuture<'_, Result<Value>> {
        Box::pin(std::future::ready(Err(question.unanswerable())))
    }

    /// What it can do, as MCP writes that. `None` stands for nothing.
    #[doc(hidden)]
    fn capabilities(&self) -> Option<Arc<str>> {
        Some(
            Question::capabilities(|need| self.supports(need))
                .to_string()
                .into(),
        )
    }

    /// Which log messages it wants.
    #[doc(hidden)]
    fn log_wish(&self) -> LogWish {
        LogWish::Unsaid
    }

    /// What its request has in `_meta` that is meant for the far end.
    #[doc(hidden)]
    fn request_meta(&self) -> Object {
        Object::default()
    }

    /// Hears an outside server's notification.
    #[doc(hidden)]
    fn relay_notification(&self, method: &str, params: Object) {
        if method == "notifications/progress"
            && let Some(done) = params.read("progress")
        {
            self.progress(
                done,
                params.read("total"),
                params.text("message").as_deref(),
            );
        } else if method == "notifications/message" {
            let level = params.read("level").unwrap_or(LogLevel::Info);
            self.log(level, params.read("data").unwrap_or_default());
        }
    }

    /// Like [`request`](Self::request), but the answer stays as it was written.
    #[doc(hidden)]
    fn relay_request(
        &self,
        question: Question,
    ) -> BoxFuture<'_, Result<Box<RawValue>, RelayError>> {
        Box::pin(async { Ok(to_raw(self.request(question).await?)) })
    }
}
