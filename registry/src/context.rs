//! What surrounds one call: who makes it, and how to reach them.

use std::any::{TypeId, type_name};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::schema::derive::{input_schema, published};
use crate::state::States;
use crate::{BoxFuture, Cancellation, McpBinding, Result, State, ToolError};

/// Who makes a call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Caller {
    /// The user's ID, where the host knows one.
    pub user: Option<Arc<str>>,
    /// Whether the conversation is a direct message, which only that user reads.
    pub direct_message: bool,
}

impl Caller {
    /// A known user, not in a direct message.
    pub fn user(id: &str) -> Self {
        Self {
            user: Some(id.into()),
            direct_message: false,
        }
    }
}

/// Which questions the host has put to the user already. A `deny` holds regardless.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Approval {
    /// None.
    #[default]
    NotAsked,
    /// The host approves each tool that it calls, which answers a default ask but not a rule.
    ByHost,
    /// The user made this very call.
    ByUser,
}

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
pub struct Question {
    /// Tells this question from the others of the same call.
    pub key: String,
    /// `elicitation/create`, `sampling/createMessage` or `roots/list`.
    pub method: String,
    /// The method's parameters.
    pub params: Value,
    /// Whether another replica may run the tool again from its start to deliver the answer.
    pub replayable: bool,
}

impl Question {
    /// The key under which policy asks for a call's approval.
    pub const APPROVAL: &str = "toolbind_approval";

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
        Self::new(
            key,
            "elicitation/create",
            json!({"message": message, "requestedSchema": schema}),
        )
    }
}

/// The far end of a call: an MCP client, a terminal or a chat window.
pub trait Client: Send + Sync {
    /// Hears how far the tool has come.
    fn progress(&self, _done: f64, _total: Option<f64>, _message: Option<&str>) {}

    /// Hears a log message.
    fn log(&self, _level: LogLevel, _data: Value) {}

    /// Whether [`request`](Self::request) takes this method.
    fn supports(&self, _method: &str) -> bool {
        false
    }

    /// Answers a question, with the result that MCP defines for its method.
    fn request(&self, question: Question) -> BoxFuture<'_, Result<Value>> {
        Box::pin(std::future::ready(Err(unanswerable(&question))))
    }
}

fn unanswerable(question: &Question) -> ToolError {
    format!(
        "the tool has a question ({}), and this client cannot answer it",
        question.method
    )
    .into()
}

/// The surroundings of a call. A tool takes it as a `&Context` parameter.
///
/// A host makes one for each turn of each caller: a skill's grant lasts as long as its context.
#[derive(Clone, Default)]
pub struct Context {
    caller: Caller,
    client: Option<Arc<dyn Client>>,
    granted: Option<Arc<Mutex<BTreeSet<String>>>>,
    pub(crate) cancellation: Option<Cancellation>,
    pub(crate) deadline: Option<Instant>,
    pub(crate) approval: Approval,
    pub(crate) states: Option<Arc<States>>,
}

impl Context {
    /// Starts a turn.
    pub fn new(caller: Caller) -> Self {
        Self {
            caller,
            granted: Some(Arc::default()),
            ..Self::default()
        }
    }

    /// Sends progress, logs and questions to `client`.
    pub fn with_client(self, client: Arc<dyn Client>) -> Self {
        Self {
            client: Some(client),
            ..self
        }
    }

    /// Stops the calls when `cancellation` is raised.
    pub fn with_cancellation(self, cancellation: Cancellation) -> Self {
        Self {
            cancellation: Some(cancellation),
            ..self
        }
    }

    /// Says what the user has approved. It does not extend to calls that the tool makes.
    pub fn with_approval(self, approval: Approval) -> Self {
        Self { approval, ..self }
    }

    /// Who makes the call.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Shared state, by type.
    pub fn state<T: Send + Sync + 'static>(&self) -> Result<State<T>> {
        let found = self
            .states
            .as_ref()
            .and_then(|states| states.get(&TypeId::of::<T>()));
        let found = found.and_then(|state| state.clone().downcast().ok());
        found
            .map(State)
            .ok_or_else(|| format!("the registry has no state `{}`", type_name::<T>()).into())
    }

    /// Whether the call was cancelled or ran out of time. A long sync tool should look now and then.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation
            .as_ref()
            .is_some_and(Cancellation::is_cancelled)
            || self
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Reports how far the tool has come. `done` should rise with each report.
    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        if let Some(client) = &self.client {
            client.progress(done, total, message);
        }
    }

    /// Sends a log message to the client.
    pub fn log(&self, level: LogLevel, data: impl Into<Value>) {
        if let Some(client) = &self.client {
            client.log(level, data.into());
        }
    }

    /// Whether the client takes requests of this method, such as `elicitation/create`.
    pub fn supports(&self, method: &str) -> bool {
        self.client
            .as_ref()
            .is_some_and(|client| client.supports(method))
    }

    /// Sends any request to the client and waits for its result.
    pub async fn request(&self, question: Question) -> Result<Value> {
        match &self.client {
            Some(client) => client.request(question).await,
            None => Err(unanswerable(&question)),
        }
    }

    /// Asks the user to fill in `T`, a `#[toolbind::data]` struct of plain fields.
    /// Gives `None` if they decline. `key` tells this question from the call's others.
    ///
    /// Ask before you act: when the answer reaches another replica, that one runs the
    /// tool again from its start.
    pub async fn ask<T: DeserializeOwned + JsonSchema>(
        &self,
        key: &str,
        message: &str,
    ) -> Result<Option<T>> {
        let schema = input_schema(T::json_schema);
        let mut answer = self
            .request(Question::form(key, message, form(schema.clone())))
            .await?;
        if answer["action"] != "accept" {
            return Ok(None);
        }
        let mut fields = answer
            .get_mut("content")
            .map_or_else(|| json!({}), Value::take);
        crate::schema::Checker::new(schema)
            .conform(&mut fields)
            .map_err(|problems| format!("the answer does not fit the question:\n{problems}"))?;
        Ok(Some(serde_json::from_value(fields)?))
    }

    /// Lets these tools run without a default ask for the rest of the turn.
    pub fn grant<'a>(&self, tools: impl IntoIterator<Item = &'a McpBinding>) {
        if let Some(granted) = &self.granted {
            let ids = tools.into_iter().map(|tool| tool.capability_id.clone());
            granted
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(ids);
        }
    }

    pub(crate) fn is_granted(&self, tool: &McpBinding) -> bool {
        self.granted.as_ref().is_some_and(|granted| {
            granted
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .contains(&tool.capability_id)
        })
    }
}

/// Narrows a derived schema to the dialect of MCP's forms.
fn form(schema: Value) -> Value {
    let mut schema = published(schema, true);
    if let Some(root) = schema.as_object_mut() {
        root.remove("additionalProperties");
    }
    for field in schema["properties"]
        .as_object_mut()
        .into_iter()
        .flat_map(|fields| fields.values_mut())
    {
        // schemars writes an enum with documented variants as a union; a form wants a list.
        let Some(Value::Array(choices)) = field
            .as_object_mut()
            .and_then(|field| field.remove("oneOf"))
        else {
            continue;
        };
        let listed = |choice: &Value| {
            choice["enum"]
                .as_array()
                .cloned()
                .unwrap_or(vec![choice["const"].clone()])
        };
        field["enum"] = choices.iter().flat_map(listed).collect();
        field["type"] = "string".into();
    }
    schema
}
