//! Every name of a tool, as a pure function of its server and raw name.

mod binding;
mod host_view;
mod parts;

pub use binding::{
    ACTIVATE_SKILL, BROKER_NAME, BUILTIN_SERVER, McpBinding, READ_SKILL_FILE, ToolNaming,
    packaged_server,
};
pub(crate) use binding::{BUILTIN_NAMES, MAX_CALLABLE};
pub use host_view::{HostView, Listed};
pub(crate) use parts::{is_name_byte, server_part, tool_part};
