//! A result as an outside server wrote it.
//!
//! A gateway passes it on unread, which is exact and takes no more memory than
//! its text. For anyone else it is read before it leaves the call.

use serde_json::value::RawValue;

use super::content::Content;
use super::error::{RelayError, ToolError};
use super::tool_result::ToolResult;
use crate::json::Object;

#[doc(hidden)]
impl ToolResult {
    /// Holds what came of a call to an outside server.
    pub fn unread(outcome: Result<Object, RelayError>) -> Self {
        let is_error = match &outcome {
            Ok(result) => result.get("isError") == Some("true"),
            Err(RelayError::Refused { .. }) => true,
            Err(RelayError::Failed(error)) => return error.clone().into(),
        };
        let mut result = Self::default();
        result.is_error = is_error;
        result.unread = Some(Box::new(outcome));
        result
    }

    /// The server's result, while it is unread.
    #[inline]
    pub fn peek_unread(&self) -> Option<&Object> {
        self.unread.as_deref()?.as_ref().ok()
    }

    /// Takes out what [`unread`](Self::unread) was given.
    pub fn take_unread(&mut self) -> Option<Result<Object, RelayError>> {
        self.unread.take().map(|outcome| *outcome)
    }

    /// Fills in the fields of a result that is unread.
    #[inline]
    pub fn read(&mut self) {
        match self.take_unread() {
            None => {}
            Some(Ok(result)) => self.fill_in(result),
            Some(Err(error)) => *self = ToolError::from(error).into(),
        }
    }

    /// Adds a last block of text, in brackets. An error stays as it is, since
    /// it has no blocks.
    pub fn add_note(&mut self, note: &str) {
        if self.unread.as_deref().is_some_and(Result::is_err) {
            return;
        }
        self.read();
        // Alone, the note would hide the structured content from a model.
        if self.content.is_empty() && self.structured_content.is_some() {
            self.content.push(Content::text(self.text()));
        }
        self.content.push(Content::text(format!("[{note}]")));
    }

    fn fill_in(&mut self, result: Object) {
        let take = |key| result.read(key);
        self.structured_content = take("structuredContent");
        self.meta = take("_meta");
        let content = result.get("content").unwrap_or("[]");
        self.content = match serde_json::from_str::<Vec<Block>>(content) {
            Ok(blocks) => blocks.into_iter().map(|block| block.0).collect(),
            Err(_) => vec![Content::text(content)],
        };
    }
}

/// Fails at the first item that is no content block.
struct Block(Content);

impl<'de> serde::Deserialize<'de> for Block {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let block = Content::as_written(<&RawValue>::deserialize(deserializer)?);
        block
            .map(Self)
            .ok_or_else(|| serde::de::Error::custom("a block has no type"))
    }
}
