//! The outside servers of one registry.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use toolbind_files::{FileError, Folders};
use toolbind_registry::outside::Audience;
use toolbind_registry::text::{nearest, quoted};
use toolbind_registry::{Client, Diagnostic, Registry, Update, lock};

use crate::error::BridgeError;
use crate::oauth;
use crate::prepared::PreparedServer;
use crate::upstream::{Attempts, Shared, Status, Upstream};

/// How one server is doing. See [`Bridge::list`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerReport {
    /// The server.
    pub name: String,
    /// Whether it runs.
    pub status: Status,
    /// How many tools it has in the registry, if they are known.
    pub tools: Option<usize>,
    /// Whether they are still those of the server that it replaced.
    pub is_stale: bool,
    /// What was left out or held back, and why.
    pub diagnostics: Vec<Diagnostic>,
}

/// Keeps outside servers in a registry. Each starts when it is first needed.
/// Clones share them. A `Host` makes one from the user's configs.
///
/// A server's processes end with [`shutdown`](Self::shutdown), or when the
/// bridge and the registry are dropped. On Unix they also end when this process
/// dies in any way.
///
/// ```no_run
/// use toolbind::{Host, host::Sources, link};
///
/// # #[tokio::main] async fn main() -> Result<(), toolbind::Diagnostic> {
/// let host = Host::load(link![], Sources::standard()?)?;
/// host.bridge().connect("git").await?;
/// for server in host.bridge().list() {
///     println!("{}: {:?}", server.name, server.status);
/// }
/// host.bridge().shutdown().await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Bridge {
    pub(crate) registry: Registry,
    pub(crate) shared: Arc<Shared>,
    upstreams: Arc<Upstreams>,
}

type Upstreams = Mutex<BTreeMap<String, Arc<Upstream>>>;

fn down(upstreams: &Upstreams) -> BTreeSet<String> {
    let mut all = lock(upstreams).clone();
    all.retain(|_, upstream| matches!(upstream.status(), Status::Failed(_)));
    all.into_keys().collect()
}

// What `Host` and the host of remote plugins need.
#[doc(hidden)]
impl Bridge {
    /// Makes a bridge with no servers.
    pub fn new(registry: &Registry, folders: Folders) -> Self {
        let upstreams = Arc::<Upstreams>::default();
        let weak = Arc::downgrade(&upstreams);
        let find_down = move || weak.upgrade().map(|it| down(&it)).unwrap_or_default();
        registry.frontage().note_bridge(Box::new(find_down));
        let shared = Shared {
            registry: registry.downgrade(),
            folders,
            frontage: registry.frontage().clone(),
            attempts: Attempts::new(),
            is_locking: false.into(),
        };
        Self {
            registry: registry.clone(),
            shared: Arc::new(shared),
            upstreams,
        }
    }

    /// Adds servers and applies `update`, in one step of the registry. It
    /// starts none, and gives the tools that were left out.
    ///
    /// A server that is withdrawn or replaced finishes its calls in flight.
    pub fn commit(&self, servers: Vec<PreparedServer>, mut update: Update) -> Vec<Diagnostic> {
        // Held to the end, so that no server starts and lists its tools only
        // to have them overwritten here.
        let mut upstreams = lock(&self.upstreams);
        for name in &update.withdraw {
            if let Some(withdrawn) = upstreams.remove(name) {
                withdrawn.retire();
            }
        }
        for PreparedServer { spec, locked } in servers {
            let upstream = Upstream::new(spec, locked.into_record(), self.shared.clone());
            let spec = &upstream.spec;
            if let Some(replaced) = upstreams.remove(&spec.name) {
                // A remote plugin that registers again must not vanish or fail meanwhile.
                if spec.adapter.is_some() && replaced.spec.adapter.is_some() {
                    upstream.inherit_tools(&replaced);
                    replaced.hand_over_to(&upstream);
                }
                replaced.retire();
            }
            update.set.push(upstream.view());
            if spec.may_start {
                upstreams.insert(spec.name.clone(), upstream);
            } else {
                upstream.retire();
            }
        }
        self.registry.apply(update)
    }

    /// Holds running servers to what their lock files say now.
    pub fn take_records(&self, servers: Vec<PreparedServer>) {
        for server in servers {
            if let Ok(upstream) = self.upstream(&server.spec.name) {
                upstream.set_locked(server.locked.into_record());
            }
        }
    }

    /// Where a server's lock file is broken or gone, holds it to the record that
    /// it has now. Gives the error for a file that is gone.
    pub fn keep_last_good_record(&self, server: &mut PreparedServer) -> Option<FileError> {
        let running = self.upstream(&server.spec.name).ok()?;
        server.fall_back_on(|| running.record())
    }

    /// Starts each server that is down, unless it was tried too lately.
    pub fn revive(&self) {
        for upstream in self.upstreams() {
            upstream.revive();
        }
    }

    /// Disconnects these servers at once. The future ends each process when its
    /// calls have finished.
    pub fn end_after_calls(&self, names: &[String]) -> impl Future<Output = ()> + use<> {
        let upstreams = names.iter().filter_map(|name| self.upstream(name).ok());
        let ending = join_all(upstreams.map(|upstream| upstream.end_after_calls()));
        async {
            ending.await;
        }
    }
}

impl Bridge {
    /// Every server with its status and tool count: `/mcp-list`.
    pub fn list(&self) -> Vec<ServerReport> {
        let catalog = self.registry.catalog();
        let mut reports = Vec::new();
        for upstream in self.upstreams() {
            let listed = catalog
                .server(&upstream.spec.name)
                .filter(|server| server.is_listed());
            reports.push(ServerReport {
                name: upstream.spec.name.clone(),
                status: upstream.status(),
                tools: listed.map(|server| server.tools().len()),
                is_stale: upstream.is_stale(),
                diagnostics: upstream.diagnostics(),
            });
        }
        reports
    }

    /// Says that this client is the only one. Servers that start from now on are
    /// told what it [supports](Client::supports), and it gets the logs and the
    /// questions that belong to no call, such as the one for its roots.
    pub fn set_client(&self, client: Arc<dyn Client>) {
        self.shared.frontage.set_audience(Audience::One(client));
    }

    /// Starts one server, unless it runs already.
    pub async fn connect(&self, name: &str) -> Result<(), BridgeError> {
        let upstream = self.upstream(name)?;
        match upstream.connect().await {
            Ok(_) => Ok(()),
            Err(source) => {
                let file = upstream.spec.file.clone();
                Err(BridgeError::Start { file, source })
            }
        }
    }

    /// Starts, side by side, the servers that `wanted` picks, and gives the failures.
    pub async fn connect_where(&self, wanted: impl Fn(&ServerReport) -> bool) -> Vec<Diagnostic> {
        let mut servers = self.list();
        servers.retain(wanted);
        let outcomes = join_all(servers.iter().map(|server| self.connect(&server.name))).await;
        outcomes
            .into_iter()
            .filter_map(Result::err)
            .map(Diagnostic::from)
            .collect()
    }

    /// Starts the servers whose tools are not known, and gives the failures. A
    /// locked one stays down.
    pub async fn discover(&self) -> Vec<Diagnostic> {
        self.connect_where(|server| server.tools.is_none()).await
    }

    /// Restarts a server if `confirm` agrees, and says whether it did: `/mcp-reconnect`.
    pub async fn reconnect(
        &self,
        name: &str,
        confirm: impl AsyncFnOnce(&str) -> bool,
    ) -> Result<bool, BridgeError> {
        let upstream = self.upstream(name)?;
        let question = format!(
            "Reconnect to {}? Its calls in flight will fail.",
            quoted(name)
        );
        if !confirm(&question).await {
            return Ok(false);
        }
        upstream.disconnect().await;
        self.connect(name).await?;
        Ok(true)
    }

    /// Takes a server out of the registry. Its calls in flight finish. A linked
    /// server that it had replaced comes back.
    pub fn remove(&self, name: &str) {
        if self.upstream(name).is_ok() {
            let update = Update {
                withdraw: vec![name.into()],
                ..Update::default()
            };
            self.commit(Vec::new(), update);
        }
    }

    /// Stops the servers that have no call in flight. Each starts again when it is needed.
    pub async fn stop_idle(&self) {
        join_all(
            self.upstreams()
                .iter()
                .map(|upstream| upstream.disconnect_if_idle()),
        )
        .await;
    }

    /// Ends every server, also one that is still starting, and waits until
    /// their processes are gone. Calls in flight, and those that wait for a
    /// start, fail.
    pub async fn shutdown(&self) {
        for upstream in self.upstreams() {
            upstream.forbid_starts();
        }
        let attempts = self.shared.attempts.all();
        join_all(attempts.iter().map(|attempt| attempt.stop())).await;
        // Each then shows as idle, and not as failed.
        join_all(
            self.upstreams()
                .iter()
                .map(|upstream| upstream.disconnect()),
        )
        .await;
    }

    /// Signs in to a server with OAuth. `visit` gets the address that the user must open.
    pub async fn login(&self, name: &str, visit: impl FnOnce(&str)) -> Result<(), BridgeError> {
        let upstream = self.upstream(name)?;
        // Being turned away is how we learn where to sign in.
        let _ = upstream.connect().await;
        if let Err(source) = oauth::login(&upstream.spec, &self.shared.folders, visit).await {
            let server = name.into();
            return Err(BridgeError::Login { server, source });
        }
        upstream.disconnect().await;
        Ok(())
    }

    pub(crate) fn upstreams(&self) -> Vec<Arc<Upstream>> {
        lock(&self.upstreams).values().cloned().collect()
    }

    pub(crate) fn upstream(&self, name: &str) -> Result<Arc<Upstream>, BridgeError> {
        let upstreams = lock(&self.upstreams);
        if let Some(upstream) = upstreams.get(name) {
            return Ok(upstream.clone());
        }
        let near = nearest(name, upstreams.keys().map(String::as_str));
        Err(BridgeError::UnknownServer {
            name: name.into(),
            nearest: near.into_iter().map(Into::into).collect(),
        })
    }
}

impl fmt::Debug for Bridge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.list()).finish()
    }
}
