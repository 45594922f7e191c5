//! An MCP server that misbehaves on request. It shares no code with the product.
//!
//! Over stdio it is this test program, run again with `QUIRKS` set.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

/// The arguments that make this program the server.
pub const ARGS: [&str; 3] = ["--quiet", "--exact", "the_script_lists_its_tools"];
pub const TOOLS: [&str; 9] = [
    "ask", "crash", "echo", "env", "grow", "hang", "look", "progress", "repeat",
];

/// Declares the test through which a test program becomes the server. It goes in `main.rs`.
#[macro_export]
macro_rules! scripted_server {
    () => {
        #[test]
        fn the_script_lists_its_tools() {
            $crate::scripted::serve_or_check();
        }
    };
}

/// Serves on stdio if `QUIRKS` is set, and otherwise checks the script's own list.
pub fn serve_or_check() {
    let setting = |name| std::env::var(name).unwrap_or_default();
    let script = Script::new(&setting("QUIRKS"), setting("JOURNAL").into());
    if std::env::var_os("QUIRKS").is_some() {
        script.serve_stdio();
    }
    assert_eq!(
        script.page(None)["tools"].as_array().unwrap().len(),
        TOOLS.len()
    );
}

type Sink = Arc<dyn Fn(Value) + Send + Sync>;

pub struct Script {
    quirks: Vec<String>,
    /// Gets a line for each start and message. `JOURNAL.tools` holds definitions to add or replace.
    journal: PathBuf,
    /// Calls and subscriptions that are not answered yet, with their IDs.
    open: Mutex<HashMap<&'static str, (Value, Sink)>>,
}

fn text(text: impl ToString) -> Value {
    json!({"content": [{"type": "text", "text": text.to_string()}]})
}

impl Script {
    pub fn new(quirks: &str, journal: PathBuf) -> Self {
        Self {
            quirks: quirks.split(' ').map(Into::into).collect(),
            journal,
            open: Mutex::default(),
        }
    }

    fn has(&self, quirk: &str) -> bool {
        self.quirks.iter().any(|it| it == quirk)
    }

    fn note(&self, line: &str) {
        let file = std::fs::File::options()
            .create(true)
            .append(true)
            .open(&self.journal);
        let _ = file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()));
    }

    fn serve_stdio(&self) -> ! {
        // The macros' output would be captured by the test harness.
        let print = |line: &str| _ = writeln!(std::io::stdout(), "{line}");
        let log = |line: &str| _ = writeln!(std::io::stderr(), "{line}");
        self.note(&format!("start {}", std::process::id()));
        log(&format!(
            "my key is {}",
            std::env::var("KEY").unwrap_or_default()
        ));
        if self.has("flood") {
            log(&"x".repeat(3 << 20));
        }
        if self.has("broken") {
            log("no database");
            std::process::exit(3);
        }
        if self.has("cold") {
            std::thread::sleep(Duration::from_secs(11));
        }
        while self.has("gated") && !self.journal.with_extension("go").exists() {
            std::thread::sleep(Duration::from_millis(10));
        }
        let sink: Sink = Arc::new(move |message| print(&message.to_string()));
        for line in std::io::stdin().lines().map_while(Result::ok) {
            if self.has("noisy") {
                print("got a message\n{\"level\": \"info\"}\n42");
            }
            let message: Value = serde_json::from_str(&line).unwrap();
            if message["params"]["name"] == "crash" {
                self.note("crash");
                log("out of memory");
                std::process::exit(7);
            }
            if message["params"]["arguments"]["oversized"] == true {
                print(&" ".repeat(65 << 20));
            }
            if message["params"]["arguments"]["freeze"] == true {
                self.note("frozen");
                std::thread::sleep(Duration::MAX);
            }
            self.receive(&message, &sink);
        }
        while self.has("stubborn") {
            std::thread::park();
        }
        std::process::exit(0)
    }

    /// Serves Streamable HTTP on loopback, and gives the URL.
    pub fn serve_http(self) -> String {
        let (listener, script) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(self));
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for (stream, script) in listener.incoming().flatten().zip(std::iter::repeat(script)) {
                std::thread::spawn(move || script.exchange(stream));
            }
        });
        url
    }

    fn exchange(&self, stream: TcpStream) {
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
        header("x-key: ").inspect(|key| self.note(&format!("key {key}")));
        let mut body = vec![0; header("content-length: ").map_or(0, |it| it.parse().unwrap())];
        reader.read_exact(&mut body).unwrap();
        let message: Value = serde_json::from_slice(&body).unwrap_or_default();
        let is_get = header("GET ").is_some();
        let status = match is_get || message.get("id").and(message.get("method")).is_some() {
            true => "200 OK\r\ncontent-type: text/event-stream",
            false => "202 Accepted",
        };
        let session = if self.has("modern") {
            ""
        } else {
            "mcp-session-id: 1\r\n"
        };
        let _ = write!(
            &stream,
            "HTTP/1.1 {status}\r\n{session}connection: close\r\n\r\n"
        );
        let sink: Sink = Arc::new(move |message| _ = write!(&stream, "data: {message}\n\n"));
        if is_get {
            self.hold("changes", &Value::Null, &sink);
        } else {
            self.receive(&message, &sink);
        }
    }

    fn hold(&self, purpose: &'static str, id: &Value, sink: &Sink) {
        self.open
            .lock()
            .unwrap()
            .insert(purpose, (id.clone(), sink.clone()));
        self.note(&format!("holding {purpose}"));
    }

    fn receive(&self, message: &Value, sink: &Sink) {
        let (id, params, is_modern) = (&message["id"], &message["params"], self.has("modern"));
        let method = message["method"].as_str().unwrap_or("answer");
        self.note(method);
        let capabilities = json!({"tools": {"listChanged": true}});
        let refuse = |why: &str| {
            sink(json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": why}}))
        };
        let mut result = match method {
            "answer" => {
                let Some((id, sink)) = self.open.lock().unwrap().remove("ask") else {
                    return;
                };
                let result = text(
                    message
                        .get("error")
                        .unwrap_or(&message["result"]["content"]),
                );
                return sink(json!({"jsonrpc": "2.0", "id": id, "result": result}));
            }
            _ if id.is_null() => return,
            "server/discover" if self.has("fragile") => std::process::exit(1),
            "server/discover" if self.has("deaf") => return,
            "server/discover" if is_modern => {
                json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities, "ttlMs": 0, "cacheScope": "private"})
            }
            "initialize" if !is_modern => {
                if std::env::var_os("QUIRKS").is_some() {
                    self.hold("changes", &Value::Null, sink);
                }
                json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": {"name": "script", "version": "1"}})
            }
            "subscriptions/listen" => {
                let params = json!({"notifications": params["notifications"], "_meta": {"io.modelcontextprotocol/subscriptionId": id}});
                sink(
                    json!({"jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged", "params": params}),
                );
                return self.hold("changes", id, sink);
            }
            "tools/list" => self.page(params["cursor"].as_str()),
            "tools/call" if params["arguments"]["refuse"] == true => {
                return refuse(&format!(
                    "bad key {}",
                    std::env::var("KEY").unwrap_or_default()
                ));
            }
            "tools/call" => match self.call(id, params, sink) {
                Some(result) => result,
                None => return,
            },
            _ => return refuse("unknown method"),
        };
        if is_modern && result.get("resultType").is_none() {
            result["resultType"] = "complete".into();
        }
        sink(json!({"jsonrpc": "2.0", "id": id, "result": result}));
    }

    fn page(&self, cursor: Option<&str>) -> Value {
        let key = std::env::var("KEY").unwrap_or_default();
        let tool = |name: &str| json!({"name": name, "description": format!("Does {name}. {key}").trim(), "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": name == "look"}});
        let mut tools = Vec::from(TOOLS.map(tool));
        if self.has("only-changed") {
            tools.clear();
        }
        let changed = std::fs::read(self.journal.with_extension("tools")).unwrap_or_default();
        let changed: Vec<Value> = serde_json::from_slice(&changed).unwrap_or_default();
        tools.retain(|tool| changed.iter().all(|other| other["name"] != tool["name"]));
        tools.extend(changed.into_iter().filter(|tool| tool["gone"] != true));
        let (first, rest) = tools.split_at(2);
        match cursor {
            None if self.has("paged") => json!({"tools": first, "nextCursor": "2"}),
            None if self.has("empty-cursor") => json!({"tools": first, "nextCursor": ""}),
            _ if self.has("same-cursor") => json!({"tools": tools, "nextCursor": "again"}),
            _ if self.has("empty-last-cursor") => json!({"tools": tools, "nextCursor": ""}),
            _ if self.has("endless") => {
                let next = cursor.map_or(0, |it| it.parse::<u32>().unwrap()) + 1;
                json!({"tools": if next == 1 { &tools[..] } else { &[] }, "nextCursor": next.to_string()})
            }
            Some(_) => json!({"tools": rest}),
            None => json!({"tools": tools}),
        }
    }

    fn call(&self, id: &Value, params: &Value, sink: &Sink) -> Option<Value> {
        let arguments = &params["arguments"];
        let hang = || {
            self.hold("hang", id, sink);
            None
        };
        let form = json!({"message": "Who?", "requestedSchema": {"type": "object", "properties": {"name": {"type": "string"}}}});
        Some(match params["name"].as_str().unwrap() {
            "echo" if arguments["result"].is_object() => arguments["result"].clone(),
            "env" => {
                let mut result = match arguments["name"].as_str() {
                    Some(name) => text(std::env::var(name).unwrap_or("unset".into())),
                    None => text(std::env::current_dir().unwrap().display()),
                };
                result["isError"] = (arguments["fail"] == true).into();
                result
            }
            "repeat" => text("→".repeat(arguments["times"].as_u64().unwrap() as usize)),
            "hang" => return hang(),
            "progress" => {
                for step in 1..=3 {
                    let params = json!({"progressToken": params["_meta"]["progressToken"], "progress": step, "total": 3});
                    sink(
                        json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}),
                    );
                }
                match arguments["hang"] == true {
                    true => return hang(),
                    false => text("done"),
                }
            }
            "ask" if params["requestState"] == "asked" => {
                text(&params["inputResponses"]["who"]["content"])
            }
            "ask" if self.has("modern") => {
                json!({"resultType": "input_required", "requestState": "asked", "inputRequests": {"who": {"method": "elicitation/create", "params": form}}})
            }
            "ask" if let Some(times) = arguments["times"].as_u64() => {
                self.hold("ask", id, sink);
                for id in 0..times {
                    sink(
                        json!({"jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": form}),
                    );
                }
                return None;
            }
            "look" if arguments["withdraw"] == true => {
                sink(
                    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "q"}}),
                );
                text("withdrawn")
            }
            "ask" => {
                self.hold("ask", id, sink);
                sink(
                    json!({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": form}),
                );
                return None;
            }
            "grow" => {
                let tools = json!([{"name": "grown", "inputSchema": {"type": "object"}}, {"name": "look", "gone": true}]);
                std::fs::write(self.journal.with_extension("tools"), tools.to_string()).unwrap();
                if let Some((id, sink)) = self.open.lock().unwrap().get("changes") {
                    let params = if id.is_null() {
                        json!({})
                    } else {
                        json!({"_meta": {"io.modelcontextprotocol/subscriptionId": id}})
                    };
                    sink(
                        json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed", "params": params}),
                    );
                }
                text("grew")
            }
            name => text(format!("{name} {arguments}")),
        })
    }
}
