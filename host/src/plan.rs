//! Reads all the files, and changes nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolbind_registry::{Diagnostic, Plugin, Registry};

use crate::config::{Config, Expansion, Owner, ServerEntry};
use crate::error::HostError;
use crate::gateway;
use crate::plugin_folder::{PluginFolder, PluginFormat, sorted_children};
use crate::sources::{Purpose, Sources};
use crate::trust::{self, Admission, PlannedServer};

/// What the config files and plugin folders say. See [`Host::plan`](crate::Host::plan).
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Plan {
    /// The user's and the project's configs, or the named ones.
    pub configs: Vec<Config>,
    /// The plugin folders.
    pub plugins: Vec<Arc<PluginFolder>>,
    /// Every server's entry, and what became of it.
    pub servers: Vec<PlannedServer>,
    /// What deserves a look.
    pub diagnostics: Vec<Diagnostic>,
}

impl Plan {
    /// Reads the files. The registry is only asked which names are the program's.
    #[doc(hidden)]
    pub fn read(sources: &Sources, registry: &Registry) -> Result<Self, HostError> {
        let mut plan = Self {
            configs: read_configs(sources)?,
            ..Self::default()
        };
        for config in &plan.configs {
            plan.diagnostics.extend_from_slice(&config.diagnostics);
        }
        // The weakest come first: the plugins', the user's, the project's.
        let mut entries = plan.read_plugins(sources);
        if sources.takes_config_servers() {
            for config in &plan.configs {
                entries.extend_from_slice(&config.servers);
            }
        }
        for entry in &mut entries {
            entry.placeholders.set_project(&sources.project);
            if sources.purpose == Purpose::Serve {
                gateway::extend_chain(entry);
            }
        }
        let (servers, warnings) = trust::admit(entries, &plan.configs, registry, sources)?;
        plan.servers = servers;
        plan.diagnostics.extend(warnings);
        Ok(plan)
    }

    /// Whether a config switches off the plugin of this name.
    pub fn disables(&self, name: &str) -> bool {
        let mut disabled = self.configs.iter().flat_map(|it| &it.disabled_plugins);
        disabled.any(|disabled| disabled == name)
    }

    /// Whether a config switches off this linked plugin.
    pub fn disables_linked(&self, plugin: &Plugin) -> bool {
        self.disables(plugin.package) || self.disables(plugin.server)
    }

    /// The servers that fared in this way.
    pub fn servers_that_are(&self, admission: Admission) -> impl Iterator<Item = &PlannedServer> {
        let servers = self.servers.iter();
        servers.filter(move |server| server.admission == admission)
    }

    pub(crate) fn admitted(&self) -> impl Iterator<Item = &PlannedServer> {
        self.servers_that_are(Admission::Admitted)
    }

    /// Opens the plugin folders, and gives the entries of their servers.
    fn read_plugins(&mut self, sources: &Sources) -> Vec<ServerEntry> {
        let data_root = sources.folders.data.join("plugins");
        let mut entries = Vec::new();
        for folder in sources.plugin_dirs.iter().flat_map(|it| plugins_at(it)) {
            match PluginFolder::open(&folder, &data_root) {
                Ok(plugin) if self.plugins.iter().any(|known| known.root == plugin.root) => {}
                Ok(plugin) => {
                    let plugin = Arc::new(plugin);
                    entries.extend(self.read_servers_of(&plugin));
                    self.plugins.push(plugin);
                }
                Err(error) => self.diagnostics.push(error.into()),
            }
        }
        // A gateway serves a plugin's skills, but not its servers.
        if sources.purpose == Purpose::Serve {
            entries.clear();
        }
        entries
    }

    fn read_servers_of(&mut self, plugin: &Arc<PluginFolder>) -> Vec<ServerEntry> {
        let mut entries = Vec::new();
        for file in &plugin.server_files {
            match trust::read_config(file, Owner::Plugin) {
                Ok(Some(config)) => entries.extend(config.servers),
                Ok(None) => {}
                Err(error) => self.diagnostics.push(error.into()),
            }
        }
        for entry in &mut entries {
            entry.plugin = Some(plugin.clone());
            entry.placeholders.paths.clone_from(&plugin.variables);
            if plugin.format == PluginFormat::AgentPlugins {
                entry.placeholders.expansion = Expansion::PathsOnly;
            }
        }
        entries
    }
}

fn read_configs(sources: &Sources) -> Result<Vec<Config>, HostError> {
    let mut configs = Vec::new();
    for path in &sources.configs {
        match trust::read_config(path, Owner::User)? {
            Some(config) => configs.push(config),
            None => return Err(HostError::MissingConfig(path.clone())),
        }
    }
    if sources.configs.is_empty() {
        let user_config = sources.folders.user_config();
        let project_config = sources.project_config();
        configs.extend(trust::read_config(&user_config, Owner::User)?);
        configs.extend(trust::read_config(&project_config, Owner::Project)?);
    }
    Ok(configs)
}

/// The plugins in a folder, unless it is a plugin itself or has none.
fn plugins_at(folder: &Path) -> Vec<PathBuf> {
    if PluginFolder::is_at(folder) {
        return vec![folder.into()];
    }
    let mut plugins = sorted_children(folder);
    plugins.retain(|child| PluginFolder::is_at(child));
    if plugins.is_empty() {
        plugins.push(folder.into());
    }
    plugins
}
