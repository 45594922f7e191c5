//! One outside server over its whole life: not started, connected, crashed,
//! connected again. It keeps the registry's view of that server up to date.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value;
use toolbind_files::Folders;
use toolbind_registry::{
    Code, Context, Diagnostic, FailureKind, ServerRecord, Signal, Tool, ToolError, ToolResult,
    WeakRegistry, lock,
};

use crate::attempt::{Attempt, Attempts, Started};
use crate::connection::{Connection, Sharing, ToolList};
use crate::definitions::{idle_excludes, to_tool};
use crate::error::{ServerError, ServerFailure};
use crate::lock::{Definitions, LiveTools, Record, with_settings};
use crate::spec::ServerSpec;

/// With an adapter, each user has a connection. This many are kept.
const MAX_CONNECTIONS: usize = 256;
const BACKOFF_STEP: Duration = Duration::from_millis(50);
const MAX_BACKOFF: Duration = Duration::from_secs(5);

/// How a server is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It has not been needed yet.
    Idle,
    /// It is starting.
    Starting,
    /// It is connected.
    Connected,
    /// It could not start, or has stopped, for this reason. The next call tries again.
    Failed(String),
}

/// What all servers of one bridge share.
pub(crate) struct Shared {
    pub(crate) registry: WeakRegistry,
    pub(crate) folders: Folders,
    pub(crate) attempts: Attempts,
}

pub(crate) struct Upstream {
    pub(crate) spec: Arc<ServerSpec>,
    shared: Arc<Shared>,
    state: Mutex<UpstreamState>,
}

/// `None` stands for the connection that all callers share.
type User = Option<Arc<str>>;

#[derive(Default)]
struct UpstreamState {
    /// Each call holds its attempt to the end.
    connections: HashMap<User, Arc<Attempt>>,
    /// Starts since the last call that got an answer.
    starts: u32,
    /// Whether it may no longer start, or change the registry.
    is_forbidden: bool,
    locked: Option<Record>,
    /// What the server listed last.
    live: Option<LiveTools>,
    /// Whether `live` came from the server that this one replaced.
    is_stale: bool,
    /// How each held-back tool differs from the lock, by its name on the wire.
    held_back: BTreeMap<String, String>,
    /// What was wrong with the server's list.
    list_problems: Vec<Diagnostic>,
    /// Why tools of that list are not in the registry.
    left_out: Vec<Diagnostic>,
}

impl Upstream {
    pub(crate) fn new(spec: ServerSpec, locked: Option<Record>, shared: Arc<Shared>) -> Arc<Self> {
        let state = UpstreamState {
            locked,
            ..UpstreamState::default()
        };
        Arc::new(Self {
            spec: Arc::new(spec),
            shared,
            state: Mutex::new(state),
        })
    }

    /// Offers the other's tools until this one has listed its own.
    pub(crate) fn inherit_tools(&self, replaced: &Self) {
        let inherited = lock(&replaced.state).live.clone();
        let mut state = lock(&self.state);
        state.is_stale = inherited.is_some();
        state.live = inherited;
    }

    pub(crate) fn status(&self) -> Status {
        // The attempt is not cloned, since it would then seem to be in use.
        let state = lock(&self.state);
        let Some(attempt) = state.connections.get(&None) else {
            return Status::Idle;
        };
        match attempt.peek() {
            None => Status::Starting,
            Some(Err(error)) => Status::Failed(format!("{error:#}")),
            Some(Ok(connection)) if connection.is_closed() => {
                Status::Failed(format!("{:#}", connection.explain_stop()))
            }
            Some(Ok(_)) => Status::Connected,
        }
    }

    pub(crate) fn is_stale(&self) -> bool {
        lock(&self.state).is_stale
    }

    /// The tools that were left out or held back, and why.
    pub(crate) fn diagnostics(&self) -> Vec<Diagnostic> {
        let state = lock(&self.state);
        [&state.list_problems[..], &state.left_out].concat()
    }

    pub(crate) fn record(&self) -> Option<Record> {
        lock(&self.state).locked.clone()
    }

    /// What it listed last.
    pub(crate) fn live_tools(&self) -> Option<LiveTools> {
        lock(&self.state).live.clone()
    }

    /// Takes in what its lock file says now.
    pub(crate) fn set_locked(self: &Arc<Self>, record: Option<Record>) {
        let mut state = lock(&self.state);
        if state.locked != record {
            state.locked = record;
            self.update_registry(&mut state);
        }
    }

    /// Takes in what the server has just listed.
    fn set_live(self: &Arc<Self>, list: ToolList) {
        let mut state = lock(&self.state);
        let is_known =
            state.live.as_ref() == Some(&list.tools) && state.list_problems == list.problems;
        if is_known && !state.is_stale {
            return;
        }
        state.is_stale = false;
        state.live = Some(list.tools);
        state.list_problems = list.problems;
        self.update_registry(&mut state);
    }

    /// The state stays locked, so that an older list cannot land after a newer one.
    fn update_registry(self: &Arc<Self>, state: &mut UpstreamState) {
        state.held_back = match (&state.locked, &state.live) {
            (Some(locked), Some(live)) => live.changes(&self.spec.name, locked),
            _ => BTreeMap::new(),
        };
        if state.is_forbidden {
            return;
        }
        let Some(registry) = self.shared.registry.upgrade() else {
            return;
        };
        let (record, tools) = self.view_of(state);
        state.left_out = registry.set_server(record, tools);
        if let Some(live) = &state.live {
            state
                .left_out
                .extend(idle_excludes(&self.spec, &live.definitions));
        }
        if let Some(lock_spec) = &self.spec.lock {
            for change in state.held_back.values() {
                let warning = Diagnostic::warning(Code::HeldBack, with_advice(change));
                state.left_out.push(warning.in_file(&lock_spec.file));
            }
        }
        for diagnostic in state.list_problems.iter().chain(&state.left_out) {
            tracing::warn!(server = self.spec.name, "{}", diagnostic.message);
        }
    }

    /// The server and its tools, as the registry should have them now.
    pub(crate) fn view(self: &Arc<Self>) -> (ServerRecord, Vec<Tool>) {
        self.view_of(&lock(&self.state))
    }

    fn view_of(self: &Arc<Self>, state: &UpstreamState) -> (ServerRecord, Vec<Tool>) {
        let mut record = ServerRecord::new(&self.spec.name, self.spec.package.as_deref());
        record.original_name.clone_from(&self.spec.original_name);
        record.takes_allow_rules = self.spec.takes_allow_rules;
        let Some(definitions) = self.known_definitions(state) else {
            return (self.pending(record), Vec::new());
        };
        let mut tools = Vec::new();
        for (wire_name, definition) in definitions.iter() {
            if state.held_back.contains_key(wire_name) {
                continue;
            }
            let upstream = self.clone();
            let name = Arc::<str>::from(wire_name.as_str());
            let call =
                move |arguments, context| upstream.clone().call(name.clone(), arguments, context);
            tools.extend(to_tool(&self.spec, wire_name, definition, call));
        }
        (record, tools)
    }

    /// What the server listed or else, if its entry is unchanged, what the lock has.
    fn known_definitions<'a>(&self, state: &'a UpstreamState) -> Option<Cow<'a, Definitions>> {
        if let Some(live) = &state.live {
            return Some(Cow::Borrowed(&live.definitions));
        }
        let locked = state.locked.as_ref()?;
        let lock_spec = self.spec.lock.as_ref()?;
        if locked.entry != lock_spec.entry_digest || locked.is_partial {
            return None;
        }
        if lock_spec.literals.is_empty() {
            return Some(Cow::Borrowed(&locked.tools));
        }
        Some(Cow::Owned(with_settings(&locked.tools, lock_spec)))
    }

    /// Marks the server as pending, so that the first search for one of its
    /// tools starts it.
    fn pending(self: &Arc<Self>, record: ServerRecord) -> ServerRecord {
        let upstream = self.clone();
        record.pending(move || {
            let connecting = upstream.connect();
            Box::pin(async {
                match connecting.await {
                    Ok(_) => Ok(()),
                    Err(error) => Err(Arc::new(error) as _),
                }
            })
        })
    }

    /// Starts the server, unless it runs or is starting. The start begins at
    /// once, and goes on even if no one waits for it.
    pub(crate) fn connect(self: &Arc<Self>) -> impl Future<Output = Started> + use<> {
        let attempt = self.attempt_for(None);
        async { attempt?.connection().await }
    }

    fn attempt_for(self: &Arc<Self>, user: User) -> Result<Arc<Attempt>, ServerError> {
        let mut state = lock(&self.state);
        let earlier = state.connections.get(&user);
        if let Some(attempt) = earlier
            && attempt.is_alive()
        {
            return Ok(attempt.clone());
        }
        if state.is_forbidden {
            let server = self.spec.name.clone();
            return Err(ServerError::ShutDown { server });
        }
        let is_restart = earlier.is_some();
        let delay = if is_restart {
            backoff(state.starts)
        } else {
            Duration::ZERO
        };
        // A user's first connection says nothing about the server's health.
        if is_restart || user.is_none() {
            state.starts += 1;
        }
        let start = |stopped| self.start(user.clone(), delay, stopped);
        let attempt = self.shared.attempts.spawn(&self.spec.name, start)?;
        if state.connections.len() >= MAX_CONNECTIONS {
            state.connections.retain(|user, _| user.is_none());
        }
        state.connections.insert(user, attempt.clone());
        Ok(attempt)
    }

    fn start(
        self: &Arc<Self>,
        user: User,
        delay: Duration,
        stopped: Signal,
    ) -> impl Future<Output = Started> + use<> {
        let spec = self.spec.clone();
        let folders = self.shared.folders.clone();
        let upstream = Arc::downgrade(self);
        let sharing = match user {
            Some(user) => Sharing::OneUser(user),
            None => Sharing::AllCallers(Box::new(move |list| {
                if let Some(upstream) = upstream.upgrade() {
                    upstream.set_live(list);
                }
            })),
        };
        async move {
            if !delay.is_zero() {
                stopped.unless_raised(tokio::time::sleep(delay)).await;
            }
            Connection::open(&spec, &folders, sharing, &stopped).await
        }
    }

    async fn call(
        self: Arc<Self>,
        name: Arc<str>,
        arguments: Value,
        context: Context,
    ) -> Result<ToolResult, ToolError> {
        // Only a server with an adapter is told who calls.
        let user = match self.spec.adapter {
            Some(_) => context.caller().user.clone(),
            None => None,
        };
        let attempt = self.attempt_for(user)?;
        let connection = match attempt.connection().await {
            Ok(connection) => connection,
            Err(ServerError::Failed(failure)) => {
                return Err(failure.for_caller(FailureKind::Failed, &context));
            }
            Err(other) => return Err(other.into()),
        };
        // With a lock, it is the first call that shows that the tool has changed.
        if let Some(change) = lock(&self.state).held_back.get(&*name) {
            return Err(held_back(change).for_caller(FailureKind::Denied, &context));
        }
        let result = connection.call(&name, arguments, &context).await?;
        lock(&self.state).starts = 0;
        Ok(match self.spec.settings.max_output_chars {
            Some(limit) => result.capped(limit),
            None => result,
        })
    }

    /// Keeps the server from starting again, and from changing the registry.
    pub(crate) fn forbid_starts(&self) {
        lock(&self.state).is_forbidden = true;
    }

    /// Also lets go of its connections. Its process then ends with its last
    /// call in flight, even if an old catalog still holds its tools.
    pub(crate) fn retire(&self) {
        self.forbid_starts();
        lock(&self.state).connections.clear();
    }

    /// Ends the connections, and any start. The next call makes a new one.
    pub(crate) async fn disconnect(&self) {
        let attempts = lock(&self.state).take_connections();
        join_all(attempts.iter().map(|attempt| attempt.stop())).await;
    }

    /// Disconnects, unless a call is in flight or waits for the start.
    pub(crate) async fn disconnect_if_idle(&self) {
        let attempts = {
            let mut state = lock(&self.state);
            if state.connections.values().any(is_in_use) {
                return;
            }
            state.take_connections()
        };
        join_all(attempts.iter().map(|attempt| attempt.stop())).await;
    }

    /// Disconnects at once. The future ends the processes when their calls have finished.
    pub(crate) fn end_after_calls(&self) -> impl Future<Output = ()> + use<> {
        let attempts = lock(&self.state).take_connections();
        async move {
            while attempts.iter().any(is_in_use) {
                tokio::time::sleep(BACKOFF_STEP).await;
            }
            join_all(attempts.iter().map(|attempt| attempt.stop())).await;
        }
    }
}

impl UpstreamState {
    fn take_connections(&mut self) -> Vec<Arc<Attempt>> {
        self.starts = 0;
        std::mem::take(&mut self.connections)
            .into_values()
            .collect()
    }
}

/// Each call holds its attempt, and so does whoever waits for the start.
fn is_in_use(attempt: &Arc<Attempt>) -> bool {
    Arc::strong_count(attempt) > 1
}

/// A server that keeps failing is started ever more slowly.
fn backoff(starts: u32) -> Duration {
    let steps = 2_u32.saturating_pow(starts) - 1;
    (BACKOFF_STEP * steps).min(MAX_BACKOFF)
}

/// The new text is what no one has reviewed, so a model does not get to read it.
fn held_back(change: &str) -> ServerFailure {
    let (headline, _) = change.split_once(":\n").unwrap_or((change, ""));
    ServerFailure {
        message: format!("the call was held back: {headline}"),
        for_operator: with_advice(&change[headline.len()..]),
    }
}

fn with_advice(change: &str) -> String {
    format!("{change}\nReview this, then run `toolbind lock`.")
}
