//! What of a server's tools goes into a lock file, which others will read.

use std::collections::BTreeMap;

use super::differences::tool_changes;
use super::file::{Definitions, Record};
use crate::secrets::Secrets;

/// The tools that a server has listed, and what a lock must not show of them.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct LiveTools {
    pub(crate) definitions: Definitions,
    pub(crate) secrets: Secrets,
}

impl LiveTools {
    pub(crate) fn record(&self, entry_digest: &str) -> Record {
        let mut record = Record {
            entry: entry_digest.into(),
            tools: Definitions::new(),
            has_hidden_names: false,
        };
        for (name, definition) in &self.definitions {
            let mut definition = definition.clone();
            record.has_hidden_names |= self.secrets.hide_for_lock(&mut definition);
            record
                .tools
                .insert(self.secrets.name_in_lock(name), definition);
        }
        record
    }

    /// A record as it would be written today. An older one may show more.
    pub(crate) fn rewritten(&self, locked: &Record) -> Record {
        let live = self.record(&locked.entry).tools;
        let mut tools = Definitions::new();
        for (name, definition) in &locked.tools {
            let mut definition = definition.clone();
            if live.get(name) == Some(&definition) {
                tools.insert(name.clone(), definition);
            } else {
                self.secrets.hide_for_lock(&mut definition);
                tools.insert(self.secrets.name_in_lock(name), definition);
            }
        }
        Record {
            tools,
            ..locked.clone()
        }
    }

    /// How each tool differs from the record, by its name on the wire.
    pub(crate) fn changes(&self, server: &str, locked: &Record) -> BTreeMap<String, String> {
        let live = self.record(&locked.entry).tools;
        if live == locked.tools {
            return BTreeMap::new();
        }
        let mut changes = tool_changes(server, &self.rewritten(locked).tools, &live);
        for name in self.definitions.keys() {
            if let Some(change) = changes.remove(&self.secrets.name_in_lock(name)) {
                changes.insert(name.clone(), change);
            }
        }
        changes
    }
}
