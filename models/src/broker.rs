//! `use_capability`: one tool through which a model finds and calls all the others.

use serde_json::{Value, json};
use toolbind_registry::text::{did_you_mean, nearest, quoted, shortened};
use toolbind_registry::{Context, ResolveError, Result, Tool, ToolOutput, ToolResult};

use crate::Budget;

const DESCRIPTION: &str = "Reach tools that are not in your list. `search` finds them by what they do, `list` \
    pages through them, `inspect` gives one's arguments, and `call` runs it.";

fn summary(tool: &Tool) -> Value {
    let binding = tool.binding();
    let description = shortened(tool.description(), 300);
    json!({"callable_name": binding.callable_name, "capability_id": binding.capability_id, "description": description})
}

impl Budget {
    /// The `use_capability` tool. What it calls is under the target's own policy.
    pub fn broker(&self) -> Tool {
        let schema = json!({
            "type": "object",
            "properties": {
                "action": {"type": "string", "enum": ["list", "search", "inspect", "call"]},
                "capability_id": {"type": "string", "description": "For inspect and call, such as mcp-tool:server/tool."},
                "query": {"type": "string", "description": "For search: what you want to do."},
                "limit": {"type": "integer", "minimum": 1, "maximum": 1000, "description": "For search and list."},
                "offset": {"type": "integer", "minimum": 0, "description": "For list: how many tools to skip."},
                "server": {"type": "string", "description": "For list: only this server's tools. Starts the server if need be."},
                "arguments": {"type": "object", "additionalProperties": true, "description": "For call: the tool's arguments."},
            },
            "required": ["action"],
            "additionalProperties": false,
        });
        let budget = self.clone();
        let run = move |request, context| budget.clone().relay(request, context);
        Tool::new("toolbind", "use_capability", schema, run)
            .with_description(DESCRIPTION)
            .builtin()
    }

    /// The server that a name or an alias means. An empty list would pass for an answer.
    fn server_called(&self, name: &str) -> Result<String> {
        let (catalog, reference) = (self.registry.catalog(), format!("mcp-server:{name}"));
        let meant = catalog
            .readings(&reference)
            .into_iter()
            .min_by_key(|it| (it.naming, it.exactness));
        let unknown = || {
            let near = nearest(name, catalog.servers().map(|server| &*server.name));
            format!(
                "no server is called {}{}",
                quoted(name),
                did_you_mean(&near)
            )
        };
        Ok(catalog
            .server(name)
            .or(meant.map(|it| it.server))
            .ok_or_else(unknown)?
            .name
            .clone())
    }

    async fn relay(self, request: Value, context: Context) -> Result<ToolResult> {
        let action = request["action"].as_str().unwrap_or_default();
        let text = |key: &str| {
            request[key]
                .as_str()
                .ok_or_else(|| format!("the action `{action}` needs `{key}`"))
        };
        let number = |key: &str, default| {
            request[key]
                .as_u64()
                .map_or(default, |number| number as usize)
        };
        let mut answer = match action {
            "call" => {
                return Ok(self
                    .registry
                    .call_with(
                        text("capability_id")?,
                        &request["arguments"].to_string(),
                        context,
                    )
                    .await);
            }
            "inspect" => {
                let tool = self.registry.find(text("capability_id")?).await?;
                if self.registry.catalog().is_denied(&tool) {
                    return Err(format!("`{}` is denied", tool.binding().callable_name).into());
                }
                let mut answer = summary(&tool);
                answer["description"] = tool.description().into();
                answer["input_schema"] = tool.input_schema().into_owned();
                answer
            }
            "search" => {
                let found = self.search(text("query")?, number("limit", 8));
                json!({"results": found.iter().map(|tool| summary(tool)).collect::<Value>()})
            }
            _ => {
                let server = request["server"].as_str().filter(|name| !name.is_empty());
                let server = server.map(|name| self.server_called(name)).transpose()?;
                if let Some(server) = &server
                    // Looking for any tool of a server starts it.
                    && let Err(error @ ResolveError::Unavailable(_)) =
                        self.registry.find(&format!("mcp-tool:{server}/_")).await
                {
                    return Err(error.into());
                }
                let catalog = self.registry.catalog();
                let mut tools = catalog.tools();
                tools.retain(|tool| {
                    server
                        .as_ref()
                        .is_none_or(|it| tool.binding().server == *it)
                });
                let page = tools
                    .iter()
                    .skip(number("offset", 0))
                    .take(number("limit", 100));
                json!({"results": page.map(|tool| summary(tool)).collect::<Value>(), "total": tools.len()})
            }
        };
        // Their tools cannot be found until they are listed, so the model has to hear of them.
        let catalog = self.registry.catalog();
        let waiting = catalog.servers().filter(|server| !server.is_listed());
        let waiting: Vec<_> = waiting.map(|server| &server.name).collect();
        if action != "inspect" && !waiting.is_empty() {
            answer["servers_not_started"] = json!(waiting);
        }
        answer.sort_all_objects();
        Ok(answer.into_result())
    }
}
