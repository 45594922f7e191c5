//! Finds what would go wrong when the skills are used. It starts no server.

use std::collections::{BTreeMap, BTreeSet};

use toolbind_registry::text::{did_you_mean, distance, quoted, quoted_list};
use toolbind_registry::{Catalog, Diagnostic, Exactness, Meaning};
use toolbind_skill_file::{MAX_FILES, Setting};

use crate::references::{Place, Word};
use crate::section::HEADING;
use crate::{Skill, SkillStore};

struct Report<'a> {
    catalog: &'a Catalog,
    found: Vec<Diagnostic>,
    /// One warning for each server that is unknown or not listed, with the skills that name it.
    servers: BTreeMap<String, (Diagnostic, BTreeSet<&'a str>)>,
}

impl SkillStore {
    /// Reports loading problems, references that do not resolve, departures from the Agent Skills
    /// spec, rules that match no tool, and plugins that are linked but not listed.
    pub fn check(&self) -> Vec<Diagnostic> {
        let catalog = self.registry.catalog();
        let mut report =
            Report { catalog: &catalog, found: self.diagnostics.clone(), servers: BTreeMap::new() };
        for skill in self.skills().chain(&self.shadowed) {
            report.add_skill(skill);
        }
        let Report { mut found, servers, .. } = report;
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
        let (bound, unmet) = (skill.bind(self.catalog), skill.unmet(self.catalog));
        let mut seen = BTreeSet::new();
        for (word, meaning) in &bound {
            let diagnostic = if word.place == Place::Requires && unmet.contains(&&*word.text) {
                let near = did_you_mean(&self.catalog.nearest(&word.text));
                let message =
                    format!("the skill is blocked: it requires {}{near}", quoted(&word.text));
                Some(Diagnostic::error("unmet-requirement", message))
            } else {
                self.judge(skill, word, meaning)
            };
            let placed = diagnostic.map(|diagnostic| skill.at_word(word, diagnostic));
            self.found.extend(placed.filter(|it| seen.insert((it.file.clone(), &word.text))));
        }
        let bound: BTreeSet<_> = bound.iter().map(|(word, _)| &word.text).collect();
        for word in skill.references().words.iter().filter(|word| !bound.contains(&word.text)) {
            let placed = self.shorthand(word).map(|warning| skill.at_word(word, warning));
            self.found.extend(placed.filter(|it| seen.insert((it.file.clone(), &word.text))));
        }
        if let Some(start) = skill.text.find(&format!("\n{HEADING}")) {
            let warning = Diagnostic::warning(
                "stale-bindings",
                "the text has a bindings section of its own; remove it",
            );
            self.found.push(
                warning.in_file(&skill.path).at(&skill.text, start + 1..start + 1 + HEADING.len()),
            );
        }
        if skill.all_files().len() > MAX_FILES {
            let message =
                format!("only the first {MAX_FILES} bundled files are listed, searched and served");
            self.found.push(Diagnostic::warning("skill-limit", message).in_file(&skill.path));
        }
    }

    fn judge(&mut self, skill: &'a Skill, word: &Word, meaning: &Meaning) -> Option<Diagnostic> {
        let written = quoted(&word.text);
        match meaning {
            Meaning::Tool { .. } => None,
            Meaning::Ambiguous(candidates) => {
                let message =
                    format!("{written} is ambiguous; use one of {}", quoted_list(candidates));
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
                        format!("the tools of the server {} are not known; {advice}", quoted(name)),
                    )
                })
            }
            Meaning::Pattern(reading)
                if reading.tool == "*" || self.catalog.tools_read(*reading).next().is_some() =>
            {
                None
            }
            Meaning::Missing(reading) | Meaning::Pattern(reading) => {
                let near = did_you_mean(&self.catalog.nearest(&word.text));
                let message = format!(
                    "{written} names no tool of the server {}{near}",
                    quoted(&reading.server.name)
                );
                Some(Diagnostic::error("missing-tool", message))
            }
            Meaning::Unknown => {
                let (name, catalog) = (word.written_server().unwrap_or(&word.text), self.catalog);
                self.warn_once(skill, word, name, || {
                    let message = match similar_server(catalog, name, skill) {
                        _ if name.contains('*') => {
                            format!("{written} grants nothing: a wildcard needs a literal server")
                        }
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
        let (prefix, name) =
            word.text.split_once('_').filter(|(_, name)| is_set_off && name.contains('_'))?;
        let Meaning::Tool { tool, exactness: Exactness::Bare, .. } =
            self.catalog.interpret(name, None)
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
    let core = |name: &str| {
        let words = name.split(|it: char| !it.is_alphanumeric()).map(str::to_lowercase);
        let mut words: Vec<_> = words
            .filter(|word| !["claude", "ai", "mcp", "server", "plugin", ""].contains(&&**word))
            .collect();
        words.dedup();
        words
    };
    let written = core(written);
    let scored = catalog.servers().filter_map(|server| {
        let words = core(&server.name);
        let is_part = !words.is_empty() && words.iter().all(|word| written.contains(word));
        let edits = distance(&written.concat(), &words.concat())
            .filter(|edits| *edits <= 2 && words.concat().len() > 4);
        let score = edits.or(is_part.then_some(3))?;
        Some((server.package != skill.package, score, &*server.name))
    });
    scored.min().map(|(_, _, name)| name)
}
