//! A resource that a program serves beside its skills.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use toolbind_registry::{BoxFuture, Context, Result};

use crate::completion::{Completer, Typing, completer};

/// The values of a template's `{variables}`, by name.
type Values = BTreeMap<String, String>;
type Handler = Arc<dyn Fn(Values, Context) -> BoxFuture<'static, Result<Vec<u8>>> + Send + Sync>;

/// A resource or, with `{variables}` in its URI, a template for many. Give it
/// to [`Server::resource`](crate::Server::resource).
///
/// ```
/// use toolbind::server::Resource;
///
/// let resource = Resource::new("notes://{title}", "A note.", "text/plain", async |values, _| {
///     Ok(format!("The note {} is empty.", values["title"]).into())
/// });
/// ```
pub struct Resource {
    pub(crate) uri: String,
    description: String,
    pub(crate) mime_type: String,
    pub(crate) read: Handler,
    pub(crate) complete: Option<Completer>,
}

impl Resource {
    /// Makes a resource. A variable's value is percent-decoded, and never holds a `/`.
    pub fn new<F>(
        uri: &str,
        description: &str,
        mime_type: &str,
        read: impl Fn(Values, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Vec<u8>>> + Send + 'static,
    {
        Self {
            uri: uri.into(),
            description: description.into(),
            mime_type: mime_type.into(),
            read: Arc::new(move |values, context| Box::pin(read(values, context))),
            complete: None,
        }
    }

    /// Suggests values for a template's variable while the user types it.
    #[must_use]
    pub fn with_completion<F>(
        mut self,
        complete: impl Fn(Typing, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Vec<String>>> + Send + 'static,
    {
        self.complete = Some(completer(complete));
        self
    }

    pub(crate) fn is_template(&self) -> bool {
        self.uri.contains('{')
    }

    pub(crate) fn definition(&self) -> Value {
        let uri_key = if self.is_template() {
            "uriTemplate"
        } else {
            "uri"
        };
        json!({
            uri_key: self.uri,
            "name": self.uri,
            "description": self.description,
            "mimeType": self.mime_type,
        })
    }

    /// The values of the variables, if a client's URI means this resource.
    pub(crate) fn matches(&self, uri: &str) -> Option<Values> {
        let mut pieces = self.uri.split('{');
        let mut rest = strip_literal(uri, pieces.next()?)?;
        let mut values = Values::new();
        for piece in pieces {
            let (name, literal) = piece.split_once('}')?;
            let (encoded, after) = split_at_literal(rest, literal)?;
            let value = percent_decode_str(encoded).decode_utf8().ok()?;
            // Checked after decoding, since a handler may use the value in a path.
            if value.is_empty() || value.contains('/') {
                return None;
            }
            values.insert(name.into(), value.into());
            rest = after;
        }
        rest.is_empty().then_some(values)
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Resource").field(&self.uri).finish()
    }
}

/// The text before the first place where the literal stands, and the text
/// after it. An empty literal stands at the end.
fn split_at_literal<'a>(uri: &'a str, literal: &str) -> Option<(&'a str, &'a str)> {
    if literal.is_empty() {
        return Some((uri, ""));
    }
    uri.char_indices()
        .find_map(|(at, _)| Some((&uri[..at], strip_literal(&uri[at..], literal)?)))
}

/// Takes a template's literal text off a URI. A client may have encoded the
/// characters that a URI cannot hold, such as blanks and accents.
fn strip_literal<'a>(mut uri: &'a str, literal: &str) -> Option<&'a str> {
    for character in literal.chars() {
        if let Some(rest) = uri.strip_prefix(character) {
            uri = rest;
            continue;
        }
        let (encoded, rest) = uri.split_at_checked("%XX".len() * character.len_utf8())?;
        let decoded = percent_decode_str(encoded).decode_utf8().ok()?;
        if character.is_ascii_graphic() || !decoded.chars().eq([character]) {
            return None;
        }
        uri = rest;
    }
    Some(uri)
}
