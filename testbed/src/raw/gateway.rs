//! The `toolbind` binary with a config of its own.

use std::fs::File;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::{Value, json};

use super::waiting::soon;
use crate::remote::gateway::Process;
use crate::sandbox::{Ran, Sandbox};

/// A config in a sandbox, and the processes that serve it. They end with its last clone.
#[derive(Clone, Debug)]
pub struct Gateway(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    processes: Mutex<Vec<Process>>,
    address: OnceLock<String>,
    sandbox: Sandbox,
}

impl Gateway {
    /// The config, relative to the sandbox.
    pub const CONFIG: &str = "project/gateway.json";
    /// Its lock file.
    pub const LOCK: &str = "project/gateway.json.lock";

    /// Stands before these servers, and allows all their tools. Nothing starts yet.
    pub fn new(servers: Value) -> Self {
        let gateway = Self(Arc::default());
        gateway.configure(servers, json!({}));
        gateway
    }

    /// Stands before one server, called `s`.
    pub fn of(entry: Value) -> Self {
        Self::new(json!({"s": entry}))
    }

    /// Rewrites the config. Unless the `permissions` have an `allow`, all tools are allowed.
    pub fn configure(&self, servers: Value, mut permissions: Value) {
        if permissions["allow"].is_null() {
            let names = servers.as_object().unwrap().keys();
            permissions["allow"] = names.map(|name| format!("{name}/*")).collect();
        }
        let config = json!({"mcpServers": servers, "permissions": permissions});
        self.sandbox().write(Self::CONFIG, config);
    }

    /// Where its files are.
    pub fn sandbox(&self) -> &Sandbox {
        &self.0.sandbox
    }

    /// A command on this config. The words are split at blanks.
    pub fn command(&self, words: &str) -> Command {
        let mut command = self.sandbox().command(&["--config", "gateway.json"]);
        command.args(words.split(' '));
        command
    }

    /// Runs [`Self::command`] to its end.
    pub fn run(&self, words: &str) -> Ran {
        Ran::of(&mut self.command(words))
    }

    /// All that its serving processes have written to stderr.
    pub fn log(&self) -> String {
        self.sandbox().read("stderr")
    }

    /// The address of its one HTTP process, which starts when this is first asked.
    pub fn address(&self) -> &str {
        self.0.address.get_or_init(|| {
            let process = self.spawn(&mut self.command("serve --http 0 --no-auth"));
            self.0.processes.lock().unwrap().push(process);
            soon("the gateway listens", || self.announced().is_some());
            self.announced().unwrap()
        })
    }

    /// The most memory that its latest process has held, in bytes. Only Linux tells.
    pub fn peak_memory(&self) -> usize {
        let id = self.0.processes.lock().unwrap().last().unwrap().0.id();
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).unwrap();
        let (_, rest) = status.split_once("VmHWM:").unwrap();
        let kibibytes = rest.split_whitespace().next().unwrap();
        kibibytes.parse::<usize>().unwrap() << 10
    }

    /// Starts a further process, which serves on stdio.
    pub(super) fn serve_stdio(&self) -> (ChildStdin, ChildStdout) {
        let mut command = self.command("serve");
        let mut process = self.spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let input = process.0.stdin.take().unwrap();
        let output = process.0.stdout.take().unwrap();
        self.0.processes.lock().unwrap().push(process);
        (input, output)
    }

    fn spawn(&self, command: &mut Command) -> Process {
        let path = self.sandbox().path("stderr");
        let log = File::options().create(true).append(true).open(path);
        Process(command.stderr(log.unwrap()).spawn().unwrap())
    }

    fn announced(&self) -> Option<String> {
        let log = self.log();
        let (_, rest) = log.split_once("listening on http://")?;
        let (address, _) = rest.split_once("/mcp\n")?;
        Some(address.into())
    }
}
