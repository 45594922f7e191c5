//! `toolbind serve --http`, and other programs that announce their address on stderr.

use std::path::PathBuf;
use std::process::{Child, Command};

use serde_json::{Value, json};

use super::client::{Client, eventually};
use crate::sandbox::{Ran, Sandbox};

pub const REGISTER: &str = "/mattermost-ai/bridge/v1/mcp/register";
pub const UNREGISTER: &str = "/mattermost-ai/bridge/v1/mcp/unregister";
pub const CONFIG: &str = "project/host.json";
pub const REGISTRATIONS: &str = "project/host.json.registrations";

/// Is killed when dropped.
pub struct Process(pub Child);

impl Process {
    pub fn signal(&self, name: &str) {
        let command = format!("kill -{name} {}", self.0.id());
        assert!(
            Command::new("sh")
                .args(["-c", &command])
                .status()
                .unwrap()
                .success()
        );
    }

    pub async fn ends_well(&mut self) {
        eventually("the process ended", async || {
            self.0.try_wait().unwrap().is_some()
        })
        .await;
        assert!(self.0.wait().unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub struct Listening {
    pub process: Process,
    pub client: Client,
    log: PathBuf,
}

impl Listening {
    pub async fn start(sandbox: &Sandbox, command: &mut Command) -> Self {
        let (file, log) = tempfile::NamedTempFile::new_in(sandbox.path(""))
            .unwrap()
            .keep()
            .unwrap();
        let process = Process(command.stderr(file).spawn().unwrap());
        let mut this = Self {
            process,
            client: Client::new(""),
            log,
        };
        this.comes_to_log("/mcp\n").await;
        let log = this.log();
        let (_, rest) = log.split_once("listening on ").unwrap();
        this.client.base_url = rest.split_once("/mcp\n").unwrap().0.into();
        this
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub async fn comes_to_log(&self, text: &str) {
        eventually(&format!("the log has {text:?}"), async || {
            self.log().contains(text)
        })
        .await;
    }
}

pub fn configured(plugins: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, json!({"remotePlugins": plugins}));
    sandbox
}

pub fn serve_command(sandbox: &Sandbox) -> Command {
    sandbox.command(&["serve", "--config", "host.json", "--http", "0"])
}

pub async fn serve(sandbox: &Sandbox) -> Listening {
    Listening::start(sandbox, &mut serve_command(sandbox)).await
}

/// Runs a command on the host's config. The words are split at blanks.
pub fn run(sandbox: &Sandbox, words: &str) -> Ran {
    Ran::of(
        sandbox
            .command(&["--config", "host.json"])
            .args(words.split(' ')),
    )
}
