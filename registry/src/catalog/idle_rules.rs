//! Finds the rules that do not do what they say. Most are typos.

use std::sync::Arc;

use serde_json::json;
use toolbind_reference::is_explicit;

use super::rule_table::LoneTool;
use super::snapshot::Catalog;
use crate::diagnostic::{Code, Diagnostic};
use crate::link::Plugin;
use crate::lookup::{Exactness, Reading, ServerMatch, ServerRecord};
use crate::names::{BUILTIN_NAMES, BUILTIN_SERVER};
use crate::policy::{Calls, Condition, reason_of_all};
use crate::rule::{Effect, Rule};
use crate::text::{did_you_mean, glob_matches, loose_name};
use crate::tool::Tool;

impl Catalog {
    /// Reports each rule that can match no call, and each whose condition
    /// cannot be read.
    pub fn idle_rules(&self) -> Vec<Diagnostic> {
        self.idle_rules
            .get_or_init(|| self.find_idle_rules())
            .clone()
    }

    fn find_idle_rules(&self) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for rule in self.contents.rules() {
            if let Some((code, problem)) = self.problem_of(rule) {
                let mut warning = Diagnostic::warning(code, format!("{rule} {problem}"));
                warning.file.clone_from(&rule.file);
                warnings.push(warning);
            }
        }
        warnings
    }

    fn problem_of(&self, rule: &Rule) -> Option<(Code, String)> {
        let Some(reach) = self.lookup().reaches(rule).pop() else {
            return Some((Code::IdleRule, self.why_no_tool(rule)?));
        };
        match reach.calls {
            Calls::All => None,
            Calls::AllInDoubt(reason) => {
                let problem = format!("covers every call, as its condition is unclear: {reason}");
                Some((Code::UnclearRule, problem))
            }
            Calls::Where(_) if self.may_come_later(rule.reference()) => None,
            Calls::Where(condition) => {
                let reason = reason_of_all(&condition, &reach.tools, Condition::doubt)?;
                Some((Code::IdleRule, format!("matches no call: {reason}")))
            }
        }
    }

    /// `None` if the rule may be right all the same.
    fn why_no_tool(&self, rule: &Rule) -> Option<String> {
        let reference = rule.reference();
        let hint = if rule.effect == Effect::Allow && rule.cuts()[0].condition.is_some() {
            ": only `ask` and `deny` take a condition".into()
        } else if self.may_come_later(reference) || self.is_elsewhere(rule) {
            return None;
        } else if self.lookup().restricted_by(reference).is_empty() {
            did_you_mean(&self.nearest(reference))
        } else {
            ": `allow` needs one tool, or a glob after a server's exact name".into()
        };
        Some(format!("matches no tool{hint}"))
    }

    /// Whether a server that has not listed its tools could have one of this name.
    fn may_come_later(&self, reference: &str) -> bool {
        let loose = loose_name(reference);
        let mut readings = self.lookup().readings(reference);
        readings.extend(self.lookup().readings(&loose));
        if readings.iter().any(|reading| !reading.server.is_listed()) {
            return true;
        }
        let names_a_server = is_explicit(&loose) || loose.contains('/');
        let fits_any_server = !names_a_server || (readings.is_empty() && loose.contains('*'));
        fits_any_server && !self.servers().all(ServerRecord::is_listed)
    }

    /// Whether it names a builtin tool, one behind a feature that is off, or a
    /// server that some config has but that is not in use.
    fn is_elsewhere(&self, rule: &Rule) -> bool {
        let reaches = |tool: Tool| {
            let lone = LoneTool::new(Arc::new(tool), self.contents.aliases());
            !lone.lookup().reaches(rule).is_empty()
        };
        let loose = loose_name(rule.reference());
        let files = &self.contents.files;
        let mut absent = files.absent_servers.iter().chain(&files.disabled_servers);
        BUILTIN_NAMES
            .iter()
            .any(|name| reaches(placeholder(BUILTIN_SERVER, name).builtin()))
            || absent.any(|server| has_word(&loose, &loose_name(server)))
            || self.linked_readings(rule).iter().any(is_declared)
    }

    /// Whether a rule names a linked server beyond doubt, and no tool of it.
    pub(crate) fn names_missing_linked_tool(&self, rule: &Rule) -> bool {
        let is_certain = |(reading, _): &(Reading, &Plugin)| {
            // With such a mark, the server's name may go on, and be another's.
            let may_be_cut_elsewhere =
                reading.tool.contains(['/', '.', ':']) || reading.tool.contains("__");
            reading.server_match == ServerMatch::Literal
                && reading.exactness <= Exactness::Qualified
                && reading.tool != "*"
                && !may_be_cut_elsewhere
        };
        let readings = self.linked_readings(rule);
        readings.iter().any(is_certain)
            && !readings.iter().any(is_declared)
            && self.lookup().restricted_by(rule.reference()).is_empty()
            && self.lookup().reaches(rule).is_empty()
    }

    fn linked_readings<'a>(&'a self, rule: &'a Rule) -> Vec<(Reading<'a>, &'static Plugin)> {
        let readings = self.lookup().readings(rule.reference()).into_iter();
        readings
            .filter_map(|reading| Some((reading, reading.server.plugin?)))
            .collect()
    }
}

fn is_declared((reading, plugin): &(Reading, &Plugin)) -> bool {
    let glob = loose_name(reading.tool);
    let mut declared = plugin.declared_tools.split_whitespace();
    declared.any(|name| glob_matches(&glob, &loose_name(name)))
}

fn placeholder(server: &str, name: &str) -> Tool {
    Tool::from_fn(server, name, json!({}), |_, _| Ok(()))
}

/// Whether the word stands in the text, with no letter or digit next to it.
fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(start, _)| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + word.len()..].starts_with(char::is_alphanumeric)
    })
}
