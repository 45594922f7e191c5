//! Reads all the files, and changes nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolbind_files::FileError;
use toolbind_registry::{Diagnostic, Plugin, Registry};

use crate::config::{CallLogging, Config, Owner, ServerEntry};
use crate::error::HostError;
use crate::gateway;
use crate::last_good::Reader;
use crate::lock_files::lock_file;
use crate::plugin_folder::PluginFolder;
use crate::plugin_names::mistaken_plugin_names;
use crate::plugins::Plugins;
use crate::project::{PROJECT_CONFIG, folder_of_project_config, folders_up_from, is_same_file};
use crate::sources::{Purpose, Sources};
use crate::trust::{self, Admission, Approvals, PlannedServer};

/// What the config files and plugin folders say. See [`Host::plan`](crate::Host::plan).
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Plan {
    /// The user's and the project's configs, or the named ones.
    pub configs: Vec<Config>,
    /// The other configs that bear on the project. Only what they forbid counts.
    pub(crate) restrictions: Vec<Config>,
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
        Self::read_with(Reader::default(), sources, registry)
    }

    /// Reads the files again. One that is broken keeps what it said in this plan.
    pub(crate) fn follow(&self, sources: &Sources, registry: &Registry) -> Result<Self, HostError> {
        let reader = Reader {
            last_good: Some(self.all_configs().collect()),
            broken_edits: Vec::new(),
        };
        Self::read_with(reader, sources, registry)
    }

    fn read_with(
        mut reader: Reader,
        sources: &Sources,
        registry: &Registry,
    ) -> Result<Self, HostError> {
        let mut plan = Self::default();
        plan.read_configs(&mut reader, sources)?;
        // The weakest come first: the plugins', the user's, the project's, the user's for it.
        let mut entries = plan.read_plugins(&mut reader, sources)?;
        if sources.takes_config_servers() {
            for config in &plan.configs {
                entries.extend_from_slice(&config.servers);
            }
        }
        let project = sources.project_folder();
        for entry in &mut entries {
            if entry.owner != Owner::Plugin {
                entry.folder = folder_of_project_config(&entry.file);
            }
            let project = entry.folder.as_ref().unwrap_or(&project);
            entry.placeholders.set_project(project);
            if sources.is_gateway() {
                gateway::extend_chain(entry);
            }
        }
        let mut approvals = None;
        if entries.iter().any(|entry| entry.owner == Owner::Project) {
            approvals = reader.tolerate(Approvals::load(&sources.folders, &project))?;
        }
        let configs: Vec<_> = plan.all_configs().collect();
        let approvals = approvals.unwrap_or_default();
        let (servers, warnings) = trust::admit(entries, &configs, approvals, registry, sources);
        plan.servers = servers;
        plan.diagnostics.extend(warnings);
        let mistakes = mistaken_plugin_names(&plan.configs, &plan.plugins, &plan.servers, registry);
        plan.diagnostics.extend(mistakes);
        if sources.is_gateway() {
            plan.refuse_loops(&mut reader, sources)?;
        }
        plan.diagnostics.extend(reader.broken_edits);
        Ok(plan)
    }

    fn refuse_loops(&mut self, reader: &mut Reader, sources: &Sources) -> Result<(), HostError> {
        let served: Vec<_> = match sources.purpose {
            Purpose::Installed => self.configs.iter().map(|it| it.path.clone()).collect(),
            _ => sources.configs.clone(),
        };
        gateway::refuse_chain(&served)?;
        let servers = self.servers.iter_mut();
        for server in servers.filter(|it| it.admission == Admission::Admitted) {
            let outcome = gateway::refuse_entry(&server.entry, &served, sources.address);
            // A project may well list toolbind, for those who have not installed it.
            let is_ourselves = sources.purpose == Purpose::Installed
                && (outcome.is_err() || server.entry.is_installed_toolbind());
            if is_ourselves || reader.tolerate(outcome)?.is_none() {
                server.admission = Admission::Disabled;
            }
        }
        Ok(())
    }

    fn read_configs(&mut self, reader: &mut Reader, sources: &Sources) -> Result<(), HostError> {
        for path in &sources.configs {
            match reader.read_named(path)? {
                Some(config) => self.configs.push(config),
                None => return Err(HostError::MissingConfig(path.clone())),
            }
        }
        let nearest = sources.project_config();
        for (path, owner) in usual_configs(sources) {
            if sources.configs.iter().any(|it| is_same_file(it, &path)) {
                continue;
            }
            let Some(config) = reader.read(&path, owner)? else {
                continue;
            };
            let gives_servers =
                sources.configs.is_empty() && (owner == Owner::User || path == nearest);
            if gives_servers && !config.only_restricts {
                self.configs.push(config);
            } else {
                self.restrictions.push(trust::only_restrictions(config));
            }
        }
        self.read_sections(sources)?;
        for config in &self.configs {
            self.diagnostics.extend_from_slice(&config.diagnostics);
        }
        Ok(())
    }

    /// Adds what the user's configs say of this project alone, or of a named config.
    fn read_sections(&mut self, sources: &Sources) -> Result<(), FileError> {
        let mut folders = folders_up_from(&sources.project);
        folders.push(sources.project_section());
        let is_here = |key: &Path| folders.iter().any(|it| is_same_file(it, key));
        let is_named = |key: &Path| sources.configs.iter().any(|it| is_same_file(it, key));
        let mut of_project = Vec::new();
        for config in &self.configs {
            of_project.extend(config.sections(is_here)?);
        }
        let mut of_rules = Vec::new();
        for config in &self.restrictions {
            of_rules.extend(
                config
                    .sections(is_here)?
                    .into_iter()
                    .map(trust::only_restrictions),
            );
            of_rules.extend(config.sections(is_named)?);
        }
        self.configs.extend(of_project);
        self.restrictions.extend(of_rules);
        Ok(())
    }

    /// What the user's configs ask of the log of calls.
    #[doc(hidden)]
    pub fn call_logging(&self) -> CallLogging {
        let mut settings = self.all_configs().filter_map(|it| it.call_logging);
        settings.next().unwrap_or_default()
    }

    pub(crate) fn all_configs(&self) -> impl Iterator<Item = &Config> {
        self.configs.iter().chain(&self.restrictions)
    }

    /// Every file that could change the plan, whether or not it exists.
    pub(crate) fn files(&self, sources: &Sources) -> Vec<PathBuf> {
        let mut files = sources.configs.clone();
        files.extend(usual_configs(sources).into_iter().map(|(path, _)| path));
        files.push(trust::approvals_file(&sources.folders));
        for plugin in &self.plugins {
            files.extend_from_slice(&plugin.server_files);
        }
        for server in &self.servers {
            files.push(lock_file(&server.entry, &sources.folders));
        }
        files.sort();
        files.dedup();
        files
    }

    /// The names in `disabledPlugins`, of all configs.
    pub fn disabled_plugins(&self) -> impl Iterator<Item = &String> {
        self.all_configs().flat_map(|it| &it.disabled_plugins)
    }

    /// Whether a config switches off the plugin of this name.
    pub fn disables(&self, name: &str) -> bool {
        self.all_configs().any(|config| config.disables(name))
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
    fn read_plugins(
        &mut self,
        reader: &mut Reader,
        sources: &Sources,
    ) -> Result<Vec<ServerEntry>, FileError> {
        let configs: Vec<_> = self.all_configs().collect();
        let plugins = Plugins::read(reader, sources, &configs)?;
        self.plugins = plugins.folders;
        self.restrictions.extend(plugins.restrictions);
        self.diagnostics.extend(plugins.diagnostics);
        // A gateway serves a plugin's skills, but not its servers.
        if sources.purpose == Purpose::Serve {
            return Ok(Vec::new());
        }
        Ok(plugins.entries)
    }
}

/// The user's config, and then each `.mcp.json` on the way up: from the
/// project, and from any that was named.
fn usual_configs(sources: &Sources) -> Vec<(PathBuf, Owner)> {
    let mut configs = vec![(sources.folders.user_config(), Owner::User)];
    let named = sources.configs.iter();
    let mut starts = vec![sources.project.clone()];
    starts.extend(named.filter_map(|it| folder_of_project_config(it)));
    for folder in starts.iter().flat_map(|start| folders_up_from(start)) {
        let config = (folder.join(PROJECT_CONFIG), Owner::Project);
        if !configs.contains(&config) {
            configs.push(config);
        }
    }
    configs
}
