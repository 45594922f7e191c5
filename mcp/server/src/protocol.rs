//! The protocol core: from one message to its reply, or to the job that will give it.

use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolbind_registry::Cancellation;
use toolbind_registry::text::{quoted, shortened};

use crate::job::Job;
use crate::message::{Fault, INVALID_REQUEST, METHOD_NOT_FOUND, Message, Params, Reply, value};
use crate::session::{LAST_HANDSHAKE, Link, REVISIONS, STATELESS, Terms, log_level, revision};
use crate::{Server, lock, weight};

const MAX_BATCH: usize = 100;

pub(crate) enum Step {
    Nothing,
    Reply(Reply),
    Run(Job),
}

pub(crate) struct Request<'a> {
    /// As JSON text.
    pub(crate) id: &'a str,
    pub(crate) params: &'a Params<'a>,
    pub(crate) terms: Terms,
    pub(crate) link: &'a Link,
    /// How many calls it counts as.
    pub(crate) weight: u32,
}

/// Reports a message that could not be read. Only the later revisions let an error have no ID.
pub(crate) fn unreadable(fault: Fault, id: Option<&RawValue>, link: &Link) -> Reply {
    let may_omit = lock(&link.session.terms)
        .as_ref()
        .is_some_and(|terms| terms.revision >= LAST_HANDSHAKE);
    fault.reply(id.map(RawValue::get).or((!may_omit).then_some("null")))
}

pub(crate) fn required<'a>(field: Option<&'a str>, name: &str) -> Result<&'a str, Fault> {
    field.ok_or_else(|| Fault::params(format!("the parameter `{name}` is missing")))
}

impl Server {
    pub(crate) fn handle_bytes(self: &Arc<Self>, bytes: &[u8], link: &Link) -> Step {
        match Message::parse(bytes) {
            Ok(message) => self.handle(&message, link),
            Err((id, fault)) => self
                .handle_batch(bytes, link)
                .unwrap_or_else(|| Step::Reply(unreadable(fault, id, link))),
        }
    }

    /// Only 2025-03-26 has batches.
    fn handle_batch(self: &Arc<Self>, bytes: &[u8], link: &Link) -> Option<Step> {
        lock(&link.session.terms)
            .as_ref()
            .filter(|terms| terms.revision == "2025-03-26")?;
        let batch: Vec<&RawValue> = serde_json::from_slice(bytes)
            .ok()
            .filter(|batch: &Vec<_>| (1..=MAX_BATCH).contains(&batch.len()))?;
        let handle = |raw: &RawValue| match Message::parse(raw.get().as_bytes()) {
            // A transport has checks and limits of its own for these, and does not look into a batch.
            Ok(Message {
                id: Some(id),
                method,
                params,
                ..
            }) if params.meta.version.is_some() || method.as_deref() == Some("initialize") => {
                let refusal = "`initialize` and stateless requests cannot be part of a batch";
                Step::Reply(Fault::new(INVALID_REQUEST, refusal).reply(Some(id.get())))
            }
            Ok(message) => self.handle(&message, link),
            Err((id, fault)) => Step::Reply(unreadable(fault, id, link)),
        };
        let steps: Vec<_> = batch.into_iter().map(handle).collect();
        let future = Box::pin(async {
            let mut replies = Vec::new();
            for step in steps {
                match step {
                    Step::Nothing => {}
                    Step::Reply(reply) => replies.push(reply.bytes),
                    Step::Run(job) => replies.extend(job.future.await.map(|reply| reply.bytes)),
                }
            }
            (!replies.is_empty()).then(|| Reply {
                bytes: [b"[", &*replies.join(&b','), b"]"].concat(),
                fault: None,
            })
        });
        Some(Step::Run(Job {
            future,
            may_block: true,
            cancellation: Cancellation::default(),
        }))
    }

    pub(crate) fn handle(self: &Arc<Self>, message: &Message, link: &Link) -> Step {
        let (params, session) = (&message.params, &link.session);
        let (method, id) = match (message.method.as_deref(), message.id) {
            (Some(method), Some(id)) => (method, id.get()),
            (Some("notifications/cancelled"), None) => {
                let running = params
                    .request_id
                    .and_then(|id| lock(&session.running).get(id.get()).cloned());
                running.inspect(Cancellation::cancel);
                return Step::Nothing;
            }
            (Some(_), None) => return Step::Nothing,
            (None, id) => {
                let refusal = || {
                    format!(
                        "the client refused the question: {}",
                        value(message.error)["message"]
                    )
                };
                if let Some(waiting) = value(id)
                    .as_str()
                    .and_then(|id| lock(&session.waiting).remove(id))
                {
                    let _ = waiting.send(
                        message
                            .result
                            .map(|result| value(Some(result)))
                            .ok_or_else(refusal),
                    );
                }
                return Step::Nothing;
            }
        };
        let terms = if params.meta.version.is_some() || method == "server/discover" {
            Terms::stateless(&params.meta)
        } else {
            Ok(lock(&session.terms)
                .clone()
                .unwrap_or(Terms::handshake(LAST_HANDSHAKE, None)))
        };
        let weight = weight(message.size);
        let step = terms.and_then(|terms| {
            self.dispatch(
                method,
                &Request {
                    id,
                    params,
                    terms,
                    link,
                    weight,
                },
            )
        });
        step.unwrap_or_else(|fault| Step::Reply(fault.reply(Some(id))))
    }

    fn dispatch(self: &Arc<Self>, method: &str, request: &Request) -> Result<Step, Fault> {
        let Request {
            id,
            params,
            terms,
            link,
            ..
        } = request;
        let uri = || required(params.uri.as_deref(), "uri");
        let result = match (method, terms.is_stateless()) {
            ("tools/call", _) => return self.call_tool(request),
            ("prompts/get", _) => return self.get_prompt(request),
            ("resources/read", _) => return self.read_resource(request, uri()?),
            ("subscriptions/listen", true) => return self.listen(request),
            (
                "tools/list"
                | "prompts/list"
                | "resources/list"
                | "resources/templates/list"
                | "skills/list",
                _,
            ) => {
                return self.list_when_ready(method, request);
            }
            ("skills/get", _) => {
                let entry = self
                    .skill_entry(&self.current_listing(), uri()?)
                    .ok_or_else(|| Fault::params("unknown skill"))?;
                return Ok(Step::Reply(self.cacheable_reply(
                    id,
                    terms,
                    json!({"skill": entry}),
                )));
            }
            ("server/discover", true) => {
                let result =
                    json!({"supportedVersions": REVISIONS, "capabilities": self.capabilities()});
                return Ok(Step::Reply(self.cacheable_reply(id, terms, result)));
            }
            ("initialize", false) => {
                let wanted = revision(required(
                    params.protocol_version.as_deref(),
                    "protocolVersion",
                )?);
                let revision = wanted
                    .ok()
                    .filter(|revision| *revision != STATELESS)
                    .unwrap_or(LAST_HANDSHAKE);
                *lock(&link.session.terms) = Some(Terms::handshake(revision, params.capabilities));
                json!({"protocolVersion": revision, "capabilities": self.capabilities(), "serverInfo": self.identity_json()})
            }
            ("completion/complete", _) => json!({"completion": {"values": [], "hasMore": false}}),
            ("ping", false) => json!({}),
            ("logging/setLevel", false) => {
                let level = log_level(params.level)?
                    .ok_or_else(|| Fault::params("the parameter `level` is missing"))?;
                lock(&link.session.terms)
                    .get_or_insert_with(|| terms.clone())
                    .log_level = Some(level);
                json!({})
            }
            ("resources/subscribe", false) => {
                let wanted = uri()?;
                let known = self.changing_uris().find(|uri| uri == wanted);
                lock(&link.session.subscribed).extend(known);
                json!({})
            }
            ("resources/unsubscribe", false) => {
                lock(&link.session.subscribed).remove(uri()?);
                json!({})
            }
            _ => {
                return Err(Fault::new(
                    METHOD_NOT_FOUND,
                    format!("unknown method {}", quoted(&shortened(method, 100))),
                ));
            }
        };
        Ok(Step::Reply(self.reply(id, terms, result)))
    }

    fn capabilities(&self) -> Value {
        let mut capabilities = json!({
            "tools": {"listChanged": true},
            "prompts": {},
            "resources": {"subscribe": true},
            "logging": {},
            "completions": {},
        });
        if self.store.skills().next().is_some() {
            capabilities["extensions"] = json!({"io.modelcontextprotocol/skills": {}});
        }
        if self
            .store
            .skills()
            .any(|skill| !skill.requires().is_empty())
        {
            capabilities["prompts"]["listChanged"] = true.into();
            capabilities["resources"]["listChanged"] = true.into();
        }
        capabilities
    }
}
