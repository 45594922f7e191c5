//! The outside servers of one registry.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use tokio::runtime::{Handle, RuntimeFlavor};
use toolbind_registry::text::{did_you_mean, nearest, quoted};
use toolbind_registry::{Diagnostic, Registry};

use crate::lockfile::{self, Record, Records, differences};
use crate::upstream::{State, Stop, Upstream};
use crate::{Adapter, Folders, ServerConfig, Status, lock};

/// One line of `/mcp-list`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerReport {
    /// The server.
    pub name: String,
    /// How it is doing.
    pub status: Status,
    /// How many tools it has in the registry, if they are known.
    pub tools: Option<usize>,
    /// Whether they are still those of the server that it replaced.
    pub is_stale: bool,
    /// Tools that were left out or held back, and why.
    pub diagnostics: Vec<Diagnostic>,
}

/// Keeps outside servers in a registry. Each starts when it is first needed. Clones share them.
///
/// A server's processes end with [`shutdown`](Self::shutdown), or when the bridge and the registry
/// are dropped, and on Unix also when this process dies in any way.
#[derive(Clone)]
pub struct Bridge {
    registry: Registry,
    folders: Folders,
    runtime: Option<Handle>,
    servers: Arc<Mutex<BTreeMap<String, Arc<Upstream>>>>,
}

impl Bridge {
    /// Makes a bridge with no servers.
    pub fn new(registry: &Registry, folders: Folders) -> Self {
        let runtime = Handle::try_current()
            .ok()
            .filter(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread);
        Self {
            registry: registry.clone(),
            folders,
            runtime,
            servers: Arc::default(),
        }
    }

    /// Adds servers, replacing any of the same name, and starts none. Locked tools appear at once.
    /// Gives the tools that were left out; a lock file that cannot be read is an error.
    pub fn add(
        &self,
        servers: impl IntoIterator<Item = ServerConfig>,
    ) -> Result<Vec<Diagnostic>, Diagnostic> {
        let mut locks = BTreeMap::<PathBuf, Records>::new();
        let mut added = Vec::new();
        for config in servers {
            let file = config.lock_file(&self.folders);
            if !locks.contains_key(&file) {
                locks.insert(file.clone(), lockfile::load(&file)?);
            }
            let locked = locks
                .get_mut(&file)
                .and_then(|records| records.remove(&config.name));
            added.push((config, locked, None));
        }
        Ok(self.insert(added))
    }

    /// Adds one server that has conventions of its own, and no lock. If it replaces another such
    /// server, it has that one's tools until it is connected.
    pub fn add_adapted(&self, config: ServerConfig, adapter: Arc<dyn Adapter>) -> Vec<Diagnostic> {
        self.insert(vec![(config, None, Some(adapter))])
    }

    #[expect(clippy::type_complexity, reason = "the parts of an `Upstream`")]
    fn insert(
        &self,
        added: Vec<(ServerConfig, Option<Record>, Option<Arc<dyn Adapter>>)>,
    ) -> Vec<Diagnostic> {
        // Held to the end: a server that started any sooner would have its tools overwritten below.
        let (mut servers, mut snapshots) = (lock(&self.servers), Vec::new());
        for (config, locked, adapter) in added {
            let mut state = State::default();
            state.locked = locked;
            let replaced = servers
                .get(&config.name)
                .filter(|old| old.adapter.is_some());
            state.live = adapter
                .as_ref()
                .and(replaced)
                .and_then(|old| lock(&old.state).live.clone());
            state.is_stale = state.live.is_some();
            let (folders, registry) = (self.folders.clone(), Box::new(self.registry.downgrade()));
            let upstream = Arc::new(Upstream {
                config,
                folders,
                adapter,
                registry,
                runtime: self.runtime.clone(),
                state: state.into(),
            });
            snapshots.push(upstream.snapshot(&mut lock(&upstream.state)));
            // The one that is replaced lives until its calls have finished, but must not publish again.
            servers
                .insert(upstream.config.name.clone(), upstream)
                .inspect(|replaced| replaced.retire());
        }
        if snapshots.is_empty() {
            Vec::new()
        } else {
            self.registry.set_servers(snapshots)
        }
    }

    /// Keeps a server from ever starting. What its lock says stays in the registry.
    pub fn forbid(&self, name: &str) {
        lock(&self.servers)
            .remove(name)
            .inspect(|forbidden| forbidden.retire());
    }

    /// Takes a server out of the registry. Its calls in flight finish.
    pub fn remove(&self, name: &str) {
        if let Some(removed) = lock(&self.servers).remove(name) {
            removed.retire();
            self.registry.remove_server(name);
        }
    }

    fn all(&self) -> Vec<Arc<Upstream>> {
        lock(&self.servers).values().cloned().collect()
    }

    fn get(&self, name: &str) -> Result<Arc<Upstream>, Diagnostic> {
        let servers = lock(&self.servers);
        let near = || did_you_mean(&nearest(name, servers.keys().map(String::as_str)));
        servers.get(name).cloned().ok_or_else(|| {
            Diagnostic::error(
                "unknown-server",
                format!("no outside server is called {}{}", quoted(name), near()),
            )
        })
    }

    /// Every server with its status and tool count: `/mcp-list`.
    pub fn list(&self) -> Vec<ServerReport> {
        let catalog = self.registry.catalog();
        let report = |upstream: Arc<Upstream>| {
            let (name, status) = (upstream.config.name.clone(), upstream.status());
            let tools = catalog
                .server(&name)
                .filter(|server| server.is_listed())
                .map(|server| server.tools().len());
            let State {
                is_stale,
                diagnostics,
                ..
            } = &*lock(&upstream.state);
            ServerReport {
                name,
                status,
                tools,
                is_stale: *is_stale,
                diagnostics: diagnostics.clone(),
            }
        };
        self.all().into_iter().map(report).collect()
    }

    /// Starts one server, unless it runs already.
    pub async fn connect(&self, name: &str) -> Result<(), Diagnostic> {
        let upstream = self.get(name)?;
        upstream.connect().await.map(drop).map_err(|reason| {
            Diagnostic::error("server-failed", reason).in_file(&upstream.config.file)
        })
    }

    /// Starts, side by side, the servers that `wanted` picks, and gives the failures.
    pub async fn connect_where(&self, wanted: impl Fn(&ServerReport) -> bool) -> Vec<Diagnostic> {
        let reports: Vec<_> = self.list().into_iter().filter(wanted).collect();
        join_all(reports.iter().map(|report| self.connect(&report.name)))
            .await
            .into_iter()
            .filter_map(Result::err)
            .collect()
    }

    /// Starts the servers whose tools are not known, and gives the failures. A locked one stays down.
    pub async fn discover(&self) -> Vec<Diagnostic> {
        self.connect_where(|server| server.tools.is_none()).await
    }

    /// Restarts a server if `confirm` agrees, and says whether it did: `/mcp-reconnect`.
    pub async fn reconnect(
        &self,
        name: &str,
        confirm: impl AsyncFnOnce(&str) -> bool,
    ) -> Result<bool, Diagnostic> {
        let upstream = self.get(name)?;
        if !confirm(&format!(
            "Reconnect to {}? Its calls in flight will fail.",
            quoted(name)
        ))
        .await
        {
            return Ok(false);
        }
        upstream.disconnect(Stop::Now).await;
        self.connect(name).await.map(|()| true)
    }

    /// Stops the servers that have no call in flight. Each starts again when it is needed.
    pub async fn stop_idle(&self) {
        join_all(
            self.all()
                .iter()
                .map(|upstream| upstream.disconnect(Stop::IfIdle)),
        )
        .await;
    }

    /// Ends every server, and waits until their processes are gone.
    pub async fn shutdown(&self) {
        join_all(
            self.all()
                .iter()
                .map(|upstream| upstream.disconnect(Stop::ForGood)),
        )
        .await;
    }

    /// Signs in to a server with OAuth. `visit` gets the address that the user must open.
    pub async fn login(&self, name: &str, visit: impl FnOnce(&str)) -> Result<(), Diagnostic> {
        let upstream = self.get(name)?;
        // Being turned away is how we learn where to sign in.
        let _ = upstream.connect().await;
        crate::oauth::login(&upstream, visit)
            .await
            .map_err(|cause| {
                Diagnostic::error(
                    "login",
                    format!("cannot sign in to {}: {cause}", quoted(name)),
                )
            })?;
        upstream.disconnect(Stop::Now).await;
        Ok(())
    }

    /// Starts every server and compares its tools with the lock files. With `write`, it records them.
    /// Gives each difference as a warning, and each server that failed as an error; that one's record stays.
    ///
    /// `configs` are the files in use, each with all its servers' names, so that records of removed ones can go.
    pub async fn lock(
        &self,
        configs: &[(PathBuf, Vec<String>)],
        write: bool,
    ) -> Result<Vec<Diagnostic>, Diagnostic> {
        let mut found = self.connect_where(|_| true).await;
        let mut files = BTreeMap::<PathBuf, (Records, Option<&[String]>)>::new();
        files.extend(
            configs.iter().map(|(config, names)| {
                (lockfile::beside(config), (Records::new(), Some(&names[..])))
            }),
        );
        for upstream in self.all().into_iter().filter(|it| it.adapter.is_none()) {
            let Some(tools) = lock(&upstream.state).live.clone() else {
                continue;
            };
            let (records, _) = files
                .entry(upstream.config.lock_file(&self.folders))
                .or_default();
            records.insert(
                upstream.config.name.clone(),
                Record {
                    entry: upstream.config.entry_digest(),
                    tools,
                },
            );
        }
        for (file, (fresh, names)) in files {
            let old = lockfile::load(&file)?;
            let is_kept = |name: &String| names.is_none_or(|names| names.contains(name));
            let mut changes: Vec<_> = old
                .keys()
                .filter(|name| !is_kept(name))
                .map(|name| format!("the server {} is gone", quoted(name)))
                .collect();
            for (name, record) in &fresh {
                match old.get(name) {
                    None => changes.push(format!(
                        "the server {} is new, with {} tools",
                        quoted(name),
                        record.tools.len()
                    )),
                    Some(old) => {
                        changes.extend((old.entry != record.entry).then(|| {
                            format!("the entry of the server {} has changed", quoted(name))
                        }));
                        changes.extend(differences(name, &old.tools, &record.tools).into_values());
                    }
                }
            }
            if write && !changes.is_empty() {
                lockfile::store(&file, |records| {
                    records.retain(|name, _| is_kept(name));
                    records.extend(fresh.clone());
                })?;
            }
            for (name, record) in fresh.into_iter().filter(|_| write) {
                self.get(&name)?.relock(record);
            }
            found.extend(
                changes
                    .into_iter()
                    .map(|change| Diagnostic::warning("drift", change).in_file(&file)),
            );
        }
        Ok(found)
    }
}
