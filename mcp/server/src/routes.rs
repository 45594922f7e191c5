//! Which outside server a URI belongs to. A request goes to that one alone,
//! since a URI may itself be private.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};
use toolbind_registry::json::{Object, replace_texts};
use toolbind_registry::outside::{Freshness, Relay, ResourceLists};
use toolbind_registry::text::{glob_matches, quoted_list};
use toolbind_registry::{Registry, lock};
use toolbind_wire::RpcError;

use crate::listing::{Listing, qualified, unqualified};
use crate::resource::Resource;

/// How long a result with links waits for the lists of other servers.
const LINK_WAIT: Duration = Duration::from_secs(1);
/// What a running server gets, however late it is.
const MIN_LIST_WAIT: Duration = Duration::from_millis(200);
const MAX_LINKS: usize = 10_000;
const MAX_LINK_BYTES: usize = 4096;

/// Where a request about a URI goes.
pub(crate) struct Route {
    pub(crate) server: String,
    pub(crate) relay: Arc<dyn Relay>,
    /// As that server knows it.
    pub(crate) uri: String,
    is_qualified: bool,
}

impl Route {
    /// A URI of that server's, in the form that the client has used.
    pub(crate) fn shown<'a>(&self, uri: &'a str) -> Cow<'a, str> {
        if self.is_qualified {
            return qualified(&self.server, uri).into();
        }
        uri.into()
    }

    /// The same for all that a result has under `key`.
    pub(crate) fn show_uris(&self, result: &mut Object, key: &str) {
        if self.is_qualified {
            replace_uris(result, key, |uri| Some(self.shown(uri).into()));
        }
    }
}

/// The server that first linked to a URI in a result. The older half is
/// forgotten when the newer one is full.
#[derive(Default)]
pub(crate) struct Links(Mutex<[HashMap<String, String>; 2]>);

impl Links {
    fn server_of(&self, uri: &str) -> Option<String> {
        lock(&self.0).iter().find_map(|half| half.get(uri).cloned())
    }

    fn add(&self, uri: &str, server: &str) {
        let [newer, older] = &mut *lock(&self.0);
        if newer.len() == MAX_LINKS / 2 {
            *older = std::mem::take(newer);
        }
        newer.insert(uri.into(), server.into());
    }
}

/// All who may have a URI.
pub(crate) struct Routes<'a> {
    pub(crate) listing: Arc<Listing>,
    pub(crate) own: &'a [Resource],
    pub(crate) links: &'a Links,
}

/// What each server lists. One that fails lists nothing.
pub(crate) type Lists = BTreeMap<String, Arc<ResourceLists>>;

impl Routes<'_> {
    fn relays(&self) -> impl Iterator<Item = (&String, &Arc<dyn Relay>)> {
        let offerings = self.listing.catalog.offerings().iter();
        offerings.filter_map(|(name, it)| it.has_resources.then_some((name, &it.relay)))
    }

    fn has_several(&self) -> bool {
        self.relays().nth(1).is_some()
    }

    pub(crate) async fn lists(&self, freshness: Freshness) -> Lists {
        let mut listings = JoinSet::new();
        for (server, relay) in self.relays() {
            let server = server.clone();
            let listing = relay.clone().resources(freshness);
            listings.spawn(async move { (server, listing.await.unwrap_or_default()) });
        }
        listings.join_all().await.into_iter().collect()
    }

    /// The lists that come by the deadline, if there is one. Clients hear when another has come.
    pub(crate) async fn lists_by(
        &self,
        deadline: Option<Instant>,
        freshness: Freshness,
        registry: &Registry,
    ) -> Lists {
        let Some(deadline) = deadline else {
            return self.lists(freshness).await;
        };
        let deadline = deadline.max(Instant::now() + MIN_LIST_WAIT);
        let mut listings = Vec::new();
        for (server, relay) in self.relays() {
            listings.push((server, tokio::spawn(relay.clone().resources(freshness))));
        }
        let mut lists = Lists::new();
        for (server, mut listing) in listings {
            let list = timeout_at(deadline, &mut listing).await;
            if list.is_err() {
                let frontage = registry.frontage().clone();
                tokio::spawn(async move {
                    if let Ok(Ok(_)) = listing.await {
                        frontage.announce_change_of_resources();
                    }
                });
            }
            if let Ok(Ok(Ok(list))) = list {
                lists.insert(server.clone(), list);
            }
        }
        lists
    }

    /// The items that `pick` takes of each list. `key` is their field with the URI.
    pub(crate) fn definitions<'l>(
        &self,
        lists: &'l Lists,
        key: &'static str,
        pick: fn(&ResourceLists) -> &[(String, Object)],
    ) -> Vec<Cow<'l, Object>> {
        let mut listers: HashMap<&str, BTreeSet<&str>> = HashMap::default();
        for (server, list) in lists {
            for (uri, _) in pick(list) {
                listers.entry(uri).or_default().insert(server);
            }
        }
        let mut definitions = Vec::new();
        for (server, list) in lists {
            for (uri, definition) in pick(list) {
                let is_another_app = self.listing.apps().servers_of(uri).any(|it| it != server);
                if listers[&**uri].len() > 1 || is_another_app || self.is_reserved(uri) {
                    definitions.push(Cow::Owned(
                        definition.clone().with(key, qualified(server, uri)),
                    ));
                } else {
                    definitions.push(Cow::Borrowed(definition));
                }
            }
        }
        definitions
    }

    /// Whether a client that sends this URI gets something of ours, or of a server that it names.
    fn is_reserved(&self, uri: &str) -> bool {
        self.own.iter().any(|it| it.matches(uri).is_some())
            || self.listing.skills().holds(uri)
            || self.named_in(uri).is_some()
    }

    fn named_in(&self, uri: &str) -> Option<Route> {
        let (server, uri) = unqualified(uri)?;
        self.route_to(&server, uri, true)
    }

    fn route_to(&self, server: &str, uri: String, is_qualified: bool) -> Option<Route> {
        let (server, relay) = self.relays().find(|(name, _)| *name == server)?;
        Some(Route {
            server: server.clone(),
            relay: relay.clone(),
            uri,
            is_qualified,
        })
    }

    /// `None` if no server has it. `uri` may also be a template.
    pub(crate) async fn find(&self, uri: &str) -> Result<Option<Route>, RpcError> {
        if let Some(route) = self.named_in(uri) {
            return Ok(Some(route));
        }
        let mut owners: BTreeSet<String> = BTreeSet::new();
        if self.has_several() {
            owners = self.owners(uri, &self.lists(Freshness::Remembered).await);
        } else {
            owners.extend(self.relays().map(|(server, _)| server.clone()));
        }
        if owners.is_empty() {
            let lists = self.lists(Freshness::Fresh).await;
            owners = self.owners(uri, &lists);
            if owners.is_empty() {
                owners = servers_with(&lists, |listed, _| scheme(listed) == scheme(uri));
            }
        }
        if owners.len() > 1 {
            let choices = quoted_list(owners.iter().map(|server| qualified(server, uri)));
            return Err(RpcError::invalid_params(format!(
                "several servers may have that; use one of {choices}"
            )));
        }
        Ok(owners
            .first()
            .and_then(|server| self.route_to(server, uri.into(), false)))
    }

    /// The servers with the best claim.
    fn owners(&self, uri: &str, lists: &Lists) -> BTreeSet<String> {
        let mut owners = servers_with(lists, |listed, _| listed == uri);
        owners.extend(self.listing.apps().servers_of(uri).map(String::from));
        owners.extend(self.links.server_of(uri));
        if owners.is_empty() {
            owners = servers_with(lists, |listed, is_template| {
                is_template && fits(listed, uri)
            });
        }
        owners
    }

    /// Makes the URIs that a server's result has under `key` lead back to that server.
    pub(crate) async fn claim_links(&self, server: &str, result: &mut Object, key: &str) {
        if !self.relays().any(|(name, _)| name == server) {
            return;
        }
        let mut lists = Lists::new();
        if self.has_several() {
            lists = timeout(LINK_WAIT, self.lists(Freshness::Remembered))
                .await
                .unwrap_or_default();
        }
        replace_uris(result, key, |uri| {
            // Their skills are served under the same URIs, where those are free.
            if self.listing.skills().server_of(uri) == Some(server) {
                return None;
            }
            // A client may open such a link itself, so only a listing of it counts.
            let is_of_web = matches!(scheme(uri), Some("http" | "https"));
            let owners = if is_of_web {
                servers_with(&lists, |listed, _| listed == uri)
            } else {
                self.owners(uri, &lists)
            };
            if self.is_reserved(uri) || owners.iter().any(|owner| owner != server) {
                return Some(qualified(server, uri));
            }
            if owners.is_empty() && self.has_several() && uri.len() <= MAX_LINK_BYTES {
                self.links.add(uri, server);
            }
            None
        });
    }
}

/// Whether it is worth looking for links.
pub(crate) fn has_uris(result: &Object, key: &str) -> bool {
    result
        .get(key)
        .is_some_and(|json| json.contains(r#""uri""#))
}

fn replace_uris(result: &mut Object, key: &str, mut replace: impl FnMut(&str) -> Option<String>) {
    let json = result.get(key).unwrap_or_default();
    let changed = replace_texts(
        json,
        |key, text| if key == "uri" { replace(text) } else { None },
    );
    if let Cow::Owned(changed) = changed {
        result.set_json(key, &changed);
    }
}

/// `matches` gets a listed URI, and whether that is a template.
fn servers_with(lists: &Lists, matches: impl Fn(&str, bool) -> bool) -> BTreeSet<String> {
    let has_match = |list: &ResourceLists| {
        list.resources.iter().any(|(uri, _)| matches(uri, false))
            || list.templates.iter().any(|(uri, _)| matches(uri, true))
    };
    let servers = lists.iter().filter(|(_, list)| has_match(list));
    servers.map(|(server, _)| server.clone()).collect()
}

/// Servers differ on what a variable may hold, so here it may hold anything.
fn fits(template: &str, uri: &str) -> bool {
    let literals = template
        .split('{')
        .map(|part| part.split_once('}').map_or(part, |it| it.1));
    glob_matches(&Vec::from_iter(literals).join("*"), uri)
}

fn scheme(uri: &str) -> Option<&str> {
    Some(uri.split_once(':')?.0)
}
