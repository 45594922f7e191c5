//! The heart of toolbind: what a tool is called, how a reference finds it, and
//! the one path that every call takes.
//!
//! This crate does no I/O and has no async runtime, so that a plugin stays
//! light. Depend on `toolbind`, which re-exports its stable names. The others
//! serve toolbind's own crates, and may change in any release.

mod builder;
mod call;
mod catalog;
mod context;
mod diagnostic;
pub mod json;
mod link;
mod lookup;
mod names;
pub mod outside;
mod policy;
mod registry;
mod result;
mod rule;
pub mod schema;
mod sync;
pub mod text;
mod tool;

pub use builder::{BuildProblem, Builder, RegistryError};
pub use catalog::{Catalog, FileSettings, NameClash, ResolveError, Update};
pub use context::{
    Approval, Caller, Cancellation, Client, Context, LogLevel, LogWish, Need, Person, Question,
    RuleKeeper, State,
};
pub use diagnostic::{Code, Diagnostic, Severity};
pub use link::{
    Annotations, Linked, McpMetadata, McpPackageMetadata, McpTool, McpVisibleMetadata, Plugin,
    ToolInput,
};
pub use lookup::{
    Alias, Exactness, Lookup, Meaning, Reading, ServerMatch, ServerRecord, ToolMatch,
};
pub use names::{
    ACTIVATE_SKILL, BROKER_NAME, BUILTIN_SERVER, HostView, Listed, McpBinding, READ_SKILL_FILE,
    ToolNaming, packaged_server,
};
pub use policy::{Call, CallRecord, Decision, Outcome, Permitter, Reason};
pub use registry::{Registry, WeakRegistry};
pub use result::{Content, FailureKind, RelayError, Result, ToolError, ToolOutput, ToolResult};
pub use rule::{Effect, Rule};
pub use sync::{BoxFuture, Signal, lock};
pub use tool::{Arguments, Asks, Tool};

/// What the macros expand to.
#[doc(hidden)]
pub mod __private {
    pub use crate::link::{
        Argument, Declared, Entry, Infallible, PLUGINS, Returns, Run, Undeclared, assert_argument,
        check_declared, check_distinct, check_mention, check_server, check_tool, parse_object,
    };
    pub use crate::schema::OutputSchema;
    pub use {inventory, linkme, schemars, serde, serde_json};
}
