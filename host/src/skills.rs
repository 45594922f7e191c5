//! Which skills a host loads.

use toolbind_files::FileError;
use toolbind_registry::Registry;
use toolbind_skills::{Scope, SkillStore};

use crate::config::PROJECT_VARIABLE;
use crate::plan::Plan;
use crate::project::{folders_up_from, is_same_file};
use crate::sources::{Purpose, Sources};
use crate::trust::Approvals;

/// Of two skills with one name, the store keeps the one with the earlier [`Scope`].
pub(crate) fn load(
    registry: &Registry,
    plan: &Plan,
    sources: &Sources,
) -> Result<SkillStore, FileError> {
    let mut store = if sources.only_named_skills {
        SkillStore::empty(registry)
    } else {
        SkillStore::new(registry)
    };
    store.set_variable(
        PROJECT_VARIABLE,
        &sources.project_folder().to_string_lossy(),
    );
    for root in &sources.skills {
        store.load(root);
    }
    for plugin in &plan.plugins {
        if !plan.disables(&plugin.name) {
            store.load_plugin(plugin.as_ref());
        }
    }
    let plugins: Vec<_> = plan.plugins.iter().map(|plugin| &*plugin.root).collect();
    for path in &sources.checked.repositories {
        store.load_repository(path, &plugins);
    }
    // What lies in a user's home is not for a server's clients.
    if sources.only_named_skills || sources.purpose == Purpose::Serve {
        return Ok(store);
    }

    let home = &sources.folders.home;
    let mut approvals = Vec::new();
    for folder in folders_up_from(&sources.project) {
        if !is_same_file(&folder, home) {
            store.load_standard(&folder, Scope::Project);
            approvals.push((Approvals::load(&sources.folders, &folder)?, folder));
        }
    }
    store.load_standard(home, Scope::User);
    store.approve(|skill| {
        let mut above = approvals
            .iter()
            .filter(|(_, it)| skill.path().starts_with(it));
        above.any(|(approved, _)| approved.covers_skill(skill))
    });
    Ok(store)
}
