//! The keys of an entry that other hosts have. People copy entries between
//! files, so most of these are read wherever they stand.

use serde_json::{Map, Value, json};
use toolbind_reference::hosts::Format;

use super::values::rewrite_texts;
use crate::config::expand::with_braces;
use crate::config::fields::Fields;

/// In a file of no known host, a `timeout` up to this is in seconds, as Cline's and Roo's are.
const MAX_SECONDS: u32 = 3600;

pub(crate) fn native_entry(written: &Value, format: Option<Format>) -> Value {
    let mut entry = written.clone();
    if format == Some(Format::Gemini) {
        rewrite_texts(&mut entry, &mut with_braces);
    }
    rewrite_texts(&mut entry, &mut |text| {
        with_opencodes_variables(text, format)
    });
    let timeout = timeout_in_milliseconds(written, format);
    let Some(fields) = entry.as_object_mut() else {
        return entry;
    };
    split_command(fields);
    merge(fields, "environment", "env");
    merge(fields, "http_headers", "headers");
    merge(fields, "http_headers_helper", "headersHelper");
    add_headers_from_variables(fields);
    merge(fields, "startup_timeout_ms", "connectTimeoutMs");
    for (key, ours) in [
        ("startup_timeout_sec", "connectTimeoutMs"),
        ("tool_timeout_sec", "timeoutMs"),
    ] {
        if let Some(seconds) = fields.get(key).and_then(Value::as_f64) {
            fields.remove(key);
            fields
                .entry(ours)
                .or_insert(json!((seconds * 1000.0) as u64));
        }
    }
    fields.remove("timeout");
    if let Some(milliseconds) = timeout {
        fields.entry("timeoutMs").or_insert(milliseconds.into());
    }
    // opencode's way to say that there is no signing in.
    fields.retain(|key, value| key != "oauth" || !value.is_boolean());
    // Gemini CLI lets a name have arguments, and ignores them.
    if let Some(included) = fields.get_mut("includeTools") {
        rewrite_texts(included, &mut |name| {
            name.split('(').next().unwrap_or_default().into()
        });
    }
    entry
}

/// No host means less than a second.
fn timeout_in_milliseconds(written: &Value, format: Option<Format>) -> Option<u32> {
    let number = Fields(written).count("timeout").ok()??;
    let is_seconds = number < 1000 || (format.is_none() && number <= MAX_SECONDS);
    Some(if is_seconds { number * 1000 } else { number })
}

pub(crate) fn timeout_warning(written: &Value, format: Option<Format>) -> Option<String> {
    let number = Fields(written).count("timeout").ok()??;
    let is_guess = format.is_none() && number <= MAX_SECONDS && written["timeoutMs"].is_null();
    is_guess.then(|| format!("`timeout` is taken as {number} seconds; `timeoutMs` leaves no doubt"))
}

/// From `{env:X}` to `${X}`. In another host's file, `{env:prod}` is more likely a filter.
fn with_opencodes_variables(text: &str, format: Option<Format>) -> String {
    let mut parts = text.split("{env:");
    let mut rewritten = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_variable = format == Some(Format::Opencode) || part.starts_with(char::is_uppercase);
        let is_ours_already = rewritten.ends_with('$');
        rewritten += if is_variable && !is_ours_already {
            "${"
        } else {
            "{env:"
        };
        rewritten += part;
    }
    rewritten
}

/// opencode has the command as a list, and Zed had it as an object.
fn split_command(fields: &mut Map<String, Value>) {
    match fields.get("command").cloned() {
        Some(Value::Array(mut words)) if !words.is_empty() => {
            fields.insert("command".into(), words.remove(0));
            match fields.entry("args").or_insert(json!([])) {
                Value::Array(args) => *args = [words, std::mem::take(args)].concat(),
                Value::Null => fields["args"] = words.into(),
                _ => {}
            }
        }
        Some(Value::Object(mut parts)) => {
            let path = parts.remove("path").unwrap_or_default();
            fields.extend(parts);
            fields.insert("command".into(), path);
        }
        _ => {}
    }
}

/// Moves a key's value to ours. What ours holds already goes first.
fn merge(fields: &mut Map<String, Value>, theirs: &str, ours: &str) {
    let Some(added) = fields.remove(theirs) else {
        return;
    };
    match (fields.entry(ours).or_insert(Value::Null), added) {
        (Value::Object(present), Value::Object(added)) => {
            for (key, value) in added {
                present.entry(key).or_insert(value);
            }
        }
        (absent @ Value::Null, added) => *absent = added,
        _ => {}
    }
}

/// Codex names the variables that hold a token or a header. It does without an unset header.
fn add_headers_from_variables(fields: &mut Map<String, Value>) {
    if let Some(variables) = fields.get_mut("env_http_headers") {
        rewrite_texts(variables, &mut |name| format!("${{{name}:-}}"));
    }
    merge(fields, "env_http_headers", "headers");
    if let Some(Value::String(name)) = fields.get("bearer_token_env_var") {
        fields["bearer_token_env_var"] = json!({"Authorization": format!("Bearer ${{{name}}}")});
        merge(fields, "bearer_token_env_var", "headers");
    }
}
