//! The `name:pattern` in a rule's parentheses.
//!
//! Only `ask` and `deny` have conditions. So wherever there is doubt, the safe
//! answer is that the condition holds.

use serde_json::Value;

use crate::text::{
    QUOTES, glob_matches, is_loosely, loose_key, loose_start, loose_value, quoted, suggestion,
};
use crate::tool::Tool;

#[derive(Debug)]
pub(crate) struct Condition {
    /// As written, for messages.
    argument: String,
    loose_argument: String,
    pattern: String,
    loose_pattern: String,
}

impl Condition {
    /// Reads what follows a rule's `(`, or says why that is no condition.
    pub(super) fn parse(after_parenthesis: &str) -> Result<Self, String> {
        let Some(inside) = after_parenthesis.strip_suffix(')') else {
            return Err("it must end in `)`".into());
        };
        let (argument, pattern) = inside.split_once(':').unwrap_or_default();
        let condition = Self {
            argument: argument.trim().into(),
            loose_argument: loose_key(argument),
            pattern: pattern.trim().into(),
            loose_pattern: loose_value(pattern),
        };
        let is_name = |name: &str| !name.is_empty() && !name.contains(['*', '=', '{', '(']);
        if !is_name(&condition.loose_argument) || condition.pattern.is_empty() {
            return Err("it must be `argument:pattern`".into());
        }
        if is_another_syntax(&condition.pattern) {
            return Err("a pattern has only `*`, so write a rule for each value; \
                        put it in quotes if it is meant as it stands"
                .into());
        }
        Ok(condition)
    }

    /// Why no call that fits the tool's schema could meet the condition.
    pub(super) fn misfit(&self, tool: &Tool) -> Option<String> {
        let schema = tool.validator();
        let names = schema.argument_names();
        if let Some(other) = names.iter().find(|name| self.has_second_condition(name)) {
            return Some(format!("write another rule for {}", quoted(other)));
        }
        let argument = quoted(&self.argument);
        let Some(name) = names.iter().find(|name| self.is_about(name)) else {
            if schema.takes_other_arguments() {
                return None;
            }
            let hint = suggestion(&self.argument, names);
            return Some(format!("the tool has no argument {argument}{hint}"));
        };
        let can_match = match schema.choices_of(name) {
            Some(choices) => choices.iter().any(|choice| self.matches(choice)),
            None if schema.is_number(name) => self.loose_pattern.chars().all(is_in_number),
            None => true,
        };
        if can_match {
            return None;
        }
        Some(format!("{argument} is never {}", quoted(&self.pattern)))
    }

    /// Why the condition is likely a mistake, even where a call could meet it.
    pub(crate) fn doubt(&self, tool: &Tool) -> Option<String> {
        let names = tool.validator().argument_names();
        if names.is_empty() {
            return Some(format!(
                "the tool has no argument {}",
                quoted(&self.argument)
            ));
        }
        self.misfit(tool)
    }

    pub(super) fn is_declared_by(&self, tool: &Tool) -> bool {
        tool.validator()
            .argument_names()
            .iter()
            .any(|name| self.is_about(name))
    }

    fn is_about(&self, argument: &str) -> bool {
        is_loosely(argument, &self.loose_argument)
    }

    /// As in `(branch:main, force:true)`.
    fn has_second_condition(&self, argument: &str) -> bool {
        let start = format!("{}:", argument.to_lowercase());
        let mut later_words = self.loose_pattern.split([',', ';', '&', ' ']).skip(1);
        later_words.any(|word| word.starts_with(&start))
    }

    pub(super) fn holds(&self, tool: &Tool, arguments: &Value) -> bool {
        let schema = tool.validator();
        // Some servers read a key in any case.
        let mut given = Vec::new();
        for (name, value) in arguments.as_object().into_iter().flatten() {
            if self.is_about(name) && !value.is_null() {
                given.push(value);
            }
        }
        if given.iter().any(|value| self.matches(value)) {
            return true;
        }
        let mut declared = schema.argument_names();
        declared.retain(|name| self.is_about(name));
        declared.iter().any(|name| {
            // A server may well take `1` or `"yes"` for `true`.
            let is_odd = given.iter().any(|value| !schema.takes(name, value));
            is_odd || (arguments[name].is_null() && self.may_match(schema.default_of(name)))
        })
    }

    /// `${…}` in a default stands for a value that was redacted.
    fn may_match(&self, default: Option<&Value>) -> bool {
        default.is_some_and(|default| self.matches(default) || default.to_string().contains("${"))
    }

    fn matches(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.matches_text(text),
            Value::Array(items) => items.iter().any(|item| self.matches(item)),
            Value::Bool(flag) => {
                let words = if *flag {
                    ["true", "yes", "on", "1"]
                } else {
                    ["false", "no", "off", "0"]
                };
                self.matches_text(words[0]) || words.contains(&&*self.loose_pattern)
            }
            // `100`, `100.0` and `1e2` are one number.
            Value::Number(written) if let Some(number) = written.as_f64() => {
                self.loose_pattern.parse() == Ok(number)
                    || (written.is_f64() && self.may_match_lost_digits(number))
                    || self.matches_text(&written.to_string())
                    || (written.is_f64() && self.matches_text(&number.to_string()))
            }
            other => self.matches_text(&other.to_string()),
        }
    }

    /// An outside server gets every digit of a number, and a float has only the first ones.
    fn may_match_lost_digits(&self, number: f64) -> bool {
        const EXACT_DIGITS: usize = 15;
        let pattern = &self.loose_pattern;
        let is_long = number.abs() >= 1e15 || pattern.len() > EXACT_DIGITS;
        is_long && pattern.contains('*') && pattern.chars().all(is_in_number)
    }

    fn matches_text(&self, text: &str) -> bool {
        if glob_matches(&self.pattern, text) {
            return true;
        }
        // In Claude Code's rules, `rm:*` is `rm` with any arguments.
        let command = self.loose_pattern.strip_suffix(":*");
        // Most texts already differ at their start, however long they are.
        let start = command
            .unwrap_or(&self.loose_pattern)
            .split('*')
            .next()
            .unwrap_or_default();
        if !loose_start(text, start.len()).starts_with(start.trim_end()) {
            return false;
        }
        let loose = loose_value(text);
        glob_matches(&self.loose_pattern, &loose)
            || command.is_some_and(|it| glob_matches(&format!("{it} *"), &format!("{loose} ")))
    }
}

/// A list, a negation, a comparison or a regular expression, which would never match.
fn is_another_syntax(pattern: &str) -> bool {
    let is_list = pattern.match_indices([',', '|']).any(|(index, _)| {
        pattern[..index].trim_end().ends_with(char::is_alphanumeric)
            && pattern[index + 1..]
                .trim_start()
                .starts_with(char::is_alphanumeric)
    });
    !pattern.starts_with(QUOTES) && (is_list || pattern.starts_with(['!', '^', '[', '{', '<', '>']))
}

fn is_in_number(character: char) -> bool {
    character.is_ascii_digit() || "+-.e*".contains(character)
}
