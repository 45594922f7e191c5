//! `prompts/get` and `prompts/list`. Each skill for users is a prompt too.

use std::collections::BTreeMap;
use std::convert::identity;
use std::sync::Arc;

use serde_json::{Value, json};
use toolbind_reference::AgentHost;
use toolbind_registry::json::{Object, to_raw};
use toolbind_registry::outside::Wanted;
use toolbind_registry::{Content, Context, HostView};
use toolbind_skills::{Arguments, Skill};
use toolbind_wire::RpcError;

use super::pages::{page, sorted, start_of_page};
use crate::core::Core;
use crate::job::Action;
use crate::listing::Listing;
use crate::prompt::Prompt;
use crate::questions::Subject;
use crate::replies::Output;
use crate::routes::has_uris;
use crate::session::Request;

pub(super) fn list(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let start = start_of_page(request)?;
    let profile = request.profile.clone();
    Ok(core.reply_later(request, move |core| async move {
        core.prepare_in_time(Wanted::Skills, &profile).await;
        let listing = core.listing();
        let skills = listing.skills().iter().map(|served| served.skill);
        let of_skills = skills
            .filter(|skill| skill.is_for_users())
            .map(skill_definition);
        let own = core.prompts.iter().map(Prompt::definition).chain(of_skills);
        let mut outside = Vec::from_iter(listing.outside_prompts());
        outside.retain(|(name, _)| core.prompts.iter().all(|own| own.name != **name));
        let outside = outside.iter().map(|(name, it)| to_raw(it.definition(name)));
        Ok(page(
            "prompts",
            start,
            own.map(sorted).chain(outside),
            identity,
        ))
    }))
}

fn skill_definition(skill: &Skill) -> Value {
    let hint = skill.field("argument-hint");
    let argument = json!({
        "name": "arguments",
        "description": hint.as_deref().unwrap_or("What the skill should work on."),
        "required": false,
    });
    json!({"name": skill.name(), "description": skill.description(), "arguments": [argument]})
}

pub(super) fn get(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let name = request.params.required_name()?;
    let Some(prompt) = core.prompts.iter().find(|prompt| prompt.name == name) else {
        let shared = core.clone();
        let host = request.profile.host();
        let owned_name = name.to_owned();
        let start = |subject: Subject, context| async move {
            get_other(&shared, &owned_name, &subject.arguments, context, host).await
        };
        let mut job = core
            .calls
            .start_or_resume(request, &format!("prompt {name}"), start)?;
        job.may_block = true;
        return Ok(Action::Run(job));
    };
    let values = values_of(request.params.arguments.map_or("", |it| it.get()))?;
    if let Some(missing) = prompt
        .arguments
        .iter()
        .find(|name| !values.contains_key(*name))
    {
        return Err(RpcError::missing_param(missing));
    }
    let get = prompt.get.clone();
    let job = core.calls.start_or_resume(
        request,
        &format!("prompt {name}"),
        |_, context| async move {
            match get(values, context).await {
                Ok(blocks) => Ok(messages(&blocks)),
                Err(error) => Err(RpcError::internal(error.message())),
            }
        },
    )?;
    Ok(Action::Run(job))
}

fn values_of(arguments: &str) -> Result<BTreeMap<String, String>, RpcError> {
    if arguments.is_empty() {
        return Ok(BTreeMap::new());
    }
    serde_json::from_str(arguments)
        .map_err(|_| RpcError::invalid_params("a prompt's arguments must all be strings"))
}

/// An outside server's prompt, or else a skill.
async fn get_other(
    core: &Core,
    name: &str,
    arguments: &str,
    context: Context,
    host: Option<&'static AgentHost>,
) -> Result<Output, RpcError> {
    let is_known = |listing: &Listing| {
        listing.outside_prompt(name).is_some() || listing.store.get(name).is_ok()
    };
    if !is_known(&core.listing()) {
        core.prepare_to_list(Wanted::Skills).await;
    }
    let listing = core.listing();
    let Some(prompt) = listing.outside_prompt(name) else {
        let typed = values_of(arguments)?
            .remove("arguments")
            .unwrap_or_default();
        let _turn = core.skill_readers.acquire().await;
        return invoke_skill(&listing, name, &typed, &listing.view_from(host));
    };
    let mut params = Object::default().with("name", &prompt.name);
    if !arguments.is_empty() {
        params.set_json("arguments", arguments);
    }
    let mut result = prompt
        .offering
        .relay
        .clone()
        .request("prompts/get", params, context)
        .await?;
    if has_uris(&result, "messages") {
        core.routes()
            .claim_links(&prompt.server, &mut result, "messages")
            .await;
    }
    Ok(Output::Written(result))
}

fn invoke_skill(
    listing: &Listing,
    name: &str,
    typed: &str,
    view: &HostView,
) -> Result<Output, RpcError> {
    let unknown = |cause| RpcError::invalid_params(format!("no prompt has that name: {cause}"));
    let skill = listing.store.get(name).map_err(unknown)?;
    if !skill.is_for_users() {
        return Err(RpcError::invalid_params("that skill is only for models"));
    }
    let arguments = Arguments::from(typed);
    let prepared = listing
        .store
        .invoke_in(skill, Some(&arguments), view)
        .map_err(RpcError::invalid_params)?;
    Ok(messages(&[Content::text(prepared.body)]))
}

fn messages(blocks: &[Content]) -> Output {
    let messages: Value = blocks
        .iter()
        .map(|block| json!({"role": "user", "content": block}))
        .collect();
    Output::Plain(json!({"messages": messages}))
}
