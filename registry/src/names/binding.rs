//! The names by which one tool is known.

use serde::Serialize;
use toolbind_reference::{PACKAGE_PREFIX, callable_name, capability_id};

use super::parts::{server_part, tool_part};
use crate::text::{fnv1a, underscored};

/// The longest callable name that every model provider accepts.
pub(crate) const MAX_CALLABLE: usize = 64;

/// The name of the broker: the tool through which a model reaches the others.
pub const BROKER_NAME: &str = "use_capability";

/// The server of toolbind's own tools, which are in no catalog.
pub const BUILTIN_SERVER: &str = "toolbind";
#[doc(hidden)]
pub const ACTIVATE_SKILL: &str = "activate_skill";
#[doc(hidden)]
pub const READ_SKILL_FILE: &str = "read_skill_file";
pub(crate) const BUILTIN_NAMES: [&str; 3] = [BROKER_NAME, ACTIVATE_SKILL, READ_SKILL_FILE];

/// Gives the name under which a tool is offered, or `None` if it is not.
pub type ToolNaming<'a> = dyn Fn(&McpBinding) -> Option<String> + Send + Sync + 'a;

/// The names by which one tool is known.
///
/// ```
/// let binding = toolbind::McpBinding::new("cal", "calendar.updateEvent");
/// assert_eq!(binding.callable_name, "mcp__cal__calendar_updateEvent_7fa5ce");
/// assert_eq!(binding.capability_id, "mcp-tool:cal/calendar.updateEvent");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct McpBinding {
    /// The server that owns the tool.
    pub server: String,
    /// The name that its server uses.
    pub raw_name: String,
    /// The name shown to people.
    pub visible_name: String,
    /// The name that a model calls: `mcp__<server>__<tool>`, in at most 64
    /// characters.
    pub callable_name: String,
    /// The stable identifier: `mcp-tool:<server>/<tool>`.
    pub capability_id: String,
    /// The plugin that brought the server, if any.
    pub package: Option<String>,
}

impl McpBinding {
    /// Derives the names of a tool.
    pub fn new(server: &str, raw_name: &str) -> Self {
        let mut callable_name = callable_name(&server_part(server), &tool_part(raw_name));
        if callable_name.len() > MAX_CALLABLE {
            let suffix = format!("_{:08x}", fnv1a(&format!("{server}\0{raw_name}")));
            callable_name.truncate(MAX_CALLABLE - suffix.len());
            callable_name.push_str(&suffix);
        }
        Self {
            server: server.into(),
            raw_name: raw_name.into(),
            visible_name: raw_name.into(),
            callable_name,
            capability_id: capability_id(server, raw_name),
            package: None,
        }
    }

    /// The name that Claude Code gives a plugin's tool:
    /// `mcp__plugin_<package>_<server>__<tool>`.
    pub fn package_alias(&self) -> Option<String> {
        let server = packaged_server(self.package.as_deref()?, &self.server);
        Some(callable_name(&server, &underscored(&self.raw_name)))
    }

    /// The short form `server/tool`.
    pub fn path(&self) -> String {
        format!("{}/{}", self.server, self.raw_name)
    }

    /// The usual other spellings of this tool, most exact first.
    pub fn aliases(&self) -> Vec<String> {
        let mut aliases = Vec::from_iter(self.package_alias());
        for separator in ["/", ".", "__", ":"] {
            aliases.push(format!("{}{separator}{}", self.server, self.raw_name));
        }
        aliases.push(self.raw_name.clone());
        aliases.push(self.visible_name.clone());
        aliases.dedup();
        aliases
    }
}

/// What Claude Code calls a plugin's server: `plugin_<package>_<server>`.
pub fn packaged_server(package: &str, server: &str) -> String {
    underscored(&format!("{PACKAGE_PREFIX}{package}_{server}"))
}
