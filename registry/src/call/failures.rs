//! The ways in which the call path ends a call, each with its kind and its words.

use std::any::Any;

use crate::context::Context;
use crate::policy::{Decision, Reason};
use crate::result::{FailureKind, ToolError};
use crate::tool::Tool;

pub(super) fn gone(tool: &Tool, context: &Context) -> ToolError {
    let name = context.name_of(&tool.binding);
    ToolError::new(
        FailureKind::Unknown,
        format!("the tool `{name}` is no longer available"),
    )
}

pub(super) fn denied(tool: &Tool, decision: &Decision, context: &Context) -> ToolError {
    let name = context.name_of(&tool.binding);
    ToolError::new(
        FailureKind::Denied,
        format!("`{name}` is denied by {}", decision.reason),
    )
}

pub(super) fn no_one_to_ask(tool: &Tool, decision: &Decision, context: &Context) -> ToolError {
    not_approved(tool, "there is no way to ask the user", decision, context)
}

/// A host without a user, as in a script, cancels every question.
pub(super) fn no_answer(tool: &Tool, decision: &Decision, context: &Context) -> ToolError {
    let why = "the question was dismissed, or nobody could be asked";
    not_approved(tool, why, decision, context)
}

fn not_approved(tool: &Tool, why: &str, decision: &Decision, context: &Context) -> ToolError {
    let name = context.name_of(&tool.binding);
    let keeper = context.client().and_then(|client| client.rule_keeper());
    let otherwise = match keeper {
        Some(_) if decision.reason != Reason::Default => {
            "leave approval to the host with `--approval host` and no `--broker`"
        }
        Some(_) => "leave approval to the host with `--approval host`",
        None => "use a client or an approver that can ask",
    };
    let remedy = if decision.reason != Reason::Default {
        format!("remove {}", decision.reason)
    } else if let Some(keeper) = keeper {
        format!(
            "the user can run `{}`",
            keeper.command_to_allow(&tool.binding)
        )
    } else {
        let rule = &tool.binding.callable_name;
        format!("add `{rule}` to `permissions.allow` in the config (`Builder::allow` in code)")
    };
    let message =
        format!("`{name}` needs approval, and {why}. To allow it, {remedy}, or {otherwise}");
    ToolError::new(FailureKind::Denied, message)
}

pub(super) fn declined(tool: &Tool, context: &Context) -> ToolError {
    let name = context.name_of(&tool.binding);
    ToolError::new(
        FailureKind::Declined,
        format!("the user declined the call of `{name}`"),
    )
}

pub(super) fn stopped(tool: &Tool, context: &Context) -> ToolError {
    let name = context.name_of(&tool.binding);
    if context.is_past_deadline() {
        ToolError::new(
            FailureKind::TimedOut,
            format!("the call of `{name}` ran past its time limit"),
        )
    } else {
        ToolError::new(
            FailureKind::Cancelled,
            format!("the call of `{name}` was cancelled"),
        )
    }
}

pub(super) fn panicked(tool: &Tool, payload: &(dyn Any + Send), context: &Context) -> ToolError {
    let name = context.name_of(&tool.binding);
    let message = if let Some(formatted) = payload.downcast_ref::<String>() {
        formatted
    } else if let Some(literal) = payload.downcast_ref::<&str>() {
        *literal
    } else {
        "no message"
    };
    ToolError::new(
        FailureKind::Failed,
        format!("the tool `{name}` panicked: {message}"),
    )
}
