//! What of a server's lists goes into a lock file, which others will read.
//!
//! No value of the server's entry does: `${NAME}` takes its place. The plain
//! settings among them are put back when the server is listed from the lock.

use serde_json::{Value, json};
use toolbind_registry::json::replace_tokens;

use super::definition::{Definition, Definitions};
use super::differences::{Changes, changes};
use super::file::{Kind, Others, Record};
use crate::secret_names::is_surely_secret;
use crate::secrets::Secrets;
use crate::spec::LockSpec;

/// What a server has listed, and what a lock must not show of it.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Live {
    pub(crate) tools: Definitions,
    pub(crate) others: Others,
    pub(crate) secrets: Secrets,
}

impl Live {
    /// All of it that this record can speak for, with nothing hidden.
    pub(crate) fn covered_by(&self, locked: Option<&Record>) -> Record {
        let whole = Record {
            tools: self.tools.clone(),
            others: Some(self.others.clone()),
            ..Record::default()
        };
        match locked {
            Some(Record { others: None, .. }) => as_first_release_recorded(&whole),
            _ => whole,
        }
    }

    /// What a lock gets of `shown`, which is all or some of this.
    pub(crate) fn record(&self, shown: &Record, lock: &LockSpec) -> Record {
        let mut record = self.hidden(shown);
        record.is_partial = with_settings(&record, lock) != *shown;
        record.entry.clone_from(&lock.entry_digest);
        record
    }

    fn hidden(&self, record: &Record) -> Record {
        if self.secrets.is_empty() {
            return record.clone();
        }
        record.map(|_, it| with_texts_changed(it, &|text| self.secrets.hide_for_lock(text)))
    }

    /// A record as it would be written today. An older one may show more.
    /// `live` is today's record of this server.
    pub(crate) fn rewritten(&self, locked: &Record, live: &Record) -> Record {
        let locked = match locked.others {
            Some(_) => locked.clone(),
            None => as_first_release_recorded(locked),
        };
        locked.map(|kind, definitions| {
            let mut same = definitions.clone();
            let differs = |name: &String, it: &mut Definition| live.of(kind).get(name) != Some(it);
            let mut others: Definitions = same.extract_if(.., differs).collect();
            for definition in others.values_mut() {
                *definition = definition.changed(|it| self.secrets.redact_definition(it));
            }
            same.extend(with_texts_changed(&others, &|it| {
                self.secrets.hide_for_lock(it)
            }));
            same
        })
    }

    /// How `shown` differs from the record, by the names on the wire.
    pub(crate) fn changes(&self, server: &str, shown: &Record, locked: &Record) -> Changes {
        if Kind::ALL
            .iter()
            .all(|kind| shown.of(*kind) == locked.of(*kind))
        {
            return Changes::new();
        }
        let live = self.hidden(shown);
        let mut found = changes(server, &self.rewritten(locked, &live), &live);
        for kind in Kind::ALL {
            for name in shown.of(kind).keys() {
                if let Some(hidden) = self.secrets.hide_for_lock(name)
                    && let Some(change) = found.remove(&(kind, hidden))
                {
                    found.insert((kind, name.clone()), change);
                }
            }
        }
        found
    }
}

/// Release 0.1.0 recorded only tools, and of each only what rmcp's type has.
fn as_first_release_recorded(record: &Record) -> Record {
    let mut record = record.clone();
    record.others = None;
    for definition in record.tools.values_mut() {
        if let Ok(tool) = serde_json::from_str::<rmcp::model::Tool>(definition.json()) {
            *definition = definition.changed(|value| *value = json!(tool));
        }
    }
    record
}

/// A record with the entry's plain settings back in place.
pub(crate) fn with_settings(record: &Record, lock: &LockSpec) -> Record {
    let mut settings = Vec::new();
    for (name, value) in &lock.literals {
        if !is_surely_secret(name, value) {
            settings.push((format!("${{{name}}}"), value));
        }
    }
    if settings.is_empty() {
        return record.clone();
    }
    let restore = |text: &str| {
        let mut restored = text.contains("${").then(|| text.to_owned())?;
        for (placeholder, value) in &settings {
            restored = restored.replace(placeholder, value);
        }
        Some(restored)
    };
    record.map(|_, definitions| with_texts_changed(definitions, &restore))
}

/// Gives a text's replacement, or `None` to leave it.
type Change<'a> = dyn Fn(&str) -> Option<String> + 'a;

/// Names, keys and numbers count as texts too.
fn with_texts_changed(definitions: &Definitions, change: &Change) -> Definitions {
    let mut changed = Definitions::new();
    for (name, definition) in definitions {
        let json = replace_tokens(definition.json(), |token| {
            let replacement = match token.as_bytes()[0] {
                b'"' => change(&serde_json::from_str::<String>(token).ok()?),
                b'-' | b'0'..=b'9' => change(token),
                _ => None,
            };
            Some(Value::from(replacement?).to_string())
        });
        let name = change(name).unwrap_or_else(|| name.clone());
        changed.insert(name, Definition::parse(json.into()));
    }
    changed
}
