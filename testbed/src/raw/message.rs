//! A JSON-RPC message, as it was written.

use std::collections::BTreeMap;
use std::io::BufRead;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// The revision of the stateless protocol.
pub(super) const STATELESS: &str = "2026-07-28";

/// A message that a puppet or a client got.
#[derive(Clone, Debug)]
pub struct Message {
    /// The message itself.
    pub text: String,
    /// Is null in a notification.
    pub id: Value,
    /// Is `answer` for a response. An HTTP request without a body has its verb here.
    pub method: String,
}

impl Message {
    pub(super) fn new(text: String) -> Self {
        let members = members(&text);
        let member = |name: &str| members.get(name)?.get().parse::<Value>().ok();
        let id = member("id").unwrap_or_default();
        let method = member("method").unwrap_or_default();
        let method = method.as_str().unwrap_or("answer").into();
        Self { text, id, method }
    }

    /// The value at a JSON pointer, or null.
    #[track_caller]
    pub fn at(&self, pointer: &str) -> Value {
        let json: Value = self.text.parse().expect(&self.text);
        json.pointer(pointer).cloned().unwrap_or_default()
    }

    /// Whether this is an error, or a result that is marked as one.
    pub fn has_failed(&self) -> bool {
        !self.at("/error").is_null() || self.at("/result/isError") == true
    }

    /// The first text of a call that must have succeeded.
    #[track_caller]
    pub fn said(&self) -> String {
        assert!(!self.has_failed(), "{}", self.text);
        let text = self.at("/result/content/0/text");
        text.as_str().expect(&self.text).into()
    }

    /// The whole answer to a request that must have failed.
    #[track_caller]
    pub fn failure(&self) -> &str {
        assert!(self.has_failed(), "{}", self.text);
        &self.text
    }
}

/// The members of an object, each as it was written. Any other text has none.
fn members(object: &str) -> BTreeMap<String, Box<RawValue>> {
    serde_json::from_str(object).unwrap_or_default()
}

/// Gives an object a member, and leaves the values of the others as they were written.
pub(super) fn with_member(object: &str, name: &str, value: &Value) -> String {
    let mut members = members(object);
    members.insert(name.into(), to_raw_value(value).unwrap());
    serde_json::to_string(&members).unwrap()
}

/// The first line and the headers of an HTTP request or response.
#[derive(Clone, Debug, Default)]
pub(super) struct Head(Vec<String>);

impl Head {
    pub(super) fn read(reader: &mut impl BufRead) -> Self {
        let lines = reader.lines().map_while(Result::ok);
        Self(lines.take_while(|line| !line.is_empty()).collect())
    }

    /// A word of the first line.
    pub(super) fn word(&self, index: usize) -> Option<&str> {
        self.0.first()?.split(' ').nth(index)
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.0.iter().filter_map(|line| line.split_once(':'));
        let (_, value) = headers.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value.trim())
    }
}
