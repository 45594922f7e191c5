//! The outcome of a call.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::content::Content;
use super::error::{FailureKind, RelayError, ToolError};
use crate::json::Object;

/// The outcome of a call. It serialises as MCP's `CallToolResult`.
///
/// ```
/// use toolbind::{Content, ToolResult};
///
/// let result = ToolResult::new([Content::text("one"), Content::text("two")]);
/// assert_eq!(result.text(), "one\ntwo");
/// assert!(ToolResult::error("no such file").is_error);
/// ```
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
    /// Counts only with `is_error`. MCP has no field for it.
    #[serde(skip)]
    kind: FailureKind,
    /// An outside server's answer. While it is here, the content is empty.
    #[serde(skip)]
    pub(super) unread: Option<Box<Result<Object, RelayError>>>,
}

impl ToolResult {
    /// A success with these blocks.
    pub fn new(content: impl Into<Vec<Content>>) -> Self {
        Self {
            content: content.into(),
            ..Self::default()
        }
    }

    /// A failure that the model can read and learn from. For another kind than
    /// [`FailureKind::Failed`], convert a [`ToolError`].
    pub fn error(message: impl Into<String>) -> Self {
        ToolError::new(FailureKind::Failed, message).into()
    }

    /// Why the call failed, or `None` if it succeeded.
    pub fn failure_kind(&self) -> Option<FailureKind> {
        self.is_error.then_some(self.kind)
    }

    /// The result as text: a line or more for each block, or else the
    /// structured content.
    pub fn text(&self) -> String {
        if self.content.is_empty()
            && let Some(structured) = &self.structured_content
        {
            return structured.get().into();
        }
        let lines: Vec<_> = self.content.iter().map(Content::to_text).collect();
        lines.join("\n")
    }

    /// Appends the result as JSON: the same bytes as serde gives, and sooner
    /// for plain text.
    pub fn write_json(&self, out: &mut Vec<u8>) {
        if let Some(text) = self.only_text() {
            out.extend_from_slice(br#"{"content":[{"type":"text","text":"#);
            serde_json::to_writer(&mut *out, text).expect("text is plain JSON");
            out.extend_from_slice(br#"}],"isError":false}"#);
        } else {
            serde_json::to_writer(out, self).expect("a result is plain JSON");
        }
    }

    /// The text of a success that holds nothing else.
    fn only_text(&self) -> Option<&str> {
        if self.is_error || self.structured_content.is_some() || self.meta.is_some() {
            return None;
        }
        match &self.content[..] {
            [only] => only.plain_text(),
            _ => None,
        }
    }

    /// Keeps at most `max_chars` characters of text, and says how many were
    /// dropped. Structured content cannot be cut, so it goes when it is over
    /// the limit.
    pub fn capped(mut self, max_chars: usize) -> Self {
        self.read();
        if let Some(structured) = &self.structured_content {
            if self.content.is_empty() {
                self.content.push(Content::text(structured.get()));
            }
            if structured.get().chars().count() > max_chars {
                self.structured_content = None;
            }
        }
        let mut room = max_chars;
        let mut dropped = 0;
        for block in std::mem::take(&mut self.content) {
            let text = block.as_text().unwrap_or_default();
            let length = text.chars().count();
            if length <= room {
                room -= length;
                self.content.push(block);
                continue;
            }
            if room > 0 {
                let start: String = text.chars().take(room).collect();
                self.content.push(Content::text(start));
            }
            dropped += length - room;
            room = 0;
        }
        if dropped > 0 {
            let note =
                format!("[output cut at {max_chars} characters; {dropped} more were dropped]");
            self.content.push(Content::text(note));
        }
        self
    }
}

impl From<ToolError> for ToolResult {
    fn from(error: ToolError) -> Self {
        Self {
            is_error: true,
            kind: error.kind,
            ..Self::new([Content::text(error.message)])
        }
    }
}

/// `structured_content` and `meta` are compared as text.
impl PartialEq for ToolResult {
    fn eq(&self, other: &Self) -> bool {
        fn text(json: &Option<Box<RawValue>>) -> Option<&str> {
            json.as_deref().map(RawValue::get)
        }
        self.content == other.content
            && self.failure_kind() == other.failure_kind()
            && text(&self.structured_content) == text(&other.structured_content)
            && text(&self.meta) == text(&other.meta)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_result_is_written_as_serde_writes_it() {
        let annotated = json!({"type": "text", "text": "a", "annotations": {}});
        let mut structured = ToolResult::new([Content::text("[1,2]")]);
        structured.structured_content = RawValue::from_string("[1,2]".into()).ok();
        for result in [
            ToolResult::new([Content::text("a \"b\"\n\u{1}é")]),
            ToolResult::new([Content::text("a"), Content::text("b")]),
            ToolResult::new([annotated.into()]),
            ToolResult::error("a"),
            structured,
        ] {
            let mut json = Vec::new();
            result.write_json(&mut json);
            assert_eq!(json, serde_json::to_vec(&result).unwrap());
        }
    }
}
