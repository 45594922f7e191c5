//! `tools/call` and `tools/list`.

use std::sync::Arc;

use toolbind_registry::text::quoted;
use toolbind_registry::{Approval, Context, ResolveError, Tool};

use super::pages::start_of_page;
use crate::core::Core;
use crate::job::{Action, Job};
use crate::replies::Output;
use crate::session::Request;
use crate::wire::RpcError;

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
    let approval_if_listed = if request.peer.approves_calls {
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
    Output::Tool(core.registry.call_tool(tool, arguments, context).await)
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
    let ready = core.ready.clone();
    let write = move || {
        core.replies
            .write_tool_list(&id, &profile, core.listing().tools.json())
    };
    if ready.is_raised() {
        return Ok(Action::Reply(write()));
    }
    Ok(Action::Run(Job::new(async move {
        ready.raised().await;
        Some(write())
    })))
}
