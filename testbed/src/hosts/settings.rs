//! Adds to a host's settings, in JSON or in TOML, and keeps what they already say.

use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::sandbox::Sandbox;

/// Merges objects, appends to arrays and replaces anything else. The file need not exist.
pub(super) fn merge(sandbox: &Sandbox, file: &str, addition: &Value) {
    let text = text_of(sandbox, file);
    if file.ends_with(".toml") {
        let mut document: DocumentMut = text.parse().unwrap();
        merge_toml(document.as_table_mut(), addition);
        sandbox.write(file, document);
    } else {
        let mut document = parse_json(file, &text);
        merge_json(&mut document, addition);
        sandbox.write(file, format!("{document:#}\n"));
    }
}

/// Whether the file's top-level `table` has the `key`.
pub(super) fn has(sandbox: &Sandbox, file: &str, table: &str, key: &str) -> bool {
    let text = text_of(sandbox, file);
    if file.ends_with(".toml") {
        let document: DocumentMut = text.parse().unwrap();
        return document.get(table).is_some_and(|it| it.get(key).is_some());
    }
    parse_json(file, &text)[table].get(key).is_some()
}

/// A missing file is an empty one.
pub(super) fn text_of(sandbox: &Sandbox, file: &str) -> String {
    if sandbox.path(file).exists() {
        sandbox.read(file)
    } else {
        String::new()
    }
}

fn parse_json(file: &str, text: &str) -> Value {
    if text.is_empty() {
        return json!({});
    }
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{file} is not plain JSON: {error}"))
}

fn merge_json(old: &mut Value, addition: &Value) {
    match (old, addition) {
        (Value::Object(old), Value::Object(members)) => {
            for (key, member) in members {
                merge_json(old.entry(key).or_insert(Value::Null), member);
            }
        }
        (Value::Array(old), Value::Array(items)) => old.extend_from_slice(items),
        (old, _) => *old = addition.clone(),
    }
}

fn merge_toml(table: &mut dyn TableLike, addition: &Value) {
    for (key, member) in addition.as_object().unwrap() {
        match member {
            Value::Object(_) => {
                if !table.contains_key(key) {
                    let mut inner = Table::new();
                    inner.set_implicit(true);
                    table.insert(key, Item::Table(inner));
                }
                let inner = table.get_mut(key).and_then(Item::as_table_like_mut);
                merge_toml(inner.unwrap(), member);
            }
            Value::Array(items) => {
                let empty = toml_edit::value(toml_edit::Array::new());
                let old = table.entry(key).or_insert(empty).as_array_mut().unwrap();
                old.extend(items.iter().map(scalar));
            }
            _ => {
                table.insert(key, Item::Value(scalar(member)));
            }
        }
    }
}

/// JSON writes a string, a number or a boolean as TOML does.
fn scalar(value: &Value) -> toml_edit::Value {
    value.to_string().parse().unwrap()
}
