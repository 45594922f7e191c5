//! Suggestions for an argument of a prompt, or for a variable of a template.

use std::collections::BTreeMap;
use std::sync::Arc;

use toolbind_registry::{BoxFuture, Context, Result};

/// What a user is typing, for [`Prompt::with_completion`](crate::Prompt::with_completion)
/// and [`Resource::with_completion`](crate::Resource::with_completion).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Typing {
    /// The argument's name.
    pub argument: String,
    /// What has been typed of it.
    pub typed: String,
    /// The other arguments that are filled in already.
    pub others: BTreeMap<String, String>,
}

pub(crate) type Completer =
    Arc<dyn Fn(Typing, Context) -> BoxFuture<'static, Result<Vec<String>>> + Send + Sync>;

pub(crate) fn completer<F>(
    complete: impl Fn(Typing, Context) -> F + Send + Sync + 'static,
) -> Completer
where
    F: Future<Output = Result<Vec<String>>> + Send + 'static,
{
    Arc::new(move |typing, context| Box::pin(complete(typing, context)))
}
