//! A catalog never changes. The registry replaces it whole.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock, RwLock};

use serde_json::Value;

use super::contents::Contents;
use super::rule_table::{LoneTool, ToolsByName, attach, tools_by_name};
use crate::diagnostic::Diagnostic;
use crate::lookup::{Lookup, ServerRecord, Spellings};
use crate::outside::Offering;
use crate::policy::{Decision, ToolWithRules};
use crate::rule::{Effect, Rule};
use crate::sync::Signal;
use crate::tool::Tool;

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
    /// Built on first use. While servers start, most catalogs are replaced before that.
    by_callable_name: OnceLock<ToolsByName>,
    /// A cache of the other spellings that calls have used.
    pub(super) by_spelling: RwLock<ToolsByName>,
    /// Built when a reference or a rule first needs them.
    spellings: OnceLock<Spellings>,
    /// A gateway asks for them twice a second.
    pub(super) idle_rules: OnceLock<Vec<Diagnostic>>,
    offerings: OnceLock<BTreeMap<String, Arc<Offering>>>,
    pub(crate) replaced: Signal,
}

impl Catalog {
    pub(crate) fn new(contents: Contents) -> Self {
        Self {
            contents,
            by_callable_name: OnceLock::new(),
            by_spelling: RwLock::default(),
            spellings: OnceLock::new(),
            idle_rules: OnceLock::new(),
            offerings: OnceLock::new(),
            replaced: Signal::default(),
        }
    }

    /// Each tool with its rules, so that a call has only to look them up.
    #[inline]
    pub(crate) fn by_callable_name(&self) -> &ToolsByName {
        self.by_callable_name.get_or_init(|| {
            let mut tools = tools_by_name(&self.contents.servers);
            for rule in self.contents.rules() {
                attach(rule, self.lookup(), &mut tools);
            }
            tools
        })
    }

    /// The rules of a tool that is in no catalog, such as a builtin one.
    pub(crate) fn rules_of_builtin(&self, tool: Arc<Tool>) -> ToolWithRules {
        let mut target = ToolWithRules::new(tool);
        if self.has_rules() {
            self.add_rules(self.contents.rules(), &mut target);
        }
        target
    }

    pub(crate) fn add_rules<'a>(
        &self,
        rules: impl Iterator<Item = &'a Rule>,
        target: &mut ToolWithRules,
    ) {
        LoneTool::new(target.tool.clone(), self.contents.aliases()).attach(rules, target);
    }

    fn has_rules(&self) -> bool {
        self.contents.rules().next().is_some()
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
        if tool.is_builtin() {
            let target = self.rules_of_builtin(Arc::new(tool.stand_in()));
            return target.decision_for_any_call();
        }
        match self.by_callable_name().get(&*tool.binding.callable_name) {
            Some(known) => known.decision_for_any_call(),
            None => Decision::without_rules(tool),
        }
    }

    /// Whether a rule forbids every call of this tool.
    pub fn is_denied(&self, tool: &Tool) -> bool {
        self.has_rules() && self.decision(tool).effect == Effect::Deny
    }

    /// Whether a rule forbids every tool that this server has or could have.
    #[doc(hidden)]
    pub fn denies_server(&self, server: &ServerRecord) -> bool {
        if !self.has_rules() {
            return false;
        }
        // Only a rule for any name at all can match this one.
        let mut unnamed = Tool::from_fn(&server.name, "\u{a4}", Value::Null, |_, _| Ok(()));
        unnamed.binding.package.clone_from(&server.package);
        let mut target = ToolWithRules::new(Arc::new(unnamed));
        let lone = LoneTool::of(server.clone(), target.tool.clone(), self.contents.aliases());
        lone.attach(self.contents.rules(), &mut target);
        target.decision_for_any_call().effect == Effect::Deny
    }

    /// What outside servers have besides tools. One that is denied outright offers nothing.
    #[doc(hidden)]
    pub fn offerings(&self) -> &BTreeMap<String, Arc<Offering>> {
        self.offerings.get_or_init(|| {
            let mut offerings = BTreeMap::new();
            for server in self.servers() {
                if let Some(offering) = &server.offering
                    && !self.denies_server(server)
                {
                    offerings.insert(server.name.clone(), offering.clone());
                }
            }
            offerings
        })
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
