//! Sorts the paths that `check` is given, each by what it is.
//! Naming the project, or its config, to check it does not make it trusted.

use std::path::{Path, PathBuf};

use toolbind::host::{Purpose, Sources};
use toolbind::skills::PluginFolder;

/// What the named paths need beyond being loaded.
#[derive(Default)]
pub(crate) struct Aim {
    /// Folders with no plugin and no config, which need a skill to be worth checking.
    pub(crate) skill_folders: Vec<PathBuf>,
    /// Projects' configs, which are read whether or not they are in use.
    pub(crate) project_configs: Vec<PathBuf>,
    /// Plugins that were found in the working folder, whose servers no one has approved.
    pub(crate) untrusted_plugins: Vec<PathBuf>,
}

impl Aim {
    /// Points the sources at the paths.
    pub(crate) fn at(paths: &[PathBuf], sources: &mut Sources) -> Self {
        let (mut aim, project) = (Self::default(), sources.project.clone());
        let others = paths.iter().filter(|path| !is_same(path, &project));
        let named: Vec<_> = sources.plugin_dirs.iter().chain(others).cloned().collect();
        let is_named = |path: &Path| named.iter().any(|it| is_same(it, path));
        sources.purpose = Purpose::Check;
        sources.only_named_skills = !paths.is_empty();
        for path in paths {
            if is_config(path) {
                if is_same(path, &project.join(".mcp.json")) {
                    aim.project_configs.push(path.clone());
                } else {
                    sources.configs.push(path.clone());
                }
                continue;
            }
            let is_project = is_same(path, &project);
            let is_plugin = if is_project {
                PluginFolder::has_manifest(path)
            } else {
                PluginFolder::is_at(path)
            };
            let plugins = if is_plugin {
                vec![path.clone()]
            } else {
                aim.look_into(path, sources)
            };
            for plugin in plugins {
                let is_the_projects = if is_project {
                    !is_named(path)
                } else {
                    is_same(&plugin, &project)
                };
                if is_the_projects && !is_named(&plugin) {
                    aim.untrusted_plugins.push(plugin.clone());
                }
                sources.plugin_dirs.push(plugin);
            }
        }
        sources.plugin_dirs.sort();
        aim
    }

    /// Takes the skills and the config of a path that is no plugin, and gives the plugins in it.
    fn look_into(&mut self, path: &Path, sources: &mut Sources) -> Vec<PathBuf> {
        let children = path
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let (plugins, others): (Vec<_>, Vec<_>) = children.partition(|it| PluginFolder::is_at(it));
        let config = path.join(".mcp.json");
        if config.exists() {
            self.project_configs.push(config);
        } else if path.is_dir() && plugins.is_empty() {
            self.skill_folders.push(path.into());
        }
        if plugins.is_empty() {
            sources.skills.push(path.into());
        } else {
            // The plugins' skills must not be loaded a second time without them.
            sources
                .skills
                .extend(others.into_iter().filter(|child| child.is_dir()));
        }
        plugins
    }
}

fn is_config(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["json", "jsonc", "yaml", "yml"]
        .iter()
        .any(|it| extension.eq_ignore_ascii_case(it))
        && !path.is_dir()
}

pub(crate) fn is_same(one: &Path, other: &Path) -> bool {
    one.canonicalize()
        .is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
