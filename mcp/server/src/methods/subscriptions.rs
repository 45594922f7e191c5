//! Tells a client of changes for as long as it listens.
//!
//! All changes come from the catalog. Skills are bound to it, so their texts,
//! and which of them are blocked, change with it.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};
use toolbind_registry::{Cancellation, lock};

use crate::core::Core;
use crate::job::{Action, Job};
use crate::listing::{has_requirements, skill_uri};
use crate::replies::Output;
use crate::session::{Outlet, Peer, Request, Running};
use crate::wire::{RpcError, notification, to_value};

const LISTS: [&str; 3] = ["tools", "prompts", "resources"];

/// `resources/subscribe`.
pub(super) fn subscribe(core: &Core, request: &Request) -> Result<Action, RpcError> {
    let wanted = BTreeSet::from([request.params.required_uri()?.into()]);
    lock(&request.peer.session.subscriptions).extend(those_that_change(core, &wanted));
    Ok(core.reply(request, Output::Plain(json!({}))))
}

/// `resources/unsubscribe`.
pub(super) fn unsubscribe(core: &Core, request: &Request) -> Result<Action, RpcError> {
    lock(&request.peer.session.subscriptions).remove(request.params.required_uri()?);
    Ok(core.reply(request, Output::Plain(json!({}))))
}

/// Only a skill's `SKILL.md` ever changes, so no other URI is worth keeping.
fn those_that_change(core: &Core, uris: &BTreeSet<String>) -> BTreeSet<String> {
    if uris.is_empty() {
        return BTreeSet::new();
    }
    core.skills
        .current()
        .skills()
        .map(skill_uri)
        .filter(|uri| uris.contains(uri))
        .collect()
}

/// The notifications of a session that began with a handshake.
pub(crate) fn session_stream(core: &Core, peer: &Peer) -> Option<Job> {
    let session = peer.session.clone();
    let session_ended = session.ended.clone();
    let subscriptions = move || lock(&session.subscriptions).clone();
    let announcing = announce_changes(
        core,
        peer.outlet.clone()?,
        LISTS.into(),
        subscriptions,
        json!({}),
    );
    Some(Job::cancellable(Cancellation::default(), async move {
        session_ended.unless_raised(announcing).await;
        None
    }))
}

/// `subscriptions/listen`, which is how a stateless client gets notifications.
pub(super) fn listen(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let Some(outlet) = &request.peer.outlet else {
        return Err(RpcError::invalid_request("this endpoint does not stream"));
    };
    let wanted = to_value(request.params.notifications);
    let mut agreed = json!({});
    let mut lists = Vec::new();
    for list in LISTS {
        let key = format!("{list}ListChanged");
        if wanted[&key] == true {
            agreed[key] = true.into();
            lists.push(list);
        }
    }
    let uris = serde_json::from_value(wanted["resourceSubscriptions"].clone()).unwrap_or_default();
    let uris = those_that_change(core, &uris);
    if !uris.is_empty() {
        agreed["resourceSubscriptions"] = json!(uris);
    }

    let id: Value = request.id.parse().unwrap_or_default();
    let meta = json!({"io.modelcontextprotocol/subscriptionId": id});
    let params = json!({"_meta": meta});
    let announcing = announce_changes(
        core,
        outlet.clone(),
        lists,
        move || uris.clone(),
        params.clone(),
    );
    let acknowledgement = json!({"_meta": meta, "notifications": agreed});
    outlet.send(notification(
        "notifications/subscriptions/acknowledged",
        &acknowledgement,
    ));

    let core = core.clone();
    let profile = request.profile.clone();
    let cancellation = Cancellation::default();
    let running = Running::new(request, &cancellation);
    Ok(Action::Run(Job::cancellable(cancellation, async move {
        announcing.await;
        Some(
            core.replies
                .write(running.id(), &profile, Output::Plain(params)),
        )
    })))
}

/// Reports each change of the catalog from now until the server stops.
/// `params` goes into every notification.
fn announce_changes<F: Fn() -> BTreeSet<String>>(
    core: &Core,
    outlet: Arc<dyn Outlet>,
    lists: Vec<&'static str>,
    subscriptions: F,
    params: Value,
) -> impl Future<Output = ()> + use<F> {
    let skills = core.skills.clone();
    let mut store = skills.current();
    let registry = core.registry.clone();
    let closing = core.closing.clone();
    // Taken before the first poll, so that no change in between is missed.
    let mut next_change = registry.catalog().replaced();
    async move {
        while closing.unless_raised(next_change).await.is_some() {
            next_change = registry.catalog().replaced();
            let earlier = std::mem::replace(&mut store, skills.current());
            let has_other_skills = !Arc::ptr_eq(&earlier, &store) || has_requirements(&store);
            for list in lists
                .iter()
                .filter(|list| has_other_skills || **list == "tools")
            {
                outlet.send(notification(
                    &format!("notifications/{list}/list_changed"),
                    &params,
                ));
            }
            for uri in subscriptions() {
                let mut params = params.clone();
                params["uri"] = uri.into();
                outlet.send(notification("notifications/resources/updated", &params));
            }
        }
    }
}
