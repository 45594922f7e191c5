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
//! | `remote` | Plugins that register themselves, in `remote` |

#[cfg(feature = "bridge")]
pub mod host;
mod plugin_macros;

#[cfg(feature = "bridge")]
pub use host::Host;
#[cfg(feature = "bridge")]
pub use toolbind_bridge as bridge;
pub use toolbind_macros::{data, entry, skill, tool};
#[cfg(feature = "models")]
pub use toolbind_models as models;
pub use toolbind_registry::__private::{inventory, schemars, serde, serde_json};
pub use toolbind_registry::*;
#[cfg(feature = "remote")]
pub use toolbind_remote as remote;
#[cfg(feature = "server")]
pub use toolbind_server as server;
pub use toolbind_skills as skills;
pub use toolbind_skills::SkillStore;

/// What the macros expand to. Not a stable interface.
#[doc(hidden)]
pub mod __private {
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
