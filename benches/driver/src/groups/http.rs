//! An HTTP server on loopback, against rmcp on whichever of its two runtimes is faster.
//! A bare axum handler that sends each body back shows what no server on this stack can avoid.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufStream};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;

use crate::measure::{median_of, race, timed};
use crate::process::{Running, sibling};
use crate::table::Unit::{PerSecond, Seconds};
use crate::table::compare;
use crate::wire::{self, Generation};

const CONNECTIONS: u64 = 16;
const CALLS_EACH: u64 = 1000;

pub(crate) fn run() {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let ours = Server::start("ours-http", "");
    let threads = Server::start("peer-http", "");
    let one_thread = Server::start("peer-http", "one-thread");
    let bare = Server::start("peer-http", "bare");
    compare_throughput(&runtime, [&ours, &threads, &one_thread, &bare]);
    compare_echoes(&runtime, [&ours, &threads, &one_thread]);
}

fn compare_throughput(runtime: &Runtime, servers: [&Server; 4]) {
    for generation in Generation::BOTH {
        for (kind, tool) in [("a sync", "add"), ("an async", "add_async")] {
            let [ours, threads, one_thread, bare] = race(servers, |server| {
                throughput(runtime, server, generation, tool)
            });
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

fn compare_echoes(runtime: &Runtime, servers: [&Server; 3]) {
    for (size, bytes) in wire::SIZES {
        let [ours, threads, one_thread] = race(servers, |server| echo(runtime, server, bytes));
        let measure = format!("{}: echo of {size}", Generation::Stateless.revision());
        let peer = threads.min(one_thread);
        compare(measure, Seconds, [ours, peer], Some(1.0));
    }
}

/// The median time of an echo.
fn echo(runtime: &Runtime, server: &Server, bytes: usize) -> f64 {
    let generation = Generation::Stateless;
    let text = wire::prose(bytes);
    let mut connection = runtime.block_on(Connection::open(&server.address, generation, "echo"));
    let request = connection.post(&generation.call(1, "echo", json!({"text": text})));
    median_of(wire::repeats(bytes) as usize, || {
        let mut reply = Vec::new();
        let (seconds, ()) = timed(|| runtime.block_on(connection.exchange(&request, &mut reply)));
        assert!(wire::text(&wire::result(&reply)) == text);
        seconds
    })
}

/// Additions a second, on all connections together.
fn throughput(runtime: &Runtime, server: &Server, generation: Generation, tool: &str) -> f64 {
    let mut batches = Vec::new();
    for number in 0..CONNECTIONS {
        let connection = runtime.block_on(Connection::open(&server.address, generation, tool));
        let first_id = number * CALLS_EACH + 1;
        let calls = generation.additions(tool, first_id..first_id + CALLS_EACH);
        let requests = calls.iter().map(|call| connection.post(call)).collect();
        batches.push(Batch {
            connection,
            requests,
        });
    }
    let (seconds, replies) = timed(|| runtime.block_on(send_all(batches)));

    let ids = 1..CONNECTIONS * CALLS_EACH + 1;
    if server.is_bare {
        let received = replies.concat();
        let sent = generation.additions(tool, ids).concat();
        assert_eq!(received.len(), sent.len());
    } else {
        wire::check_additions(&replies.concat(), ids);
    }
    (CONNECTIONS * CALLS_EACH) as f64 / seconds
}

/// Sends the batches side by side, and gives the replies to each.
async fn send_all(batches: Vec<Batch>) -> Vec<Vec<u8>> {
    let tasks: JoinSet<_> = batches.into_iter().map(Batch::send).collect();
    tasks.join_all().await
}

/// The requests that one connection sends, one after another.
struct Batch {
    connection: Connection,
    requests: Vec<String>,
}

impl Batch {
    async fn send(mut self) -> Vec<u8> {
        let mut replies = Vec::new();
        for request in &self.requests {
            self.connection.exchange(request, &mut replies).await;
        }
        replies
    }
}

struct Server {
    address: String,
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
            address: address.trim().into(),
            is_bare: mode == "bare",
            _process: process,
        }
    }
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
                let request = connection.post(message);
                connection.exchange(&request, &mut Vec::new()).await;
            }
        }
        connection
    }

    /// The text of a request with this body.
    fn post(&self, body: &str) -> String {
        format!(
            "POST /mcp HTTP/1.1\r\n{}content-length: {}\r\n\r\n{body}",
            self.headers,
            body.len()
        )
    }

    /// Sends a request, and appends the body of its response to `bodies`.
    async fn exchange(&mut self, request: &str, bodies: &mut Vec<u8>) {
        self.stream.write_all(request.as_bytes()).await.unwrap();
        self.stream.flush().await.unwrap();
        let mut length = None;
        loop {
            self.line.clear();
            let read = self.stream.read_line(&mut self.line).await.unwrap();
            assert!(read > 0, "the server has hung up");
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
