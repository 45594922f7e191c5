//! How a client and the server learn of each other.

use serde_json::{Value, json};
use toolbind_registry::lock;

use crate::core::Core;
use crate::job::Action;
use crate::profile::{
    ClientProfile, LAST_HANDSHAKE, REVISIONS, STATELESS, parse_log_level, parse_revision,
};
use crate::replies::Output;
use crate::session::Request;
use crate::wire::RpcError;

/// `server/discover`.
pub(super) fn discover(core: &Core, request: &Request) -> Action {
    let result = json!({"supportedVersions": REVISIONS, "capabilities": capabilities(core)});
    core.reply(request, Output::Cacheable(result))
}

/// `initialize`.
pub(super) fn initialize(core: &Core, request: &Request) -> Result<Action, RpcError> {
    let Some(wanted) = &request.params.protocol_version else {
        return Err(RpcError::missing_param("protocolVersion"));
    };
    // For a revision that we cannot give, we offer our latest with a handshake.
    let revision = match parse_revision(wanted) {
        Ok(STATELESS) | Err(_) => LAST_HANDSHAKE,
        Ok(revision) => revision,
    };
    let profile = ClientProfile::new(revision, request.params.capabilities);
    *lock(&request.peer.session.profile) = Some(profile);
    let result = json!({
        "protocolVersion": revision,
        "capabilities": capabilities(core),
        "serverInfo": core.replies.server_info,
    });
    Ok(core.reply(request, Output::Plain(result)))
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
        .log_level = Some(level);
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
    if core.skills.current().skills().next().is_some() {
        capabilities["extensions"] = json!({"io.modelcontextprotocol/skills": {}});
    }
    if core.skills.can_change() {
        capabilities["prompts"]["listChanged"] = true.into();
        capabilities["resources"]["listChanged"] = true.into();
    }
    capabilities
}
