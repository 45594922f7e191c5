//! Which skills a host loads.

use toolbind_files::FileError;
use toolbind_registry::Registry;
use toolbind_skills::{Scope, SkillStore};

use crate::config::PROJECT_VARIABLE;
use crate::plan::Plan;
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
    store.set_variable(PROJECT_VARIABLE, &sources.project.to_string_lossy());
    for root in &sources.skills {
        store.load(root);
    }
    for plugin in &plan.plugins {
        if !plan.disables(&plugin.name) {
            store.load_plugin(plugin.as_ref());
        }
    }
    // What lies in a user's home is not for a server's clients.
    if sources.only_named_skills || sources.purpose == Purpose::Serve {
        return Ok(store);
    }

    let home = &sources.folders.home;
    if sources.project.canonicalize().ok() != home.canonicalize().ok() {
        store.load_standard(&sources.project, Scope::Project);
    }
    store.load_standard(home, Scope::User);
    let approvals = Approvals::load(sources)?;
    store.approve(|skill| approvals.covers_skill(skill));
    Ok(store)
}
