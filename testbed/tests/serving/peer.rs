//! A bare MCP client, so that one test serves every transport and generation.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc::{Receiver, Sender, channel};

use serde_json::{Value, json};

use crate::process::{LAB, PATIENCE, Process};

pub const HANDSHAKE: &str = "2025-11-25";
pub const STATELESS: &str = "2026-07-28";

/// Sends an HTTP/1.0 request, whose response comes unchunked. Later headers replace the usual ones.
pub fn http(address: &str, line: &str, headers: &[(&str, &str)], body: &str) -> TcpStream {
    let length = body.len().to_string();
    let usual = [
        ("host", address),
        ("content-type", "application/json"),
        ("content-length", &length),
    ];
    let headers: std::collections::BTreeMap<_, _> = usual.iter().chain(headers).copied().collect();
    let head: String = headers
        .iter()
        .map(|(name, value)| format!("{name}: {value}\r\n"))
        .collect();
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
        .write_all(format!("{line} HTTP/1.0\r\n{head}\r\n{body}").as_bytes())
        .unwrap();
    stream
}

pub fn whole(stream: TcpStream) -> String {
    std::io::read_to_string(stream).unwrap()
}

pub fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("no text in {reply}"))
}

fn relay(stream: impl Read + Send + 'static, is_http: bool, inbox: Sender<String>) {
    let messages = BufReader::new(stream)
        .lines()
        .map_while(Result::ok)
        .map(|line| line.trim_start_matches("data: ").to_owned());
    std::thread::spawn(move || {
        messages
            .filter(|line| !is_http || line.starts_with(['{', '[']))
            .try_for_each(|line| inbox.send(line))
    });
}

pub struct Peer {
    pub server: Process,
    pub revision: &'static str,
    /// `None` over stdio.
    pub address: Option<String>,
    pub capabilities: Value,
    pub headers: Vec<(&'static str, String)>,
    /// Every message so far.
    pub heard: Vec<Value>,
    /// The method of each request, by ID.
    pub methods: Vec<String>,
    streams: Vec<TcpStream>,
    inbox: (Sender<String>, Receiver<String>),
}

/// A client that can ask its user, on each transport in each generation.
pub fn every(flags: &[&str]) -> impl Iterator<Item = Peer> {
    let ways = [
        ("--stdio", HANDSHAKE),
        ("--stdio", STATELESS),
        ("--http", HANDSHAKE),
        ("--http", STATELESS),
    ];
    ways.into_iter()
        .map(move |(transport, revision)| Peer::greeted(&[flags, &[transport]].concat(), revision))
}

impl Peer {
    pub fn new(flags: &[&str], revision: &'static str) -> Self {
        println!("{flags:?} {revision}");
        let (mut server, inbox) = (Process::start(LAB, flags), channel());
        let address =
            (flags.contains(&"--http") || flags.contains(&"--mounted")).then(|| server.address());
        if address.is_none() {
            relay(server.0.stdout.take().unwrap(), false, inbox.0.clone());
        }
        let capabilities = json!({"elicitation": {}});
        Self {
            server,
            revision,
            address,
            capabilities,
            headers: vec![],
            heard: vec![],
            methods: vec![],
            streams: vec![],
            inbox,
        }
    }

    pub fn greeted(flags: &[&str], revision: &'static str) -> Self {
        let mut peer = Self::new(flags, revision);
        peer.greet();
        peer
    }

    pub fn is_stateless(&self) -> bool {
        self.revision == STATELESS
    }

    pub fn greet(&mut self) -> Value {
        if self.is_stateless() {
            return self.request("server/discover", json!({}));
        }
        let params = json!({"protocolVersion": self.revision, "capabilities": self.capabilities, "clientInfo": {"name": "peer", "version": "1"}});
        let (id, message) = self.compose("initialize", params);
        self.headers.retain(|(name, _)| *name != "mcp-session-id");
        if self.address.is_some() {
            let response = whole(self.post("POST /mcp", &message.to_string()));
            let session = response
                .lines()
                .find_map(|line| line.strip_prefix("mcp-session-id: "));
            self.headers
                .extend(session.map(|id| ("mcp-session-id", id.into())));
            self.inbox
                .0
                .send(response.lines().last().unwrap().into())
                .unwrap();
        } else {
            self.write(message);
        }
        self.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        self.reply(id)
    }

    pub fn post(&self, line: &str, body: &str) -> TcpStream {
        let message: Value = serde_json::from_str(body).unwrap_or_default();
        let name = message["params"]["name"]
            .as_str()
            .or(message["params"]["uri"].as_str());
        let mut headers = vec![("mcp-protocol-version", self.revision)];
        headers.extend(
            message["method"]
                .as_str()
                .map(|method| ("mcp-method", method)),
        );
        headers.extend(name.map(|name| ("mcp-name", name)));
        headers.extend(self.headers.iter().map(|(name, value)| (*name, &**value)));
        http(self.address.as_ref().unwrap(), line, &headers, body)
    }

    pub fn follow(&mut self, stream: TcpStream) {
        relay(stream.try_clone().unwrap(), true, self.inbox.0.clone());
        self.streams.push(stream);
    }

    pub fn write(&mut self, message: impl ToString) {
        match self.address {
            Some(_) => self.follow(self.post("POST /mcp", &message.to_string())),
            None => self
                .server
                .0
                .stdin
                .as_mut()
                .unwrap()
                .write_all((message.to_string() + "\n").as_bytes())
                .unwrap(),
        }
    }

    pub fn compose(&mut self, method: &str, mut params: Value) -> (usize, Value) {
        if self.is_stateless() {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = STATELESS.into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
                self.capabilities.clone();
        }
        let id = self.methods.len();
        self.methods.push(method.into());
        (
            id,
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}),
        )
    }

    pub fn send(&mut self, method: &str, params: Value) -> usize {
        let (id, message) = self.compose(method, params);
        self.write(message);
        id
    }

    /// Over stdio, a line that is not JSON fails the test.
    pub fn next(&mut self) -> Value {
        let line = self.inbox.1.recv_timeout(PATIENCE).expect("a message");
        let message: Value = serde_json::from_str(&line).expect(&line);
        self.heard.push(message.clone());
        message
    }

    /// The first such message, whether it has come yet or not.
    pub fn find(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        let known = self.heard.iter().find(|message| fits(message)).cloned();
        known.unwrap_or_else(|| std::iter::repeat_with(|| self.next()).find(fits).unwrap())
    }

    pub fn reply(&mut self, id: usize) -> Value {
        self.find(|message| message["id"] == id)
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.reply(id)
    }

    pub fn start(&mut self, tool: &str, arguments: Value) -> usize {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.start(tool, arguments);
        self.reply(id)
    }

    /// Calls a tool and gives `answer` to each question. Returns the questions and the last reply.
    pub fn converse(
        &mut self,
        tool: &str,
        arguments: Value,
        answer: &Value,
    ) -> (Vec<Value>, Value) {
        let (mut questions, mut id) = (Vec::new(), self.start(tool, arguments.clone()));
        loop {
            let message = self.next();
            if let Some(asked) = message["result"]["inputRequests"].as_object() {
                questions.extend(asked.values().map(|question| question["params"].clone()));
                let answers: Value = asked.keys().map(|key| (key, answer.clone())).collect();
                let state = &message["result"]["requestState"];
                id = self.send("tools/call", json!({"name": tool, "arguments": arguments, "inputResponses": answers, "requestState": state}));
            } else if message["method"] == "elicitation/create" {
                questions.push(message["params"].clone());
                self.write(json!({"jsonrpc": "2.0", "id": message["id"], "result": answer}));
            } else if message["id"] == id {
                return (questions, message);
            }
        }
    }

    /// Asks for list changes as the transport and the generation want it.
    pub fn listen(&mut self) {
        if self.is_stateless() {
            self.send(
                "subscriptions/listen",
                json!({"notifications": {"toolsListChanged": true}}),
            );
            assert_eq!(
                self.next()["method"],
                "notifications/subscriptions/acknowledged"
            );
        } else if self.address.is_some() {
            let stream = self.post("GET /mcp", "");
            stream.peek(&mut [0]).unwrap();
            self.follow(stream);
        }
    }

    /// Cancels the latest request: stateless HTTP hangs up, and the others notify.
    pub fn cancel(&mut self, id: usize) {
        match self.streams.last().filter(|_| self.is_stateless()) {
            Some(stream) => stream.shutdown(Shutdown::Both).unwrap(),
            None => self.write(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})),
        }
    }

    pub fn assert_alive(&mut self) {
        assert_eq!(
            text(&self.call("lab__echo", json!({"text": "alive"}))),
            "alive"
        );
    }
}
