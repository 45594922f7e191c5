//! Puts scripted servers into a sandbox, and watches what happens to them.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use toolbind::host::{Folders, Sources};
use toolbind::{Approval, Context, Host, ToolResult};

use crate::sandbox::{Sandbox, USER_CONFIG};
use crate::scripted::{ARGS, Script};

/// Waits for something that another process or thread does.
#[track_caller]
pub fn eventually(what: &str, has_happened: impl FnMut() -> bool) {
    eventually_within(Duration::from_secs(30), what, has_happened);
}

/// Like [`eventually`], for something that may take longer than its 30 seconds.
#[track_caller]
pub fn eventually_within(limit: Duration, what: &str, mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + limit;
    while !has_happened() {
        assert!(Instant::now() < deadline, "this never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Asserts that the text contains each part.
#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

/// Calls a tool as the user would.
pub async fn call(host: &Host, reference: &str, arguments: Value) -> ToolResult {
    let context = Context::default().with_approval(Approval::ByUser);
    host.registry()
        .call_with(reference, &arguments.to_string(), context)
        .await
}

/// The raw names of a server's tools in the registry.
pub fn tools(host: &Host, server: &str) -> Vec<String> {
    let catalog = host.registry().catalog();
    let mut names = Vec::new();
    for tool in catalog.tools() {
        let binding = tool.binding();
        if binding.server == server {
            names.push(binding.raw_name.clone());
        }
    }
    names
}

/// Adds the keys of one JSON object to another, and replaces those that it has.
pub fn with(mut entry: Value, keys: Value) -> Value {
    let keys = keys.as_object().unwrap().clone();
    entry.as_object_mut().unwrap().extend(keys);
    entry
}

impl Sandbox {
    /// The entry of a scripted stdio server, whose journal is called `name`.
    pub fn script(&self, name: &str, quirks: &str) -> Value {
        let env = json!({"QUIRKS": quirks, "JOURNAL": self.path(name)});
        json!({"command": std::env::current_exe().unwrap(), "args": ARGS, "env": env})
    }

    /// Starts a scripted HTTP server, whose journal is called `name`, and gives its entry.
    pub fn http_script(&self, name: &str, quirks: &str) -> Value {
        let url = Script::new(quirks, self.path(name)).serve_http();
        json!({"url": url})
    }

    /// Writes the user's config.
    pub fn configure(&self, servers: Value) {
        self.write(USER_CONFIG, json!({"mcpServers": servers}));
    }

    /// The sandbox's project and home, as the places that a host reads.
    pub fn sources(&self) -> Sources {
        Sources::new(self.path("project"), Folders::under(&self.path("home")))
    }

    /// A host of the sandbox's files, with no linked plugin.
    pub fn host(&self) -> Host {
        Host::load(toolbind::link![], self.sources()).unwrap()
    }

    /// The rest of each line in a server's journal that starts with `event`.
    pub fn events(&self, name: &str, event: &str) -> Vec<String> {
        let journal = std::fs::read_to_string(self.path(name)).unwrap_or_default();
        journal
            .lines()
            .filter_map(|line| line.strip_prefix(event))
            .map(|rest| rest.trim().into())
            .collect()
    }

    /// How often a server was started.
    pub fn starts(&self, name: &str) -> usize {
        self.events(name, "start").len()
    }

    /// Waits until a server's journal has a line that starts with `event`.
    #[track_caller]
    pub fn await_event(&self, name: &str, event: &str) {
        eventually(event, || !self.events(name, event).is_empty());
    }

    /// How many of a server's processes still run.
    pub fn running(&self, name: &str) -> usize {
        let ids = self.events(name, "start");
        ids.iter().filter(|id| self.is_running(id)).count()
    }

    fn is_running(&self, id: &str) -> bool {
        match std::fs::read_to_string(format!("/proc/{id}/stat")) {
            // An ended process stays as a zombie in a container that reaps no orphans.
            Ok(stat) => !stat.contains(") Z "),
            Err(_) => self.signal("0", id),
        }
    }

    /// Sends a signal to a process, and tells whether that worked.
    pub fn signal(&self, signal: &str, id: &str) -> bool {
        let kill = format!("kill -{signal} {id}");
        let output = self.program("sh").args(["-c", &kill]).output().unwrap();
        output.status.success()
    }

    /// The rows of `plugin list` for one name.
    pub fn rows(&self, name: &str, options: &[&str]) -> Vec<Value> {
        let args = [&["plugin", "list", "--json"], options].concat();
        let list = self.run(&args).json();
        let mut rows = list.as_array().unwrap().clone();
        rows.retain(|row| row["name"] == name);
        rows
    }
}
