//! What surrounds one call: who makes it, and how to reach them.

mod caller;
mod cancellation;
mod client;
mod form;
mod state;

use std::any::type_name;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::caller::{Approval, Caller};
pub use self::cancellation::Cancellation;
pub use self::client::{Client, LogLevel, LogWish, Question, RuleKeeper};
pub(crate) use self::state::States;
pub use self::state::{Need, State};
use crate::names::{HostView, McpBinding};
use crate::result::Result;
use crate::rule::{Effect, Rule};
use crate::schema::{Validator, input_schema};
use crate::sync::lock;

/// The surroundings of a call. A tool takes it as a `&Context` parameter.
///
/// A host makes one for each turn of each caller, since a skill's grant lasts
/// as long as its context.
///
/// ```
/// use toolbind::{Caller, Context, Registry, link};
///
/// toolbind::plugin!(server = "demo");
///
/// /// Greet the caller.
/// #[toolbind::tool]
/// fn greet(context: &Context) -> String {
///     format!("Hello, {}!", context.caller().user.as_deref().unwrap_or("you"))
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), toolbind::RegistryError> {
/// let registry = Registry::new(link![crate])?;
/// let context = Context::new(Caller::user("Ann"));
/// assert_eq!(registry.call_with("greet", "{}", context).await.text(), "Hello, Ann!");
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct Context {
    caller: Caller,
    client: Option<Arc<dyn Client>>,
    turn: Option<Arc<Turn>>,
    pub(crate) cancellation: Option<Cancellation>,
    pub(crate) deadline: Option<Instant>,
    pub(crate) approval: Approval,
    /// Whether the user has chosen that their host asks them, and not we.
    pub(crate) leaves_approval_to_host: bool,
    /// Whether the caller passes an outside server's result on without reading it.
    pub(crate) takes_unread: bool,
    pub(crate) states: Option<Arc<States>>,
}

/// Calls with equal persons may see each other's questions.
#[derive(Clone, Debug, PartialEq)]
pub struct Person {
    caller: Caller,
    session: Option<u64>,
}

impl Person {
    /// The caller in the session with this number.
    pub fn in_session(caller: Caller, session: u64) -> Self {
        let session = Some(session);
        Self { caller, session }
    }
}

/// What the skills that are active have said about tools.
#[derive(Default)]
struct Turn {
    /// Capability IDs.
    granted: Mutex<BTreeSet<String>>,
    /// Unset in most turns, whose calls then take no lock.
    restrictions: OnceLock<Mutex<Vec<Rule>>>,
}

impl Context {
    /// Starts a turn.
    pub fn new(caller: Caller) -> Self {
        Self {
            caller,
            turn: Some(Arc::default()),
            ..Self::default()
        }
    }

    /// Sends progress, logs and questions to `client`.
    pub fn with_client(mut self, client: Arc<dyn Client>) -> Self {
        self.client = Some(client);
        self
    }

    /// Stops the calls when `cancellation` is raised.
    pub fn with_cancellation(mut self, cancellation: Cancellation) -> Self {
        self.cancellation = Some(cancellation);
        self
    }

    /// Says what the user has approved. It does not extend to calls that the
    /// tool makes.
    pub fn with_approval(mut self, approval: Approval) -> Self {
        self.approval = approval;
        self
    }

    /// Who makes the call.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Shared state, by type.
    pub fn state<T: Send + Sync + 'static>(&self) -> Result<State<T>> {
        match self.states.as_deref().and_then(States::get) {
            Some(state) => Ok(state),
            None => Err(format!("the registry has no state `{}`", type_name::<T>()).into()),
        }
    }

    /// Whether the call was cancelled or ran out of time. A long sync tool
    /// should look now and then.
    pub fn is_cancelled(&self) -> bool {
        let cancellation = self.cancellation.as_ref();
        cancellation.is_some_and(Cancellation::is_cancelled) || self.is_past_deadline()
    }

    pub(crate) fn is_past_deadline(&self) -> bool {
        self.deadline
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

    /// Whether the client takes requests of this method, such as
    /// [`Question::ELICITATION`].
    pub fn supports(&self, method: &str) -> bool {
        self.client
            .as_ref()
            .is_some_and(|client| client.supports(method))
    }

    /// Sends any request to the client and waits for its result.
    pub async fn request(&self, question: Question) -> Result<Value> {
        match &self.client {
            Some(client) => client.request(question).await,
            None => Err(question.unanswerable()),
        }
    }

    /// Asks the user to fill in `T`, a `#[toolbind::data]` struct of plain
    /// fields. Gives `None` if they decline. `key` tells this question from
    /// the call's others.
    ///
    /// Ask before you act: when the answer reaches another replica, that one
    /// runs the tool again from its start.
    pub async fn ask<T: DeserializeOwned + JsonSchema>(
        &self,
        key: &str,
        message: &str,
    ) -> Result<Option<T>> {
        let schema = input_schema(T::json_schema);
        let question = Question::form(key, message, form::form_schema(schema.clone()));
        let mut answer = self.request(question).await?;
        if answer["action"] != "accept" {
            return Ok(None);
        }
        let mut fields = answer
            .get_mut("content")
            .map_or_else(|| json!({}), Value::take);
        let validator = Validator::new(schema);
        validator.repair(&mut fields);
        if let Err(problems) = validator.validate(&fields) {
            return Err(format!("the answer does not fit the question:\n{problems}").into());
        }
        Ok(Some(serde_json::from_value(fields)?))
    }

    /// Lets these tools run without a default ask for the rest of the turn.
    pub fn grant<'a>(&self, tools: impl IntoIterator<Item = &'a McpBinding>) {
        if let Some(turn) = &self.turn {
            let ids = tools.into_iter().map(|tool| tool.capability_id.clone());
            lock(&turn.granted).extend(ids);
        }
    }

    /// Holds the rest of the turn to these `ask` and `deny` rules too.
    pub fn restrict<'a>(&self, rules: impl IntoIterator<Item = &'a Rule>) {
        let Some(turn) = &self.turn else {
            return;
        };
        for rule in rules {
            let mut known = lock(turn.restrictions.get_or_init(Mutex::default));
            if rule.effect != Effect::Allow && !known.contains(rule) {
                known.push(rule.clone());
            }
        }
    }

    pub(crate) fn is_granted(&self, tool: &McpBinding) -> bool {
        let turn = self.turn.as_ref();
        turn.is_some_and(|turn| lock(&turn.granted).contains(&tool.capability_id))
    }

    #[inline]
    pub(crate) fn restrictions(&self) -> Option<&Mutex<Vec<Rule>>> {
        self.turn.as_ref()?.restrictions.get()
    }

    /// Whether the call is that of whoever runs the program. A call with no
    /// client and no user is the program's own.
    #[doc(hidden)]
    pub fn is_operators(&self) -> bool {
        match &self.client {
            Some(client) => client.is_operator(),
            None => self.caller.user.is_none(),
        }
    }

    /// Leaves an outside server's result unread, where nothing needs to see it.
    /// Like an approval, this does not extend to calls that the tool makes.
    #[doc(hidden)]
    pub fn with_unread_result(mut self) -> Self {
        self.takes_unread = true;
        self
    }

    /// Lets the host's approval count for the broker's target, and for an `ask`
    /// rule of a listed tool if no one can be asked.
    #[doc(hidden)]
    pub fn leaving_approval_to_host(mut self) -> Self {
        self.leaves_approval_to_host = true;
        self
    }

    /// What the calling model calls our tools, unless by their callable names.
    #[doc(hidden)]
    pub fn host_view(&self) -> Option<HostView> {
        self.client.as_ref()?.host_view()
    }

    /// What the calling model knows a tool by.
    #[doc(hidden)]
    #[cold]
    pub fn name_of(&self, tool: &McpBinding) -> String {
        match self.host_view() {
            Some(view) => view.name_of(tool),
            None => tool.callable_name.clone(),
        }
    }

    #[doc(hidden)]
    pub fn client(&self) -> Option<&Arc<dyn Client>> {
        self.client.as_ref()
    }

    /// For work that serves all clients. It is no one's, and not the operator's.
    #[doc(hidden)]
    pub fn of_anyone() -> Self {
        Self::new(Caller::user(""))
    }

    /// Who is at the far end.
    #[doc(hidden)]
    pub fn person(&self) -> Person {
        Person {
            caller: self.caller.clone(),
            session: self.client.as_ref().and_then(|client| client.session()),
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("caller", &self.caller)
            .field("approval", &self.approval)
            .field("is_cancelled", &self.is_cancelled())
            .finish_non_exhaustive()
    }
}
