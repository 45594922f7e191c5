//! Every name of a tool, as a pure function of its server and raw name.

use std::borrow::Cow;

use serde::Serialize;

/// The longest callable name that every model provider accepts.
pub(crate) const MAX_CALLABLE: usize = 64;

/// The names by which one tool is known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct McpBinding {
    /// The server that owns the tool.
    pub server: String,
    /// The name that its server uses.
    pub raw_name: String,
    /// The name shown to people.
    pub visible_name: String,
    /// The name that a model calls: `mcp__<server>__<tool>`, at most 64 characters.
    pub callable_name: String,
    /// The stable identifier: `mcp-tool:<server>/<tool>`.
    pub capability_id: String,
    /// The plugin that brought the server, if any.
    pub package: Option<String>,
}

impl McpBinding {
    /// Derives the names of a tool.
    ///
    /// ```
    /// let binding = toolbind_registry::McpBinding::new("cal", "calendar.updateEvent");
    /// assert_eq!(binding.callable_name, "mcp__cal__calendar_updateEvent_7fa5ce");
    /// assert_eq!(binding.capability_id, "mcp-tool:cal/calendar.updateEvent");
    /// ```
    pub fn new(server: &str, raw_name: &str) -> Self {
        let mut callable_name =
            ["mcp__", &server_part(server), "__", &tool_part(raw_name)].concat();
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
            capability_id: ["mcp-tool:", server, "/", raw_name].concat(),
            package: None,
        }
    }

    /// The name that Claude Code gives a plugin's tool: `mcp__plugin_<package>_<server>__<tool>`.
    pub fn package_alias(&self) -> Option<String> {
        let server = packaged_server(self.package.as_deref()?, &self.server);
        Some(format!("mcp__{server}__{}", underscored(&self.raw_name)))
    }

    /// The short form `server/tool`.
    pub fn path(&self) -> String {
        format!("{}/{}", self.server, self.raw_name)
    }

    /// The usual other spellings of this tool, most exact first.
    pub fn aliases(&self) -> Vec<String> {
        let qualified =
            ["/", ".", "__", ":"].map(|mark| [&*self.server, mark, &self.raw_name].concat());
        let mut aliases: Vec<_> = self.package_alias().into_iter().chain(qualified).collect();
        aliases.extend([self.raw_name.clone(), self.visible_name.clone()]);
        aliases.dedup();
        aliases
    }
}

pub(crate) const fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn is_foreign(character: char) -> bool {
    !u8::try_from(character).is_ok_and(is_name_byte)
}

pub(crate) fn packaged_server(package: &str, server: &str) -> String {
    format!("plugin_{}_{}", underscored(package), underscored(server))
}

/// Replaces each character outside `A-Za-z0-9_-` with `_`, as other hosts do.
pub fn underscored(text: &str) -> String {
    text.replace(is_foreign, "_")
}

pub(crate) fn tool_part(name: &str) -> Cow<'_, str> {
    part(name, false)
}

pub(crate) fn server_part(name: &str) -> Cow<'_, str> {
    part(name, true)
}

fn part(original: &str, is_server: bool) -> Cow<'_, str> {
    let pieces: Vec<_> = original
        .split(is_foreign)
        .filter(|piece| !piece.is_empty())
        .collect();
    let mut clean = pieces.join("_");
    if is_server && clean.contains("__") {
        clean = clean
            .split('_')
            .filter(|piece| !piece.is_empty())
            .collect::<Vec<_>>()
            .join("_");
    }
    match clean.trim_matches('_') {
        "" => format!("unnamed_{}", short_hash(original)).into(),
        clean if clean == original => original.into(),
        clean => format!("{clean}_{}", short_hash(original)).into(),
    }
}

/// Six hex digits that keep a cleaned name apart from others that clean alike.
pub fn short_hash(original: &str) -> String {
    format!("{:06x}", fnv1a(original) >> 8)
}

fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}
