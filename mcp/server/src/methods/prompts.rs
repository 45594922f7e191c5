//! `prompts/get` and `prompts/list`. Each skill for users is a prompt too.

use std::collections::BTreeMap;
use std::convert::identity;
use std::sync::Arc;

use serde_json::{Value, json};
use toolbind_registry::Content;
use toolbind_skills::{Arguments, Skill};

use super::pages::{page, start_of_page};
use crate::core::Core;
use crate::job::Action;
use crate::listing::Listing;
use crate::prompt::Prompt;
use crate::replies::Output;
use crate::session::Request;
use crate::wire::{RpcError, to_value};

pub(super) fn list(core: &Arc<Core>, request: &Request) -> Result<Action, RpcError> {
    let start = start_of_page(request)?;
    Ok(core.list_from_skills(request, move |core, listing| {
        let skills = listing.skills().iter().map(|served| served.skill);
        let of_skills = skills
            .filter(|skill| skill.is_for_users())
            .map(skill_definition);
        let prompts = core.prompts.iter().map(Prompt::definition).chain(of_skills);
        Ok(page("prompts", start, prompts, identity))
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
    let values: Option<BTreeMap<String, String>> =
        serde_json::from_value(to_value(request.params.arguments))
            .map_err(|_| RpcError::invalid_params("a prompt's arguments must all be strings"))?;
    let mut values = values.unwrap_or_default();

    let Some(prompt) = core.prompts.iter().find(|prompt| prompt.name == name) else {
        let name = name.to_owned();
        let typed = values.remove("arguments").unwrap_or_default();
        let work = move |_: &Core, listing: &Listing| invoke_skill(listing, &name, &typed);
        return Ok(core.reply_from_skills(request, work));
    };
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

fn invoke_skill(listing: &Listing, name: &str, typed: &str) -> Result<Output, RpcError> {
    let skill = listing.store.get(name).map_err(RpcError::invalid_params)?;
    if !skill.is_for_users() {
        return Err(RpcError::invalid_params("that skill is only for models"));
    }
    let arguments = Arguments::from(typed);
    let prepared = listing
        .store
        .invoke_as(skill, Some(&arguments), listing.naming_in_skills())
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
