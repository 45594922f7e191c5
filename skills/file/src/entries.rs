//! Lists such as `allowed-tools`, in each way that people write them.

use serde_json::Value;

/// Splits a YAML list or a string on commas and blanks outside parentheses.
pub fn entries(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(entries).collect(),
        Value::String(text) => split(text),
        // `- Bash(git commit: *)` and `- mcp-server: git` are maps to YAML.
        Value::Object(fields) => {
            let join = |(key, rest): (&String, &Value)| match key.as_str() {
                "mcp-server" | "mcp-tool" => Some(format!("{key}:{}", rest.as_str()?)),
                _ => key
                    .contains('(')
                    .then_some(format!("{key}: {}", rest.as_str()?)),
            };
            fields.iter().filter_map(join).collect()
        }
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
    let pieces = text
        .split(is_gap)
        .map(|piece| piece.trim_matches(['[', ']', '"', '\'']));
    let mut entries: Vec<String> = Vec::new();
    for piece in pieces.filter(|piece| !matches!(*piece, "" | "-")) {
        match entries.last_mut() {
            // Left apart, `push (main)` would grant every push.
            Some(last) if piece.starts_with('(') && !last.ends_with(')') => last.push_str(piece),
            _ => entries.push(piece.into()),
        }
    }
    entries
}
