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
        Self {
            content: content.into(),
            ..Self::default()
        }
    }

    /// A failure that the model can read and learn from.
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            is_error: true,
            ..Self::new([Content::text(message)])
        }
    }

    pub(crate) fn from_outcome(outcome: Result<impl ToolOutput, impl Into<ToolError>>) -> Self {
        outcome.map_or_else(|error| Self::error(error.into().0), ToolOutput::into_result)
    }

    /// The result as text: a line or more for each block, or else the structured content.
    pub fn text(&self) -> String {
        match (&self.content[..], &self.structured_content) {
            ([], Some(structured)) => structured.get().into(),
            _ => self
                .content
                .iter()
                .map(Content::to_text)
                .collect::<Vec<_>>()
                .join("\n"),
        }
    }

    /// Appends the result as JSON: the same bytes as serde gives, and sooner for plain text.
    pub fn write_json(&self, out: &mut Vec<u8>) {
        let written = match self {
            Self {
                content,
                structured_content: None,
                is_error: false,
                meta: None,
            } if let [only] = &content[..]
                && let Some(text) = only.plain_text() =>
            {
                out.extend_from_slice(br#"{"content":[{"type":"text","text":"#);
                serde_json::to_writer(&mut *out, text)
                    .map(|()| out.extend_from_slice(br#"}],"isError":false}"#))
            }
            _ => serde_json::to_writer(out, self),
        };
        written.expect("a result is plain JSON");
    }

    /// Keeps at most `max_chars` characters of text, and says how many were dropped.
    /// Structured content cannot be cut, so it goes when it is over the limit.
    pub fn capped(mut self, max_chars: usize) -> Self {
        if self.content.is_empty() && self.structured_content.is_some() {
            self.content.push(Content::text(self.text()));
        }
        self.structured_content
            .take_if(|json| json.get().chars().count() > max_chars);
        let (mut room, mut dropped) = (max_chars, 0);
        self.content.retain_mut(|block| {
            let Some(text) = block.as_text() else {
                return true;
            };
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_written_as_serde_writes_it() {
        let annotated = serde_json::json!({"type": "text", "text": "a", "annotations": {}});
        for result in [
            ToolResult::new([Content::text("a \"b\"\n\u{1}é")]),
            ToolResult::new([Content::text("a"), Content::text("b")]),
            ToolResult::new([annotated.into()]),
            ToolResult::error("a"),
            vec![1, 2].into_result(),
        ] {
            let mut json = Vec::new();
            result.write_json(&mut json);
            assert_eq!(json, serde_json::to_vec(&result).unwrap());
        }
    }
}
