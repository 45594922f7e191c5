//! What happens to a call, and why.

use std::fmt;
use std::sync::Arc;

use crate::context::Approval;
use crate::rule::{Effect, Rule};
use crate::text::quoted;
use crate::tool::{Asks, Tool};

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

impl Decision {
    /// The decision for a tool that no rule speaks of.
    #[inline]
    pub(crate) fn without_rules(tool: &Tool) -> Self {
        let (effect, reason) = match tool.asks() {
            Asks::Never => (Effect::Allow, Reason::Default),
            Asks::OutsideDirectMessages | Asks::ByDefault => (Effect::Ask, Reason::Default),
            Asks::Always => (Effect::Ask, Reason::ToolSetting),
        };
        Self { effect, reason }
    }

    /// Takes a rule's verdict, unless an earlier rule is as strict.
    pub(super) fn apply(&mut self, effect: Effect, reason: Reason) {
        if self.reason == Reason::Default || effect > self.effect {
            *self = Self { effect, reason };
        }
    }

    /// Whether the call may run with no question, given what was approved already.
    #[inline]
    pub(crate) fn lets_run(&self, approval: Approval) -> bool {
        match (self.effect, approval) {
            (Effect::Allow, _) | (Effect::Ask, Approval::ByUser) => true,
            (Effect::Ask, Approval::ByHost) => self.reason == Reason::Default,
            (Effect::Ask, Approval::NotAsked) | (Effect::Deny, _) => false,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("the default"),
            Self::ToolSetting => f.write_str("the tool's own `ask` policy"),
            Self::Code(name) => write!(f, "the rule {}", quoted(name)),
            Self::Grant => f.write_str("an active skill's grant"),
            Self::Rule(rule) => match &rule.file {
                Some(file) => write!(f, "{rule} in {}", file.display()),
                None => write!(f, "{rule}"),
            },
        }
    }
}
