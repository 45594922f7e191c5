//! The extension `io.modelcontextprotocol/skills`: `skills/get` and `skills/list`.

use std::sync::Arc;

use serde_json::json;

use super::pages::{page, start_of_page};
use crate::core::Core;
use crate::job::Action;
use crate::replies::Output;
use crate::session::Request;
use crate::wire::RpcError;

pub(super) fn list(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let start = start_of_page(request)?;
    Ok(core.list_from_skills(request, move |_, listing| {
        let naming = listing.naming_in_skills();
        let skills = listing.skills().iter();
        Ok(page("skills", start, skills, |skill| {
            skill.as_entry(&naming)
        }))
    }))
}

pub(super) fn get(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let uri = request.params.required_uri()?.to_owned();
    Ok(core.reply_from_skills(request, move |_, listing| {
        let Some(skill) = listing.skills().at(&uri) else {
            return Err(RpcError::invalid_params("unknown skill"));
        };
        Ok(Output::Cacheable(
            json!({"skill": skill.as_entry(&listing.naming_in_skills())}),
        ))
    }))
}
