//! The heart of toolbind: what a tool is called, how a reference finds it, and
//! the one path that every call takes.
//!
//! This crate does no I/O and has no async runtime, so that a plugin stays
//! light. Depend on `toolbind`, which re-exports it.
//!
//! Items hidden from these pages serve toolbind's other crates, and may change in any release.

mod arguments;
mod builder;
mod call;
mod cancellation;
mod catalog;
mod const_checks;
mod content;
mod context;
mod coverage;
mod diagnostic;
mod likeness;
mod metadata;
mod names;
mod output;
mod plugin;
mod policy;
mod reference;
mod registry;
mod result;
#[doc(hidden)]
pub mod schema;
mod spellings;
mod state;
pub mod text;
mod tool;

pub use builder::{Builder, RegistryError};
pub use call::Call;
pub use cancellation::Cancellation;
pub use catalog::{Catalog, ServerRecord};
pub use content::Content;
pub use context::{Approval, Caller, Client, Context, LogLevel, Question};
pub use diagnostic::{Diagnostic, Severity};
pub use metadata::{Annotations, McpMetadata, McpPackageMetadata, McpTool, McpVisibleMetadata};
pub use names::McpBinding;
pub use output::{ToolInput, ToolOutput};
pub use plugin::{Linked, Plugin};
pub use policy::{Asks, Decision, Effect, Reason, Rule};
pub use reference::{Meaning, ResolveError};
pub use registry::Registry;
pub use result::{ToolError, ToolResult};
pub use spellings::{Exactness, Naming, Reading};
pub use state::State;
pub use tool::Tool;

/// What a fallible tool returns. Any error converts through `?`.
pub type Result<T, E = ToolError> = std::result::Result<T, E>;

/// A future behind a pointer, as trait objects need it.
pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// What the macros expand to. Not a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::arguments::parse_object;
    pub use crate::const_checks::{
        check_declared, check_distinct, check_mention, check_server, check_tool,
    };
    pub use crate::metadata::{Declared, Undeclared};
    pub use crate::output::{Argument, Infallible, Returns, assert_argument};
    pub use crate::plugin::{Entry, PLUGINS, Run};
    pub use crate::state::Need;
    pub use {inventory, linkme, schemars, serde, serde_json};
}
