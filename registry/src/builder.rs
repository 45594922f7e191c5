//! Puts a registry together.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arc_swap::ArcSwap;

use crate::catalog::{Catalog, Contents, NameClash};
use crate::context::States;
use crate::diagnostic::{Code, Diagnostic};
use crate::link::{Entry, Linked};
use crate::lookup::{Alias, ServerRecord};
use crate::outside::Frontage;
use crate::policy::{Call, CallRecord, CodeRule, Decision, Hooks};
use crate::registry::{Registry, Shared};
use crate::result::{Result, ToolResult};
use crate::rule::{Effect, Rule};
use crate::text::did_you_mean;
use crate::tool::Tool;

/// Why a registry could not be built. It lists every problem at once.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", Vec::from_iter(.problems.iter().map(ToString::to_string)).join("\n"))]
#[non_exhaustive]
pub struct RegistryError {
    /// The problems. There is at least one.
    pub problems: Vec<BuildProblem>,
}

/// One problem of a [`RegistryError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildProblem {
    /// A tool takes a `State<T>` that was not given.
    #[error(
        "the tool `{tool}` needs the state `{state}`: \
         give it with `Registry::builder(link![…]).state(value)`"
    )]
    MissingState {
        /// The tool, as `server/tool`.
        tool: String,
        /// The type `T`.
        state: String,
    },
    /// Two tools have one name.
    #[error(transparent)]
    NameClash(NameClash),
    /// A rule names a tool that its linked server does not have.
    #[error("{rule} matches no tool{}", did_you_mean(.nearest))]
    IdleRule {
        /// The rule.
        rule: Rule,
        /// The callable names that come nearest.
        nearest: Vec<String>,
    },
}

// `main` prints an error with `Debug`, and that is where this one usually ends up.
impl fmt::Debug for RegistryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<RegistryError> for Diagnostic {
    fn from(error: RegistryError) -> Self {
        Self::error(Code::Registry, error)
    }
}

impl Registry {
    /// Builds a registry from the plugins in a `link![…]` list.
    pub fn new(linked: Linked) -> Result<Self, RegistryError> {
        Self::builder(linked).build()
    }

    /// Starts a registry that also has state, run-time tools, rules or hooks.
    pub fn builder(linked: Linked) -> Builder {
        linked.into()
    }
}

/// The settings of a [`Registry`]: state, run-time tools, rules and hooks.
///
/// ```
/// use std::time::Duration;
/// use toolbind::{Registry, link};
///
/// let registry = Registry::builder(link![wordcount, date])
///     .deny("date/current_date")
///     .after(|call, result| eprintln!("{:?}: {:?}", call.tool, result.failure_kind()))
///     .time_limit(Duration::from_secs(30))
///     .build()?;
/// assert_eq!(registry.catalog().tools().len(), 1);
/// # Ok::<(), toolbind::RegistryError>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Builder {
    linked: Linked,
    left_out: Vec<String>,
    tools: Vec<Tool>,
    contents: Contents,
    states: States,
    hooks: Hooks,
    time_limit: Option<Duration>,
    traces_arguments: bool,
}

impl From<Linked> for Builder {
    fn from(linked: Linked) -> Self {
        Self {
            linked,
            ..Self::default()
        }
    }
}

impl Builder {
    /// The plugins that the builder started from.
    pub fn linked(&self) -> Linked {
        self.linked
    }

    /// Leaves out the linked plugin that owns this server.
    pub fn without(mut self, server: &str) -> Self {
        self.left_out.push(server.into());
        self
    }

    /// Shares a value with each tool that takes a `State<T>`.
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.states.insert(value);
        self
    }

    /// Adds run-time tools.
    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.tools.extend(tools);
        self
    }

    /// Declares that references to the server `name` mean `server`.
    pub fn alias(mut self, name: &str, server: &str) -> Self {
        self.contents.code_aliases.push(Alias {
            name: name.into(),
            server: server.into(),
            is_trusted: true,
        });
        self
    }

    /// Declares an alias that finds tools, but through which no `allow` rule
    /// or grant permits any. A project's aliases are of this kind.
    pub fn untrusted_alias(mut self, name: &str, server: &str) -> Self {
        self.contents.code_aliases.push(Alias {
            name: name.into(),
            server: server.into(),
            is_trusted: false,
        });
        self
    }

    /// Lets the one tool, or the tools of the one server, that `pattern` names
    /// run without asking.
    pub fn allow(self, pattern: &str) -> Self {
        self.rules([Rule::new(Effect::Allow, pattern)])
    }

    /// Makes every tool that `pattern` could mean ask first.
    pub fn ask(self, pattern: &str) -> Self {
        self.rules([Rule::new(Effect::Ask, pattern)])
    }

    /// Refuses and hides every tool that `pattern` could mean.
    pub fn deny(self, pattern: &str) -> Self {
        self.rules([Rule::new(Effect::Deny, pattern)])
    }

    /// Adds written rules.
    pub fn rules(mut self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.contents.code_rules.extend(rules);
        self
    }

    /// Adds a rule in code. It sees the final arguments and the caller, and
    /// may abstain with `None`.
    pub fn rule(
        mut self,
        name: &str,
        rule: impl Fn(&Call) -> Option<Effect> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.rules.push(CodeRule {
            name: name.into(),
            decide: Box::new(rule),
        });
        self
    }

    /// Sets who answers an ask. Without an approver, the question goes to the
    /// call's client, or else the call is refused.
    pub fn approver<F>(
        mut self,
        approve: impl Fn(&Call, &Decision) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        self.hooks.approver = Some(Box::new(move |call, decision| {
            Box::pin(approve(call, decision))
        }));
        self
    }

    /// Runs before each permitted call. An error stops the call and becomes
    /// its result.
    pub fn before(mut self, hook: impl Fn(&Call) -> Result<()> + Send + Sync + 'static) -> Self {
        self.hooks.before.push(Box::new(hook));
        self
    }

    /// Runs after each call that started, and may change the result.
    pub fn after(mut self, hook: impl Fn(&Call, &mut ToolResult) + Send + Sync + 'static) -> Self {
        self.hooks.after.push(Box::new(hook));
        self
    }

    /// Hears of every call once it has ended: also of one that was denied, found
    /// no tool or was given up on. It should be quick, and must not panic.
    pub fn observe(mut self, observer: impl Fn(&CallRecord) + Send + Sync + 'static) -> Self {
        self.hooks.observers.push(Box::new(observer));
        self
    }

    /// Limits how long a tool may run, not counting the wait for approval.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    /// Records arguments in each call's `tracing` span. They may hold secrets.
    pub fn trace_arguments(mut self) -> Self {
        self.traces_arguments = true;
        self
    }

    /// Builds the registry. It fails if state is missing, two tools have one
    /// name, or a rule names a tool that its linked server does not have.
    pub fn build(mut self) -> Result<Registry, RegistryError> {
        let mut plugins = self.linked.plugins().to_vec();
        plugins.retain(|plugin| !self.left_out.iter().any(|server| server == plugin.server));
        for plugin in &plugins {
            let mut server = ServerRecord::own(plugin.server, Some(plugin.package));
            server.plugin = Some(plugin);
            self.contents.servers.insert(plugin.server.into(), server);
        }
        let mut entries: Vec<_> = inventory::iter::<Entry>()
            .filter(|entry| entry.plugin.is_among(&plugins))
            .collect();
        entries.sort_unstable_by_key(|entry| (entry.plugin.server, entry.name));

        let mut problems = missing_states(&entries, &self.states);
        let tools = entries.into_iter().map(Tool::linked).chain(self.tools);
        let clashes = self.contents.add_tools(tools);
        problems.extend(clashes.into_iter().map(BuildProblem::NameClash));
        let catalog = Catalog::new(self.contents);
        problems.extend(idle_rules(&catalog));
        if !problems.is_empty() {
            return Err(RegistryError { problems });
        }

        // The first call should not have to wait for this.
        catalog.by_callable_name();

        let has_states = !self.states.is_empty();
        Ok(Registry(Arc::new(Shared {
            linked: self.linked,
            plugins,
            catalog: ArcSwap::from_pointee(catalog),
            changing: Mutex::default(),
            states: has_states.then(|| Arc::new(self.states)),
            hooks: self.hooks,
            time_limit: self.time_limit,
            traces_arguments: self.traces_arguments,
            frontage: Arc::new(Frontage::new()),
        })))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("linked", &self.linked)
            .field("tools", &self.tools)
            .field("rules", &self.contents.code_rules)
            .finish_non_exhaustive()
    }
}

fn idle_rules(catalog: &Catalog) -> Vec<BuildProblem> {
    let mut problems = Vec::new();
    for rule in &catalog.contents.code_rules {
        if catalog.names_missing_linked_tool(rule) {
            problems.push(BuildProblem::IdleRule {
                nearest: catalog.nearest(rule.reference()),
                rule: rule.clone(),
            });
        }
    }
    problems
}

fn missing_states(entries: &[&Entry], states: &States) -> Vec<BuildProblem> {
    let mut problems = Vec::new();
    for entry in entries {
        for need in entry.needs.iter().filter(|need| !states.meets(need)) {
            problems.push(BuildProblem::MissingState {
                tool: format!("{}/{}", entry.plugin.server, entry.name),
                state: need.short_name(),
            });
        }
    }
    problems
}
