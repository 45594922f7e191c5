//! Finds the names in `disabledPlugins` that switch nothing off by mistake.

use std::sync::Arc;

use toolbind_registry::text::{loose_name, quoted, suggestion};
use toolbind_registry::{Code, Diagnostic, Registry};

use crate::config::Config;
use crate::plugin_folder::PluginFolder;
use crate::trust::{Admission, PlannedServer};

/// A name may be of a plugin that is not loaded today. So it is a mistake only
/// if it is near one that is, or if it is a server's.
pub(crate) fn mistaken_plugin_names(
    configs: &[Config],
    folders: &[Arc<PluginFolder>],
    servers: &[PlannedServer],
    registry: &Registry,
) -> Vec<Diagnostic> {
    let linked = registry.linked().plugins().iter();
    let mut known: Vec<_> = linked.flat_map(|it| [it.package, it.server]).collect();
    known.extend(folders.iter().map(|folder| folder.name.as_str()));
    for server in servers.iter().filter(|it| it.entry.plugin.is_some()) {
        known.extend([&*server.name, &server.entry.name]);
    }
    let mut warnings = Vec::new();
    for config in configs {
        for name in &config.disabled_plugins {
            if let Some(hint) = hint(name, &known, servers) {
                let message = format!("{} in `disabledPlugins` is no plugin{hint}", quoted(name));
                warnings.push(Diagnostic::warning(Code::Config, message).in_file(&config.path));
            }
        }
    }
    warnings
}

fn hint(name: &str, known: &[&str], servers: &[PlannedServer]) -> Option<String> {
    if known.iter().any(|it| loose_name(it) == loose_name(name)) {
        return None;
    }
    if servers
        .iter()
        .any(|it| it.name == name && it.admission == Admission::Admitted)
    {
        return Some("; for a server, write `\"disabled\": true` in its entry".into());
    }
    let near = suggestion(name, known.iter().copied());
    (!near.is_empty()).then_some(near)
}
