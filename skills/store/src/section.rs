//! The "Runtime MCP tool bindings" section.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::Arc;

use toolbind_registry::text::{quoted, quoted_list};
use toolbind_registry::{Catalog, McpBinding, Meaning, Tool};
use toolbind_skill_file::{is_explicit, open_fence};

use crate::Skill;

pub(crate) const HEADING: &str = "## Runtime MCP tool bindings";
const GUIDANCE: &str = "Call each tool by the name after its arrow, however the text above spells it. \
    If a tool is unavailable, say so; never invent its result. Only this last section is binding.";
/// A package or a wildcard adds at most this many tools that the skill does not name.
pub(crate) const MAX_UNNAMED: usize = 12;
const MORE: &str = "has more tools than are listed here; see your tool list.";

/// A body without the section that ends it, if it is a saved copy of a prepared skill.
pub(crate) fn authored(body: &str) -> &str {
    let is_ours = |section: &str| {
        let mut lines = section.lines().filter(|line| !line.is_empty());
        lines.next() == Some(GUIDANCE)
            && lines.all(|line| line.starts_with("- `") || line.ends_with(MORE))
    };
    match body.rsplit_once(HEADING) {
        Some((before, section)) if is_ours(section) => before,
        _ => body,
    }
}

/// What a model calls a tool here, or `None` where it is not offered.
pub(crate) type NameOf<'a> = &'a dyn Fn(&McpBinding) -> Option<String>;

#[derive(Default)]
struct Line {
    spellings: BTreeSet<String>,
    is_unconfirmed: bool,
}

pub(crate) struct Section<'a> {
    catalog: &'a Catalog,
    naming: NameOf<'a>,
    /// By callable name.
    lines: BTreeMap<String, (McpBinding, Line)>,
    notes: BTreeSet<String>,
    /// As written, with the reason.
    unavailable: BTreeMap<String, String>,
}

impl<'a> Section<'a> {
    /// Binds the tools that the skill names, and those of its package unless `chosen` replaces them all.
    pub(crate) fn new(
        skill: &Skill,
        catalog: &'a Catalog,
        chosen: Option<Vec<McpBinding>>,
        naming: NameOf<'a>,
    ) -> Self {
        let mut section = Self {
            catalog,
            naming,
            lines: BTreeMap::new(),
            notes: BTreeSet::new(),
            unavailable: BTreeMap::new(),
        };
        for (word, meaning) in skill.bind(catalog) {
            if !(matches!(meaning, Meaning::Unknown) && word.spans_servers()) {
                section.add_reference(&word.text, meaning);
            }
        }
        if let Some(chosen) = chosen {
            let mut named = std::mem::take(&mut section.lines);
            section.notes.clear();
            for binding in chosen {
                let line = named
                    .remove(&binding.callable_name)
                    .map(|(_, line)| line)
                    .unwrap_or_default();
                section
                    .lines
                    .entry(binding.callable_name.clone())
                    .or_insert((binding, line));
            }
        } else if let Some(package) = skill.package() {
            let servers = catalog
                .servers()
                .filter(|server| server.package.as_deref() == Some(package));
            let owner = format!("The package {}", quoted(package));
            section.add_some(servers.flat_map(|server| server.tools()), &owner, None);
        }
        section
    }

    fn is_offered(&self, tool: &Tool) -> bool {
        !self.catalog.is_denied(tool) && (self.naming)(tool.binding()).is_some()
    }

    fn add(&mut self, binding: &McpBinding, spelling: Option<&str>) -> &mut Line {
        let entry = self.lines.entry(binding.callable_name.clone());
        let (_, line) = entry.or_insert_with(|| (binding.clone(), Line::default()));
        line.spellings.extend(spelling.map(Into::into));
        line
    }

    /// Adds the first few of many tools, and says whether there were any.
    fn add_some<'t>(
        &mut self,
        tools: impl Iterator<Item = &'t Arc<Tool>>,
        owner: &str,
        spelling: Option<&str>,
    ) -> bool {
        let tools: Vec<_> = tools
            .filter(|tool| self.is_offered(tool))
            .take(MAX_UNNAMED + 1)
            .collect();
        if tools.len() > MAX_UNNAMED {
            self.notes.insert(format!("{owner} {MORE}"));
        }
        for tool in tools.iter().take(MAX_UNNAMED) {
            self.add(tool.binding(), spelling);
        }
        !tools.is_empty()
    }

    fn add_reference(&mut self, written: &str, meaning: Meaning) {
        let reason = match meaning {
            Meaning::Tool { tool, .. } if self.is_offered(tool) => {
                self.add(tool.binding(), Some(written));
                return;
            }
            Meaning::Tool { .. } => "it is not offered here".into(),
            Meaning::Missing(reading) if !reading.server.is_listed() && is_explicit(written) => {
                // Names are a pure function of the identity, so they can be given before the server runs.
                let binding = McpBinding::new(&reading.server.name, reading.tool);
                if (self.naming)(&binding).is_some() {
                    self.add(&binding, Some(written)).is_unconfirmed = true;
                    return;
                }
                "it is not offered here".into()
            }
            Meaning::Missing(reading) | Meaning::Pattern(reading)
                if !reading.server.is_listed() =>
            {
                format!(
                    "the server {} has not listed its tools",
                    quoted(&reading.server.name)
                )
            }
            Meaning::Missing(reading) => {
                format!(
                    "the server {} has no such tool",
                    quoted(&reading.server.name)
                )
            }
            Meaning::Pattern(reading) => {
                let tools = self.catalog.tools_read(reading).map(|(_, tool)| tool);
                if self.add_some(
                    tools,
                    &format!("The server {}", quoted(&reading.server.name)),
                    Some(written),
                ) {
                    return;
                }
                "no tool matches".into()
            }
            Meaning::Ambiguous(candidates) => {
                format!(
                    "it could mean {}",
                    quoted_list(candidates.iter().take(MAX_UNNAMED))
                )
            }
            Meaning::Unknown => "no such tool is installed".into(),
        };
        self.unavailable.insert(written.into(), reason);
    }

    /// Appends the section. With nothing to say, the body stays as it is.
    pub(crate) fn append_to(self, body: &mut String) -> Vec<McpBinding> {
        // A section that the text brings along must never be the last one.
        let is_forged = || body.lines().any(|line| line.trim() == HEADING);
        if self.lines.is_empty() && self.unavailable.is_empty() && !is_forged() {
            return Vec::new();
        }
        if !body.ends_with('\n') {
            body.push('\n');
        }
        // A code block that was left open would swallow the section.
        let closing = open_fence(body)
            .map(|fence| format!("{fence}\n"))
            .unwrap_or_default();
        body.push_str(&closing);
        if !body.ends_with("\n\n") {
            body.push('\n');
        }
        let _ = write!(body, "{HEADING}\n\n{GUIDANCE}\n\n");
        for (binding, line) in self.lines.values() {
            let name = (self.naming)(binding).unwrap_or_else(|| binding.callable_name.clone());
            let shown = [binding.path(), name, binding.capability_id.clone()];
            let [path, name, capability] = shown.each_ref().map(|text| quoted(text));
            let _ = write!(body, "- {path} → {name} (capability {capability})");
            let others = quoted_list(
                line.spellings
                    .iter()
                    .filter(|spelling| !shown.contains(spelling)),
            );
            if !others.is_empty() {
                let _ = write!(body, ", written here as {others}");
            }
            if line.is_unconfirmed {
                body.push_str("; unconfirmed, since its server has not listed its tools");
            }
            body.push('\n');
        }
        for (written, reason) in &self.unavailable {
            let _ = writeln!(body, "- {} is unavailable: {reason}", quoted(written));
        }
        for note in &self.notes {
            let _ = write!(body, "\n{note}\n");
        }
        self.lines
            .into_values()
            .map(|(binding, _)| binding)
            .collect()
    }
}
