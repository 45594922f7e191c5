//! Puts a registry together.

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::call::Hooks;
use crate::catalog::Parts;
use crate::plugin::Entry;
use crate::spellings::Alias;
use crate::state::States;
use crate::{
    Call, Decision, Effect, Linked, Naming, Registry, Result, Rule, ServerRecord, Tool, ToolResult,
};

/// Why a registry could not be built. It lists every problem at once.
#[derive(Clone, PartialEq, Eq)]
pub struct RegistryError(Vec<String>);

impl fmt::Display for RegistryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("\n"))
    }
}

// `main` prints an error with `Debug`, and that is where this one usually ends up.
impl fmt::Debug for RegistryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for RegistryError {}

/// The settings of a [`Registry`]: state, run-time tools, rules and hooks.
#[derive(Default)]
#[must_use]
pub struct Builder {
    linked: Linked,
    left_out: Vec<String>,
    tools: Vec<Tool>,
    parts: Parts,
    states: States,
    hooks: Hooks,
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
        self.states.insert(TypeId::of::<T>(), Arc::new(value));
        self
    }

    /// Adds run-time tools.
    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.tools.extend(tools);
        self
    }

    /// Declares that references to the server `name` mean `server`.
    pub fn alias(self, name: &str, server: &str) -> Self {
        self.with_alias(name, server, Naming::Literal)
    }

    /// Declares an alias that binds but never permits, as a project's files may.
    pub fn untrusted_alias(self, name: &str, server: &str) -> Self {
        self.with_alias(name, server, Naming::Untrusted)
    }

    fn with_alias(mut self, name: &str, server: &str, naming: Naming) -> Self {
        self.parts.aliases.push(Alias {
            name: name.into(),
            server: server.into(),
            naming,
        });
        self
    }

    /// Lets the one tool, or the tools of the one server, that `pattern` names run without asking.
    pub fn allow(self, pattern: &str) -> Self {
        self.rules([Rule {
            effect: Effect::Allow,
            pattern: pattern.into(),
            file: None,
        }])
    }

    /// Makes every tool that `pattern` could mean ask first.
    pub fn ask(self, pattern: &str) -> Self {
        self.rules([Rule {
            effect: Effect::Ask,
            pattern: pattern.into(),
            file: None,
        }])
    }

    /// Refuses and hides every tool that `pattern` could mean.
    pub fn deny(self, pattern: &str) -> Self {
        self.rules([Rule {
            effect: Effect::Deny,
            pattern: pattern.into(),
            file: None,
        }])
    }

    /// Adds written rules.
    pub fn rules(mut self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.parts.rules.extend(rules);
        self
    }

    /// Adds a rule in code. It sees the final arguments and the caller, and may abstain with `None`.
    pub fn rule(
        mut self,
        name: &str,
        rule: impl Fn(&Call) -> Option<Effect> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.rules.push((name.into(), Box::new(rule)));
        self
    }

    /// Sets who answers an ask. Without an approver, such a call is refused.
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

    /// Runs before each permitted call. An error stops the call and becomes its result.
    pub fn before(mut self, hook: impl Fn(&Call) -> Result<()> + Send + Sync + 'static) -> Self {
        self.hooks.before.push(Box::new(hook));
        self
    }

    /// Runs after each call that started, and may change the result.
    pub fn after(mut self, hook: impl Fn(&Call, &mut ToolResult) + Send + Sync + 'static) -> Self {
        self.hooks.after.push(Box::new(hook));
        self
    }

    /// Limits how long a tool may run, not counting the wait for approval.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.hooks.time_limit = Some(limit);
        self
    }

    /// Records arguments in each call's `tracing` span. They may hold secrets.
    pub fn trace_arguments(mut self) -> Self {
        self.hooks.trace_arguments = true;
        self
    }

    /// Builds the registry. It fails if state is missing or two tools have one name.
    pub fn build(mut self) -> Result<Registry, RegistryError> {
        let mut plugins = self.linked.plugins().to_vec();
        plugins.retain(|plugin| !self.left_out.iter().any(|server| server == plugin.server));
        for plugin in &plugins {
            self.parts.servers.insert(
                plugin.server.into(),
                ServerRecord::new(plugin.server, Some(plugin.package)),
            );
        }
        let is_chosen = |entry: &&Entry| plugins.iter().any(|plugin| plugin.is(entry.plugin));
        let mut entries: Vec<_> = inventory::iter::<Entry>().filter(is_chosen).collect();
        entries.sort_unstable_by_key(|entry| (entry.plugin.server, entry.name));
        let mut problems = Vec::new();
        for entry in &entries {
            for need in entry
                .needs
                .iter()
                .filter(|need| !self.states.contains_key(&(need.id)()))
            {
                problems.push(format!(
                    "the tool `{}/{}` needs the state `{}`: give it with `Registry::builder(link![…]).state(value)`",
                    entry.plugin.server,
                    entry.name,
                    need.short_name()
                ));
            }
        }
        let clashes = self
            .parts
            .admit(entries.into_iter().map(Tool::linked).chain(self.tools));
        problems.extend(clashes.into_iter().map(|clash| clash.message));
        if !problems.is_empty() {
            return Err(RegistryError(problems));
        }
        Ok(Registry::assemble(
            self.linked,
            plugins,
            self.parts,
            self.states,
            self.hooks,
        ))
    }
}
