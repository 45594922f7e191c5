//! What this server offers from the registry's catalog, and under which names.

mod skills;
mod tools;

use std::sync::{Arc, Mutex, OnceLock};

use toolbind_registry::{Catalog, McpBinding, Registry, Tool, ToolNaming, lock};
use toolbind_skills::SkillStore;

pub(crate) use self::skills::{ServedSkills, skill_uri};
pub(crate) use self::tools::ListedTools;

/// Chooses the tools that are listed.
pub(crate) type Selection = Box<dyn Fn() -> Vec<Arc<Tool>> + Send + Sync>;

/// Where the served skills come from.
#[derive(Clone)]
pub(crate) enum SkillSource {
    Fixed(Arc<SkillStore>),
    Changing(Arc<dyn Fn() -> Arc<SkillStore> + Send + Sync>),
}

impl SkillSource {
    pub(crate) fn current(&self) -> Arc<SkillStore> {
        match self {
            Self::Fixed(store) => store.clone(),
            Self::Changing(current) => current(),
        }
    }

    /// Whether the skills that are offered can change with the catalog.
    pub(crate) fn can_change(&self) -> bool {
        matches!(self, Self::Changing(_)) || has_requirements(&self.current())
    }
}

/// A skill with `requires` is offered only while the catalog meets them.
pub(crate) fn has_requirements(store: &SkillStore) -> bool {
    store.skills().any(|skill| !skill.requires().is_empty())
}

/// The offer for one catalog.
pub(crate) struct Listing {
    catalog: Arc<Catalog>,
    pub(crate) tools: ListedTools,
    pub(crate) store: Arc<SkillStore>,
    skills: OnceLock<ServedSkills>,
}

impl Listing {
    pub(crate) fn skills(&self) -> &ServedSkills {
        self.skills
            .get_or_init(|| ServedSkills::new(self.store.clone()))
    }

    /// The names that served skills are bound to.
    pub(crate) fn naming_in_skills(&self) -> impl Fn(&McpBinding) -> Option<String> {
        |tool| self.tools.name_in_skills(tool)
    }
}

/// Keeps the listing of the latest catalog.
pub(crate) struct Lister {
    naming: Arc<ToolNaming<'static>>,
    selection: Option<Selection>,
    latest: Mutex<Option<Arc<Listing>>>,
}

impl Lister {
    pub(crate) fn new(naming: Arc<ToolNaming<'static>>, selection: Option<Selection>) -> Self {
        Self {
            naming,
            selection,
            latest: Mutex::default(),
        }
    }

    pub(crate) fn listing_of(&self, registry: &Registry, skills: &SkillSource) -> Arc<Listing> {
        let mut latest = lock(&self.latest);
        let catalog = registry.catalog();
        if let Some(listing) = &*latest
            && Arc::ptr_eq(&listing.catalog, &catalog)
        {
            return listing.clone();
        }
        let chosen = match &self.selection {
            Some(select) => select(),
            None => catalog.tools().into_iter().cloned().collect(),
        };
        let previous = latest.as_ref().map(|listing| &listing.tools);
        let listing = Listing {
            catalog,
            tools: ListedTools::new(chosen, self.naming.clone(), previous),
            store: skills.current(),
            skills: OnceLock::new(),
        };
        latest.insert(Arc::new(listing)).clone()
    }
}
