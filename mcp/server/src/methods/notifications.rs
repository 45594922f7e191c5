//! Tells a client of changes for as long as it listens.
//!
//! Lists change with the catalog. Skills are bound to it, so their texts, and
//! which of them are blocked, change with it too.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;
use toolbind_registry::json::Object;
use toolbind_registry::{Cancellation, Catalog, lock};
use toolbind_wire::{RpcError, meta, to_value, write};

use super::subscriptions::Subscriber;
use crate::core::Core;
use crate::job::{Action, Job};
use crate::listing::has_requirements;
use crate::replies::Output;
use crate::session::{Outlet, Peer, Request, Running};
use crate::updates::{Unsent, either};

const LISTS: [&str; 3] = ["tools", "prompts", "resources"];
/// A server that keeps saying that its resources have changed is heard this often.
const RESOURCES_INTERVAL: Duration = Duration::from_millis(100);

/// The notifications of a session that began with a handshake.
pub(crate) fn session_stream(core: &Core, peer: &Peer) -> Option<Job> {
    let session_ended = peer.session.ended.clone();
    let stream = Stream {
        outlet: peer.outlet.clone()?,
        lists: LISTS.into(),
        params: Object::default(),
    };
    *lock(&peer.session.stream) = Some(Arc::downgrade(&stream.outlet));
    let announcing = stream.announce(core, peer.session.unsent());
    Some(Job::cancellable(Cancellation::default(), async move {
        session_ended.unless_raised(announcing).await;
        None
    }))
}

/// `subscriptions/listen`, which is how a stateless client gets notifications.
pub(super) fn listen(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let Some(outlet) = request.peer.outlet.clone() else {
        return Err(RpcError::invalid_request("this endpoint does not stream"));
    };
    let mut wanted = to_value(request.params.notifications);
    let mut lists = Vec::from(LISTS);
    lists.retain(|list| wanted[format!("{list}ListChanged")] == true);
    let mut agreed = Object::default();
    for list in &lists {
        agreed.set(&format!("{list}ListChanged"), true);
    }
    let uris = wanted.get_mut("resourceSubscriptions").map(Value::take);
    let uris: Vec<String> = serde_json::from_value(uris.unwrap_or_default()).unwrap_or_default();

    let id: Value = request.id.parse().unwrap_or_default();
    let params = Object::default().with("_meta", json!({meta::SUBSCRIPTION: id}));
    let unsent = Arc::<Unsent>::default();
    let stream = Stream {
        outlet: outlet.clone(),
        lists,
        params: params.clone(),
    };
    let announcing = stream.announce(core, unsent.clone());
    let core = core.clone();
    let profile = request.profile.clone();
    let person = request.peer.person();
    let cancellation = Cancellation::default();
    let running = Running::new(request, &cancellation);
    Ok(Action::Run(Job::cancellable(cancellation, async move {
        let subscriptions = Subscriber::new(&core, person, unsent)
            .subscribe_to_all(uris)
            .await;
        if !subscriptions.is_empty() {
            agreed.set(
                "resourceSubscriptions",
                Vec::from_iter(subscriptions.keys()),
            );
        }
        let acknowledgement = params.clone().with("notifications", agreed);
        outlet.send(write::notification(
            "notifications/subscriptions/acknowledged",
            &acknowledgement,
        ));
        announcing.await;
        Some(
            core.replies
                .write(running.id(), &profile, Output::Written(params)),
        )
    })))
}

struct Stream {
    outlet: Arc<dyn Outlet>,
    /// The lists of whose changes the client wants to hear.
    lists: Vec<&'static str>,
    /// What goes into every notification.
    params: Object,
}

impl Stream {
    /// Reports each change from now until the server stops.
    fn announce(self, core: &Core, unsent: Arc<Unsent>) -> impl Future<Output = ()> + use<> {
        let skills = core.lister.skills.clone();
        let registry = core.registry.clone();
        let closing = core.closing.clone();
        // Taken before the first poll, so that no change in between is missed.
        let mut store = skills.current();
        let mut catalog = registry.catalog();
        let mut resources_changed = registry.frontage().next_change_of_resources();
        async move {
            let of_catalog = async {
                loop {
                    catalog.replaced().await;
                    let earlier = std::mem::replace(&mut catalog, registry.catalog());
                    let earlier_store = std::mem::replace(&mut store, skills.current());
                    let has_other_skills =
                        !Arc::ptr_eq(&earlier_store, &store) || has_requirements(&store);
                    self.list_changed("tools");
                    if has_other_skills || prompts_of(&earlier) != prompts_of(&catalog) {
                        self.list_changed("prompts");
                    }
                    if has_other_skills || with_resources(&earlier) != with_resources(&catalog) {
                        self.list_changed("resources");
                    }
                }
            };
            let of_resource_lists = async {
                loop {
                    resources_changed.raised().await;
                    resources_changed = registry.frontage().next_change_of_resources();
                    self.list_changed("resources");
                    sleep(RESOURCES_INTERVAL).await;
                }
            };
            let of_lists = either(of_catalog, of_resource_lists);
            closing
                .unless_raised(either(of_lists, self.announce_updates(&unsent)))
                .await;
        }
    }

    async fn announce_updates(&self, unsent: &Unsent) {
        loop {
            for uri in unsent.take().await {
                let params = self.params.clone().with("uri", uri);
                self.outlet.send(write::notification(
                    "notifications/resources/updated",
                    &params,
                ));
            }
        }
    }

    fn list_changed(&self, list: &str) {
        if self.lists.contains(&list) {
            let method = format!("notifications/{list}/list_changed");
            self.outlet.send(write::notification(&method, &self.params));
        }
    }
}

fn prompts_of(catalog: &Catalog) -> Vec<(&String, &Object)> {
    let mut prompts = Vec::new();
    for (server, offering) in catalog.offerings() {
        prompts.extend(offering.prompts.values().map(|it| (server, it)));
    }
    prompts
}

/// The servers that have resources. One that was replaced is another.
fn with_resources(catalog: &Catalog) -> Vec<usize> {
    let offerings = catalog.offerings().values().filter(|it| it.has_resources);
    offerings.map(|it| Arc::as_ptr(&it.relay).addr()).collect()
}
