//! What this server offers from the registry's catalog, and under which names.

mod instructions;
mod names;
mod outside;
mod skills;
mod tools;
mod uris;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};

use toolbind_reference::AgentHost;
use toolbind_registry::json::Object;
use toolbind_registry::{ACTIVATE_SKILL, Catalog, HostView, Registry, Tool, ToolNaming, lock};
use toolbind_skills::SkillStore;
use toolbind_wire::meta;

pub(crate) use self::instructions::Introduction;
pub(crate) use self::names::{BareNames, UsualNames};
use self::outside::OutsidePrompt;
pub(crate) use self::skills::{ServedSkills, skill_uri};
pub(crate) use self::tools::ListedTools;
use self::uris::Apps;
pub(crate) use self::uris::{qualified, unqualified};

/// Chooses the tools that are listed.
pub(crate) type Selection = Box<dyn Fn() -> Vec<Arc<Tool>> + Send + Sync>;

/// Where the served skills come from.
#[derive(Clone)]
pub(crate) enum SkillSource {
    Fixed(Arc<SkillStore>),
    Changing(Arc<dyn Fn() -> Arc<SkillStore> + Send + Sync>),
}

impl SkillSource {
    /// The embedded skills, and those of outside servers as they come and go.
    pub(crate) fn of(registry: &Registry) -> Self {
        let store = Arc::new(SkillStore::new(registry));
        if !registry.frontage().has_bridge() {
            return Self::Fixed(store);
        }
        let registry = registry.clone();
        let latest = Mutex::new(store);
        Self::Changing(Arc::new(move || {
            let mut latest = lock(&latest);
            if latest.is_outdated() {
                *latest = Arc::new(SkillStore::new(&registry));
            }
            latest.clone()
        }))
    }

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
    pub(crate) catalog: Arc<Catalog>,
    naming: Arc<ToolNaming<'static>>,
    known_as: Option<Arc<str>>,
    pub(crate) tools: ListedTools,
    pub(crate) store: Arc<SkillStore>,
    skills: OnceLock<ServedSkills>,
    prompts: OnceLock<BTreeMap<String, OutsidePrompt>>,
    apps: OnceLock<Apps>,
}

impl Listing {
    pub(crate) fn skills(&self) -> &ServedSkills {
        self.skills
            .get_or_init(|| ServedSkills::new(self.store.clone()))
    }

    /// By their listed names. A skill of that name goes first.
    pub(crate) fn outside_prompts(&self) -> &BTreeMap<String, OutsidePrompt> {
        self.prompts.get_or_init(|| {
            let mut prompts = outside::prompts(&self.catalog, &*self.naming);
            for skill in self.store.skills() {
                prompts.remove(skill.name());
            }
            prompts
        })
    }

    pub(crate) fn outside_prompt(&self, name: &str) -> Option<&OutsidePrompt> {
        self.outside_prompts().get(name)
    }

    pub(crate) fn apps(&self) -> &Apps {
        self.apps.get_or_init(|| Apps::of(&self.catalog))
    }

    /// The `tools` array of `tools/list`.
    pub(crate) fn tools_json(&self) -> &[u8] {
        self.tools.json(self.apps())
    }

    /// The `_meta` of that list, by which a gateway finds out that it is behind us.
    pub(crate) fn tools_meta(&self, own_id: &String) -> Object {
        let offerings = self.catalog.offerings().values();
        let mut ids: BTreeSet<_> = offerings.flat_map(|it| &it.gateways).collect();
        if self.catalog.offerings().is_empty() {
            return Object::default();
        }
        ids.insert(own_id);
        Object::default().with(meta::GATEWAYS, ids)
    }

    /// What the model of this host calls the tools.
    pub(crate) fn view_from(self: &Arc<Self>, host: Option<&'static AgentHost>) -> HostView {
        let listing = self.clone();
        let tested_host = host.filter(|host| host.is_tested);
        HostView {
            known: tested_host.zip(self.known_as.clone()),
            listed: Arc::new(move |tool| listing.tools.how_listed(tool)),
        }
    }
}

/// Keeps the listing of the latest catalog.
pub(crate) struct Lister {
    pub(crate) registry: Registry,
    pub(crate) skills: SkillSource,
    pub(crate) naming: Arc<ToolNaming<'static>>,
    pub(crate) selection: Option<Selection>,
    pub(crate) lists_skill_tools: bool,
    /// The name under which hosts know this server.
    pub(crate) known_as: Option<Arc<str>>,
    /// The broker through which a client reaches the servers that came too late for it.
    pub(crate) spare_broker: Option<Arc<Tool>>,
    pub(crate) late_servers: Mutex<BTreeSet<String>>,
    pub(crate) latest: Mutex<Option<Arc<Listing>>>,
}

impl Lister {
    /// For a client that lists only once. The tools that are not known now stay
    /// behind the broker, since it could never call them by their names.
    pub(crate) fn settle(&self) {
        let catalog = self.registry.catalog();
        let late = catalog.servers().filter(|server| !server.is_listed());
        let late: BTreeSet<_> = late.map(|server| server.name.clone()).collect();
        let mut latest = lock(&self.latest);
        let mut known = lock(&self.late_servers);
        if *known != late {
            *known = late;
            *latest = None;
        }
    }

    fn chosen_tools(&self, catalog: &Catalog) -> Vec<Arc<Tool>> {
        let mut chosen = match &self.selection {
            Some(select) => select(),
            None => catalog.tools().into_iter().cloned().collect(),
        };
        let late = lock(&self.late_servers);
        if let Some(broker) = &self.spare_broker
            && !late.is_empty()
            && !catalog.is_denied(broker)
        {
            chosen.retain(|tool| tool.is_builtin() || !late.contains(&tool.binding().server));
            chosen.push(broker.clone());
        }
        chosen
    }

    pub(crate) fn listing(&self) -> Arc<Listing> {
        let mut latest = lock(&self.latest);
        let catalog = self.registry.catalog();
        if let Some(listing) = &*latest
            && Arc::ptr_eq(&listing.catalog, &catalog)
        {
            return listing.clone();
        }
        let chosen = self.chosen_tools(&catalog);
        let previous = latest.as_ref().map(|listing| &listing.tools);
        let mut tools = ListedTools::new(chosen, self.naming.clone(), previous);
        let store = self.skills.current();
        for mut tool in store.tools() {
            if tool.binding().raw_name == ACTIVATE_SKILL {
                let description = instructions::with_skills(tool.description(), &store);
                tool = tool.with_description(&description);
            }
            if self.lists_skill_tools && !catalog.is_denied(&tool) {
                tools.add_unless_taken(tool);
            }
        }
        let listing = Listing {
            catalog,
            naming: self.naming.clone(),
            known_as: self.known_as.clone(),
            tools,
            store,
            skills: OnceLock::new(),
            prompts: OnceLock::new(),
            apps: OnceLock::new(),
        };
        latest.insert(Arc::new(listing)).clone()
    }
}
