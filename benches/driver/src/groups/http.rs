//! An HTTP server on loopback, against rmcp on whichever of its two runtimes is faster.
//! A bare axum handler that sends each body back shows what no server on this stack can avoid.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufStream};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;

use crate::measure::{median, race, timed};
use crate::process::{Running, sibling};
use crate::table::Unit::{PerSecond, Seconds};
use crate::table::compare;
use crate::wire::{self, Generation};

const CONNECTIONS: u64 = 16;
const CALLS_EACH: u64 = 1000;

pub fn run() {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let servers = [
        ("ours-http", ""),
        ("peer-http", ""),
        ("peer-http", "one-thread"),
        ("peer-http", "bare"),
    ]
    .map(|(binary, mode)| Target::start(binary, mode));
    let tools = [("a sync", "add"), ("an async", "add_async")];
    for (generation, (kind, tool)) in Generation::BOTH
        .into_iter()
        .flat_map(|it| tools.map(|tool| (it, tool)))
    {
        let [ours, threads, one_thread, bare] = race(servers.each_ref(), |server| {
            throughput(&runtime, server, generation, tool)
        });
        let measure = format!(
            "{}: calls of {kind} tool on 16 connections (bare axum: {:.1}k/s)",
            generation.revision(),
            bare / 1e3
        );
        compare(
            measure,
            PerSecond,
            [ours, threads.max(one_thread)],
            Some(2.0),
        );
    }
    for (size, bytes) in wire::SIZES {
        let sides = [0, 1, 2].map(|side| &servers[side]);
        let [ours, threads, one_thread] = race(sides, |server| echo(&runtime, server, bytes));
        let measure = format!("{}: echo of {size}", Generation::Stateless.revision());
        compare(measure, Seconds, [ours, threads.min(one_thread)], Some(1.0));
    }
}

fn echo(runtime: &Runtime, server: &Target, bytes: usize) -> f64 {
    let (generation, text) = (Generation::Stateless, wire::prose(bytes));
    let mut connection = runtime.block_on(Connection::open(&server.address, generation, "echo"));
    let request = connection.post(&generation.call(1, "echo", json!({"text": text})));
    let times = (0..wire::repeats(bytes)).map(|_| {
        let mut reply = Vec::new();
        let (seconds, ()) = timed(|| runtime.block_on(connection.exchange(&request, &mut reply)));
        assert!(wire::text(&wire::result(&reply)) == text);
        seconds
    });
    median(times.collect())
}

struct Target {
    address: String,
    is_bare: bool,
    _process: Running,
}

impl Target {
    fn start(binary: &str, mode: &str) -> Self {
        let child = Command::new(sibling(binary))
            .arg(mode)
            .stdout(Stdio::piped())
            .spawn();
        let (mut process, mut address) = (Running(child.unwrap()), String::new());
        BufReader::new(process.0.stdout.as_mut().unwrap())
            .read_line(&mut address)
            .unwrap();
        Self {
            address: address.trim().into(),
            is_bare: mode == "bare",
            _process: process,
        }
    }
}

fn throughput(runtime: &Runtime, server: &Target, generation: Generation, tool: &str) -> f64 {
    let prepare = |number| {
        let connection = runtime.block_on(Connection::open(&server.address, generation, tool));
        let calls =
            generation.additions(tool, number * CALLS_EACH + 1..(number + 1) * CALLS_EACH + 1);
        let requests: Vec<_> = calls.iter().map(|call| connection.post(call)).collect();
        (connection, requests)
    };
    let prepared: Vec<_> = (0..CONNECTIONS).map(prepare).collect();
    let tasks = prepared
        .into_iter()
        .map(|(mut connection, requests)| async move {
            let mut replies = Vec::new();
            for request in &requests {
                connection.exchange(request, &mut replies).await;
            }
            replies
        });
    let (seconds, replies) =
        timed(|| runtime.block_on(async { JoinSet::from_iter(tasks).join_all().await }));
    let ids = 1..CONNECTIONS * CALLS_EACH + 1;
    if server.is_bare {
        assert_eq!(
            replies.concat().len(),
            generation.additions(tool, ids).concat().len()
        );
    } else {
        wire::check_additions(&replies.concat(), ids);
    }
    (CONNECTIONS * CALLS_EACH) as f64 / seconds
}

/// The least HTTP/1.1 client that will do, since it shares the cores with the server.
struct Connection {
    stream: BufStream<TcpStream>,
    headers: String,
    line: String,
}

impl Connection {
    async fn open(address: &str, generation: Generation, tool: &str) -> Self {
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let headers = format!(
            "host: {address}\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\nmcp-protocol-version: {}\r\n",
            generation.revision()
        );
        let mut connection = Self {
            stream: BufStream::new(stream),
            headers,
            line: String::new(),
        };
        if generation == Generation::Stateless {
            connection.headers += &format!("mcp-method: tools/call\r\nmcp-name: {tool}\r\n");
        } else {
            for message in [&generation.opening(), wire::INITIALIZED] {
                connection
                    .exchange(&connection.post(message), &mut Vec::new())
                    .await;
            }
        }
        connection
    }

    fn post(&self, body: &str) -> String {
        format!(
            "POST /mcp HTTP/1.1\r\n{}content-length: {}\r\n\r\n{body}",
            self.headers,
            body.len()
        )
    }

    async fn exchange(&mut self, request: &str, bodies: &mut Vec<u8>) {
        self.stream.write_all(request.as_bytes()).await.unwrap();
        self.stream.flush().await.unwrap();
        let mut length = None;
        loop {
            self.line.clear();
            assert!(
                self.stream.read_line(&mut self.line).await.unwrap() > 0,
                "the server has hung up"
            );
            match self.line.trim_end().split_once(' ') {
                Some(("HTTP/1.1", status)) => assert!(status.starts_with('2'), "{status}"),
                Some(("content-length:", value)) => length = value.parse::<usize>().ok(),
                Some(("mcp-session-id:", _)) if !self.headers.contains(&self.line) => {
                    self.headers += &self.line;
                }
                Some(_) => {}
                None => break,
            }
        }
        let start = bodies.len();
        bodies.resize(start + length.expect("a reply of known length"), 0);
        self.stream.read_exact(&mut bodies[start..]).await.unwrap();
    }
}
