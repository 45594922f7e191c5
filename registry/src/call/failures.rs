//! The ways in which the call path ends a call, each with its kind and its words.

use std::any::Any;

use crate::context::Context;
use crate::policy::{Decision, Reason};
use crate::result::{FailureKind, ToolError};
use crate::tool::Tool;

pub(super) fn gone(tool: &Tool) -> ToolError {
    let name = &tool.binding.callable_name;
    ToolError::new(
        FailureKind::Unknown,
        format!("the tool `{name}` is no longer available"),
    )
}

pub(super) fn denied(tool: &Tool, decision: &Decision) -> ToolError {
    let name = &tool.binding.callable_name;
    ToolError::new(
        FailureKind::Denied,
        format!("`{name}` is denied by {}", decision.reason),
    )
}

pub(super) fn no_one_to_ask(tool: &Tool, decision: &Decision) -> ToolError {
    let name = &tool.binding.callable_name;
    let remedy = if decision.reason == Reason::Default {
        format!("add `{name}` to `permissions.allow` in the config (`Builder::allow` in code)")
    } else {
        format!("remove {}", decision.reason)
    };
    let message = format!(
        "`{name}` needs approval, and there is no way to ask the user. \
         To allow it, {remedy}, or use a client or an approver that can ask"
    );
    ToolError::new(FailureKind::Denied, message)
}

pub(super) fn declined(tool: &Tool) -> ToolError {
    let name = &tool.binding.callable_name;
    ToolError::new(
        FailureKind::Declined,
        format!("the user declined the call of `{name}`"),
    )
}

pub(super) fn stopped(tool: &Tool, context: &Context) -> ToolError {
    let name = &tool.binding.callable_name;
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

pub(super) fn panicked(tool: &Tool, payload: &(dyn Any + Send)) -> ToolError {
    let name = &tool.binding.callable_name;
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
