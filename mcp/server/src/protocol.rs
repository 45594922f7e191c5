//! The protocol core: from one message to its reply, or to the job that will give it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolbind_registry::text::{quoted, shortened};
use toolbind_registry::{Approval, Cancellation, ResolveError, ToolResult};

use crate::job::{Job, Outcome};
use crate::message::{
    Fault, INTERNAL_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, Message, Params, Reply, value,
};
use crate::offers::{contents, messages};
use crate::session::{LAST_HANDSHAKE, Link, REVISIONS, STATELESS, Terms, log_level, revision};
use crate::{Server, lock};

const PAGE: usize = 500;
const MAX_BATCH: usize = 100;
const MAX_SUBSCRIPTIONS: usize = 1000;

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
}

/// Reports a message that could not be read. Only the later revisions let an error have no ID.
pub(crate) fn unreadable(fault: Fault, id: Option<&RawValue>, link: &Link) -> Reply {
    let may_omit =
        lock(&link.session.terms).as_ref().is_some_and(|terms| terms.revision >= LAST_HANDSHAKE);
    fault.reply(id.map(RawValue::get).or((!may_omit).then_some("null")))
}

fn required<'a>(field: Option<&'a str>, name: &str) -> Result<&'a str, Fault> {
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
        lock(&link.session.terms).as_ref().filter(|terms| terms.revision == "2025-03-26")?;
        let batch: Vec<&RawValue> = serde_json::from_slice(bytes)
            .ok()
            .filter(|batch: &Vec<_>| (1..=MAX_BATCH).contains(&batch.len()))?;
        let handle = |raw: &RawValue| match Message::parse(raw.get().as_bytes()) {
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
            (!replies.is_empty())
                .then(|| Reply { bytes: [b"[", &*replies.join(&b','), b"]"].concat(), fault: None })
        });
        Some(Step::Run(Job { future, may_block: true, cancellation: Cancellation::default() }))
    }

    pub(crate) fn handle(self: &Arc<Self>, message: &Message, link: &Link) -> Step {
        let (params, session) = (&message.params, &link.session);
        let (method, id) = match (message.method.as_deref(), message.id) {
            (Some(method), Some(id)) => (method, id.get()),
            (Some("notifications/cancelled"), None) => {
                let running =
                    params.request_id.and_then(|id| lock(&session.running).get(id.get()).cloned());
                running.inspect(Cancellation::cancel);
                return Step::Nothing;
            }
            (Some(_), None) => return Step::Nothing,
            (None, id) => {
                let refusal = || {
                    format!("the client refused the question: {}", value(message.error)["message"])
                };
                if let Some(waiting) =
                    value(id).as_str().and_then(|id| lock(&session.waiting).remove(id))
                {
                    let _ = waiting
                        .send(message.result.map(|result| value(Some(result))).ok_or_else(refusal));
                }
                return Step::Nothing;
            }
        };
        let terms = if params.meta.version.is_some() || method == "server/discover" {
            Terms::stateless(&params.meta)
        } else {
            Ok(lock(&session.terms).clone().unwrap_or(Terms::handshake(LAST_HANDSHAKE, None)))
        };
        let step =
            terms.and_then(|terms| self.dispatch(method, &Request { id, params, terms, link }));
        step.unwrap_or_else(|fault| Step::Reply(fault.reply(Some(id))))
    }

    fn dispatch(self: &Arc<Self>, method: &str, request: &Request) -> Result<Step, Fault> {
        let Request { id, params, terms, link } = request;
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
                return Ok(Step::Reply(self.cacheable_reply(id, terms, json!({"skill": entry}))));
            }
            ("server/discover", true) => {
                let result =
                    json!({"supportedVersions": REVISIONS, "capabilities": self.capabilities()});
                return Ok(Step::Reply(self.cacheable_reply(id, terms, result)));
            }
            ("initialize", false) => {
                let wanted =
                    revision(required(params.protocol_version.as_deref(), "protocolVersion")?);
                let revision =
                    wanted.ok().filter(|revision| *revision != STATELESS).unwrap_or(LAST_HANDSHAKE);
                *lock(&link.session.terms) = Some(Terms::handshake(revision, params.capabilities));
                json!({"protocolVersion": revision, "capabilities": self.capabilities(), "serverInfo": self.identity_json()})
            }
            ("completion/complete", _) => json!({"completion": {"values": [], "hasMore": false}}),
            ("ping", false) => json!({}),
            ("logging/setLevel", false) => {
                let level = log_level(params.level)?
                    .ok_or_else(|| Fault::params("the parameter `level` is missing"))?;
                lock(&link.session.terms).get_or_insert_with(|| terms.clone()).log_level =
                    Some(level);
                json!({})
            }
            ("resources/subscribe", false) => {
                let mut subscribed = lock(&link.session.subscribed);
                if subscribed.len() >= MAX_SUBSCRIPTIONS || uri()?.len() > 4096 {
                    return Err(Fault::new(
                        INVALID_REQUEST,
                        "a session may have 1000 subscriptions, each to a URI of 4096 bytes",
                    ));
                }
                subscribed.insert(uri()?.into());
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
        if self.store.skills().any(|skill| !skill.requires().is_empty()) {
            capabilities["prompts"]["listChanged"] = true.into();
            capabilities["resources"]["listChanged"] = true.into();
        }
        capabilities
    }

    fn list_when_ready(self: &Arc<Self>, method: &str, request: &Request) -> Result<Step, Fault> {
        let start = request
            .params
            .cursor
            .as_deref()
            .map_or(Ok(0), str::parse)
            .map_err(|_| Fault::params("unknown cursor"))?;
        let is_slow = method == "skills/list";
        let ready = self.ready.clone().filter(|ready| !ready.is_cancelled());
        if ready.is_none() && !is_slow {
            return Ok(Step::Reply(self.list(method, request.id, &request.terms, start)));
        }
        let (server, method, id, terms) =
            (self.clone(), method.to_owned(), request.id.to_owned(), request.terms.clone());
        let future = Box::pin(async move {
            if let Some(ready) = ready {
                ready.cancelled().await;
            }
            Some(server.list(&method, &id, &terms, start))
        });
        Ok(Step::Run(Job { future, may_block: is_slow, cancellation: Cancellation::default() }))
    }

    fn list(&self, method: &str, id: &str, terms: &Terms, start: usize) -> Reply {
        let listing = self.current_listing();
        let resources = |templates| {
            self.resources
                .iter()
                .filter(move |it| it.is_template() == templates)
                .map(|it| it.definition())
        };
        let (key, items): (_, Box<dyn Iterator<Item = Value>>) = match method {
            "tools/list" => {
                let cache: &[u8] = if terms.is_stateless() {
                    br#","ttlMs":0,"cacheScope":"private""#
                } else {
                    b""
                };
                let parts = [br#"{"tools":"#, listing.json(), cache, b"}"];
                return self.written_reply(id, terms, listing.json().len(), |out| {
                    parts.iter().for_each(|part| out.extend_from_slice(part))
                });
            }
            "prompts/list" => (
                "prompts",
                Box::new(
                    self.prompts
                        .iter()
                        .map(|it| it.definition())
                        .chain(self.skill_prompts(&listing))
                        .skip(start),
                ),
            ),
            "resources/list" => (
                "resources",
                Box::new(resources(false).chain(self.skill_resources(&listing)).skip(start)),
            ),
            "resources/templates/list" => {
                ("resourceTemplates", Box::new(resources(true).skip(start)))
            }
            _ => ("skills", Box::new(self.skill_entries(&listing, start))),
        };
        let mut items = items.peekable();
        let mut result = json!({key: items.by_ref().take(PAGE).collect::<Value>()});
        if items.peek().is_some() {
            result["nextCursor"] = (start + PAGE).to_string().into();
        }

        self.cacheable_reply(id, terms, result)
    }

    fn call_tool(self: &Arc<Self>, request: &Request) -> Result<Step, Fault> {
        let name = required(request.params.name.as_deref(), "name")?;
        let listed = self.current_listing().tools.get(name).map(|listed| listed.tool.clone());
        let (server, host_approves) = (self.clone(), request.link.host_approves);
        let may_block = listed.as_ref().map_or_else(
            || self.registry.resolve(name).is_ok_and(|tool| tool.may_block()),
            |tool| tool.may_block(),
        );
        self.job(request, name, may_block, |name, arguments, context| async move {
            let (tool, is_listed) = match listed {
                Some(tool) => (tool, true),
                None => match Box::pin(server.registry.find(&name)).await {
                    Ok(tool) => {
                        let name = (server.naming)(tool.binding()).ok_or_else(|| {
                            Fault::params(format!("unknown tool {}", quoted(&name)))
                        })?;
                        (tool, server.current_listing().tools.contains_key(&name))
                    }
                    Err(ResolveError::Unavailable(reason)) => {
                        return Ok(Outcome::Tool(ToolResult::error(reason)));
                    }
                    Err(error) => return Err(Fault::params(error.to_string())),
                },
            };
            if let Some(ready) = server.ready.as_ref().filter(|_| &*name == "use_capability") {
                ready.cancelled().await;
            }
            let approval =
                if host_approves && is_listed { Approval::ByHost } else { Approval::NotAsked };
            Ok(Outcome::Tool(
                server.registry.call_tool(&tool, &arguments, context.with_approval(approval)).await,
            ))
        })
    }

    fn get_prompt(self: &Arc<Self>, request: &Request) -> Result<Step, Fault> {
        let name = required(request.params.name.as_deref(), "name")?;
        let values: Option<BTreeMap<String, String>> =
            serde_json::from_value(value(request.params.arguments))
                .map_err(|_| Fault::params("a prompt's arguments must all be strings"))?;
        let values = values.unwrap_or_default();
        let Some(prompt) = self.prompts.iter().find(|prompt| prompt.name == name) else {
            let result = self.skill_prompt(
                &self.current_listing(),
                name,
                values.get("arguments").map_or("", String::as_str),
            )?;
            return Ok(Step::Reply(self.reply(request.id, &request.terms, result)));
        };
        for argument in &prompt.arguments {
            required(values.get(argument).map(String::as_str), argument)?;
        }
        self.job(request, &format!("prompt {name}"), false, |_, _, context| {
            let blocks = (prompt.get)(values, context);
            async {
                Ok(Outcome::Prompt(messages(
                    blocks.await.map_err(|error| Fault::new(INTERNAL_ERROR, error.0))?,
                )))
            }
        })
    }

    fn read_resource(self: &Arc<Self>, request: &Request, uri: &str) -> Result<Step, Fault> {
        let Some((resource, values)) =
            self.resources.iter().find_map(|it| Some((it, it.matches(uri)?)))
        else {
            let code =
                if request.terms.is_stateless() { crate::message::INVALID_PARAMS } else { -32002 };
            let unknown = || Fault::new(code, "resource not found").with_data(json!({"uri": uri}));
            let result = self.read_skill(&self.current_listing(), uri).ok_or_else(unknown)?;
            return Ok(Step::Reply(self.cacheable_reply(request.id, &request.terms, result)));
        };
        self.job(request, uri, false, |uri, _, context| {
            let (bytes, mime_type) = ((resource.read)(values, context), resource.mime_type.clone());
            async move {
                let bytes = bytes.await.map_err(|error| Fault::new(INTERNAL_ERROR, error.0))?;
                Ok(Outcome::Resource(contents(&uri, &mime_type, &bytes)))
            }
        })
    }
}
