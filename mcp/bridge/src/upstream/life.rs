//! A server's connections: not started, connected, crashed, connected again.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::Instant;
use toolbind_files::Folders;
use toolbind_registry::outside::{Backoff, Frontage, ResourceLists};
use toolbind_registry::{Diagnostic, RelayError, Signal, WeakRegistry, lock};

use super::attempt::{Attempt, Attempts, Started};
use crate::connection::{Connection, Listed, Sharing, Surroundings};
use crate::error::ServerError;
use crate::lock::{Changes, Kind, Record};
use crate::spec::ServerSpec;

/// With an adapter, each user has a connection. This many are kept.
const MAX_CONNECTIONS: usize = 256;
/// Before a start that a call waits for, and before one that nobody has asked for.
const RESTARTS: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(5));
const REVIVALS: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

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
    pub(crate) frontage: Arc<Frontage>,
    pub(crate) attempts: Attempts,
    /// Whether the servers are being started in order to be recorded.
    pub(crate) is_locking: AtomicBool,
}

pub(crate) struct Upstream {
    pub(crate) spec: Arc<ServerSpec>,
    pub(super) shared: Arc<Shared>,
    pub(super) state: Mutex<UpstreamState>,
}

/// `None` stands for the connection that all callers share.
type User = Option<Arc<str>>;

pub(super) struct UpstreamState {
    /// Each call holds its attempt to the end.
    connections: HashMap<User, Arc<Attempt>>,
    /// Both start over with a call that gets an answer.
    restarts: Backoff,
    pub(super) revivals: Backoff,
    /// Whether a start has ever failed.
    has_failed: bool,
    pub(super) revive_at: Option<Instant>,
    /// `None` before its first start.
    pub(super) last_used: Option<Instant>,
    /// Whether it may no longer start, or change the registry.
    pub(super) is_forbidden: bool,
    /// The one that has replaced it, and takes the calls that still come to it.
    successor: Option<Arc<Upstream>>,
    pub(super) locked: Option<Record>,
    /// The URIs of the folders of the skills in that record.
    pub(super) locked_skill_folders: Vec<String>,
    /// What the server listed last.
    pub(super) listed: Option<Arc<Listed>>,
    /// A failure stays only until there is a list.
    pub(super) resources: Option<Result<Arc<ResourceLists>, RelayError>>,
    /// The connection's count of their changes when they were listed.
    pub(super) resource_changes: u64,
    /// Raised when the listing of resources that is under way has ended.
    pub(super) listing_resources: Option<Signal>,
    /// Whether `listed` came from the server that this one replaced.
    pub(super) is_stale: bool,
    /// Whether it is a gateway that has this one behind it.
    pub(super) is_in_circle: bool,
    /// How each thing that is held back differs from the lock.
    pub(super) held_back: Changes,
    /// What is wrong with its lists, and what is left out of them.
    pub(super) problems: Vec<Diagnostic>,
    /// The tools whose names were taken.
    pub(super) clashes: Vec<Diagnostic>,
}

impl Upstream {
    pub(crate) fn new(spec: ServerSpec, locked: Option<Record>, shared: Arc<Shared>) -> Arc<Self> {
        let state = UpstreamState {
            connections: HashMap::new(),
            restarts: RESTARTS,
            revivals: REVIVALS,
            has_failed: false,
            revive_at: None,
            last_used: None,
            is_forbidden: false,
            successor: None,
            locked,
            locked_skill_folders: Vec::new(),
            listed: None,
            resources: None,
            resource_changes: 0,
            listing_resources: None,
            is_stale: false,
            is_in_circle: false,
            held_back: Changes::new(),
            problems: Vec::new(),
            clashes: Vec::new(),
        };
        Arc::new(Self {
            spec: Arc::new(spec),
            shared,
            state: Mutex::new(state),
        })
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

    /// Whether it has failed in a way that another start could mend.
    pub(super) fn is_down(&self) -> bool {
        let state = lock(&self.state);
        match state.connections.get(&None).and_then(|it| it.peek()) {
            None | Some(Err(ServerError::Unusable { .. })) => false,
            Some(Err(_)) => !state.is_in_circle,
            Some(Ok(connection)) => connection.is_closed() && !state.is_in_circle,
        }
    }

    /// The connection that all callers share, if it is open.
    pub(super) fn running(&self) -> Option<Arc<Connection>> {
        let connection = lock(&self.state).connections.get(&None)?.peek()?.ok()?;
        (!connection.is_closed()).then_some(connection)
    }

    /// Whether its lock has skills, which a start would bring.
    pub(super) fn has_unfetched_skills(&self) -> bool {
        let state = lock(&self.state);
        let has_skills = state.locked.iter().any(|it| !it.of(Kind::Skill).is_empty());
        has_skills && state.listed.is_none() && !state.is_forbidden && !state.has_failed
    }

    pub(super) fn note_use(&self, is_answered: bool) {
        let mut state = lock(&self.state);
        if self.spec.settings.idle_time.is_some() {
            state.last_used = Some(Instant::now());
        }
        if is_answered {
            state.restarts.reset();
            state.revivals.reset();
        }
    }

    /// Starts the server, unless it runs or is starting. The start begins at
    /// once, and goes on even if no one waits for it.
    pub(crate) fn connect(self: &Arc<Self>) -> impl Future<Output = Started> + use<> {
        let attempt = self.attempt_for(None);
        async { attempt?.connection().await }
    }

    pub(super) fn attempt_for(self: &Arc<Self>, user: User) -> Result<Arc<Attempt>, ServerError> {
        let mut state = lock(&self.state);
        let earlier = state.connections.get(&user);
        if let Some(attempt) = earlier
            && attempt.is_alive()
        {
            return Ok(attempt.clone());
        }
        let is_restart = earlier.is_some();
        if let Some(successor) = state.successor.clone() {
            drop(state);
            return successor.attempt_for(user);
        }
        if state.is_forbidden {
            let server = self.spec.name.clone();
            return Err(ServerError::ShutDown { server });
        }
        let delay = if is_restart {
            state.restarts.next_delay()
        } else {
            Duration::ZERO
        };
        if state.last_used.replace(Instant::now()).is_none() {
            self.watch_for_idleness();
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
        let surroundings = self.surroundings();
        let audience_known = self.shared.frontage.audience_known();
        let upstream = Arc::downgrade(self);
        let listener = upstream.clone();
        let sharing = match user {
            Some(user) => Sharing::OneUser(user),
            None => Sharing::AllCallers(Box::new(move |listed| {
                listener.upgrade().is_some_and(|it| it.set_listed(listed))
            })),
        };
        async move {
            stopped.unless_raised(audience_known.raised()).await;
            if !delay.is_zero() {
                stopped.unless_raised(tokio::time::sleep(delay)).await;
            }
            if stopped.is_raised() {
                let server = spec.name.clone();
                return Err(ServerError::Interrupted { server });
            }
            let started = Connection::open(&spec, surroundings, sharing, &stopped).await;
            if let Some(upstream) = upstream.upgrade() {
                upstream.note_use(false);
                lock(&upstream.state).has_failed |= started.is_err();
            }
            started
        }
    }

    fn surroundings(&self) -> Surroundings {
        let registry = self.shared.registry.clone();
        let name = self.spec.name.clone();
        let is_shut_out = move || {
            let Some(catalog) = registry.upgrade().map(|it| it.catalog()) else {
                return true;
            };
            let is_denied = || {
                catalog
                    .server(&name)
                    .is_some_and(|it| catalog.denies_server(it))
            };
            !catalog.offerings().contains_key(&name) && is_denied()
        };
        let is_locking = self.shared.is_locking.load(Relaxed);
        Surroundings {
            folders: self.shared.folders.clone(),
            frontage: self.shared.frontage.clone(),
            is_shut_out: Box::new(is_shut_out),
            is_locking,
            claims_everything: self.spec.settings.locks_all_tools && is_locking,
        }
    }

    /// Has another take its place, and the calls that still come to it.
    pub(crate) fn hand_over_to(&self, successor: &Arc<Self>) {
        lock(&self.state).successor = Some(successor.clone());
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
                tokio::time::sleep(LOOK_INTERVAL).await;
            }
            join_all(attempts.iter().map(|attempt| attempt.stop())).await;
        }
    }
}

impl UpstreamState {
    fn take_connections(&mut self) -> Vec<Arc<Attempt>> {
        self.restarts.reset();
        std::mem::take(&mut self.connections)
            .into_values()
            .collect()
    }
}

/// Each call holds its attempt, and so does whoever waits for the start.
fn is_in_use(attempt: &Arc<Attempt>) -> bool {
    Arc::strong_count(attempt) > 1
}
