//! What a caller is given of a server's result, or of its failure.

use toolbind_registry::json::Object;
use toolbind_registry::text::{quoted, shortened};
use toolbind_registry::{Content, Context, FailureKind, RelayError};
use toolbind_wire::{ErrorCode, meta};

use super::live::Connection;
use crate::transports::Failure;

const MAX_SHOWN_CHARS: usize = 2000;

impl Connection {
    /// A result goes on as it is, unless no client could use it so.
    pub(super) fn finish(
        &self,
        method: &str,
        mut result: Object,
        context: &Context,
    ) -> Result<Object, RelayError> {
        meta::strip_hop(&mut result);
        if method != "tools/call" {
            return Ok(result);
        }
        match result.get("content") {
            Some(content) if content.starts_with('[') => {}
            Some(_) => {
                let shown = self.link.explainer.redacted(result).to_string();
                let shown = shortened(&shown, MAX_SHOWN_CHARS);
                let what = format!("sent a result that cannot be read: {shown}");
                return Err(self.failure(&what, context));
            }
            None => result.set("content", content_of_payload(&result)),
        }
        if result.get("isError") != Some("true") {
            return Ok(result);
        }
        let explainer = &self.link.explainer;
        let content = result.get("content").unwrap_or_default();
        if let Some(advice) = explainer.advice_on_withheld(content) {
            let blocks = content.trim_end().strip_suffix(']').unwrap_or_default();
            let advice = serde_json::to_string(&Content::text(advice)).unwrap_or_default();
            result.set_json("content", &format!("{blocks},{advice}]"));
        }
        // A server that is refused somewhere tends to quote the key that it tried.
        Ok(explainer.redacted(result))
    }

    pub(super) async fn explain_failure(&self, failure: Failure, context: &Context) -> RelayError {
        let explainer = &self.link.explainer;
        // These two would be read as being about the caller's own request.
        let is_about_hop = |error: &&Object| {
            let codes = [ErrorCode::HeaderMismatch, ErrorCode::UnsupportedVersion];
            codes.iter().any(|code| code.is_that_of(error))
        };
        if let Some(error) = failure.refusal().filter(|error| !is_about_hop(error)) {
            let error = explainer.redacted(error.clone());
            let words = Failure::Refused(error.clone());
            let summary = format!(
                "the server {} refused the call: {words}",
                quoted(&explainer.server)
            );
            return RelayError::Refused { error, summary };
        }
        // The tool's schema may have changed.
        if failure.refusal().is_some() {
            self.link.lists_changed.notify_one();
        }
        let explained = match &failure {
            Failure::TimedOut(time) => {
                let what = format!("did not answer within {time:?} (`timeoutMs`)");
                return explainer
                    .explain(&what)
                    .for_caller(FailureKind::TimedOut, context)
                    .into();
            }
            Failure::Unreachable(_) => explainer.diagnose("cannot be reached", &failure).await,
            _ if failure.status().is_some_and(|status| status < 500)
                || failure.refusal().is_some() =>
            {
                explainer.diagnose("refused the call", &failure).await
            }
            _ => {
                let what = "failed during the call, which may have run";
                explainer.diagnose(what, &failure).await
            }
        };
        explained.for_caller(FailureKind::Failed, context).into()
    }
}

/// Shows a model whatever a result has in place of content.
fn content_of_payload(result: &Object) -> Vec<Content> {
    let mut payload = Object::default();
    for (key, value) in result.fields() {
        if !matches!(key, "content" | "structuredContent" | "isError" | "_meta") {
            payload.set_json(key, value);
        }
    }
    if payload.is_empty() {
        return Vec::new();
    }
    vec![Content::text(payload.to_string())]
}
