//! Puts a schema into a few words that a model can act on.

use serde_json::Value;

use super::keywords::{list, properties, target, types};
use crate::text::{quoted_list, shortened, suggestion};

const MAX_CHOICES_CHARS: usize = 600;
const MAX_BRANCHES: usize = 20;
/// How many references and unions are followed.
const MAX_DEPTH: usize = 3;

/// What the schema wants, such as `an integer`. References lead into `root`.
pub(super) fn describe(root: &Value, schema: &Value) -> String {
    describe_at(root, schema, 0)
}

/// What any of these branches wants.
pub(super) fn describe_union(root: &Value, branches: &[Value]) -> String {
    describe_union_at(root, branches, 0)
}

/// What to say of a field that a closed object does not have.
pub(super) fn describe_unknown_field(schema: &Value, name: &str) -> String {
    let mut known: Vec<_> = properties(schema).map(|(name, _)| name.as_str()).collect();
    if known.is_empty() {
        return "unknown; there are no arguments here".into();
    }
    known.sort_unstable();
    let listed = quoted_list(&known);
    format!(
        "unknown; the valid ones are {listed}{}",
        suggestion(name, known)
    )
}

fn describe_at(root: &Value, schema: &Value, depth: usize) -> String {
    if let Some(only) = schema.get("const") {
        return only.to_string();
    }
    if let choices @ [_, ..] = list(schema, "enum") {
        return describe_choices(choices);
    }
    if depth < MAX_DEPTH {
        if let Some(target) = target(root, schema) {
            return describe_at(root, target, depth + 1);
        }
        for keyword in ["anyOf", "oneOf"] {
            if let branches @ [_, ..] = list(schema, keyword) {
                return describe_union_at(root, branches, depth + 1);
            }
        }
    }
    if list(schema, "required").is_empty() {
        describe_types(schema)
    } else {
        describe_required(schema)
    }
}

fn describe_union_at(root: &Value, branches: &[Value], depth: usize) -> String {
    let described: Vec<_> = branches
        .iter()
        .filter(|branch| branch["type"] != "null")
        .take(MAX_BRANCHES)
        .map(|branch| describe_at(root, branch, depth))
        .collect();
    shortened(&described.join(" or "), 2 * MAX_CHOICES_CHARS)
}

fn describe_choices(choices: &[Value]) -> String {
    // The published schema shows no `null` for an optional choice, so the
    // message does not either.
    let shown: Vec<_> = choices
        .iter()
        .filter(|choice| !choice.is_null() || choices.len() == 1)
        .map(Value::to_string)
        .collect();
    format!("one of {}", shortened(&shown.join(", "), MAX_CHOICES_CHARS))
}

fn describe_required(schema: &Value) -> String {
    let mut fields = Vec::new();
    for name in list(schema, "required") {
        let property = &schema["properties"][name.as_str().unwrap_or_default()];
        fields.push(match property.get("const") {
            Some(tag) => format!("{name}: {tag}"),
            None => name.to_string(),
        });
    }
    format!("an object with {}", fields.join(", "))
}

fn describe_types(schema: &Value) -> String {
    let mut described = Vec::new();
    for kind in types(schema).filter(|kind| *kind != "null") {
        let article = if kind.starts_with(['a', 'i', 'o']) {
            "an"
        } else {
            "a"
        };
        described.push(format!("{article} {kind}"));
    }
    if described.is_empty() {
        return schema["type"].as_str().unwrap_or("a value").into();
    }
    described.join(" or ")
}
