//! The extension `io.modelcontextprotocol/skills`: `skills/get` and `skills/list`.

use std::sync::Arc;

use toolbind_registry::json::Object;
use toolbind_registry::outside::Wanted;
use toolbind_wire::RpcError;

use super::pages::{page, sorted, start_of_page};
use crate::core::Core;
use crate::job::Action;
use crate::replies::Output;
use crate::session::Request;

pub(super) fn list(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let start = start_of_page(request)?;
    let host = request.profile.host();
    Ok(core.reply_later(request, move |core| async move {
        core.prepare_to_list(Wanted::Skills).await;
        let _turn = core.skill_readers.acquire().await;
        let listing = core.listing();
        let view = listing.view_from(host);
        Ok(page("skills", start, listing.skills().iter(), |skill| {
            sorted(skill.as_entry(&view))
        }))
    }))
}

pub(super) fn get(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let uri = request.params.required_uri()?.to_owned();
    let host = request.profile.host();
    Ok(core.reply_later(request, move |core| async move {
        if core.listing().skills().at(&uri).is_none() {
            core.prepare_to_list(Wanted::Skills).await;
        }
        let _turn = core.skill_readers.acquire().await;
        let listing = core.listing();
        let Some(skill) = listing.skills().at(&uri) else {
            return Err(RpcError::invalid_params("unknown skill"));
        };
        let entry = sorted(skill.as_entry(&listing.view_from(host)));
        Ok(Output::Cacheable(Object::default().with("skill", entry)))
    }))
}
