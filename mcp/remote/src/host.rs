//! The host's end. The config and the file of registrations are the only state, so replicas that
//! share them agree, and a restart loses nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use toolbind_bridge::{Bridge, Config, Origin, ServerReport, Status, update_file};
use toolbind_registry::text::quoted;
use toolbind_registry::{Diagnostic, Registry};

use crate::{PluginConfig, RemoteEntry};

const POLL: Duration = Duration::from_millis(500);

/// Who a registry is for, which decides the plugins that it gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// The host's own agent: every enabled plugin.
    Agent,
    /// Outside MCP clients: only the enabled plugins that set `expose_external`.
    Outside,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Registered {
    plugin: PluginConfig,
    /// Differs after each registration, so that every replica lists the tools again.
    at_micros: u64,
}

#[derive(Serialize, Deserialize)]
struct Registrations {
    version: u32,
    plugins: BTreeMap<String, Registered>,
}

/// What is in the registry now, by server name.
type Active = BTreeMap<String, (RemoteEntry, Registered)>;

/// Keeps the registered plugins of one config in a registry. Clones share them.
#[derive(Clone)]
pub struct RemoteHost {
    registry: Registry,
    pub(crate) bridge: Bridge,
    pub(crate) config: PathBuf,
    audience: Audience,
    active: Arc<Mutex<Active>>,
    /// Why the last registration could not be stored. The plugin hears only 500.
    unstored: Arc<Mutex<Option<Diagnostic>>>,
}

fn parse(path: &Path, text: Option<&str>) -> Result<Registrations, Diagnostic> {
    let parsed = text
        .map_or(
            Ok(Registrations {
                version: 1,
                plugins: BTreeMap::new(),
            }),
            serde_json::from_str,
        )
        .map_err(|error| error.to_string());
    let known = parsed.and_then(|all| {
        if all.version == 1 {
            Ok(all)
        } else {
            Err(format!(
                "its `version` is {}, and this toolbind knows only 1",
                all.version
            ))
        }
    });
    known.map_err(|cause| unreadable(path, &cause))
}

fn unreadable(path: &Path, cause: &str) -> Diagnostic {
    Diagnostic::error(
        "bad-file",
        format!("cannot read {}: {cause}", path.display()),
    )
    .in_file(path)
}

impl RemoteHost {
    /// Makes the host for the `remotePlugins` of a config. Registrations are kept beside that file.
    pub fn new(registry: &Registry, bridge: &Bridge, config: &Path, audience: Audience) -> Self {
        Self {
            registry: registry.clone(),
            bridge: bridge.clone(),
            config: config.into(),
            audience,
            active: Arc::default(),
            unstored: Arc::default(),
        }
    }

    fn file(&self) -> PathBuf {
        self.config.with_added_extension("registrations")
    }

    pub(crate) fn entries(&self) -> Result<Vec<Result<RemoteEntry, Diagnostic>>, Diagnostic> {
        Ok(Config::read(&self.config, Origin::User)?
            .as_ref()
            .map(RemoteEntry::all_in)
            .unwrap_or_default())
    }

    /// Records a registration, or with `None` forgets it.
    pub(crate) fn record(
        &self,
        plugin_id: &str,
        plugin: Option<PluginConfig>,
    ) -> Result<(), Diagnostic> {
        let outcome = update_file(&self.file(), |text| {
            let mut all = parse(&self.file(), text)?;
            let at_micros = SystemTime::UNIX_EPOCH
                .elapsed()
                .unwrap_or_default()
                .as_micros() as u64;
            match plugin {
                Some(plugin) => all
                    .plugins
                    .insert(plugin_id.into(), Registered { plugin, at_micros }),
                None => all.plugins.remove(plugin_id),
            };
            Ok(format!("{:#}\n", serde_json::json!(all)))
        });
        *self.unstored.lock().unwrap_or_else(PoisonError::into_inner) = outcome.clone().err();
        outcome
    }

    /// Whether the entry's server name belongs to a server that is not a remote plugin.
    pub(crate) fn is_taken(&self, entry: &RemoteEntry) -> bool {
        self.is_foreign(
            &self.active.lock().unwrap_or_else(PoisonError::into_inner),
            &entry.server,
        )
    }

    fn is_foreign(&self, active: &Active, server: &str) -> bool {
        !active.contains_key(server) && self.registry.catalog().server(server).is_some()
    }

    /// Reads both files and brings the registry in line, without connecting. Gives the bad entries.
    pub fn sync(&self) -> Result<Vec<Diagnostic>, Diagnostic> {
        let mut active = self.active.lock().unwrap_or_else(PoisonError::into_inner);
        let text = match std::fs::read_to_string(self.file()) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                return Err(unreadable(&self.file(), &error.to_string()));
            }
            text => text.ok(),
        };
        let mut registered = parse(&self.file(), text.as_deref())?.plugins;
        let (mut problems, mut wanted) = (Vec::new(), BTreeSet::new());
        for entry in self.entries()? {
            let Ok(entry) = entry.map_err(|problem| problems.push(problem)) else {
                continue;
            };
            // The plugin hears only 403, so the admin must hear why.
            if let Some(cause) = entry.secret(&self.config).err().filter(|_| entry.enabled) {
                let id = quoted(&entry.plugin_id);
                let message = format!("the remote plugin {id} cannot be used: {cause}");
                problems.push(Diagnostic::warning("remote-plugin", message).in_file(&self.config));
            }
            let is_for_us = |it: &Registered| {
                entry.enabled
                    && it.plugin.check().is_ok()
                    && (self.audience == Audience::Agent || it.plugin.expose_external)
            };
            let Some(registration) = registered.remove(&entry.plugin_id).filter(is_for_us) else {
                continue;
            };
            if self.is_foreign(&active, &entry.server) {
                let message = format!(
                    "the remote plugin {} was left out: there is a server {} already",
                    quoted(&entry.plugin_id),
                    quoted(&entry.server)
                );
                problems.push(Diagnostic::error("name-clash", message).in_file(&self.config));
                continue;
            }
            wanted.insert(entry.server.clone());
            let state = (entry.clone(), registration.clone());
            if active.insert(entry.server.clone(), state.clone()) != Some(state) {
                problems.extend(self.bridge.add_adapted(
                    entry.server_config(&registration.plugin.path, &self.config),
                    Arc::new(entry),
                ));
            }
        }
        active
            .extract_if(.., |server, _| !wanted.contains(server))
            .for_each(|(server, _)| self.bridge.remove(&server));
        Ok(problems)
    }

    /// The plugins that have not given their tools since they registered.
    fn unlisted(&self) -> Vec<ServerReport> {
        let active = self.active.lock().unwrap_or_else(PoisonError::into_inner);
        let mut servers = self.bridge.list();
        servers.retain(|it| active.contains_key(&it.name) && (it.tools.is_none() || it.is_stale));
        servers
    }

    /// Starts to list their tools.
    pub(crate) fn connect(&self) {
        for server in self
            .unlisted()
            .into_iter()
            .filter(|it| it.status != Status::Starting)
        {
            let bridge = self.bridge.clone();
            tokio::spawn(async move { bridge.connect(&server.name).await });
        }
    }

    /// Follows the admin's edits and other replicas' registrations, twice a second and for ever.
    /// `report` hears each problem once. While a file cannot be read, things stay as they were.
    pub async fn watch(self, report: impl Fn(&Diagnostic)) {
        let (mut known, mut failures) = (Vec::new(), BTreeMap::new());
        loop {
            let mut problems = self.sync().unwrap_or_else(|unreadable| vec![unreadable]);
            problems.extend(
                self.unstored
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .clone(),
            );
            problems.dedup();
            // A failure stands while the next attempt is under way.
            let failure = |server: ServerReport| match server.status {
                Status::Failed(reason) => Some((server.name, reason)),
                _ => failures.remove_entry(&server.name),
            };
            failures = self.unlisted().into_iter().filter_map(failure).collect();
            problems.extend(
                failures
                    .values()
                    .map(|why| Diagnostic::warning("server-failed", why)),
            );
            problems
                .iter()
                .filter(|problem| !known.contains(*problem))
                .for_each(&report);
            known = problems;
            self.connect();
            tokio::time::sleep(POLL).await;
        }
    }
}
