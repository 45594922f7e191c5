//! How each provider spells a definition, a call and a result.

mod anthropic;
mod bedrock;
mod format;
mod gemini;
mod openai_chat;
mod openai_dialects;
mod openai_responses;
mod provider;

pub use format::{Format, UnknownFormat};
pub(crate) use provider::Definition;
#[cfg(feature = "rig")]
pub(crate) use provider::NO_OUTPUT;
pub use provider::ToolCall;
