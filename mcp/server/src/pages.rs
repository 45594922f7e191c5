//! The `…/list` methods. Tools come in one page, since some hosts read only the first.

use std::sync::Arc;

use serde_json::{Value, json};
use toolbind_registry::Cancellation;

use crate::Server;
use crate::job::Job;
use crate::message::{Fault, Reply};
use crate::protocol::{Request, Step};
use crate::session::Terms;

const PAGE: usize = 500;

impl Server {
    pub(crate) fn list_when_ready(
        self: &Arc<Self>,
        method: &str,
        request: &Request,
    ) -> Result<Step, Fault> {
        let start = request
            .params
            .cursor
            .as_deref()
            .filter(|cursor| !cursor.is_empty())
            .map_or(Ok(0), str::parse)
            .map_err(|_| Fault::params("unknown cursor"))?;
        let is_slow = method == "skills/list";
        let ready = self.ready.clone().filter(|ready| !ready.is_cancelled());
        if ready.is_none() && !is_slow {
            return Ok(Step::Reply(self.list(
                method,
                request.id,
                &request.terms,
                start,
            )));
        }
        let (server, method, id, terms) = (
            self.clone(),
            method.to_owned(),
            request.id.to_owned(),
            request.terms.clone(),
        );
        let future = Box::pin(async move {
            if let Some(ready) = ready {
                ready.cancelled().await;
            }
            Some(server.list(&method, &id, &terms, start))
        });
        Ok(Step::Run(Job {
            future,
            may_block: is_slow,
            cancellation: Cancellation::default(),
        }))
    }

    fn list(&self, method: &str, id: &str, terms: &Terms, start: usize) -> Reply {
        let listing = self.current_listing();
        let resources = |templates| {
            self.resources
                .iter()
                .filter(move |it| it.is_template() == templates)
                .map(|it| it.definition())
        };
        let (key, items): (_, Box<dyn Iterator<Item = Value>>) = match method {
            "tools/list" => {
                let cache: &[u8] = if terms.is_stateless() {
                    br#","ttlMs":0,"cacheScope":"private""#
                } else {
                    b""
                };
                let parts = [br#"{"tools":"#, listing.json(), cache, b"}"];
                return self.written_reply(id, terms, listing.json().len(), |out| {
                    parts.iter().for_each(|part| out.extend_from_slice(part))
                });
            }
            "prompts/list" => (
                "prompts",
                Box::new(
                    self.prompts
                        .iter()
                        .map(|it| it.definition())
                        .chain(self.skill_prompts(&listing))
                        .skip(start),
                ),
            ),
            "resources/list" => (
                "resources",
                Box::new(
                    resources(false)
                        .chain(self.skill_resources(&listing))
                        .skip(start),
                ),
            ),
            "resources/templates/list" => {
                ("resourceTemplates", Box::new(resources(true).skip(start)))
            }
            _ => ("skills", Box::new(self.skill_entries(&listing, start))),
        };
        let mut items = items.peekable();
        let mut result = json!({key: items.by_ref().take(PAGE).collect::<Value>()});
        if items.peek().is_some() {
            result["nextCursor"] = (start + PAGE).to_string().into();
        }

        self.cacheable_reply(id, terms, result)
    }
}
