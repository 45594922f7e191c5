//! Decides which of a skill's words are references. A wrong binding is worse than none.

use std::collections::BTreeSet;

use toolbind_registry::text::distance;
use toolbind_registry::{Catalog, Exactness, Meaning, Reading};
use toolbind_skill_file::{Setting, is_explicit};

use crate::Skill;
use crate::references::{Place, Word};

/// The verbs of names that many servers share, such as `list_projects`.
const COMMON_VERBS: [&str; 16] = [
    "add", "create", "delete", "download", "edit", "fetch", "find", "get", "list", "read",
    "remove", "search", "set", "update", "upload", "write",
];

/// What the rest of a skill says about a word that is in doubt.
struct Evidence<'a> {
    /// The servers that the skill surely names.
    servers: BTreeSet<&'a str>,
    /// Whether it surely names a server that is not here.
    has_unknown_server: bool,
    /// Whether it has a name such as `list_cycles` that no tool has.
    has_unknown_tool: bool,
}

/// The words of a server's name that tell it from others.
pub(crate) fn telling_words(server: &str) -> Vec<String> {
    let words = server
        .split(|it: char| !it.is_alphanumeric())
        .map(str::to_lowercase);
    let mut words: Vec<_> = words
        .filter(|word| !["claude", "ai", "mcp", "server", "plugin", ""].contains(&&**word))
        .collect();
    words.dedup();
    words
}

fn is_common(name: &str) -> bool {
    let mut nouns = COMMON_VERBS
        .iter()
        .filter_map(|verb| name.strip_prefix(verb));
    nouns.any(|noun| noun.starts_with(|it: char| it == '_' || it.is_uppercase()))
}

/// Whether the server has a tool of nearly that name. Of a large server only the name's
/// neighbours in the alphabet are compared, so that the cost does not grow with it.
fn is_slip(reading: &Reading) -> bool {
    const NEIGHBOURS: usize = 32;
    let tools = reading.server.tools();
    let place = tools.partition_point(|tool| &*tool.binding().raw_name < reading.tool);
    let mut near = tools[place.saturating_sub(NEIGHBOURS)..]
        .iter()
        .take(2 * NEIGHBOURS);
    // A greater distance means only that one name contains the other.
    near.any(|tool| {
        distance(reading.tool, &tool.binding().raw_name).is_some_and(|edits| edits <= 4)
    })
}

/// Whether a tool's name could not pass for an ordinary word.
fn is_distinctive(name: &str) -> bool {
    name.contains('_')
        || !name.is_ascii()
        || (name.starts_with(char::is_lowercase) && name.contains(char::is_uppercase))
}

impl Skill {
    /// The words that are references in this catalog, each with what it stands for.
    pub(crate) fn bind<'a>(&'a self, catalog: &'a Catalog) -> Vec<(&'a Word, Meaning<'a>)> {
        let words = self.references().words.iter();
        let mut found: Vec<_> = words
            .map(|word| (word, catalog.interpret(&word.text, self.package())))
            .collect();
        let servers = found
            .iter()
            .filter(|(word, _)| word.is_certain())
            .filter_map(|(_, meaning)| match *meaning {
                Meaning::Tool { tool, .. } => Some(&*tool.binding().server),
                Meaning::Pattern(reading) | Meaning::Missing(reading) => {
                    Some(&*reading.server.name)
                }
                _ => None,
            })
            .collect();
        let unknown = found
            .iter()
            .filter(|(_, meaning)| matches!(meaning, Meaning::Unknown));
        let evidence = Evidence {
            servers,
            has_unknown_server: unknown.clone().any(|(word, _)| word.is_certain()),
            has_unknown_tool: unknown.clone().any(|(word, _)| is_common(&word.text)),
        };
        found.retain(|(word, meaning)| {
            word.is_certain() || self.is_reference(word, meaning, &evidence)
        });
        found
    }

    /// Whether the skill's text has the words of the server's name.
    fn speaks_of(&self, server: &str) -> bool {
        let vocabulary = self.references().vocabulary.get_or_init(|| {
            self.text
                .split(|it: char| !it.is_alphanumeric())
                .map(str::to_lowercase)
                .collect()
        });
        telling_words(server)
            .iter()
            .all(|word| vocabulary.contains(word))
    }

    /// Weighs a word that could also be prose, a path or code. Two signs make a reference.
    fn is_reference(&self, word: &Word, meaning: &Meaning, evidence: &Evidence) -> bool {
        let text = &*word.text;
        let setting = if let Place::Text(setting) = word.place {
            setting
        } else {
            Setting::InlineCode
        };
        let is_marked = setting == Setting::InlineCode;
        match meaning {
            Meaning::Tool {
                tool, exactness, ..
            } => {
                let (binding, is_bare) = (tool.binding(), *exactness == Exactness::Bare);
                if is_bare && text != binding.raw_name {
                    // A title: `Read` and `Bash` are the host's, whichever server uses them too.
                    return is_marked && text.contains(' ');
                }
                let is_at_home = self.owns(binding) || evidence.servers.contains(&*binding.server);
                // In a skill for Linear, `list_projects` is not the tool of any server that has one.
                let may_be_namesake =
                    is_common(text) && (evidence.has_unknown_server || evidence.has_unknown_tool);
                if is_bare && may_be_namesake && !is_at_home && !self.speaks_of(&binding.server) {
                    return false;
                }
                // In a code block, `git_status` is more likely a variable than opencode's spelling.
                let is_joined = text.contains(':')
                    || text.contains("__")
                    || text.starts_with("mcp_")
                    || (text.contains('_') && setting != Setting::Fenced);
                let is_unmistakable = is_distinctive(&binding.raw_name) || (!is_bare && is_joined);
                let signs = [
                    is_marked,
                    !is_bare,
                    is_at_home,
                    is_unmistakable || binding.raw_name.contains('-'),
                    is_unmistakable && setting == Setting::Prose,
                ];
                signs.iter().filter(|sign| **sign).count() >= 2
            }
            Meaning::Pattern(_) => {
                is_explicit(text) || (is_marked && (text.starts_with("mcp_") || text.contains(':')))
            }
            Meaning::Ambiguous(_) => {
                let may_be_namesake = is_common(text) && evidence.has_unknown_tool;
                is_explicit(text) || (is_marked && is_distinctive(text) && !may_be_namesake)
            }
            Meaning::Missing(reading) if is_explicit(text) || text.starts_with("mcp_") => {
                is_explicit(text) || is_marked || is_distinctive(reading.tool)
            }
            // `git/pre_commit` is a path, but `git/git_comit` is a slip.
            Meaning::Missing(reading) => {
                reading.exactness == Exactness::Qualified
                    && is_marked
                    && is_distinctive(reading.tool)
                    && !reading.tool.contains(['.', '/'])
                    && is_slip(reading)
            }
            Meaning::Unknown => false,
        }
    }
}
