//! Finds what would go wrong when the skills are used. It starts no server.

use std::collections::{BTreeMap, BTreeSet};

use toolbind_registry::text::{did_you_mean, distance, quoted, quoted_list};
use toolbind_registry::{Catalog, Diagnostic, Exactness, Meaning};
use toolbind_skill_file::{MAX_FILES, Setting, is_explicit};

use crate::binding::telling_words;
use crate::references::{Place, Word};
use crate::section::{HEADING, MAX_UNNAMED};
use crate::{Skill, SkillStore};

/// A suggestion is a search through all tools or servers, so each skill gets only this many.
const MAX_SUGGESTIONS: usize = 50;

struct Report<'a> {
    catalog: &'a Catalog,
    suggestions_left: usize,
    found: Vec<Diagnostic>,
    /// One warning for each server that is unknown or not listed, with the skills that name it.
    servers: BTreeMap<String, (Diagnostic, BTreeSet<&'a str>)>,
}

impl SkillStore {
    /// Reports loading problems, references that do not resolve, departures from the Agent Skills
    /// spec, rules that match no tool, and plugins that are linked but not listed.
    pub fn check(&self) -> Vec<Diagnostic> {
        let catalog = self.registry.catalog();
        let mut report = Report {
            catalog: &catalog,
            suggestions_left: 0,
            found: self.diagnostics.clone(),
            servers: BTreeMap::new(),
        };
        for skill in self.skills().chain(&self.shadowed) {
            report.add_skill(skill);
        }
        let Report {
            mut found, servers, ..
        } = report;
        for (mut warning, skills) in servers.into_values() {
            if skills.len() > 1 {
                warning.message += &format!(" ({} skills name it)", skills.len());
            }
            found.push(warning);
        }
        found.extend(catalog.idle_rules());
        found.extend(self.registry.linked().unlisted().into_iter().map(|plugin| {
            let (name, server) = (plugin.crate_name, plugin.server);
            let message = format!("the plugin `{name}` is linked but not in `link![…]`, so its server `{server}` is off");
            Diagnostic::warning("unlisted-plugin", message)
        }));
        found.sort_by(|a, b| (&a.file, a.line, &a.message).cmp(&(&b.file, b.line, &b.message)));
        found
    }
}

impl<'a> Report<'a> {
    fn add_skill(&mut self, skill: &'a Skill) {
        self.found.extend(skill.departures());
        self.suggestions_left = MAX_SUGGESTIONS;
        let bound = skill.bind(self.catalog);
        let mut unmet: BTreeSet<_> = skill.unmet(self.catalog).into_iter().collect();
        let mut seen = BTreeSet::new();
        let required = bound
            .iter()
            .filter(|(word, _)| word.place == Place::Requires);
        for (word, _) in required.filter(|(word, _)| unmet.remove(&*word.text)) {
            seen.insert((word.file, &word.text));
            let (written, near) = (quoted(&word.text), self.near(word));
            let message = format!("the skill is blocked: it requires {written}{near}");
            self.found
                .push(skill.at_word(word, Diagnostic::error("unmet-requirement", message)));
        }
        for (word, meaning) in bound
            .iter()
            .filter(|(word, _)| seen.insert((word.file, &word.text)))
        {
            let diagnostic = self.judge(skill, word, meaning);
            self.found
                .extend(diagnostic.map(|it| skill.at_word(word, it)));
        }
        for word in &skill.references().words {
            let warning = self
                .shorthand(word)
                .filter(|_| seen.insert((word.file, &word.text)));
            self.found.extend(warning.map(|it| skill.at_word(word, it)));
        }
        let conditional = |entry: &String| is_explicit(entry) && entry.contains('(');
        if let Some(entry) = skill.allowed_tools().into_iter().find(conditional) {
            let message = format!(
                "{} grants nothing: a grant takes no condition",
                quoted(&entry)
            );
            self.found
                .push(skill.at_key("allowed-tools", Diagnostic::warning("idle-grant", message)));
        }
        if let Some(start) = skill.text.find(&format!("\n{HEADING}")) {
            let warning = Diagnostic::warning(
                "stale-bindings",
                "the text has a bindings section of its own; remove it",
            );
            self.found.push(
                warning
                    .in_file(&skill.path)
                    .at(&skill.text, start + 1..start + 1 + HEADING.len()),
            );
        }
        if skill.all_files().len() > MAX_FILES {
            let message =
                format!("only the first {MAX_FILES} bundled files are listed, searched and served");
            self.found
                .push(Diagnostic::warning("skill-limit", message).in_file(&skill.path));
        }
    }

    fn may_suggest(&mut self) -> bool {
        let has_room = self.suggestions_left > 0;
        self.suggestions_left = self.suggestions_left.saturating_sub(1);
        has_room
    }

    fn near(&mut self, word: &Word) -> String {
        if self.may_suggest() {
            did_you_mean(&self.catalog.nearest(&word.text))
        } else {
            String::new()
        }
    }

    fn judge(&mut self, skill: &'a Skill, word: &Word, meaning: &Meaning) -> Option<Diagnostic> {
        let written = quoted(&word.text);
        match meaning {
            Meaning::Tool { .. } => None,
            Meaning::Ambiguous(candidates) => {
                let message = format!(
                    "{written} is ambiguous; use one of {}",
                    quoted_list(candidates.iter().take(MAX_UNNAMED))
                );
                Some(Diagnostic::error("ambiguous-tool", message))
            }
            Meaning::Missing(reading) | Meaning::Pattern(reading)
                if !reading.server.is_listed() =>
            {
                let name = &reading.server.name;
                self.warn_once(skill, word, name, || {
                    let advice = "run `toolbind lock`, or `check --connect`";
                    Diagnostic::warning(
                        "unlisted-server",
                        format!(
                            "the tools of the server {} are not known; {advice}",
                            quoted(name)
                        ),
                    )
                })
            }
            Meaning::Pattern(reading)
                if reading.tool == "*" || self.catalog.tools_read(*reading).next().is_some() =>
            {
                None
            }
            Meaning::Missing(reading) | Meaning::Pattern(reading) => {
                let near = self.near(word);
                let message = format!(
                    "{written} names no tool of the server {}{near}",
                    quoted(&reading.server.name)
                );
                Some(Diagnostic::error("missing-tool", message))
            }
            Meaning::Unknown if word.spans_servers() => {
                self.warn_once(skill, word, &word.text, || {
                    let message =
                        format!("{written} grants nothing: a wildcard needs a literal server");
                    Diagnostic::warning("idle-grant", message)
                })
            }
            Meaning::Unknown => {
                let (name, catalog) = (word.written_server().unwrap_or(&word.text), self.catalog);
                let may_suggest = !self.servers.contains_key(name) && self.may_suggest();
                self.warn_once(skill, word, name, || {
                    let message = match may_suggest
                        .then(|| similar_server(catalog, name, skill))
                        .flatten()
                    {
                        None => format!(
                            "the server {} is unknown, so its tools are unavailable",
                            quoted(name)
                        ),
                        Some(server) => {
                            let alias =
                                serde_json::json!({name.trim_start_matches("claude_ai_"): server});
                            let advice = format!(
                                "if it means {}, add `\"aliases\": {alias}` to the config",
                                quoted(server)
                            );
                            format!("the server {} is unknown; {advice}", quoted(name))
                        }
                    };
                    Diagnostic::warning("unknown-server", message)
                })
            }
        }
    }

    fn warn_once(
        &mut self,
        skill: &'a Skill,
        word: &Word,
        server: &str,
        warning: impl FnOnce() -> Diagnostic,
    ) -> Option<Diagnostic> {
        let entry = self
            .servers
            .entry(server.into())
            .or_insert_with(|| (skill.at_word(word, warning()), BTreeSet::new()));
        entry.1.insert(skill.name());
        None
    }

    /// Spots an invented prefix on a real tool's name, such as `sg_keyword_search`.
    fn shorthand(&self, word: &Word) -> Option<Diagnostic> {
        let is_set_off = !matches!(word.place, Place::Text(Setting::Fenced));
        let (prefix, name) = word
            .text
            .split_once('_')
            .filter(|(_, name)| is_set_off && name.contains('_'))?;
        let Meaning::Tool {
            tool,
            exactness: Exactness::Bare,
            ..
        } = self.catalog.interpret(name, None)
        else {
            return None;
        };
        // The prefix must abbreviate the server: `last_word_count` is just a variable.
        let server = tool.binding().server.to_lowercase();
        let mut letters = server.chars();
        (prefix.chars().all(|letter| letters.any(|it| it == letter))
            && server.starts_with(prefix.get(..1)?))
        .then(|| {
            let (near, alias) = (
                did_you_mean(&[&tool.binding().callable_name]),
                serde_json::json!({prefix: tool.binding().server}),
            );
            let message = format!(
                "{} names no tool{near} Then add `\"aliases\": {alias}` to the config",
                quoted(&word.text)
            );
            Diagnostic::warning("unknown-shorthand", message)
        })
    }
}

/// The server that another host's name most likely means. The skill's own plugin comes first.
fn similar_server<'a>(catalog: &'a Catalog, written: &str, skill: &Skill) -> Option<&'a str> {
    let written = telling_words(written);
    let scored = catalog.servers().filter_map(|server| {
        let words = telling_words(&server.name);
        let is_part = !words.is_empty() && words.iter().all(|word| written.contains(word));
        let edits = distance(&written.concat(), &words.concat())
            .filter(|edits| *edits <= 2 && words.concat().len() > 4);
        let score = edits.or(is_part.then_some(3))?;
        Some((server.package != skill.package, score, &*server.name))
    });
    scored.min().map(|(_, _, name)| name)
}
