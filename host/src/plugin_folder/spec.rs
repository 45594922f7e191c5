//! What Agent Plugins 1.0 demands of a `plugin.json`.

use serde_json::Value;
use toolbind_registry::text::{quoted, suggestion};

const MANIFEST_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
#[cfg(feature = "servers")]
pub(crate) const SERVERS_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json";

const MAX_NAME_CHARS: usize = 64;
const TEXT_FIELDS: [&str; 5] = [
    "version",
    "description",
    "homepage",
    "repository",
    "license",
];
const OTHER_FIELDS: [&str; 5] = ["$schema", "name", "author", "keywords", "extensions"];

/// Fails with all the faults for which the plugin must be rejected.
pub(super) fn check_manifest(manifest: &Value) -> Result<(), Vec<String>> {
    let mut faults = Vec::new();
    if !manifest.is_object() {
        return Err(vec!["it must be an object".into()]);
    }
    if manifest["$schema"] != MANIFEST_SCHEMA {
        faults.push(format!("`$schema` must be `{MANIFEST_SCHEMA}`"));
    }
    if !manifest["name"].as_str().is_some_and(is_name) {
        faults.push(format!(
            "`name` must have 1 to {MAX_NAME_CHARS} of `a-z`, `0-9`, `-` and `.`, with a letter \
             or a digit at both ends, and no `--` or `..`"
        ));
    }
    for key in TEXT_FIELDS {
        if manifest.get(key).is_some_and(|it| !it.is_string()) {
            faults.push(format!("`{key}` must be a string"));
        }
    }
    if manifest.get("author").is_some_and(|it| !is_author(it)) {
        faults.push(
            "`author` must be an object with only the strings `name`, `email` and `url`".into(),
        );
    }
    if manifest.get("keywords").is_some_and(|it| !is_text_list(it)) {
        faults.push("`keywords` must be a list of strings".into());
    }
    if faults.is_empty() {
        return Ok(());
    }
    Err(faults)
}

/// The faults that the spec wants reported, and otherwise ignored.
pub(super) fn ignored_fields(manifest: &Value) -> Vec<String> {
    let known = [TEXT_FIELDS, OTHER_FIELDS].concat();
    let mut ignored = Vec::new();
    for (key, value) in manifest.as_object().into_iter().flatten() {
        if !known.contains(&key.as_str()) {
            ignored.push(format!(
                "{} is ignored, since Agent Plugins 1.0 has no such field{}",
                quoted(key),
                suggestion(key, known.iter().copied())
            ));
        } else if key == "extensions" && !value.is_object() {
            ignored.push("`extensions` is ignored, since it must be an object".into());
        }
    }
    ignored
}

fn is_name(name: &str) -> bool {
    let is_alphanumeric = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit();
    let is_allowed = |it: char| is_alphanumeric(it) || it == '-' || it == '.';
    name.len() <= MAX_NAME_CHARS
        && name.chars().all(is_allowed)
        && name.starts_with(is_alphanumeric)
        && name.ends_with(is_alphanumeric)
        && !name.contains("--")
        && !name.contains("..")
}

fn is_author(author: &Value) -> bool {
    let Value::Object(fields) = author else {
        return false;
    };
    let is_known = |key: &str| ["name", "email", "url"].contains(&key);
    fields
        .iter()
        .all(|(key, value)| is_known(key) && value.is_string())
}

pub(crate) fn is_text_list(value: &Value) -> bool {
    value
        .as_array()
        .is_some_and(|items| items.iter().all(Value::is_string))
}
