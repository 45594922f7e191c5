//! Finds the tool, prompt or resource that a request names, and makes a job of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;
use toolbind_registry::text::quoted;
use toolbind_registry::{Approval, ResolveError, ToolResult};

use crate::Server;
use crate::job::Outcome;
use crate::message::{Fault, INTERNAL_ERROR, INVALID_PARAMS, RESOURCE_NOT_FOUND, value};
use crate::offers::{contents, messages};
use crate::protocol::{Request, Step, required};

impl Server {
    pub(crate) fn call_tool(self: &Arc<Self>, request: &Request) -> Result<Step, Fault> {
        let name = required(request.params.name.as_deref(), "name")?;
        let listed = self
            .current_listing()
            .tools
            .get(name)
            .map(|listed| listed.tool.clone());
        let (server, host_approves) = (self.clone(), request.link.host_approves);
        let may_block = listed.as_ref().map_or_else(
            || {
                self.registry
                    .resolve(name)
                    .is_ok_and(|tool| tool.may_block())
            },
            |tool| tool.may_block(),
        );
        self.job(
            request,
            name,
            may_block,
            |name, arguments, context| async move {
                let (tool, is_listed) = match listed {
                    Some(tool) => (tool, true),
                    None => match Box::pin(server.registry.find(&name)).await {
                        Ok(tool) => {
                            let name = (server.naming)(tool.binding()).ok_or_else(|| {
                                Fault::params(format!("unknown tool {}", quoted(&name)))
                            })?;
                            (tool, server.current_listing().tools.contains_key(&name))
                        }
                        Err(ResolveError::Unavailable(reason)) => {
                            return Ok(Outcome::Tool(ToolResult::error(reason)));
                        }
                        Err(error) => return Err(Fault::params(error.to_string())),
                    },
                };
                if let Some(ready) = server.ready.as_ref().filter(|_| &*name == "use_capability") {
                    ready.cancelled().await;
                }
                let approval = if host_approves && is_listed {
                    Approval::ByHost
                } else {
                    Approval::NotAsked
                };
                Ok(Outcome::Tool(
                    server
                        .registry
                        .call_tool(&tool, &arguments, context.with_approval(approval))
                        .await,
                ))
            },
        )
    }

    pub(crate) fn get_prompt(self: &Arc<Self>, request: &Request) -> Result<Step, Fault> {
        let name = required(request.params.name.as_deref(), "name")?;
        let values: Option<BTreeMap<String, String>> =
            serde_json::from_value(value(request.params.arguments))
                .map_err(|_| Fault::params("a prompt's arguments must all be strings"))?;
        let values = values.unwrap_or_default();
        let Some(prompt) = self.prompts.iter().find(|prompt| prompt.name == name) else {
            let result = self.skill_prompt(
                &self.current_listing(),
                name,
                values.get("arguments").map_or("", String::as_str),
            )?;
            return Ok(Step::Reply(self.reply(request.id, &request.terms, result)));
        };
        for argument in &prompt.arguments {
            required(values.get(argument).map(String::as_str), argument)?;
        }
        self.job(
            request,
            &format!("prompt {name}"),
            false,
            |_, _, context| {
                let get = prompt.get.clone();
                async move {
                    let blocks = get(values, context);
                    Ok(Outcome::Prompt(messages(
                        blocks
                            .await
                            .map_err(|error| Fault::new(INTERNAL_ERROR, error.0))?,
                    )))
                }
            },
        )
    }

    pub(crate) fn read_resource(
        self: &Arc<Self>,
        request: &Request,
        uri: &str,
    ) -> Result<Step, Fault> {
        let Some((resource, values)) = self
            .resources
            .iter()
            .find_map(|it| Some((it, it.matches(uri)?)))
        else {
            let code = if request.terms.is_stateless() {
                INVALID_PARAMS
            } else {
                RESOURCE_NOT_FOUND
            };
            let unknown = || Fault::new(code, "resource not found").with_data(json!({"uri": uri}));
            let result = self
                .read_skill(&self.current_listing(), uri)
                .ok_or_else(unknown)?;
            return Ok(Step::Reply(self.cacheable_reply(
                request.id,
                &request.terms,
                result,
            )));
        };
        self.job(request, uri, false, |uri, _, context| {
            let (read, mime_type) = (resource.read.clone(), resource.mime_type.clone());
            async move {
                let bytes = read(values, context)
                    .await
                    .map_err(|error| Fault::new(INTERNAL_ERROR, error.0))?;
                Ok(Outcome::Resource(contents(&uri, &mime_type, &bytes)))
            }
        })
    }
}
