//! A place to run the `toolbind` binary, where nothing of the user's can affect it.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;

/// An empty home and project, with one config, `servers.json`, that is only read when it is named.
pub(crate) struct Home(TempDir);

impl Home {
    pub(crate) fn new(servers: &Value) -> Self {
        Self::with_deny_rules(servers, &[])
    }

    pub(crate) fn with_deny_rules(servers: &Value, deny: &[&str]) -> Self {
        let home = TempDir::new().unwrap();
        let permissions = json!({"allow": ["mcp__up__*"], "deny": deny});
        let config = json!({"mcpServers": servers, "permissions": permissions});
        fs::write(home.path().join("servers.json"), config.to_string()).unwrap();
        Self(home)
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(self.path())
            .env_clear()
            .env("HOME", self.path())
            .env("PATH", env::var_os("PATH").unwrap_or_default());
        command
    }

    pub(crate) fn toolbind(&self, arguments: &str) -> Command {
        let binary = env::var_os("TOOLBIND_BIN").expect("`benches/run` sets it");
        let mut command = self.command(binary);
        command.args(arguments.split(' '));
        command
    }
}
