//! `_meta`. Some of its keys describe one hop, and the others are for the far end.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use toolbind_registry::json::{Object, fields};

pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
pub const PROGRESS_TOKEN: &str = "progressToken";
/// In a gateway's list of tools: its own ID, and those of the gateways behind it.
pub const GATEWAYS: &str = "toolbind/gateways";

/// More would only be there to take time.
const MAX_PASSED_ON: usize = 256;

/// A string that is borrowed from the message unless it has escapes.
#[derive(Debug, Deserialize)]
pub struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// That of a client's request.
#[derive(Debug, Default)]
pub struct Meta<'a> {
    /// Only a stateless request has this.
    pub version: Option<Text<'a>>,
    pub capabilities: Option<&'a RawValue>,
    pub client: Option<&'a RawValue>,
    pub log_level: Option<&'a RawValue>,
    pub progress_token: Option<&'a RawValue>,
    for_far_end: Vec<(Text<'a>, &'a RawValue)>,
}

impl Meta<'_> {
    /// What a gateway passes on, such as `traceparent`.
    pub fn for_far_end(&self) -> Object {
        let mut object = Object::default();
        for (key, value) in &self.for_far_end {
            object.set_json(key, value.get());
        }
        object
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Meta<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Meta<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(key) = fields.next_key::<Text>()? {
            match &*key {
                VERSION => self.version = fields.next_value()?,
                CAPABILITIES => self.capabilities = fields.next_value()?,
                LOG_LEVEL => self.log_level = fields.next_value()?,
                PROGRESS_TOKEN => self.progress_token = fields.next_value()?,
                CLIENT_INFO => self.client = fields.next_value()?,
                _ if self.for_far_end.len() == MAX_PASSED_ON => {
                    let message = format!("`_meta` has over {MAX_PASSED_ON} keys");
                    return Err(serde::de::Error::custom(message));
                }
                _ => self.for_far_end.push((key, fields.next_value()?)),
            }
        }
        Ok(self)
    }
}

/// Takes out of a server's result or notification what describes only its hop to us.
pub fn strip_hop(message: &mut Object) {
    message.remove("resultType");
    let Some(written) = message.get("_meta") else {
        return;
    };
    let mut kept = Object::default();
    let mut has_hop_keys = false;
    for (key, json) in fields(written).take(MAX_PASSED_ON) {
        if key == SERVER_INFO || key == SUBSCRIPTION {
            has_hop_keys = true;
        } else {
            kept.set_json(&key, json);
        }
    }
    if has_hop_keys && kept.is_empty() {
        message.remove("_meta");
    } else if has_hop_keys {
        message.set_object("_meta", &kept);
    }
}
