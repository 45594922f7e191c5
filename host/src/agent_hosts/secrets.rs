//! Takes the secrets out of an entry that goes into a project's file.

use serde_json::Value;
use toolbind_bridge::looks_secret;

use crate::config::without_placeholders;

/// So many letters and digits in a row are no word.
const MIN_RANDOM_RUN: usize = 20;

/// Puts a variable in place of each value that may be a secret, and gives their names.
pub(super) fn replace_secrets(server: &str, entry: &mut Value) -> Vec<String> {
    let mut replacer = Replacer {
        server,
        variables: Vec::new(),
    };
    for (key, value) in entry.as_object_mut().into_iter().flatten() {
        match (key.as_str(), value) {
            ("args", Value::Array(args)) => replacer.in_args(args),
            ("env" | "headers" | "oauth", Value::Object(fields)) => {
                for (name, value) in fields {
                    replacer.in_field(key, name, value);
                }
            }
            ("command" | "url" | "headersHelper", Value::String(text))
                if text.split(' ').any(|word| may_be_secret("", word)) =>
            {
                *text = replacer.variable_of_server(key);
            }
            _ => {}
        }
    }
    replacer.variables
}

struct Replacer<'a> {
    server: &'a str,
    variables: Vec<String>,
}

impl Replacer<'_> {
    fn in_field(&mut self, key: &str, name: &str, value: &mut Value) {
        let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
        let (scheme, token) = match text.split_once(' ') {
            Some((scheme @ ("Bearer" | "Basic" | "Token"), token)) => (format!("{scheme} "), token),
            _ => (String::new(), text.as_str()),
        };
        if !may_be_secret(name, token) {
            return;
        }
        *value = match key {
            "env" => self.variable(name).into(),
            _ => (scheme + &self.variable_of_server(name)).into(),
        };
    }

    fn in_args(&mut self, args: &mut [Value]) {
        let mut flag = String::new();
        for arg in args {
            let Value::String(text) = arg else {
                continue;
            };
            // `--key=value`, `KEY=value` and `Header: value`, or else `--key value`.
            let is_name = |name: &str| {
                name.chars()
                    .all(|it| it.is_alphanumeric() || "-_".contains(it))
            };
            let named = text.split_once(['=', ':']);
            let named = named.filter(|(name, value)| is_name(name) && !value.starts_with("//"));
            let (name, value) = named.unwrap_or((&flag, text));
            let is_secret =
                may_be_secret(name, value) || (named.is_some() && may_be_secret(&flag, text));
            if is_secret && !value.starts_with('-') {
                let kept = &text[..text.len() - value.trim_start().len()];
                let name = if name.is_empty() { "argument" } else { name };
                *text = kept.to_owned() + &self.variable_of_server(name.trim_start_matches('-'));
            }
            flag = if text.starts_with('-') && !text.contains('=') {
                text.clone()
            } else {
                String::new()
            };
        }
    }

    fn variable_of_server(&mut self, name: &str) -> String {
        self.variable(&format!("{}_{name}", self.server).to_ascii_uppercase())
    }

    /// The placeholder of a variable that has no other value in this entry.
    fn variable(&mut self, name: &str) -> String {
        let mut name = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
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

/// It errs towards yes: a needless variable is a smaller harm than a key in a repository.
fn may_be_secret(name: &str, value: &str) -> bool {
    let literal = without_placeholders(value);
    let literal = literal.trim().trim_start_matches("Bearer").trim();
    let is_random = |run: &str| run.len() >= MIN_RANDOM_RUN && run.contains(char::is_numeric);
    let mut runs = literal.split(|mark: char| !mark.is_ascii_alphanumeric());
    !literal.is_empty() && (looks_secret(name, literal) || runs.any(is_random))
}
