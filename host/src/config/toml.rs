//! Reads and changes TOML, as Codex's settings and Gemini CLI's policies are.

use std::path::Path;

use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike};
use toolbind_files::FileError;

pub(super) fn parse(path: &Path, text: &str) -> Result<Value, FileError> {
    match text.parse::<DocumentMut>() {
        Ok(document) => Ok(from_table(document.as_table())),
        // The error's own text quotes the line, which may hold a token.
        Err(error) => {
            let start = error.span().map_or(0, |span| span.start);
            let line = text[..text.floor_char_boundary(start)]
                .matches('\n')
                .count()
                + 1;
            let cause = format!("{} on line {line}", error.message());
            Err(FileError::new(path, "parse", cause).at_line(line))
        }
    }
}

fn from_table(table: &dyn TableLike) -> Value {
    let fields = table.iter();
    fields.map(|(key, item)| (key, from_item(item))).collect()
}

fn from_item(item: &Item) -> Value {
    match item {
        Item::None => Value::Null,
        Item::Value(value) => from_value(value),
        Item::Table(table) => from_table(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|it| from_table(it)).collect(),
    }
}

fn from_value(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => text.value().as_str().into(),
        toml_edit::Value::Integer(number) => (*number.value()).into(),
        toml_edit::Value::Float(number) => (*number.value()).into(),
        toml_edit::Value::Boolean(flag) => (*flag.value()).into(),
        toml_edit::Value::Datetime(time) => time.value().to_string().into(),
        toml_edit::Value::Array(items) => items.iter().map(from_value).collect(),
        toml_edit::Value::InlineTable(table) => from_table(table),
    }
}

/// Sets the value at `keys`, making the tables above it, or removes it. Gives `None`
/// if the keys do not lead through tables.
pub(super) fn set(text: &str, keys: &[String], value: Option<&Value>) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let before = document.to_string();
    let (last, above) = keys.split_last()?;
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in above {
        if !table.contains_key(key) {
            let mut new = Table::new();
            new.set_implicit(true);
            table.insert(key, new.into());
        }
        table = table.get_mut(key)?.as_table_like_mut()?;
    }
    match (value, table.get_mut(last).and_then(Item::as_value_mut)) {
        (None, _) => _ = table.remove(last),
        (Some(value), Some(old)) => {
            let comments = old.decor().clone();
            *old = to_value(value)?;
            *old.decor_mut() = comments;
        }
        (Some(value), None) => {
            let item = match to_value(value)? {
                toml_edit::Value::InlineTable(fields) => fields.into_table().into(),
                plain => Item::Value(plain),
            };
            table.insert(last, item);
        }
    }
    // A table that only its children stood for would vanish with the last of them.
    if table.is_empty() && !above.is_empty() {
        make_explicit(&mut document, above);
    }
    with_changed_lines(text, &before, &document.to_string())
}

/// toml_edit writes a file's line ends, and the order of dotted keys, in its own way. So
/// only the lines in which its two versions differ go into the original.
fn with_changed_lines(original: &str, before: &str, after: &str) -> Option<String> {
    let newline = if original.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let is_unended = !original.is_empty() && !original.ends_with('\n');
    let ended = [original, if is_unended { newline } else { "" }].concat();
    let mut lines: Vec<_> = ended.split_inclusive('\n').map(String::from).collect();
    let before: Vec<_> = before.lines().collect();
    let after: Vec<_> = after.lines().collect();
    if before.len() != lines.len() {
        return None;
    }
    let same = |(one, other): &(&&str, &&str)| one == other;
    let start = before.iter().zip(&after).take_while(same).count();
    let from_ends = before[start..]
        .iter()
        .rev()
        .zip(after[start..].iter().rev());
    let ending = from_ends.take_while(same).count();
    let changed = after[start..after.len() - ending].iter();
    lines.splice(
        start..before.len() - ending,
        changed.map(|it| [it, newline].concat()),
    );
    let text = lines.concat();
    match text.strip_suffix(newline) {
        Some(unended) if is_unended => Some(unended.into()),
        _ => Some(text),
    }
}

fn make_explicit(document: &mut DocumentMut, keys: &[String]) {
    let mut item = document.as_item_mut();
    for key in keys {
        item = &mut item[key];
    }
    if let Some(table) = item.as_table_mut() {
        table.set_implicit(false);
    }
}

/// TOML has no null.
fn to_value(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64()?.into(),
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(to_value).collect::<Option<_>>()?,
        Value::Object(fields) => {
            let mut table = InlineTable::new();
            for (key, field) in fields {
                table.insert(key, to_value(field)?);
            }
            table.into()
        }
    })
}
