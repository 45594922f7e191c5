//! `check` and `lock`.

use std::path::{Path, PathBuf};

use toolbind::host::{Purpose, Sources};
use toolbind::skills::PluginFolder;
use toolbind::{Diagnostic, Host, SkillStore};

use crate::output::{Failure, Output, diagnose, note};
use crate::terminal::with_progress;

/// Points the sources at the paths to check, each by what it is. Gives the folders among them
/// that have no plugin and no config, and so need a skill to be worth checking.
pub(crate) fn aim(sources: &mut Sources, paths: &[PathBuf]) -> Vec<PathBuf> {
    let mut skill_folders = Vec::new();
    sources.purpose = Purpose::Check;
    sources.only_named_skills = !paths.is_empty();
    for path in paths {
        let children = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        if path.extension().is_some_and(|extension| {
            ["json", "jsonc", "yaml", "yml"].iter().any(|it| extension.eq_ignore_ascii_case(it))
        }) && !path.is_dir()
        {
            // Naming the project's own config to check it must not make it trusted.
            let is_project = project_config_is(&sources.project, path);
            sources.configs.extend((!is_project).then(|| path.clone()));
        } else if PluginFolder::is_at(path) {
            sources.plugin_dirs.push(path.clone());
        } else {
            // Plugins come first, so that their skills are not loaded a second time without them.
            let (plugins, others): (Vec<_>, Vec<_>) =
                children.partition(|child| PluginFolder::is_at(child));
            let has_config = project_config_is(&sources.project, &path.join(".mcp.json"));
            if path.is_dir() && plugins.is_empty() && !has_config {
                skill_folders.push(path.clone());
            }
            let folders = others.into_iter().filter(|child| child.is_dir());
            sources.skills.extend(if plugins.is_empty() {
                vec![path.clone()]
            } else {
                folders.collect()
            });
            sources.plugin_dirs.extend(plugins);
        }
    }
    sources.plugin_dirs.sort();
    skill_folders
}

pub(crate) async fn run(
    host: &Host,
    skill_folders: &[PathBuf],
    connect: bool,
    output: Output,
) -> Result<(), Failure> {
    let mut found = with_progress(host, host.bridge().connect_where(|_| connect)).await;
    found.extend(host.check().unwrap_or_else(|problem| vec![problem]));
    let message = "there is no skill, plugin or config here to check";
    let empty = skill_folders.iter().filter(|path| holds_nothing(host, path));
    found.extend(empty.map(|path| Diagnostic::error("nothing-found", message).in_file(path)));
    report(&found, output)
}

/// A check that was pointed at the wrong folder must not pass.
fn holds_nothing(host: &Host, path: &Path) -> bool {
    let mut store = SkillStore::empty(host.registry());
    store.load(path);
    store.skills().next().is_none() && store.diagnostics().is_empty()
}

fn project_config_is(project: &Path, path: &Path) -> bool {
    let config = project.join(".mcp.json").canonicalize();
    config.is_ok_and(|config| path.canonicalize().is_ok_and(|path| path == config))
}

pub(crate) fn report(found: &[Diagnostic], output: Output) -> Result<(), Failure> {
    let errors = found.iter().filter(|diagnostic| diagnostic.is_error()).count();
    let shown = output.diagnostics(found);
    let count = |number, noun| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
    note(format!("{}, {}", count(errors, "error"), count(found.len() - errors, "warning")));
    if errors > 0 { Err(Failure::Reported) } else { shown }
}

pub(crate) async fn lock(host: &Host, only_check: bool, output: Output) -> Result<(), Failure> {
    let found = with_progress(host, host.lock(!only_check)).await?;
    let (failures, changes): (Vec<_>, Vec<_>) =
        found.iter().cloned().partition(Diagnostic::is_error);
    if output.json {
        output.value(&found)?;
    } else {
        failures.iter().for_each(diagnose);
        let lines = changes.iter().map(|change| {
            format!("{}: {}\n", change.file.clone().unwrap_or_default().display(), change.message)
        });
        output.text(&lines.collect::<String>())?;
    }
    crate::tool::note_unapproved(host);
    note(match (changes.is_empty(), only_check) {
        (true, _) if !failures.is_empty() => "the other servers have not changed",
        (true, _) if host.bridge().list().is_empty() => "there are no outside servers to lock",
        (true, _) => "nothing has changed",
        (false, true) => "the lock is out of date; review the changes, then run `toolbind lock`",
        (false, false) => "the changes are recorded",
    });
    if failures.is_empty() && (changes.is_empty() || !only_check) {
        Ok(())
    } else {
        Err(Failure::Reported)
    }
}
