//! Which calls a written rule reaches: its tools, and its condition.

use std::sync::Arc;

use super::condition::Condition;
use super::coverage::Permitter;
use crate::lookup::{Lookup, Reading};
use crate::rule::{Cut, Effect, Rule};
use crate::text::loose_name;
use crate::tool::Tool;

pub(crate) struct Reach<'a> {
    pub(crate) tools: Vec<&'a Arc<Tool>>,
    pub(crate) calls: Calls,
}

/// Which calls of those tools.
pub(crate) enum Calls {
    All,
    Where(Arc<Condition>),
    /// All, since the condition cannot be read, for this reason.
    AllInDoubt(String),
}

impl<'a> Lookup<'a> {
    /// One for each way to read the rule that finds a tool.
    pub(crate) fn reaches(self, rule: &'a Rule) -> Vec<Reach<'a>> {
        let mut reaches = Vec::new();
        for cut in rule.cuts() {
            let tools = match rule.effect {
                Effect::Ask | Effect::Deny => self.restricted_by(cut.reference),
                // Only restrictions take a condition, and no tool's name may pass for one.
                Effect::Allow if cut.condition.is_some() || cut.reference.ends_with(')') => {
                    continue;
                }
                Effect::Allow => self.permitted_by(cut.reference, Permitter::Rule),
            };
            reaches.push(self.reach(cut, tools));
        }
        reaches.retain(|reach| !reach.tools.is_empty());
        reaches
    }

    fn reach(self, cut: Cut<'a>, mut tools: Vec<&'a Arc<Tool>>) -> Reach<'a> {
        let Cut {
            reference,
            condition,
        } = cut;
        // A call through the broker is judged by its target. So a wildcard
        // reaches the broker only after the name of its server.
        if reference.contains('*') && self.readings(reference).is_empty() {
            tools.retain(|tool| !tool.is_broker());
        }
        let calls = match condition.map(Condition::parse) {
            None => Calls::All,
            Some(Err(reason)) => Calls::AllInDoubt(reason),
            // Of many tools, most will lack the argument, and that is no mistake.
            Some(Ok(condition)) if self.names_many(reference) => Calls::Where(condition.into()),
            Some(Ok(condition)) => match reason_of_all(&condition, &tools, Condition::misfit) {
                Some(reason) => Calls::AllInDoubt(reason),
                None => Calls::Where(condition.into()),
            },
        };
        Reach { tools, calls }
    }

    /// Whether it is a glob, or a whole server.
    fn names_many(self, reference: &str) -> bool {
        let loose = loose_name(reference);
        reference.contains('*')
            || self.servers.keys().any(|name| loose_name(name) == loose)
            || self.readings(&loose).iter().any(Reading::is_pattern)
    }
}

/// The most telling reason, if `reason` has one for every tool.
pub(crate) fn reason_of_all(
    condition: &Condition,
    tools: &[&Arc<Tool>],
    reason: fn(&Condition, &Tool) -> Option<String>,
) -> Option<String> {
    let mut best = None;
    for tool in tools {
        let found = reason(condition, tool)?;
        if best.is_none() || condition.is_declared_by(tool) {
            best = Some(found);
        }
    }
    best
}
