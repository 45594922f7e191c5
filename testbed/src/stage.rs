//! Puts scripted servers into a sandbox, and watches what happens to them.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use toolbind::host::{Folders, Sources};
use toolbind::{Approval, Context, Host, ToolResult};

use crate::sandbox::{Sandbox, USER_CONFIG};
use crate::scripted::{ARGS, Script};

/// Waits for something that another process or thread does.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !has_happened() {
        assert!(Instant::now() < deadline, "this never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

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
    let own = catalog
        .tools()
        .into_iter()
        .map(|it| it.binding())
        .filter(|it| it.server == server);
    own.map(|tool| tool.raw_name.clone()).collect()
}

pub fn with(mut entry: Value, keys: Value) -> Value {
    entry
        .as_object_mut()
        .unwrap()
        .extend(keys.as_object().unwrap().clone());
    entry
}

impl Sandbox {
    /// The entry of a scripted stdio server, whose journal is called `name`.
    pub fn script(&self, name: &str, quirks: &str) -> Value {
        let env = json!({"QUIRKS": quirks, "JOURNAL": self.path(name)});
        json!({"command": std::env::current_exe().unwrap(), "args": ARGS, "env": env})
    }

    pub fn http_script(&self, name: &str, quirks: &str) -> Value {
        json!({"url": Script::new(quirks, self.path(name)).serve_http()})
    }

    /// Writes the user's config.
    pub fn configure(&self, servers: Value) {
        self.write(USER_CONFIG, json!({"mcpServers": servers}));
    }

    pub fn sources(&self) -> Sources {
        Sources::new(self.path("project"), Folders::under(&self.path("home")))
    }

    pub fn host(&self) -> Host {
        Host::load(toolbind::link![], self.sources()).unwrap()
    }

    /// The rest of each line in a server's journal that starts with `event`.
    pub fn events(&self, name: &str, event: &str) -> Vec<String> {
        let journal = std::fs::read_to_string(self.path(name)).unwrap_or_default();
        journal
            .lines()
            .filter_map(|line| Some(line.strip_prefix(event)?.trim().into()))
            .collect()
    }

    pub fn starts(&self, name: &str) -> usize {
        self.events(name, "start").len()
    }

    #[track_caller]
    pub fn await_event(&self, name: &str, event: &str) {
        eventually(event, || !self.events(name, event).is_empty());
    }

    /// How many of a server's processes still run.
    pub fn running(&self, name: &str) -> usize {
        let is_running = |id: &String| match std::fs::read_to_string(format!("/proc/{id}/stat")) {
            // A container may have no one to reap an orphan.
            Ok(stat) => !stat.contains(") Z "),
            Err(_) => self.signal("0", id),
        };
        self.events(name, "start")
            .into_iter()
            .filter(is_running)
            .count()
    }

    pub fn signal(&self, signal: &str, id: &str) -> bool {
        let kill = self
            .program("sh")
            .args(["-c", &format!("kill -{signal} {id}")])
            .output();
        kill.unwrap().status.success()
    }

    /// The rows of `plugin list` for one name.
    pub fn rows(&self, name: &str, options: &[&str]) -> Vec<Value> {
        let list = self
            .run(&[&["plugin", "list", "--json"], options].concat())
            .json();
        list.as_array()
            .unwrap()
            .iter()
            .filter(|row| row["name"] == name)
            .cloned()
            .collect()
    }
}
