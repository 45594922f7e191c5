//! How a client and the server learn of each other.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;
use toolbind_registry::json::Object;
use toolbind_registry::outside::{Audience, ClientChange, Wanted};
use toolbind_registry::{LogWish, lock};
use toolbind_wire::{LAST_HANDSHAKE, REVISIONS, RpcError, STATELESS, parse_revision};

use crate::core::Core;
use crate::job::Action;
use crate::listing::Introduction;
use crate::profile::{ClientProfile, parse_log_level};
use crate::questions::SoleClient;
use crate::replies::Output;
use crate::session::{Peer, Request};

/// How long a client's first request waits for the instructions of outside
/// servers. Some hosts give up on a server after 10 seconds.
const INSTRUCTIONS_WAIT: Duration = Duration::from_secs(5);

/// `server/discover`.
pub(super) fn discover(core: &Arc<Core>, request: &Request) -> Action {
    let result = Object::default().with("supportedVersions", REVISIONS);
    introduce(
        core,
        request,
        request.profile.clone(),
        result,
        Output::Cacheable,
    )
}

/// Replies with `result`, and what we have to say about ourselves.
fn introduce(
    core: &Arc<Core>,
    request: &Request,
    profile: ClientProfile,
    result: Object,
    wrap: fn(Object) -> Output,
) -> Action {
    let host = profile.host();
    let complete = move |core: &Core| {
        let mut result = result.with("capabilities", capabilities(core));
        let listing = core.listing();
        let introduction = Introduction {
            catalog: &listing.catalog,
            tools: &listing.tools,
            store: &listing.store,
            identity: &core.identity,
            own: core.instructions.as_deref(),
            down: core.registry.frontage().servers_that_are_down(),
            brokers_late_servers: core.lister.spare_broker.is_some()
                && host.is_some_and(|host| !host.lists_again),
        };
        let instructions = introduction.write(&listing.view_from(host));
        if !instructions.is_empty() {
            result.set("instructions", instructions);
        }
        wrap(result)
    };
    // A lock has only the digests of a server's skills, so that server must start.
    let catalog = core.registry.catalog();
    let mut offerings = catalog.offerings().values();
    let lacks_skills = offerings.any(|it| it.has_skills && it.skills.is_empty());
    if core.ready.is_raised() && !lacks_skills {
        return core.reply(request, complete(core));
    }
    core.reply_soon(request, |core| async move {
        let preparing = core.prepare_in_time(Wanted::Skills, &profile);
        let _ = timeout(INSTRUCTIONS_WAIT, preparing).await;
        Ok(complete(&core))
    })
}

/// Lets outside servers know what the one client can do, and reach it between calls.
pub(super) fn present_client(core: &Core, peer: &Peer, profile: &ClientProfile) {
    if core.has_sole_client.load(Relaxed) {
        return;
    }
    core.has_sole_client.store(true, Relaxed);
    let client = SoleClient {
        peer: peer.clone(),
        first_profile: profile.clone(),
        initialized: core.initialized.clone(),
        server_closing: core.closing.clone(),
    };
    core.registry
        .frontage()
        .set_audience(Audience::One(Arc::new(client)));
}

pub(super) fn tell_outside_servers(core: &Core, peer: &Peer, change: ClientChange) {
    if peer.is_sole_host {
        for offering in core.registry.catalog().offerings().values() {
            offering.relay.client_changed(change);
        }
    }
}

/// `initialize`.
pub(super) fn initialize(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let Some(wanted) = &request.params.protocol_version else {
        return Err(RpcError::missing_param("protocolVersion"));
    };
    // For a revision that we cannot give, we offer our latest with a handshake.
    let revision = match parse_revision(wanted) {
        Ok(STATELESS) | Err(_) => LAST_HANDSHAKE,
        Ok(revision) => revision,
    };
    let profile = ClientProfile::new(revision, request.params.capabilities)
        .with_info(request.params.client_info);
    *lock(&request.peer.session.profile) = Some(profile.clone());
    if request.peer.is_sole_host {
        present_client(core, request.peer, &profile);
    }
    let result = Object::default().with("protocolVersion", revision);
    let result = result.with("serverInfo", &core.replies.server_info);
    Ok(introduce(core, request, profile, result, Output::Written))
}

/// `logging/setLevel`.
pub(super) fn set_log_level(core: &Core, request: &Request) -> Result<Action, RpcError> {
    let Some(level) = request.params.level else {
        return Err(RpcError::missing_param("level"));
    };
    let level = parse_log_level(level)?;
    let mut profile = lock(&request.peer.session.profile);
    profile
        .get_or_insert_with(|| request.profile.clone())
        .log_wish = LogWish::AtLeast(level);
    drop(profile);
    tell_outside_servers(core, request.peer, ClientChange::LogLevel);
    Ok(core.reply(request, Output::Plain(json!({}))))
}

fn capabilities(core: &Core) -> Value {
    let mut capabilities = json!({
        "tools": {"listChanged": true},
        "prompts": {},
        "resources": {"subscribe": true},
        "logging": {},
        "completions": {},
    });
    let catalog = core.registry.catalog();
    let has_outside_skills = catalog.offerings().values().any(|it| it.has_skills);
    if has_outside_skills || core.lister.skills.current().skills().next().is_some() {
        capabilities["extensions"] = json!({"io.modelcontextprotocol/skills": {}});
    }
    if core.lister.skills.can_change() || core.registry.frontage().has_bridge() {
        capabilities["prompts"]["listChanged"] = true.into();
        capabilities["resources"]["listChanged"] = true.into();
    }
    capabilities.sort_all_objects();
    capabilities
}
