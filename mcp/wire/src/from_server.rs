//! Reads what a server sends: a line, a body or an event. Fields that we do not
//! use are not judged.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use toolbind_registry::json::Object;
use toolbind_registry::text::shortened;

use crate::error::ErrorCode;
use crate::mend::{to_text, without_non_numbers};

const MAX_WORDS_CHARS: usize = 2000;
/// How many of a line's braces are tried as the start of a message.
const MAX_STARTS: usize = 16;
/// Our IDs start at 1.
const NOT_OUR_ID: u64 = 0;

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

/// `R` is the type of a result. As an `Object` it is read in the same pass.
#[derive(Deserialize)]
#[serde(bound = "R: Deserialize<'de>")]
struct Envelope<'a, R> {
    #[serde(rename = "jsonrpc")]
    _version: IgnoredAny,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: Option<String>,
    params: Option<&'a RawValue>,
    result: Option<R>,
    error: Option<&'a RawValue>,
}

impl FromServer {
    /// Gives at least one item, whatever the bytes are.
    pub fn read(bytes: &[u8]) -> Vec<Self> {
        let text = to_text(bytes);
        let text = text.trim_start_matches('\u{feff}').trim_ascii();
        if text.starts_with('{')
            && let Ok(envelope) = serde_json::from_str::<Envelope<Object>>(text)
            && let Some(message) = envelope.into_message()
        {
            return vec![message];
        }
        let mut messages = read_generously(text);
        if messages.is_empty() {
            messages.push(Self::Noise {
                id: id_of_broken_reply(text),
                words: shortened(text, MAX_WORDS_CHARS),
            });
        }
        messages
    }
}

/// A batch, several messages on a line, or a reply with other output glued to it.
fn read_generously(text: &str) -> Vec<FromServer> {
    if !text.contains("jsonrpc") {
        return Vec::new();
    }
    if text.starts_with('[')
        && let Ok(batch) = serde_json::from_str::<Vec<Envelope<_>>>(&without_non_numbers(text))
    {
        return batch.into_iter().filter_map(from_odd).collect();
    }
    for (start, _) in text.match_indices('{').take(MAX_STARTS) {
        let json = without_non_numbers(&text[start..]);
        let envelopes = serde_json::Deserializer::from_str(&json).into_iter();
        let mut messages: Vec<_> = envelopes
            .map_while(Result::ok)
            .filter_map(from_odd)
            .collect();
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

fn from_odd(envelope: Envelope<&RawValue>) -> Option<FromServer> {
    let result = envelope.result.and_then(|json| match json.get() {
        // That is how PHP writes an empty object.
        "[]" => Some(Object::default()),
        other => Object::parse(other),
    });
    let envelope = Envelope {
        result,
        _version: IgnoredAny,
        id: envelope.id,
        method: envelope.method,
        params: envelope.params,
        error: envelope.error,
    };
    envelope.into_message()
}

impl Envelope<'_, Object> {
    fn into_message(self) -> Option<FromServer> {
        let id = self.id.map(RawValue::get);
        let outcome = match (self.result, self.error) {
            (None, None) => return call_or_notice(id, self.method?, self.params),
            (Some(result), None) => Ok(result),
            (_, Some(error)) => Err(read_error(error.get())),
        };
        let id = id.map(|id| read_id(id).unwrap_or(NOT_OUR_ID));
        Some(FromServer::Reply { id, outcome })
    }
}

fn call_or_notice(
    id: Option<&str>,
    method: String,
    params: Option<&RawValue>,
) -> Option<FromServer> {
    let params = params.map(RawValue::get).filter(|it| it.starts_with('{'));
    let params = params.unwrap_or("{}");
    Some(match id {
        Some(id) if id.starts_with(['{', '[']) => return None,
        Some(id) => FromServer::Request {
            id: id.into(),
            method,
            params: params.into(),
        },
        None => FromServer::Notification {
            method,
            params: Object::parse(params)?,
        },
    })
}

/// One of our IDs or progress tokens. Some servers give `7` back as `"7"` or `7.0`.
pub fn read_id(json: &str) -> Option<u64> {
    let digits = json.trim_matches('"');
    digits.strip_suffix(".0").unwrap_or(digits).parse().ok()
}

fn read_error(json: &str) -> Object {
    let mut error = Object::parse(json).unwrap_or_default();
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
    if head.contains(r#""method""#) || (payload.is_none() && !head.contains("jsonrpc")) {
        return None;
    }
    let (_, rest) = head.split_once(r#""id""#).or(text.rsplit_once(r#""id""#))?;
    let value = rest.trim_start().strip_prefix(':')?;
    let end = value.find([',', '}'])?;
    read_id(value[..end].trim())
}
