//! Lists such as `allowed-tools`, in each way that people write them.

use serde_json::Value;
use toolbind_reference::{CAPABILITY_PREFIX, SERVER_PREFIX};

/// Splits a YAML list or a string on commas and blanks outside parentheses.
pub fn entries(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(entries).collect(),
        Value::String(text) => split(text),
        Value::Object(fields) => fields
            .iter()
            .filter_map(|(key, rest)| rejoin(key, rest))
            .collect(),
        _ => Vec::new(),
    }
}

/// `- Bash(git commit: *)` and `- mcp-server: git` are maps to YAML.
fn rejoin(key: &str, rest: &Value) -> Option<String> {
    let rest = rest.as_str()?;
    let start = format!("{key}:");
    if start == SERVER_PREFIX || start == CAPABILITY_PREFIX {
        Some(start + rest)
    } else if key.contains('(') {
        Some(format!("{start} {rest}"))
    } else {
        None
    }
}

fn split(text: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let is_gap = |character: char| {
        match character {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (character.is_whitespace() || character == ',')
    };
    let mut entries: Vec<String> = Vec::new();
    for piece in text.split(is_gap) {
        // A list that was not valid YAML arrives as text, with its brackets,
        // quotes and dashes.
        let piece = piece.trim_matches(['[', ']', '"', '\'']);
        if matches!(piece, "" | "-") {
            continue;
        }
        match entries.last_mut() {
            // Left apart, `push (main)` would grant every push.
            Some(last) if piece.starts_with('(') && !last.ends_with(')') => last.push_str(piece),
            _ => entries.push(piece.into()),
        }
    }
    entries
}
