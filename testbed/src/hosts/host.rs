//! The four hosts, and where their programs and settings lie.

use std::path::PathBuf;

use crate::outside::interop;

/// A program that runs a model and gives it tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentHost {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
    /// Gemini CLI.
    Gemini,
    /// opencode.
    Opencode,
}

/// Whose settings declare a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The user's own, which hold in each folder.
    User,
    /// Those that the project shares.
    Project,
}

impl AgentHost {
    /// Each host.
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Gemini, Self::Opencode];

    /// The host's name on toolbind's command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
        }
    }

    /// The file that declares the servers of a scope, relative to the sandbox.
    pub fn config(self, scope: Scope) -> &'static str {
        match (self, scope) {
            (Self::Claude, Scope::User) => "home/.claude.json",
            (Self::Claude, Scope::Project) => "project/.mcp.json",
            (Self::Codex, Scope::User) => "home/.codex/config.toml",
            (Self::Codex, Scope::Project) => "project/.codex/config.toml",
            (Self::Gemini, Scope::User) => "home/.gemini/settings.json",
            (Self::Gemini, Scope::Project) => "project/.gemini/settings.json",
            (Self::Opencode, Scope::User) => "home/.config/opencode/opencode.json",
            (Self::Opencode, Scope::Project) => "project/opencode.json",
        }
    }

    pub(super) fn program(self) -> PathBuf {
        let path = match self {
            Self::Claude => "@anthropic-ai/claude-code-linux-x64/claude",
            Self::Codex => ".bin/codex",
            Self::Gemini => ".bin/gemini",
            Self::Opencode => "opencode-linux-x64/bin/opencode",
        };
        let program = interop().join("hosts/node_modules").join(path);
        assert!(program.exists(), "{program:?} is missing: run .ci/install");
        program
    }

    /// The arguments that make the host answer one prompt and end.
    pub(super) fn headless(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["-p", "go"],
            Self::Codex => &["exec", "go"],
            // With no model named, it first asks a model which one to use.
            Self::Gemini => &["-m", "gemini-2.5-pro", "-p", "go"],
            Self::Opencode => &["run", "--title", "test", "go"],
        }
    }
}
