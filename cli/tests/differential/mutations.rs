//! The real servers' replies, damaged, cost no more than the call that they answer.

use std::mem::discriminant;

use serde_json::{Value, json};
use toolbind_testbed::outside::interop;
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::{assert_has, eventually};

use crate::client::{Client, Generation, Message};
use crate::programs::{direct, entry, project, ready_entry, toolbind};
use crate::scripts::{self, Step};

const CASES: usize = 240;

/// A xorshift generator.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0 as usize % limit
    }
}

/// The replies to the calls of every script.
fn record(sandbox: &Sandbox) -> Vec<Message> {
    let mut replies = Vec::new();
    for server in ["filesystem", "memory", "everything", "time", "git"] {
        let command = direct(sandbox, &ready_entry(sandbox, server));
        let mut client = Client::start(command, Generation::Handshake);
        for step in scripts::of(server) {
            if let Step::Ask("tools/call", params) | Step::Fail("tools/call", params) = step {
                replies.push(client.request("tools/call", params));
            }
        }
    }
    replies
}

fn mutate(reply: &Message, dice: &mut Dice) -> Vec<u8> {
    let mut bytes = reply.text.clone().into_bytes();
    let start = dice.below(bytes.len());
    let end = bytes.len().min(start + 1 + dice.below(40));
    match dice.below(6) {
        0 => bytes.truncate(start),
        1 => {
            for _ in 0..=dice.below(3) {
                let index = dice.below(bytes.len());
                bytes[index] ^= 1 << dice.below(8);
            }
        }
        2 => drop(bytes.drain(start..end)),
        3 => bytes = [&bytes[..end], &bytes[start..]].concat(),
        4 => {
            let invalid: [&[u8]; 4] = [b"\xff", b"\xc0\xaf", b"\xed\xa0\xbd", b"\xf0\x9f"];
            bytes = [&bytes[..start], invalid[dice.below(4)], &bytes[start..]].concat();
        }
        _ => {
            let mut json = reply.json.clone();
            let part = if json["error"].is_null() {
                "result"
            } else {
                "error"
            };
            swap_type(
                &mut json[[part, part, part, "id", "jsonrpc"][dice.below(5)]],
                dice,
            );
            bytes = json.to_string().into_bytes();
        }
    }
    bytes
}

/// Gives the value, or one inside it, another type.
fn swap_type(value: &mut Value, dice: &mut Dice) {
    let mut inner: Vec<_> = match value {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    if !inner.is_empty() && dice.below(4) > 0 {
        let index = dice.below(inner.len());
        return swap_type(inner[index], dice);
    }
    let mut others = json!([null, true, -1.5, "text", [], {}]);
    let others = others.as_array_mut().unwrap();
    others.retain(|other| discriminant(other) != discriminant(value));
    *value = others.remove(dice.below(others.len()));
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn each_damaged_reply_ends_its_call_once_and_harms_no_other_server() {
    let sandbox = project();
    let replies = record(&sandbox);
    let replay = json!({
        "command": interop().join("py/bin/python"),
        "args": [sandbox.write("replay.py", include_str!("replay.py"))],
        "timeoutMs": 300,
    });
    let servers = json!({"replay": replay, "healthy": entry(&sandbox, "everything")});
    let serve = toolbind(&sandbox, &["serve"], servers);
    let mut gateway = Client::start(serve, Generation::Handshake);
    let intact = json!({"file": sandbox.write("intact", &replies[0].text)});
    let assert_replays = |gateway: &mut Client| {
        eventually("an intact reply comes through", || {
            let reply = gateway.call("replay__send", intact.clone());
            reply.json["result"]["content"] == replies[0].json["result"]["content"]
        });
    };
    assert_replays(&mut gateway);

    let mut dice = Dice(0x9e37_79b9_7f4a_7c15);
    let mut survivors = 0;
    for case in 0..CASES {
        let damaged = mutate(&replies[case % replies.len()], &mut dice);
        println!("case {case}: {}", damaged.escape_ascii());
        let file = sandbox.path(&format!("case-{case}"));
        std::fs::write(&file, damaged).unwrap();
        let reply = gateway.call("replay__send", json!({"file": file}));
        let has = |key| reply.json.get(key).is_some();
        assert_ne!(has("result"), has("error"), "{}", reply.text);
        survivors += usize::from(!reply.is_failure());

        let echo = gateway.call("healthy__echo", json!({"message": "well"}));
        assert_has(&echo.text, &["Echo: well"]);
    }
    // Much damage is harmless, so few successes would mean that the server was given up.
    assert!(survivors > CASES / 10, "only {survivors} calls succeeded");
    assert_replays(&mut gateway);
    gateway.finish();
}
