//! The words of a skill that may be references, each with its place.

use std::collections::HashSet;
use std::sync::Arc;

use toolbind_reference::{Explicit, PACKAGE_PREFIX, has_server, is_explicit};
use toolbind_skill_file::{Surrounding, mentions};

use crate::section_text::without_section;

/// What authors write for a server when they explain the naming scheme itself.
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

#[derive(Debug)]
pub(crate) struct Word {
    pub(crate) text: String,
    pub(crate) place: Place,
    /// The path of a bundled file, or `None` for `SKILL.md`.
    pub(crate) file: Option<Arc<str>>,
    pub(crate) offset: usize,
    pub(crate) line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    AllowedTools,
    Requires,
    Text(Surrounding),
}

impl Word {
    /// Whether the author surely meant a tool, whether or not there is one.
    pub(crate) fn is_certain(&self) -> bool {
        let text = &self.text;
        match self.place {
            Place::Text(_) => {
                // `mcp-server:8080` is also a host, and `mcp-tool:latest` an image.
                let may_be_address = match Explicit::parse(text) {
                    Some(Explicit::Server(_)) => true,
                    Some(Explicit::Capability(rest)) => !rest.contains('/'),
                    Some(Explicit::Callable(_)) | None => false,
                };
                is_explicit(text)
                    && !may_be_address
                    && !self.written_server().is_some_and(is_placeholder)
            }
            Place::AllowedTools => has_server(text) || text.contains('*'),
            // `requires` also lists programs and libraries: `python3.11`,
            // `node:22`, `@types/node`.
            Place::Requires => {
                let has_name_after_colon = text
                    .split_once(':')
                    .is_some_and(|(_, after)| !after.starts_with(char::is_numeric));
                !text.starts_with('@')
                    && (is_explicit(text) || has_name_after_colon || text.contains(['/', '_']))
            }
        }
    }

    /// Whether it is a wildcard over servers, such as `mcp__*`, which names none of them.
    pub(crate) fn spans_servers(&self) -> bool {
        self.written_server().unwrap_or(&self.text).contains('*')
    }

    /// A guess at the server's part, for messages. No call is routed by it.
    pub(crate) fn written_server(&self) -> Option<&str> {
        let after_prefix = Explicit::parse(&self.text).map(Explicit::rest);
        let text = after_prefix.unwrap_or(&self.text);
        let halves = text
            .split_once("__")
            .or_else(|| text.split_once(['/', ':']))
            .or_else(|| text.split_once('.'));
        match halves {
            Some((server, _)) => Some(server),
            None => after_prefix,
        }
    }
}

fn is_placeholder(server: &str) -> bool {
    server.contains('*')
        || PLACEHOLDERS.contains(&server.to_lowercase().as_str())
        || (server.starts_with(PACKAGE_PREFIX) && server.ends_with("_server"))
}

/// The words among the entries of a frontmatter list, such as `requires`.
pub(crate) fn words_in_list(head: &str, key: &str, entries: &[String], place: Place) -> Vec<Word> {
    let mut words = Vec::new();
    let mut seen = HashSet::new();
    let mut lines = LineCounter::new(head);
    let mut offset = head.find(&format!("{key}:")).unwrap_or(0);
    for entry in entries {
        if !seen.insert(entry) {
            continue;
        }
        offset += head[offset..].find(entry).unwrap_or(0);
        let text = match entry.split_once('(') {
            Some((tool, _)) if is_explicit(tool) => tool,
            // Such as `Bash(git add *)`, which is the host's own tool.
            Some(_) => continue,
            None => entry,
        };
        words.push(Word {
            text: text.into(),
            place,
            file: None,
            offset,
            line: lines.line_at(offset),
        });
    }
    words
}

/// The words in a Markdown text, from the byte `start` on.
pub(crate) fn words_in_text(text: &str, start: usize, file: Option<Arc<str>>) -> Vec<Word> {
    let mut words = Vec::new();
    let mut seen = HashSet::new();
    let mut lines = LineCounter::new(text);
    for mention in mentions(without_section(&text[start..])) {
        if seen.insert((mention.text, mention.surrounding)) {
            let offset = start + mention.offset;
            words.push(Word {
                text: mention.text.into(),
                place: Place::Text(mention.surrounding),
                file: file.clone(),
                offset,
                line: lines.line_at(offset),
            });
        }
    }
    words
}

/// Gives the line numbers of rising offsets, and reads the text only once.
struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl<'a> LineCounter<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            text,
            offset: 0,
            line: 1,
        }
    }

    fn line_at(&mut self, offset: usize) -> usize {
        self.line += self.text[self.offset..offset].matches('\n').count();
        self.offset = offset;
        self.line
    }
}
