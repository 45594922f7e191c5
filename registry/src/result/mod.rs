//! What a call gives back.

mod content;
mod error;
mod output;
mod relayed;
mod tool_result;

pub use content::Content;
pub use error::{FailureKind, RelayError, Result, ToolError};
pub use output::ToolOutput;
pub(crate) use output::from_outcome;
pub use tool_result::ToolResult;
