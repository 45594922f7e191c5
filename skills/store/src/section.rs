//! The "Runtime MCP tool bindings" section.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use toolbind_reference::is_explicit;
use toolbind_registry::text::{quoted, quoted_list};
use toolbind_registry::{Catalog, HostView, McpBinding, Meaning, Reading, Tool, ToolNaming};
use toolbind_skill_file::open_fence;

use crate::binding::{Reference, references};
use crate::section_text::{
    CALL_BY_ENDING, CALL_BY_NAME, GUIDANCE, HAS_MORE, HEADING, OTHER_PREFIX,
};
use crate::skill::Skill;

/// A package or a wildcard adds at most this many tools that the skill does not name.
pub(crate) const MAX_UNNAMED: usize = 12;
const NOT_OFFERED: &str = "it is not offered here";
const ELSEWHERE: &str = "is not one of these tools; use it if your tool list has it from elsewhere";

/// The model that a section is written for.
#[derive(Clone, Copy)]
pub(crate) enum Reader<'a> {
    /// It has the registry's tools under these names, and no others.
    Direct(&'a ToolNaming<'a>),
    /// It is in an agent host, which may have other servers.
    InHost(&'a HostView),
}

impl Reader<'_> {
    fn name_to_call(self, tool: &McpBinding) -> Option<String> {
        match self {
            Self::Direct(naming) => naming(tool),
            Self::InHost(view) => view.name_to_call(tool),
        }
    }
}

pub(crate) struct Section<'a> {
    catalog: &'a Catalog,
    reader: Reader<'a>,
    /// By callable name.
    lines: BTreeMap<String, Line>,
    /// Each reference as written, with what is said of it.
    unavailable: BTreeMap<String, String>,
    notes: BTreeSet<String>,
}

/// One tool of the section.
struct Line {
    binding: McpBinding,
    /// How the skill writes it.
    spellings: BTreeSet<String>,
    /// Whether its server has yet to list it.
    is_unconfirmed: bool,
}

impl<'a> Section<'a> {
    /// Binds the tools that the skill names.
    pub(crate) fn new(skill: &Skill, catalog: &'a Catalog, reader: Reader<'a>) -> Self {
        let mut section = Self {
            catalog,
            reader,
            lines: BTreeMap::new(),
            unavailable: BTreeMap::new(),
            notes: BTreeSet::new(),
        };
        for reference in references(skill, catalog) {
            section.add_reference(reference);
        }
        section
    }

    /// Adds the tools of the skill's own plugin.
    pub(crate) fn add_package(&mut self, package: &str) {
        let servers = self.catalog.servers();
        let own = servers.filter(|server| server.is_in_package(Some(package)));
        let owner = format!("The package {}", quoted(package));
        for tool in self.first_offered(own.flat_map(|server| server.tools()), &owner) {
            self.line_for(tool.binding());
        }
    }

    /// Lists these tools in place of all others. Each keeps the skill's spellings of it.
    pub(crate) fn replace_tools(&mut self, chosen: &[McpBinding]) {
        let mut named = std::mem::take(&mut self.lines);
        self.notes.clear();
        for binding in chosen {
            let line = self.line_for(binding);
            if let Some(named) = named.remove(&binding.callable_name) {
                line.spellings = named.spellings;
                line.is_unconfirmed = named.is_unconfirmed;
            }
        }
    }

    fn add_reference(&mut self, Reference { word, meaning }: Reference) {
        let written = word.text.as_str();
        match meaning {
            Meaning::Tool(found) if self.is_offered(found.tool) => {
                self.line_for(found.tool.binding())
                    .spellings
                    .insert(written.into());
            }
            Meaning::Tool(found) if self.catalog.is_denied(found.tool) => {
                self.add_unavailable(written, NOT_OFFERED);
            }
            Meaning::Tool(_) => self.add_absent(written, NOT_OFFERED),
            Meaning::Missing(reading) if !reading.server.is_listed() && is_explicit(written) => {
                self.add_unconfirmed(written, reading);
            }
            Meaning::Missing(reading) | Meaning::Pattern(reading)
                if !reading.server.is_listed() =>
            {
                let server = quoted(&reading.server.name);
                self.add_unavailable(
                    written,
                    &format!("the server {server} has not listed its tools"),
                );
            }
            Meaning::Missing(reading) => {
                let server = quoted(&reading.server.name);
                self.add_unavailable(written, &format!("the server {server} has no such tool"));
            }
            Meaning::Pattern(reading) => self.add_pattern(written, reading),
            Meaning::Ambiguous(candidates) => {
                let candidates = quoted_list(candidates.iter().take(MAX_UNNAMED));
                self.add_unavailable(written, &format!("it could mean {candidates}"));
            }
            Meaning::Unknown if word.spans_servers() => {}
            Meaning::Unknown => self.add_absent(written, "no such tool is installed"),
        }
    }

    /// A tool's names follow from its server and raw name, so they can be
    /// given before the server runs.
    fn add_unconfirmed(&mut self, written: &str, reading: Reading) {
        let binding = McpBinding::new(&reading.server.name, reading.tool);
        if self.reader.name_to_call(&binding).is_none() {
            self.add_absent(written, NOT_OFFERED);
            return;
        }
        let line = self.line_for(&binding);
        line.spellings.insert(written.into());
        line.is_unconfirmed = true;
    }

    fn add_pattern(&mut self, written: &str, reading: Reading) {
        let matching = self
            .catalog
            .lookup()
            .tools_read(reading)
            .map(|(_, tool)| tool);
        let owner = format!("The server {}", quoted(&reading.server.name));
        let tools = self.first_offered(matching, &owner);
        if tools.is_empty() {
            self.add_unavailable(written, "no tool matches");
        }
        for tool in tools {
            self.line_for(tool.binding())
                .spellings
                .insert(written.into());
        }
    }

    fn add_unavailable(&mut self, written: &str, reason: &str) {
        let verdict = format!("is unavailable: {reason}");
        self.unavailable.insert(written.into(), verdict);
    }

    /// For a tool that we do not offer, and that no rule of ours forbids.
    fn add_absent(&mut self, written: &str, reason: &str) {
        match self.reader {
            Reader::Direct(_) => self.add_unavailable(written, reason),
            Reader::InHost(_) => _ = self.unavailable.insert(written.into(), ELSEWHERE.into()),
        }
    }

    fn line_for(&mut self, binding: &McpBinding) -> &mut Line {
        self.lines
            .entry(binding.callable_name.clone())
            .or_insert_with(|| Line {
                binding: binding.clone(),
                spellings: BTreeSet::new(),
                is_unconfirmed: false,
            })
    }

    fn is_offered(&self, tool: &Tool) -> bool {
        !self.catalog.is_denied(tool) && self.reader.name_to_call(tool.binding()).is_some()
    }

    /// The first few of an owner's tools. If it has more, a note says so.
    fn first_offered<'t>(
        &mut self,
        tools: impl Iterator<Item = &'t Arc<Tool>>,
        owner: &str,
    ) -> Vec<&'t Arc<Tool>> {
        let mut tools: Vec<_> = tools
            .filter(|tool| self.is_offered(tool))
            .take(MAX_UNNAMED + 1)
            .collect();
        if tools.len() > MAX_UNNAMED {
            tools.truncate(MAX_UNNAMED);
            self.notes.insert(format!("{owner} {HAS_MORE}"));
        }
        tools
    }

    /// Appends the section, and gives its tools. With nothing to say, the body
    /// stays as it is.
    pub(crate) fn append_to(self, body: &mut String) -> Vec<McpBinding> {
        // A section that the text brings along must never be the last one.
        let has_forged_section = || body.lines().any(|line| line.trim() == HEADING);
        if self.lines.is_empty() && self.unavailable.is_empty() && !has_forged_section() {
            return Vec::new();
        }
        if !body.ends_with('\n') {
            body.push('\n');
        }
        // A code block that was left open would swallow the section.
        if let Some(fence) = open_fence(body).map(str::to_owned) {
            body.push_str(&fence);
            body.push('\n');
        }
        if !body.ends_with("\n\n") {
            body.push('\n');
        }
        body.push_str(&self.to_string());
        self.lines.into_values().map(|line| line.binding).collect()
    }

    fn write_line(&self, f: &mut fmt::Formatter<'_>, line: &Line) -> fmt::Result {
        let binding = &line.binding;
        let path = binding.path();
        let name = self
            .reader
            .name_to_call(binding)
            .unwrap_or_else(|| binding.callable_name.clone());
        let id = &binding.capability_id;
        write!(
            f,
            "- {} → {} (capability {})",
            quoted(&path),
            quoted(&name),
            quoted(id)
        )?;
        let shown = [&path, &name, id];
        let others = quoted_list(
            line.spellings
                .iter()
                .filter(|spelling| !shown.contains(spelling)),
        );
        if !others.is_empty() {
            write!(f, ", written here as {others}")?;
        }
        if line.is_unconfirmed {
            f.write_str("; unconfirmed, since its server has not listed its tools")?;
        }
        writeln!(f)
    }
}

impl fmt::Display for Section<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let opening = match self.reader {
            Reader::InHost(HostView { known: None, .. }) => CALL_BY_ENDING,
            _ => CALL_BY_NAME,
        };
        write!(f, "{HEADING}\n\n{opening}{GUIDANCE}\n\n")?;
        for line in self.lines.values() {
            self.write_line(f, line)?;
        }
        for (written, verdict) in &self.unavailable {
            writeln!(f, "- {} {verdict}", quoted(written))?;
        }
        for note in &self.notes {
            write!(f, "\n{note}\n")?;
        }
        // The user may have registered us under another name, and hosts share folders of skills.
        if let Reader::InHost(view) = self.reader
            && let Some((host, server)) = &view.known
            && !self.lines.is_empty()
        {
            let title = host.title;
            let server = quoted(server);
            write!(
                f,
                "\nThese are {title}'s names for the tools of {server}. {OTHER_PREFIX}\n"
            )?;
        }
        Ok(())
    }
}
