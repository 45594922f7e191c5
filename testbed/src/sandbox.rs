//! An empty home folder and project, in which to run the real `toolbind` binary.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

/// The user's config, relative to the sandbox.
pub const USER_CONFIG: &str = "home/.config/toolbind/mcp.json";

/// A temporary folder. Its methods take paths relative to it.
#[derive(Debug)]
pub struct Sandbox(tempfile::TempDir);

/// What a program left when it ended.
#[derive(Debug)]
pub struct Ran {
    /// The exit code, or `None` if a signal ended the program.
    pub code: Option<i32>,
    /// All that it wrote to stdout.
    pub stdout: String,
    /// All that it wrote to stderr.
    pub stderr: String,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// Makes the folders `home` and `project`.
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        for folder in ["home", "project"] {
            std::fs::create_dir(sandbox.path(folder)).unwrap();
        }
        sandbox
    }

    /// The absolute path, with no link in the part that leads to the sandbox.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(relative)
    }

    /// Writes a file and any folders above it, and gives its path.
    pub fn write(&self, relative: &str, content: impl ToString) -> PathBuf {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content.to_string()).unwrap();
        path
    }

    /// The text of a file that must exist.
    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Any program, set to run in the project with the sandbox's home.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path("project"))
            .env("HOME", self.path("home"))
            .stdin(Stdio::null());
        for name in [
            "CLAUDE_CONFIG_DIR",
            "CODEX_HOME",
            "GEMINI_CLI_HOME",
            "XDG_CONFIG_HOME",
            "XDG_DATA_HOME",
            "TOOLBIND_TOKEN",
            "TOOLBIND_SIGNING_KEY",
        ] {
            command.env_remove(name);
        }
        command
    }

    /// The `toolbind` binary, set to run in the sandbox.
    pub fn command(&self, args: &[&str]) -> Command {
        let binary = std::env::var_os("CARGO_BIN_EXE_toolbind")
            .expect("only the tests of `toolbind-cli` have the binary");
        let mut command = self.program(binary);
        command.args(args);
        command
    }

    /// Runs `toolbind` to its end.
    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }
}

impl Ran {
    /// Runs a command to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// The output of a command that must have succeeded.
    #[track_caller]
    pub fn ok(&self) -> &str {
        assert_eq!(self.code, Some(0), "{self:#?}");
        &self.stdout
    }

    /// The stderr of a command that must have failed with 1.
    #[track_caller]
    pub fn failed(&self) -> &str {
        assert_eq!(self.code, Some(1), "{self:#?}");
        &self.stderr
    }

    /// The output, which must be JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// One text field of each item in a JSON array.
    #[track_caller]
    pub fn column(&self, field: &str) -> Vec<String> {
        let json = self.json();
        let items = json.as_array().unwrap();
        items
            .iter()
            .map(|item| item[field].as_str().unwrap().into())
            .collect()
    }
}
