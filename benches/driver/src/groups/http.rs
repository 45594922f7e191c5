//! An HTTP server on loopback, against rmcp on whichever of its two runtimes is faster.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufStream};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;

use crate::measure::{race, timed};
use crate::process::{Running, sibling};
use crate::table::{Unit::PerSecond, compare};
use crate::wire::{self, Generation};

const CONNECTIONS: u64 = 16;
const CALLS_EACH: u64 = 300;

pub fn run() {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let servers =
        [start("ours-http", &[]), start("peer-http", &[]), start("peer-http", &["one-thread"])];
    let tools = [("a sync", "add"), ("an async", "add_async")];
    for (generation, (kind, tool)) in
        Generation::BOTH.into_iter().flat_map(|it| tools.map(|tool| (it, tool)))
    {
        let [ours, threads, one_thread] = race(servers.each_ref(), |(address, _)| {
            throughput(&runtime, address, generation, tool)
        });
        let measure = format!("{}: calls of {kind} tool on 16 connections", generation.revision());
        compare(measure, PerSecond, [ours, threads.max(one_thread)], Some(2.0));
    }
}

fn start(binary: &str, arguments: &[&str]) -> (String, Running) {
    let child = Command::new(sibling(binary)).args(arguments).stdout(Stdio::piped()).spawn();
    let (mut server, mut address) = (Running(child.unwrap()), String::new());
    BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut address).unwrap();
    (address.trim().into(), server)
}

fn throughput(runtime: &Runtime, address: &str, generation: Generation, tool: &str) -> f64 {
    let prepare = |number| {
        let connection = runtime.block_on(Connection::open(address, generation, tool));
        let calls =
            generation.additions(tool, number * CALLS_EACH + 1..(number + 1) * CALLS_EACH + 1);
        let requests: Vec<_> = calls.iter().map(|call| connection.post(call)).collect();
        (connection, requests)
    };
    let prepared: Vec<_> = (0..CONNECTIONS).map(prepare).collect();
    let tasks = prepared.into_iter().map(|(mut connection, requests)| async move {
        let mut replies = Vec::new();
        for request in &requests {
            connection.exchange(request, &mut replies).await;
        }
        replies
    });
    let (seconds, replies) =
        timed(|| runtime.block_on(async { JoinSet::from_iter(tasks).join_all().await }));
    wire::check_additions(&replies.concat(), 1..CONNECTIONS * CALLS_EACH + 1);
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
        let mut connection = Self { stream: BufStream::new(stream), headers, line: String::new() };
        if generation == Generation::Stateless {
            connection.headers += &format!("mcp-method: tools/call\r\nmcp-name: {tool}\r\n");
        } else {
            for message in [&generation.opening(), wire::INITIALIZED] {
                connection.exchange(&connection.post(message), &mut Vec::new()).await;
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
