//! What the plugin folders add to a plan.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolbind_files::FileError;
use toolbind_registry::Diagnostic;

use crate::config::{Config, Expansion, Owner, ServerEntry, read_agent_plugin, read_listed};
use crate::last_good::Reader;
use crate::plugin_folder::{
    AGENT_PLUGINS_MANIFEST, PluginFolder, PluginFormat, option_defaults, plugins_at,
};
use crate::project::real_path;
use crate::sources::Sources;
use crate::trust;

#[derive(Default)]
pub(crate) struct Plugins {
    pub(crate) folders: Vec<Arc<PluginFolder>>,
    pub(crate) entries: Vec<ServerEntry>,
    /// What their files forbid.
    pub(crate) restrictions: Vec<Config>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The files whose servers some plugin has, each with that plugin's root.
    taken_files: Vec<(PathBuf, PathBuf)>,
}

impl Plugins {
    /// `configs` may switch plugins off.
    pub(crate) fn read(
        reader: &mut Reader,
        sources: &Sources,
        configs: &[&Config],
    ) -> Result<Self, FileError> {
        let data_root = sources.folders.data.join("plugins");
        let mut plugins = Self::default();
        for folder in &sources.plugin_dirs {
            let found = plugins_at(folder, &data_root);
            for diagnostic in found.diagnostics {
                // `check` names both a marketplace and the plugins beside it.
                if !plugins.diagnostics.contains(&diagnostic) {
                    plugins.diagnostics.push(diagnostic);
                }
            }
            for plugin in found.plugins {
                if !plugins.folders.iter().any(|known| plugin.repeats(known)) {
                    plugins.add(reader, plugin, configs)?;
                }
            }
        }
        Ok(plugins)
    }

    fn add(
        &mut self,
        reader: &mut Reader,
        mut plugin: PluginFolder,
        configs: &[&Config],
    ) -> Result<(), FileError> {
        // A project may switch a plugin off, but cannot lift its rules that way.
        let is_off = configs
            .iter()
            .any(|it| it.owner == Owner::User && it.disables(&plugin.name));
        if !is_off {
            self.diagnostics.append(&mut plugin.diagnostics);
        }
        let plugin = Arc::new(plugin);
        for file in &plugin.server_files {
            // Plugins that share a folder get its servers once between them.
            if plugin.entry_in(file).is_none() {
                let shared = (real_path(file), plugin.root.clone());
                if self.taken_files.contains(&shared) {
                    continue;
                }
                if !is_off {
                    self.taken_files.push(shared);
                }
            }
            match read_servers(reader, &plugin, file) {
                Ok(Some(config)) => {
                    let entries = config.servers.iter().map(|it| of_plugin(it, &plugin));
                    self.entries.extend(entries);
                    self.diagnostics.extend_from_slice(&config.diagnostics);
                    if !is_off {
                        self.restrictions.push(trust::only_restrictions(config));
                    }
                }
                Ok(None) => {}
                Err(error) if !is_off && may_hold_rules(&plugin, file) => return Err(error),
                Err(error) => self.diagnostics.push(error.into()),
            }
        }
        self.folders.push(plugin);
        Ok(())
    }
}

fn read_servers(
    reader: &mut Reader,
    plugin: &PluginFolder,
    file: &Path,
) -> Result<Option<Config>, FileError> {
    if plugin.format == PluginFormat::AgentPlugins {
        return read_agent_plugin(file, &plugin.variables).map(Some);
    }
    match plugin.entry_in(file) {
        Some(name) => read_listed(file, name).map(Some),
        None => reader.read(file, Owner::Plugin),
    }
}

fn of_plugin(entry: &ServerEntry, plugin: &Arc<PluginFolder>) -> ServerEntry {
    let mut entry = entry.clone();
    entry.plugin = Some(plugin.clone());
    entry.placeholders.paths.clone_from(&plugin.variables);
    if plugin.format == PluginFormat::AgentPlugins {
        entry.placeholders.expansion = Expansion::PathsOnly;
    } else {
        entry.placeholders.options = Some(option_defaults(plugin));
    }
    entry
}

/// A plugin's broken file costs only its servers, unless rules would go with it.
/// Manifests, marketplaces and Agent Plugins have none.
fn may_hold_rules(plugin: &PluginFolder, file: &Path) -> bool {
    if plugin.format == PluginFormat::AgentPlugins
        || plugin.entry_in(file).is_some()
        || file.ends_with(AGENT_PLUGINS_MANIFEST)
    {
        return false;
    }
    let text = toolbind_files::read(file).ok().flatten();
    let text = text.unwrap_or_default().to_lowercase();
    ["\"deny\"", "\"ask\"", "\"permissions\""]
        .iter()
        .any(|key| text.contains(key))
}
