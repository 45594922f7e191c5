//! Lists such as `allowed-tools`, in each way that people write them.

use serde_json::Value;

/// Splits a YAML list or a string on commas and blanks outside parentheses.
pub fn entries(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(entries).collect(),
        Value::String(text) => split(text),
        // `- Bash(git commit: *)` is a map to YAML.
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| key.contains('('))
            .filter_map(|(key, rest)| Some(format!("{key}: {}", rest.as_str()?)))
            .collect(),
        _ => Vec::new(),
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
    // A list that was not valid YAML arrives as text, with its brackets, quotes and dashes.
    let pieces = text.split(is_gap).map(|piece| piece.trim_matches(['[', ']', '"', '\'']));
    pieces.filter(|piece| !matches!(*piece, "" | "-")).map(Into::into).collect()
}
