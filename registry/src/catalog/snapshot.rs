//! A catalog never changes. The registry replaces it whole.

use std::fmt;
use std::sync::{Arc, OnceLock, RwLock};

use foldhash::{HashMap, HashMapExt};

use super::contents::Contents;
use crate::lookup::{Lookup, ServerRecord, Spellings};
use crate::policy::{Decision, Effect, ToolWithRules};
use crate::sync::Signal;
use crate::tool::Tool;

pub(super) type ToolsByName = HashMap<Box<str>, Arc<ToolWithRules>>;

/// The servers and tools of a registry at one moment. Readers never wait for a change.
///
/// ```
/// let registry = toolbind::Registry::new(toolbind::link![wordcount, date])?;
/// let catalog = registry.catalog();
/// let names: Vec<_> = catalog.tools().iter().map(|tool| tool.binding().path()).collect();
/// assert_eq!(names, ["date/current_date", "wordcount/word_count"]);
/// # Ok::<(), toolbind::RegistryError>(())
/// ```
pub struct Catalog {
    pub(crate) contents: Contents,
    pub(crate) by_callable_name: ToolsByName,
    /// A cache of the other spellings that calls have used.
    pub(super) by_spelling: RwLock<ToolsByName>,
    /// Built when a reference or a rule first needs them.
    spellings: OnceLock<Spellings>,
    pub(crate) replaced: Signal,
}

impl Catalog {
    pub(crate) fn new(contents: Contents) -> Self {
        let mut catalog = Self {
            contents,
            by_callable_name: HashMap::default(),
            by_spelling: RwLock::default(),
            spellings: OnceLock::new(),
            replaced: Signal::default(),
        };
        catalog.by_callable_name = catalog.attach_rules();
        catalog
    }

    /// Works out each tool's rules once, so that a call has only to look them up.
    fn attach_rules(&self) -> ToolsByName {
        let mut tools = ToolsByName::with_capacity(self.all_tools().count());
        for tool in self.all_tools() {
            tools.insert(
                tool.binding.callable_name.as_str().into(),
                ToolWithRules::new(tool),
            );
        }
        for rule in self.contents.rules() {
            let shared = Arc::new(rule.clone());
            for tool in self.lookup().covered_by(rule) {
                if let Some(covered) = tools.get_mut(&*tool.binding.callable_name) {
                    Arc::make_mut(covered).add(&shared);
                }
            }
        }
        tools
    }

    /// The tools that may be shown to a model, sorted by callable name. Denied
    /// ones are left out.
    pub fn tools(&self) -> Vec<&Arc<Tool>> {
        let mut tools: Vec<_> = self.unsorted_tools().collect();
        tools.sort_by(|a, b| a.binding.callable_name.cmp(&b.binding.callable_name));
        tools
    }

    /// The same as [`tools`](Self::tools), server by server.
    #[doc(hidden)]
    pub fn unsorted_tools(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.all_tools().filter(|tool| !self.is_denied(tool))
    }

    fn all_tools(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.servers().flat_map(ServerRecord::tools)
    }

    /// The servers, sorted by name.
    pub fn servers(&self) -> impl Iterator<Item = &ServerRecord> {
        self.contents.servers.values()
    }

    /// The server of exactly this name.
    pub fn server(&self, name: &str) -> Option<&ServerRecord> {
        self.contents.servers.get(name)
    }

    /// What happens to a call of this tool, leaving aside its arguments and context.
    pub fn decision(&self, tool: &Tool) -> Decision {
        match self.by_callable_name.get(&*tool.binding.callable_name) {
            Some(known) => known.decision_for_any_call(),
            None => Decision::without_rules(tool),
        }
    }

    /// Whether a rule forbids every call of this tool.
    pub fn is_denied(&self, tool: &Tool) -> bool {
        let has_rules = self.contents.rules().next().is_some();
        has_rules && self.decision(tool).effect == Effect::Deny
    }

    /// Waits until the registry has a newer catalog.
    pub fn replaced(&self) -> impl Future<Output = ()> + use<> {
        let replaced = self.replaced.clone();
        async move { replaced.raised().await }
    }

    /// Finds what references mean, in more detail than `resolve` gives.
    #[doc(hidden)]
    pub fn lookup(&self) -> Lookup<'_> {
        let servers = &self.contents.servers;
        let spellings = self
            .spellings
            .get_or_init(|| Spellings::new(servers, self.contents.aliases()));
        Lookup { servers, spellings }
    }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.servers()).finish()
    }
}
