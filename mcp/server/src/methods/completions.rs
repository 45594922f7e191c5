//! `completion/complete`.

use std::sync::Arc;

use serde_json::json;
use toolbind_registry::json::Object;
use toolbind_registry::{Context, RelayError};
use toolbind_wire::{ErrorCode, RpcError};

use crate::completion::{Completer, Typing};
use crate::core::Core;
use crate::job::Action;
use crate::replies::Output;
use crate::session::Request;

/// The specification's limit.
const MAX_VALUES: usize = 100;

pub(super) fn complete(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let given = request.params;
    let mut params = Object::default();
    for (key, value) in [
        ("ref", given.reference),
        ("argument", given.argument),
        ("context", given.context),
    ] {
        if let Some(value) = value {
            params.set_json(key, value.get());
        }
    }
    let shared = core.clone();
    let job = core
        .calls
        .start_or_resume(request, "completion", |_, context| async move {
            let reference = params.object("ref");
            let name = reference.text("name");
            let uri = reference.text("uri");
            if let Some(prompt) = shared
                .prompts
                .iter()
                .find(|it| Some(&it.name) == name.as_ref())
            {
                return of_own(prompt.complete.as_ref(), &params, context).await;
            }
            if let Some(resource) = shared
                .resources
                .iter()
                .find(|it| Some(&it.uri) == uri.as_ref())
            {
                return of_own(resource.complete.as_ref(), &params, context).await;
            }
            of_outside(&shared, params, context).await
        })?;
    Ok(Action::Run(job))
}

async fn of_own(
    complete: Option<&Completer>,
    params: &Object,
    context: Context,
) -> Result<Output, RpcError> {
    let Some(complete) = complete else {
        return Ok(values(&[]));
    };
    let argument = params.object("argument");
    let typing = Typing {
        argument: argument
            .text("name")
            .ok_or_else(|| RpcError::missing_param("argument.name"))?,
        typed: argument.text("value").unwrap_or_default(),
        others: params
            .object("context")
            .read("arguments")
            .unwrap_or_default(),
    };
    match complete(typing, context).await {
        Ok(found) => Ok(values(&found)),
        Err(error) => Err(RpcError::internal(error.message())),
    }
}

async fn of_outside(core: &Core, mut params: Object, context: Context) -> Result<Output, RpcError> {
    core.ready.raised().await;
    let reference = params.object("ref");
    let listing = core.listing();
    // The reference is written anew, so that it cannot name one thing here and another there.
    let relay = if let Some(prompt) = reference
        .text("name")
        .and_then(|it| listing.outside_prompt(&it))
    {
        params.set("ref", json!({"type": "ref/prompt", "name": prompt.name}));
        prompt.offering.relay.clone()
    } else if let Some(uri) = reference.text("uri")
        && let Some(route) = core.routes().find(&uri).await?
    {
        params.set("ref", json!({"type": "ref/resource", "uri": route.uri}));
        route.relay
    } else {
        return Ok(values(&[]));
    };
    match relay.request("completion/complete", params, context).await {
        // We have said that we complete, whether or not this server does.
        Err(RelayError::Refused { error, .. }) if ErrorCode::MethodNotFound.is_that_of(&error) => {
            Ok(values(&[]))
        }
        outcome => Ok(Output::Written(outcome?)),
    }
}

fn values(found: &[String]) -> Output {
    let shown = &found[..found.len().min(MAX_VALUES)];
    let mut completion = json!({"values": shown, "hasMore": shown.len() < found.len()});
    if !found.is_empty() {
        completion["total"] = found.len().into();
    }
    Output::Plain(json!({"completion": completion}))
}
