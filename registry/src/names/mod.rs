//! Every name of a tool, as a pure function of its server and raw name.

mod binding;
mod parts;

pub(crate) use binding::MAX_CALLABLE;
pub use binding::{BROKER_NAME, McpBinding, ToolNaming, packaged_server};
pub(crate) use parts::{is_name_byte, server_part, tool_part};
