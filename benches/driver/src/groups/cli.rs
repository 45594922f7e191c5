//! The `toolbind` binary from start to exit, and as a gateway.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::measure::{race, timed};
use crate::process::{in_benches, output, sibling};
use crate::session::{Channel, Session};
use crate::synthetic;
use crate::table::Unit::{PerSecond, Seconds};
use crate::table::{LINEAR, SAME, compare, single, skipped};
use crate::wire::{self, Generation};

const LINKED_TOOLS: usize = 2;
const LINKED_SKILLS: usize = 1;

pub fn run() {
    start_up();
    large_arguments();
    for count in [1, 10, 50] {
        let entry = |number| {
            (
                format!("up{number}"),
                json!({"command": sibling("ours-plugin")}),
            )
        };
        let servers = Map::from_iter((0..count).map(entry));
        with_and_without_lock(
            &format!("{count} × a small server"),
            &servers.into(),
            synthetic::PLUGIN_TOOLS * count,
            None,
        );
    }
    let Some(interop) = env::var_os("TOOLBIND_INTEROP").map(PathBuf::from) else {
        return skipped(
            "Real servers and the gateway",
            "TOOLBIND_INTEROP is not set",
        );
    };
    real_servers(&interop);
    gateway(&interop);
}

/// An empty home and project, with one config that is only read when it is named.
struct Home(TempDir);

impl Home {
    fn new(servers: &Value) -> Self {
        let home = TempDir::new().unwrap();
        let config = json!({"mcpServers": servers, "permissions": {"allow": ["mcp__up__*"]}});
        fs::write(home.path().join("servers.json"), config.to_string()).unwrap();
        Self(home)
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(&self.0)
            .env_clear()
            .env("HOME", self.0.path());
        command.env("PATH", env::var_os("PATH").unwrap_or_default());
        command
    }

    fn toolbind(&self, arguments: &str) -> Command {
        let mut command = self.command(env::var_os("TOOLBIND_BIN").expect("`benches/run` sets it"));
        command.args(arguments.split(' '));
        command
    }
}

/// The time of a command that must list this many things.
fn listing(command: &mut Command, count: usize) -> f64 {
    let (seconds, printed) = timed(|| output(command));
    assert_eq!(
        serde_json::from_str::<Vec<Value>>(&printed).unwrap().len(),
        count,
        "{command:?}"
    );
    seconds
}

fn start_up() {
    let home = Home::new(&json!({}));
    let [time] = race([home.toolbind("tool list --json")], |command| {
        listing(command, LINKED_TOOLS)
    });
    single("`tool list`", Seconds, time, None);

    let counts = [1, 100, 1000, 10_000];
    let roots = counts.map(|count| (count, synthetic::skills(count)));
    let with_skills = |arguments, root: &TempDir| {
        let mut command = home.toolbind(arguments);
        command.arg("--skills").arg(root.path());
        command
    };
    let times = race([&roots[3], &roots[0]], |(_, root)| {
        let mut command = with_skills(r#"tool call word_count {"text":"tea"}"#, root);
        let (seconds, printed) = timed(|| output(&mut command));
        assert!(printed.starts_with("words: 1\n"), "{printed}");
        seconds
    });
    compare(
        "`tool call`: 10,000 skills at hand against 1",
        Seconds,
        times,
        SAME,
    );
    let times = race(roots.each_ref(), |(count, root)| {
        listing(
            &mut with_skills("skill list --json", root),
            count + LINKED_SKILLS,
        )
    });
    for (count, time) in counts.into_iter().zip(times) {
        single(
            format!("`skill list`, {count} on disk"),
            Seconds,
            time,
            None,
        );
    }
    let each = [3, 2].map(|size| times[size] / counts[size] as f64);
    compare(
        "`skill list`, for each skill: 10,000 against 1,000",
        Seconds,
        each,
        LINEAR,
    );
}

fn large_arguments() {
    let home = Home::new(&json!({}));
    let file = home.0.path().join("arguments.json");
    for (size, bytes) in wire::SIZES {
        let text = wire::prose(bytes);
        fs::write(&file, json!({"text": text}).to_string()).unwrap();
        let answer = format!("words: {}\n", text.split_whitespace().count());
        let [time] = race([home.toolbind("tool call word_count -")], |command| {
            let (seconds, printed) =
                timed(|| output(command.stdin(fs::File::open(&file).unwrap())));
            assert!(printed.starts_with(&answer), "{printed}");
            seconds
        });
        single(
            format!("`tool call word_count`, {size} on stdin"),
            Seconds,
            time,
            None,
        );
    }
}

fn with_and_without_lock(measure: &str, servers: &Value, tools: usize, target: Option<f64>) {
    let homes = [Home::new(servers), Home::new(servers)];
    output(&mut homes[0].toolbind("lock --config servers.json"));
    let commands = homes
        .each_ref()
        .map(|home| home.toolbind("tool list --json --config servers.json"));
    let times = race(commands, |command| listing(command, tools + LINKED_TOOLS));
    compare(
        format!("`tool list`, {measure}: locked against unlocked"),
        Seconds,
        times,
        target,
    );
}

fn real_servers(interop: &Path) {
    let node = |name: &str, arguments: &[&str]| {
        let script = interop.join(format!("npm/node_modules/.bin/mcp-server-{name}"));
        let arguments = [&[script.to_str().unwrap()], arguments].concat();
        json!({"command": interop.join("node/bin/node"), "args": arguments})
    };
    let python = |name: &str| json!({"command": interop.join(format!("py/bin/mcp-server-{name}"))});
    let servers = json!({
        "filesystem": node("filesystem", &["."]),
        "memory": node("memory", &[]),
        "everything": node("everything", &[]),
        "time": python("time"),
        "git": python("git"),
    });
    // What a server lists depends on its version and on what the client can do.
    let probe = Home::new(&servers);
    let listed = output(&mut probe.toolbind("tool list --json --config servers.json"));
    let tools = serde_json::from_str::<Vec<Value>>(&listed).unwrap();
    for name in servers.as_object().unwrap().keys() {
        assert!(
            tools.iter().any(|tool| tool["server"] == *name),
            "`{name}` did not start"
        );
    }
    with_and_without_lock(
        "five real servers",
        &servers,
        tools.len() - LINKED_TOOLS,
        Some(50.0),
    );
}

fn gateway(interop: &Path) {
    let home = Home::new(&json!({"up": {"command": sibling("ours-plugin")}}));
    for generation in Generation::BOTH {
        let mut proxy = home.command(interop.join("fastmcp/bin/python"));
        proxy
            .arg(in_benches("driver/fastmcp_proxy.py"))
            .arg(sibling("ours-plugin"));
        let sides = [
            (
                home.toolbind("serve --config servers.json"),
                "up__add",
                3000,
            ),
            (proxy, "add", 256),
        ];
        let sides = sides.map(|(command, tool, calls)| {
            (
                Session::open(command, Channel::Pipes, generation).settled(),
                tool,
                calls,
            )
        });
        let rates = race(sides, |(session, tool, calls)| {
            session.throughput(tool, *calls)
        });
        let measure = format!(
            "{}: gateway calls, 64 in flight, against FastMCP",
            generation.revision()
        );
        compare(measure, PerSecond, rates, Some(5.0));
    }
}
