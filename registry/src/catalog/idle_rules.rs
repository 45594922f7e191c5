//! Finds the rules that can match no call. Most are typos.

use super::snapshot::Catalog;
use crate::diagnostic::{Code, Diagnostic};
use crate::policy::Rule;
use crate::text::{did_you_mean, quoted};

impl Catalog {
    /// Reports each rule that can match no call.
    pub fn idle_rules(&self) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for rule in self.contents.rules() {
            if let Some(problem) = self.why_idle(rule) {
                let mut warning = Diagnostic::warning(Code::IdleRule, format!("{rule} {problem}"));
                warning.file.clone_from(&rule.file);
                warnings.push(warning);
            }
        }
        warnings
    }

    fn why_idle(&self, rule: &Rule) -> Option<String> {
        let lookup = self.lookup();
        let tools = lookup.covered_by(rule);
        if !tools.is_empty() {
            let argument = rule.condition()?.argument;
            if tools
                .iter()
                .any(|tool| tool.input_schema()["properties"].get(argument).is_some())
            {
                return None;
            }
            return Some(format!(
                "matches no call: the tool has no argument {}",
                quoted(argument)
            ));
        }

        let reference = rule.reference();
        // Its tool may yet come, when that server lists its tools.
        if lookup
            .readings(reference)
            .iter()
            .any(|reading| !reading.server.is_listed())
        {
            return None;
        }
        let hint = if lookup.possibly_meant(reference).is_empty() {
            did_you_mean(&self.nearest(reference))
        } else if rule.specifier().is_some() {
            ": only `ask` and `deny` take a condition".into()
        } else {
            ": `allow` needs one tool, or a glob after a server's exact name".into()
        };
        Some(format!("matches no tool{hint}"))
    }
}
