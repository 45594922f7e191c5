//! One host in one sandbox: what a test does to it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::endpoint::Endpoint;
use super::host::{AgentHost, Scope};
use super::model::Model;
use super::namespace::Isolated;
use super::script::{Run, Step, Turn};
use super::{servers, settings, setup};
use crate::sandbox::{Ran, Sandbox};

/// A host that is ready to run in a sandbox. Several hosts can share one.
#[derive(Clone, Debug)]
pub struct Agent<'a> {
    host: AgentHost,
    sandbox: &'a Sandbox,
    variables: BTreeMap<String, OsString>,
    folder: PathBuf,
    limit: Duration,
}

impl<'a> Agent<'a> {
    /// Makes the project a git repository that the host trusts, and points the host at the scripted
    /// model. It adds to the user's config, so a test that replaces that file must do so first.
    pub fn set_up(host: AgentHost, sandbox: &'a Sandbox) -> Self {
        make_repository(&sandbox.path("project"));
        std::fs::create_dir_all(sandbox.path("tmp")).unwrap();
        let agent = Self {
            host,
            sandbox,
            variables: setup::variables(host, sandbox),
            folder: sandbox.path("project"),
            limit: Duration::from_secs(120),
        };
        agent.configure(Scope::User, setup::user_settings(host, sandbox));
        agent
    }

    /// Sets a variable for the host. Its `PATH` starts out with Node and the Python servers.
    pub fn with_env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Starts the host in this folder of the sandbox, which is made a git repository unless it
    /// lies in the project.
    pub fn with_folder(mut self, relative: &str) -> Self {
        self.folder = self.sandbox.path(relative);
        std::fs::create_dir_all(&self.folder).unwrap();
        if !self.folder.starts_with(self.sandbox.path("project")) {
            make_repository(&self.folder);
        }
        self
    }

    /// Fails the test if a run takes longer than this, in place of two minutes.
    pub fn with_limit(mut self, limit: Duration) -> Self {
        self.limit = limit;
        self
    }

    /// Makes the host wait for its servers before it asks the model. Codex otherwise waits one
    /// second and Claude Code two, which a server on a busy machine can miss.
    pub fn with_patience(self) -> Self {
        match self.host {
            AgentHost::Claude => self.with_env("CLAUDE_CODE_MCP_STARTUP_WAIT_MS", "60000"),
            AgentHost::Codex => {
                self.configure(Scope::User, json!({"mcp_optional_startup_grace_ms": 0}));
                self
            }
            AgentHost::Gemini | AgentHost::Opencode => self,
        }
    }

    /// Merges settings into [`AgentHost::config`], as TOML for Codex. Arrays are appended to. A
    /// JSON file must have no comments, and does not keep the order of its keys.
    pub fn configure(&self, scope: Scope, addition: Value) {
        settings::merge(self.sandbox, self.host.config(scope), &addition);
    }

    /// Adds a stdio server, with the host's `mcp add` where that can write to the scope.
    /// `command` is the program and then its arguments.
    #[track_caller]
    pub fn add_server(&self, scope: Scope, name: &str, command: &[&str]) {
        if let Some(arguments) = servers::add_arguments(self.host, scope, name, command) {
            self.clone().with_folder("project").command(&arguments).ok();
        } else {
            self.configure(scope, servers::declaration(self.host, name, command));
        }
    }

    /// Lets the model call a server's tools unasked. Codex keeps this in the server's entry, so add
    /// the server first.
    pub fn approve(&self, server: &str) {
        servers::approve(self.host, self.sandbox, server);
    }

    /// Denies one tool of a server that was added, as the host's users do: with `permissions.deny`,
    /// `disabled_tools`, `excludeTools` or `permission`.
    pub fn deny(&self, server: &str, tool: &str) {
        servers::deny(self.host, self.sandbox, server, tool);
    }

    /// Runs the host with other arguments, such as `mcp list`.
    #[track_caller]
    pub fn command(&self, args: &[&str]) -> Ran {
        self.start(args, |_| Step::Finish).ran
    }

    /// Runs the host headless, with the script as its model.
    #[track_caller]
    pub fn run(&self, script: impl FnMut(&Turn) -> Step) -> Run {
        self.start(self.host.headless(), script)
    }

    /// Runs a script that takes these steps, and then finishes.
    #[track_caller]
    pub fn play(&self, steps: impl IntoIterator<Item = Step>) -> Run {
        let mut steps = steps.into_iter();
        self.run(|_| steps.next().unwrap_or(Step::Finish))
    }

    #[track_caller]
    fn start(&self, args: &[&str], script: impl FnMut(&Turn) -> Step) -> Run {
        let program = self.host.program();
        let (process, listener) = Isolated::start(&program, args, &self.folder, &self.variables);
        let endpoint = Endpoint::start(listener);
        let mut model = Model::new(self.host, script);
        let deadline = Instant::now() + self.limit;
        while !process.has_ended() && Instant::now() < deadline {
            if let Some(request) = endpoint.poll() {
                let events = model.answer(&request.body);
                request.answer(events);
            }
        }
        let in_time = process.has_ended();
        let run = Run {
            turns: model.turns,
            ran: process.end(),
        };
        assert!(in_time, "{} ran out of time: {run:#?}", self.host.name());
        run
    }
}

fn make_repository(folder: &Path) {
    let mut git = Command::new("git");
    git.env_clear().args(["init", "-q"]).arg(folder);
    Ran::of(&mut git).ok();
}
