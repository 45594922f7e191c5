//! `toolbind serve --http`, and other programs that announce their address on stderr.

use std::path::PathBuf;
use std::process::{Child, Command};

use serde_json::{Value, json};

use super::client::{Client, eventually};
use crate::sandbox::{Ran, Sandbox};

/// The path at which a plugin registers with its host.
pub const REGISTER: &str = "/mattermost-ai/bridge/v1/mcp/register";
/// The path at which a plugin takes its registration back.
pub const UNREGISTER: &str = "/mattermost-ai/bridge/v1/mcp/unregister";
/// The host's config, relative to the sandbox.
pub const CONFIG: &str = "project/host.json";
/// Where the host stores registrations, relative to the sandbox.
pub const REGISTRATIONS: &str = "project/host.json.registrations";

/// A child process that is killed when this is dropped.
#[derive(Debug)]
pub struct Process(pub Child);

impl Process {
    /// Sends a signal, such as `TERM`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.0.id());
        let status = Command::new("sh").args(["-c", &kill]).status().unwrap();
        assert!(status.success());
    }

    /// Waits for the process to end, and asserts that it succeeded.
    pub async fn ends_well(&mut self) {
        let has_ended = async || self.0.try_wait().unwrap().is_some();
        eventually("the process ended", has_ended).await;
        assert!(self.0.wait().unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A program that serves HTTP.
#[derive(Debug)]
pub struct Listening {
    /// The running program.
    pub process: Process,
    /// A client for its address.
    pub client: Client,
    log: PathBuf,
}

impl Listening {
    /// Starts the command, and waits until it announces its address.
    pub async fn start(sandbox: &Sandbox, command: &mut Command) -> Self {
        let log = tempfile::NamedTempFile::new_in(sandbox.path("")).unwrap();
        let (file, log) = log.keep().unwrap();
        let process = Process(command.stderr(file).spawn().unwrap());
        let mut listening = Self {
            process,
            client: Client::new(""),
            log,
        };
        listening.comes_to_log("/mcp\n").await;
        let log = listening.log();
        let (_, rest) = log.split_once("listening on ").unwrap();
        let (base_url, _) = rest.split_once("/mcp\n").unwrap();
        listening.client.base_url = base_url.into();
        listening
    }

    /// All that the program has written to stderr so far.
    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// Waits until the log contains a text.
    pub async fn comes_to_log(&self, text: &str) {
        let what = format!("the log has {text:?}");
        eventually(&what, async || self.log().contains(text)).await;
    }
}

/// A sandbox whose [`CONFIG`] has these `remotePlugins`.
pub fn configured(plugins: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, json!({"remotePlugins": plugins}));
    sandbox
}

/// The command that serves [`CONFIG`] on a free port.
pub fn serve_command(sandbox: &Sandbox) -> Command {
    sandbox.command(&["serve", "--config", "host.json", "--http", "0", "--no-auth"])
}

/// Starts [`serve_command`].
pub async fn serve(sandbox: &Sandbox) -> Listening {
    Listening::start(sandbox, &mut serve_command(sandbox)).await
}

/// Runs a command on the host's config. The words are split at blanks.
pub fn run(sandbox: &Sandbox, words: &str) -> Ran {
    let mut command = sandbox.command(&["--config", "host.json"]);
    command.args(words.split(' '));
    Ran::of(&mut command)
}
