//! An immutable snapshot of the registry's servers and tools.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, RwLock};

use foldhash::HashMap;

use crate::policy::Standing;
use crate::spellings::{Alias, Spellings};
use crate::text::quoted;
use crate::{BoxFuture, Cancellation, Decision, Diagnostic, Effect, Meaning, Rule, Tool};

pub(crate) type Starter = Arc<dyn Fn() -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

/// A server and its tools.
#[derive(Clone)]
#[non_exhaustive]
pub struct ServerRecord {
    /// The server's name.
    pub name: String,
    /// The plugin that brought it.
    pub package: Option<String>,
    /// What its plugin calls it, where another server has that name.
    pub original_name: Option<String>,
    /// Whether `allow` rules apply. A project's server does not inherit those of the one it replaces.
    pub takes_allow_rules: bool,
    pub(crate) tools: Vec<Arc<Tool>>,
    pub(crate) starter: Option<Starter>,
}

impl ServerRecord {
    /// A server that has no tools yet.
    pub fn new(name: &str, package: Option<&str>) -> Self {
        Self {
            name: name.into(),
            package: package.map(Into::into),
            original_name: None,
            takes_allow_rules: true,
            tools: Vec::new(),
            starter: None,
        }
    }

    /// Says that the tools are not known until `start` has run and set the server again.
    /// A call that names the server runs it.
    pub fn pending(
        self,
        start: impl Fn() -> BoxFuture<'static, Result<(), String>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            starter: Some(Arc::new(start)),
            ..self
        }
    }

    /// Whether the server's tools are known.
    pub fn is_listed(&self) -> bool {
        self.starter.is_none()
    }

    /// Its tools, denied ones too, sorted by callable name.
    pub fn tools(&self) -> &[Arc<Tool>] {
        &self.tools
    }
}

/// What a catalog is made from.
#[derive(Clone, Default)]
pub(crate) struct Parts {
    pub(crate) servers: BTreeMap<String, ServerRecord>,
    pub(crate) aliases: Vec<Alias>,
    pub(crate) rules: Vec<Rule>,
}

impl Parts {
    /// Adds tools to their servers. One whose name is taken is left out and reported.
    pub(crate) fn admit(&mut self, tools: impl IntoIterator<Item = Tool>) -> Vec<Diagnostic> {
        let mut tools: Vec<_> = tools.into_iter().collect();
        for tool in &mut tools {
            let name = &tool.binding.server;
            if !self.servers.contains_key(name) {
                self.servers
                    .insert(name.clone(), ServerRecord::new(name, None));
            }
            if tool.binding.package.is_none() {
                tool.binding.package.clone_from(&self.servers[name].package);
            }
        }
        let tools: Vec<_> = tools.into_iter().map(Arc::new).collect();
        let present: Vec<_> = self
            .servers
            .values()
            .flat_map(|server| server.tools.clone())
            .collect();
        // Only a server called `plugin_…` can have a callable name that looks like an alias.
        let aliases_matter = self.servers.keys().any(|name| name.contains("plugin_"));
        let mut owners: HashMap<&str, &Tool> = HashMap::default();
        let mut aliased: HashMap<String, &Tool> = HashMap::default();
        let mut clashes = Vec::new();
        for (index, tool) in present.iter().chain(&tools).enumerate() {
            let binding = &tool.binding;
            let names = [&*binding.callable_name, &*binding.capability_id];
            let alias = aliases_matter.then(|| binding.package_alias()).flatten();
            let taken = names
                .into_iter()
                .chain(alias.as_deref())
                .find_map(|name| Some((name, *owners.get(name)?)));
            if let Some((name, owner)) = taken.or_else(|| Some((names[0], *aliased.get(names[0])?)))
            {
                let (new, old) = (quoted(&binding.path()), quoted(&owner.binding.path()));
                let message = format!(
                    "the tool {new} was left out: the name {} belongs to {old}",
                    quoted(name)
                );
                clashes.push(Diagnostic::error("name-clash", message));
                continue;
            }
            owners.extend(names.map(|name| (name, &**tool)));
            aliased.extend(alias.map(|alias| (alias, &**tool)));
            if let Some(server) = self
                .servers
                .get_mut(&binding.server)
                .filter(|_| index >= present.len())
            {
                server.tools.push(tool.clone());
            }
        }
        for server in self.servers.values_mut() {
            server
                .tools
                .sort_by(|a, b| a.binding.callable_name.cmp(&b.binding.callable_name));
        }
        clashes
    }
}

/// The servers and tools of a registry at one moment. Readers never wait for a change.
pub struct Catalog {
    pub(crate) parts: Parts,
    /// Every tool by callable name, with what the rules say about it.
    pub(crate) slots: HashMap<Box<str>, Arc<Slot>>,
    /// Other spellings that calls have used.
    resolved: RwLock<HashMap<Box<str>, Arc<Slot>>>,
    spellings: OnceLock<Spellings>,
    pub(crate) replaced: Cancellation,
}

#[derive(Clone)]
pub(crate) struct Slot {
    pub(crate) tool: Arc<Tool>,
    pub(crate) standing: Standing,
}

impl Catalog {
    pub(crate) fn new(parts: Parts) -> Self {
        let slot = |tool: &Arc<Tool>| Slot {
            tool: tool.clone(),
            standing: Standing::default(),
        };
        let tools = parts.servers.values().flat_map(|server| &server.tools);
        let slots = tools
            .map(|tool| {
                (
                    tool.binding.callable_name.as_str().into(),
                    slot(tool).into(),
                )
            })
            .collect();
        let mut catalog = Self {
            parts,
            slots,
            resolved: RwLock::default(),
            spellings: OnceLock::new(),
            replaced: Cancellation::default(),
        };
        for rule in catalog.parts.rules.clone().into_iter().map(Arc::new) {
            for tool in catalog
                .covered_by(&rule)
                .into_iter()
                .cloned()
                .collect::<Vec<_>>()
            {
                if let Some(slot) = catalog.slots.get_mut(&*tool.binding.callable_name) {
                    Arc::make_mut(slot).standing.add(&rule);
                }
            }
        }
        catalog
    }

    /// The tool that a reference means. A spelling is worked out once.
    pub(crate) fn slot(&self, reference: &str) -> Option<Arc<Slot>> {
        const MAX_REMEMBERED: usize = 4096;
        let known = self.slots.get(reference).cloned();
        known
            .or_else(|| self.resolved.read().ok()?.get(reference).cloned())
            .or_else(|| {
                let Meaning::Tool { tool, .. } = self.interpret(reference, None) else {
                    return None;
                };
                let slot = self.slots.get(&*tool.binding.callable_name)?;
                if let Some(mut resolved) = self
                    .resolved
                    .write()
                    .ok()
                    .filter(|it| it.len() < MAX_REMEMBERED)
                {
                    resolved.insert(reference.into(), slot.clone());
                }
                Some(slot.clone())
            })
    }

    /// The tools that may be shown to a model, sorted by callable name. Denied ones are left out.
    pub fn tools(&self) -> Vec<&Arc<Tool>> {
        let mut tools: Vec<_> = self
            .all_tools()
            .filter(|tool| !self.is_denied(tool))
            .collect();
        tools.sort_by(|a, b| a.binding.callable_name.cmp(&b.binding.callable_name));
        tools
    }

    pub(crate) fn all_tools(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.servers().flat_map(ServerRecord::tools)
    }

    /// The servers, sorted by name.
    pub fn servers(&self) -> impl Iterator<Item = &ServerRecord> {
        self.parts.servers.values()
    }

    /// The server of exactly this name.
    pub fn server(&self, name: &str) -> Option<&ServerRecord> {
        self.parts.servers.get(name)
    }

    /// What happens to a call of this tool, leaving aside its arguments and context.
    pub fn decision(&self, tool: &Tool) -> Decision {
        let standing = self
            .slots
            .get(&*tool.binding.callable_name)
            .map(|slot| &slot.standing);
        standing.unwrap_or(&Standing::default()).decision(tool)
    }

    /// Whether a rule forbids every call of this tool.
    pub fn is_denied(&self, tool: &Tool) -> bool {
        !self.parts.rules.is_empty() && self.decision(tool).effect == Effect::Deny
    }

    /// Waits until the registry has a newer snapshot.
    pub fn replaced(&self) -> impl Future<Output = ()> + use<> {
        let replaced = self.replaced.clone();
        async move { replaced.cancelled().await }
    }

    pub(crate) fn spellings(&self) -> &Spellings {
        self.spellings.get_or_init(|| Spellings::new(&self.parts))
    }
}
