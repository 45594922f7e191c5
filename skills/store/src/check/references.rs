//! Judges each reference of each skill.

use std::collections::{BTreeMap, BTreeSet};

use toolbind_registry::text::{did_you_mean, quoted, quoted_list};
use toolbind_registry::{Catalog, Code, Diagnostic, Meaning, Reading};

use super::suggestions::{alias_advice, unknown_shorthand};
use crate::binding::{Reference, references};
use crate::grant::unmet_requirements;
use crate::section::MAX_UNNAMED;
use crate::skill::Skill;
use crate::words::{Place, Word};

/// A suggestion is a search through all tools or servers, so each skill gets
/// only this many.
const MAX_SUGGESTIONS: usize = 50;
/// How much text around a word is handed to its diagnostic. Given the whole
/// file, each diagnostic would count its lines again.
const EXCERPT_REACH_BYTES: usize = 512;

pub(super) struct ReferenceCheck<'a> {
    catalog: &'a Catalog,
    found: Vec<Diagnostic>,
    /// By the server's name as written.
    server_warnings: BTreeMap<String, ServerWarning<'a>>,
    /// These two are for the skill that is being checked.
    suggestions_left: usize,
    pages: BTreeMap<&'a str, String>,
}

/// A server that is unknown or not listed gets one warning, at its first mention.
struct ServerWarning<'a> {
    warning: Diagnostic,
    skills: BTreeSet<&'a str>,
}

impl<'a> ReferenceCheck<'a> {
    pub(super) fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            found: Vec::new(),
            server_warnings: BTreeMap::new(),
            suggestions_left: 0,
            pages: BTreeMap::new(),
        }
    }

    /// Reports each word once for each file.
    pub(super) fn check(&mut self, skill: &'a Skill) {
        self.suggestions_left = MAX_SUGGESTIONS;
        self.pages.clear();
        let mut seen = BTreeSet::new();
        let mut is_new = |word: &'a Word| seen.insert((&word.file, &word.text));

        let unmet = BTreeSet::from_iter(unmet_requirements(skill, self.catalog));
        for word in skill.words() {
            if word.place == Place::Requires && unmet.contains(word.text.as_str()) && is_new(word) {
                let hint = self.suggest_tool(word);
                let message = format!(
                    "the skill is blocked: it requires {}{hint}",
                    quoted(&word.text)
                );
                self.report(
                    skill,
                    word,
                    Diagnostic::error(Code::UnmetRequirement, message),
                );
            }
        }
        for reference in references(skill, self.catalog) {
            if is_new(reference.word) {
                self.judge(skill, reference);
            }
        }
        for word in skill.words() {
            if let Some(warning) = unknown_shorthand(self.catalog, word)
                && is_new(word)
            {
                self.report(skill, word, warning);
            }
        }
    }

    pub(super) fn finish(mut self) -> Vec<Diagnostic> {
        for ServerWarning {
            mut warning,
            skills,
        } in self.server_warnings.into_values()
        {
            if skills.len() > 1 {
                warning.message += &format!(" ({} skills name it)", skills.len());
            }
            self.found.push(warning);
        }
        self.found
    }

    fn judge(&mut self, skill: &'a Skill, Reference { word, meaning }: Reference<'a>) {
        let written = quoted(&word.text);
        match meaning {
            Meaning::Tool(_) => {}
            Meaning::Ambiguous(candidates) => {
                let candidates = quoted_list(candidates.iter().take(MAX_UNNAMED));
                let message = format!("{written} is ambiguous; use one of {candidates}");
                self.report(skill, word, Diagnostic::error(Code::AmbiguousTool, message));
            }
            Meaning::Missing(reading) | Meaning::Pattern(reading)
                if !reading.server.is_listed() =>
            {
                let server = &reading.server.name;
                let message = format!(
                    "the tools of the server {} are not known; \
                     run `toolbind lock`, or `check --connect`",
                    quoted(server)
                );
                self.warn_once(
                    skill,
                    word,
                    server,
                    Diagnostic::warning(Code::UnlistedServer, message),
                );
            }
            Meaning::Pattern(reading) if self.is_useful_pattern(reading) => {}
            Meaning::Missing(reading) | Meaning::Pattern(reading) => {
                let server = quoted(&reading.server.name);
                let hint = self.suggest_tool(word);
                let message = format!("{written} names no tool of the server {server}{hint}");
                self.report(skill, word, Diagnostic::error(Code::MissingTool, message));
            }
            Meaning::Unknown if word.spans_servers() => {
                let message =
                    format!("{written} grants nothing: a wildcard needs a literal server");
                self.warn_once(
                    skill,
                    word,
                    &word.text,
                    Diagnostic::warning(Code::IdleGrant, message),
                );
            }
            Meaning::Unknown => self.warn_of_unknown_server(skill, word),
        }
    }

    /// Whether it stands for the whole server, or matches one of its tools.
    fn is_useful_pattern(&self, reading: Reading) -> bool {
        reading.tool == "*" || self.catalog.lookup().tools_read(reading).next().is_some()
    }

    fn warn_of_unknown_server(&mut self, skill: &'a Skill, word: &'a Word) {
        let server = word.written_server().unwrap_or(&word.text);
        let is_first_mention = !self.server_warnings.contains_key(server);
        let message = if is_first_mention
            && self.spend_suggestion()
            && let Some(advice) = alias_advice(self.catalog, server, skill)
        {
            format!("the server {} is unknown; {advice}", quoted(server))
        } else {
            format!(
                "the server {} is unknown, so its tools are unavailable",
                quoted(server)
            )
        };
        self.warn_once(
            skill,
            word,
            server,
            Diagnostic::warning(Code::UnknownServer, message),
        );
    }

    fn suggest_tool(&mut self, word: &Word) -> String {
        if !self.spend_suggestion() {
            return String::new();
        }
        did_you_mean(&self.catalog.nearest(&word.text))
    }

    /// Says whether one was left.
    fn spend_suggestion(&mut self) -> bool {
        if self.suggestions_left == 0 {
            return false;
        }
        self.suggestions_left -= 1;
        true
    }

    fn report(&mut self, skill: &Skill, word: &'a Word, diagnostic: Diagnostic) {
        let placed = self.place(skill, word, diagnostic);
        self.found.push(placed);
    }

    fn warn_once(&mut self, skill: &'a Skill, word: &'a Word, server: &str, warning: Diagnostic) {
        if let Some(earlier) = self.server_warnings.get_mut(server) {
            earlier.skills.insert(skill.name());
            return;
        }
        let first = ServerWarning {
            warning: self.place(skill, word, warning),
            skills: BTreeSet::from([skill.name()]),
        };
        self.server_warnings.insert(server.into(), first);
    }

    /// Points a diagnostic at a word. A skill does not keep the text of its
    /// bundled files, so such a file is read again.
    fn place(&mut self, skill: &Skill, word: &'a Word, diagnostic: Diagnostic) -> Diagnostic {
        let (path, text) = match word.file.as_deref() {
            None => (skill.path().to_owned(), skill.source()),
            Some(file) => {
                let page = self.pages.entry(file);
                let text = page.or_insert_with(|| skill.read_page(file).unwrap_or_default());
                (skill.path().with_file_name(file), text.as_str())
            }
        };
        let start = text.floor_char_boundary(word.offset.saturating_sub(EXCERPT_REACH_BYTES));
        let end = text.ceil_char_boundary(word.offset + word.text.len() + EXCERPT_REACH_BYTES);
        let offset = word.offset - start;
        let mut placed = diagnostic
            .in_file(path)
            .at(&text[start..end], offset..offset + word.text.len());
        placed.line = Some(word.line);
        placed
    }
}
