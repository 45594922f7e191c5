//! A result as an outside server wrote it.
//!
//! A gateway passes it on unread, which is exact and takes no more memory than
//! its text. For anyone else it is read before it leaves the call.

use super::content::Content;
use super::error::{RelayError, ToolError};
use super::tool_result::ToolResult;
use crate::json::{Object, items};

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
        let blocks: Option<_> = items(content).map(Content::as_written).collect();
        self.content = blocks.unwrap_or_else(|| vec![Content::text(content)]);
    }
}
