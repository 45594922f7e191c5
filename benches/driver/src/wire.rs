//! MCP requests as text, and the checks on their replies.

use std::ops::Range;

use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Generation {
    Handshake,
    Stateless,
}

pub(crate) const INITIALIZED: &str =
    "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n";
/// The sizes of large arguments: each as a row names it, and in bytes.
pub(crate) const SIZES: [(&str, usize); 4] = [
    ("100 B", 100),
    ("10 kB", 10_000),
    ("1 MB", 1_000_000),
    ("10 MB", 10_000_000),
];
const ADDEND: u64 = 1_000_000;

impl Generation {
    pub(crate) const BOTH: [Self; 2] = [Self::Handshake, Self::Stateless];

    pub(crate) fn revision(self) -> &'static str {
        match self {
            Self::Handshake => "2025-11-25",
            Self::Stateless => "2026-07-28",
        }
    }

    /// A request, with its newline.
    pub(crate) fn request(self, id: u64, method: &str, mut params: Value) -> String {
        if self == Self::Stateless {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": self.revision(),
                "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"{method}\",\"params\":{params}}}\n")
    }

    /// The first request of a connection.
    pub(crate) fn opening(self) -> String {
        if self == Self::Stateless {
            return self.request(0, "server/discover", json!({}));
        }
        let params = json!({
            "protocolVersion": self.revision(),
            "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"},
        });
        self.request(0, "initialize", params)
    }

    pub(crate) fn call(self, id: u64, tool: &str, arguments: Value) -> String {
        let params = json!({"name": tool, "arguments": arguments});
        self.request(id, "tools/call", params)
    }

    /// Calls of an adding tool, each with an answer of its own.
    pub(crate) fn additions(self, tool: &str, ids: Range<u64>) -> Vec<String> {
        ids.map(|id| self.call(id, tool, json!({"a": id, "b": ADDEND})))
            .collect()
    }
}

/// The text of a result that must be a success.
pub(crate) fn text(result: &Value) -> &str {
    match result["content"][0]["text"].as_str() {
        Some(text) if result["isError"] != true => text,
        _ => panic!("the call failed: {result}"),
    }
}

struct Reply {
    id: u64,
    result: Value,
}

/// Parses replies, none of which may be an error.
fn parse(replies: &[u8]) -> impl Iterator<Item = Reply> {
    let messages = serde_json::Deserializer::from_slice(replies).into_iter::<Value>();
    messages.map(|message| {
        let mut message = message.unwrap();
        assert!(message["result"].is_object(), "{message}");
        Reply {
            id: message["id"].as_u64().unwrap(),
            result: message["result"].take(),
        }
    })
}

/// The result of a reply that may not be an error.
pub(crate) fn result(reply: &[u8]) -> Value {
    parse(reply).next().expect("a reply").result
}

/// Checks that each of these additions was answered once and rightly, in any order.
pub(crate) fn check_additions(replies: &[u8], ids: Range<u64>) {
    check_answers(replies, ids, |id| (id + ADDEND).to_string());
}

/// Checks that each of these calls was answered once, with the text that belongs to its id.
pub(crate) fn check_answers(replies: &[u8], ids: Range<u64>, answer: impl Fn(u64) -> String) {
    let mut answered = Vec::new();
    for reply in parse(replies) {
        assert_eq!(text(&reply.result), answer(reply.id));
        answered.push(reply.id);
    }
    answered.sort_unstable();
    let is_complete = answered.into_iter().eq(ids);
    assert!(is_complete, "a call was lost or answered twice");
}

/// Prose of this length in bytes, with a line break to escape in about every 80.
pub(crate) fn prose(bytes: usize) -> String {
    let line = "The quick brown fox jumps over the lazy dog, and then it does so once again now.\n";
    line.chars().cycle().take(bytes).collect()
}

/// How often a round sends an argument of this size.
pub(crate) fn repeats(bytes: usize) -> u64 {
    (3_000_000 / bytes as u64).clamp(1, 100)
}
