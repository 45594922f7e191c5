//! JSON-RPC on the wire. A message is read once, and its arguments are left as text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
pub(crate) const INVALID_PARAMS: i32 = -32602;
pub(crate) const INTERNAL_ERROR: i32 = -32603;
pub(crate) const RESOURCE_NOT_FOUND: i32 = -32002;
pub(crate) const MISSING_CAPABILITY: i32 = -32021;
pub(crate) const UNSUPPORTED_VERSION: i32 = -32022;

/// A string that is borrowed from the message unless it has escapes.
#[derive(Deserialize)]
pub(crate) struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

#[derive(Deserialize)]
pub(crate) struct Message<'a> {
    #[serde(borrow)]
    jsonrpc: Text<'a>,
    #[serde(default, deserialize_with = "even_null")]
    pub(crate) id: Option<&'a RawValue>,
    pub(crate) method: Option<Text<'a>>,
    #[serde(default, deserialize_with = "null_is_empty")]
    pub(crate) params: Params<'a>,
    pub(crate) result: Option<&'a RawValue>,
    pub(crate) error: Option<&'a RawValue>,
    /// In bytes.
    #[serde(skip)]
    pub(crate) size: usize,
}

/// What can be told of a request whose parameters are wrong, without building its tree.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Text<'a>,
    #[serde(default, deserialize_with = "even_null")]
    id: Option<&'a RawValue>,
    method: Text<'a>,
}

/// The parameters of every method that is served.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Params<'a> {
    #[serde(borrow)]
    pub(crate) name: Option<Text<'a>>,
    pub(crate) uri: Option<Text<'a>>,
    pub(crate) arguments: Option<&'a RawValue>,
    #[serde(rename = "_meta", default, deserialize_with = "null_is_empty")]
    pub(crate) meta: Meta<'a>,
    pub(crate) cursor: Option<Text<'a>>,
    pub(crate) protocol_version: Option<Text<'a>>,
    pub(crate) capabilities: Option<&'a RawValue>,
    pub(crate) level: Option<&'a RawValue>,
    pub(crate) request_id: Option<&'a RawValue>,
    pub(crate) notifications: Option<&'a RawValue>,
    pub(crate) input_responses: Option<&'a RawValue>,
    pub(crate) request_state: Option<Text<'a>>,
}

#[derive(Default, Deserialize)]
pub(crate) struct Meta<'a> {
    #[serde(borrow, rename = "io.modelcontextprotocol/protocolVersion")]
    pub(crate) version: Option<Text<'a>>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub(crate) capabilities: Option<&'a RawValue>,
    #[serde(rename = "io.modelcontextprotocol/logLevel")]
    pub(crate) log_level: Option<&'a RawValue>,
    #[serde(rename = "progressToken")]
    pub(crate) progress_token: Option<&'a RawValue>,
}

fn even_null<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

#[inline(always)]
fn null_is_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Parses a part that was left as text. An absent one is `null`.
pub(crate) fn value(raw: Option<&RawValue>) -> Value {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok())
        .unwrap_or_default()
}

/// Whether it is a string or a number.
pub(crate) fn is_id(id: &RawValue) -> bool {
    id.get()
        .starts_with(|first: char| first == '"' || first == '-' || first.is_ascii_digit())
}

impl<'a> Message<'a> {
    /// Reads a message. A bad one gives the fault to report, and its ID if that can be told.
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, (Option<&'a RawValue>, Fault)> {
        let text = str::from_utf8(bytes)
            .map_err(|_| (None, Fault::new(PARSE_ERROR, "the message is not UTF-8")))?;
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let size = bytes.len();
        let fault = match serde_json::from_str::<Self>(text) {
            Ok(message) if message.is_well_formed() && text.starts_with('{') => {
                return Ok(Self { size, ..message });
            }
            Ok(_) => Fault::new(
                INVALID_REQUEST,
                "expected a JSON-RPC 2.0 object with a method, and a string or a number as its id",
            ),
            Err(error) => match serde_json::from_str(text) {
                Ok(Envelope {
                    jsonrpc,
                    id,
                    method,
                }) if &*jsonrpc == "2.0" && text.starts_with('{') => {
                    if id.is_none() {
                        // A notification gets no reply, however wrong its parameters.
                        let (method, params) = (Some(method), Params::default());
                        return Ok(Self {
                            jsonrpc,
                            id,
                            method,
                            params,
                            result: None,
                            error: None,
                            size,
                        });
                    }
                    Fault::params(format!("invalid params: {error}"))
                }
                _ if let Err(error) = serde_json::from_str::<IgnoredAny>(text) => {
                    let message = format!("the message is not JSON: {error}");
                    return Err((None, Fault::new(PARSE_ERROR, message)));
                }
                _ => Fault::new(
                    INVALID_REQUEST,
                    format!("the message is not a JSON-RPC 2.0 request: {error}"),
                ),
            },
        };
        Err((leading_id(bytes), fault))
    }

    fn is_well_formed(&self) -> bool {
        let is_response = self.result.is_some() || self.error.is_some();
        &*self.jsonrpc == "2.0"
            && if self.method.is_some() {
                self.id.is_none_or(is_id)
            } else {
                is_response
            }
    }
}

/// The ID of a message that may be cut short or wrong further on.
pub(crate) fn leading_id(bytes: &[u8]) -> Option<&RawValue> {
    struct Finder<'a, 'de>(&'a mut Option<&'de RawValue>);

    impl<'de> Visitor<'de> for Finder<'_, 'de> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
            while fields.next_key::<Text>()?.is_some_and(|key| &*key != "id") {
                fields.next_value::<IgnoredAny>()?;
            }
            fields.next_value().map(|id| *self.0 = Some(id))
        }
    }

    let mut id = None;
    let _ = serde_json::Deserializer::from_slice(bytes).deserialize_map(Finder(&mut id));
    id.filter(|id| is_id(id))
}

/// A JSON-RPC error.
pub(crate) struct Fault {
    code: i32,
    message: String,
    data: Option<Box<Value>>,
}

impl Fault {
    pub(crate) fn new(code: i32, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            data: None,
        }
    }

    pub(crate) fn params(message: impl Into<String>) -> Self {
        Self::new(INVALID_PARAMS, message)
    }

    pub(crate) fn with_data(self, data: Value) -> Self {
        Self {
            data: Some(data.into()),
            ..self
        }
    }

    /// `id` is JSON text.
    pub(crate) fn reply(self, id: Option<&str>) -> Reply {
        let mut error = json!({"code": self.code, "message": self.message});
        if let Some(data) = self.data {
            error["data"] = *data;
        }
        let id = id.map(|id| format!("\"id\":{id},")).unwrap_or_default();
        Reply {
            bytes: format!(r#"{{"jsonrpc":"2.0",{id}"error":{error}}}"#).into(),
            fault: Some(self.code),
        }
    }
}

/// One finished message, without a line end.
pub(crate) struct Reply {
    pub(crate) bytes: Vec<u8>,
    #[cfg_attr(
        not(feature = "http"),
        expect(dead_code, reason = "only HTTP has status codes")
    )]
    pub(crate) fault: Option<i32>,
}

pub(crate) fn notification(method: &str, params: &Value) -> Vec<u8> {
    format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params}}}"#).into()
}
