//! The names that both ends must agree on.

use toolbind_registry::text::underscored;

/// Names the sender of a request.
pub(crate) const PLUGIN_HEADER: &str = "Mattermost-Plugin-ID";
pub(crate) const USER_HEADER: &str = "X-Mattermost-UserID";
/// The host's own plugin ID.
pub(crate) const HOST_ID: &str = "mattermost-ai";
pub(crate) const REGISTER_PATH: &str = "/mattermost-ai/bridge/v1/mcp/register";
pub(crate) const UNREGISTER_PATH: &str = "/mattermost-ai/bridge/v1/mcp/unregister";

/// What stands before each of a plugin's tool names on the wire.
pub(crate) fn tool_prefix(plugin_id: &str) -> String {
    underscored(plugin_id) + "__"
}
