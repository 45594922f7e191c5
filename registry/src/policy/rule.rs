//! A written rule.

use std::fmt;
use std::path::PathBuf;

use serde_json::Value;

use crate::text::{glob_matches, quoted};
use crate::tool::Tool;

/// What a rule does to a call. The greatest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Run it.
    Allow,
    /// Run it if the user agrees.
    Ask,
    /// Refuse it.
    Deny,
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

/// A rule such as `deny mcp__git__*` or `ask git/push(branch:main)`.
///
/// ```
/// use toolbind::{Effect, Registry, Rule, link};
///
/// let rules = [Rule::new(Effect::Deny, "mcp__date__*")];
/// let registry = Registry::builder(link![date]).rules(rules).build()?;
/// assert!(registry.catalog().tools().is_empty());
/// # Ok::<(), toolbind::RegistryError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// What it does.
    pub effect: Effect,
    /// Which calls it covers.
    pub pattern: String,
    /// The config that holds it.
    pub file: Option<PathBuf>,
}

/// The `name:pattern` in a rule's parentheses.
pub(crate) struct Condition<'a> {
    pub(crate) argument: &'a str,
    pattern: &'a str,
}

impl Rule {
    /// Makes a rule.
    pub fn new(effect: Effect, pattern: &str) -> Self {
        Self {
            effect,
            pattern: pattern.into(),
            file: None,
        }
    }

    /// Names the file that holds the rule, for messages.
    pub fn in_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.file = Some(file.into());
        self
    }

    /// The part before any parentheses.
    pub(crate) fn reference(&self) -> &str {
        match self.split_at_parentheses() {
            Some((reference, _)) => reference.trim(),
            None => self.pattern.trim(),
        }
    }

    /// What stands in the parentheses, unless that is `*`, which narrows nothing.
    pub(crate) fn specifier(&self) -> Option<&str> {
        let (_, inside) = self.split_at_parentheses()?;
        (inside != "*").then_some(inside)
    }

    pub(crate) fn condition(&self) -> Option<Condition<'_>> {
        let (argument, pattern) = self.specifier()?.split_once(':')?;
        Some(Condition {
            argument: argument.trim(),
            pattern: pattern.trim(),
        })
    }

    fn split_at_parentheses(&self) -> Option<(&str, &str)> {
        self.pattern.trim().strip_suffix(')')?.split_once('(')
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} rule {}", self.effect, quoted(&self.pattern))
    }
}

impl Condition<'_> {
    /// Only `ask` and `deny` have conditions. So the safe answer is yes where
    /// it is unclear what the tool will make of a value.
    pub(super) fn holds(&self, tool: &Tool, arguments: &Value) -> bool {
        let given = &arguments[self.argument];
        if !given.is_null() {
            // A server may well take `1` or `"yes"` for `true`.
            return self.matches(given) || !tool.validator().takes(self.argument, given);
        }
        let Some(default) = tool.validator().default_of(self.argument) else {
            return false;
        };
        // `${…}` stands for a value that was redacted.
        self.matches(default) || default.to_string().contains("${")
    }

    fn matches(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => glob_matches(self.pattern, text),
            Value::Array(items) => items.iter().any(|item| self.matches(item)),
            // `100`, `100.0` and `1e2` are one number.
            Value::Number(written) if let Some(number) = written.as_f64() => {
                self.pattern.parse() == Ok(number)
                    || glob_matches(self.pattern, &written.to_string())
                    || glob_matches(self.pattern, &number.to_string())
            }
            other => glob_matches(self.pattern, &other.to_string()),
        }
    }
}
