//! Which tools a rule covers. Resolving is generous; permitting is strict.

use std::sync::Arc;

use crate::likeness::{did_you_mean, glob_matches};
use crate::text::quoted;
use crate::{
    Catalog, Diagnostic, Effect, Exactness, Meaning, Naming, Reading, Rule, ServerRecord, Tool,
};

/// Whether a pattern names its server surely enough to permit all that it matches.
fn names_one_server(reference: &str, chosen: Reading, readings: &[Reading]) -> bool {
    let server = &chosen.server.name;
    // `git_*` reads as a server and a glob, but its author may have meant no server at all.
    let is_qualified = ["/", ".", ":", "__"]
        .iter()
        .any(|mark| reference.contains(mark));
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
        let mut tools: Vec<_> = self
            .matches(reference, &readings)
            .into_iter()
            .map(|(_, _, tool)| tool)
            .collect();
        let patterns = readings.iter().filter(|reading| reading.is_pattern());
        tools.extend(
            patterns
                .flat_map(|reading| self.tools_read(*reading))
                .map(|(_, tool)| tool),
        );
        tools.extend(
            self.server(reference)
                .into_iter()
                .flat_map(ServerRecord::tools),
        );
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
            Meaning::Tool {
                tool,
                exactness: Exactness::Bare,
                ..
            } if tool.binding.raw_name != reference
                || !self.servers().all(ServerRecord::is_listed) =>
            {
                Vec::new()
            }
            // `git_status` may mean `git/status`, or another server's tool of that very name.
            Meaning::Tool {
                tool,
                exactness: Exactness::Foreign,
                ..
            } if self
                .matches(reference, &readings)
                .iter()
                .any(|it| !Arc::ptr_eq(it.2, tool)) =>
            {
                Vec::new()
            }
            Meaning::Tool {
                tool,
                naming: Naming::Literal,
                ..
            } => vec![tool],
            Meaning::Pattern(reading) if names_one_server(reference, reading, &readings) => {
                self.tools_read(reading).map(|(_, tool)| tool).collect()
            }
            _ => Vec::new(),
        };
        tools.retain(|tool| {
            self.server(&tool.binding.server)
                .is_some_and(|server| server.takes_allow_rules)
        });
        tools
    }

    /// Reports each rule that can match no call.
    pub fn idle_rules(&self) -> Vec<Diagnostic> {
        let report = |rule: &Rule| {
            let (reference, specifier) = rule.parts();
            let (tools, readings) = (self.covered_by(rule), self.readings(reference));
            let problem = if let (Some((name, _)), [_, ..]) = (rule.condition(), &tools[..]) {
                let is_known = tools
                    .iter()
                    .any(|tool| tool.input_schema()["properties"].get(name).is_some());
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
            let message = format!(
                "the {} rule {} {problem}",
                rule.effect,
                quoted(&rule.pattern)
            );
            let mut warning = Diagnostic::warning("idle-rule", message);
            warning.file.clone_from(&rule.file);
            Some(warning)
        };
        self.parts.rules.iter().filter_map(report).collect()
    }
}
