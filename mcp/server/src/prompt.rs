//! A prompt that a program serves beside its skills.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde_json::{Value, json};
use toolbind_registry::{BoxFuture, Content, Context, Result};

use crate::completion::{Completer, Typing, completer};

/// The values of a prompt's arguments, by name.
type Values = BTreeMap<String, String>;
type Handler =
    Arc<dyn Fn(Values, Context) -> BoxFuture<'static, Result<Vec<Content>>> + Send + Sync>;

/// A prompt that a user can pick in their client. Give it to
/// [`Server::prompt`](crate::Server::prompt).
///
/// ```
/// use toolbind::{Content, server::Prompt};
///
/// let prompt = Prompt::new("shorten", "Shorten a text.", &["text"], async |values, _context| {
///     Ok(vec![Content::text(format!("Halve this: {}", values["text"]))])
/// });
/// ```
pub struct Prompt {
    pub(crate) name: String,
    description: String,
    pub(crate) arguments: Vec<String>,
    pub(crate) get: Handler,
    pub(crate) complete: Option<Completer>,
}

impl Prompt {
    /// Makes a prompt with these required arguments. Each block becomes a
    /// message from the user.
    pub fn new<F>(
        name: &str,
        description: &str,
        arguments: &[&str],
        get: impl Fn(Values, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Vec<Content>>> + Send + 'static,
    {
        Self {
            name: name.into(),
            description: description.into(),
            arguments: arguments.iter().map(ToString::to_string).collect(),
            get: Arc::new(move |values, context| Box::pin(get(values, context))),
            complete: None,
        }
    }

    /// Suggests values for an argument while the user types it.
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

    pub(crate) fn definition(&self) -> Value {
        let names = self.arguments.iter();
        let arguments: Value = names
            .map(|name| json!({"name": name, "required": true}))
            .collect();
        json!({"name": self.name, "description": self.description, "arguments": arguments})
    }
}

impl fmt::Debug for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Prompt").field(&self.name).finish()
    }
}
