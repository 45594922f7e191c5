//! One line of the log.

use std::borrow::Cow;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use toolbind::{Approval, CallRecord, Effect, FailureKind, Outcome, Reason};

/// A model writes both the name of an unknown tool, and the arguments.
const MAX_TOOL_BYTES: usize = 200;
const MAX_ARGUMENT_BYTES: usize = 4096;

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry<'a> {
    /// When the call ended, in milliseconds since 1970.
    pub(crate) time: i64,
    /// What the MCP client calls itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) client: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) user: Option<Cow<'a, str>>,
    pub(crate) tool: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) decision: Option<Cow<'a, str>>,
    /// `None` if no rule spoke.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rule: Option<String>,
    /// Who answered an `ask` with yes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) approved_by: Option<Cow<'a, str>>,
    pub(crate) micros: u64,
    pub(crate) outcome: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) arguments: Option<Cow<'a, str>>,
}

impl<'a> Entry<'a> {
    pub(super) fn of(call: &'a CallRecord, client: Option<&'a str>) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let effect = call.decision.as_ref().map(|it| it.effect);
        let reason = call.decision.as_ref().map(|it| &it.reason);
        let approved_by = match (effect, call.approval) {
            (Some(Effect::Ask), Approval::ByHost) => Some("host"),
            (Some(Effect::Ask), Approval::ByUser) => Some("user"),
            _ => None,
        };
        Self {
            time: now.as_millis() as i64,
            client: client.map(Into::into),
            user: call.context.caller().user.as_deref().map(Into::into),
            tool: start_of(call.tool, MAX_TOOL_BYTES),
            decision: effect.map(|effect| effect.name().into()),
            rule: reason
                .filter(|it| **it != Reason::Default)
                .map(Reason::to_string),
            approved_by: approved_by.map(Into::into),
            micros: call.duration.as_micros() as u64,
            outcome: name_of(call.outcome).into(),
            arguments: None,
        }
    }

    pub(super) fn add_arguments(&mut self, call: &'a CallRecord) {
        self.arguments = Some(start_of(call.arguments, MAX_ARGUMENT_BYTES));
    }
}

fn start_of(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes)]).into()
}

fn name_of(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Done => "ok",
        Outcome::Asked => "asked",
        Outcome::Failed(FailureKind::Unknown) => "unknown",
        Outcome::Failed(FailureKind::Invalid) => "invalid",
        Outcome::Failed(FailureKind::Denied) => "denied",
        Outcome::Failed(FailureKind::Declined) => "declined",
        Outcome::Failed(FailureKind::TimedOut) => "timed out",
        Outcome::Failed(FailureKind::Cancelled) => "cancelled",
        _ => "failed",
    }
}
