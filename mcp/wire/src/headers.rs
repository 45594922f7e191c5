//! MCP's HTTP headers. The stateless revision repeats parts of the body in them.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use toolbind_registry::schema::{children, properties, types};

pub const VERSION: &str = "mcp-protocol-version";
pub const SESSION: &str = "mcp-session-id";
pub const METHOD: &str = "mcp-method";
pub const NAME: &str = "mcp-name";

const MARK: &str = "x-mcp-header";
const BASE64_START: &str = "=?base64?";
const BASE64_END: &str = "?=";

/// An argument that a tool's schema wants repeated in a header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeaderArgument {
    /// The header's whole name, in lowercase.
    pub header: String,
    /// Where the argument stands, as a JSON pointer.
    pub pointer: String,
}

/// The marked properties, at any depth.
pub fn header_arguments(schema: &Value) -> Vec<HeaderArgument> {
    let marked = marked_properties(schema, "").into_iter();
    marked.map(|(argument, _)| argument).collect()
}

fn marked_properties<'a>(schema: &'a Value, pointer: &str) -> Vec<(HeaderArgument, &'a Value)> {
    let mut marked = Vec::new();
    for (name, property) in properties(schema) {
        let pointer = format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"));
        marked.extend(marked_properties(property, &pointer));
        if let Some(header) = property[MARK].as_str() {
            let header = format!("mcp-param-{}", header.to_lowercase());
            marked.push((HeaderArgument { header, pointer }, property));
        }
    }
    marked
}

/// Why a client must not use a tool with this schema, if that is so.
pub fn flaw_of_marks(schema: &Value) -> Option<&'static str> {
    let marked = marked_properties(schema, "");
    if count_marks(&mut schema.clone()) != marked.len() {
        return Some("is no text, or is not on a plain property");
    }
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    let mut names = std::collections::BTreeSet::new();
    for (argument, property) in marked {
        let name = property[MARK].as_str().unwrap_or_default();
        if name.is_empty() || !name.bytes().all(is_token) {
            return Some("is no name for a header");
        }
        if !names.insert(argument.header) {
            return Some("is used twice");
        }
        // `null` is fine beside another type, since it only leaves the header out.
        let kinds = Vec::from_iter(types(property));
        let is_allowed = |kind: &&str| matches!(*kind, "string" | "integer" | "boolean" | "null");
        if kinds == ["null"] || !kinds.iter().all(is_allowed) {
            return Some("is not on a string, an integer or a boolean");
        }
    }
    None
}

fn count_marks(schema: &mut Value) -> usize {
    let Value::Object(keywords) = schema else {
        return 0;
    };
    let own = usize::from(keywords.contains_key(MARK));
    let below = children(keywords).into_iter();
    own + below.map(|(_, it)| count_marks(it)).sum::<usize>()
}

/// A value that a header cannot hold travels as `=?base64?…?=`.
pub fn encode(value: &str) -> Cow<'_, str> {
    let is_plain = value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && value == value.trim()
        && !(value.starts_with(BASE64_START) && value.ends_with(BASE64_END));
    if is_plain {
        return value.into();
    }
    format!(
        "{BASE64_START}{}{BASE64_END}",
        BASE64_STANDARD.encode(value)
    )
    .into()
}

pub fn decode(header: &str) -> Option<Cow<'_, str>> {
    let text = header.trim();
    let encoded = text.strip_prefix(BASE64_START);
    let Some(encoded) = encoded.and_then(|rest| rest.strip_suffix(BASE64_END)) else {
        return Some(text.into());
    };
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    String::from_utf8(bytes).ok().map(Cow::Owned)
}
