//! Fills in `$ARGUMENTS`, `$N`, `$name` and `${VARIABLE}`.
//!
//! It takes one pass, so what is put in is never read again.

use crate::positions::{Position, Role};

/// Filling stops past this size: many tokens times a long argument would
/// exhaust memory.
pub(crate) const MAX_FILLED_BYTES: usize = 16 << 20;

/// What a skill is invoked with.
///
/// ```
/// use toolbind::skills::Arguments;
///
/// let typed = Arguments::from(r#"report.md "two words""#);
/// let split = Arguments::from(vec!["report.md".to_owned(), "two words".to_owned()]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    typed: String,
    words: Vec<String>,
}

/// Splits the text on blanks, keeping quoted stretches together.
impl From<&str> for Arguments {
    fn from(typed: &str) -> Self {
        Self {
            typed: typed.into(),
            words: split_words(typed),
        }
    }
}

/// Takes words that are split already, as a shell hands them over.
impl From<Vec<String>> for Arguments {
    fn from(words: Vec<String>) -> Self {
        Self {
            typed: words.join(" "),
            words,
        }
    }
}

fn split_words(typed: &str) -> Vec<String> {
    let mut words = Vec::new();
    // `None` between words. A pair of quotes makes an empty word.
    let mut word: Option<String> = None;
    let mut rest = typed;
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        // An apostrophe inside a word, or a quote with no partner, is plain text.
        let starts_a_value = word.as_ref().is_none_or(|word| word.ends_with('='));
        let is_quote = character == '"' || (character == '\'' && starts_a_value);
        if is_quote && let Some((quoted, after)) = rest.split_once(character) {
            word.get_or_insert_default().push_str(quoted);
            rest = after;
        } else if character == '\\' && rest.starts_with([' ', '"', '\'']) {
            word.get_or_insert_default().push_str(&rest[..1]);
            rest = &rest[1..];
        } else if character.is_whitespace() {
            words.extend(word.take());
        } else {
            word.get_or_insert_default().push(character);
        }
    }
    words.extend(word);
    words
}

/// A token that stands for an argument.
struct Token<'a> {
    /// `None` if there is no argument at its position. The token then stays.
    value: Option<&'a str>,
    /// The text after the token.
    rest: &'a str,
}

impl Arguments {
    /// Reads the token that follows a `$`. `names` are the declared arguments.
    fn token<'a>(&'a self, text: &'a str, names: &[String]) -> Option<Token<'a>> {
        let (name, rest) = split_name(text);
        if name == "ARGUMENTS" {
            if let Some((index, after)) = rest.strip_prefix('[').map(split_name)
                && is_number(index)
                && let Some(rest) = after.strip_prefix(']')
            {
                return Some(Token {
                    value: self.nth(index),
                    rest,
                });
            }
            return Some(Token {
                value: Some(&self.typed),
                rest,
            });
        }
        if is_number(name) {
            return Some(Token {
                value: self.nth(name),
                rest,
            });
        }
        let position = names.iter().position(|declared| declared == name)?;
        let value = self.words.get(position).map_or("", String::as_str);
        Some(Token {
            value: Some(value),
            rest,
        })
    }

    fn nth(&self, digits: &str) -> Option<&str> {
        let index: usize = digits.parse().ok()?;
        self.words.get(index).map(String::as_str)
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The name that the text starts with, and the rest.
fn split_name(text: &str) -> (&str, &str) {
    let end = text.find(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    text.split_at(end.unwrap_or(text.len()))
}

/// The `NAME` of a text that starts with `{NAME}`, and the rest.
fn split_variable(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = split_name(text.strip_prefix('{')?);
    Some((name, rest.strip_prefix('}')?))
}

/// What an invocation's arguments are to be put in.
pub(crate) struct Places {
    /// The declared arguments.
    pub(crate) names: Vec<String>,
    /// Each `$N` of the text.
    pub(crate) positions: Vec<Position>,
}

impl Places {
    /// Whether the `$` at this offset starts a `$N` that is no argument.
    fn keeps(&self, offset: usize) -> bool {
        let found = self.positions.binary_search_by_key(&offset, |it| it.offset);
        found.is_ok_and(|index| self.positions[index].role != Role::Argument)
    }
}

/// Without `arguments`, only variables are filled in.
pub(crate) fn fill(
    text: &str,
    arguments: Option<(&Arguments, &Places)>,
    variable: impl Fn(&str) -> Option<String>,
) -> String {
    let mut filled = String::with_capacity(text.len());
    let mut has_arguments_token = false;
    let mut rest = text;
    while filled.len() <= MAX_FILLED_BYTES
        && let Some((before, after)) = rest.split_once('$')
    {
        filled.push_str(before);
        rest = after;
        if let Some((name, tail)) = split_variable(after)
            && let Some(value) = variable(name)
        {
            filled.push_str(&value);
            rest = tail;
            continue;
        }
        let is_escaped = before.ends_with('\\') && !before.ends_with("\\\\");
        let Some((arguments, places)) = arguments else {
            filled.push('$');
            continue;
        };
        let offset = text.len() - after.len() - 1;
        match arguments.token(after, &places.names) {
            Some(_) if is_escaped => {
                filled.pop();
                filled.push('$');
            }
            Some(Token {
                value: Some(value),
                rest: tail,
            }) if !places.keeps(offset) => {
                has_arguments_token |= after.starts_with("ARGUMENTS");
                filled.push_str(value);
                rest = tail;
            }
            _ => filled.push('$'),
        }
    }
    filled.push_str(rest);

    // What the user typed must reach the model, even if the skill has no place for it.
    if let Some((Arguments { typed, .. }, _)) = arguments
        && !has_arguments_token
        && !typed.is_empty()
    {
        let body = filled.strip_suffix('\n').unwrap_or(&filled);
        return format!("{body}\n\nARGUMENTS: {typed}\n");
    }
    filled
}
