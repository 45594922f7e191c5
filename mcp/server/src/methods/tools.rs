//! `tools/call` and `tools/list`.

use std::sync::Arc;

use toolbind_registry::json::{Object, to_raw};
use toolbind_registry::outside::Wanted;
use toolbind_registry::text::quoted;
use toolbind_registry::{Context, LogLevel, ResolveError, Tool, ToolResult};
use toolbind_wire::{RpcError, write};

use super::pages::start_of_page;
use crate::core::Core;
use crate::job::{Action, Job};
use crate::profile::ClientProfile;
use crate::questions::{Subject, wants_log};
use crate::replies::Output;
use crate::routes::has_uris;
use crate::session::{Peer, Request};

pub(super) fn call(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let name = request.params.required_name()?;
    let listed = core
        .listing()
        .tools
        .get(name)
        .map(|listed| listed.tool.clone());
    let may_block = match &listed {
        Some(tool) => tool.may_block(),
        None => core
            .registry
            .resolve(name)
            .is_ok_and(|tool| tool.may_block()),
    };
    let is_sole_host = request.peer.is_sole_host;
    let shared = core.clone();
    let mut job = core
        .calls
        .start_or_resume(request, name, |subject, context| async move {
            match listed {
                Some(tool) if !tool.is_builtin() => {
                    let context = shared.asker.approve(context, is_sole_host);
                    Ok(run(&shared, &tool, &subject.arguments, context).await)
                }
                // Boxed, so that these rare cases make no other call's future larger.
                _ => Box::pin(find_and_run(&shared, &subject, context, is_sole_host)).await,
            }
        })?;
    job.may_block = may_block;
    Ok(Action::Run(job))
}

async fn run(core: &Core, tool: &Arc<Tool>, arguments: &str, context: Context) -> Output {
    let calling = core
        .registry
        .call_tool(tool, arguments, context.with_unread_result());
    let result = calling.await;
    let may_have_links = match result.peek_unread() {
        Some(relayed) => has_uris(relayed, "content"),
        None => {
            tool.outside_definition().is_some()
                && result.content.iter().any(|it| !it.is_plain_text())
        }
    };
    if may_have_links {
        return Output::Tool(Box::pin(with_links_claimed(core, tool, result)).await);
    }
    Output::Tool(result)
}

async fn with_links_claimed(core: &Core, tool: &Tool, mut result: ToolResult) -> ToolResult {
    let mut fields = match result.take_unread() {
        Some(Ok(relayed)) => relayed,
        _ => Object::parse(to_raw(&result).get()).unwrap_or_default(),
    };
    core.routes()
        .claim_links(&tool.binding().server, &mut fields, "content")
        .await;
    ToolResult::unread(Ok(fields))
}

async fn find_and_run(
    core: &Core,
    subject: &Subject,
    context: Context,
    is_sole_host: bool,
) -> Result<Output, RpcError> {
    let reference = &*subject.target;
    let arguments = &subject.arguments;
    let tool = match find(core, reference).await {
        Ok(tool) => tool,
        Err(error) => {
            let registry = &core.registry;
            return match registry.end_unresolved(error, reference, arguments, &context) {
                // The tool may well exist, so this is a failed call and no wrong request.
                error @ ResolveError::Unavailable(_) => {
                    Ok(Output::Tool(error.to_tool_error().into()))
                }
                error => Err(RpcError::invalid_params(error)),
            };
        }
    };
    let tools = &core.listing().tools;
    let is_listed = match tools.name_of(tool.binding()) {
        _ if tool.is_builtin() => true,
        Some(name) => tools.lists_as(tool.binding(), &name),
        None => {
            let message = format!("unknown tool {}", quoted(reference));
            return Err(RpcError::invalid_params(message));
        }
    };
    let context = core.asker.approve(context, is_sole_host && is_listed);
    Ok(run(core, &tool, arguments, context).await)
}

/// A call may use any reference that resolves, and not only a listed name.
async fn find(core: &Core, reference: &str) -> Result<Arc<Tool>, ResolveError> {
    let listed = || Some(core.listing().tools.get(reference)?.tool.clone());
    // The broker and the skills' tools speak of other tools, so they wait as a listing does.
    if let Some(builtin) = listed() {
        core.ready.raised().await;
        return Ok(listed().unwrap_or(builtin));
    }
    match core.registry.find(reference).await {
        // A name that was cut short is only in the listing, which may have it by now.
        Err(error @ ResolveError::Unknown { .. }) => listed().ok_or(error),
        outcome => outcome,
    }
}

/// Tools come in one page, since some hosts read only the first.
pub(super) fn list(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    start_of_page(request)?;
    let core = core.clone();
    let id = request.id.to_owned();
    let profile = request.profile.clone();
    let peer = request.peer.clone();
    let is_up_to_date = core.ready.is_raised() && core.registry.catalog().offerings().is_empty();
    let write = move |core: &Core, profile: &ClientProfile| {
        if peer.is_sole_host {
            report_outages(core, &peer, profile);
            if profile.host().is_some_and(|host| !host.lists_again) {
                core.lister.settle();
            }
        }
        let listing = core.listing();
        let meta = listing.tools_meta(&core.registry.frontage().id);
        core.replies
            .write_tool_list(&id, profile, listing.tools_json(), meta)
    };
    if is_up_to_date {
        return Ok(Action::Reply(write(&core, &profile)));
    }
    Ok(Action::Run(Job::new(async move {
        core.prepare_in_time(Wanted::Lists, &profile).await;
        Some(write(&core, &profile))
    })))
}

/// A host shows us as connected whatever has failed behind us, so its user needs telling.
fn report_outages(core: &Core, peer: &Peer, profile: &ClientProfile) {
    for server in core.registry.frontage().servers_that_are_down() {
        let message = format!(
            "the server {} is down; `toolbind plugin list --connect` shows why",
            quoted(&server)
        );
        let params = Object::default().with("level", LogLevel::Error);
        let params = params.with("logger", "toolbind").with("data", message);
        if wants_log(profile.log_wish, &params)
            && let Some(outlet) = &peer.outlet
        {
            outlet.send(write::notification("notifications/message", &params));
        }
    }
}
