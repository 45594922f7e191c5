//! `toolbind serve` from HTTP to a stdio server, against mcp-proxy. toolbind checks a token and
//! rules on every call; mcp-proxy checks neither, and logs only errors.

use std::io::{self, BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::json;

use crate::home::Home;
use crate::http_client::{Client, Endpoint};
use crate::measure::race;
use crate::process::{Running, memory, sibling};
use crate::table::Unit::{PerSecond, Seconds, Times};
use crate::table::{compare, single, skipped};
use crate::wire::{self, Generation};

const ADD: &str = "up__add";
const ECHO: &str = "up__echo";
const ITEMS: &str = "up__items";

const TOKEN: &str = "the-token-of-the-gateway-benchmark";
const CONNECTIONS: u64 = 16;
const RESULT_BYTES: usize = 4 << 20;
const START_LIMIT: Duration = Duration::from_secs(10);

pub(crate) fn run() {
    match find_peer() {
        Ok(binary) => against_peer(&binary),
        Err(reason) => skipped("Calls against mcp-proxy", reason),
    }
    for generation in Generation::BOTH {
        large_result(&Client::new(generation));
    }
}

fn find_peer() -> Result<PathBuf, &'static str> {
    let interop = env::var_os("TOOLBIND_INTEROP").ok_or("TOOLBIND_INTEROP is not set")?;
    let binary = Path::new(&interop).join("mcp-proxy/bin/mcp-proxy");
    if !binary.exists() {
        return Err("TOOLBIND_INTEROP has no `mcp-proxy/bin/mcp-proxy`");
    }
    Ok(binary)
}

fn against_peer(binary: &Path) {
    // No measured call matches these, so each has its arguments read and then goes on.
    let deny = ["up/add(a:-12345)", "up/echo(text:forbidden)"];
    let ours = Gateway::toolbind("ours-plugin", &deny);
    let peer = Gateway::mcp_proxy(binary, "ours-plugin");
    let sides = [&ours.endpoint, &peer.endpoint];
    for generation in Generation::BOTH {
        let client = Client::new(generation);
        let revision = generation.revision();
        check_rules(&client, &ours.endpoint);

        let rates = race(sides, |side| additions(&client, side, 4800, CONNECTIONS));
        let measure = format!("{revision}: small calls on 16 connections");
        compare(measure, PerSecond, rates, Some(2.0));

        let rates = race(sides, |side| echoes(&client, side, 1280));
        let measure = format!("{revision}: echoes of 10 kB on 16 connections");
        compare(measure, PerSecond, rates, Some(1.5));

        let rates = race(sides, |side| additions(&client, side, 800, 1));
        let measure = format!("{revision}: small calls on one connection");
        compare(measure, PerSecond, rates, Some(1.0));

        let times = race(sides, |side| client.echo(side, ECHO, 1_000_000));
        let measure = format!("{revision}: echo of 1 MB");
        compare(measure, Seconds, times, Some(1.0));
    }
}

/// A rule that was not in force would cost nothing, and flatter us.
fn check_rules(client: &Client, endpoint: &Endpoint) {
    let sum = client.call(endpoint, ADD, json!({"a": -12345, "b": 1}));
    let echo = client.call(endpoint, ECHO, json!({"text": "forbidden"}));
    for result in [sum, echo] {
        assert!(result.to_string().contains("deny rule"), "{result}");
    }
}

/// Additions a second, on all connections together.
fn additions(client: &Client, endpoint: &Endpoint, count: u64, connections: u64) -> f64 {
    let ids = 1..count + 1;
    let calls = client.generation.additions(ADD, ids.clone());
    let (seconds, replies) = client.send(endpoint, ADD, &calls, connections);
    wire::check_additions(&replies, ids);
    count as f64 / seconds
}

/// Echoes of 10 kB a second, on all connections together.
fn echoes(client: &Client, endpoint: &Endpoint, count: u64) -> f64 {
    // Each text starts with its id, so that a reply to the wrong call shows.
    let prose = wire::prose(10_000 - 8);
    let text = |id: u64| format!("{id:07} {prose}");
    let ids = 1..count + 1;
    let mut calls = Vec::new();
    for id in ids.clone() {
        calls.push(client.generation.call(id, ECHO, json!({"text": text(id)})));
    }
    let (seconds, replies) = client.send(endpoint, ECHO, &calls, CONNECTIONS);
    wire::check_answers(&replies, ids, text);
    count as f64 / seconds
}

fn large_result(client: &Client) {
    // A peak never falls, so this needs a gateway that has carried nothing large.
    let gateway = Gateway::toolbind("ours-items", &["up/items(count:12345)"]);
    let peak_after = |count: usize| {
        let result = client.call(&gateway.endpoint, ITEMS, json!({"count": count}));
        assert_eq!(wire::text(&result), count.to_string());
        let items = result["structuredContent"]["items"].as_array().unwrap();
        let expected = json!({"a": 0});
        assert!(items.len() == count && items.iter().all(|item| *item == expected));
        memory(gateway.process.0.id(), "VmHWM")
    };
    let before = peak_after(1);
    let after = peak_after(RESULT_BYTES / r#"{"a":0},"#.len());
    let measure = format!(
        "{}: peak memory gained, in sizes of a 4 MiB structured result",
        client.generation.revision()
    );
    let multiple = (after - before) / RESULT_BYTES as f64;
    single(measure, Times, multiple, Some(4.0));
}

/// A program that passes calls on to one stdio server, which it calls `up`.
struct Gateway {
    endpoint: Endpoint,
    process: Running,
    _home: Home,
}

impl Gateway {
    fn toolbind(server: &str, deny: &[&str]) -> Self {
        let home = Home::with_deny_rules(&json!({"up": {"command": sibling(server)}}), deny);
        let mut command = home.toolbind("serve --config servers.json --http 127.0.0.1:0");
        command.env("TOOLBIND_TOKEN", TOKEN).stderr(Stdio::piped());
        let mut process = Running(command.spawn().unwrap());
        let mut stderr = BufReader::new(process.0.stderr.take().unwrap());
        let address = announced_address(&mut stderr);
        // Warnings must be seen, and a full pipe would stall the gateway.
        thread::spawn(move || io::copy(&mut stderr, &mut io::stderr()));
        let endpoint = Endpoint {
            address,
            path: "/mcp",
            token: Some(TOKEN),
        };
        Self {
            endpoint,
            process,
            _home: home,
        }
    }

    fn mcp_proxy(binary: &Path, server: &str) -> Self {
        // Given port 0, it would not say which port it got.
        let port = free_port();
        let home = Home::new(&json!({}));
        fs::write(home.path().join("proxy.toml"), peer_config(port, server)).unwrap();
        let mut command = home.command(binary);
        let mut process = Running(command.args(["--config", "proxy.toml"]).spawn().unwrap());
        let address = format!("127.0.0.1:{port}");
        let start = Instant::now();
        while TcpStream::connect(&address).is_err() {
            let is_running = process.0.try_wait().unwrap().is_none();
            assert!(is_running, "mcp-proxy has ended");
            assert!(start.elapsed() < START_LIMIT, "mcp-proxy does not listen");
            thread::sleep(Duration::from_millis(10));
        }
        let endpoint = Endpoint {
            address,
            path: "/",
            token: None,
        };
        Self {
            endpoint,
            process,
            _home: home,
        }
    }
}

fn announced_address(stderr: impl BufRead) -> String {
    for line in stderr.lines() {
        let line = line.unwrap();
        if let Some((_, url)) = line.split_once("listening on http://") {
            return url.split('/').next().unwrap().into();
        }
        eprintln!("{line}");
    }
    panic!("toolbind has ended");
}

fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

/// Auth, audit, metrics and all middleware are off unless they are named.
fn peer_config(port: u16, server: &str) -> String {
    // A JSON string is also a TOML string.
    let command = json!(sibling(server));
    format!(
        r#"
        [proxy]
        name = "bench"
        separator = "__"

        [proxy.listen]
        host = "127.0.0.1"
        port = {port}

        [observability]
        log_level = "error"

        [[backends]]
        name = "up"
        transport = "stdio"
        command = {command}
        "#
    )
}
