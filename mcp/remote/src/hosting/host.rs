//! Keeps the registry in line with the admin's entries and the registrations.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex};

use toolbind_bridge::{Bridge, Follower, PreparedServer, ServerReport, Status, follow};
use toolbind_files::FileError;
use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic, Registry, Update, lock};

use super::entry::{AdminConfig, RemoteEntry};
use super::registrations::{Registered, Registrations};
use super::spec::server_spec;

/// Who a registry is for, which decides the plugins that it gets. A `Host`
/// chooses by the `purpose` of its sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience {
    /// The host's own agent: every enabled plugin.
    Agent,
    /// Outside MCP clients: only the enabled plugins that set `expose_external`.
    Outside,
}

/// A plugin that is in the registry. A change to either part adds it anew.
#[derive(Clone, PartialEq)]
struct Joined {
    entry: RemoteEntry,
    registration: Registered,
}

/// Keeps the registered plugins of one config in a registry. Clones share them.
///
/// ```no_run
/// use toolbind::{Host, host::Sources, link};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let mut sources = Sources::standard()?;
/// sources.configs.push("host.json".into());
/// let host = Host::load(link![], sources)?;
/// let remote = &host.remotes()[0];
/// tokio::spawn(remote.clone().watch(|problem| eprintln!("{problem}")));
/// let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
/// axum::serve(listener, remote.routes()).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct RemoteHost {
    registry: Registry,
    bridge: Bridge,
    pub(super) config: Arc<dyn AdminConfig>,
    audience: Audience,
    /// The one server to take, if not all.
    only_server: Option<String>,
    /// By server name.
    joined: Arc<Mutex<BTreeMap<String, Joined>>>,
    /// Why the last registration could not be stored. The plugin hears only 500.
    store_failure: Arc<Mutex<Option<Diagnostic>>>,
    /// Why plugins cannot be reached, by server name.
    unreachable: Arc<Mutex<BTreeMap<String, String>>>,
}

impl RemoteHost {
    #[doc(hidden)]
    pub fn new(
        registry: &Registry,
        bridge: &Bridge,
        config: impl AdminConfig,
        audience: Audience,
        only_server: Option<String>,
    ) -> Self {
        Self {
            registry: registry.clone(),
            bridge: bridge.clone(),
            config: Arc::new(config),
            audience,
            only_server,
            joined: Arc::default(),
            store_failure: Arc::default(),
            unreachable: Arc::default(),
        }
    }

    /// Who the registry is for.
    pub fn audience(&self) -> Audience {
        self.audience
    }

    /// Reads both files and brings the registry in line, without connecting.
    /// Gives the bad entries.
    pub fn sync(&self) -> Result<Vec<Diagnostic>, FileError> {
        let mut joined = lock(&self.joined);
        let mut problems = Vec::new();
        let mut kept = BTreeSet::new();
        for plugin in self.wanted(&mut problems)? {
            let server = &plugin.entry.server;
            if !joined.contains_key(server) && self.has_server(server) {
                problems.push(self.name_clash(&plugin.entry));
                continue;
            }
            kept.insert(server.clone());
            if joined.get(server) != Some(&plugin) {
                let path = &plugin.registration.plugin.path;
                let spec = server_spec(&plugin.entry, &self.config, path);
                let servers = vec![PreparedServer::unlocked(spec)];
                problems.extend(self.bridge.commit(servers, Update::default()));
                joined.insert(server.clone(), plugin);
            }
        }
        for (server, _) in joined.extract_if(.., |server, _| !kept.contains(server)) {
            self.bridge.remove(&server);
        }
        Ok(problems)
    }

    /// The plugins that are enabled, registered and meant for our audience.
    fn wanted(&self, problems: &mut Vec<Diagnostic>) -> Result<Vec<Joined>, FileError> {
        let file = self.config.path();
        let mut registered = Registrations::beside(file).load()?.plugins;
        let mut wanted = Vec::new();
        for entry in RemoteEntry::all_in(&self.config.remote_plugins()?) {
            let entry = match entry {
                Ok(entry) if entry.enabled => entry,
                Ok(_) => continue,
                Err(error) => {
                    problems.push(Diagnostic::error(Code::RemotePlugin, error).in_file(file));
                    continue;
                }
            };
            // The plugin hears only 403, so the admin must hear why.
            if let Some(problem) = entry.problem(&*self.config) {
                problems.push(Diagnostic::warning(Code::RemotePlugin, problem).in_file(file));
            }
            let Some(registration) = registered.remove(&entry.plugin_id) else {
                continue;
            };
            let plugin = &registration.plugin;
            let is_for_us = self.audience == Audience::Agent || plugin.expose_external;
            let is_wanted = self
                .only_server
                .as_ref()
                .is_none_or(|it| *it == entry.server);
            if is_for_us && is_wanted && plugin.check_name_and_path().is_ok() {
                wanted.push(Joined {
                    entry,
                    registration,
                });
            }
        }
        Ok(wanted)
    }

    fn has_server(&self, name: &str) -> bool {
        self.registry.catalog().server(name).is_some()
    }

    fn name_clash(&self, entry: &RemoteEntry) -> Diagnostic {
        let message = format!(
            "the remote plugin {} was left out: there is a server {} already",
            quoted(&entry.plugin_id),
            quoted(&entry.server)
        );
        Diagnostic::error(Code::NameClash, message).in_file(self.config.path())
    }

    /// Whether the name belongs to a server that is not a remote plugin.
    pub(super) fn is_taken(&self, server: &str) -> bool {
        let joined = lock(&self.joined);
        !joined.contains_key(server) && self.has_server(server)
    }

    /// Changes the file of registrations, and then the registry.
    pub(super) fn store(&self, change: impl FnOnce(&mut Registrations)) -> Result<(), Diagnostic> {
        let file = Registrations::beside(self.config.path());
        let stored = file.update(change).map_err(Diagnostic::from);
        *lock(&self.store_failure) = stored.clone().err();
        stored?;
        self.sync()?;
        Ok(())
    }

    /// The plugins that have not given their tools since they registered.
    fn unlisted(&self) -> Vec<ServerReport> {
        let joined = lock(&self.joined);
        let mut servers = self.bridge.list();
        servers.retain(|server| {
            joined.contains_key(&server.name) && (server.tools.is_none() || server.is_stale)
        });
        servers
    }

    /// Has those list their tools, in the background.
    pub(super) fn connect(&self) {
        for server in self.unlisted() {
            if server.status != Status::Starting {
                let bridge = self.bridge.clone();
                tokio::spawn(async move { bridge.connect(&server.name).await });
            }
        }
    }

    /// Follows the admin's edits and other replicas' registrations, twice a
    /// second and for ever. `report` hears each problem once. While a file
    /// cannot be read, things stay as they were.
    ///
    /// It follows only the plugins. `Host::watch` does this, and follows the
    /// rules and the other servers too.
    pub async fn watch(self, report: impl Fn(&Diagnostic)) {
        follow(self, report).await;
    }

    /// Why plugins cannot be reached. An earlier failure stands while the next
    /// attempt is under way.
    fn failures(&self) -> Vec<Diagnostic> {
        let mut unreachable = lock(&self.unreachable);
        let mut earlier = std::mem::take(&mut *unreachable);
        for server in self.unlisted() {
            if let Status::Failed(reason) = server.status {
                unreachable.insert(server.name, reason);
            } else if let Some(reason) = earlier.remove(&server.name) {
                unreachable.insert(server.name, reason);
            }
        }
        let reasons = unreachable.values();
        reasons
            .map(|it| Diagnostic::warning(Code::ServerFailed, it))
            .collect()
    }
}

#[doc(hidden)]
impl Follower for RemoteHost {
    async fn look(&mut self) -> Vec<Diagnostic> {
        let mut problems = self.sync().unwrap_or_else(|error| vec![error.into()]);
        problems.extend(lock(&self.store_failure).clone());
        problems.extend(self.failures());
        self.connect();
        problems
    }
}

impl fmt::Debug for RemoteHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteHost")
            .field("config", &self.config.path())
            .field("audience", &self.audience)
            .finish_non_exhaustive()
    }
}
