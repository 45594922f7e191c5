//! Follows resources for a client: ours, skills, and those of outside servers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::broadcast::error::RecvError;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use toolbind_registry::outside::{Backoff, OnUpdate, Relay, Subscription};
use toolbind_registry::{BoxFuture, Person, Registry, lock};
use toolbind_wire::RpcError;

use crate::core::Core;
use crate::job::Action;
use crate::listing::skill_uri;
use crate::replies::Output;
use crate::routes::Route;
use crate::session::Request;
use crate::updates::{Background, ResourceUpdates, Unsent, either};

const MAX_URI_BYTES: usize = 8 << 10;
const MAX_OF_ONE_REQUEST: usize = 1024;
const RENEWALS: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(60));
/// How long a stateless client's other notifications wait for a server to agree.
const AGREEMENT_TIME: Duration = Duration::from_secs(10);

/// `resources/subscribe`.
pub(super) fn subscribe(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let uri = request.params.required_uri()?.to_owned();
    let session = request.peer.session.clone();
    let person = request.peer.person();
    Ok(core.reply_soon(request, |core| async move {
        let subscriber = Subscriber::new(&core, person, session.unsent());
        if let Some(following) = subscriber.subscribe(&uri).await? {
            lock(&session.subscriptions).insert(uri, following);
        }
        Ok(Output::Plain(json!({})))
    }))
}

/// `resources/unsubscribe`.
pub(super) fn unsubscribe(core: &Core, request: &Request) -> Result<Action, RpcError> {
    lock(&request.peer.session.subscriptions).remove(request.params.required_uri()?);
    Ok(core.reply(request, Output::Plain(json!({}))))
}

pub(super) struct Subscriber {
    core: Arc<Core>,
    person: Person,
    unsent: Arc<Unsent>,
    /// Of a skill's files, only its `SKILL.md` ever changes.
    skill_uris: BTreeSet<String>,
}

impl Subscriber {
    pub(super) fn new(core: &Arc<Core>, person: Person, unsent: Arc<Unsent>) -> Self {
        let skill_uris = core
            .lister
            .skills
            .current()
            .skills()
            .map(skill_uri)
            .collect();
        Self {
            core: core.clone(),
            person,
            unsent,
            skill_uris,
        }
    }

    /// Leaves out those that never change, and those that are refused.
    pub(super) async fn subscribe_to_all(self, uris: Vec<String>) -> BTreeMap<String, Background> {
        let (of_skills, others): (BTreeSet<_>, BTreeSet<_>) = uris
            .into_iter()
            .partition(|uri| self.skill_uris.contains(uri));
        let subscriber = Arc::new(self);
        let mut subscribing = JoinSet::new();
        for uri in of_skills
            .into_iter()
            .chain(others.into_iter().take(MAX_OF_ONE_REQUEST))
        {
            let subscriber = subscriber.clone();
            subscribing.spawn(async move {
                let following = timeout(AGREEMENT_TIME, subscriber.subscribe(&uri)).await;
                Some((uri, following.ok()?.ok()??))
            });
        }
        subscribing.join_all().await.into_iter().flatten().collect()
    }

    /// `None` for a resource that never changes.
    async fn subscribe(&self, uri: &str) -> Result<Option<Background>, RpcError> {
        let Some(following) = self.follow(uri).await? else {
            return Ok(None);
        };
        let Ok(room) = self.core.room_for_subscriptions.clone().try_acquire_owned() else {
            return Err(RpcError::internal("too many subscriptions are open"));
        };
        let unsent = self.unsent.clone();
        Ok(Some(Background::spawn(async move {
            either(following, unsent.abandoned()).await;
            drop(room);
        })))
    }

    async fn follow(&self, uri: &str) -> Result<Option<BoxFuture<'static, ()>>, RpcError> {
        let core = &self.core;
        let unsent = self.unsent.clone();
        if uri.len() > MAX_URI_BYTES {
            return Ok(None);
        }
        if core.resources.iter().any(|it| it.matches(uri).is_some()) {
            return Ok(core
                .updates
                .as_ref()
                .map(|it| follow_own(it, uri.into(), unsent)));
        }
        if self.skill_uris.contains(uri) {
            return Ok(Some(follow_skill(&core.registry, uri.into(), unsent)));
        }
        core.ready.raised().await;
        let routes = core.routes();
        if routes.listing.skills().holds(uri) {
            return Ok(None);
        }
        let Some(route) = routes.find(uri).await? else {
            return Ok(None);
        };
        let route = Arc::new(route);
        let naming = route.clone();
        let on_update: OnUpdate = Arc::new(move |uri| unsent.add(naming.shown(uri).into()));
        let first = route
            .relay
            .clone()
            .subscribe(route.uri.clone(), self.person.clone(), on_update.clone())
            .await?;
        Ok(Some(Box::pin(follow_outside(
            core.registry.clone(),
            route,
            self.person.clone(),
            first,
            on_update,
        ))))
    }
}

fn follow_own(
    updates: &ResourceUpdates,
    uri: String,
    unsent: Arc<Unsent>,
) -> BoxFuture<'static, ()> {
    let mut changes = updates.0.subscribe();
    Box::pin(async move {
        loop {
            match changes.recv().await {
                Ok(changed) if *changed != uri => {}
                // It may be among those that were missed.
                Ok(_) | Err(RecvError::Lagged(_)) => unsent.add(uri.clone()),
                Err(RecvError::Closed) => return,
            }
        }
    })
}

fn follow_skill(registry: &Registry, uri: String, unsent: Arc<Unsent>) -> BoxFuture<'static, ()> {
    let registry = registry.clone();
    let mut next_change = registry.catalog().replaced();
    Box::pin(async move {
        loop {
            next_change.await;
            next_change = registry.catalog().replaced();
            unsent.add(uri.clone());
        }
    })
}

/// Subscribes again when the server restarts or is replaced, and not while a rule denies it.
async fn follow_outside(
    registry: Registry,
    route: Arc<Route>,
    person: Person,
    first: Subscription,
    on_update: OnUpdate,
) {
    let mut current = Some((route.relay.clone(), first));
    let mut backoff = RENEWALS;
    loop {
        let began = Instant::now();
        if let Some((relay, subscription)) = current {
            either(
                subscription,
                until_withdrawn(&registry, &route.server, &relay),
            )
            .await;
        }
        sleep(backoff.delay_after(began.elapsed())).await;
        current = None;
        if let Some(relay) = relay_of(&registry, &route.server)
            && let Ok(subscription) = relay
                .clone()
                .subscribe(route.uri.clone(), person.clone(), on_update.clone())
                .await
        {
            current = Some((relay, subscription));
            // It may have changed while no one was subscribed.
            on_update(&route.uri);
        }
    }
}

fn relay_of(registry: &Registry, server: &str) -> Option<Arc<dyn Relay>> {
    let catalog = registry.catalog();
    let offering = catalog.offerings().get(server)?;
    offering.has_resources.then(|| offering.relay.clone())
}

async fn until_withdrawn(registry: &Registry, server: &str, relay: &Arc<dyn Relay>) {
    loop {
        let next_change = registry.catalog().replaced();
        if !relay_of(registry, server).is_some_and(|now| Arc::ptr_eq(&now, relay)) {
            return;
        }
        next_change.await;
    }
}
