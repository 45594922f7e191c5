//! The least HTTP/1.1 client that will do, since it shares the cores with the server. It composes
//! requests before the clock starts, and replies are parsed after it stops.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufStream};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;

use crate::measure::{median_of, timed};
use crate::wire::{self, Generation};

/// Where a server answers, and the bearer token that it demands.
pub(crate) struct Endpoint {
    pub(crate) address: String,
    pub(crate) path: &'static str,
    pub(crate) token: Option<&'static str>,
}

pub(crate) struct Client {
    runtime: Runtime,
    pub(crate) generation: Generation,
}

impl Client {
    pub(crate) fn new(generation: Generation) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        Self {
            runtime,
            generation,
        }
    }

    /// Shares calls of one tool among new connections. Gives the seconds taken, and the replies.
    pub(crate) fn send(
        &self,
        endpoint: &Endpoint,
        tool: &str,
        calls: &[String],
        connections: u64,
    ) -> (f64, Vec<u8>) {
        let mut batches = Vec::new();
        for share in calls.chunks(calls.len().div_ceil(connections as usize)) {
            let connection = self.connect(endpoint, tool);
            let requests = share.iter().map(|call| connection.post(call)).collect();
            batches.push(Batch {
                connection,
                requests,
            });
        }
        let (seconds, replies) = timed(|| self.runtime.block_on(send_all(batches)));
        (seconds, replies.concat())
    }

    /// The result of one call.
    pub(crate) fn call(&self, endpoint: &Endpoint, tool: &str, arguments: Value) -> Value {
        let call = self.generation.call(1, tool, arguments);
        let (_, reply) = self.send(endpoint, tool, &[call], 1);
        wire::result(&reply)
    }

    /// The median time of an echo.
    pub(crate) fn echo(&self, endpoint: &Endpoint, tool: &str, bytes: usize) -> f64 {
        let text = wire::prose(bytes);
        let mut connection = self.connect(endpoint, tool);
        let request = connection.post(&self.generation.call(1, tool, json!({"text": text})));
        median_of(wire::repeats(bytes) as usize, || {
            let mut reply = Vec::new();
            let exchange = connection.exchange(&request, &mut reply);
            let (seconds, ()) = timed(|| self.runtime.block_on(exchange));
            assert!(wire::text(&wire::result(&reply)) == text);
            seconds
        })
    }

    fn connect(&self, endpoint: &Endpoint, tool: &str) -> Connection {
        let opening = Connection::open(endpoint, self.generation, tool);
        self.runtime.block_on(opening)
    }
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

struct Connection {
    stream: BufStream<TcpStream>,
    path: &'static str,
    headers: String,
    line: String,
}

impl Connection {
    async fn open(endpoint: &Endpoint, generation: Generation, tool: &str) -> Self {
        let address = &endpoint.address;
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let mut headers = format!(
            "host: {address}\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\nmcp-protocol-version: {}\r\n",
            generation.revision()
        );
        if let Some(token) = endpoint.token {
            headers += &format!("authorization: Bearer {token}\r\n");
        }
        let mut connection = Self {
            stream: BufStream::new(stream),
            path: endpoint.path,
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
            "POST {} HTTP/1.1\r\n{}content-length: {}\r\n\r\n{body}",
            self.path,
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
