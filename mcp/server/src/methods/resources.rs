//! `resources/read` and the two lists. Each file of a skill is a resource too.

use std::convert::identity;
use std::sync::Arc;

use serde_json::json;
use toolbind_reference::AgentHost;
use toolbind_registry::json::{Object, to_raw};
use toolbind_registry::outside::{Freshness, Wanted};
use toolbind_registry::{Content, Context};
use toolbind_skills::media_type;
use toolbind_wire::{ErrorCode, RpcError};

use super::pages::{page, sorted, start_of_page};
use crate::core::Core;
use crate::job::Action;
use crate::replies::Output;
use crate::session::Request;

pub(super) fn list(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let start = start_of_page(request)?;
    let profile = request.profile.clone();
    Ok(core.reply_later(request, move |core| async move {
        core.prepare_in_time(Wanted::Skills, &profile).await;
        let routes = core.routes();
        let lists = routes
            .lists_by(core.deadline(&profile), freshness(start), &core.registry)
            .await;
        let own = core.resources.iter().filter(|it| !it.is_template());
        let skills = routes
            .listing
            .skills()
            .iter()
            .map(|skill| skill.as_resource());
        let own = own.map(|it| it.definition()).chain(skills).map(sorted);
        let outside = routes.definitions(&lists, "uri", |it| &it.resources);
        Ok(page(
            "resources",
            start,
            own.chain(outside.iter().map(to_raw)),
            identity,
        ))
    }))
}

pub(super) fn list_templates(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let start = start_of_page(request)?;
    let profile = request.profile.clone();
    Ok(core.reply_later(request, move |core| async move {
        core.prepare_in_time(Wanted::Lists, &profile).await;
        let routes = core.routes();
        let lists = routes
            .lists_by(core.deadline(&profile), freshness(start), &core.registry)
            .await;
        let own = core.resources.iter().filter(|it| it.is_template());
        let own = own.map(|it| sorted(it.definition()));
        let outside = routes.definitions(&lists, "uriTemplate", |it| &it.templates);
        Ok(page(
            "resourceTemplates",
            start,
            own.chain(outside.iter().map(to_raw)),
            identity,
        ))
    }))
}

/// Later pages must be of the same lists as the first.
fn freshness(start: usize) -> Freshness {
    match start {
        0 => Freshness::Fresh,
        _ => Freshness::Remembered,
    }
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

    let not_found = if request.profile.is_stateless() {
        ErrorCode::InvalidParams
    } else {
        ErrorCode::ResourceNotFound
    };
    let shared = core.clone();
    let host = request.profile.host();
    let mut job = core
        .calls
        .start_or_resume(request, uri, |subject, context| async move {
            let uri = &*subject.target;
            let output = read_other(&shared, uri, context, host).await?;
            output.ok_or_else(|| {
                RpcError::new(not_found, "resource not found").with_data(json!({"uri": uri}))
            })
        })?;
    job.may_block = uri.starts_with("skill:");
    Ok(Action::Run(job))
}

/// A file of a skill, or else an outside server's resource.
async fn read_other(
    core: &Core,
    uri: &str,
    context: Context,
    host: Option<&'static AgentHost>,
) -> Result<Option<Output>, RpcError> {
    if !core.listing().skills().holds(uri) {
        core.ready.raised().await;
        if uri.starts_with("skill:") {
            core.prepare_to_list(Wanted::Skills).await;
        }
    }
    let routes = core.routes();
    if routes.listing.skills().holds(uri) {
        let _turn = core.skill_readers.acquire().await;
        let listing = &routes.listing;
        let bytes = listing.skills().read(uri, &listing.view_from(host));
        return Ok(bytes.map(|bytes| contents(uri, media_type(uri), &bytes)));
    }
    let Some(route) = routes.find(uri).await? else {
        return Ok(None);
    };
    let params = Object::default().with("uri", &route.uri);
    let mut result = route
        .relay
        .clone()
        .request("resources/read", params, context)
        .await?;
    route.show_uris(&mut result, "contents");
    Ok(Some(Output::Cacheable(result)))
}

/// A resource is read in the same form in which a result embeds it.
fn contents(uri: &str, mime_type: &str, bytes: &[u8]) -> Output {
    let mut block = json!(Content::resource(uri, mime_type, bytes));
    Output::Cacheable(Object::default().with("contents", [sorted(block["resource"].take())]))
}
