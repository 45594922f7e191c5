//! How each host's settings declare a server, approve its tools and deny one.

use serde_json::{Value, json};

use super::host::{AgentHost, Scope};
use super::settings;
use crate::sandbox::Sandbox;

const CLAUDE_RULES: &str = "home/.claude/settings.json";
const GEMINI_APPROVALS: &str = "home/.gemini/policies/approved.toml";

/// The arguments of the host's `mcp add`, if it can add to this scope.
pub(super) fn add_arguments<'a>(
    host: AgentHost,
    scope: Scope,
    name: &'a str,
    command: &[&'a str],
) -> Option<Vec<&'a str>> {
    let word = match scope {
        Scope::User => "user",
        Scope::Project => "project",
    };
    let program = command[0];
    let start: &[&str] = match (host, scope) {
        (AgentHost::Claude, _) => &["-s", word, name, "--", program],
        (AgentHost::Gemini, _) => &["-s", word, name, program, "--"],
        (AgentHost::Codex | AgentHost::Opencode, Scope::User) => &[name, "--", program],
        (AgentHost::Codex | AgentHost::Opencode, Scope::Project) => return None,
    };
    Some([&["mcp", "add"], start, &command[1..]].concat())
}

/// The settings that a user writes where there is no `mcp add`.
pub(super) fn declaration(host: AgentHost, name: &str, command: &[&str]) -> Value {
    let entry = match host {
        AgentHost::Opencode => json!({"type": "local", "command": command}),
        _ => json!({"command": command[0], "args": command[1..]}),
    };
    json!({table(host): {name: entry}})
}

pub(super) fn approve(host: AgentHost, sandbox: &Sandbox, server: &str) {
    match host {
        AgentHost::Claude => {
            let rule = json!({"permissions": {"allow": [format!("mcp__{}", plain(server))]}});
            settings::merge(sandbox, CLAUDE_RULES, &rule);
        }
        AgentHost::Codex => {
            let keys = json!({"default_tools_approval_mode": "approve"});
            add_to_entry(host, sandbox, server, keys);
        }
        AgentHost::Gemini => {
            // `trust` in the server's entry would also outrank the user's weaker deny rules.
            let mut rules = settings::text_of(sandbox, GEMINI_APPROVALS);
            rules += &format!("[[rule]]\nmcpName = {}\n", json!(server));
            rules += "toolName = \"*\"\ndecision = \"allow\"\npriority = 0\n";
            sandbox.write(GEMINI_APPROVALS, rules);
        }
        // It asks only where a rule says so.
        AgentHost::Opencode => {}
    }
}

pub(super) fn deny(host: AgentHost, sandbox: &Sandbox, server: &str, tool: &str) {
    match host {
        AgentHost::Claude => {
            let name = format!("mcp__{}__{}", plain(server), plain(tool));
            let rule = json!({"permissions": {"deny": [name]}});
            settings::merge(sandbox, CLAUDE_RULES, &rule);
        }
        AgentHost::Codex => add_to_entry(host, sandbox, server, json!({"disabled_tools": [tool]})),
        AgentHost::Gemini => add_to_entry(host, sandbox, server, json!({"excludeTools": [tool]})),
        AgentHost::Opencode => {
            let name = format!("{}_{}", plain(server), plain(tool));
            let rule = json!({"permission": {name: "deny"}});
            settings::merge(sandbox, host.config(Scope::User), &rule);
        }
    }
}

/// Changes the entry that the host uses: the project's, or else the user's.
fn add_to_entry(host: AgentHost, sandbox: &Sandbox, server: &str, keys: Value) {
    for scope in [Scope::Project, Scope::User] {
        let file = host.config(scope);
        if settings::has(sandbox, file, table(host), server) {
            return settings::merge(sandbox, file, &json!({table(host): {server: keys}}));
        }
    }
    panic!("{} has no server `{server}`: add it first", host.name());
}

/// The key under which the host keeps its servers.
fn table(host: AgentHost) -> &'static str {
    match host {
        AgentHost::Claude | AgentHost::Gemini => "mcpServers",
        AgentHost::Codex => "mcp_servers",
        AgentHost::Opencode => "mcp",
    }
}

/// A name as the rules of Claude Code and opencode spell it.
fn plain(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_")
}
