//! `check` and `lock`.

use std::path::{Path, PathBuf};

use toolbind::bridge::{Config, Origin};
use toolbind::host::{Admission, Purpose, Sources};
use toolbind::skills::PluginFolder;
use toolbind::text::quoted;
use toolbind::{Diagnostic, Host, SkillStore};

use crate::output::{Failure, Output, diagnose, note};
use crate::terminal::with_progress;

/// What the named paths need beyond being loaded.
#[derive(Default)]
pub(crate) struct Aim {
    /// Folders with no plugin and no config, which need a skill to be worth checking.
    skill_folders: Vec<PathBuf>,
    /// Projects' configs, which are read whether or not they are in use.
    project_configs: Vec<PathBuf>,
    /// Plugins that were found in the working folder, whose servers no one has approved.
    untrusted_plugins: Vec<PathBuf>,
}

/// Points the sources at the paths to check, each by what it is.
/// Naming the project, or its config, to check it does not make it trusted.
pub(crate) fn aim(sources: &mut Sources, paths: &[PathBuf]) -> Aim {
    let mut aim = Aim::default();
    let others = paths.iter().filter(|path| !is_same(path, &sources.project));
    let trusted: Vec<_> = sources.plugin_dirs.iter().chain(others).cloned().collect();
    sources.purpose = Purpose::Check;
    sources.only_named_skills = !paths.is_empty();
    for path in paths {
        let is_config = path.extension().is_some_and(|extension| {
            ["json", "jsonc", "yaml", "yml"].iter().any(|it| extension.eq_ignore_ascii_case(it))
        });
        if is_config && !path.is_dir() {
            let is_project = is_same(path, &sources.project.join(".mcp.json"));
            if is_project { &mut aim.project_configs } else { &mut sources.configs }
                .push(path.clone());
            continue;
        }
        let is_project = is_same(path, &sources.project);
        let plugins =
            if PluginFolder::has_manifest(path) || (PluginFolder::is_at(path) && !is_project) {
                vec![path.clone()]
            } else {
                // Plugins come first, so that their skills are not loaded a second time without them.
                let children = path.read_dir().into_iter().flatten().flatten().map(|it| it.path());
                let (plugins, others): (Vec<_>, Vec<_>) =
                    children.partition(|child| PluginFolder::is_at(child));
                let config = Some(path.join(".mcp.json")).filter(|config| config.exists());
                if path.is_dir() && plugins.is_empty() && config.is_none() {
                    aim.skill_folders.push(path.clone());
                }
                aim.project_configs.extend(config);
                let folders = others.into_iter().filter(|child| child.is_dir());
                sources.skills.extend(if plugins.is_empty() {
                    vec![path.clone()]
                } else {
                    folders.collect()
                });
                plugins
            };
        let is_untrusted = |plugin: &&PathBuf| {
            (is_project || is_same(plugin, &sources.project))
                && !trusted
                    .iter()
                    .any(|it| is_same(it, plugin) || (is_project && is_same(it, path)))
        };
        aim.untrusted_plugins.extend(plugins.iter().filter(is_untrusted).cloned());
        sources.plugin_dirs.extend(plugins);
    }
    sources.plugin_dirs.sort();
    aim
}

pub(crate) async fn run(
    host: &Host,
    aim: &Aim,
    connect: bool,
    output: Output,
) -> Result<(), Failure> {
    let (plan, mut found) = (host.plan(), Vec::new());
    for (server, admission) in plan.servers.iter().filter(|_| connect) {
        let mut owners = plan.plugins.iter().filter(|it| it.server_files.contains(&server.file));
        let is_untrusted = server.origin == Origin::Plugin
            && owners.any(|owner| aim.untrusted_plugins.iter().any(|it| is_same(it, &owner.root)));
        if is_untrusted && *admission == Admission::Admitted {
            host.bridge().forbid(&server.name);
            let name = quoted(&server.name);
            let message =
                format!("the server {name} was not started; trust it with `--plugin-dir .`");
            found.push(Diagnostic::warning("unapproved-server", message).in_file(&server.file));
        }
    }
    found.extend(with_progress(host, host.bridge().connect_where(|_| connect)).await);
    found.extend(host.check().unwrap_or_else(|problem| vec![problem]));
    let is_unread = |path: &&PathBuf| !plan.configs.iter().any(|it| is_same(&it.path, path));
    for path in aim.project_configs.iter().filter(is_unread) {
        match Config::read(path, Origin::Project) {
            Ok(config) => found.extend(config.into_iter().flat_map(|config| config.diagnostics)),
            Err(problem) => found.push(problem),
        }
    }
    let message = "there is no skill, plugin or config here to check";
    let empty = aim.skill_folders.iter().filter(|path| holds_nothing(host, path));
    found.extend(empty.map(|path| Diagnostic::error("nothing-found", message).in_file(path)));
    report(&found, output)
}

/// A check that was pointed at the wrong folder must not pass.
fn holds_nothing(host: &Host, path: &Path) -> bool {
    let mut store = SkillStore::empty(host.registry());
    store.load(path);
    store.skills().next().is_none() && store.diagnostics().is_empty()
}

fn is_same(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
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
