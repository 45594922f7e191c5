//! What a skill's frontmatter permits and demands.

use std::collections::{BTreeMap, HashSet};

use toolbind_registry::{Catalog, Exactness, McpBinding, Meaning, Naming};
use toolbind_skill_file::is_explicit;

use crate::references::{Place, has_server};
use crate::{Scope, Skill};

/// A skill's `allowed-tools`, resolved. It is empty for a project's skill that is not approved.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grant {
    /// The tools that may run without a default ask. Hand them to `Context::grant`.
    pub tools: Vec<McpBinding>,
    /// Entries for the host's own tools, such as `Bash(git add *)`, whole.
    pub host_entries: Vec<String>,
}

impl Skill {
    pub(crate) fn grant(&self, catalog: &Catalog) -> Grant {
        let (mut tools, mut host_entries) = (BTreeMap::new(), Vec::new());
        let mut seen = HashSet::new();
        let entries = self
            .allowed_tools()
            .into_iter()
            .filter(|_| self.is_approved);
        for entry in entries.filter(|entry| seen.insert(entry.clone())) {
            let granted: Vec<_> = match catalog.interpret(&entry, self.package()) {
                // Any server can have a tool called `Read`, and a server `web` one called `fetch`.
                // Only the skill's own plugin may mean those by `Read` and `web_fetch`.
                Meaning::Tool {
                    tool,
                    exactness,
                    naming,
                } if exactness == Exactness::Bare || !has_server(&entry) => {
                    let binding = tool.binding();
                    let is_title = exactness == Exactness::Bare && binding.raw_name != entry;
                    let is_meant = self.owns(binding) && !is_title && naming != Naming::Untrusted;
                    if is_meant { vec![tool] } else { Vec::new() }
                }
                Meaning::Tool { tool, naming, .. } if naming != Naming::Untrusted => vec![tool],
                Meaning::Pattern(reading)
                    if reading.naming != Naming::Untrusted && has_server(&entry) =>
                {
                    catalog.tools_read(reading).map(|(_, tool)| tool).collect()
                }
                _ => Vec::new(),
            };
            let is_for_host = granted.is_empty()
                && !is_explicit(&entry)
                && (entry.contains('(') || !(has_server(&entry) || entry.contains('*')));
            let granted = granted
                .into_iter()
                .filter(|tool| !catalog.is_denied(tool))
                .map(|tool| tool.binding())
                // The user's skills meant the user's server, not a project's that took its name.
                .filter(|binding| {
                    self.scope == Scope::Project
                        || catalog
                            .server(&binding.server)
                            .is_some_and(|it| it.takes_allow_rules)
                });
            tools.extend(granted.map(|binding| (binding.callable_name.clone(), binding.clone())));
            host_entries.extend(is_for_host.then_some(entry));
        }
        Grant {
            tools: tools.into_values().collect(),
            host_entries,
        }
    }

    /// The entries of `requires` that nothing here meets.
    pub(crate) fn unmet(&self, catalog: &Catalog) -> Vec<&str> {
        if self.requires().is_empty() {
            return Vec::new();
        }
        let required = self
            .references()
            .words
            .iter()
            .filter(|word| word.place == Place::Requires && word.is_certain());
        let is_met = |entry: &str| match catalog.interpret(entry, self.package()) {
            Meaning::Tool { tool, .. } => !catalog.is_denied(tool),
            Meaning::Pattern(reading) if reading.server.is_listed() => catalog
                .tools_read(reading)
                .any(|(_, tool)| !catalog.is_denied(tool)),
            Meaning::Pattern(reading) | Meaning::Missing(reading) => !reading.server.is_listed(),
            Meaning::Ambiguous(_) | Meaning::Unknown => false,
        };
        required
            .map(|word| &*word.text)
            .filter(|entry| !is_met(entry))
            .collect()
    }
}
