//! `check` and `lock`.

use std::path::{Path, PathBuf};

use toolbind::bridge::{Config, Origin};
use toolbind::host::Admission;
use toolbind::text::quoted;
use toolbind::{Diagnostic, Host, SkillStore};

use crate::aim::{Aim, is_same};
use crate::output::{Failure, Output, diagnose, note};
use crate::terminal::with_progress;

pub(crate) async fn run(
    host: &Host,
    aim: &Aim,
    connect: bool,
    output: Output,
) -> Result<(), Failure> {
    let (plan, mut found) = (host.plan(), Vec::new());
    for (server, admission) in plan.servers.iter().filter(|_| connect) {
        let mut owners = plan
            .plugins
            .iter()
            .filter(|it| it.server_files.contains(&server.file));
        let is_untrusted = server.origin == Origin::Plugin
            && owners.any(|owner| {
                aim.untrusted_plugins
                    .iter()
                    .any(|it| is_same(it, &owner.root))
            });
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
    let empty = aim
        .skill_folders
        .iter()
        .filter(|path| holds_nothing(host, path));
    found.extend(empty.map(|path| Diagnostic::error("nothing-found", message).in_file(path)));
    report(&found, output)
}

/// A check that was pointed at the wrong folder must not pass.
fn holds_nothing(host: &Host, path: &Path) -> bool {
    let mut store = SkillStore::empty(host.registry());
    store.load(path);
    store.skills().next().is_none() && store.diagnostics().is_empty()
}

pub(crate) fn report(found: &[Diagnostic], output: Output) -> Result<(), Failure> {
    let errors = found
        .iter()
        .filter(|diagnostic| diagnostic.is_error())
        .count();
    let shown = output.diagnostics(found);
    let count = |number, noun| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
    note(format!(
        "{}, {}",
        count(errors, "error"),
        count(found.len() - errors, "warning")
    ));
    if errors > 0 {
        Err(Failure::Reported)
    } else {
        shown
    }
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
            format!(
                "{}: {}\n",
                change.file.clone().unwrap_or_default().display(),
                change.message
            )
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
