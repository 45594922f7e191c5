//! Plugins that run as services of their own, and register themselves with a host over HTTP.
//!
//! Both ends follow the wire contract of Mattermost's Agents plugin. Neither was run inside
//! Mattermost, whose plugins must be written in Go. Depend on `toolbind` with the feature `remote`.

mod admin;
mod host;
mod plugin;
mod registration;
mod routes;

pub use admin::{RemoteEntry, ToolPolicy};
pub use host::{Audience, RemoteHost};
pub use plugin::{PluginConfig, Trust};
pub use registration::{HostLink, HttpHost, Registration};

/// Names the sender of a request.
const PLUGIN_HEADER: &str = "Mattermost-Plugin-ID";
const USER_HEADER: &str = "X-Mattermost-UserID";
/// The host's own plugin ID.
const HOST_ID: &str = "mattermost-ai";
const REGISTER_PATH: &str = "/mattermost-ai/bridge/v1/mcp/register";
const UNREGISTER_PATH: &str = "/mattermost-ai/bridge/v1/mcp/unregister";

/// What stands before each of a plugin's tool names on the wire.
fn prefix(plugin_id: &str) -> String {
    toolbind_registry::text::underscored(plugin_id) + "__"
}
