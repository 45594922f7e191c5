//! Takes the secrets out of an entry that goes into a project's file.
//!
//! It errs towards yes: a needless variable is a smaller harm than a key in a repository.

use serde_json::Value;
use toolbind_bridge::looks_secret;

use crate::config::{variable_name, without_placeholders};

/// So many letters and digits in a row are no word.
const MIN_RANDOM_RUN: usize = 20;
const UUID_GROUPS: [usize; 5] = [8, 4, 4, 4, 12];
/// These come before a token in a header.
const SCHEMES: [&str; 3] = ["Bearer ", "Basic ", "Token "];

/// Puts a variable in place of each value that may be a secret, and gives their names.
pub(super) fn replace_secrets(server: &str, entry: &mut Value) -> Vec<String> {
    let mut replacer = Replacer {
        server,
        variables: Vec::new(),
    };
    let Some(fields) = entry.as_object_mut() else {
        return Vec::new();
    };
    fields.retain(|key, value| {
        match (key.as_str(), value) {
            ("args", Value::Array(args)) => replacer.in_args(args),
            ("env" | "headers" | "oauth", Value::Object(fields)) => {
                for (name, value) in fields {
                    replacer.in_value(name, value);
                }
            }
            ("command" | "url" | "headersHelper", value) => replacer.in_value(key, value),
            // Without a remark the server runs as well.
            (_, Value::String(remark)) => return !holds_secret("", remark),
            _ => {}
        }
        true
    });
    replacer.variables
}

struct Replacer<'a> {
    server: &'a str,
    variables: Vec<String>,
}

impl Replacer<'_> {
    fn in_value(&mut self, name: &str, value: &mut Value) {
        let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
        let scheme = SCHEMES.into_iter().find(|it| text.starts_with(it));
        if holds_secret(name, &text) {
            *value = [scheme.unwrap_or_default(), &self.variable(name)]
                .concat()
                .into();
        }
    }

    fn in_args(&mut self, args: &mut [Value]) {
        let mut flag = String::new();
        for arg in args {
            let Value::String(text) = arg else {
                continue;
            };
            let is_flag = text.starts_with("--") || (text.starts_with('-') && text.len() == 2);
            // In `--key=value` and `Header: value`, the name can stay.
            let (name, value) = match text.split_once(['=', ':']) {
                Some((name, value)) if is_name(name) && !value.starts_with("//") => (name, value),
                _ if is_flag => {
                    flag.clone_from(text);
                    continue;
                }
                _ => (&*flag, &**text),
            };
            if holds_secret(name, value) || (!is_flag && holds_secret(&flag, text)) {
                let kept = &text[..text.len() - value.trim_start().len()];
                *text = kept.to_owned() + &self.variable(name.trim_start_matches('-'));
            }
            flag.clear();
        }
    }

    /// The placeholder of a variable that no other value, and no other server, has.
    fn variable(&mut self, name: &str) -> String {
        let name = if name.is_empty() { "argument" } else { name };
        let mut name = variable_name(&format!("{}_{name}", self.server));
        if name.starts_with(|first: char| first.is_ascii_digit()) {
            name.insert(0, '_');
        }
        if self.variables.contains(&name) {
            name += &format!("_{}", self.variables.len() + 1);
        }
        let placeholder = format!("${{{name}}}");
        self.variables.push(name);
        placeholder
    }
}

/// A text may be a script, JSON or a URL, so each of its words is also a name for the next.
fn holds_secret(name: &str, text: &str) -> bool {
    // `$X` in a script is a variable too, and is followed by no secret of its own.
    let literal = without_placeholders(text);
    let is_mark = |it: char| it.is_whitespace() || "\"'{}[],;&?=:\\".contains(it);
    let mut name = name;
    let mut has_words = false;
    for word in literal.split(is_mark).filter(|it| !it.is_empty()) {
        if SCHEMES.iter().any(|scheme| scheme.trim_end() == word) {
            name = "token";
            continue;
        }
        has_words = true;
        if !word.starts_with('$') && (looks_secret(name, word) || is_random(name, word)) {
            return true;
        }
        name = if is_name(word) { word } else { "" };
    }
    has_words && looks_secret("", &literal)
}

fn is_name(word: &str) -> bool {
    word.chars()
        .all(|it| it.is_alphanumeric() || it == '-' || it == '_')
}

fn is_random(name: &str, word: &str) -> bool {
    let is_random_run = |run: &str| run.len() >= MIN_RANDOM_RUN && run.contains(char::is_numeric);
    let is_uuid = |step: &str| step.split('-').map(str::len).eq(UUID_GROUPS);
    let is_named_id = name.to_lowercase().ends_with("id");
    word.split(|it: char| !it.is_ascii_alphanumeric())
        .any(is_random_run)
        || (word.split('/').any(is_uuid) && !is_named_id)
}
