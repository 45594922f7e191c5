//! A client of a gateway, which sends its texts as they are written and keeps all that it gets.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::ChildStdin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};

use super::gateway::Gateway;
use super::message::{Head, Message, STATELESS, with_member};
use super::waiting::{PATIENCE, soon};
use crate::stage::{eventually_within, with};

const HANDSHAKE: &str = "2025-11-25";

/// How a client reaches a gateway.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    /// With a handshake, to a process of its own.
    Stdio,
    /// With a handshake and a session, to the gateway's one HTTP process.
    Http,
    /// Statelessly, to a process of its own.
    StatelessStdio,
    /// Statelessly, to the gateway's one HTTP process.
    StatelessHttp,
}

impl Way {
    /// Every way.
    pub const ALL: [Self; 4] = [
        Self::Stdio,
        Self::Http,
        Self::StatelessStdio,
        Self::StatelessHttp,
    ];

    /// Whether there is no handshake.
    pub fn is_stateless(self) -> bool {
        matches!(self, Self::StatelessStdio | Self::StatelessHttp)
    }
}

/// A client that has greeted its gateway.
#[derive(Debug)]
pub struct Client {
    /// What it talks to.
    pub gateway: Gateway,
    /// The result of `initialize` or `server/discover`.
    pub greeting: Value,
    way: Way,
    capabilities: Value,
    input: Option<ChildStdin>,
    last_id: AtomicU64,
    inbox: Arc<Inbox>,
}

#[derive(Debug, Default)]
struct Inbox {
    messages: Mutex<Vec<Message>>,
    session: OnceLock<String>,
}

impl Inbox {
    /// Takes in lines of JSON, or events.
    fn fill(&self, reader: impl BufRead) {
        for line in reader.lines().map_while(Result::ok) {
            let text = line.strip_prefix("data:").unwrap_or(&line).trim();
            if text.starts_with('{') {
                let message = Message::new(text.into());
                self.messages.lock().unwrap().push(message);
            }
        }
    }

    fn fill_from_response(&self, stream: TcpStream) {
        let mut reader = BufReader::new(stream);
        if let Some(session) = Head::read(&mut reader).header("mcp-session-id") {
            self.session.get_or_init(|| session.into());
        }
        self.fill(reader);
    }

    fn select(&self, is_wanted: impl Fn(&Message) -> bool) -> Vec<Message> {
        let messages = self.messages.lock().unwrap();
        let wanted = messages.iter().filter(|message| is_wanted(message));
        wanted.cloned().collect()
    }
}

impl Client {
    /// A stdio client of a gateway before one server, called `s`.
    pub fn of(entry: Value) -> Self {
        Self::new(&Gateway::of(entry), Way::Stdio)
    }

    /// A client with no capabilities.
    pub fn new(gateway: &Gateway, way: Way) -> Self {
        Self::capable(gateway, way, json!({}))
    }

    /// A client that declares these capabilities.
    pub fn capable(gateway: &Gateway, way: Way, capabilities: Value) -> Self {
        let mut client = Self {
            gateway: gateway.clone(),
            greeting: Value::Null,
            way,
            capabilities,
            input: None,
            last_id: AtomicU64::new(0),
            inbox: Arc::default(),
        };
        if let Way::Stdio | Way::StatelessStdio = way {
            let (input, output) = gateway.serve_stdio();
            client.input = Some(input);
            let inbox = client.inbox.clone();
            std::thread::spawn(move || inbox.fill(BufReader::new(output)));
        }
        client.greeting = client.greet().at("/result");
        client
    }

    fn greet(&self) -> Message {
        if self.way.is_stateless() {
            return self.request("server/discover", "{}");
        }
        let hello = json!({
            "protocolVersion": HANDSHAKE,
            "capabilities": self.capabilities,
            "clientInfo": {"name": "test", "version": "1"},
        });
        let greeting = self.request("initialize", hello);
        self.notify("notifications/initialized");
        if self.way == Way::Http {
            self.send_http("GET", "", "");
        }
        greeting
    }

    /// Sends a request, and gives its ID.
    pub fn start(&self, method: &str, params: impl ToString) -> u64 {
        let mut params = params.to_string();
        let mut headers = String::new();
        if self.way.is_stateless() {
            let given: Value = params.parse().unwrap();
            let mut meta = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientCapabilities": self.capabilities,
                "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
            });
            if let Some(own) = given.get("_meta") {
                meta = with(meta, own.clone());
            }
            params = with_member(&params, "_meta", &meta);
            headers = format!("mcp-protocol-version: {STATELESS}\r\nmcp-method: {method}\r\n");
            if let Some(name) = given["name"].as_str().or(given["uri"].as_str()) {
                headers += &format!("mcp-name: {name}\r\n");
            }
        }
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let text =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#);
        self.send(&headers, &text);
        id
    }

    /// Starts a call, and gives its ID.
    pub fn start_call(&self, tool: &str, arguments: impl ToString) -> u64 {
        let arguments = arguments.to_string();
        let params = format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#);
        self.start("tools/call", params)
    }

    /// Waits for the reply to a request.
    #[track_caller]
    pub fn reply(&self, id: u64) -> Message {
        self.reply_within(PATIENCE, id)
    }

    /// Like [`Self::reply`], for one that may take long.
    #[track_caller]
    pub fn reply_within(&self, limit: Duration, id: u64) -> Message {
        let is_reply = |message: &Message| message.method == "answer" && message.id == id;
        let has_come = || !self.inbox.select(is_reply).is_empty();
        eventually_within(limit, "the gateway replies", has_come);
        self.inbox.select(is_reply).remove(0)
    }

    /// Sends a request, and waits for the reply.
    #[track_caller]
    pub fn request(&self, method: &str, params: impl ToString) -> Message {
        self.reply(self.start(method, params))
    }

    /// Calls a tool, and waits for the reply.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: impl ToString) -> Message {
        self.reply(self.start_call(tool, arguments))
    }

    /// The names of the listed tools that start with `prefix`, sorted.
    #[track_caller]
    pub fn tools(&self, prefix: &str) -> Vec<String> {
        let tools = self.request("tools/list", "{}").at("/result/tools");
        let mut names = Vec::new();
        for tool in tools.as_array().unwrap() {
            names.push(tool["name"].as_str().unwrap().to_owned());
        }
        names.retain(|name| name.starts_with(prefix));
        names.sort();
        names
    }

    /// All notifications and requests with this method so far.
    pub fn heard(&self, method: &str) -> Vec<Message> {
        self.inbox.select(|message| message.method == method)
    }

    /// Waits until there is a notification or request with this method, and gives the latest.
    #[track_caller]
    pub fn hears(&self, method: &str) -> Message {
        let what = format!("the client hears {method}");
        soon(&what, || !self.heard(method).is_empty());
        self.heard(method).pop().unwrap()
    }

    /// Answers a request of the gateway.
    pub fn answer(&self, request: &Message, result: &Value) {
        let answer = json!({"jsonrpc": "2.0", "id": request.id, "result": result});
        self.send("", &answer.to_string());
    }

    /// Sends a notification without parameters.
    pub fn notify(&self, method: &str) {
        self.send("", &json!({"jsonrpc": "2.0", "method": method}).to_string());
    }

    /// Gives up a request.
    pub fn cancel(&self, id: u64) {
        let params = json!({"requestId": id});
        let said = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
        self.send("", &said.to_string());
    }

    fn send(&self, headers: &str, text: &str) {
        match self.input.as_ref() {
            Some(mut input) => writeln!(input, "{text}").unwrap(),
            None => self.send_http("POST", headers, text),
        }
    }

    /// Speaks HTTP/1.0, so that the response comes unchunked.
    fn send_http(&self, verb: &str, headers: &str, body: &str) {
        let address = self.gateway.address();
        let mut request = format!("{verb} /mcp HTTP/1.0\r\nhost: {address}\r\n{headers}");
        if let Some(session) = self.inbox.session.get() {
            request += &format!("mcp-session-id: {session}\r\n");
            request += &format!("mcp-protocol-version: {HANDSHAKE}\r\n");
        }
        request += "accept: application/json, text/event-stream\r\n";
        request += "content-type: application/json\r\n";
        request += &format!("content-length: {}\r\n\r\n{body}", body.len());
        let mut stream = TcpStream::connect(address).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        if verb == "GET" {
            // Nothing is announced on a stream before its response has begun.
            stream.peek(&mut [0]).unwrap();
        }
        let inbox = self.inbox.clone();
        std::thread::spawn(move || inbox.fill_from_response(stream));
    }
}
