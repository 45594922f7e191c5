//! Other hosts' files, put into our own words. `--config` and `import` both
//! read them through here, so a key means the same to both.

mod codex;
mod entry;
mod gemini;
mod opencode;

use std::path::Path;

use serde_json::{Value, json};
use toolbind_reference::hosts::{Format, HOSTS};

pub(super) use self::entry::{native_entry, timeout_warning};
use super::document::is_toml;
use super::layout::looks_like_server;

/// Whose file it is, by its name. A TOML file of no known name is Codex's.
pub(super) fn format_of_path(path: &Path) -> Option<Format> {
    let path = std::path::absolute(path).ok()?;
    for host in HOSTS {
        let users = host.user_servers.iter().chain(host.user_rules);
        let mut names = users.map(|file| &file.path).chain(host.project_files);
        if names.any(|name| path.ends_with(name) || path.with_file_name("").ends_with(name)) {
            return Some(host.format);
        }
    }
    is_toml(&path).then_some(Format::Codex)
}

/// The same, or else by what it holds.
pub(super) fn format_of(path: &Path, document: &Value) -> Option<Format> {
    let mut under_mcp = document["mcp"].as_object().into_iter().flatten();
    let is_opencodes = under_mcp.any(|(_, it)| looks_like_server(it));
    format_of_path(path).or(is_opencodes.then_some(Format::Opencode))
}

/// Rewrites what stands around the entries. Gives what could not be carried exactly.
pub(super) fn to_native(document: &mut Value, path: &Path, format: Option<Format>) -> Vec<String> {
    match format {
        Some(Format::Codex) => codex::to_native(document),
        Some(Format::Gemini) => gemini::to_native(document, path),
        Some(Format::Opencode) => opencode::to_native(document),
        _ => Vec::new(),
    }
}

/// Adds a rule to a document in our words.
fn add_rule(document: &mut Value, effect: &str, pattern: String) {
    if document["permissions"].is_null() {
        document["permissions"] = json!({});
    }
    let Some(permissions) = document["permissions"].as_object_mut() else {
        return;
    };
    if let Value::Array(rules) = permissions.entry(effect).or_insert(json!([])) {
        rules.push(pattern.into());
    }
}

/// A text, or each text of a list.
fn texts(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().map(Vec::as_slice);
    let items = items.unwrap_or(std::slice::from_ref(value));
    items.iter().filter_map(Value::as_str)
}

/// Rewrites each text in a value, however deep.
pub(crate) fn rewrite_texts(value: &mut Value, rewrite: &mut impl FnMut(&str) -> String) {
    match value {
        Value::String(text) => *text = rewrite(text),
        Value::Array(items) => {
            for item in items {
                rewrite_texts(item, rewrite);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                rewrite_texts(field, rewrite);
            }
        }
        _ => {}
    }
}
