//! One call to a server. A call that may have run is never sent again.

use std::fmt::Display;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use rmcp::RoleClient;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ContentBlock, ServerResult,
};
use rmcp::service::{PeerRequestOptions, RequestHandle, ServiceError};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};
use tokio::sync::Notify;
use toolbind_registry::{Cancellation, Content, Context, Question, Result, ToolResult};

use super::Connection;
use super::handler::Active;
use crate::lock;

const MAX_ROUNDS: usize = 32;

/// Tells the server when its answer is no longer wanted.
struct InFlight<'a> {
    connection: &'a Connection,
    handle: Option<RequestHandle<RoleClient>>,
    is_answered: bool,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let Some(handle) = self.handle.take() else {
            return;
        };
        lock(&self.connection.inbox.calls)
            .remove(&handle.progress_token)
            .inspect(|call| call.ended.cancel());
        if !self.is_answered {
            self.connection.runtime.spawn(handle.cancel(None));
        }
    }
}

impl Connection {
    pub(crate) async fn call(
        &self,
        name: &str,
        arguments: Value,
        context: &Context,
    ) -> Result<ToolResult> {
        let mut params = CallToolRequestParams::new(name.to_owned());
        params.arguments = if let Value::Object(arguments) = arguments {
            Some(arguments)
        } else {
            None
        };
        for _ in 0..MAX_ROUNDS {
            let paused = match self.round(params.clone(), context).await? {
                ServerResult::InputRequiredResult(paused) => json!(paused),
                finished => return self.read_result(finished),
            };
            let mut answers = Map::new();
            for (key, request) in paused["inputRequests"].as_object().into_iter().flatten() {
                if request["method"] != "elicitation/create" {
                    return Err(self
                        .explain(&format!(
                            "asked for {}, which toolbind does not offer",
                            request["method"]
                        ))
                        .into());
                }
                // The prefix keeps a server from answering in the name of policy's own question.
                let question = Question::new(
                    &format!("server_{key}"),
                    "elicitation/create",
                    request["params"].clone(),
                );
                answers.insert(key.clone(), context.request(question).await?);
            }
            params.input_responses = (!answers.is_empty()).then(|| answers.into_iter().collect());
            params.request_state = paused["requestState"].as_str().map(Into::into);
        }
        Err(self
            .explain(&format!(
                "still wanted more input after {MAX_ROUNDS} rounds"
            ))
            .into())
    }

    fn read_result(&self, finished: ServerResult) -> Result<ToolResult> {
        let unreadable = |why: &dyn Display| self.explain(&format!("sent a result that {why}"));
        let mut result = match finished {
            ServerResult::CallToolResult(result) => converted(result)?,
            // rmcp takes any object as some kind of result, which would pass for an empty success.
            other => {
                let mut fields = json!(other);
                if fields
                    .get("content")
                    .or(fields.get("structuredContent"))
                    .is_none()
                {
                    return Err(unreadable(&"has no `content`").into());
                }
                let meta = fields.get_mut("_meta").and_then(Value::as_object_mut);
                let meta = meta.map(std::mem::take).and_then(without_protocol_keys);
                let mut result: ToolResult = serde_json::from_str(&fields.to_string())
                    .map_err(|error| unreadable(&format!("cannot be read: {error}")))?;
                result.meta = meta;
                result
            }
        };
        // A server that is refused somewhere tends to quote the key that it tried.
        if result.is_error {
            let mut failure = json!(result);
            self.peer.all_secrets().redact_all(&mut failure);
            result = serde_json::from_str(&failure.to_string())?;
        }
        Ok(result)
    }

    async fn round(
        &self,
        params: CallToolRequestParams,
        context: &Context,
    ) -> Result<ServerResult> {
        let call = Arc::new(Active {
            context: context.clone(),
            asking: 0.into(),
            carrying: 0.into(),
            answered: Notify::new(),
            ended: Cancellation::default(),
        });
        let exchange = async {
            let request = CallToolRequest::new(params).into();
            let options = PeerRequestOptions::no_options();
            let mut sending = pin!(self.service.send_cancellable_request(request, options));
            // Sent and recorded under one lock: a quick server's progress or question must find the call.
            let handle = poll_fn(|task| {
                let mut calls = lock(&self.inbox.calls);
                sending.as_mut().poll(task).map_ok(|handle| {
                    calls.insert(handle.progress_token.clone(), call.clone());
                    handle
                })
            })
            .await?;
            let mut flight = InFlight {
                connection: self,
                handle: None,
                is_answered: false,
            };
            let answer = (&mut flight.handle.insert(handle).rx).await;
            flight.is_answered = true;
            answer.unwrap_or(Err(ServiceError::TransportClosed))
        };
        let overdue = async {
            loop {
                let timer = {
                    let _runtime = self.runtime.enter();
                    tokio::time::timeout(self.settings.call_time, call.answered.notified())
                };
                if timer.await.is_err() && call.asking.load(SeqCst) == 0 {
                    return;
                }
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = exchange => outcome,
            () = overdue => return Err(self.explain(&format!("did not answer within {:?} (`timeoutMs`)", self.settings.call_time)).into()),
        };
        match outcome {
            Ok(result) => Ok(result),
            Err(ServiceError::McpError(error)) => {
                let refusal = format!(
                    "the server `{}` refused the call: {} ({})",
                    self.peer.name, error.message, error.code.0
                );
                Err(self.peer.all_secrets().redact(&refusal).into())
            }
            Err(error) => {
                // The next call connects again.
                self.inbox.closed.cancel();
                Err(self
                    .peer
                    .diagnose("failed during the call, which may have run", &error)
                    .await
                    .into())
            }
        }
    }
}

fn converted(given: CallToolResult) -> Result<ToolResult> {
    let block = |block| match block {
        ContentBlock::Text(plain) if plain.meta.is_none() && plain.annotations.is_none() => {
            Ok(Content::text(plain.text))
        }
        // By way of text, since a `Value` would widen rmcp's `f32` and change a priority.
        other => serde_json::from_str(&serde_json::to_string(&other)?),
    };
    let content: serde_json::Result<Vec<_>> = given.content.into_iter().map(block).collect();
    let mut result = ToolResult::new(content?);
    let structured = given.structured_content.filter(|json| !json.is_null());
    result.structured_content = structured.as_ref().map(to_raw_value).transpose()?;
    result.is_error = given.is_error == Some(true);
    result.meta = given.meta.and_then(|meta| without_protocol_keys(meta.0));
    Ok(result)
}

/// Drops the `_meta` keys that describe the hop, such as the server's own name.
fn without_protocol_keys(mut meta: Map<String, Value>) -> Option<Box<RawValue>> {
    meta.retain(|key, _| !key.starts_with("io.modelcontextprotocol/"));
    (!meta.is_empty()).then(|| to_raw_value(&meta).ok())?
}
