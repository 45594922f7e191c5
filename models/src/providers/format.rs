//! The public name of each provider's API.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;
use toolbind_registry::{Code, Diagnostic, ToolResult};

use super::anthropic::Anthropic;
use super::bedrock::Bedrock;
use super::gemini::Gemini;
use super::openai_chat::OpenAiChat;
use super::openai_responses::OpenAiResponses;
use super::provider::{Answer, Provider, ToolCall};

/// A provider's API.
///
/// ```
/// use toolbind::models::Format;
/// use toolbind::{ToolResult, serde_json::json};
///
/// let block = json!({"type": "tool_use", "id": "1", "name": "mcp__date__current_date"});
/// let call = Format::Anthropic.calls(&json!({"content": [block]})).remove(0);
/// let messages = Format::Anthropic.results(&[(call, ToolResult::error("no clock"))]);
/// assert_eq!(messages[0]["content"][0]["tool_use_id"], "1");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Anthropic Messages.
    Anthropic,
    /// OpenAI Chat Completions, and the many endpoints that copy it.
    OpenAi,
    /// OpenAI Responses.
    OpenAiResponses,
    /// Gemini `generateContent`.
    Gemini,
    /// Bedrock Converse.
    Bedrock,
}

/// No [`Format`] has that name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the formats are {}", Format::ALL.map(Format::name).join(", "))]
#[non_exhaustive]
pub struct UnknownFormat;

impl From<UnknownFormat> for Diagnostic {
    fn from(error: UnknownFormat) -> Self {
        Self::error(Code::UnknownFormat, error)
    }
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 5] = [
        Self::Anthropic,
        Self::OpenAi,
        Self::OpenAiResponses,
        Self::Gemini,
        Self::Bedrock,
    ];

    /// The format's name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
            Self::OpenAiResponses => "openai-responses",
            Self::Gemini => "gemini",
            Self::Bedrock => "bedrock",
        }
    }

    pub(crate) fn provider(self) -> &'static dyn Provider {
        match self {
            Self::Anthropic => &Anthropic,
            Self::OpenAi => &OpenAiChat,
            Self::OpenAiResponses => &OpenAiResponses,
            Self::Gemini => &Gemini,
            Self::Bedrock => &Bedrock,
        }
    }

    /// How many tools one request may have, where the provider says.
    pub fn max_tools(self) -> Option<usize> {
        self.provider().max_tools()
    }

    /// The model's turn in a whole response, to append to the history. It is
    /// never rebuilt, since providers sign parts of it.
    pub fn turn(self, response: &Value) -> Vec<Value> {
        self.provider().turn(response)
    }

    /// The tool calls in a whole response.
    pub fn calls(self, response: &Value) -> Vec<ToolCall> {
        let provider = self.provider();
        let mut calls = provider.calls(response);
        let reason = provider.stop_reason(response).unwrap_or_default();
        for call in &mut calls {
            call.end_with(reason);
        }
        calls
    }

    /// The messages that answer the calls, to append right after the model's turn.
    pub fn results(self, results: &[(ToolCall, ToolResult)]) -> Vec<Value> {
        if results.is_empty() {
            return Vec::new();
        }
        let answers: Vec<_> = results
            .iter()
            .map(|(call, result)| Answer::new(call, result))
            .collect();
        let mut messages = self.provider().messages(&answers);
        for message in &mut messages {
            message.sort_all_objects();
        }
        messages
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Format {
    type Err = UnknownFormat;

    fn from_str(name: &str) -> Result<Self, UnknownFormat> {
        Self::ALL
            .into_iter()
            .find(|format| format.name() == name)
            .ok_or(UnknownFormat)
    }
}
