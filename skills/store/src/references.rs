//! Decides which of a skill's words are references. A wrong binding is worse than none.

use std::collections::{BTreeSet, HashSet};

use toolbind_registry::text::nearest;
use toolbind_registry::{Catalog, Diagnostic, Exactness, Meaning};
use toolbind_skill_file::{MAX_FILE_BYTES, Setting, is_explicit, mentions};

use crate::Skill;

/// Stand-ins that authors write when they explain the naming scheme itself.
const PLACEHOLDERS: [&str; 8] = [
    "server",
    "servername",
    "server_name",
    "server-name",
    "plugin",
    "plugin_",
    "plugin_name_server",
    "name",
];

/// A skill's candidate references, found once and kept.
#[derive(Debug)]
pub(crate) struct References {
    /// Bundled Markdown: its path and text.
    files: Vec<(String, String)>,
    pub(crate) words: Vec<Word>,
}

#[derive(Debug)]
pub(crate) struct Word {
    pub(crate) text: String,
    pub(crate) place: Place,
    /// An index into the bundled files, or `None` for `SKILL.md`.
    file: Option<usize>,
    offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    AllowedTools,
    Requires,
    Text(Setting),
}

impl Word {
    /// Whether the author surely meant a tool, whether or not there is one.
    pub(crate) fn is_certain(&self) -> bool {
        let text = &self.text;
        let is_qualified =
            text.contains(['/', '.', ':']) || text.contains("__") || text.starts_with("mcp_");
        match self.place {
            Place::Text(_) => {
                is_explicit(text) && !self.written_server().is_some_and(is_placeholder)
            }
            Place::AllowedTools => is_qualified,
            // `requires` also lists programs, such as `python3.11`.
            Place::Requires => is_explicit(text) || text.contains(['/', '_']),
        }
    }

    /// The server as the word spells it. This is only ever shown, never routed on.
    pub(crate) fn written_server(&self) -> Option<&str> {
        let explicit = ["mcp__", "mcp-tool:", "mcp-server:"]
            .iter()
            .find_map(|prefix| self.text.strip_prefix(prefix));
        let rest = explicit.unwrap_or(&self.text);
        let halves = rest
            .split_once("__")
            .or_else(|| rest.split_once(['/', ':']))
            .or_else(|| rest.split_once('.'));
        halves.map(|(server, _)| server).or(explicit)
    }
}

fn is_placeholder(server: &str) -> bool {
    server.contains('*') || PLACEHOLDERS.contains(&&*server.to_lowercase())
}

/// Whether a tool's name could not pass for an ordinary word.
fn is_distinctive(name: &str) -> bool {
    name.contains('_')
        || !name.is_ascii()
        || (name.starts_with(char::is_lowercase) && name.contains(char::is_uppercase))
}

impl Skill {
    pub(crate) fn references(&self) -> &References {
        self.references.get_or_init(|| {
            let mut words = Vec::new();
            let head = &self.text[..self.body_start];
            for (place, entries) in
                [(Place::AllowedTools, self.allowed_tools()), (Place::Requires, self.requires())]
            {
                for text in entries.into_iter().filter(|entry| !entry.contains('(')) {
                    words.push(Word {
                        offset: head.rfind(&text).unwrap_or(0),
                        text,
                        place,
                        file: None,
                    });
                }
            }
            let read = |path: String| {
                let bytes =
                    self.read_file(&path).ok().filter(|bytes| bytes.len() <= MAX_FILE_BYTES)?;
                Some((path, String::from_utf8_lossy(&bytes).into_owned()))
            };
            let files: Vec<_> = self
                .files()
                .into_iter()
                .filter(|path| path.ends_with(".md"))
                .filter_map(read)
                .collect();
            let bundled =
                files.iter().enumerate().map(|(index, (_, text))| (Some(index), 0, text.as_str()));
            for (file, start, text) in
                [(None, self.body_start, self.body())].into_iter().chain(bundled)
            {
                let mut seen = HashSet::new();
                for mention in
                    mentions(text).into_iter().filter(|it| seen.insert((it.text, it.setting)))
                {
                    let (place, offset) = (Place::Text(mention.setting), start + mention.offset);
                    words.push(Word { text: mention.text.into(), place, file, offset });
                }
            }
            References { files, words }
        })
    }

    /// The words that are references in this catalog, each with what it stands for.
    pub(crate) fn bind<'a>(&'a self, catalog: &'a Catalog) -> Vec<(&'a Word, Meaning<'a>)> {
        let words = self.references().words.iter();
        let mut found: Vec<_> =
            words.map(|word| (word, catalog.interpret(&word.text, self.package()))).collect();
        let named: BTreeSet<&str> = found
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
        found.retain(|(word, meaning)| {
            word.is_certain() || self.is_reference(word, meaning, &named)
        });
        found
    }

    /// Weighs a word that could also be prose, a path or code. Two signs make a reference.
    fn is_reference(&self, word: &Word, meaning: &Meaning, named_servers: &BTreeSet<&str>) -> bool {
        let text = &*word.text;
        let setting =
            if let Place::Text(setting) = word.place { setting } else { Setting::InlineCode };
        let is_marked = setting == Setting::InlineCode;
        match meaning {
            Meaning::Tool { tool, exactness, .. } => {
                let (binding, is_bare) = (tool.binding(), *exactness == Exactness::Bare);
                if is_bare && text != binding.raw_name {
                    // A title: `Read` and `Bash` are the host's, whichever server uses them too.
                    return is_marked && text.contains(' ');
                }
                let is_own = self.package.is_some() && binding.package == self.package;
                let is_unmistakable =
                    is_distinctive(&binding.raw_name) || (!is_bare && text.contains([':', '_']));
                let signs = [
                    is_marked,
                    !is_bare,
                    is_own || named_servers.contains(&*binding.server),
                    is_unmistakable || binding.raw_name.contains('-'),
                    is_unmistakable && setting == Setting::Prose,
                ];
                signs.iter().filter(|sign| **sign).count() >= 2
            }
            Meaning::Pattern(_) => {
                is_explicit(text) || (is_marked && (text.starts_with("mcp_") || text.contains(':')))
            }
            Meaning::Ambiguous(_) => is_explicit(text) || (is_marked && is_distinctive(text)),
            Meaning::Missing(reading) if is_explicit(text) || text.starts_with("mcp_") => {
                is_explicit(text) || is_marked || is_distinctive(reading.tool)
            }
            // `git/pre_commit` is a path, but `git/git_comit` is a slip.
            Meaning::Missing(reading) => {
                let names = reading.server.tools().iter().map(|tool| &*tool.binding().raw_name);
                reading.exactness == Exactness::Qualified
                    && is_marked
                    && is_distinctive(reading.tool)
                    && !reading.tool.contains(['.', '/'])
                    && !nearest(reading.tool, names).is_empty()
            }
            Meaning::Unknown => false,
        }
    }

    /// Places a diagnostic at a word.
    pub(crate) fn at_word(&self, word: &Word, diagnostic: Diagnostic) -> Diagnostic {
        let span = word.offset..word.offset + word.text.len();
        match word.file.map(|index| &self.references().files[index]) {
            Some((path, text)) => diagnostic.in_file(self.path.with_file_name(path)).at(text, span),
            None => diagnostic.in_file(&self.path).at(&self.text, span),
        }
    }
}
