//! Decides which of a skill's words are references. A wrong binding is worse than none.

use std::collections::BTreeSet;

use toolbind_reference::{FOREIGN_PREFIX, is_explicit};
use toolbind_registry::text::{MAX_EDITS, distance};
use toolbind_registry::{Catalog, Exactness, McpBinding, Meaning, Reading, ToolMatch};
use toolbind_skill_file::Surrounding;

use crate::skill::Skill;
use crate::words::{Place, Word};

/// The verbs of names that many servers share, such as `list_projects`.
const COMMON_VERBS: [&str; 16] = [
    "add", "create", "delete", "download", "edit", "fetch", "find", "get", "list", "read",
    "remove", "search", "set", "update", "upload", "write",
];

/// A word of a skill, with what it stands for in a catalog.
pub(crate) struct Reference<'a> {
    pub(crate) word: &'a Word,
    pub(crate) meaning: Meaning<'a>,
}

/// The words of a skill that are references in this catalog.
pub(crate) fn references<'a>(skill: &'a Skill, catalog: &'a Catalog) -> Vec<Reference<'a>> {
    let mut candidates = Vec::new();
    for word in skill.words() {
        let meaning = catalog.lookup().interpret(&word.text, skill.package());
        candidates.push(Reference { word, meaning });
    }
    let evidence = Evidence::gather(skill, &candidates);
    candidates.retain(|candidate| candidate.word.is_certain() || evidence.supports(candidate));
    candidates
}

/// What the whole of a skill says about a word that could also be prose, a
/// path or code.
struct Evidence<'a> {
    skill: &'a Skill,
    /// The servers that the skill surely names.
    servers: BTreeSet<&'a str>,
    /// Whether it surely names a server that is not here.
    has_unknown_server: bool,
    /// Whether it has a name such as `list_cycles` that no tool has.
    has_unknown_tool: bool,
}

impl<'a> Evidence<'a> {
    fn gather(skill: &'a Skill, candidates: &[Reference<'a>]) -> Self {
        let mut evidence = Self {
            skill,
            servers: BTreeSet::new(),
            has_unknown_server: false,
            has_unknown_tool: false,
        };
        for Reference { word, meaning } in candidates {
            let server = match *meaning {
                Meaning::Tool(found) => &found.tool.binding().server,
                Meaning::Pattern(reading) | Meaning::Missing(reading) => &reading.server.name,
                Meaning::Ambiguous(_) => continue,
                Meaning::Unknown => {
                    evidence.has_unknown_server |= word.is_certain();
                    evidence.has_unknown_tool |= is_common(&word.text);
                    continue;
                }
            };
            if word.is_certain() {
                evidence.servers.insert(server);
            }
        }
        evidence
    }

    fn supports(&self, candidate: &Reference) -> bool {
        let text = candidate.word.text.as_str();
        let surrounding = match candidate.word.place {
            Place::Text(surrounding) => surrounding,
            Place::AllowedTools | Place::Requires => Surrounding::InlineCode,
        };
        let is_in_backticks = surrounding == Surrounding::InlineCode;
        let has_foreign_prefix = text.starts_with(FOREIGN_PREFIX);
        match &candidate.meaning {
            Meaning::Tool(found) => self.supports_tool(text, surrounding, found),
            Meaning::Unknown => false,
            _ if is_explicit(text) => true,
            Meaning::Pattern(_) => is_in_backticks && (has_foreign_prefix || text.contains(':')),
            Meaning::Ambiguous(_) => {
                let may_be_another_servers = is_common(text) && self.has_unknown_tool;
                is_in_backticks && is_distinctive(text) && !may_be_another_servers
            }
            Meaning::Missing(reading) if has_foreign_prefix => {
                is_in_backticks || is_distinctive(reading.tool)
            }
            // `git/pre_commit` is a path, but `git/git_comit` is a typo.
            Meaning::Missing(reading) => {
                is_in_backticks
                    && reading.exactness == Exactness::Qualified
                    && is_distinctive(reading.tool)
                    && !reading.tool.contains(['.', '/'])
                    && is_misspelled_tool(reading)
            }
        }
    }

    /// A word that resolves to a tool is a reference if two signs speak for it.
    fn supports_tool(&self, text: &str, surrounding: Surrounding, found: &ToolMatch) -> bool {
        let binding = found.tool.binding();
        let is_in_backticks = surrounding == Surrounding::InlineCode;
        let is_bare = found.exactness == Exactness::Bare;
        let is_title = is_bare && text != binding.raw_name;
        if is_title {
            // `Read` and `Bash` are the host's, whichever server uses them too.
            return is_in_backticks && text.contains(' ');
        }
        let uses_server = self.uses_server_of(binding);
        if is_bare && !uses_server && self.may_be_another_servers(text, &binding.server) {
            return false;
        }
        // In code, `git_status` is more likely a variable than opencode's spelling.
        let is_joined_to_server = text.contains(':')
            || text.contains("__")
            || text.starts_with(FOREIGN_PREFIX)
            || (text.contains('_') && surrounding != Surrounding::Code);
        let is_no_ordinary_word =
            is_distinctive(&binding.raw_name) || (!is_bare && is_joined_to_server);
        let signs = [
            is_in_backticks,
            !is_bare,
            uses_server,
            is_no_ordinary_word || binding.raw_name.contains('-'),
            is_no_ordinary_word && surrounding == Surrounding::Prose,
        ];
        signs.iter().filter(|sign| **sign).count() >= 2
    }

    /// Whether the tool came with the skill's plugin, or the skill surely names its server.
    fn uses_server_of(&self, tool: &McpBinding) -> bool {
        let is_same_package = (tool.package.is_some() && tool.package == self.skill.package)
            || self.skill.server() == Some(&tool.server);
        is_same_package || self.servers.contains(tool.server.as_str())
    }

    /// In a skill for Linear, `list_projects` is not the tool of whichever
    /// server here has one.
    fn may_be_another_servers(&self, name: &str, server: &str) -> bool {
        is_common(name)
            && (self.has_unknown_server || self.has_unknown_tool)
            && !telling_words(server)
                .iter()
                .all(|word| self.skill.says(word))
    }
}

/// The words of a server's name that tell it from others, in lowercase.
pub(crate) fn telling_words(server: &str) -> Vec<String> {
    const GENERIC: [&str; 6] = ["", "ai", "claude", "mcp", "plugin", "server"];
    let mut words: Vec<_> = server
        .split(|character: char| !character.is_alphanumeric())
        .map(str::to_lowercase)
        .filter(|word| !GENERIC.contains(&word.as_str()))
        .collect();
    words.dedup();
    words
}

/// Whether it is a common verb and a noun, as `list_projects` or `getUser` is.
fn is_common(name: &str) -> bool {
    let mut nouns = COMMON_VERBS
        .iter()
        .filter_map(|verb| name.strip_prefix(verb));
    nouns.any(|noun| noun.starts_with('_') || noun.starts_with(char::is_uppercase))
}

/// Whether a tool's name could not pass for an ordinary word.
fn is_distinctive(name: &str) -> bool {
    let is_camel_case = name.starts_with(char::is_lowercase) && name.contains(char::is_uppercase);
    name.contains('_') || !name.is_ascii() || is_camel_case
}

/// Whether the server has a tool of nearly that name. Only the name's
/// neighbours in the alphabet are compared, so a large server costs no more.
fn is_misspelled_tool(reading: &Reading) -> bool {
    const NEIGHBOURS: usize = 32;
    let tools = reading.server.tools();
    let place = tools.partition_point(|tool| tool.binding().raw_name.as_str() < reading.tool);
    let mut neighbours = tools[place.saturating_sub(NEIGHBOURS)..]
        .iter()
        .take(2 * NEIGHBOURS);
    neighbours.any(|tool| {
        distance(reading.tool, &tool.binding().raw_name).is_some_and(|edits| edits <= MAX_EDITS)
    })
}
