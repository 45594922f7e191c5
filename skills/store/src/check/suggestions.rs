//! Guesses at the server that a skill knows by another name.

use serde_json::json;
use toolbind_reference::CONNECTOR_PREFIX;
use toolbind_registry::text::{did_you_mean, distance, quoted};
use toolbind_registry::{Catalog, Code, Diagnostic, Exactness, Meaning};
use toolbind_skill_file::Surrounding;

use crate::binding::telling_words;
use crate::skill::Skill;
use crate::words::{Place, Word};

const MAX_SERVER_EDITS: usize = 2;
/// Shorter names are within two edits of too many others.
const MIN_SERVER_BYTES: usize = 5;

/// Advice to declare an alias, if a server here is much like the unknown one.
pub(super) fn alias_advice(catalog: &Catalog, written: &str, skill: &Skill) -> Option<String> {
    let server = similar_server(catalog, written, skill)?;
    let alias = json!({written.trim_start_matches(CONNECTOR_PREFIX): server});
    Some(format!(
        "if it means {}, add `\"aliases\": {alias}` to the config",
        quoted(server)
    ))
}

/// The skill's own plugin comes first, then a misspelling, then a server whose
/// words are all in the written name.
fn similar_server<'a>(catalog: &'a Catalog, written: &str, skill: &Skill) -> Option<&'a str> {
    let written = telling_words(written);
    let mut candidates = Vec::new();
    for server in catalog.servers() {
        let words = telling_words(&server.name);
        let joined = words.concat();
        let difference = match distance(&written.concat(), &joined) {
            Some(edits) if edits <= MAX_SERVER_EDITS && joined.len() >= MIN_SERVER_BYTES => edits,
            _ if !words.is_empty() && words.iter().all(|word| written.contains(word)) => {
                MAX_SERVER_EDITS + 1
            }
            _ => continue,
        };
        let is_of_other_plugin =
            server.package != skill.package && !server.is_in_package(skill.package());
        candidates.push((is_of_other_plugin, difference, server.name.as_str()));
    }
    let (_, _, best) = candidates.into_iter().min()?;
    Some(best)
}

/// Spots an invented prefix on a real tool's name, such as `sg_keyword_search`.
pub(super) fn unknown_shorthand(catalog: &Catalog, word: &Word) -> Option<Diagnostic> {
    let (prefix, name) = word.text.split_once('_')?;
    if word.place == Place::Text(Surrounding::Code) || !name.contains('_') {
        return None;
    }
    let tool = match catalog.lookup().interpret(name, None) {
        Meaning::Tool(found) if found.exactness == Exactness::Bare => found.tool.binding(),
        _ => return None,
    };
    // `last_word_count` is just a variable.
    if !abbreviates(prefix, &tool.server.to_lowercase()) {
        return None;
    }
    let message = format!(
        "{} names no tool{} Then add `\"aliases\": {}` to the config",
        quoted(&word.text),
        did_you_mean(&[&tool.callable_name]),
        json!({prefix: tool.server})
    );
    Some(Diagnostic::warning(Code::UnknownShorthand, message))
}

/// Whether both start alike, and the name has the other letters in order.
fn abbreviates(short: &str, name: &str) -> bool {
    let mut letters = name.chars();
    short.get(..1).is_some_and(|first| name.starts_with(first))
        && short
            .chars()
            .all(|wanted| letters.any(|letter| letter == wanted))
}
