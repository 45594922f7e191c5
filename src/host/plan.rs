//! Reads the files, and settles which server gets each name.

use std::path::{Path, PathBuf};

use toolbind_bridge::{Approvals, Config, Expansion, GATEWAY_CHAIN, Origin, ServerConfig};
use toolbind_registry::text::{quoted, underscored};
use toolbind_registry::{Diagnostic, Linked};
use toolbind_skills::{PluginFolder, PluginFormat};

use super::{Purpose, Sources};

/// What became of a server's entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    /// It is in the registry.
    Admitted,
    /// It is switched off.
    Disabled,
    /// It is the project's, and waits for `plugin approve`.
    Unapproved,
    /// Another server has its name.
    Shadowed,
}

/// What the config files and plugin folders say.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Plan {
    /// The user's and the project's configs, or the named ones.
    pub configs: Vec<Config>,
    /// The plugin folders.
    pub plugins: Vec<PluginFolder>,
    /// Every server's entry, and what became of it.
    pub servers: Vec<(ServerConfig, Admission)>,
    /// What deserves a look.
    pub diagnostics: Vec<Diagnostic>,
}

/// The folder itself if it is a plugin, or else the plugins in it.
fn plugin_folders(folder: &Path) -> Vec<PathBuf> {
    let children = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut plugins: Vec<_> = children
        .filter(|child| !PluginFolder::is_at(folder) && PluginFolder::is_at(child))
        .collect();
    plugins.sort();
    if plugins.is_empty() {
        vec![folder.into()]
    } else {
        plugins
    }
}

impl Plan {
    /// Reads the files, and builds nothing.
    pub fn read(sources: &Sources, linked: Linked) -> Result<Self, Diagnostic> {
        let mut plan = Self::default();
        for path in &sources.configs {
            let missing = || {
                Diagnostic::error(
                    "bad-file",
                    format!("there is no config file {}", path.display()),
                )
            };
            plan.configs
                .push(Config::read(path, Origin::User)?.ok_or_else(missing)?);
        }
        if let Some(project) = sources.project_config() {
            plan.configs
                .extend(Config::read(&sources.folders.user_config(), Origin::User)?);
            plan.configs
                .extend(Config::read(&project, Origin::Project)?);
        }
        plan.diagnostics.extend(
            plan.configs
                .iter()
                .flat_map(|config| config.diagnostics.clone()),
        );
        let mut servers = Vec::new();
        for folder in sources
            .plugin_dirs
            .iter()
            .flat_map(|folder| plugin_folders(folder))
        {
            match PluginFolder::open(&folder, &sources.folders.data.join("plugins")) {
                Ok(plugin) if plan.plugins.iter().any(|known| known.root == plugin.root) => {}
                Ok(plugin) => {
                    servers.extend(
                        plan.servers_of(&plugin)
                            .into_iter()
                            .filter(|_| sources.purpose != Purpose::Serve),
                    );
                    plan.plugins.push(plugin);
                }
                Err(problem) => plan.diagnostics.push(problem),
            }
        }
        servers.extend(
            plan.configs
                .iter()
                .flat_map(|config| config.servers.clone())
                .filter(|_| sources.takes_servers()),
        );
        let has_project = servers
            .iter()
            .any(|server| server.origin == Origin::Project);
        let approvals = has_project
            .then(|| Approvals::load(&sources.folders, &sources.project))
            .transpose()?;
        for mut server in servers {
            if server.expansion != Expansion::PathsOnly {
                server.variables.insert(
                    "CLAUDE_PROJECT_DIR".into(),
                    sources.project.to_string_lossy().into(),
                );
            }
            if sources.purpose == Purpose::Serve {
                let above = std::env::var_os(GATEWAY_CHAIN).unwrap_or_default();
                let chain = std::env::split_paths(&above)
                    .chain(server.file.canonicalize())
                    .filter(|path| !path.as_os_str().is_empty());
                server.variables.extend(
                    std::env::join_paths(chain)
                        .map(|chain| (GATEWAY_CHAIN.into(), chain.to_string_lossy().into())),
                );
            }
            let is_approved = |approvals: &Approvals| {
                approvals.covers("server", &server.name, [server.content()])
            };
            let admission = if server.is_disabled()
                || server
                    .package
                    .iter()
                    .chain([&server.name])
                    .any(|name| server.origin == Origin::Plugin && plan.disables(name))
            {
                Admission::Disabled
            } else if server.origin == Origin::Project
                && !approvals.as_ref().is_some_and(is_approved)
            {
                Admission::Unapproved
            } else {
                plan.claim_name(&mut server, linked)
            };
            plan.servers.push((server, admission));
        }
        Ok(plan)
    }

    fn servers_of(&mut self, plugin: &PluginFolder) -> Vec<ServerConfig> {
        let mut servers = Vec::new();
        for file in &plugin.server_files {
            match Config::read(file, Origin::Plugin) {
                Ok(config) => servers.extend(config.into_iter().flat_map(|config| config.servers)),
                Err(problem) => self.diagnostics.push(problem),
            }
        }
        for server in &mut servers {
            (server.package, server.variables) =
                (Some(plugin.name.clone()), plugin.variables.clone());
            if plugin.format == PluginFormat::AgentPlugins {
                server.expansion = Expansion::PathsOnly;
            }
        }
        servers
    }

    /// Entries come weakest first: plugins', the user's, the project's.
    fn claim_name(&mut self, server: &mut ServerConfig, linked: Linked) -> Admission {
        let name = server.name.clone();
        let plugin = linked.plugins().iter().find(|plugin| plugin.server == name);
        let holder = self
            .servers
            .iter_mut()
            .find(|(other, admission)| other.name == name && *admission == Admission::Admitted);
        let mut warn = |what: String| {
            self.diagnostics.push(
                Diagnostic::warning(
                    "shadowed-server",
                    format!("the server {} {what}", quoted(&name)),
                )
                .in_file(&server.file),
            );
        };
        match (server.origin, plugin, holder) {
            (_, None, None) => {}
            (Origin::Plugin, _, Some((other, _))) if other.package == server.package => {
                return Admission::Shadowed;
            }
            // Each plugin keeps its own server, under the name that Claude Code gives it.
            (Origin::Plugin, ..) => {
                server.name = underscored(&format!(
                    "plugin_{}_{name}",
                    server.package.as_deref().unwrap_or_default()
                ));
                server.original_name = Some(name);
            }
            (Origin::Project, Some(_), _) => {
                warn("is ignored: a project's server never replaces a linked one".into());
                return Admission::Shadowed;
            }
            (origin, _, Some((other, admission))) => {
                if other.origin != Origin::Plugin {
                    warn(format!("replaces the one in {}", other.file.display()));
                }
                // A project's server must not step into a plugin's grants or the user's rules.
                server.takes_allow_rules = origin != Origin::Project;
                server.package = other.package.clone().filter(|_| server.takes_allow_rules);
                *admission = Admission::Shadowed;
            }
            (_, Some(plugin), None) => {
                warn(format!("replaces the linked one of `{}`", plugin.package));
                server.package = Some(plugin.package.into());
            }
        }
        // The user's rules were written for their own server, even while that one is switched off.
        server.takes_allow_rules &= server.origin != Origin::Project
            || !self
                .servers
                .iter()
                .any(|(other, _)| other.name == server.name);
        Admission::Admitted
    }

    /// Whether a config switches off the linked plugin or plugin folder of this name.
    pub fn disables(&self, name: &str) -> bool {
        self.configs
            .iter()
            .flat_map(|config| &config.disabled_plugins)
            .any(|disabled| disabled == name)
    }

    pub(super) fn admitted(&self) -> impl Iterator<Item = &ServerConfig> {
        self.servers
            .iter()
            .filter(|(_, admission)| *admission == Admission::Admitted)
            .map(|(server, _)| server)
    }
}
