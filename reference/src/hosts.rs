//! The agent hosts that toolbind knows. All that differs between them by a
//! name, a path or a number stands here, once.

use std::time::Duration;

use crate::spelling::Spelling;

/// The name under which a host knows toolbind, unless the user chooses another.
pub const GATEWAY_NAME: &str = "toolbind";

/// Someone else's program that runs a model, and is an MCP client.
#[derive(Debug, PartialEq, Eq)]
pub struct AgentHost {
    /// Its name on our command line.
    pub name: &'static str,
    /// Its name for people.
    pub title: &'static str,
    /// Its `clientInfo.name`.
    pub client_name: &'static str,
    /// How it names a tool to its model.
    pub spelling: Spelling,
    /// Whether that spelling was seen in the running host. Only then is a model told of it.
    pub is_tested: bool,
    /// Whether it puts a server's questions to its user.
    pub takes_questions: bool,
    /// How long it may be kept waiting, before it starts without our tools.
    pub patience: Duration,
    /// Its folder of skills, in a project and in the home folder.
    pub skills: Option<&'static str>,
    /// How its settings are written.
    pub format: Format,
    /// The user's settings. The first that exists is the one to edit, or else the last.
    pub user_files: &'static [UserFile],
    /// A project's settings, relative to its folder.
    pub project_files: &'static [&'static str],
}

/// The ways in which hosts write their servers and restrictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `mcpServers`, with `projects` for the local scope.
    Claude,
    /// `mcpServers`, and nothing else.
    Plain,
    /// TOML, with `mcp_servers`.
    Codex,
    /// `mcpServers`, with `$X` anywhere.
    Gemini,
    /// `mcp`, with each command as a list.
    Opencode,
    /// `servers` and `inputs`.
    VsCode,
}

/// Where one of a user's files is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UserFile {
    /// A variable that names a folder, and the file's path in that one.
    pub moved_by: Option<(&'static str, &'static str)>,
    /// Where its path starts otherwise.
    pub base: Base,
    /// That path.
    pub path: &'static str,
}

/// A folder of the user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// The home folder.
    Home,
    /// Where desktop programs keep their settings on this platform.
    Applications,
}

impl AgentHost {
    /// The host that has this name on our command line.
    pub fn named(name: &str) -> Option<&'static Self> {
        HOSTS.into_iter().find(|host| host.name == name)
    }

    /// The host that announces itself so.
    pub fn of_client(client_name: &str) -> Option<&'static Self> {
        HOSTS
            .into_iter()
            .find(|host| host.client_name == client_name)
    }
}

/// How long a listed name may be, so that every host can put this server's before it.
pub fn room_for_names(server: &str) -> usize {
    let rooms = HOSTS.map(|host| host.spelling.room(server));
    rooms.into_iter().min().unwrap_or_default()
}

impl UserFile {
    const fn at(base: Base, path: &'static str) -> Self {
        Self {
            moved_by: None,
            base,
            path,
        }
    }

    const fn or_in(mut self, variable: &'static str, path: &'static str) -> Self {
        self.moved_by = Some((variable, path));
        self
    }
}

/// All of them.
pub const HOSTS: [&AgentHost; 7] = [
    &CLAUDE,
    &CLAUDE_DESKTOP,
    &CODEX,
    &GEMINI,
    &OPENCODE,
    &CURSOR,
    &VS_CODE,
];

const MCP_SERVER_TOOL: Spelling = Spelling {
    prefix: "mcp__",
    separator: "__",
    punctuation: "-",
    server_chars: usize::MAX,
    max_chars: 64,
    cuts_middle: false,
};

/// Claude Code.
pub const CLAUDE: AgentHost = AgentHost {
    name: "claude",
    title: "Claude Code",
    client_name: "claude-code",
    spelling: MCP_SERVER_TOOL,
    is_tested: true,
    takes_questions: true,
    patience: Duration::from_secs(5),
    skills: Some(".claude/skills"),
    format: Format::Claude,
    user_files: &[
        UserFile::at(Base::Home, ".claude.json").or_in("CLAUDE_CONFIG_DIR", ".claude.json")
    ],
    project_files: &[".mcp.json"],
};

const CLAUDE_DESKTOP: AgentHost = AgentHost {
    name: "claude-desktop",
    title: "Claude Desktop",
    client_name: "claude-ai",
    spelling: MCP_SERVER_TOOL,
    is_tested: false,
    takes_questions: false,
    patience: Duration::from_secs(5),
    skills: None,
    format: Format::Plain,
    user_files: &[UserFile::at(
        Base::Applications,
        "Claude/claude_desktop_config.json",
    )],
    project_files: &[],
};

/// Codex.
pub const CODEX: AgentHost = AgentHost {
    name: "codex",
    title: "Codex",
    client_name: "codex-mcp-client",
    spelling: Spelling {
        punctuation: "",
        ..MCP_SERVER_TOOL
    },
    is_tested: true,
    takes_questions: true,
    patience: Duration::from_millis(700),
    skills: Some(".agents/skills"),
    format: Format::Codex,
    user_files: &[UserFile::at(Base::Home, ".codex/config.toml").or_in("CODEX_HOME", "config.toml")],
    project_files: &[".codex/config.toml"],
};

/// Gemini CLI.
pub const GEMINI: AgentHost = AgentHost {
    name: "gemini",
    title: "Gemini CLI",
    client_name: "gemini-cli-mcp-client",
    spelling: Spelling {
        prefix: "mcp_",
        separator: "_",
        punctuation: "-.:",
        server_chars: usize::MAX,
        max_chars: 63,
        cuts_middle: true,
    },
    is_tested: true,
    takes_questions: false,
    patience: Duration::from_secs(5),
    skills: Some(".agents/skills"),
    format: Format::Gemini,
    user_files: &[UserFile::at(Base::Home, ".gemini/settings.json")
        .or_in("GEMINI_CLI_HOME", ".gemini/settings.json")],
    project_files: &[".gemini/settings.json"],
};

const OPENCODE: AgentHost = AgentHost {
    name: "opencode",
    title: "opencode",
    client_name: "opencode",
    spelling: Spelling {
        prefix: "",
        separator: "_",
        ..MCP_SERVER_TOOL
    },
    is_tested: true,
    takes_questions: false,
    patience: Duration::from_secs(5),
    skills: Some(".agents/skills"),
    format: Format::Opencode,
    user_files: &[
        UserFile::at(Base::Home, ".config/opencode/opencode.jsonc")
            .or_in("XDG_CONFIG_HOME", "opencode/opencode.jsonc"),
        UserFile::at(Base::Home, ".config/opencode/opencode.json")
            .or_in("XDG_CONFIG_HOME", "opencode/opencode.json"),
    ],
    project_files: &["opencode.jsonc", "opencode.json"],
};

const CURSOR: AgentHost = AgentHost {
    name: "cursor",
    title: "Cursor",
    client_name: "cursor-vscode",
    spelling: Spelling {
        prefix: "mcp_",
        separator: "_",
        ..MCP_SERVER_TOOL
    },
    is_tested: false,
    takes_questions: true,
    patience: Duration::from_secs(5),
    skills: Some(".cursor/skills"),
    format: Format::Plain,
    user_files: &[UserFile::at(Base::Home, ".cursor/mcp.json")],
    project_files: &[".cursor/mcp.json"],
};

/// Visual Studio Code.
pub const VS_CODE: AgentHost = AgentHost {
    name: "vscode",
    title: "VS Code",
    client_name: "Visual Studio Code",
    spelling: Spelling {
        prefix: "mcp_",
        separator: "_",
        server_chars: 13,
        ..MCP_SERVER_TOOL
    },
    is_tested: false,
    takes_questions: true,
    patience: Duration::from_secs(5),
    skills: Some(".claude/skills"),
    format: Format::VsCode,
    user_files: &[UserFile::at(Base::Applications, "Code/User/mcp.json")],
    project_files: &[".vscode/mcp.json"],
};
