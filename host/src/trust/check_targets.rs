//! Sorts the paths that `check` is given, each by what it is. Naming the
//! project, or its config, to check it does not make it trusted.

use std::path::{Path, PathBuf};

use crate::config::is_config_name;
use crate::plugin_folder::{PluginFolder, is_marketplace, plugins_at, plugins_in};
use crate::project::{PROJECT_CONFIG, folders_up_from, is_same_file};
use crate::sources::{Purpose, Sources};

/// Makes the sources those of `toolbind check PATH…`.
pub fn point_check_at(paths: &[PathBuf], sources: &mut Sources) {
    sources.purpose = Purpose::Check;
    sources.only_named_skills = !paths.is_empty();
    let mut trusted = sources.plugin_dirs.clone();
    for path in paths {
        if !sources.is_project(path) {
            trusted.push(path.clone());
        }
    }
    for path in paths {
        if !is_config_name(path) || path.is_dir() {
            add_folder(path, &trusted, sources);
        } else if is_projects_config(path, sources) {
            sources.checked.project_configs.push(path.clone());
        } else {
            sources.configs.push(path.clone());
        }
    }
    sources.plugin_dirs.sort();
}

fn is_projects_config(path: &Path, sources: &Sources) -> bool {
    let mut folders = folders_up_from(&sources.project).into_iter();
    folders.any(|folder| is_same_file(path, &folder.join(PROJECT_CONFIG)))
}

fn add_folder(path: &Path, trusted: &[PathBuf], sources: &mut Sources) {
    let is_trusted = |path: &Path| trusted.iter().any(|it| is_same_file(it, path));
    let is_project = sources.is_project(path);
    // Many projects have `.mcp.json` and `skills` without being a plugin.
    let is_plugin = if is_project {
        PluginFolder::has_manifest(path)
    } else {
        PluginFolder::is_at(path)
    };
    let folders = if is_marketplace(path) {
        // It may hold skills, and a config, that none of its plugins has.
        look_into(path, sources);
        vec![path.into()]
    } else if is_plugin {
        vec![path.into()]
    } else {
        look_into(path, sources)
    };
    for folder in folders {
        for plugin in plugins_at(&folder, &sources.folders.data).plugins {
            // An entry may add servers, so trust in a plugin does not cover its marketplace.
            let origin = plugin.origin();
            let came_with_the_project = if is_project {
                !is_trusted(path) && !is_trusted(origin)
            } else {
                let mut places = [origin, &plugin.root].into_iter();
                places.any(|it| sources.is_project(it) && !is_trusted(it))
            };
            if came_with_the_project {
                sources.checked.untrusted_plugins.push(plugin.root);
            }
        }
        sources.plugin_dirs.push(folder);
    }
}

/// Takes the skills and the config of a path that is no plugin, and gives the plugins in it.
fn look_into(path: &Path, sources: &mut Sources) -> Vec<PathBuf> {
    let plugins = plugins_in(path);
    let config = path.join(PROJECT_CONFIG);
    if config.exists() {
        sources.checked.project_configs.push(config);
    } else if path.is_dir() && plugins.is_empty() && !is_marketplace(path) {
        sources.checked.skill_folders.push(path.into());
    }
    sources.checked.repositories.push(path.into());
    plugins
}
