//! The prefixes that mark a word as a reference to a tool, and the table of hosts.
//!
//! The macros read references at build time, and the registry at run time.
//! Both take the spellings from this crate, which has no dependencies. It is
//! not a stable interface: depend on `toolbind`.

pub mod hosts;
mod spelling;

pub use hosts::AgentHost;
pub use spelling::Spelling;

/// Starts a callable name: `mcp__git__push`.
pub const CALLABLE_PREFIX: &str = "mcp__";
/// Starts a capability ID: `mcp-tool:git/push`.
pub const CAPABILITY_PREFIX: &str = "mcp-tool:";
/// Starts a reference to a whole server: `mcp-server:git`.
pub const SERVER_PREFIX: &str = "mcp-server:";
/// Starts a tool's name in VS Code and Gemini CLI: `mcp_git_push`.
pub const FOREIGN_PREFIX: &str = "mcp_";
/// Starts the server in a package alias: `mcp__plugin_tools_git__push`.
pub const PACKAGE_PREFIX: &str = "plugin_";
/// Starts the server of a Claude connector: `mcp__claude_ai_Git__push`.
pub const CONNECTOR_PREFIX: &str = "claude_ai_";

/// A spelling that can be nothing but a reference, without its prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Explicit<'a> {
    /// What follows [`CALLABLE_PREFIX`].
    Callable(&'a str),
    /// What follows [`CAPABILITY_PREFIX`].
    Capability(&'a str),
    /// What follows [`SERVER_PREFIX`].
    Server(&'a str),
}

impl<'a> Explicit<'a> {
    /// Reads a word that starts with one of the three prefixes.
    pub fn parse(word: &'a str) -> Option<Self> {
        if let Some(rest) = word.strip_prefix(CALLABLE_PREFIX) {
            Some(Self::Callable(rest))
        } else if let Some(rest) = word.strip_prefix(CAPABILITY_PREFIX) {
            Some(Self::Capability(rest))
        } else {
            word.strip_prefix(SERVER_PREFIX).map(Self::Server)
        }
    }

    /// What follows the prefix.
    pub fn rest(self) -> &'a str {
        match self {
            Self::Callable(rest) | Self::Capability(rest) | Self::Server(rest) => rest,
        }
    }
}

/// Whether a word has one of the three prefixes, and something after it.
pub fn is_explicit(word: &str) -> bool {
    Explicit::parse(word).is_some_and(|explicit| !explicit.rest().is_empty())
}

/// Whether a word has a server's part before the tool's, in any host's spelling
/// but `server_tool`, which looks like a bare name.
pub fn has_server(word: &str) -> bool {
    word.starts_with(FOREIGN_PREFIX) || word.contains(['/', '.', ':']) || word.contains("__")
}

/// `mcp__<server>__<tool>`, with both parts as they are given.
pub fn callable_name(server: &str, tool: &str) -> String {
    [CALLABLE_PREFIX, server, "__", tool].concat()
}

/// `mcp-tool:<server>/<tool>`.
pub fn capability_id(server: &str, tool: &str) -> String {
    [CAPABILITY_PREFIX, server, "/", tool].concat()
}
