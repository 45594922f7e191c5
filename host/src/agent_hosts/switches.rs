//! The edits that each host's settings need, in that host's own words.

use std::path::PathBuf;

use serde_json::{Value, json};
use toolbind_files::{FileError, Folders};
use toolbind_reference::hosts::{Format, Passing};
use toolbind_reference::{AgentHost, CALLABLE_PREFIX};
use toolbind_registry::text::{glob_matches, quoted, underscored};

use super::edits::{Action, Edit};
use super::files::{HostFile, Scope, main_file, path_of};
use crate::config::ServerEntry;
use crate::project::main_checkout;

/// How long Codex is told to wait for its servers, and how long we then take at most.
const CODEX_GRACE_MS: u64 = 8000;
const CODEX_WAIT_SECONDS: &str = "5";

/// What the host is to start.
pub(super) struct Gateway<'a> {
    pub(super) name: &'a str,
    pub(super) program: &'a str,
    pub(super) args: Vec<String>,
    /// The variables that it needs.
    pub(super) variables: Vec<String>,
    /// The longest that a call may take.
    pub(super) call_seconds: u64,
}

/// A user's settings of one host.
pub(super) struct Settings<'a> {
    pub(super) host: &'a AgentHost,
    files: &'a [HostFile],
    servers_file: PathBuf,
    rules_file: PathBuf,
}

impl<'a> Settings<'a> {
    pub(super) fn of(host: &'a AgentHost, files: &'a [HostFile], folders: &Folders) -> Self {
        let servers_file = main_file(host, folders);
        let rules_file = match host.format {
            Format::Claude => path_of(&host.user_rules[0], folders),
            _ => servers_file.clone(),
        };
        Self {
            host,
            files,
            servers_file,
            rules_file,
        }
    }

    fn servers_key(&self) -> &'static str {
        match self.host.format {
            Format::Claude | Format::Gemini | Format::Plain => "mcpServers",
            Format::Codex => "mcp_servers",
            Format::Opencode => "mcp",
            Format::VsCode => "servers",
        }
    }

    pub(super) fn register(&self, gateway: &Gateway) -> Vec<Edit> {
        let Gateway { name, program, .. } = *gateway;
        let mut args = gateway.args.clone();
        let mut edits = Vec::new();
        if self.host.format == Format::Codex {
            args.extend(["--wait".into(), CODEX_WAIT_SECONDS.into()]);
            let purpose = "give servers more time to start";
            let key = ["mcp_optional_startup_grace_ms"];
            let action = Action::Default(CODEX_GRACE_MS.into());
            edits.push(Edit::new(&self.servers_file, &key, action, purpose.into()));
        }
        let mut entry = match self.host.format {
            Format::Claude | Format::VsCode => {
                json!({"type": "stdio", "command": program, "args": args})
            }
            Format::Gemini | Format::Plain => json!({"command": program, "args": args}),
            Format::Codex => {
                json!({"command": program, "args": args, "tool_timeout_sec": gateway.call_seconds})
            }
            Format::Opencode => {
                args.insert(0, program.into());
                json!({"type": "local", "command": args, "timeout": gateway.call_seconds * 1000})
            }
        };
        self.pass_variables(&gateway.variables, &mut entry);
        let keys = [self.servers_key(), name];
        let purpose = format!("register {}", quoted(name));
        edits.insert(
            0,
            Edit::new(&self.servers_file, &keys, Action::Register(entry), purpose),
        );
        edits
    }

    fn pass_variables(&self, names: &[String], entry: &mut Value) {
        match self.host.passing {
            Passing::Listed(key) => {
                // Without these, the gateway would look for its config elsewhere.
                let folders = ["XDG_CONFIG_HOME".into(), "XDG_DATA_HOME".into()];
                entry[key] = [names, &folders].concat().into();
            }
            Passing::Placeholder(start) => {
                for name in names {
                    entry["env"][name] = format!("{start}{name}}}").into();
                }
            }
            Passing::All | Passing::Impossible => {}
        }
    }

    /// Has the host run our tools without a question of its own, if a file can say that.
    pub(super) fn stop_asking(&self, name: &str) -> Option<Edit> {
        let purpose = format!("leave the questions about {} to toolbind", quoted(name));
        let (keys, action) = match self.host.format {
            Format::Claude => {
                let whole_server = format!("{CALLABLE_PREFIX}{}", underscored(name));
                (
                    vec!["permissions", "allow"],
                    Action::Append(whole_server.into()),
                )
            }
            Format::Codex => (
                vec![self.servers_key(), name, "default_tools_approval_mode"],
                Action::Set("approve".into()),
            ),
            _ => return None,
        };
        Some(Edit::new(&self.rules_file, &keys, action, purpose))
    }

    /// Has the host ask before each of our tools, if it would not by itself.
    pub(super) fn start_asking(&self, name: &str) -> Result<Option<Edit>, FileError> {
        if self.host.format != Format::Opencode {
            return Ok(None);
        }
        let ours = format!("{name}_*");
        let documents = || self.files.iter().map(|file| &file.document);
        if documents().any(|it| it["permission"] == "ask" || it["permission"][&ours] == "ask") {
            return Ok(None);
        }
        // The last pattern that fits decides, so ours could lift a `deny`, or lose to an `allow`.
        for file in self.files {
            let document = &file.document;
            let mut patterns = document["permission"]
                .as_object()
                .into_iter()
                .chain(document["tools"].as_object())
                .flatten();
            let has_rival = patterns.any(|(it, action)| glob_matches(it, &ours) && action != "ask");
            if has_rival || document["permission"].is_string() {
                let cause = format!(
                    "it has a rule for all of toolbind's tools; \
                     put `\"{ours}\": \"ask\"` into its `permission` yourself"
                );
                return Err(FileError::new(&file.config.path, "edit", cause));
            }
        }
        let purpose = format!("ask before each tool of {}", quoted(name));
        let action = Action::Set("ask".into());
        Ok(Some(Edit::new(
            &self.rules_file,
            &["permission", &ours],
            action,
            purpose,
        )))
    }

    /// Switches off the host's copy of a server, if the user's own files can.
    pub(super) fn switch_off(&self, file: &HostFile, entry: &ServerEntry) -> Option<Edit> {
        let name = entry.name.as_str();
        let own = format!("switch off the host's own {}", quoted(name));
        let any = format!("switch off every server called {}", quoted(name));
        let servers = self.servers_key();
        let off = || Action::Set(false.into());
        let path = &file.config.path;
        Some(match (self.host.format, &file.scope) {
            (Format::Claude, Scope::User) => {
                let item = Action::Append(json!({"serverName": name}));
                Edit::new(&self.rules_file, &["deniedMcpServers"], item, any)
            }
            (Format::Claude, Scope::Project(folder) | Scope::Local(folder)) => {
                let item = Action::Append(name.into());
                let mut edit = Edit::new(&self.servers_file, &["disabledMcpServers"], item, own);
                edit.section = Some(main_checkout(folder).to_str()?.into());
                edit
            }
            (Format::Gemini, _) => Edit::new(
                &self.rules_file,
                &["mcp", "excluded"],
                Action::Append(name.into()),
                any,
            ),
            (Format::Opencode, Scope::User)
                if file.document[servers]["servers"].get(name).is_some() =>
            {
                Edit::new(
                    path,
                    &[servers, "servers", name, "disabled"],
                    Action::Set(true.into()),
                    own,
                )
            }
            (Format::Codex | Format::Opencode, Scope::User) => {
                Edit::new(path, &[servers, name, "enabled"], off(), own)
            }
            // These have no switch in a file. The record of the edit keeps the entry.
            (Format::Plain | Format::VsCode, Scope::User) => {
                Edit::new(path, &[servers, name], Action::Remove, own)
            }
            // A project's entry is laid over the user's, and its own `enabled` would win.
            _ if entry.is_switched_on_explicitly() => return None,
            (Format::Opencode, _) => {
                Edit::new(&self.servers_file, &[servers, name, "enabled"], off(), any)
            }
            // Half an entry makes Codex fail wherever the other half is missing or differs.
            (Format::Codex, _) if self.users_have(entry) => {
                Edit::new(&self.servers_file, &[servers, name, "enabled"], off(), any)
            }
            _ => return None,
        })
    }

    /// Whether the user's own entry of this name is the same server.
    fn users_have(&self, entry: &ServerEntry) -> bool {
        let users = self.files.iter().filter(|file| file.scope == Scope::User);
        let mut servers = users.flat_map(|file| &file.config.servers);
        servers.any(|it| it.name == entry.name && it.has_target_of(entry))
    }
}
