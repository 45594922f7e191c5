//! Sorts the paths that `check` is given, each by what it is. Naming the
//! project, or its config, to check it does not make it trusted.

use std::path::{Path, PathBuf};

use crate::config::is_config_name;
use crate::plugin_folder::{PluginFolder, sorted_children};
use crate::sources::{PROJECT_CONFIG, Purpose, Sources};

/// Makes the sources those of `toolbind check PATH…`.
pub fn point_check_at(paths: &[PathBuf], sources: &mut Sources) {
    sources.purpose = Purpose::Check;
    sources.only_named_skills = !paths.is_empty();
    let mut trusted = sources.plugin_dirs.clone();
    for path in paths {
        if !is_same_file(path, &sources.project) {
            trusted.push(path.clone());
        }
    }
    for path in paths {
        if !is_config_name(path) || path.is_dir() {
            add_folder(path, &trusted, sources);
        } else if is_same_file(path, &sources.project_config()) {
            sources.checked.project_configs.push(path.clone());
        } else {
            sources.configs.push(path.clone());
        }
    }
    sources.plugin_dirs.sort();
}

fn add_folder(path: &Path, trusted: &[PathBuf], sources: &mut Sources) {
    let is_trusted = |path: &Path| trusted.iter().any(|it| is_same_file(it, path));
    let is_project = is_same_file(path, &sources.project);
    // Many projects have `.mcp.json` and `skills` without being a plugin.
    let is_plugin = if is_project {
        PluginFolder::has_manifest(path)
    } else {
        PluginFolder::is_at(path)
    };
    let plugins = if is_plugin {
        vec![path.into()]
    } else {
        look_into(path, sources)
    };
    for plugin in plugins {
        let came_with_the_project = if is_project {
            !is_trusted(path)
        } else {
            is_same_file(&plugin, &sources.project)
        };
        if came_with_the_project && !is_trusted(&plugin) {
            sources.checked.untrusted_plugins.push(plugin.clone());
        }
        sources.plugin_dirs.push(plugin);
    }
}

/// Takes the skills and the config of a path that is no plugin, and gives the plugins in it.
fn look_into(path: &Path, sources: &mut Sources) -> Vec<PathBuf> {
    let (plugins, others): (Vec<_>, Vec<_>) = sorted_children(path)
        .into_iter()
        .partition(|child| PluginFolder::is_at(child));
    let config = path.join(PROJECT_CONFIG);
    if config.exists() {
        sources.checked.project_configs.push(config);
    } else if path.is_dir() && plugins.is_empty() {
        sources.checked.skill_folders.push(path.into());
    }
    if plugins.is_empty() {
        sources.skills.push(path.into());
    } else {
        // The plugins' skills must not be loaded a second time without them.
        let folders = others.into_iter().filter(|child| child.is_dir());
        sources.skills.extend(folders);
    }
    plugins
}

pub(crate) fn is_same_file(one: &Path, other: &Path) -> bool {
    match (one.canonicalize(), other.canonicalize()) {
        (Ok(one), Ok(other)) => one == other,
        _ => false,
    }
}
