//! An HTTP server on loopback, against rmcp on whichever of its two runtimes is faster.
//! A bare axum handler that sends each body back shows what no server on this stack can avoid.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::http_client::{Client, Endpoint};
use crate::measure::race;
use crate::process::{Running, sibling};
use crate::table::Unit::{PerSecond, Seconds};
use crate::table::compare;
use crate::wire::{self, Generation};

const CONNECTIONS: u64 = 16;
const CALLS_EACH: u64 = 1000;

pub(crate) fn run() {
    let ours = Server::start("ours-http", "");
    let threads = Server::start("peer-http", "");
    let one_thread = Server::start("peer-http", "one-thread");
    let bare = Server::start("peer-http", "bare");
    compare_throughput([&ours, &threads, &one_thread, &bare]);
    compare_echoes([&ours, &threads, &one_thread]);
}

fn compare_throughput(servers: [&Server; 4]) {
    for generation in Generation::BOTH {
        let client = Client::new(generation);
        for (kind, tool) in [("a sync", "add"), ("an async", "add_async")] {
            let [ours, threads, one_thread, bare] =
                race(servers, |server| throughput(&client, server, tool));
            let measure = format!(
                "{}: calls of {kind} tool on 16 connections (bare axum: {:.1}k/s)",
                generation.revision(),
                bare / 1e3
            );
            let peer = threads.max(one_thread);
            compare(measure, PerSecond, [ours, peer], Some(2.0));
        }
    }
}

fn compare_echoes(servers: [&Server; 3]) {
    let client = Client::new(Generation::Stateless);
    for (size, bytes) in wire::SIZES {
        let [ours, threads, one_thread] = race(servers, |server| {
            client.echo(&server.endpoint, "echo", bytes)
        });
        let measure = format!("{}: echo of {size}", Generation::Stateless.revision());
        let peer = threads.min(one_thread);
        compare(measure, Seconds, [ours, peer], Some(1.0));
    }
}

/// Additions a second, on all connections together.
fn throughput(client: &Client, server: &Server, tool: &str) -> f64 {
    let ids = 1..CONNECTIONS * CALLS_EACH + 1;
    let calls = client.generation.additions(tool, ids.clone());
    let (seconds, replies) = client.send(&server.endpoint, tool, &calls, CONNECTIONS);
    if server.is_bare {
        assert_eq!(replies.len(), calls.concat().len());
    } else {
        wire::check_additions(&replies, ids);
    }
    (CONNECTIONS * CALLS_EACH) as f64 / seconds
}

struct Server {
    endpoint: Endpoint,
    is_bare: bool,
    _process: Running,
}

impl Server {
    fn start(binary: &str, mode: &str) -> Self {
        let child = Command::new(sibling(binary))
            .arg(mode)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut process = Running(child);
        let stdout = process.0.stdout.as_mut().unwrap();
        let mut address = String::new();
        BufReader::new(stdout).read_line(&mut address).unwrap();
        Self {
            endpoint: Endpoint {
                address: address.trim().into(),
                path: "/mcp",
                token: None,
            },
            is_bare: mode == "bare",
            _process: process,
        }
    }
}
