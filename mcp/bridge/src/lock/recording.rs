//! What of a server's tools goes into a lock file, which others will read.
//!
//! No value of the server's entry does: `${NAME}` takes its place. The plain
//! settings among them are put back when the tools are listed from the lock.

use std::collections::BTreeMap;

use serde_json::Value;

use super::differences::tool_changes;
use super::file::{Definitions, Record};
use crate::secret_names::is_surely_secret;
use crate::secrets::Secrets;
use crate::spec::LockSpec;

/// The tools that a server has listed, and what a lock must not show of them.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct LiveTools {
    pub(crate) definitions: Definitions,
    pub(crate) secrets: Secrets,
}

impl LiveTools {
    pub(crate) fn record(&self, lock: &LockSpec) -> Record {
        let tools = self.hidden(&self.definitions);
        Record {
            entry: lock.entry_digest.clone(),
            is_partial: with_settings(&tools, lock) != self.definitions,
            tools,
        }
    }

    fn hidden(&self, definitions: &Definitions) -> Definitions {
        with_texts_changed(definitions, &|text| self.secrets.hide_for_lock(text))
    }

    /// A record as it would be written today. An older one may show more.
    /// `live` is what today's record has of these tools.
    pub(crate) fn rewritten(&self, locked: &Record, live: &Definitions) -> Record {
        let mut tools = locked.tools.clone();
        let differs = |name: &String, it: &mut Value| live.get(name) != Some(it);
        let mut others: Definitions = tools.extract_if(.., differs).collect();
        for definition in others.values_mut() {
            self.secrets.redact_definition(definition);
        }
        tools.extend(self.hidden(&others));
        Record {
            tools,
            ..locked.clone()
        }
    }

    /// How each tool differs from the record, by its name on the wire.
    pub(crate) fn changes(&self, server: &str, locked: &Record) -> BTreeMap<String, String> {
        if self.definitions == locked.tools {
            return BTreeMap::new();
        }
        let live = self.hidden(&self.definitions);
        let mut changes = tool_changes(server, &self.rewritten(locked, &live).tools, &live);
        for name in self.definitions.keys() {
            if let Some(hidden) = self.secrets.hide_for_lock(name)
                && let Some(change) = changes.remove(&hidden)
            {
                changes.insert(name.clone(), change);
            }
        }
        changes
    }
}

/// The definitions of a record, with the entry's plain settings back in place.
pub(crate) fn with_settings(recorded: &Definitions, lock: &LockSpec) -> Definitions {
    let mut settings = Vec::new();
    for (name, value) in &lock.literals {
        if !is_surely_secret(name, value) {
            settings.push((format!("${{{name}}}"), value));
        }
    }
    with_texts_changed(recorded, &|text| {
        let mut restored = text.contains("${").then(|| text.to_owned())?;
        for (placeholder, value) in &settings {
            restored = restored.replace(placeholder, value);
        }
        Some(restored)
    })
}

/// Gives a text's replacement, or `None` to leave it.
type Change<'a> = dyn Fn(&str) -> Option<String> + 'a;

fn with_texts_changed(definitions: &Definitions, change: &Change) -> Definitions {
    let changed = definitions
        .iter()
        .map(|(name, it)| changed_field(name, it, change));
    changed.collect()
}

fn changed_field(key: &str, value: &Value, change: &Change) -> (String, Value) {
    let key = change(key).unwrap_or_else(|| key.into());
    (key, changed_value(value, change))
}

fn changed_value(value: &Value, change: &Change) -> Value {
    let replacement = match value {
        Value::Array(items) => return items.iter().map(|it| changed_value(it, change)).collect(),
        Value::Object(fields) => {
            return fields
                .iter()
                .map(|(key, it)| changed_field(key, it, change))
                .collect();
        }
        Value::String(text) => change(text),
        Value::Number(number) => change(&number.to_string()),
        Value::Null | Value::Bool(_) => None,
    };
    replacement.map_or_else(|| value.clone(), Value::from)
}
