//! A bare MCP client, so that one test serves every transport and generation.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc::{Receiver, Sender, channel};

use serde_json::{Value, json};

use crate::process::{LAB, PATIENCE, Process};
use crate::raw_http::{self, await_response, read_response};

/// The latest revision that starts with `initialize`.
pub(crate) const HANDSHAKE: &str = "2025-11-25";
/// The revision in which each request stands alone.
pub(crate) const STATELESS: &str = "2026-07-28";

/// A client, and the lab server that it has to itself.
pub(crate) struct Peer {
    pub(crate) server: Process,
    pub(crate) revision: &'static str,
    /// `None` over stdio.
    pub(crate) address: Option<String>,
    pub(crate) capabilities: Value,
    /// Sent with each HTTP request, in place of any usual header of the same name.
    pub(crate) headers: BTreeMap<&'static str, String>,
    /// Every message so far.
    pub(crate) heard: Vec<Value>,
    /// The method of each request, by ID.
    pub(crate) methods: Vec<String>,
    streams: Vec<TcpStream>,
    /// The messages of all streams, as they arrive.
    inbox: Receiver<String>,
    to_inbox: Sender<String>,
}

/// A request that has its ID, and is not sent yet.
pub(crate) struct Request {
    id: usize,
    pub(crate) message: Value,
}

/// A call, with the questions that were put on the way.
pub(crate) struct Conversation {
    pub(crate) questions: Vec<Value>,
    pub(crate) reply: Value,
}

/// A client that can ask its user, on each transport in each generation.
pub(crate) fn every_peer(flags: &[&str]) -> impl Iterator<Item = Peer> {
    let ways = [
        ("--stdio", HANDSHAKE),
        ("--stdio", STATELESS),
        ("--http", HANDSHAKE),
        ("--http", STATELESS),
    ];
    ways.into_iter().map(move |(transport, revision)| {
        let flags = [flags, &[transport]].concat();
        Peer::greeted(&flags, revision)
    })
}

/// The first block of a tool's result.
pub(crate) fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("no text in {reply}"))
}

impl Peer {
    /// Starts the server, and sends nothing yet.
    pub(crate) fn new(flags: &[&str], revision: &'static str) -> Self {
        // Shows which peer a failing test had reached.
        println!("{flags:?} {revision}");
        let (to_inbox, inbox) = channel();
        let mut peer = Self {
            server: Process::start(LAB, flags),
            revision,
            address: None,
            capabilities: json!({"elicitation": {}}),
            headers: BTreeMap::new(),
            heard: vec![],
            methods: vec![],
            streams: vec![],
            inbox,
            to_inbox,
        };
        if flags.contains(&"--http") || flags.contains(&"--mounted") {
            peer.address = Some(peer.server.address());
        } else {
            let stdout = peer.server.0.stdout.take().unwrap();
            peer.relay(stdout);
        }
        peer
    }

    pub(crate) fn greeted(flags: &[&str], revision: &'static str) -> Self {
        let mut peer = Self::new(flags, revision);
        peer.greet();
        peer
    }

    pub(crate) fn is_stateless(&self) -> bool {
        self.revision == STATELESS
    }

    pub(crate) fn is_http(&self) -> bool {
        self.address.is_some()
    }

    /// Opens as the revision wants it, and gives the reply. Over HTTP, a new session begins.
    pub(crate) fn greet(&mut self) -> Value {
        if self.is_stateless() {
            return self.request("server/discover", json!({}));
        }
        let params = json!({
            "protocolVersion": self.revision,
            "capabilities": self.capabilities,
            "clientInfo": {"name": "peer", "version": "1"},
        });
        let initialize = self.compose("initialize", params);
        if self.is_http() {
            self.open_session(&initialize.message);
        } else {
            self.write(initialize.message);
        }
        self.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        self.reply(initialize.id)
    }

    fn open_session(&mut self, initialize: &Value) {
        self.headers.remove("mcp-session-id");
        let response = read_response(self.http("POST /mcp", &initialize.to_string()));
        let session = response
            .lines()
            .find_map(|line| line.strip_prefix("mcp-session-id: "));
        if let Some(id) = session {
            self.headers.insert("mcp-session-id", id.into());
        }
        let body = response.lines().last().unwrap();
        self.to_inbox.send(body.into()).unwrap();
    }

    /// Sends an HTTP request, with the MCP headers that fit its body.
    pub(crate) fn http(&self, line: &str, body: &str) -> TcpStream {
        let message: Value = serde_json::from_str(body).unwrap_or_default();
        let mut headers = vec![("mcp-protocol-version", self.revision)];
        if let Some(method) = message["method"].as_str() {
            headers.push(("mcp-method", method));
        }
        let params = &message["params"];
        if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
            headers.push(("mcp-name", name));
        }
        for (name, value) in &self.headers {
            headers.push((name, value));
        }
        raw_http::send(self.address.as_ref().unwrap(), line, &headers, body)
    }

    /// Starts a thread that moves messages to the inbox. Over stdio, every line counts as one.
    fn relay(&self, stream: impl Read + Send + 'static) {
        let is_http = self.is_http();
        let to_inbox = self.to_inbox.clone();
        std::thread::spawn(move || {
            for line in BufReader::new(stream).lines().map_while(Result::ok) {
                let line = line.trim_start_matches("data: ");
                if is_http && !line.starts_with(['{', '[']) {
                    continue;
                }
                if to_inbox.send(line.into()).is_err() {
                    break;
                }
            }
        });
    }

    fn follow(&mut self, stream: TcpStream) {
        self.relay(stream.try_clone().unwrap());
        self.streams.push(stream);
    }

    /// Sends any text as one message.
    pub(crate) fn write(&mut self, message: impl ToString) {
        let message = message.to_string();
        if self.is_http() {
            let stream = self.http("POST /mcp", &message);
            self.follow(stream);
        } else {
            let line = message + "\n";
            let stdin = self.server.0.stdin.as_mut().unwrap();
            stdin.write_all(line.as_bytes()).unwrap();
        }
    }

    pub(crate) fn compose(&mut self, method: &str, mut params: Value) -> Request {
        if self.is_stateless() {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = STATELESS.into();
            meta["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
        }
        let id = self.methods.len();
        self.methods.push(method.into());
        let message = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        Request { id, message }
    }

    /// Sends a request, and gives its ID.
    pub(crate) fn send(&mut self, method: &str, params: Value) -> usize {
        let request = self.compose(method, params);
        self.write(request.message);
        request.id
    }

    /// Waits for one more message. Over stdio, a line that is not JSON fails the test.
    pub(crate) fn next(&mut self) -> Value {
        let line = self.inbox.recv_timeout(PATIENCE).expect("a message");
        let message: Value = serde_json::from_str(&line).expect(&line);
        self.heard.push(message.clone());
        message
    }

    /// The first such message, whether it has come yet or not.
    pub(crate) fn find(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        if let Some(message) = self.heard.iter().find(|message| fits(message)) {
            return message.clone();
        }
        loop {
            let message = self.next();
            if fits(&message) {
                return message;
            }
        }
    }

    pub(crate) fn reply(&mut self, id: usize) -> Value {
        self.find(|message| message["id"] == id)
    }

    /// Sends a request, and waits for its reply.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.reply(id)
    }

    /// Sends a call to a tool, and gives its ID.
    pub(crate) fn start(&mut self, tool: &str, arguments: Value) -> usize {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.start(tool, arguments);
        self.reply(id)
    }

    /// Calls a tool, and gives `answer` to each question.
    pub(crate) fn converse(
        &mut self,
        tool: &str,
        arguments: Value,
        answer: &Value,
    ) -> Conversation {
        let mut questions = Vec::new();
        let mut id = self.start(tool, arguments.clone());
        loop {
            let message = self.next();
            if let Some(asked) = message["result"]["inputRequests"].as_object() {
                // A stateless server pauses the call, and the client sends it again with answers.
                let mut answers = json!({});
                for (key, question) in asked {
                    questions.push(question["params"].clone());
                    answers[key] = answer.clone();
                }
                let retry = json!({
                    "name": tool,
                    "arguments": arguments,
                    "inputResponses": answers,
                    "requestState": message["result"]["requestState"],
                });
                id = self.send("tools/call", retry);
            } else if message["method"] == "elicitation/create" {
                questions.push(message["params"].clone());
                self.write(json!({"jsonrpc": "2.0", "id": message["id"], "result": answer}));
            } else if message["id"] == id {
                return Conversation {
                    questions,
                    reply: message,
                };
            }
        }
    }

    /// Asks for list changes as the transport and the generation want it.
    pub(crate) fn listen(&mut self) {
        if self.is_stateless() {
            let wanted = json!({"notifications": {"toolsListChanged": true}});
            self.send("subscriptions/listen", wanted);
            let first = self.next();
            assert_eq!(first["method"], "notifications/subscriptions/acknowledged");
        } else if self.is_http() {
            let stream = self.http("GET /mcp", "");
            await_response(&stream);
            self.follow(stream);
        }
    }

    /// Cancels the latest request: stateless HTTP hangs up, and the others notify.
    pub(crate) fn cancel(&mut self, id: usize) {
        if self.is_stateless() && self.is_http() {
            let stream = self.streams.last().unwrap();
            stream.shutdown(Shutdown::Both).unwrap();
        } else {
            self.write(json!({
                "jsonrpc": "2.0",
                "method": "notifications/cancelled",
                "params": {"requestId": id},
            }));
        }
    }

    pub(crate) fn assert_alive(&mut self) {
        let reply = self.call("lab__echo", json!({"text": "alive"}));
        assert_eq!(text(&reply), "alive");
    }
}
