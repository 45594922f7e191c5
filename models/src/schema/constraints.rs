//! Keeps the constraints that a dialect takes, and puts the rest into words.

use serde_json::{Value, json};
use toolbind_registry::text::shortened;

use super::dialect::{CONSTRAINTS, Dialect};
use super::shapes::{Schema, add_note};
use super::walker::Walker;

/// Every dialect takes `enum`, and none takes the others.
const OTHER_RULES: &[&str] = &["enum", "not", "if", "then", "else", "dependentRequired"];
/// These shape the export, but it cannot say all that they do.
const PARTLY_KEPT: [&str; 3] = ["propertyNames", "patternProperties", "prefixItems"];
const MAX_NOTE_CHARS: usize = 300;

impl Walker<'_> {
    /// Moves the constraints of `schema` to `out`, or into its description.
    pub(super) fn move_constraints(&mut self, schema: &mut Schema, out: &mut Schema) {
        update_draft_4_bounds(schema);
        if !self.dialect.constraints.contains(&"const")
            && let Some(only) = schema.remove("const")
        {
            schema.insert("enum".into(), json!([only]));
        }
        let mut notes = Vec::new();
        for &keyword in CONSTRAINTS.iter().chain(OTHER_RULES) {
            match schema.remove(keyword) {
                None | Some(Value::Null) => {}
                Some(rule) if takes(self.dialect, keyword, &rule) => {
                    if let ("enum", Value::Array(choices)) = (keyword, &rule) {
                        self.out.cost.enum_values += choices.len();
                        self.out.cost.characters += rule.to_string().len();
                    }
                    out.insert(keyword.into(), rule);
                }
                Some(rule) => notes.push(note(keyword, &rule)),
            }
        }
        for keyword in PARTLY_KEPT {
            if let Some(rule) = schema.get(keyword)
                && says_more_than_export(rule)
            {
                let mut rule = rule.clone();
                rule.sort_all_objects();
                notes.push(note(keyword, &rule));
            }
        }
        if !notes.is_empty() {
            add_note(out, &notes.join(", "));
        }
    }
}

fn note(keyword: &str, rule: &Value) -> String {
    format!(
        "{keyword}: {}",
        shortened(&rule.to_string(), MAX_NOTE_CHARS)
    )
}

/// Draft 4 has a flag where later drafts have the bound itself.
fn update_draft_4_bounds(schema: &mut Schema) {
    for (bound, exclusive) in [
        ("minimum", "exclusiveMinimum"),
        ("maximum", "exclusiveMaximum"),
    ] {
        if schema.get(exclusive) == Some(&Value::Bool(true))
            && let Some(limit) = schema.remove(bound)
        {
            schema.insert(exclusive.into(), limit);
        }
    }
}

/// Whether the dialect takes the keyword, and the rule has the right form for it.
fn takes(dialect: &Dialect, keyword: &str, rule: &Value) -> bool {
    let is_scalar = |value: &Value| !value.is_object() && !value.is_array();
    match (keyword, rule) {
        ("enum", Value::Array(choices)) => !choices.is_empty() && choices.iter().all(is_scalar),
        _ if !dialect.constraints.contains(&keyword) => false,
        ("format", Value::String(format)) => dialect.formats.contains(&format.as_str()),
        ("pattern", Value::String(pattern)) => !dialect.is_strict() || is_simple_pattern(pattern),
        ("format" | "pattern", _) => false,
        ("default", _) => true,
        ("const", _) => is_scalar(rule),
        ("examples", _) => rule.is_array(),
        ("uniqueItems", _) => rule.is_boolean(),
        ("multipleOf", _) => rule.as_f64().is_some_and(|step| step > 0.0),
        ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", _) => rule.is_number(),
        // The rest are counts, such as `minItems`.
        _ => rule.is_u64(),
    }
}

/// Strict mode compiles a pattern to a grammar, which has no look-around, word
/// boundaries or back-references.
fn is_simple_pattern(pattern: &str) -> bool {
    let has_look_around = pattern.replace("(?:", "(").contains("(?");
    let mut escaped = pattern
        .split('\\')
        .skip(1)
        .filter_map(|rest| rest.chars().next());
    !has_look_around && !escaped.any(|character| matches!(character, '1'..='9' | 'b' | 'B' | 'k'))
}

fn says_more_than_export(rule: &Value) -> bool {
    match rule {
        // Positions that are all alike are just `items`.
        Value::Array(positions) => positions.windows(2).any(|pair| pair[0] != pair[1]),
        // Every name is a string.
        Value::Object(_) => *rule != json!({"type": "string"}),
        _ => false,
    }
}
