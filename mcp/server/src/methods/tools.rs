//! `tools/call` and `tools/list`.

use std::sync::Arc;

use toolbind_registry::json::{Object, to_raw};
use toolbind_registry::outside::Wanted;
use toolbind_registry::text::quoted;
use toolbind_registry::{Approval, Context, ResolveError, Tool, ToolResult};
use toolbind_wire::RpcError;

use super::pages::start_of_page;
use crate::core::Core;
use crate::job::{Action, Job};
use crate::replies::Output;
use crate::routes::has_uris;
use crate::session::Request;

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
    // A host that approves calls has shown its user only the listed tools.
    let approval_if_listed = if request.peer.is_sole_host {
        Approval::ByHost
    } else {
        Approval::NotAsked
    };
    let shared = core.clone();
    let mut job = core
        .calls
        .start_or_resume(request, name, |subject, context| async move {
            let arguments = &subject.arguments;
            match listed {
                Some(tool) => Ok(run(
                    &shared,
                    &tool,
                    arguments,
                    context.with_approval(approval_if_listed),
                )
                .await),
                // Boxed, so that this rare case makes no other call's future larger.
                None => {
                    Box::pin(find_and_run(
                        &shared,
                        &subject.target,
                        arguments,
                        context,
                        approval_if_listed,
                    ))
                    .await
                }
            }
        })?;
    job.may_block = may_block;
    Ok(Action::Run(job))
}

async fn run(core: &Core, tool: &Arc<Tool>, arguments: &str, context: Context) -> Output {
    // The broker lists tools, so it waits as a listing does.
    if tool.is_broker() {
        core.ready.raised().await;
    }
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

/// A call may use any reference that resolves, and not only a listed name.
async fn find_and_run(
    core: &Core,
    reference: &str,
    arguments: &str,
    mut context: Context,
    approval_if_listed: Approval,
) -> Result<Output, RpcError> {
    let tool = match core.registry.find(reference).await {
        Ok(tool) => tool,
        // The tool may well exist, so this is a failed call and no wrong request.
        Err(error @ ResolveError::Unavailable(_)) => {
            return Ok(Output::Tool(error.to_tool_error().into()));
        }
        Err(error) => return Err(RpcError::invalid_params(error)),
    };
    let listing = core.listing();
    let Some(name) = listing.tools.name_of(tool.binding()) else {
        return Err(RpcError::invalid_params(format!(
            "unknown tool {}",
            quoted(reference)
        )));
    };
    if listing.tools.lists_as(tool.binding(), &name) {
        context = context.with_approval(approval_if_listed);
    }
    Ok(run(core, &tool, arguments, context).await)
}

/// Tools come in one page, since some hosts read only the first.
pub(super) fn list(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    start_of_page(request)?;
    let core = core.clone();
    let id = request.id.to_owned();
    let profile = request.profile.clone();
    let is_up_to_date = core.ready.is_raised() && core.registry.catalog().offerings().is_empty();
    let write = move |core: &Core| {
        let listing = core.listing();
        let meta = listing.tools_meta(&core.registry.frontage().id);
        core.replies
            .write_tool_list(&id, &profile, listing.tools_json(), meta)
    };
    if is_up_to_date {
        return Ok(Action::Reply(write(&core)));
    }
    Ok(Action::Run(Job::new(async move {
        core.prepare_to_list(Wanted::Lists).await;
        Some(write(&core))
    })))
}
