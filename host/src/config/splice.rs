//! Changes one property of JSON with comments, and no other byte.
//!
//! jsonc-parser's own editor reformats what is near an edit, and drops the
//! comments of what it removes.

use std::ops::Range;

use jsonc_parser::ast::{Array, Object, ObjectProp};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, parse_to_ast};
use serde_json::{Value, json};
use toolbind_files::FileError;

use super::document::{BYTE_ORDER_MARK, OPTIONS, from_json};
use super::layout::SECTIONS;

/// Sets the property at `keys`, making the objects above it. With no value, it
/// removes the property. Gives `None` if the keys do not lead through objects.
pub(super) fn set(text: &str, keys: &[String], value: Option<&Value>) -> Option<String> {
    let collect = CollectOptions {
        comments: CommentCollectionStrategy::Off,
        tokens: true,
    };
    let parsed = parse_to_ast(text, &collect, &OPTIONS).ok()?;
    let source = Source {
        text,
        tokens: parsed.tokens.as_ref()?,
    };
    let mut object = parsed.value.as_ref()?.as_object()?;
    let (mut key, mut below) = keys.split_first()?;
    let mut found = last_named(object, key);
    while let Some(property) = found
        && let Some(next) = below.split_first()
    {
        object = property.value.as_object()?;
        (key, below) = next;
        found = last_named(object, key);
    }

    let (property, value) = match (found, value) {
        (None, None) => return Some(text.into()),
        (None, Some(value)) => return Some(source.insert(object, key, &nested(below, value))),
        (Some(property), None) => return Some(source.remove_property(object, property)),
        (Some(property), Some(value)) => (property, value),
    };
    if let (Some(list), Some(wanted)) = (property.value.as_array(), value.as_array())
        && let Some(edited) = source.step_towards(list, wanted)
    {
        let is_done = edited == text;
        return if is_done {
            Some(edited)
        } else {
            set(&edited, keys, Some(value))
        };
    }
    let old_value = property.value.start()..property.value.end();
    Some(source.replace(old_value, &value.to_string()))
}

/// Rewrites the text of each project's section, with one reading of the whole.
pub(crate) fn rewrite_sections(
    whole: &str,
    mut rewrite: impl FnMut(&str, &str) -> Result<String, FileError>,
) -> Result<String, FileError> {
    let text = whole.trim_start_matches(BYTE_ORDER_MARK);
    let mut new = whole[..whole.len() - text.len()].to_owned();
    // Whoever reads it next says what is wrong with it.
    let parsed = parse_to_ast(text, &CollectOptions::default(), &OPTIONS).ok();
    let top = parsed
        .as_ref()
        .and_then(|it| it.value.as_ref()?.as_object());
    let sections = top.and_then(|it| last_named(it, SECTIONS)?.value.as_object());
    let mut done = 0;
    for section in sections.iter().flat_map(|it| &it.properties) {
        new += &text[done..section.value.start()];
        done = section.value.end();
        new += &rewrite(section.name.as_str(), &text[section.value.start()..done])?;
    }
    Ok(new + &text[done..])
}

fn last_named<'a, 'b>(object: &'a Object<'b>, key: &str) -> Option<&'a ObjectProp<'b>> {
    let mut properties = object.properties.iter();
    properties.rfind(|property| property.name.as_str() == key)
}

/// The value inside one object for each key.
fn nested(keys: &[String], value: &Value) -> Value {
    match keys.split_first() {
        Some((key, below)) => json!({ key: nested(below, value) }),
        None => value.clone(),
    }
}

/// A parsed text. Each edit gives a new one.
struct Source<'a> {
    text: &'a str,
    tokens: &'a [TokenAndRange<'a>],
}

impl Source<'_> {
    fn replace(&self, range: Range<usize>, new: &str) -> String {
        [&self.text[..range.start], new, &self.text[range.end..]].concat()
    }

    fn insert_at(&self, offset: usize, new: &str) -> String {
        self.replace(offset..offset, new)
    }

    /// Takes a list one step towards `wanted`, so that its other items and the comments
    /// in it stay. The text comes back as it is when nothing is left to do.
    fn step_towards(&self, list: &Array, wanted: &[Value]) -> Option<String> {
        for element in &list.elements {
            if !wanted.contains(&from_json(element, "").ok()?) {
                return Some(self.remove_item(element.start()..element.end()));
            }
        }
        let missing = wanted.get(list.elements.len()..)?;
        let Some(last) = list.elements.last() else {
            let items = Vec::from_iter(missing.iter().map(Value::to_string));
            return Some(self.insert_at(list.start() + 1, &items.join(", ")));
        };
        let mut gap = String::from(" ");
        let has_comment = rest_of_line(&self.text[last.end()..list.end()]).contains('/');
        if !has_comment && self.text[list.start()..last.start()].contains('\n') {
            gap = [self.newline(), indent_at(self.text, last.start())].concat();
        }
        let added: String = missing.iter().map(|it| format!(",{gap}{it}")).collect();
        Some(self.insert_at(last.end(), &added))
    }

    fn insert(&self, object: &Object, key: &str, value: &Value) -> String {
        let text = self.text;
        let (Some(first), Some(last)) = (object.properties.first(), object.properties.last())
        else {
            return self.insert_into_empty(object, key, value);
        };
        let inline = format!(" {}: {value}", json!(key));
        let spread = self.on_own_lines(key, value, indent_at(text, last.start()));
        let open = object.start() + 1;
        let has_last_a_comment = rest_of_line(&text[last.end()..object.end()]).contains('/');
        if !has_last_a_comment {
            let is_spread = text[open..last.start()].contains('\n');
            let property = if is_spread { spread } else { inline };
            return self.insert_at(last.end(), &format!(",{property}"));
        }

        // That comment must stay with its property, so the new one goes first.
        let head = rest_of_line(&text[open..]);
        let head_end = open + head.len();
        let ends_outside_comments = head.matches("/*").count() == head.matches("*/").count();
        if head_end < first.start() && ends_outside_comments {
            self.insert_at(head_end, &format!("{spread},"))
        } else {
            self.insert_at(open, &format!("{inline},"))
        }
    }

    fn insert_into_empty(&self, object: &Object, key: &str, value: &Value) -> String {
        let outer = indent_at(self.text, object.start());
        let offset = self.text[..object.end() - 1].trim_end().len();
        let mut added = self.on_own_lines(key, value, &format!("{outer}{}", self.indent_unit()));
        if !self.text[offset..object.end()].contains('\n') {
            added += self.newline();
            added += outer;
        }
        self.insert_at(offset, &added)
    }

    /// A property in the file's own style, with a line end before each line.
    fn on_own_lines(&self, key: &str, value: &Value, indent: &str) -> String {
        let newline = self.newline();
        let unit = self.indent_unit();
        let mut lines = String::new();
        for line in format!("{}: {value:#}", json!(key)).lines() {
            // serde_json indents by two blanks.
            let levels = unit.repeat(indent_of(line).len() / 2);
            lines += &format!("{newline}{indent}{levels}{}", line.trim_start());
        }
        lines
    }

    fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        }
    }

    fn indent_unit(&self) -> &str {
        let mut indents = self.text.lines().map(indent_of);
        let first = indents.find(|indent| !indent.is_empty()).unwrap_or("  ");
        // A part of a file ends indented.
        let outer = indent_at(self.text, self.text.trim_end().len());
        first
            .strip_prefix(outer)
            .filter(|it| !it.is_empty())
            .unwrap_or(first)
    }

    fn remove_property(&self, object: &Object, property: &ObjectProp) -> String {
        let inside = object.start() + 1..object.end() - 1;
        let before = &self.text[inside.start..property.start()];
        let after = &self.text[property.end()..inside.end];
        if before.trim().is_empty() && after.trim().is_empty() {
            return self.replace(inside, "");
        }
        self.remove_item(property.start()..property.end())
    }

    /// Removes a property or an element, with one comma and the blanks before it.
    fn remove_item(&self, item: Range<usize>) -> String {
        let previous = self.code().rfind(|token| token.range.end <= item.start);
        let next = self.code().find(|token| token.range.start >= item.end);
        let blanks_start = self.text[..item.start].trim_end().len();
        let comments = &self.text[previous.map_or(0, |token| token.range.end)..blanks_start];
        let blanks = &self.text[blanks_start..item.start];
        let keeps_blanks = must_keep_blanks(comments, blanks, &self.text[item.end..]);

        // `insert` writes its comma first, so removing that one restores the text.
        let neighbours = if comments.is_empty() && !keeps_blanks {
            [previous, next]
        } else {
            [next, previous]
        };
        let mut neighbours = neighbours.into_iter().flatten();
        let comma = neighbours.find(|neighbour| neighbour.token == Token::Comma);

        let start = if keeps_blanks {
            item.start
        } else {
            blanks_start
        };
        let mut cuts = Vec::from_iter(comma.map(|comma| comma.range.start..comma.range.end));
        cuts.push(start..item.end);
        cuts.sort_by_key(|cut| cut.start);
        let mut text = self.text.to_owned();
        for cut in cuts.into_iter().rev() {
            text.replace_range(cut, "");
        }
        text
    }

    /// The tokens that are not comments.
    fn code(&self) -> impl DoubleEndedIterator<Item = &TokenAndRange<'_>> {
        let is_comment =
            |token: &Token| matches!(token, Token::CommentLine(_) | Token::CommentBlock(_));
        self.tokens.iter().filter(move |it| !is_comment(&it.token))
    }
}

/// Without the blanks before an item, a comment before it could swallow what
/// follows, or one after it could seem to be about the line above.
fn must_keep_blanks(comments_before: &str, blanks: &str, after: &str) -> bool {
    let after = rest_of_line(after).trim_start_matches([' ', '\t', ',']);
    if after.is_empty() {
        return false;
    }
    let last_line = comments_before.rsplit('\n').next().unwrap_or_default();
    last_line.contains("//") || (after.starts_with('/') && blanks.contains('\n'))
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// The indent of the line that holds this offset.
fn indent_at(text: &str, offset: usize) -> &str {
    indent_of(text[..offset].rsplit('\n').next().unwrap_or_default())
}

fn rest_of_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}
