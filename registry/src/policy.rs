//! Rules, and what they decide. Resolving is generous; permitting is strict.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::text::{did_you_mean, glob_matches, quoted};
use crate::tool::Origin;
use crate::{Catalog, Diagnostic, Exactness, Meaning, Naming, Reading, ServerRecord, Tool};

/// What a rule does to a call. The greatest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Run it.
    Allow,
    /// Run it if the user agrees.
    Ask,
    /// Refuse it.
    Deny,
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["allow", "ask", "deny"][*self as usize])
    }
}

/// When a tool needs approval if no rule speaks of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asks {
    /// It runs by itself.
    Never,
    /// It runs by itself only in a direct message.
    OutsideDirectMessages,
    /// It asks, unless an `allow` rule or a skill's grant answers.
    ByDefault,
    /// It asks, as if an `ask` rule named it.
    Always,
}

/// A rule such as `deny mcp__git__*` or `ask git/push(branch:main)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// What it does.
    pub effect: Effect,
    /// Which calls it covers.
    pub pattern: String,
    /// The config that holds it.
    pub file: Option<PathBuf>,
}

impl Rule {
    /// The reference, and what follows it in parentheses.
    fn parts(&self) -> (&str, Option<&str>) {
        let pattern = self.pattern.trim();
        match pattern.strip_suffix(')').and_then(|open| open.split_once('(')) {
            Some((reference, specifier)) => {
                (reference.trim(), Some(specifier).filter(|it| *it != "*"))
            }
            None => (pattern, None),
        }
    }

    fn condition(&self) -> Option<(&str, &str)> {
        self.parts().1?.split_once(':').map(|(name, value)| (name.trim(), value.trim()))
    }

    fn holds_for(&self, arguments: &Value) -> bool {
        fn matches(pattern: &str, value: &Value) -> bool {
            match value {
                Value::String(text) => glob_matches(pattern, text),
                Value::Array(items) => items.iter().any(|item| matches(pattern, item)),
                other => glob_matches(pattern, &other.to_string()),
            }
        }
        self.condition().is_none_or(|(name, pattern)| {
            arguments.get(name).is_some_and(|it| matches(pattern, it))
        })
    }
}

/// What happens to a call, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    /// What happens.
    pub effect: Effect,
    /// Why.
    pub reason: Reason,
}

/// What made a [`Decision`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// No rule speaks of the tool.
    Default,
    /// The tool is set to ask always.
    ToolSetting,
    /// A written rule.
    Rule(Arc<Rule>),
    /// The rule in code that has this name.
    Code(Arc<str>),
    /// An active skill's `allowed-tools`.
    Grant,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("the default"),
            Self::ToolSetting => f.write_str("the tool's own `ask` policy"),
            Self::Code(name) => write!(f, "the rule {}", quoted(name)),
            Self::Grant => f.write_str("an active skill's grant"),
            Self::Rule(rule) => {
                write!(f, "the {} rule {}", rule.effect, quoted(&rule.pattern))?;
                rule.file.iter().try_for_each(|file| write!(f, " in {}", file.display()))
            }
        }
    }
}

impl Decision {
    /// Takes a rule's verdict, unless an earlier rule is as strict.
    pub(crate) fn weigh(&mut self, effect: Effect, reason: impl FnOnce() -> Reason) {
        if self.reason == Reason::Default || effect > self.effect {
            *self = Self { effect, reason: reason() };
        }
    }
}

/// The written rules that cover one tool.
#[derive(Clone, Default)]
pub(crate) struct Standing {
    strictest: Option<Arc<Rule>>,
    conditional: Vec<Arc<Rule>>,
}

impl Standing {
    pub(crate) fn add(&mut self, rule: &Arc<Rule>) {
        if rule.condition().is_some() {
            self.conditional.push(rule.clone());
        } else if self.strictest.as_ref().is_none_or(|known| rule.effect > known.effect) {
            self.strictest = Some(rule.clone());
        }
    }

    pub(crate) fn decision(&self, tool: &Tool) -> Decision {
        let is_risky =
            tool.origin == Origin::Outside || tool.annotations().destructive == Some(true);
        let mut decision =
            match tool.asks.unwrap_or(if is_risky { Asks::ByDefault } else { Asks::Never }) {
                Asks::Never => Decision { effect: Effect::Allow, reason: Reason::Default },
                Asks::Always => Decision { effect: Effect::Ask, reason: Reason::ToolSetting },
                _ => Decision { effect: Effect::Ask, reason: Reason::Default },
            };
        if let Some(rule) = &self.strictest {
            decision.weigh(rule.effect, || Reason::Rule(rule.clone()));
        }
        decision
    }

    pub(crate) fn reads_arguments(&self) -> bool {
        !self.conditional.is_empty()
    }

    pub(crate) fn weigh_arguments(&self, decision: &mut Decision, arguments: &Value) {
        for rule in self.conditional.iter().filter(|rule| rule.holds_for(arguments)) {
            decision.weigh(rule.effect, || Reason::Rule(rule.clone()));
        }
    }
}

/// Whether a pattern names its server surely enough to permit all that it matches.
fn names_one_server(reference: &str, chosen: Reading, readings: &[Reading]) -> bool {
    let server = &chosen.server.name;
    // `git_*` reads as a server and a glob, but its author may have meant no server at all.
    let is_qualified = ["/", ".", ":", "__"].iter().any(|mark| reference.contains(mark));
    // `mcp__git__status` is one tool, also when some server is called `git__status`.
    let looks_like_tool = server.contains("__") && reference.strip_prefix("mcp__") == Some(server);
    // A server called `plugin_a_b` must not take the rule for the package `a`'s server `b`.
    let has_rival = readings.iter().any(|other| {
        other.server.name != *server
            && other.naming == Naming::Literal
            && other.exactness <= Exactness::PackageAlias
    });
    chosen.naming == Naming::Literal && is_qualified && !looks_like_tool && !has_rival
}

impl Catalog {
    pub(crate) fn covered_by<'a>(&'a self, rule: &'a Rule) -> Vec<&'a Arc<Tool>> {
        match (rule.effect, rule.parts()) {
            (Effect::Allow, (reference, None)) => self.allowed_by(reference),
            (Effect::Allow, _) => Vec::new(),
            (_, (reference, _)) => self.possibly_meant(reference),
        }
    }

    /// Every tool that a reference or glob could mean, in any spelling.
    pub fn possibly_meant<'a>(&'a self, reference: &'a str) -> Vec<&'a Arc<Tool>> {
        let readings = self.readings(reference);
        let mut tools: Vec<_> =
            self.matches(reference, &readings).into_iter().map(|(_, _, tool)| tool).collect();
        let patterns = readings.iter().filter(|reading| reading.is_pattern());
        tools.extend(patterns.flat_map(|reading| self.tools_read(*reading)).map(|(_, tool)| tool));
        tools.extend(self.server(reference).into_iter().flat_map(ServerRecord::tools));
        if reference.contains('*') {
            tools.extend(self.all_tools().filter(|tool| {
                let binding = &tool.binding;
                let uncut = format!("mcp__{}__{}", binding.server, binding.raw_name);
                let names = [&binding.callable_name, &binding.capability_id, &uncut];
                names
                    .into_iter()
                    .chain(&binding.aliases())
                    .any(|name| glob_matches(reference, name))
            }));
        }
        tools
    }

    fn allowed_by<'a>(&'a self, reference: &'a str) -> Vec<&'a Arc<Tool>> {
        let readings = self.readings(reference);
        let mut tools = match self.interpret(reference, None) {
            // A glob never stands for a tool that happens to be called `*`.
            Meaning::Tool { .. } if reference.contains('*') => Vec::new(),
            // A bare name is unique only once every server's tools are known, and a title never is.
            Meaning::Tool { tool, exactness: Exactness::Bare, .. }
                if tool.binding.raw_name != reference
                    || !self.servers().all(ServerRecord::is_listed) =>
            {
                Vec::new()
            }
            // `git_status` may mean `git/status`, or another server's tool of that very name.
            Meaning::Tool { tool, exactness: Exactness::Foreign, .. }
                if self.matches(reference, &readings).iter().any(|it| !Arc::ptr_eq(it.2, tool)) =>
            {
                Vec::new()
            }
            Meaning::Tool { tool, naming: Naming::Literal, .. } => vec![tool],
            Meaning::Pattern(reading) if names_one_server(reference, reading, &readings) => {
                self.tools_read(reading).map(|(_, tool)| tool).collect()
            }
            _ => Vec::new(),
        };
        tools.retain(|tool| {
            self.server(&tool.binding.server).is_some_and(|server| server.takes_allow_rules)
        });
        tools
    }

    /// Reports each rule that can match no call.
    pub fn idle_rules(&self) -> Vec<Diagnostic> {
        let report = |rule: &Rule| {
            let (reference, specifier) = rule.parts();
            let (tools, readings) = (self.covered_by(rule), self.readings(reference));
            let problem = if let (Some((name, _)), [_, ..]) = (rule.condition(), &tools[..]) {
                let is_known =
                    tools.iter().any(|tool| tool.input_schema()["properties"].get(name).is_some());
                (!is_known).then(|| {
                    format!("matches no call: the tool has no argument {}", quoted(name))
                })?
            } else if !tools.is_empty()
                || readings.iter().any(|reading| !reading.server.is_listed())
            {
                return None;
            } else if self.possibly_meant(reference).is_empty() {
                format!("matches no tool{}", did_you_mean(&self.nearest(reference)))
            } else if specifier.is_some() {
                "matches no tool: only `ask` and `deny` take a condition".into()
            } else {
                "matches no tool: `allow` needs one tool, or a glob after a server's exact name"
                    .into()
            };
            let message = format!("the {} rule {} {problem}", rule.effect, quoted(&rule.pattern));
            let mut warning = Diagnostic::warning("idle-rule", message);
            warning.file.clone_from(&rule.file);
            Some(warning)
        };
        self.parts.rules.iter().filter_map(report).collect()
    }
}
