//! The `toolbind` binary from start to exit.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Map, Value, json};

use crate::home::Home;
use crate::measure::{race, timed};
use crate::process::{output, sibling};
use crate::synthetic::{self, Skills};
use crate::table::Unit::Seconds;
use crate::table::{LINEAR, SAME, compare, single, skipped};
use crate::wire;

/// What the binary lists without any config.
const LINKED_TOOLS: usize = 2;
const LINKED_SKILLS: usize = 1;

const LIST_TOOLS: &str = "tool list --json --config servers.json";

pub(crate) fn run() {
    start_up();
    large_arguments();
    small_servers();
    let Some(interop) = env::var_os("TOOLBIND_INTEROP").map(PathBuf::from) else {
        let reason = "TOOLBIND_INTEROP is not set";
        skipped("Real servers", reason);
        return;
    };
    real_servers(&interop);
}

fn with_skills(home: &Home, arguments: &str, skills: &Skills) -> Command {
    let mut command = home.toolbind(arguments);
    command.arg("--skills").arg(skills.path());
    command
}

/// The time of a command that must list this many things.
fn listing(command: &mut Command, count: usize) -> f64 {
    let (seconds, printed) = timed(|| output(command));
    let items: Vec<Value> = serde_json::from_str(&printed).unwrap();
    assert_eq!(items.len(), count, "{command:?}");
    seconds
}

fn start_up() {
    let home = Home::new(&json!({}));
    let [time] = race([home.toolbind("tool list --json")], |command| {
        listing(command, LINKED_TOOLS)
    });
    single("`tool list`", Seconds, time, None);

    let folders = [1, 100, 1000, 10_000].map(synthetic::skills);
    let [one, _, thousand, ten_thousand] = &folders;
    let times = race([ten_thousand, one], |skills| {
        let arguments = r#"tool call word_count {"text":"tea"}"#;
        let mut command = with_skills(&home, arguments, skills);
        let (seconds, printed) = timed(|| output(&mut command));
        assert!(printed.starts_with("words: 1\n"), "{printed}");
        seconds
    });
    let measure = "`tool call`: 10,000 skills at hand against 1";
    compare(measure, Seconds, times, SAME);

    let times = race(folders.each_ref(), |skills| {
        let mut command = with_skills(&home, "skill list --json", skills);
        listing(&mut command, skills.count + LINKED_SKILLS)
    });
    for (skills, time) in folders.iter().zip(times) {
        let measure = format!("`skill list`, {} on disk", skills.count);
        single(measure, Seconds, time, None);
    }
    let [_, _, thousand_time, ten_thousand_time] = times;
    let each = [
        ten_thousand_time / ten_thousand.count as f64,
        thousand_time / thousand.count as f64,
    ];
    let measure = "`skill list`, for each skill: 10,000 against 1,000";
    compare(measure, Seconds, each, LINEAR);
}

fn large_arguments() {
    let home = Home::new(&json!({}));
    let file = home.path().join("arguments.json");
    for (size, bytes) in wire::SIZES {
        let text = wire::prose(bytes);
        fs::write(&file, json!({"text": text}).to_string()).unwrap();
        let answer = format!("words: {}\n", text.split_whitespace().count());
        let [time] = race([home.toolbind("tool call word_count -")], |command| {
            let (seconds, printed) = timed(|| {
                command.stdin(fs::File::open(&file).unwrap());
                output(command)
            });
            assert!(printed.starts_with(&answer), "{printed}");
            seconds
        });
        let measure = format!("`tool call word_count`, {size} on stdin");
        single(measure, Seconds, time, None);
    }
}

fn with_and_without_lock(measure: &str, servers: &Value, tools: usize, target: Option<f64>) {
    let locked = Home::new(servers);
    let unlocked = Home::new(servers);
    output(&mut locked.toolbind("lock --config servers.json"));
    let commands = [locked.toolbind(LIST_TOOLS), unlocked.toolbind(LIST_TOOLS)];
    let times = race(commands, |command| listing(command, tools + LINKED_TOOLS));
    let measure = format!("`tool list`, {measure}: locked against unlocked");
    compare(measure, Seconds, times, target);
}

fn small_servers() {
    for count in [1, 10, 50] {
        let mut servers = Map::new();
        for number in 0..count {
            let entry = json!({"command": sibling("ours-plugin")});
            servers.insert(format!("up{number}"), entry);
        }
        let measure = format!("{count} × a small server");
        let tools = synthetic::PLUGIN_TOOLS * count;
        with_and_without_lock(&measure, &servers.into(), tools, None);
    }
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
    let listed = output(&mut probe.toolbind(LIST_TOOLS));
    let tools = serde_json::from_str::<Vec<Value>>(&listed).unwrap();
    for name in servers.as_object().unwrap().keys() {
        let has_started = tools.iter().any(|tool| tool["server"] == *name);
        assert!(has_started, "`{name}` did not start");
    }
    let count = tools.len() - LINKED_TOOLS;
    with_and_without_lock("five real servers", &servers, count, Some(50.0));
}
