//! One outside server over its whole life: not started, connected, crashed, connected again.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use tokio::runtime::{Handle, Runtime};
use toolbind_registry::text::quoted;
use toolbind_registry::{Context, Diagnostic, Registry, ServerRecord, Tool, ToolResult};

use crate::attempt::{Attempt, Outcome};
use crate::connection::Connection;
use crate::lockfile::{Definitions, Record, differences};
use crate::{Folders, ServerConfig, lock};

/// With an [`Adapter`] that names a user header, each user has a connection; this many are kept.
const MAX_CONNECTIONS: usize = 256;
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

/// Fits a server with conventions of its own into the registry.
pub trait Adapter: Send + Sync {
    /// The tool's name here, from its name on the wire.
    fn local_name<'a>(&self, wire_name: &'a str) -> &'a str;
    /// Adjusts a tool, or leaves it out.
    fn finish(&self, tool: Tool) -> Option<Tool>;
    /// The HTTP header that carries the calling user's ID.
    fn user_header(&self) -> &'static str;
}

/// When [`Upstream::disconnect`] ends the connections.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stop {
    /// Unless a call is in flight, or waits for the start.
    IfIdle,
    Now,
    /// Now, and none is made again.
    ForGood,
}

#[derive(Default)]
pub(crate) struct State {
    /// By user. Each call holds its attempt to the end.
    connections: HashMap<Option<Arc<str>>, Arc<Attempt>>,
    /// Starts since the last call that got an answer.
    starts: u32,
    is_closed: bool,
    pub(crate) locked: Option<Record>,
    /// What the server listed last.
    pub(crate) live: Option<Definitions>,
    /// Whether `live` came from the server that this one replaced.
    pub(crate) is_stale: bool,
    /// Why each held-back tool is held back, by its name on the wire.
    held: BTreeMap<String, String>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

pub(crate) struct Upstream {
    pub(crate) config: ServerConfig,
    pub(crate) folders: Folders,
    pub(crate) adapter: Option<Arc<dyn Adapter>>,
    pub(crate) registry: Box<dyn Fn() -> Option<Registry> + Send + Sync>,
    /// Where connections run, if the bridge was made on a runtime that runs by itself.
    pub(crate) runtime: Option<Handle>,
    pub(crate) state: Mutex<State>,
}

/// The caller's runtime, or else one of our own: a call may come from any executor.
pub(crate) fn runtime() -> Result<Handle, String> {
    static OWN: once_cell::sync::OnceCell<Runtime> = once_cell::sync::OnceCell::new();
    let own = |_| {
        OWN.get_or_try_init(|| {
            tokio::runtime::Builder::new_multi_thread()
                .worker_threads(1)
                .enable_all()
                .build()
        })
    };
    Handle::try_current()
        .or_else(|error| own(error).map(|runtime| runtime.handle().clone()))
        .map_err(|error| error.to_string())
}

impl Upstream {
    pub(crate) fn status(&self) -> Status {
        match lock(&self.state)
            .connections
            .get(&None)
            .map(|attempt| attempt.peek())
        {
            None => Status::Idle,
            Some(None) => Status::Starting,
            Some(Some(Err(reason))) => Status::Failed(reason),
            Some(Some(Ok(connection))) if connection.is_closed() => {
                Status::Failed(connection.explain("has stopped"))
            }
            Some(Some(Ok(_))) => Status::Connected,
        }
    }

    /// The server as the registry should have it now: as listed, else as locked, else pending.
    pub(crate) fn snapshot(self: &Arc<Self>, state: &mut State) -> (ServerRecord, Vec<Tool>) {
        let config = &self.config;
        let mut record = ServerRecord::new(&config.name, config.package.as_deref());
        record.original_name.clone_from(&config.original_name);
        record.takes_allow_rules = config.takes_allow_rules;
        let drift = state
            .locked
            .as_ref()
            .zip(state.live.as_ref())
            .map(|(locked, live)| differences(&config.name, &locked.tools, live));
        let held = drift.into_iter().flatten().map(|(name, change)| {
            (
                name.to_owned(),
                format!("{change}\nReview this, then run `toolbind lock`."),
            )
        });
        state.held = held.collect();
        let locked = state
            .locked
            .as_ref()
            .filter(|locked| locked.entry == config.entry_digest());
        let Some((definitions, settings)) = state
            .live
            .as_ref()
            .or(locked.map(|it| &it.tools))
            .zip(config.settings().ok())
        else {
            let upstream = self.clone();
            let start = move || {
                let starting = upstream.connect();
                Box::pin(async { starting.await.map(drop) }) as _
            };
            return (record.pending(start), Vec::new());
        };
        let offered = definitions
            .iter()
            .filter(|(name, _)| !state.held.contains_key(*name));
        (
            record,
            offered
                .filter_map(|(name, definition)| self.tool(name, definition, &settings))
                .collect(),
        )
    }

    /// Takes in a new list of tools.
    pub(crate) fn publish(self: &Arc<Self>, live: Definitions, diagnostics: Vec<Diagnostic>) {
        let mut state = lock(&self.state);
        if std::mem::take(&mut state.is_stale) || state.live.as_ref() != Some(&live) {
            (state.live, state.diagnostics) = (Some(live), diagnostics);
            self.install(&mut state);
        }
    }

    /// Takes in the record that was just written to the lock file.
    pub(crate) fn relock(self: &Arc<Self>, record: Record) {
        let mut state = lock(&self.state);
        state.locked = Some(record);
        state
            .diagnostics
            .retain(|diagnostic| diagnostic.code == "bad-tool-list");
        self.install(&mut state);
    }

    /// Updates the registry. The state stays locked, so that an older list cannot land after a newer one.
    fn install(self: &Arc<Self>, state: &mut State) {
        let Some(registry) = (self.registry)().filter(|_| !state.is_closed) else {
            return;
        };
        let (record, tools) = self.snapshot(state);
        state.diagnostics.extend(registry.set_server(record, tools));
        state
            .diagnostics
            .extend(state.live.iter().flat_map(|live| self.idle_excludes(live)));
        let file = self.config.lock_file(&self.folders);
        let held = state.held.values();
        state
            .diagnostics
            .extend(held.map(|why| Diagnostic::warning("held-back", why).in_file(&file)));
        for diagnostic in &state.diagnostics {
            tracing::warn!(server = self.config.name, "{}", diagnostic.message);
        }
    }

    /// Starts the server unless it runs or is starting. The start goes on even if no one waits for it.
    pub(crate) fn connect(self: &Arc<Self>) -> impl Future<Output = Outcome> + use<> {
        let attempt = self.attempt(None);
        async { attempt?.wait().await }
    }

    fn attempt(self: &Arc<Self>, user: Option<Arc<str>>) -> Result<Arc<Attempt>, String> {
        let mut state = lock(&self.state);
        let is_alive = |attempt: &&Arc<Attempt>| {
            attempt
                .peek()
                .is_none_or(|outcome| outcome.is_ok_and(|it| !it.is_closed()))
        };
        if let Some(attempt) = state.connections.get(&user).filter(is_alive) {
            return Ok(attempt.clone());
        }
        let name = quoted(&self.config.name);
        if state.is_closed {
            return Err(format!("the server {name} was shut down"));
        }
        let runtime = self.runtime.clone().map_or_else(runtime, Ok)?;
        // A server that keeps failing is started ever more slowly.
        let is_restart = state.connections.contains_key(&user);
        let backoff = if is_restart {
            (Duration::from_millis(50) * ((1 << state.starts.min(8)) - 1)).min(MAX_BACKOFF)
        } else {
            Duration::ZERO
        };
        state.starts += u32::from(is_restart || user.is_none());
        let (upstream, caller) = (self.clone(), user.clone());
        let attempt = Attempt::spawn(&runtime, &name, async move {
            if !backoff.is_zero() {
                tokio::time::sleep(backoff).await;
            }
            Connection::open(&upstream, caller.as_deref()).await
        });
        if state.connections.len() >= MAX_CONNECTIONS {
            state.connections.retain(|user, _| user.is_none());
        }
        Ok(state
            .connections
            .entry(user)
            .insert_entry(attempt.into())
            .get()
            .clone())
    }

    pub(crate) async fn call(
        self: Arc<Self>,
        name: Arc<str>,
        arguments: Value,
        context: Context,
    ) -> toolbind_registry::Result<ToolResult> {
        let user = context
            .caller()
            .user
            .clone()
            .filter(|_| self.adapter.is_some());
        let attempt = self.attempt(user)?;
        let connection = attempt.wait().await?;
        // With a lock, the first call is what shows that the tool has changed.
        if let Some(why) = lock(&self.state).held.get(&*name) {
            return Err(format!("the call was held back: {why}").into());
        }
        let result = connection.call(&name, arguments, &context).await?;
        lock(&self.state).starts = 0;
        Ok(match connection.settings.max_output_chars {
            Some(limit) => result.capped(limit),
            None => result,
        })
    }

    /// Stops the server from starting or publishing again. Its process ends with its last call
    /// in flight, even if an old catalog still holds its tools.
    pub(crate) fn retire(&self) {
        let mut state = lock(&self.state);
        state.is_closed = true;
        state.connections.clear();
    }

    /// Ends the connections.
    pub(crate) async fn disconnect(&self, stop: Stop) {
        let attempts = {
            let mut state = lock(&self.state);
            let is_held = |attempt| Arc::strong_count(attempt) > 1;
            if stop == Stop::IfIdle && state.connections.values().any(is_held) {
                return;
            }
            (state.is_closed, state.starts) = (state.is_closed || stop == Stop::ForGood, 0);
            std::mem::take(&mut state.connections)
        };
        for connection in attempts
            .into_values()
            .filter_map(|attempt| attempt.peek()?.ok())
        {
            connection.close().await;
        }
    }
}
