//! Changes one property of JSON with comments, and no other byte.

use jsonc_parser::ast::{Array, Object};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, parse_to_ast};
use serde_json::{Value, json};

use super::parse::OPTIONS;

/// Sets the property at `keys`, making the objects above it; with no value, removes it.
pub(crate) fn set(text: &str, keys: &[&str], value: Option<&Value>) -> Option<String> {
    let collect = CollectOptions {
        comments: CommentCollectionStrategy::Off,
        tokens: true,
    };
    let parsed = parse_to_ast(text, &collect, &OPTIONS).ok()?;
    let mut object = parsed.value.as_ref()?.as_object()?;
    for (depth, key) in keys.iter().enumerate() {
        let below = &keys[depth + 1..];
        match (
            object
                .properties
                .iter()
                .rfind(|property| property.name.as_str() == *key),
            value,
        ) {
            (None, None) => break,
            (None, Some(value)) => {
                let nested = below
                    .iter()
                    .rfold(value.clone(), |inner, key| json!({*key: inner}));
                return Some(insert(text, object, key, &nested));
            }
            (Some(property), _) if !below.is_empty() => object = property.value.as_object()?,
            (Some(property), Some(Value::Array(wanted)))
                if let Some(list) = property.value.as_array()
                    && let Some(edited) =
                        change_item(text, parsed.tokens.as_ref()?, list, wanted) =>
            {
                return if edited == text {
                    Some(edited)
                } else {
                    set(&edited, keys, value)
                };
            }
            (Some(property), Some(value)) => {
                return Some(
                    [
                        &text[..property.value.start()],
                        &value.to_string(),
                        &text[property.value.end()..],
                    ]
                    .concat(),
                );
            }
            (Some(property), None) => {
                let (open, close) = (object.start() + 1, object.end() - 1);
                let around = [&text[open..property.start()], &text[property.end()..close]];
                if around.iter().all(|blank| blank.trim().is_empty()) {
                    return Some([&text[..open], &text[close..]].concat());
                }
                return Some(remove(
                    text,
                    parsed.tokens.as_ref()?,
                    property.start(),
                    property.end(),
                ));
            }
        }
    }
    Some(text.into())
}

/// Takes a list of names one step towards `wanted`, so that the comments in it stay.
/// The text comes back as it is when nothing is left to do.
fn change_item(
    text: &str,
    tokens: &[TokenAndRange],
    list: &Array,
    wanted: &[Value],
) -> Option<String> {
    let names: Option<Vec<_>> = list.elements.iter().map(|it| it.as_string_lit()).collect();
    let names = names?;
    if let Some(extra) = names
        .iter()
        .find(|name| !wanted.iter().any(|it| *it == *name.value))
    {
        return Some(remove(text, tokens, extra.start(), extra.end()));
    }
    let at = names.last()?.end();
    let added: String = wanted
        .get(names.len()..)?
        .iter()
        .map(|it| format!(", {it}"))
        .collect();
    Some([&text[..at], &added, &text[at..]].concat())
}

fn indent_at(text: &str, offset: usize) -> &str {
    let line = &text[text[..offset].rfind('\n').map_or(0, |end| end + 1)..offset];
    &line[..line.len() - line.trim_start().len()]
}

fn rest_of_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

fn insert(text: &str, object: &Object, key: &str, value: &Value) -> String {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let unit = text
        .lines()
        .map(|line| indent_at(line, line.len()))
        .find(|indent| !indent.is_empty())
        .unwrap_or("  ");
    let outer = indent_at(text, object.start());
    let on_own_lines = |indent: &str| {
        let lines = format!("{}: {value:#}", json!(key));
        let reindent = |line: &str| {
            format!(
                "{newline}{indent}{}{}",
                unit.repeat(indent_at(line, line.len()).len() / 2),
                line.trim_start()
            )
        };
        lines.lines().map(reindent).collect::<String>()
    };
    let (at, added) = match object.properties.last() {
        None => {
            let at = text[..object.end() - 1].trim_end().len();
            let closing = if text[at..object.end()].contains('\n') {
                String::new()
            } else {
                format!("{newline}{outer}")
            };
            (at, on_own_lines(&format!("{outer}{unit}")) + &closing)
        }
        Some(last) => {
            let inline = format!(" {}: {value}", json!(key));
            let spread = on_own_lines(indent_at(text, last.start()));
            let open = object.start() + 1;
            let head = rest_of_line(&text[open..]);
            let is_head_clear = open + head.len() < object.properties[0].start()
                && head.matches("/*").count() == head.matches("*/").count();
            // A comment after the last property must stay with it, so the new one then goes first.
            match rest_of_line(&text[last.end()..object.end()]).contains('/') {
                true if is_head_clear => (open + head.len(), spread + ","),
                true => (open, inline + ","),
                false if text[open..last.start()].contains('\n') => {
                    (last.end(), format!(",{spread}"))
                }
                false => (last.end(), format!(",{inline}")),
            }
        }
    };
    [&text[..at], &added, &text[at..]].concat()
}

fn remove(text: &str, tokens: &[TokenAndRange], start: usize, end: usize) -> String {
    let code = || {
        tokens
            .iter()
            .filter(|it| !matches!(it.token, Token::CommentLine(_) | Token::CommentBlock(_)))
    };
    let previous = code().rfind(|it| it.range.end <= start);
    let before = text[..start].trim_end();
    let comments = &before[previous.map_or(0, |token| token.range.end)..];
    let after = rest_of_line(&text[end..]).trim_start_matches([' ', '\t', ',']);
    // The blanks before it go too, unless a comment would then swallow what follows, or seem to
    // be about the line above.
    let keeps_line = !after.is_empty()
        && (comments
            .rsplit('\n')
            .next()
            .is_some_and(|line| line.contains("//"))
            || (after.starts_with('/') && text[before.len()..start].contains('\n')));
    let mut neighbours = [code().find(|it| it.range.start >= end), previous];
    // That is the comma which `insert` writes.
    if comments.is_empty() && !keeps_line {
        neighbours.reverse();
    }
    let comma = neighbours
        .into_iter()
        .flatten()
        .find(|it| it.token == Token::Comma);
    let from = if keeps_line { start } else { before.len() };
    let comma = comma.map(|it| it.range.start..it.range.end);
    let mut cuts: Vec<_> = comma
        .into_iter()
        .chain(std::iter::once(from..end))
        .collect();
    cuts.sort_by_key(|cut| std::cmp::Reverse(cut.start));
    let mut text = text.to_owned();
    cuts.into_iter().for_each(|cut| text.replace_range(cut, ""));
    text
}
