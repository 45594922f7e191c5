//! Reads a client's message once, and leaves its arguments as text.

use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{ErrorCode, RpcError};
use crate::meta::{Meta, Text};

/// A request, a notification or a response.
#[derive(Debug, Deserialize)]
pub struct Message<'a> {
    #[serde(borrow)]
    jsonrpc: Text<'a>,
    #[serde(default, deserialize_with = "keep_null")]
    pub id: Option<&'a RawValue>,
    pub method: Option<Text<'a>>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub params: Params<'a>,
    pub result: Option<&'a RawValue>,
    pub error: Option<&'a RawValue>,
    /// In bytes.
    #[serde(skip)]
    pub size: usize,
}

/// A message without its parameters, for when those are wrong.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Text<'a>,
    #[serde(default, deserialize_with = "keep_null")]
    id: Option<&'a RawValue>,
    method: Text<'a>,
}

/// The parameters of every method that is served.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Params<'a> {
    #[serde(borrow)]
    pub name: Option<Text<'a>>,
    pub uri: Option<Text<'a>>,
    pub arguments: Option<&'a RawValue>,
    #[serde(
        borrow,
        rename = "_meta",
        default,
        deserialize_with = "null_as_default"
    )]
    pub meta: Meta<'a>,
    pub cursor: Option<Text<'a>>,
    pub protocol_version: Option<Text<'a>>,
    pub capabilities: Option<&'a RawValue>,
    pub client_info: Option<&'a RawValue>,
    pub level: Option<&'a RawValue>,
    pub request_id: Option<&'a RawValue>,
    pub notifications: Option<&'a RawValue>,
    pub input_responses: Option<&'a RawValue>,
    pub request_state: Option<Text<'a>>,
    #[serde(rename = "ref")]
    pub reference: Option<&'a RawValue>,
    pub argument: Option<&'a RawValue>,
    pub context: Option<&'a RawValue>,
}

impl Params<'_> {
    pub fn required_name(&self) -> Result<&str, RpcError> {
        self.name
            .as_deref()
            .ok_or_else(|| RpcError::missing_param("name"))
    }

    pub fn required_uri(&self) -> Result<&str, RpcError> {
        self.uri
            .as_deref()
            .ok_or_else(|| RpcError::missing_param("uri"))
    }
}

/// serde would read `"id": null` as no ID, and so as a notification.
fn keep_null<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

#[inline(always)]
fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Parses a part that was left as text. An absent one is `null`.
pub fn to_value(raw: Option<&RawValue>) -> Value {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok())
        .unwrap_or_default()
}

/// Whether it is a string or a number.
pub fn is_id(id: &RawValue) -> bool {
    id.get()
        .starts_with(|first: char| first == '"' || first == '-' || first.is_ascii_digit())
}

/// A message that could not be read.
#[derive(Debug)]
pub struct Unreadable<'a> {
    /// Its ID, if that could be told.
    pub id: Option<&'a RawValue>,
    pub error: RpcError,
}

impl<'a> Unreadable<'a> {
    pub fn new(bytes: &'a [u8], error: RpcError) -> Self {
        Self {
            id: leading_id(bytes),
            error,
        }
    }

    fn not_json(message: impl fmt::Display) -> Self {
        Self {
            id: None,
            error: RpcError::new(ErrorCode::ParseError, message),
        }
    }
}

impl<'a> Message<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Unreadable<'a>> {
        let Ok(text) = str::from_utf8(bytes) else {
            return Err(Unreadable::not_json("the message is not UTF-8"));
        };
        let text = text.trim_start_matches('\u{feff}').trim_start();
        // serde would also read a struct from an array, by position.
        let is_object = text.starts_with('{');
        match serde_json::from_str::<Self>(text) {
            Ok(mut message) if is_object && message.is_well_formed() => {
                message.size = bytes.len();
                Ok(message)
            }
            Ok(_) => {
                let message = "expected a JSON-RPC 2.0 object with a method, \
                               and a string or a number as its id";
                Err(Unreadable::new(bytes, RpcError::invalid_request(message)))
            }
            Err(error) => Self::explain(bytes, text, &error),
        }
    }

    /// Finds out whether the parameters are wrong, or the envelope, or the JSON.
    fn explain(
        bytes: &'a [u8],
        text: &'a str,
        error: &serde_json::Error,
    ) -> Result<Self, Unreadable<'a>> {
        if let Ok(envelope) = serde_json::from_str::<Envelope>(text)
            && text.starts_with('{')
            && &*envelope.jsonrpc == "2.0"
        {
            if envelope.id.is_some() {
                let error = RpcError::invalid_params(format!("invalid params: {error}"));
                return Err(Unreadable::new(bytes, error));
            }
            // A notification gets no reply, however wrong its parameters.
            return Ok(Self {
                jsonrpc: envelope.jsonrpc,
                id: None,
                method: Some(envelope.method),
                params: Params::default(),
                result: None,
                error: None,
                size: bytes.len(),
            });
        }
        if let Err(error) = serde_json::from_str::<IgnoredAny>(text) {
            return Err(Unreadable::not_json(format!(
                "the message is not JSON: {error}"
            )));
        }
        let message = format!("the message is not a JSON-RPC 2.0 request: {error}");
        Err(Unreadable::new(bytes, RpcError::invalid_request(message)))
    }

    fn is_well_formed(&self) -> bool {
        if &*self.jsonrpc != "2.0" {
            return false;
        }
        match self.method {
            Some(_) => self.id.is_none_or(is_id),
            None => self.result.is_some() || self.error.is_some(),
        }
    }
}

/// The ID of a message that may be cut short, or wrong further on.
fn leading_id(bytes: &[u8]) -> Option<&RawValue> {
    let mut id = None;
    // The parser fails after the ID in any case, since the finder stops there.
    let _ = serde_json::Deserializer::from_slice(bytes).deserialize_map(IdFinder(&mut id));
    id.filter(|id| is_id(id))
}

struct IdFinder<'a, 'de>(&'a mut Option<&'de RawValue>);

impl<'de> Visitor<'de> for IdFinder<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<Text>()? {
            if &*key == "id" {
                *self.0 = Some(fields.next_value()?);
                break;
            }
            fields.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
