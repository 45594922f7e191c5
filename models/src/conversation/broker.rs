//! `use_capability`: one tool through which a model finds and calls all the others.

use std::sync::Arc;

use serde_json::{Value, json};
use toolbind_reference::{SERVER_PREFIX, capability_id};
use toolbind_registry::json::Object;
use toolbind_registry::text::{quoted, shortened, suggestion};
use toolbind_registry::{
    Arguments, BROKER_NAME, BUILTIN_SERVER, Context, FailureKind, HostView, Registry, ResolveError,
    Result, Tool, ToolError, ToolOutput, ToolResult,
};

use crate::search::Search;

const DESCRIPTION: &str = "Reach tools that are not in your list. `search` finds them by what \
    they do, `list` pages through them, `inspect` gives one's arguments, and `call` runs it.";
const MAX_SUMMARY_CHARS: usize = 300;
const SEARCH_LIMIT: usize = 8;
const LIST_LIMIT: usize = 100;

pub(super) fn broker(search: &Search) -> Tool {
    let schema = json!({
        "type": "object",
        "properties": {
            "action": {"type": "string", "enum": ["list", "search", "inspect", "call"]},
            "capability_id": {
                "type": "string",
                "description": "For inspect and call, such as mcp-tool:server/tool.",
            },
            "query": {"type": "string", "description": "For search: what you want to do."},
            "limit": {
                "type": "integer",
                "minimum": 1,
                "maximum": 1000,
                "description": "For search and list.",
            },
            "offset": {
                "type": "integer",
                "minimum": 0,
                "description": "For list: how many tools to skip.",
            },
            "server": {
                "type": "string",
                "description": "For list: only this server's tools. Starts the server if need be.",
            },
            "arguments": {
                "type": "object",
                "additionalProperties": true,
                "description": "For call: the tool's arguments.",
            },
        },
        "required": ["action"],
        "additionalProperties": false,
    });
    let search = search.clone();
    let run = move |arguments, context| respond(search.clone(), arguments, context);
    Tool::relaying(BUILTIN_SERVER, BROKER_NAME, schema, run)
        .with_description(DESCRIPTION)
        .builtin()
}

/// The broker's arguments, which fit its schema.
struct Request(Value);

impl Request {
    fn action(&self) -> &str {
        self.0["action"].as_str().unwrap_or_default()
    }

    /// An argument that the action cannot do without.
    fn text(&self, key: &str) -> Result<&str> {
        self.0[key].as_str().ok_or_else(|| {
            let message = format!("the action `{}` needs `{key}`", self.action());
            ToolError::new(FailureKind::Invalid, message)
        })
    }

    fn number(&self, key: &str) -> Option<usize> {
        self.0[key].as_u64().map(|number| number as usize)
    }
}

async fn respond(search: Search, arguments: Arguments, context: Context) -> Result<ToolResult> {
    let request = Request(arguments.value);
    let registry = &search.registry;
    let mut answer = match request.action() {
        "call" => {
            let target = request.text("capability_id")?;
            let written = Object::parse(&arguments.text).unwrap_or_default();
            let inner = written.get("arguments").unwrap_or_default();
            return Ok(registry.call_with(target, inner, context).await);
        }
        "inspect" => inspect(registry, request.text("capability_id")?, &context).await?,
        "search" => {
            let limit = request.number("limit").unwrap_or(SEARCH_LIMIT);
            results(
                registry,
                &search.best(request.text("query")?, limit),
                &context,
            )
        }
        _ => list(registry, &request, &context).await?,
    };
    answer.sort_all_objects();
    Ok(answer.into_result())
}

async fn inspect(registry: &Registry, reference: &str, context: &Context) -> Result<Value> {
    let found = registry.find(reference).await;
    let catalog = registry.catalog();
    let tool = found.map_err(|error| catalog.in_callers_words(error, context).to_tool_error())?;
    if catalog.is_denied(&tool) {
        let message = format!("`{}` is denied", context.name_of(tool.binding()));
        return Err(ToolError::new(FailureKind::Denied, message));
    }
    let mut answer = summary(&tool, context.host_view().as_ref());
    answer["description"] = tool.description().into();
    answer["input_schema"] = tool.input_schema().into_owned();
    Ok(answer)
}

async fn list(registry: &Registry, request: &Request, context: &Context) -> Result<Value> {
    let server = match request.0["server"].as_str() {
        None | Some("") => None,
        Some(name) => Some(start_server(registry, name).await?),
    };
    let catalog = registry.catalog();
    let mut tools = catalog.tools();
    if let Some(server) = server {
        tools.retain(|tool| tool.binding().server == server);
    }
    let offset = request.number("offset").unwrap_or(0);
    let limit = request.number("limit").unwrap_or(LIST_LIMIT);
    let page = tools.iter().copied().skip(offset).take(limit);
    let mut answer = results(registry, page, context);
    answer["total"] = tools.len().into();
    Ok(answer)
}

/// Starts the server that a name or an alias means, and gives its own name.
/// An unknown one is an error, since an empty list would pass for an answer.
async fn start_server(registry: &Registry, name: &str) -> Result<String> {
    let catalog = registry.catalog();
    let reference = format!("{SERVER_PREFIX}{name}");
    let readings = catalog.lookup().readings(&reference);
    let best = readings
        .iter()
        .min_by_key(|reading| (reading.server_match, reading.exactness));
    let Some(server) = catalog.server(name).or(best.map(|reading| reading.server)) else {
        let hint = suggestion(name, catalog.servers().map(|server| server.name.as_str()));
        let message = format!("no server is called {}{hint}", quoted(name));
        return Err(ToolError::new(FailureKind::Unknown, message));
    };
    // Looking for any tool of a server starts it.
    match registry.find(&capability_id(&server.name, "_")).await {
        Err(error @ ResolveError::Unavailable(_)) => Err(error.to_tool_error()),
        _ => Ok(server.name.clone()),
    }
}

/// A list of tools. It also names the servers whose tools cannot be in it yet.
fn results<'a>(
    registry: &Registry,
    tools: impl IntoIterator<Item = &'a Arc<Tool>>,
    context: &Context,
) -> Value {
    let view = context.host_view();
    let summaries: Value = tools
        .into_iter()
        .map(|tool| summary(tool, view.as_ref()))
        .collect();
    let mut answer = json!({"results": summaries});
    let catalog = registry.catalog();
    let unlisted = catalog.servers().filter(|server| !server.is_listed());
    let unlisted: Vec<_> = unlisted.map(|server| &server.name).collect();
    if !unlisted.is_empty() {
        answer["servers_not_started"] = json!(unlisted);
    }
    answer
}

/// In an agent host, a model can call only what is listed. So for the other tools,
/// the name to call is the broker's.
fn summary(tool: &Tool, view: Option<&HostView>) -> Value {
    let name_to_call = match view {
        Some(view) => view
            .name_to_call(tool.binding())
            .unwrap_or_else(|| view.whole_name(BROKER_NAME)),
        None => tool.binding().callable_name.clone(),
    };
    json!({
        "callable_name": name_to_call,
        "capability_id": tool.binding().capability_id,
        "description": shortened(tool.description(), MAX_SUMMARY_CHARS),
    })
}
