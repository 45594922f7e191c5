//! What is written can be read, and what a server sends never makes us stumble.

use proptest::prelude::*;
use serde_json::{Value, json};
use toolbind_registry::json::{Object, is_json};
use toolbind_testbed::written_json::any_object;
use toolbind_wire::{FromServer, Message, headers, write};

/// The two halves of an emoji, a letter and a backslash.
const CODE_UNITS: &[u16] = &[0xD83D, 0xDE00, 0x61, 0x5C];

fn value(json: &str) -> Value {
    json.parse().unwrap()
}

/// The ID and the result of the one reply in these bytes.
fn reply(bytes: &[u8]) -> (u64, Value) {
    match &FromServer::read(bytes)[..] {
        [
            FromServer::Reply {
                id: Some(id),
                outcome: Ok(result),
            },
        ] => (*id, result.to_value()),
        other => panic!("{other:?}"),
    }
}

/// Bytes that break JSON in telling ways.
fn any_damage() -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![prop::sample::select(&br#"{}[]",:\ud8 n"#[..]), any::<u8>()];
    prop::collection::vec(byte, 0..4)
}

proptest! {
    #![proptest_config(toolbind_testbed::seeded(512))]

    #[test]
    fn a_request_that_we_write_is_one_line_that_our_server_reads(
        arguments in any_object(),
        id in 1..u64::MAX,
    ) {
        let mut params = Object::default().with("name", "t");
        params.set_json("arguments", &arguments);
        let line = write::request(id, "tools/call", &params);
        prop_assert!(!line.contains(&b'\n') && !line.contains(&b'\r'));
        let message = Message::parse(&line).unwrap();
        prop_assert_eq!(message.id.unwrap().get(), id.to_string());
        prop_assert_eq!(value(message.params.arguments.unwrap().get()), value(&arguments));
    }

    #[test]
    fn a_result_is_read_in_any_envelope_that_an_official_client_takes(
        result in any_object(),
        form in 0..7,
    ) {
        let text = match form {
            0 => format!(r#"{{"jsonrpc":"2.0","id":7,"result":{result}}}"#),
            1 => format!(r#"{{"result":{result},"jsonrpc":"2.0","id":"7"}}"#),
            2 => format!(r#"{{"jsonrpc":"2.0","id":7.0,"error":null,"result":{result},"x":1}}"#),
            3 => format!(r#"[{{"jsonrpc":"2.0","id":7,"result":{result}}}]"#),
            4 => format!("\u{feff}{{\"jsonrpc\":\"2.0\",\"id\":7,\"result\":{result}}}\r\n"),
            5 => format!(r#"[i] "at {{5%}} {{"jsonrpc":"2.0","id":7,"result":{result}}}"#),
            _ => format!(r#"{{"jsonrpc":"2.0","id":7,"result":{result}}} done"#),
        };
        prop_assert_eq!(reply(text.as_bytes()), (7, value(&result)));
    }

    #[test]
    fn whatever_is_read_of_a_damaged_message_is_json(
        result in any_object(),
        is_error: bool,
        at: prop::sample::Index,
        cut in 0..6_usize,
        damage in any_damage(),
    ) {
        let key = if is_error { "error" } else { "result" };
        let mut bytes = format!(r#"{{"jsonrpc":"2.0","id":7,"{key}":{result}}}"#).into_bytes();
        let start = at.index(bytes.len());
        bytes.splice(start..bytes.len().min(start + cut), damage);
        let messages = FromServer::read(&bytes);
        prop_assert!(!messages.is_empty());
        for message in messages {
            if let FromServer::Reply { outcome, .. } = message {
                if let Err(error) = &outcome {
                    prop_assert!(error.read::<i64>("code").is_some());
                    prop_assert!(error.text("message").is_some());
                }
                let (Ok(object) | Err(object)) = outcome;
                prop_assert!(is_json(&object.to_string()), "{}", object);
            }
        }
    }

    #[test]
    fn surrogates_are_read_as_javascript_would_show_them(
        units in prop::collection::vec(prop::sample::select(CODE_UNITS), 0..8),
    ) {
        let escaped: String = units.iter().map(|unit| format!(r"\u{unit:04X}")).collect();
        let text = format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"text":"\\ud800{escaped}"}}}}"#);
        let expected = format!(r"\ud800{}", String::from_utf16_lossy(&units));
        prop_assert_eq!(reply(text.as_bytes()).1, json!({"text": expected}));
    }

    #[test]
    fn any_text_survives_a_header(text in r"\PC{0,8}|[ \t\n]?a[ \r]?|=\?base64\?.{0,4}\?=") {
        let encoded = headers::encode(&text);
        prop_assert!(encoded.bytes().all(|byte| matches!(byte, b' '..=b'~')));
        prop_assert_eq!(headers::decode(&encoded).unwrap(), &*text);
    }
}

#[test]
fn a_log_is_no_message_and_only_a_broken_reply_names_a_request() {
    for (line, expected) in [
        (r#"{"level":30,"id":7,"result":"cached"}"#, None),
        (
            r#"got {"jsonrpc":"2.0","id":7,"method":"tools/call"}"#,
            None,
        ),
        (r#"{"jsonrpc":"2.0","id":7,"result":{"content":["#, Some(7)),
        (r#"{"result":{"id":1,'a'},"jsonrpc":"2.0","id":7}"#, Some(7)),
        (r#"{"jsonrpc":"2.0","id":7,"result":null}"#, Some(7)),
    ] {
        let read = FromServer::read(line.as_bytes());
        assert!(
            matches!(read[..], [FromServer::Noise { id, .. }] if id == expected),
            "{read:?}"
        );
    }
}
