//! A plugin's `userConfig`: the values that Claude Code asks its user for.

use std::collections::BTreeMap;

use serde_json::Value;

use super::folder::PluginFolder;

/// The default of each option that has one.
pub(crate) fn option_defaults(plugin: &PluginFolder) -> BTreeMap<String, String> {
    let entry = plugin.listing.iter().map(|listing| &listing.entry);
    let mut defaults = BTreeMap::new();
    for source in entry.chain([&plugin.manifest]) {
        for (key, option) in source.fields["userConfig"]
            .as_object()
            .into_iter()
            .flatten()
        {
            if !option["default"].is_null() {
                defaults.insert(key.clone(), as_text(&option["default"]));
            }
        }
    }
    defaults
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(as_text)).join(","),
        other => other.to_string(),
    }
}
