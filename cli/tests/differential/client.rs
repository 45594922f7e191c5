//! A JSON-RPC client over stdio that keeps the text of what it reads.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Generation {
    Handshake,
    Stateless,
}

pub(crate) struct Message {
    pub(crate) text: String,
    pub(crate) json: Value,
}

impl Message {
    pub(crate) fn is_failure(&self) -> bool {
        self.json.get("error").is_some() || self.json["result"]["isError"] == true
    }
}

pub(crate) struct Client {
    child: Child,
    lines: Receiver<Vec<u8>>,
    generation: Generation,
    roots: Value,
    requests: u32,
    /// The result of `initialize` or `server/discover`.
    pub(crate) greeting: Value,
    /// The notifications and questions so far.
    pub(crate) heard: Vec<Message>,
}

impl Client {
    /// Starts a server and greets it. The client's one root is the command's working folder.
    pub(crate) fn start(mut command: Command, generation: Generation) -> Self {
        let root = format!("file://{}", command.get_current_dir().unwrap().display());
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let stderr = BufReader::new(child.stderr.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            for line in stdout.split(b'\n').map_while(Result::ok) {
                let _ = sender.send(line);
            }
        });
        // Printed from here, the log shows only if the test fails.
        std::thread::spawn(move || {
            for line in stderr.split(b'\n').map_while(Result::ok) {
                eprintln!("{}", String::from_utf8_lossy(&line));
            }
        });
        let mut client = Self {
            child,
            lines,
            generation,
            roots: json!([{"uri": root, "name": "project"}]),
            requests: 0,
            greeting: Value::Null,
            heard: Vec::new(),
        };
        client.greet();
        client
    }

    fn greet(&mut self) {
        let mut reply;
        if self.generation == Generation::Stateless {
            reply = self.request("server/discover", json!({}));
        } else {
            let params = json!({
                "protocolVersion": "2025-11-25",
                "capabilities": capabilities(),
                "clientInfo": identity(),
            });
            reply = self.request("initialize", params);
            self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        }
        assert!(!reply.is_failure(), "{}", reply.text);
        self.greeting = reply.json["result"].take();
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Message {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// Gives the final reply, after any rounds of questions.
    pub(crate) fn request(&mut self, method: &str, mut params: Value) -> Message {
        if self.generation == Generation::Handshake {
            return self.exchange(method, &params);
        }
        params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities();
        params["_meta"]["io.modelcontextprotocol/clientInfo"] = identity();
        for _ in 0..8 {
            let reply = self.exchange(method, &params);
            let result = &reply.json["result"];
            if result["resultType"] != "input_required" {
                return reply;
            }
            params["inputResponses"] = json!({});
            for (key, question) in result["inputRequests"].as_object().into_iter().flatten() {
                params["inputResponses"][key] = self.answer(question);
                self.heard.push(Message {
                    text: question.to_string(),
                    json: question.clone(),
                });
            }
            if let Some(state) = result.get("requestState") {
                params["requestState"] = state.clone();
            }
        }
        panic!("the questions of {method} do not end");
    }

    fn exchange(&mut self, method: &str, params: &Value) -> Message {
        self.requests += 1;
        let id = format!("request-{}", self.requests);
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        loop {
            let message = self.read();
            let message = message.unwrap_or_else(|why| panic!("{method} {params}: {why}"));
            if message.json.get("method").is_none() {
                assert_eq!(message.json["id"], id, "a stray reply: {}", message.text);
                return message;
            }
            self.hear(message);
        }
    }

    /// Takes the first notification of a kind, and waits for it if need be.
    pub(crate) fn notification(&mut self, method: &str) -> Option<Message> {
        loop {
            if let Some(index) = self.heard.iter().position(|it| it.json["method"] == method) {
                return Some(self.heard.remove(index));
            }
            let message = self.read().ok()?;
            self.hear(message);
        }
    }

    /// Closes the server's input. It must then send no further reply, and end well.
    pub(crate) fn finish(mut self) {
        drop(self.child.stdin.take());
        loop {
            match self.read() {
                Ok(it) => assert!(it.json["method"].is_string(), "a stray reply: {}", it.text),
                Err(RecvTimeoutError::Timeout) => panic!("the server does not end"),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        assert_eq!(self.child.wait().unwrap().code(), Some(0));
    }

    fn hear(&mut self, message: Message) {
        if let Some(id) = message.json.get("id") {
            let may_ask = self.generation == Generation::Handshake;
            assert!(may_ask, "a request to a stateless client: {}", message.text);
            self.send(json!({"jsonrpc": "2.0", "id": id, "result": self.answer(&message.json)}));
        }
        self.heard.push(message);
    }

    fn answer(&self, question: &Value) -> Value {
        match question["method"].as_str().unwrap() {
            "ping" => json!({}),
            "roots/list" => json!({"roots": self.roots}),
            "sampling/createMessage" => {
                let content = json!({"type": "text", "text": "Blue."});
                json!({"role": "assistant", "content": content, "model": "m", "stopReason": "x"})
            }
            "elicitation/create" if question["params"]["mode"] == "url" => {
                json!({"action": "accept"})
            }
            "elicitation/create" => {
                let content = json!({"check": true, "name": "Zoë", "number": 2.5});
                json!({"action": "accept", "content": content})
            }
            _ => panic!("an unknown question: {question}"),
        }
    }

    fn send(&mut self, message: Value) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin.write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// The next line, which must be JSON in UTF-8.
    fn read(&self) -> Result<Message, RecvTimeoutError> {
        let line = self.lines.recv_timeout(PATIENCE)?;
        let text = String::from_utf8(line).unwrap();
        assert!(!text.contains('\r'), "more than one line: {text:?}");
        let json = serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error}: {text}"));
        Ok(Message { text, json })
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn capabilities() -> Value {
    json!({"roots": {"listChanged": true}, "sampling": {}, "elicitation": {"form": {}, "url": {}}})
}

fn identity() -> Value {
    json!({"name": "differential", "version": "1"})
}
