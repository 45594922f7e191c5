//! Rules, the tools that they cover, and what they decide for a call.

mod coverage;
mod decision;
mod hooks;
mod rule;
mod tool_rules;

pub use coverage::Permitter;
pub use decision::{Decision, Reason};
pub use hooks::Call;
pub(crate) use hooks::{CodeRule, Hooks};
pub use rule::{Effect, Rule};
pub(crate) use tool_rules::ToolWithRules;
