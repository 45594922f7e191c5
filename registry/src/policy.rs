//! Rules, and what they decide.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::Tool;
use crate::likeness::glob_matches;
use crate::text::quoted;
use crate::tool::Origin;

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

/// When a tool needs approval if no rule speaks of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Asks {
    /// It runs by itself.
    Never,
    /// It runs by itself only in a direct message.
    OutsideDirectMessages,
    /// It asks, unless an `allow` rule or a skill's grant answers.
    ByDefault,
    /// It asks, as if an `ask` rule named it.
    Always,
}

/// A rule such as `deny mcp__git__*` or `ask git/push(branch:main)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// What it does.
    pub effect: Effect,
    /// Which calls it covers.
    pub pattern: String,
    /// The config that holds it.
    pub file: Option<PathBuf>,
}

impl Rule {
    /// The reference, and what follows it in parentheses.
    pub(crate) fn parts(&self) -> (&str, Option<&str>) {
        let pattern = self.pattern.trim();
        match pattern
            .strip_suffix(')')
            .and_then(|open| open.split_once('('))
        {
            Some((reference, specifier)) => {
                (reference.trim(), Some(specifier).filter(|it| *it != "*"))
            }
            None => (pattern, None),
        }
    }

    pub(crate) fn condition(&self) -> Option<(&str, &str)> {
        self.parts()
            .1?
            .split_once(':')
            .map(|(name, value)| (name.trim(), value.trim()))
    }

    /// A condition only ever tightens, so it also holds where the value is in doubt.
    fn holds_for(&self, tool: &Tool, arguments: &Value) -> bool {
        let Some((name, pattern)) = self.condition() else {
            return true;
        };
        match arguments.get(name).filter(|given| !given.is_null()) {
            // A server may well take `1` or `"yes"` for `true`.
            Some(given) => matches(pattern, given) || !tool.checker().takes(name, given),
            // `${…}` stands for a value that was redacted.
            None => tool.checker().default_of(name).is_some_and(|default| {
                matches(pattern, default) || default.to_string().contains("${")
            }),
        }
    }
}

fn matches(pattern: &str, value: &Value) -> bool {
    match value {
        Value::String(text) => glob_matches(pattern, text),
        Value::Array(items) => items.iter().any(|item| matches(pattern, item)),
        // `100`, `100.0` and `1e2` are one number.
        other if let Some(number) = other.as_f64() => {
            pattern.parse() == Ok(number)
                || [other.to_string(), number.to_string()]
                    .iter()
                    .any(|it| glob_matches(pattern, it))
        }
        other => glob_matches(pattern, &other.to_string()),
    }
}

/// What happens to a call, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision {
    /// What happens.
    pub effect: Effect,
    /// Why.
    pub reason: Reason,
}

/// What made a [`Decision`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// No rule speaks of the tool.
    Default,
    /// The tool is set to ask always.
    ToolSetting,
    /// A written rule.
    Rule(Arc<Rule>),
    /// The rule in code that has this name.
    Code(Arc<str>),
    /// An active skill's `allowed-tools`.
    Grant,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("the default"),
            Self::ToolSetting => f.write_str("the tool's own `ask` policy"),
            Self::Code(name) => write!(f, "the rule {}", quoted(name)),
            Self::Grant => f.write_str("an active skill's grant"),
            Self::Rule(rule) => {
                write!(f, "the {} rule {}", rule.effect, quoted(&rule.pattern))?;
                rule.file
                    .iter()
                    .try_for_each(|file| write!(f, " in {}", file.display()))
            }
        }
    }
}

impl Decision {
    /// Takes a rule's verdict, unless an earlier rule is as strict.
    pub(crate) fn weigh(&mut self, effect: Effect, reason: impl FnOnce() -> Reason) {
        if self.reason == Reason::Default || effect > self.effect {
            *self = Self {
                effect,
                reason: reason(),
            };
        }
    }
}

/// The written rules that cover one tool.
#[derive(Clone, Default)]
pub(crate) struct Standing {
    strictest: Option<Arc<Rule>>,
    conditional: Vec<Arc<Rule>>,
}

impl Standing {
    pub(crate) fn add(&mut self, rule: &Arc<Rule>) {
        if rule.condition().is_some() {
            self.conditional.push(rule.clone());
        } else if self
            .strictest
            .as_ref()
            .is_none_or(|known| rule.effect > known.effect)
        {
            self.strictest = Some(rule.clone());
        }
    }

    #[inline]
    pub(crate) fn decision(&self, tool: &Tool) -> Decision {
        let is_risky =
            tool.origin == Origin::Outside || tool.annotations().destructive == Some(true);
        let mut decision = match tool.asks.unwrap_or(if is_risky {
            Asks::ByDefault
        } else {
            Asks::Never
        }) {
            Asks::Never => Decision {
                effect: Effect::Allow,
                reason: Reason::Default,
            },
            Asks::Always => Decision {
                effect: Effect::Ask,
                reason: Reason::ToolSetting,
            },
            _ => Decision {
                effect: Effect::Ask,
                reason: Reason::Default,
            },
        };
        if let Some(rule) = &self.strictest {
            decision.weigh(rule.effect, || Reason::Rule(rule.clone()));
        }
        decision
    }

    pub(crate) fn reads_arguments(&self) -> bool {
        !self.conditional.is_empty()
    }

    pub(crate) fn weigh_arguments(&self, decision: &mut Decision, call: &crate::Call) {
        for rule in self
            .conditional
            .iter()
            .filter(|rule| rule.holds_for(call.tool, call.arguments))
        {
            decision.weigh(rule.effect, || Reason::Rule(rule.clone()));
        }
    }
}
