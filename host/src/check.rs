//! What `check` and `lock --check` find in a plan.

use std::path::Path;

use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic, Registry};
use toolbind_skills::SkillStore;

use crate::config::{EntryError, Owner};
use crate::plan::Plan;
use crate::project::is_same_file;
use crate::sources::Sources;
use crate::trust::{self, Admission};

/// Most are warnings: a variable that is unset here may be set where the server runs.
pub(crate) fn unusable_servers(plan: &Plan) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for server in &plan.servers {
        if matches!(
            server.admission,
            Admission::Admitted | Admission::Unapproved
        ) && let Some(problem) = server.entry.problem()
        {
            let name = quoted(&server.name);
            let message = format!("the server {name} cannot be used: {problem}");
            let finding = match problem {
                EntryError::UnreadRestriction { .. } => {
                    Diagnostic::error(Code::UnusableServer, message)
                }
                _ => Diagnostic::warning(Code::UnusableServer, message),
            };
            found.push(finding.in_file(&server.entry.file));
        }
    }
    found
}

/// The servers of a plugin that is checked, but that no one has named.
pub(crate) fn untrusted_servers(plan: &Plan) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for server in plan.admitted().filter(|server| !server.may_start) {
        let name = quoted(&server.name);
        let message = format!("the server {name} was not started; trust it with `--plugin-dir .`");
        let warning = Diagnostic::warning(Code::UnapprovedServer, message);
        found.push(warning.in_file(&server.entry.file));
    }
    found
}

/// A fresh clone has no approvals, and a check that compared nothing must not pass.
pub(crate) fn unapproved_servers(plan: &Plan) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for server in plan.servers_that_are(Admission::Unapproved) {
        let message = format!(
            "the server {} was not checked; approve it, or trust the file with \
             `--config .mcp.json`",
            quoted(&server.name)
        );
        let error = Diagnostic::error(Code::UnapprovedServer, message);
        found.push(error.in_file(&server.entry.file));
    }
    found
}

/// What is wrong with the paths that `check` was given, and that the plan does not cover.
pub(crate) fn named_paths(registry: &Registry, plan: &Plan, sources: &Sources) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for path in &sources.checked.project_configs {
        if plan.configs.iter().any(|it| is_same_file(&it.path, path)) {
            continue;
        }
        match trust::read_config(path, Owner::Project) {
            Ok(Some(config)) => found.extend(config.diagnostics),
            Ok(None) => {}
            Err(error) => found.push(error.into()),
        }
    }
    // A check that was pointed at the wrong folder must not pass.
    for folder in &sources.checked.skill_folders {
        if holds_no_skill(registry, folder) {
            let message = "there is no skill, plugin or config here to check";
            found.push(Diagnostic::error(Code::NothingFound, message).in_file(folder));
        }
    }
    found
}

fn holds_no_skill(registry: &Registry, folder: &Path) -> bool {
    let mut store = SkillStore::empty(registry);
    store.load_repository(folder, &[]);
    store.skills().next().is_none()
        && store.exported_copies().is_empty()
        && store.diagnostics().is_empty()
}
