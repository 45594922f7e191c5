//! One call to a server. A call that may have run is never sent again.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ContentBlock, ServerResult,
};
use rmcp::service::{PeerRequestOptions, RequestHandle, ServiceError};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};
use toolbind_registry::{
    Content, Context, FailureKind, Question, Result, ToolError, ToolResult, lock,
};

use super::handler::ActiveCall;
use super::live::Connection;

const MAX_ROUNDS: usize = 32;

/// Tells the server when its answer is no longer wanted.
struct InFlight<'a> {
    connection: &'a Connection,
    /// `None` only while it is dropped.
    handle: Option<RequestHandle<RoleClient>>,
    is_answered: bool,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let Some(handle) = self.handle.take() else {
            return;
        };
        let inbox = &self.connection.inbox;
        // Held, so that a question finds the call in flight or else abandoned.
        let mut calls = lock(&inbox.calls);
        if let Some(call) = calls.remove(&handle.progress_token) {
            if !self.is_answered {
                lock(&inbox.abandoned).add(call.person.clone());
            }
            call.ended.raise();
        }
        drop(calls);
        if !self.is_answered {
            self.connection.runtime.spawn(handle.cancel(None));
        }
    }
}

impl Connection {
    /// A stateless server asks its questions by pausing, so this may take several rounds.
    pub(crate) async fn call(
        &self,
        name: &str,
        arguments: Value,
        context: &Context,
    ) -> Result<ToolResult> {
        let mut params = CallToolRequestParams::new(name.to_owned());
        if let Value::Object(arguments) = arguments {
            params.arguments = Some(arguments);
        }
        for _ in 0..MAX_ROUNDS {
            let paused = match self.round(params.clone(), context).await? {
                ServerResult::InputRequiredResult(paused) => json!(paused),
                finished => return self.read_result(finished, context),
            };
            let answers = self.ask(&paused["inputRequests"], context).await?;
            params.input_responses = (!answers.is_empty()).then(|| answers.into_iter().collect());
            params.request_state = paused["requestState"].as_str().map(Into::into);
        }
        Err(self.failure(
            &format!("still wanted more input after {MAX_ROUNDS} rounds"),
            context,
        ))
    }

    async fn ask(&self, requests: &Value, context: &Context) -> Result<Map<String, Value>> {
        let mut answers = Map::new();
        for (key, request) in requests.as_object().into_iter().flatten() {
            let method = &request["method"];
            if method != Question::ELICITATION {
                return Err(self.failure(
                    &format!("asked for {method}, which toolbind does not offer"),
                    context,
                ));
            }
            // The prefix keeps a server from posing as policy's own question.
            let own_key = format!("server_{key}");
            let question =
                Question::new(&own_key, Question::ELICITATION, request["params"].clone());
            answers.insert(key.clone(), context.request(question).await?);
        }
        Ok(answers)
    }

    fn failure(&self, what: &str, context: &Context) -> ToolError {
        self.explain(what).for_caller(FailureKind::Failed, context)
    }

    fn read_result(&self, finished: ServerResult, context: &Context) -> Result<ToolResult> {
        let mut result = match finished {
            ServerResult::CallToolResult(result) => converted(result)?,
            other => self.read_odd_result(json!(other), context)?,
        };
        if !result.is_error {
            return Ok(result);
        }
        let advice = self.explainer.advice_on_withheld(&result.text());
        result.content.extend(advice.map(Content::text));
        // A server that is refused somewhere tends to quote the key that it tried.
        let mut failure = json!(result);
        self.explainer.all_secrets().redact_result(&mut failure);
        Ok(serde_json::from_str(&failure.to_string())?)
    }

    /// rmcp takes any object as some kind of result, which would pass for an empty success.
    fn read_odd_result(&self, mut fields: Value, context: &Context) -> Result<ToolResult> {
        if fields.get("content").is_none() && fields.get("structuredContent").is_none() {
            return Err(self.failure("sent a result that has no `content`", context));
        }
        let meta = fields["_meta"].as_object_mut().map(std::mem::take);
        let mut result: ToolResult =
            serde_json::from_str(&fields.to_string()).map_err(|error| {
                self.failure(
                    &format!("sent a result that cannot be read: {error}"),
                    context,
                )
            })?;
        result.meta = meta.and_then(without_protocol_keys);
        Ok(result)
    }

    async fn round(
        &self,
        params: CallToolRequestParams,
        context: &Context,
    ) -> Result<ServerResult> {
        let call = Arc::new(ActiveCall::new(context.clone()));
        let outcome = tokio::select! {
            biased;
            outcome = self.send_and_wait(params, &call) => outcome,
            () = call.overdue(self.call_time, &self.runtime) => {
                let what = format!("did not answer within {:?} (`timeoutMs`)", self.call_time);
                return Err(self.explain(&what).for_caller(FailureKind::TimedOut, context));
            }
        };
        match outcome {
            Ok(result) => Ok(result),
            Err(ServiceError::McpError(error)) => {
                let refusal = format!(
                    "the server `{}` refused the call: {} ({})",
                    self.explainer.server, error.message, error.code.0
                );
                Err(self.explainer.all_secrets().redact(&refusal).into())
            }
            Err(error) => {
                // The next call connects again.
                self.inbox.closed.raise();
                let what = "failed during the call, which may have run";
                let failure = self.explainer.diagnose(what, &error).await;
                let failure = self.explainer.with_withheld(failure);
                Err(failure.for_caller(FailureKind::Failed, context))
            }
        }
    }

    async fn send_and_wait(
        &self,
        params: CallToolRequestParams,
        call: &Arc<ActiveCall>,
    ) -> Result<ServerResult, ServiceError> {
        let request = CallToolRequest::new(params).into();
        let mut sending = pin!(
            self.service
                .send_cancellable_request(request, PeerRequestOptions::no_options())
        );
        // It is sent and recorded under one lock, so that a quick server's
        // progress or question finds the call.
        let handle = poll_fn(|task| {
            let mut calls = lock(&self.inbox.calls);
            sending.as_mut().poll(task).map_ok(|handle| {
                calls.insert(handle.progress_token.clone(), call.clone());
                handle
            })
        })
        .await?;
        let mut in_flight = InFlight {
            connection: self,
            handle: None,
            is_answered: false,
        };
        let handle = in_flight.handle.insert(handle);
        let answer = (&mut handle.rx).await;
        in_flight.is_answered = true;
        answer.unwrap_or(Err(ServiceError::TransportClosed))
    }
}

/// Goes field by field, since a round trip through JSON would show in a call's time.
fn converted(given: CallToolResult) -> serde_json::Result<ToolResult> {
    let mut result = ToolResult::default();
    for block in given.content {
        result.content.push(match block {
            ContentBlock::Text(plain) if plain.meta.is_none() && plain.annotations.is_none() => {
                Content::text(plain.text)
            }
            // By way of text, since a `Value` would widen rmcp's `f32` and change a priority.
            other => serde_json::from_str(&serde_json::to_string(&other)?)?,
        });
    }
    if let Some(structured) = given.structured_content.filter(|json| !json.is_null()) {
        result.structured_content = Some(to_raw_value(&structured)?);
    }
    result.is_error = given.is_error == Some(true);
    result.meta = given.meta.and_then(|meta| without_protocol_keys(meta.0));
    Ok(result)
}

/// Drops the `_meta` keys that describe the hop, such as the server's own name.
fn without_protocol_keys(mut meta: Map<String, Value>) -> Option<Box<RawValue>> {
    meta.retain(|key, _| !key.starts_with("io.modelcontextprotocol/"));
    if meta.is_empty() {
        return None;
    }
    to_raw_value(&meta).ok()
}
