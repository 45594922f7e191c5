//! The tool layer for AI agents. What can be wrong about a tool fails the build, and the rest
//! gets a clear error.
//!
//! A plugin crate declares its server with [`plugin!`], its tools with [`tool`] and its skills with
//! [`skill!`]. A program chooses plugins with [`link!`], and calls them through a [`Registry`].
//!
//! ```
//! toolbind::plugin!(server = "text");
//!
//! /// Count the words in a text.
//! #[toolbind::tool(read_only)]
//! fn word_count(text: &str) -> usize {
//!     text.split_whitespace().count()
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), toolbind::RegistryError> {
//!     let registry = toolbind::Registry::new(toolbind::link![crate])?;
//!     let result = registry.call("mcp__text__word_count", r#"{"text": "one two"}"#).await;
//!     assert_eq!(result.text(), "2");
//!     Ok(())
//! }
//! ```
//!
//! The default build has no async runtime and does no I/O. Features add the rest:
//!
//! | Feature | Adds |
//! |---|---|
//! | `folders` | Skills and plugins from folders, in [`skills`] |
//! | `models` | Provider formats, search and the tool budget, in `models` |
//! | `rig` | `models::rig`, which hands a registry to a rig agent |
//! | `server` | An MCP server on stdio, in `server` |
//! | `http` | That server on HTTP |
//! | `bridge` | Config files and third-party servers: `Host`, `host` and `bridge` |
//! | `remote-plugin` | A plugin that registers itself with a host, in `remote` |
//! | `remote` | That host too |

mod plugin_macros;

#[cfg(feature = "bridge")]
pub use toolbind_host::Host;
pub use toolbind_macros::{data, entry, skill, tool};
pub use toolbind_registry::__private::{inventory, schemars, serde, serde_json};
pub use toolbind_registry::{
    Annotations, Approval, Asks, BoxFuture, BuildProblem, Builder, Call, CallRecord, Caller,
    Cancellation, Catalog, Client, Code, Content, Context, Decision, Diagnostic, Effect,
    FailureKind, Linked, LogLevel, McpBinding, McpMetadata, McpPackageMetadata, McpTool,
    McpVisibleMetadata, NameClash, Outcome, Plugin, Question, Reason, Registry, RegistryError,
    ResolveError, Result, Rule, ServerRecord, Severity, Signal, State, Tool, ToolError, ToolInput,
    ToolOutput, ToolResult,
};
pub use toolbind_skills::SkillStore;

/// Skills: loading them, binding them to tools, and checking them.
pub mod skills {
    #[cfg(feature = "folders")]
    pub use toolbind_host::{PluginFolder, PluginFolderError, PluginFormat};
    pub use toolbind_skills::{
        Arguments, Grant, PreparedSkill, Scope, Skill, SkillError, SkillStore,
    };
}

/// Makes someone else's text safe to print.
pub mod text {
    pub use toolbind_registry::text::{is_control, one_line, quoted, quoted_list, shortened};
}

/// What stands between a registry and a model: each provider's format, search,
/// and the tool budget.
#[cfg(feature = "models")]
pub mod models {
    #[cfg(feature = "rig")]
    pub use toolbind_models::rig;
    pub use toolbind_models::{
        Bm25, Budget, Export, Format, Offer, Ranker, Strictness, ToolCall, Toolbox, UnknownFormat,
    };
}

/// Serves a registry and its skills over MCP.
#[cfg(feature = "server")]
pub mod server {
    pub use toolbind_server::{
        Asker, MAX_MESSAGE_BYTES, Prompt, Resource, ResourceUpdates, Server, Typing, WeakKeyError,
    };
    #[cfg(feature = "http")]
    pub use toolbind_server::{Http, HttpService, Refusal, has_bearer};
}

/// The files that a [`Host`] reads, and what it makes of them.
#[cfg(feature = "bridge")]
pub mod host {
    pub use toolbind_host::{
        Admission, Config, EntryError, FileError, Folders, GatewayLoop, Host, HostError, Owner,
        PlaceholderError, Plan, PlannedServer, Purpose, ServerEntry, Sources, Transport,
    };
}

/// The outside servers of a [`Host`].
#[cfg(feature = "bridge")]
pub mod bridge {
    pub use toolbind_bridge::{
        Bridge, BridgeError, LoginError, OutsideServer, ServerError, ServerFailure, ServerReport,
        Status, http_client,
    };
}

/// Plugins that run as services of their own, and register themselves with a host.
#[cfg(feature = "remote-plugin")]
pub mod remote {
    #[cfg(feature = "remote")]
    pub use toolbind_remote::{Audience, RemoteHost};
    pub use toolbind_remote::{
        HostLink, HttpHost, PluginConfig, PluginError, Registration, RegistrationError,
        RegistrationErrorKind, Trust,
    };
}

/// What the macros expand to. Not a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use toolbind_macros::declared_tools;
    pub use toolbind_registry::__private::*;
    pub use toolbind_registry::{Annotations, McpMetadata, State, ToolInput};
    pub use toolbind_skills::Embedded;
}

/// Compiles and runs the manual's examples.
#[cfg(all(doctest, feature = "folders", feature = "models"))]
mod manual {
    #[doc = include_str!("../docs/plugins.md")]
    mod plugins {}
    #[doc = include_str!("../docs/skills.md")]
    mod skills {}
    #[doc = include_str!("../docs/agents.md")]
    mod agents {}
    #[doc = include_str!("../docs/policy.md")]
    mod policy {}
}

#[cfg(all(doctest, feature = "http", feature = "models"))]
#[doc = include_str!("../docs/serving.md")]
mod serving {}

#[cfg(all(doctest, feature = "remote", feature = "models"))]
mod hosting {
    #[doc = include_str!("../docs/bridging.md")]
    mod bridging {}
    #[doc = include_str!("../docs/remote.md")]
    mod remote {}
}
