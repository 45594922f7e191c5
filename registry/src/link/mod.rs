//! What a plugin crate leaves in the binary, and how `link!` selects it.

mod const_checks;
mod entry;
mod metadata;
mod plugin;
mod signature;

pub use const_checks::{check_declared, check_distinct, check_mention, check_server, check_tool};
pub use entry::{Entry, Run};
pub use metadata::{
    Annotations, Declared, McpMetadata, McpPackageMetadata, McpTool, McpVisibleMetadata, Undeclared,
};
pub use plugin::{Linked, PLUGINS, Plugin};
pub use signature::{Argument, Infallible, Returns, ToolInput, assert_argument, parse_object};
