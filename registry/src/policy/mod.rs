//! Rules, the tools that they cover, and what they decide for a call.

mod condition;
mod coverage;
mod decision;
mod hooks;
mod reach;
mod record;
mod tool_rules;

pub(crate) use condition::Condition;
pub use coverage::Permitter;
pub use decision::{Decision, Reason};
pub use hooks::Call;
pub(crate) use hooks::{CodeRule, Hooks};
pub(crate) use reach::{Calls, reason_of_all};
pub(crate) use record::Recording;
pub use record::{CallRecord, Outcome};
pub(crate) use tool_rules::ToolWithRules;
