//! From one message to its reply, or to the job that will give it.

mod completions;
mod lifecycle;
mod notifications;
mod pages;
mod prompts;
mod resources;
mod skills;
mod subscriptions;
mod tools;

use std::sync::Arc;

use serde_json::json;
use serde_json::value::RawValue;
use toolbind_registry::json::Object;
use toolbind_registry::outside::ClientChange;
use toolbind_registry::text::{quoted, shortened};
use toolbind_registry::{RelayError, lock};
use toolbind_wire::{ErrorCode, LAST_HANDSHAKE, Message, Reply, RpcError, to_value};

pub(crate) use self::notifications::session_stream;
use crate::core::Core;
use crate::job::{Action, Job};
use crate::limits::bulk;
use crate::profile::ClientProfile;
use crate::replies::Output;
use crate::session::{Peer, Request, Session};

const MAX_BATCH: usize = 100;

/// Handles a message, a batch, or bytes that are neither.
pub(crate) fn handle_bytes(core: &Arc<Core>, bytes: &[u8], peer: &Peer) -> Action {
    match Message::parse(bytes) {
        Ok(message) => handle(core, &message, peer),
        Err(_) if let Some(batch) = parse_batch(bytes, &peer.session) => {
            let actions = batch
                .into_iter()
                .map(|raw| handle_in_batch(core, raw, peer));
            Action::Run(Job::blocking(finish_batch(actions.collect())))
        }
        Err(unreadable) => Action::Reply(peer.session.refuse(unreadable)),
    }
}

pub(crate) fn handle(core: &Arc<Core>, message: &Message, peer: &Peer) -> Action {
    match (message.method.as_deref(), message.id) {
        (Some(method), Some(id)) => {
            let id = id.get();
            return handle_request(core, method, id, message, peer)
                .unwrap_or_else(|error| Action::Reply(error.reply(Some(id))));
        }
        (Some("notifications/cancelled"), None) => cancel(message, &peer.session),
        (Some("notifications/initialized"), None) => core.initialized.raise(),
        (Some("notifications/roots/list_changed"), None) => {
            lifecycle::tell_outside_servers(core, peer, ClientChange::Roots);
        }
        (Some(_), None) => {}
        (None, _) => pass_on_answer(message, &peer.session),
    }
    Action::Nothing
}

fn handle_request(
    core: &Arc<Core>,
    method: &str,
    id: &str,
    message: &Message,
    peer: &Peer,
) -> Result<Action, RpcError> {
    let params = &message.params;
    let profile = if params.meta.version.is_some() || method == "server/discover" {
        ClientProfile::from_meta(&params.meta)?
    } else {
        // A client that skipped the handshake is served all the same.
        let agreed = lock(&peer.session.profile).clone();
        agreed.unwrap_or_else(|| ClientProfile::new(LAST_HANDSHAKE, None))
    };
    let is_stateless = profile.is_stateless();
    let request = &Request {
        id,
        params,
        profile,
        peer,
        bulk: bulk(message.size),
    };
    if peer.is_sole_host && method != "initialize" && method != "ping" {
        lifecycle::present_client(core, peer, &request.profile);
    }
    match method {
        "tools/call" => tools::call(core, request),
        "tools/list" => tools::list(core, request),
        "prompts/get" => prompts::get(core, request),
        "prompts/list" => prompts::list(core, request),
        "resources/read" => resources::read(core, request),
        "resources/list" => resources::list(core, request),
        "resources/templates/list" => resources::list_templates(core, request),
        "skills/get" => skills::get(core, request),
        "skills/list" => skills::list(core, request),
        "completion/complete" => completions::complete(core, request),

        "server/discover" if is_stateless => Ok(lifecycle::discover(core, request)),
        "subscriptions/listen" if is_stateless => notifications::listen(core, request),

        "initialize" if !is_stateless => lifecycle::initialize(core, request),
        "ping" if !is_stateless => Ok(core.reply(request, Output::Plain(json!({})))),
        "logging/setLevel" if !is_stateless => lifecycle::set_log_level(core, request),
        "resources/subscribe" if !is_stateless => subscriptions::subscribe(core, request),
        "resources/unsubscribe" if !is_stateless => subscriptions::unsubscribe(core, request),
        _ => {
            let message = format!("unknown method {}", quoted(&shortened(method, 100)));
            Err(RpcError::new(ErrorCode::MethodNotFound, message))
        }
    }
}

fn cancel(notification: &Message, session: &Session) {
    let Some(id) = notification.params.request_id else {
        return;
    };
    let running = lock(&session.running).get(id.get()).cloned();
    if let Some(cancellation) = running {
        cancellation.cancel();
    }
}

/// Hands a client's response to the call that asked.
fn pass_on_answer(response: &Message, session: &Session) {
    let id = to_value(response.id);
    let Some(asker) = id
        .as_str()
        .and_then(|id| lock(&session.questions).remove(id))
    else {
        return;
    };
    let answer = response.result.map(ToOwned::to_owned).ok_or_else(|| {
        let error = response
            .error
            .and_then(|it| Object::parse(it.get()))
            .unwrap_or_default();
        let summary = format!(
            "the client refused the question: {}",
            error.get("message").unwrap_or("null")
        );
        RelayError::Refused { error, summary }
    });
    // The call may have ended meanwhile.
    let _ = asker.send(answer);
}

/// Only 2025-03-26 has batches.
fn parse_batch<'a>(bytes: &'a [u8], session: &Session) -> Option<Vec<&'a RawValue>> {
    if session.revision() != Some("2025-03-26") {
        return None;
    }
    let batch: Vec<_> = serde_json::from_slice(bytes).ok()?;
    (1..=MAX_BATCH).contains(&batch.len()).then_some(batch)
}

fn handle_in_batch(core: &Arc<Core>, raw: &RawValue, peer: &Peer) -> Action {
    let message = match Message::parse(raw.get().as_bytes()) {
        Ok(message) => message,
        Err(unreadable) => return Action::Reply(peer.session.refuse(unreadable)),
    };
    // A transport has checks and limits of its own for these, and does not
    // look into a batch.
    if let Some(id) = message.id
        && (message.params.meta.version.is_some()
            || message.method.as_deref() == Some("initialize"))
    {
        let refusal = "`initialize` and stateless requests cannot be part of a batch";
        return Action::Reply(RpcError::invalid_request(refusal).reply(Some(id.get())));
    }
    handle(core, &message, peer)
}

async fn finish_batch(actions: Vec<Action>) -> Option<Reply> {
    let mut replies = Vec::new();
    for action in actions {
        if let Some(reply) = action.into_reply().await {
            replies.push(reply.bytes);
        }
    }
    if replies.is_empty() {
        return None;
    }
    Some(Reply::success([b"[", &*replies.join(&b','), b"]"].concat()))
}
