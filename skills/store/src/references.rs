//! Collects the words of a skill that may be references, each with its place.

use std::collections::HashSet;
use std::sync::OnceLock;

use toolbind_registry::Diagnostic;
use toolbind_skill_file::{MAX_FILE_BYTES, Setting, is_explicit, mentions, strip_explicit};

use crate::Skill;
use crate::section::authored;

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
    /// Every plain word of the skill, in lowercase.
    pub(crate) vocabulary: OnceLock<HashSet<String>>,
}

#[derive(Debug)]
pub(crate) struct Word {
    pub(crate) text: String,
    pub(crate) place: Place,
    /// An index into the bundled files, or `None` for `SKILL.md`.
    pub(crate) file: Option<usize>,
    offset: usize,
    line: usize,
}

/// Gives the line numbers of rising offsets, reading the text only once.
fn line_counter(text: &str) -> impl FnMut(usize) -> usize {
    let (mut counted, mut line) = (0, 1);
    move |offset| {
        line += text[counted..offset].matches('\n').count();
        counted = offset;
        line
    }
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
        match self.place {
            Place::Text(_) => {
                // `mcp-server:8080` is also a host and `mcp-server:latest` an image.
                let is_address = text.starts_with("mcp-server:")
                    || (text.starts_with("mcp-tool:") && !text.contains('/'));
                is_explicit(text)
                    && !is_address
                    && !self.written_server().is_some_and(is_placeholder)
            }
            Place::AllowedTools => has_server(text) || text.contains('*'),
            // `requires` also lists programs and libraries: `python3.11`, `node:22`, `@types/node`.
            Place::Requires => {
                let has_tool = text
                    .split_once(':')
                    .is_some_and(|(_, tool)| !tool.starts_with(char::is_numeric));
                !text.starts_with('@')
                    && (is_explicit(text) || has_tool || text.contains(['/', '_']))
            }
        }
    }

    /// Whether it is a wildcard over servers, such as `mcp__*`, which names none of them.
    pub(crate) fn spans_servers(&self) -> bool {
        self.written_server().unwrap_or(&self.text).contains('*')
    }

    /// The server as the word spells it. This is only ever shown, never routed on.
    pub(crate) fn written_server(&self) -> Option<&str> {
        let explicit = strip_explicit(&self.text);
        let rest = explicit.unwrap_or(&self.text);
        let halves = rest
            .split_once("__")
            .or_else(|| rest.split_once(['/', ':']))
            .or_else(|| rest.split_once('.'));
        halves.map(|(server, _)| server).or(explicit)
    }
}

/// Whether the spelling has a server's part before the tool's.
pub(crate) fn has_server(entry: &str) -> bool {
    entry.starts_with("mcp_") || entry.contains(['/', '.', ':']) || entry.contains("__")
}

fn is_placeholder(server: &str) -> bool {
    server.contains('*')
        || PLACEHOLDERS.contains(&&*server.to_lowercase())
        || (server.starts_with("plugin_") && server.ends_with("_server"))
}

impl Skill {
    pub(crate) fn references(&self) -> &References {
        self.references.get_or_init(|| {
            let mut words = Vec::new();
            let head = &self.text[..self.body_start];
            for (place, key, entries) in [
                (Place::AllowedTools, "allowed-tools:", self.allowed_tools()),
                (Place::Requires, "requires:", self.requires()),
            ] {
                let (mut offset, mut line_at) = (head.find(key).unwrap_or(0), line_counter(head));
                let mut seen = HashSet::new();
                for entry in entries.iter().filter(|entry| seen.insert(*entry)) {
                    offset += head[offset..].find(entry).unwrap_or(0);
                    match entry.split_once('(').map(|(tool, _)| tool) {
                        Some(tool) if !is_explicit(tool) => {}
                        tool => {
                            let (text, line) = (tool.unwrap_or(entry).into(), line_at(offset));
                            words.push(Word {
                                text,
                                place,
                                file: None,
                                offset,
                                line,
                            });
                        }
                    }
                }
            }
            let read = |path: String| {
                let bytes = self
                    .read_file(&path)
                    .ok()
                    .filter(|bytes| bytes.len() <= MAX_FILE_BYTES)?;
                Some((path, String::from_utf8_lossy(&bytes).into_owned()))
            };
            let files: Vec<_> = self
                .files()
                .into_iter()
                .filter(|path| path.ends_with(".md"))
                .filter_map(read)
                .collect();
            let bundled = files
                .iter()
                .enumerate()
                .map(|(index, (_, text))| (Some(index), 0, text.as_str()));
            for (file, start, text) in [(None, self.body_start, &*self.text)]
                .into_iter()
                .chain(bundled)
            {
                let (mut seen, mut line_at) = (HashSet::new(), line_counter(text));
                let found = mentions(authored(&text[start..]));
                for mention in found
                    .into_iter()
                    .filter(|it| seen.insert((it.text, it.setting)))
                {
                    let (place, offset) = (Place::Text(mention.setting), start + mention.offset);
                    words.push(Word {
                        text: mention.text.into(),
                        place,
                        file,
                        offset,
                        line: line_at(offset),
                    });
                }
            }
            References {
                files,
                words,
                vocabulary: OnceLock::new(),
            }
        })
    }

    /// Places a diagnostic at a word.
    pub(crate) fn at_word(&self, word: &Word, diagnostic: Diagnostic) -> Diagnostic {
        let (path, text) = match word.file.map(|index| &self.references().files[index]) {
            Some((path, text)) => (self.path.with_file_name(path), &**text),
            None => (self.path.clone(), &*self.text),
        };
        // Given the whole text, each diagnostic would count its lines again.
        const REACH: usize = 512;
        let start = text.floor_char_boundary(word.offset.saturating_sub(REACH));
        let end = text.ceil_char_boundary(word.offset + word.text.len() + REACH);
        let offset = word.offset - start;
        let mut placed = diagnostic
            .in_file(path)
            .at(&text[start..end], offset..offset + word.text.len());
        placed.line = Some(word.line);
        placed
    }
}
