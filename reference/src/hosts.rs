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
    /// Whether it lists the tools again when it hears that they have changed.
    pub lists_again: bool,
    /// How its settings hand one of the user's variables to a server.
    pub passing: Passing,
    /// The user's folder of skills. A project's has the same path.
    pub skills: Option<UserFile>,
    /// How its settings are written.
    pub format: Format,
    /// The files of the user's own servers. A new server goes into
    /// the first that exists, or else the first.
    pub user_servers: &'static [UserFile],
    /// The user's and the machine's other settings. A folder stands for its files.
    pub user_rules: &'static [UserFile],
    /// The files of a project's servers, relative to its folder.
    pub project_servers: &'static [&'static str],
    /// The other settings that it shares.
    pub project_rules: &'static [&'static str],
    /// The settings in a project's folder that are one user's.
    pub local_rules: &'static [&'static str],
}

/// How a host gives a server one of the user's variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// It gives it all of them.
    All,
    /// This key of the entry lists their names.
    Listed(&'static str),
    /// In `env`, each has a placeholder that starts so, and ends in `}`.
    Placeholder(&'static str),
    /// It has no way but to write the value.
    Impossible,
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
    /// The root of the file system, for what an administrator has set.
    Root,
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

/// Most hosts wait much longer, but so does their user.
const USUAL_PATIENCE: Duration = Duration::from_secs(5);

const fn in_home(path: &'static str) -> UserFile {
    UserFile::at(Base::Home, path)
}

/// Claude Code.
pub const CLAUDE: AgentHost = AgentHost {
    name: "claude",
    title: "Claude Code",
    client_name: "claude-code",
    spelling: MCP_SERVER_TOOL,
    is_tested: true,
    takes_questions: true,
    // In a script, it waits for about 2 seconds.
    patience: Duration::from_millis(1200),
    lists_again: true,
    passing: Passing::All,
    skills: Some(in_home(".claude/skills").or_in("CLAUDE_CONFIG_DIR", "skills")),
    format: Format::Claude,
    user_servers: &[in_home(".claude.json").or_in("CLAUDE_CONFIG_DIR", ".claude.json")],
    user_rules: &[
        in_home(".claude/settings.json").or_in("CLAUDE_CONFIG_DIR", "settings.json"),
        UserFile::at(Base::Root, "etc/claude-code/managed-settings.json"),
        UserFile::at(
            Base::Root,
            "Library/Application Support/ClaudeCode/managed-settings.json",
        ),
    ],
    project_servers: &[".mcp.json"],
    project_rules: &[".claude/settings.json"],
    local_rules: &[".claude/settings.local.json"],
};

const CLAUDE_DESKTOP: AgentHost = AgentHost {
    name: "claude-desktop",
    title: "Claude Desktop",
    client_name: "claude-ai",
    spelling: MCP_SERVER_TOOL,
    is_tested: false,
    takes_questions: false,
    patience: USUAL_PATIENCE,
    lists_again: true,
    passing: Passing::Impossible,
    skills: None,
    format: Format::Plain,
    user_servers: &[UserFile::at(
        Base::Applications,
        "Claude/claude_desktop_config.json",
    )],
    user_rules: &[],
    project_servers: &[],
    project_rules: &[],
    local_rules: &[],
};

const CODEX: AgentHost = AgentHost {
    name: "codex",
    title: "Codex",
    client_name: "codex-mcp-client",
    spelling: Spelling {
        punctuation: "",
        max_chars: 128,
        ..MCP_SERVER_TOOL
    },
    is_tested: true,
    takes_questions: true,
    // It waits for about a second, unless its settings say otherwise.
    patience: Duration::from_millis(600),
    lists_again: false,
    passing: Passing::Listed("env_vars"),
    skills: Some(in_home(".agents/skills")),
    format: Format::Codex,
    user_servers: &[in_home(".codex/config.toml").or_in("CODEX_HOME", "config.toml")],
    user_rules: &[],
    project_servers: &[".codex/config.toml"],
    project_rules: &[],
    local_rules: &[],
};

const fn of_gemini(path: &'static str) -> UserFile {
    in_home(path).or_in("GEMINI_CLI_HOME", path)
}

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
    patience: USUAL_PATIENCE,
    lists_again: true,
    passing: Passing::Placeholder("${"),
    skills: Some(of_gemini(".agents/skills")),
    format: Format::Gemini,
    user_servers: &[of_gemini(".gemini/settings.json")],
    user_rules: &[
        of_gemini(".gemini/mcp-server-enablement.json"),
        of_gemini(".gemini/policies"),
        UserFile::at(Base::Root, "etc/gemini-cli/settings.json"),
        UserFile::at(Base::Root, "etc/gemini-cli/policies"),
    ],
    project_servers: &[".gemini/settings.json"],
    project_rules: &[],
    local_rules: &[],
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
    patience: USUAL_PATIENCE,
    lists_again: true,
    passing: Passing::All,
    skills: Some(in_home(".agents/skills")),
    format: Format::Opencode,
    user_servers: &[
        in_home(".config/opencode/opencode.json")
            .or_in("XDG_CONFIG_HOME", "opencode/opencode.json"),
        in_home(".config/opencode/opencode.jsonc")
            .or_in("XDG_CONFIG_HOME", "opencode/opencode.jsonc"),
        in_home(".config/opencode/config.json").or_in("XDG_CONFIG_HOME", "opencode/config.json"),
        in_home(".opencode/opencode.json"),
        in_home(".opencode/opencode.jsonc"),
    ],
    user_rules: &[],
    project_servers: &[
        ".opencode/opencode.jsonc",
        ".opencode/opencode.json",
        "opencode.jsonc",
        "opencode.json",
    ],
    project_rules: &[],
    local_rules: &[],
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
    patience: USUAL_PATIENCE,
    lists_again: true,
    passing: Passing::Placeholder("${env:"),
    skills: Some(in_home(".agents/skills")),
    format: Format::Plain,
    user_servers: &[in_home(".cursor/mcp.json")],
    user_rules: &[],
    project_servers: &[".cursor/mcp.json"],
    project_rules: &[],
    local_rules: &[],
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
    patience: USUAL_PATIENCE,
    lists_again: true,
    passing: Passing::Placeholder("${env:"),
    skills: Some(in_home(".claude/skills")),
    format: Format::VsCode,
    user_servers: &[UserFile::at(Base::Applications, "Code/User/mcp.json")],
    user_rules: &[],
    project_servers: &[".vscode/mcp.json"],
    project_rules: &[],
    local_rules: &[],
};
