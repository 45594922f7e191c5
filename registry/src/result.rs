//! What a call gives back.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Content, ToolOutput};

/// The outcome of a call. It serialises as MCP's `CallToolResult`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct ToolResult {
    /// What the model reads.
    pub content: Vec<Content>,
    /// The same result as JSON, for programs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_content: Option<Box<RawValue>>,
    /// Whether the call failed. The content then says why.
    pub is_error: bool,
    /// Whatever else the tool's server attached.
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    pub meta: Option<Box<RawValue>>,
}

impl ToolResult {
    /// A success with these blocks.
    pub fn new(content: impl Into<Vec<Content>>) -> Self {
        Self { content: content.into(), ..Self::default() }
    }

    /// A failure that the model can read and learn from.
    pub fn error(message: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::new([Content::text(message)]) }
    }

    pub(crate) fn from_outcome(outcome: Result<impl ToolOutput, impl Into<ToolError>>) -> Self {
        outcome.map_or_else(|error| Self::error(error.into().0), ToolOutput::into_result)
    }

    /// The result as text: a line or more for each block, or else the structured content.
    pub fn text(&self) -> String {
        match (&self.content[..], &self.structured_content) {
            ([], Some(structured)) => structured.get().into(),
            _ => self.content.iter().map(Content::to_text).collect::<Vec<_>>().join("\n"),
        }
    }

    /// Keeps at most `max_chars` characters of text, and says how many were dropped.
    /// Structured content cannot be cut, so it goes when it is over the limit.
    pub fn capped(mut self, max_chars: usize) -> Self {
        if self.content.is_empty() && self.structured_content.is_some() {
            self.content.push(Content::text(self.text()));
        }
        self.structured_content.take_if(|json| json.get().chars().count() > max_chars);
        let (mut room, mut dropped) = (max_chars, 0);
        self.content.retain_mut(|block| {
            let Some(text) = block.as_text() else { return true };
            let length = text.chars().count();
            let kept = length.min(room);
            room -= kept;
            dropped += length - kept;
            if kept < length {
                *block = Content::text(text.chars().take(kept).collect::<String>());
            }
            kept > 0 || length == 0
        });
        if dropped > 0 {
            let note =
                format!("[output cut at {max_chars} characters; {dropped} more were dropped]");
            self.content.push(Content::text(note));
        }
        self
    }
}

/// Why a tool failed. Anything that can be displayed converts to it through `?`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolError(pub String);

impl<E: Display> From<E> for ToolError {
    fn from(error: E) -> Self {
        // The alternate form makes `anyhow` and its kin print their causes.
        Self(format!("{error:#}"))
    }
}
