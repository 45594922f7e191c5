//! Prompts and resources that a program serves beside its skills.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use toolbind_registry::{BoxFuture, Content, Context, Result};

/// The values of a prompt's arguments, or of a template's `{variables}`.
type Values = BTreeMap<String, String>;
type Handler<T> = Arc<dyn Fn(Values, Context) -> BoxFuture<'static, Result<T>> + Send + Sync>;

/// A prompt that a user can pick in their client.
pub struct Prompt {
    pub(crate) name: String,
    description: String,
    pub(crate) arguments: Vec<String>,
    pub(crate) get: Handler<Vec<Content>>,
}

impl Prompt {
    /// Makes a prompt with these required arguments. Each block becomes a message from the user.
    pub fn new<F>(
        name: &str,
        description: &str,
        arguments: &[&str],
        get: impl Fn(Values, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Vec<Content>>> + Send + 'static,
    {
        let arguments = arguments.iter().map(|name| (*name).into()).collect();
        Self {
            name: name.into(),
            description: description.into(),
            arguments,
            get: Arc::new(move |values, context| Box::pin(get(values, context))),
        }
    }

    pub(crate) fn definition(&self) -> Value {
        let arguments: Value = self
            .arguments
            .iter()
            .map(|name| json!({"name": name, "required": true}))
            .collect();
        json!({"name": self.name, "description": self.description, "arguments": arguments})
    }
}

/// A resource, or with `{variables}` in its URI, a template for many.
pub struct Resource {
    uri: String,
    description: String,
    pub(crate) mime_type: String,
    pub(crate) read: Handler<Vec<u8>>,
}

impl Resource {
    /// Makes a resource. A variable matches any text without a `/`.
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
        }
    }

    pub(crate) fn is_template(&self) -> bool {
        self.uri.contains('{')
    }

    pub(crate) fn definition(&self) -> Value {
        let key = if self.is_template() {
            "uriTemplate"
        } else {
            "uri"
        };
        json!({key: self.uri, "name": self.uri, "description": self.description, "mimeType": self.mime_type})
    }

    pub(crate) fn matches(&self, uri: &str) -> Option<Values> {
        let mut pieces = self.uri.split('{');
        let mut rest = uri.strip_prefix(pieces.next()?)?;
        let mut values = Values::new();
        for piece in pieces {
            let (name, literal) = piece.split_once('}')?;
            let (value, after) = if literal.is_empty() {
                (rest, "")
            } else {
                rest.split_once(literal)?
            };
            values.insert(
                name.into(),
                Some(value)
                    .filter(|value| !value.is_empty() && !value.contains('/'))?
                    .into(),
            );
            rest = after;
        }
        rest.is_empty().then_some(values)
    }
}

/// The result of `resources/read`.
pub(crate) fn contents(uri: &str, mime_type: &str, bytes: &[u8]) -> Value {
    json!({"contents": [json!(Content::resource(uri, mime_type, bytes))["resource"].take()]})
}

/// The result of `prompts/get`.
pub(crate) fn messages(blocks: Vec<Content>) -> Value {
    json!({"messages": blocks.iter().map(|block| json!({"role": "user", "content": block})).collect::<Value>()})
}
