//! What a skill's frontmatter permits and demands.

use std::collections::{BTreeMap, HashSet};

use toolbind_reference::{has_server, is_explicit};
use toolbind_registry::{Catalog, Effect, McpBinding, Meaning, Permitter, Rule};

use crate::skill::{Scope, Skill};
use crate::words::Place;

/// What a skill permits and forbids while it is active. A project's skill that
/// is not approved permits nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grant {
    /// The tools that may run without a default ask. Hand them to `Context::grant`.
    pub tools: Vec<McpBinding>,
    /// Entries for the host's own tools, such as `Bash(git add *)`, whole.
    pub host_entries: Vec<String>,
    /// A `deny` for each of its `disallowed-tools`. Hand them to `Context::restrict`.
    pub restrictions: Vec<Rule>,
}

pub(crate) fn grant(skill: &Skill, catalog: &Catalog) -> Grant {
    let mut restrictions = Vec::new();
    for entry in skill.disallowed_tools() {
        restrictions.push(Rule::new(Effect::Deny, &entry).in_file(skill.path()));
    }
    if !skill.is_approved() {
        return Grant {
            restrictions,
            ..Grant::default()
        };
    }
    let permitter = Permitter::Skill {
        package: skill.package(),
        is_projects: skill.scope() == Scope::Project,
    };
    let mut tools = BTreeMap::new();
    let mut host_entries = Vec::new();
    let mut seen = HashSet::new();
    for entry in skill.allowed_tools() {
        if !seen.insert(entry.clone()) {
            continue;
        }
        let permitted = catalog.lookup().permitted_by(&entry, permitter);
        if permitted.is_empty() && is_for_host(&entry) {
            host_entries.push(entry);
            continue;
        }
        for tool in permitted
            .into_iter()
            .filter(|tool| !catalog.is_denied(tool))
        {
            tools.insert(tool.binding().callable_name.clone(), tool.binding().clone());
        }
    }
    // A program that hands on only the tools must not have these run unasked.
    for rule in &restrictions {
        for tool in catalog.lookup().restricted_by(rule.reference()) {
            tools.remove(&tool.binding().callable_name);
        }
    }
    Grant {
        tools: tools.into_values().collect(),
        host_entries,
        restrictions,
    }
}

/// Whether an entry looks like one of the host's own tools: `Read`, or `Bash(…)`.
fn is_for_host(entry: &str) -> bool {
    let is_plain_name = !has_server(entry) && !entry.contains('*');
    !is_explicit(entry) && (is_plain_name || entry.contains('('))
}

/// The entries of `requires` that nothing here meets.
pub(crate) fn unmet_requirements<'a>(skill: &'a Skill, catalog: &Catalog) -> Vec<&'a str> {
    // Most skills require nothing, and need not be searched for words.
    if skill.requires().is_empty() {
        return Vec::new();
    }
    skill
        .words()
        .iter()
        .filter(|word| word.place == Place::Requires && word.is_certain())
        .map(|word| word.text.as_str())
        .filter(|entry| !is_met(entry, skill, catalog))
        .collect()
}

fn is_met(entry: &str, skill: &Skill, catalog: &Catalog) -> bool {
    let lookup = catalog.lookup();
    match lookup.interpret(entry, skill.package()) {
        Meaning::Tool(found) => !catalog.is_denied(found.tool),
        // The server may well have it, once it has started.
        Meaning::Pattern(reading) | Meaning::Missing(reading) if !reading.server.is_listed() => {
            true
        }
        Meaning::Pattern(reading) => lookup
            .tools_read(reading)
            .any(|(_, tool)| !catalog.is_denied(tool)),
        Meaning::Missing(_) | Meaning::Ambiguous(_) | Meaning::Unknown => false,
    }
}
