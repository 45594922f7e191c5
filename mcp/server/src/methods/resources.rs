//! `resources/read` and the two lists. Each file of a skill is a resource too.

use std::convert::identity;
use std::sync::Arc;

use serde_json::json;
use toolbind_registry::Content;
use toolbind_skills::media_type;

use super::pages::{page, start_of_page};
use crate::core::Core;
use crate::job::Action;
use crate::replies::Output;
use crate::resource::Resource;
use crate::session::Request;
use crate::wire::{ErrorCode, RpcError};

pub(super) fn list(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let start = start_of_page(request)?;
    Ok(core.list_from_skills(request, move |core, listing| {
        let own = core
            .resources
            .iter()
            .filter(|resource| !resource.is_template());
        let skills = listing.skills().iter();
        let resources = own
            .map(Resource::definition)
            .chain(skills.map(|skill| skill.as_resource()));
        Ok(page("resources", start, resources, identity))
    }))
}

pub(super) fn list_templates(core: &Core, request: &Request) -> Result<Action, RpcError> {
    let start = start_of_page(request)?;
    let templates = core
        .resources
        .iter()
        .filter(|resource| resource.is_template());
    Ok(core.reply(
        request,
        page("resourceTemplates", start, templates, Resource::definition),
    ))
}

pub(super) fn read(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let uri = request.params.required_uri()?;
    for resource in &core.resources {
        let Some(values) = resource.matches(uri) else {
            continue;
        };
        let read = resource.read.clone();
        let mime_type = resource.mime_type.clone();
        let job = core
            .calls
            .start_or_resume(request, uri, |subject, context| async move {
                match read(values, context).await {
                    Ok(bytes) => Ok(contents(&subject.target, &mime_type, &bytes)),
                    Err(error) => Err(RpcError::internal(error.message())),
                }
            })?;
        return Ok(Action::Run(job));
    }
    Ok(read_skill_file(core, request, uri.into()))
}

fn read_skill_file(core: &Arc<Core>, request: &Request, uri: String) -> Action {
    let not_found = if request.profile.is_stateless() {
        ErrorCode::InvalidParams
    } else {
        ErrorCode::ResourceNotFound
    };
    core.reply_from_skills(request, move |_, listing| {
        match listing.skills().read(&uri, &listing.naming_in_skills()) {
            Some(bytes) => Ok(contents(&uri, media_type(&uri), &bytes)),
            None => {
                Err(RpcError::new(not_found, "resource not found").with_data(json!({"uri": uri})))
            }
        }
    })
}

/// A resource is read in the same form in which a result embeds it.
fn contents(uri: &str, mime_type: &str, bytes: &[u8]) -> Output {
    let mut block = json!(Content::resource(uri, mime_type, bytes));
    Output::Cacheable(json!({"contents": [block["resource"].take()]}))
}
