//! Reads what a server sends: a line, a body or an event. Fields that we do not
//! use are not judged.

use serde::de::IgnoredAny;
use toolbind_registry::json::{Object, fields, is_json, items};
use toolbind_registry::text::shortened;

use crate::error::ErrorCode;
use crate::mend::{to_text, without_non_numbers};

const MAX_WORDS_CHARS: usize = 2000;
/// How many of a line's braces are tried as the start of a message.
const MAX_STARTS: usize = 16;
const MAX_BATCH: usize = 10_000;
/// Stands for an ID that we cannot have sent, since ours start at 1.
pub const NOT_OUR_ID: u64 = 0;

#[derive(Debug, PartialEq)]
pub enum FromServer {
    /// Without an ID, the server could not tell which request it refuses. An
    /// error always has a whole `code` and a text as its `message`.
    Reply {
        id: Option<u64>,
        outcome: Result<Object, Object>,
    },
    /// The ID and the parameters are JSON text.
    Request {
        id: String,
        method: String,
        params: String,
    },
    Notification {
        method: String,
        params: Object,
    },
    /// Text that is no message. With an ID, it seems meant as that request's reply.
    Noise {
        id: Option<u64>,
        words: String,
    },
}

/// A message's fields, as JSON text. One that is `null` counts as absent.
#[derive(Default)]
struct Envelope<'a> {
    version: Option<&'a str>,
    id: Option<&'a str>,
    method: Option<&'a str>,
    params: Option<&'a str>,
    result: Option<&'a str>,
    error: Option<&'a str>,
}

impl FromServer {
    /// Gives at least one item, whatever the bytes are.
    pub fn read(bytes: &[u8]) -> Vec<Self> {
        let text = to_text(bytes);
        let text = text.trim_start_matches('\u{feff}').trim_ascii();
        let mut messages = if is_json(text) {
            messages_of(text)
        } else {
            salvage(text)
        };
        if messages.is_empty() {
            messages.push(Self::Noise {
                id: id_of_broken_reply(text),
                words: shortened(text, MAX_WORDS_CHARS),
            });
        }
        messages
    }
}

/// Those of one message, or of a batch.
fn messages_of(json: &str) -> Vec<FromServer> {
    let batch = items(json).take(MAX_BATCH).chain([json]);
    batch
        .filter_map(|json| Envelope::of(json).into_message())
        .collect()
}

/// Takes what it can of several messages on a line, or of a reply with other output glued to it.
fn salvage(text: &str) -> Vec<FromServer> {
    if !text.contains("jsonrpc") {
        return Vec::new();
    }
    for (start, _) in text.match_indices(['{', '[']).take(MAX_STARTS) {
        let json = without_non_numbers(&text[start..]);
        let mut values = serde_json::Deserializer::from_str(&json).into_iter::<IgnoredAny>();
        let mut messages = Vec::new();
        let mut from = 0;
        while messages.len() < MAX_BATCH && values.next().is_some_and(|value| value.is_ok()) {
            messages.extend(messages_of(&json[from..values.byte_offset()]));
            from = values.byte_offset();
        }
        // After other text, a request is more likely ours, quoted in a log.
        if start > 0 {
            messages.retain(|message| matches!(message, FromServer::Reply { .. }));
        }
        if !messages.is_empty() {
            return messages;
        }
    }
    Vec::new()
}

impl<'a> Envelope<'a> {
    fn of(json: &'a str) -> Self {
        let mut envelope = Self::default();
        for (key, value) in fields(json) {
            let field = match &*key {
                "jsonrpc" => &mut envelope.version,
                "id" => &mut envelope.id,
                "method" => &mut envelope.method,
                "params" => &mut envelope.params,
                "result" => &mut envelope.result,
                "error" => &mut envelope.error,
                _ => continue,
            };
            *field = Some(value).filter(|value| *value != "null");
        }
        envelope
    }

    fn into_message(self) -> Option<FromServer> {
        self.version?;
        let outcome = match (self.result, self.error) {
            (None, None) => return self.into_request(),
            // That is how PHP writes an empty object.
            (Some("[]"), None) => Ok(Object::default()),
            (Some(result), None) => Ok(Object::of_json(result)?),
            (_, Some(error)) => Err(read_error(error)),
        };
        let id = self.id.map(|id| read_id(id).unwrap_or(NOT_OUR_ID));
        Some(FromServer::Reply { id, outcome })
    }

    fn into_request(self) -> Option<FromServer> {
        let method = serde_json::from_str(self.method?).ok()?;
        let params = self.params.filter(|it| it.starts_with('{')).unwrap_or("{}");
        Some(match self.id {
            Some(id) if id.starts_with(['{', '[']) => return None,
            Some(id) => FromServer::Request {
                id: id.into(),
                method,
                params: params.into(),
            },
            None => FromServer::Notification {
                method,
                params: Object::of_json(params)?,
            },
        })
    }
}

/// One of our IDs or progress tokens. Some servers give `7` back as `"7"` or `7.0`.
pub fn read_id(json: &str) -> Option<u64> {
    let digits = json.trim_matches('"');
    digits.strip_suffix(".0").unwrap_or(digits).parse().ok()
}

fn read_error(json: &str) -> Object {
    let mut error = Object::of_json(json).unwrap_or_default();
    if error.read::<i64>("code").is_none() {
        let code = error.text("code").and_then(|code| code.parse().ok());
        error.set("code", code.unwrap_or(ErrorCode::InternalError as i64));
    }
    if error.text("message").is_none() {
        let words = serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
        error.set("message", shortened(&words, MAX_WORDS_CHARS));
    }
    error
}

/// An ID stands before the result, or last of all.
fn id_of_broken_reply(text: &str) -> Option<u64> {
    let payload = [r#""result""#, r#""error""#].map(|key| text.find(key));
    let payload = payload.into_iter().flatten().min();
    let head = &text[..payload.unwrap_or(text.len())];
    // Without the version, it is more likely a line of a log.
    if head.contains(r#""method""#) || !text.contains("jsonrpc") {
        return None;
    }
    let (_, rest) = head.split_once(r#""id""#).or(text.rsplit_once(r#""id""#))?;
    let value = rest.trim_start().strip_prefix(':')?;
    let end = value.find([',', '}'])?;
    read_id(value[..end].trim())
}
