//! Sorts out the keys of an entry that toolbind does not read.

use serde_json::Value;
use toolbind_registry::text::{loose_key, quoted, suggestion};

use super::entry_error::EntryError;
use super::layout::is_remark;
use super::lookalikes::{advice_in_entry, is_empty, is_near_any};

const READ: [&str; 33] = [
    "args",
    "command",
    "connectTimeoutMs",
    "cwd",
    "disabled",
    "disabledTools",
    "disabled_tools",
    "enabled",
    "enabled_tools",
    "env",
    "envFile",
    "env_vars",
    "excludeTools",
    "generation",
    "headers",
    "headersHelper",
    "httpUrl",
    "idleTimeoutMs",
    "includeTools",
    "inheritEnv",
    "lockAllTools",
    "maxOutputChars",
    "name",
    "oauth",
    "offer",
    "serverUrl",
    "timeout",
    "timeoutMs",
    "tools",
    "transport",
    "trustAnnotations",
    "type",
    "url",
];
/// These are for people, or for a catalog of servers.
const REMARKS: [&str; 7] = [
    "comment",
    "description",
    "gallery",
    "note",
    "notes",
    "title",
    "version",
];

pub(super) fn unread_keys(entry: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let fields = entry.as_object().into_iter().flatten();
    fields.filter(|(key, _)| {
        !READ.contains(&key.as_str()) && !REMARKS.contains(&key.as_str()) && !is_remark(key)
    })
}

/// Fails if an entry has a key that looks like a restriction, and would be ignored.
pub(super) fn refuse_lookalikes(entry: &Value) -> Result<(), EntryError> {
    for (key, value) in unread_keys(entry) {
        if let Some(advice) = advice_in_entry(key, value) {
            let key = key.clone();
            return Err(EntryError::UnreadRestriction { key, advice });
        }
    }
    for (key, _) in entry["oauth"].as_object().into_iter().flatten() {
        let loose = loose_key(key);
        let is_about_scopes = loose.contains("scope") || is_near_any(&loose, "scopes");
        if is_about_scopes && key != "scope" && key != "scopes" {
            return Err(EntryError::UnreadRestriction {
                key: format!("oauth.{key}"),
                advice: "write `scopes`",
            });
        }
    }
    Ok(())
}

/// Each other key that is ignored, with the key that it may have meant.
pub(super) fn ignored_keys(entry: &Value) -> Vec<String> {
    let mut ignored = Vec::new();
    for (key, value) in unread_keys(entry) {
        if !is_empty(value) && *value != false && advice_in_entry(key, value).is_none() {
            ignored.push(format!(
                "{} is ignored{}",
                quoted(key),
                suggestion(key, READ)
            ));
        }
    }
    ignored
}
