//! toolbind in an agent host: the log of calls, the catalog of skills, and setting up.

use std::fs;

use serde_json::{Map, Value, json};

use crate::home::Home;
use crate::measure::{median_of, race, timed};
use crate::process::{output, sibling};
use crate::session::{Channel, Session};
use crate::synthetic;
use crate::table::Unit::{PerSecond, Seconds};
use crate::table::{SAME, compare, single};
use crate::wire::{self, Generation};

pub(crate) fn run() {
    log();
    skills();
    setting_up();
}

fn home_that_logs(logging: &str) -> Home {
    let home = Home::new(&json!({}));
    let config = json!({
        "mcpServers": {"up": {"command": sibling("ours-plugin")}},
        "permissions": {"allow": ["up/add"]},
        "callLog": logging,
    });
    let folder = home.path().join(".config/toolbind");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("mcp.json"), config.to_string()).unwrap();
    home
}

fn log() {
    let homes = ["calls", "off"].map(home_that_logs);
    let mut sessions = homes.each_ref().map(|home| {
        let command = home.toolbind("serve --installed");
        Session::open(command, Channel::Pipes, Generation::Handshake)
    });
    let times = race(sessions.each_mut(), |it| it.round_trip("up__add", 1000));
    compare(
        "An outside tool's round trip: logged against not",
        Seconds,
        times,
        SAME,
    );
    let rates = race(sessions.each_mut(), |it| it.throughput("up__add", 30_000));
    compare(
        "Its calls, 64 in flight: logged against not",
        PerSecond,
        rates,
        SAME,
    );

    // No call can be cheaper than this, so here the log shows most.
    let calls = 100_000;
    let call = |id| Generation::Handshake.call(id, "wordcount__word_count", json!({"text": "a"}));
    let file = homes[0].path().join("calls");
    fs::write(&file, (0..calls).map(call).collect::<String>()).unwrap();
    let rates = race(homes.each_ref(), |home| {
        let mut command = home.toolbind("serve");
        let (seconds, replies) = timed(|| output(command.stdin(fs::File::open(&file).unwrap())));
        assert_eq!(replies.matches("words: 1").count() as u64, calls);
        calls as f64 / seconds
    });
    compare(
        "A linked tool's calls, from a file: logged against not",
        PerSecond,
        rates,
        SAME,
    );

    let [time] = race([homes[0].toolbind("log")], |command| {
        let (seconds, printed) = timed(|| output(command));
        assert!(printed.lines().count() > 20_000);
        seconds
    });
    single("`log`, when it is full", Seconds, time, None);
}

fn skills() {
    let home = Home::new(&json!({}));
    let generation = Generation::Handshake;
    for skills in [1, 100, 10_000].map(synthetic::skills) {
        let open = || {
            let mut command = home.toolbind("serve --installed --skills");
            command.arg(skills.path());
            Session::open(command, Channel::Pipes, generation)
        };
        let [time] = race([open], |open| timed(open).0);
        let count = skills.count;
        single(
            format!("Start, and give the catalog of {count} skills"),
            Seconds,
            time,
            None,
        );

        let request = generation.call(1, "activate_skill", json!({"name": "skill-0"}));
        let [time] = race([open()], |session| {
            median_of(100, || {
                let (seconds, reply) = timed(|| session.exchange(&request));
                assert!(wire::text(&wire::result(&reply)).contains("tool bindings"));
                seconds
            })
        });
        single(
            format!("Activate one of {count} skills"),
            Seconds,
            time,
            None,
        );
    }
}

/// Claude Code's settings, with a server and 10 kB of history in each project.
fn settings_of(projects: usize) -> Value {
    let mut sections = Map::new();
    for number in 0..projects {
        let servers = json!({"db": {"command": "db", "args": [number.to_string()]}});
        let history = vec![json!({"display": wire::prose(100)}); 100];
        let section = json!({"mcpServers": servers, "history": history});
        sections.insert(format!("/projects/{number}"), section);
    }
    json!({"projects": sections})
}

fn setting_up() {
    for projects in [5, 50, 500] {
        let settings = format!("{:#}", settings_of(projects));
        for (command, done) in [
            ("import", "add the server"),
            ("install claude", "switch off"),
        ] {
            let [time] = race([()], |()| {
                let home = Home::new(&json!({}));
                fs::write(home.path().join(".claude.json"), &settings).unwrap();
                if command != "import" {
                    output(&mut home.toolbind("import"));
                }
                let (seconds, printed) = timed(|| output(&mut home.toolbind(command)));
                assert_eq!(printed.matches(done).count(), projects);
                seconds
            });
            single(
                format!("`{command}`, with servers in {projects} projects"),
                Seconds,
                time,
                None,
            );
        }
    }
}
