//! Reads a server's whole list of tools. A bad definition is reported, and the
//! others are kept.

use std::collections::HashSet;

use rmcp::RoleClient;
use rmcp::model::{ClientRequest, ErrorCode};
use rmcp::service::{Peer, ServiceError};
use serde_json::{Value, json};
use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic};

use super::failures::Explainer;
use super::limits::MAX_MESSAGE_BYTES;
use crate::error::ServerFailure;
use crate::lock::LiveTools;

const MAX_PAGES: usize = 1000;
const MAX_TOOLS: usize = 20_000;

#[derive(Default)]
pub(crate) struct ToolList {
    pub(crate) tools: LiveTools,
    pub(crate) problems: Vec<Diagnostic>,
}

impl ToolList {
    fn add(&mut self, server: &str, definition: Value) {
        let name = definition["name"].as_str().unwrap_or_default().to_owned();
        if name.is_empty() {
            self.warn(server, "lists a tool without a name");
        } else if self
            .tools
            .definitions
            .get(&name)
            .is_some_and(|first| *first != definition)
        {
            self.warn(
                server,
                &format!(
                    "lists two tools called {}; the first is used",
                    quoted(&name)
                ),
            );
        } else {
            self.tools.definitions.insert(name, definition);
        }
    }

    fn warn(&mut self, server: &str, what: &str) {
        let message = format!("the server {} {what}", quoted(server));
        self.problems
            .push(Diagnostic::warning(Code::BadToolList, message));
    }
}

/// Follows the cursors to the end, or until one repeats.
pub(super) async fn list_tools(
    peer: &Peer<RoleClient>,
    explainer: &Explainer,
) -> Result<ToolList, ServerFailure> {
    let mut list = ToolList::default();
    list.tools.secrets = explainer.secrets.clone();
    let mut cursors = HashSet::new();
    let mut bytes = 0;
    let mut params = json!({});
    loop {
        let request = json!({"method": "tools/list", "params": params});
        let request: ClientRequest =
            serde_json::from_value(request).expect("this is how MCP asks for a page of tools");
        let mut page = match peer.send_request(request).await {
            Ok(page) => json!(page),
            // A server with only prompts or resources.
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                return Ok(list);
            }
            Err(error) => return Err(explainer.diagnose("did not list its tools", &error).await),
        };
        // Measuring a page is slow, and only matters if another follows.
        if page.get("nextCursor").is_some() {
            bytes += page.to_string().len();
        }
        let Some(Value::Array(definitions)) = page.get_mut("tools").map(Value::take) else {
            return Err(explainer.explain("sent a tool list without `tools`"));
        };
        for mut definition in definitions {
            explainer.secrets.redact_definition(&mut definition);
            list.add(&explainer.server, definition);
        }

        match page["nextCursor"].as_str() {
            Some(cursor) if cursors.insert(cursor.to_owned()) => params = json!({"cursor": cursor}),
            _ => return Ok(list),
        }
        if cursors.len() >= MAX_PAGES
            || list.tools.definitions.len() >= MAX_TOOLS
            || bytes >= MAX_MESSAGE_BYTES
        {
            let limits = format!("{MAX_PAGES} pages, {MAX_TOOLS} tools or 64 MiB");
            list.warn(
                &explainer.server,
                &format!("lists more than {limits}; the rest is left out"),
            );
            return Ok(list);
        }
    }
}
