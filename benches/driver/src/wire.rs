//! MCP requests as text, and the checks on their replies.

use std::ops::Range;

use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Generation {
    Handshake,
    Stateless,
}

pub const INITIALIZED: &str = "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n";
pub const SIZES: [(&str, usize); 4] = [
    ("100 B", 100),
    ("10 kB", 10_000),
    ("1 MB", 1_000_000),
    ("10 MB", 10_000_000),
];
const ADDEND: u64 = 1_000_000;

impl Generation {
    pub const BOTH: [Self; 2] = [Self::Handshake, Self::Stateless];

    pub fn revision(self) -> &'static str {
        if self == Self::Handshake {
            "2025-11-25"
        } else {
            "2026-07-28"
        }
    }

    /// A request, with its newline.
    pub fn request(self, id: u64, method: &str, mut params: Value) -> String {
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
    pub fn opening(self) -> String {
        let client = json!({"name": "bench", "version": "1"});
        let hello =
            json!({"protocolVersion": self.revision(), "capabilities": {}, "clientInfo": client});
        match self {
            Self::Handshake => self.request(0, "initialize", hello),
            Self::Stateless => self.request(0, "server/discover", json!({})),
        }
    }

    pub fn call(self, id: u64, tool: &str, arguments: Value) -> String {
        self.request(
            id,
            "tools/call",
            json!({"name": tool, "arguments": arguments}),
        )
    }

    /// Calls of an adding tool, each with an answer of its own.
    pub fn additions(self, tool: &str, ids: Range<u64>) -> Vec<String> {
        ids.map(|id| self.call(id, tool, json!({"a": id, "b": ADDEND})))
            .collect()
    }
}

/// The text of a result that must be a success.
pub fn text(result: &Value) -> &str {
    let text = result["content"][0]["text"]
        .as_str()
        .filter(|_| result["isError"] != true);
    text.unwrap_or_else(|| panic!("the call failed: {result}"))
}

/// The id and the result of each reply, none of which may be an error.
pub fn results(replies: &[u8]) -> impl Iterator<Item = (u64, Value)> {
    serde_json::Deserializer::from_slice(replies)
        .into_iter::<Value>()
        .map(|reply| {
            let mut reply = reply.unwrap();
            assert!(reply["result"].is_object(), "{reply}");
            (reply["id"].as_u64().unwrap(), reply["result"].take())
        })
}

pub fn result(reply: &[u8]) -> Value {
    results(reply).next().expect("a reply").1
}

/// Checks that each of these additions was answered once and rightly, in any order.
pub fn check_additions(replies: &[u8], ids: Range<u64>) {
    let check = |(id, result): (u64, Value)| {
        assert_eq!(text(&result), (id + ADDEND).to_string());
        id
    };
    let mut answered: Vec<_> = results(replies).map(check).collect();
    answered.sort_unstable();
    assert!(
        answered.into_iter().eq(ids),
        "a call was lost or answered twice"
    );
}

/// Prose of this length in bytes, with a line break to escape in about every 80.
pub fn prose(bytes: usize) -> String {
    let line = "The quick brown fox jumps over the lazy dog, and then it does so once again now.\n";
    line.chars().cycle().take(bytes).collect()
}

/// How often a round sends an argument of this size.
pub fn repeats(bytes: usize) -> u64 {
    (3_000_000 / bytes as u64).clamp(1, 100)
}
