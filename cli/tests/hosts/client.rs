//! A stdio client that calls itself what a host does.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::with;

pub(crate) const CLAUDE: &str = "claude-code";
pub(crate) const CODEX: &str = "codex-mcp-client";
pub(crate) const GEMINI: &str = "gemini-cli-mcp-client";
pub(crate) const OPENCODE: &str = "opencode";

pub(crate) struct Client {
    name: &'static str,
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
    pub(crate) instructions: String,
    /// What the user says to each question.
    pub(crate) answer: Value,
    /// The parameters of each question, and of each log message.
    pub(crate) questions: Vec<Value>,
    pub(crate) logs: Vec<Value>,
}

impl Client {
    /// Runs `serve` with these options, which are split at blanks.
    pub(crate) fn start(sandbox: &Sandbox, name: &'static str, options: &str) -> Self {
        let mut command = sandbox.command(&["serve"]);
        command.args(options.split_whitespace());
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut client = Self {
            name,
            output: BufReader::new(child.stdout.take().unwrap()).lines(),
            child,
            instructions: String::new(),
            answer: json!({"action": "accept"}),
            questions: Vec::new(),
            logs: Vec::new(),
        };
        let greeting = if client.is_stateless() {
            client.request("server/discover", json!({}))
        } else {
            let hello = json!({
                "protocolVersion": "2025-11-25",
                "capabilities": client.capabilities(),
                "clientInfo": {"name": name, "version": "1"},
            });
            client.request("initialize", hello)
        };
        client.instructions = greeting["instructions"].as_str().unwrap_or_default().into();
        client
    }

    fn is_stateless(&self) -> bool {
        matches!(self.name, CLAUDE | CODEX)
    }

    fn capabilities(&self) -> Value {
        match self.name {
            GEMINI | OPENCODE => json!({}),
            _ => json!({"elicitation": {}}),
        }
    }

    fn send(&mut self, message: Value) {
        let message = with(message, json!({"jsonrpc": "2.0"}));
        writeln!(self.child.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    /// The result, or else the error.
    pub(crate) fn request(&mut self, method: &str, mut params: Value) -> Value {
        if self.is_stateless() {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": self.capabilities(),
                "io.modelcontextprotocol/clientInfo": {"name": self.name, "version": "1"},
            });
        }
        self.send(json!({"id": 1, "method": method, "params": params}));
        let reply = self.reply();
        let Some(asked) = reply["result"]["inputRequests"].as_object() else {
            return reply.get("result").unwrap_or(&reply["error"]).clone();
        };
        for (key, question) in asked {
            self.questions.push(question["params"].clone());
            params["inputResponses"][key] = self.answer.clone();
        }
        params["requestState"] = reply["result"]["requestState"].clone();
        self.request(method, params)
    }

    fn reply(&mut self) -> Value {
        loop {
            let message: Value = self.output.next().unwrap().unwrap().parse().unwrap();
            match message["method"].as_str() {
                None => return message,
                Some("elicitation/create") => {
                    self.questions.push(message["params"].clone());
                    self.send(json!({"id": message["id"], "result": self.answer}));
                }
                Some("notifications/message") => self.logs.push(message["params"].clone()),
                Some(_) => {}
            }
        }
    }

    pub(crate) fn tools(&mut self) -> Vec<String> {
        let list = self.request("tools/list", json!({}));
        let tools = list["tools"].as_array().unwrap().iter();
        tools
            .map(|it| it["name"].as_str().unwrap().into())
            .collect()
    }

    /// What the model reads, be it an error.
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = result
            .get("message")
            .unwrap_or(&result["content"][0]["text"]);
        text.as_str().unwrap().into()
    }

    pub(crate) fn through_broker(&mut self, tool: &str) -> String {
        let arguments = json!({"action": "call", "capability_id": tool, "arguments": {}});
        self.call("use_capability", arguments)
    }

    pub(crate) fn activate(&mut self, skill: &str) -> String {
        self.call("activate_skill", json!({"name": skill}))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        self.child.wait().unwrap();
    }
}

/// Writes a skill into a folder of skills.
pub(crate) fn write_skill(sandbox: &Sandbox, root: &str, name: &str, body: &str) {
    let text = format!("---\nname: {name}\ndescription: The way to {name}.\n---\n{body}\n");
    sandbox.write(&format!("{root}/{name}/SKILL.md"), text);
}

/// The name after the arrow in the line of this tool.
#[track_caller]
pub(crate) fn bound_name<'a>(section: &'a str, tool: &str) -> &'a str {
    let (_, rest) = section.split_once(&format!("`{tool}` → `")).expect(section);
    rest.split('`').next().unwrap()
}
