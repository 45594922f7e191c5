//! Wraps a result in what its revision wants around it.

use serde_json::{Value, json};
use toolbind_registry::{Content, ToolResult};

use crate::profile::ClientProfile;
use crate::wire::Reply;

/// Room for all of a reply but its result.
const ENVELOPE_BYTES: usize = 384;

/// The result of a method.
pub(crate) enum Output {
    Plain(Value),
    /// One whose revision wants it to say how long it may be cached.
    Cacheable(Value),
    Tool(ToolResult),
}

#[derive(Clone)]
pub(crate) struct Replies {
    pub(crate) server_info: Value,
    /// The same, as JSON text.
    server_info_json: String,
}

impl Replies {
    pub(crate) fn new(name: &str, version: &str) -> Self {
        let server_info = json!({"name": name, "version": version});
        Self {
            server_info_json: server_info.to_string(),
            server_info,
        }
    }

    pub(crate) fn write(&self, id: &str, client: &ClientProfile, output: Output) -> Reply {
        match output {
            Output::Tool(result) => self.write_tool_result(id, client, result),
            Output::Plain(result) => self.write_value(id, client, result),
            Output::Cacheable(mut result) => {
                // The catalog can change at any time, and may differ by caller.
                if client.is_stateless() {
                    result["ttlMs"] = 0.into();
                    result["cacheScope"] = "private".into();
                }
                self.write_value(id, client, result)
            }
        }
    }

    /// `tools` is a JSON array, which is copied as it is.
    pub(crate) fn write_tool_list(&self, id: &str, client: &ClientProfile, tools: &[u8]) -> Reply {
        self.write_directly(id, client, tools.len(), |out| {
            out.extend_from_slice(br#"{"tools":"#);
            out.extend_from_slice(tools);
            if client.is_stateless() {
                out.extend_from_slice(br#","ttlMs":0,"cacheScope":"private""#);
            }
            out.push(b'}');
        })
    }

    fn write_value(&self, id: &str, client: &ClientProfile, mut result: Value) -> Reply {
        if client.is_stateless() {
            if result.get("resultType").is_none() {
                result["resultType"] = "complete".into();
            }
            if !result["_meta"].is_object() {
                result["_meta"] = json!({});
            }
            result["_meta"]["io.modelcontextprotocol/serverInfo"] = self.server_info.clone();
        }
        result.sort_all_objects();
        Reply::success(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#).into())
    }

    fn write_tool_result(&self, id: &str, client: &ClientProfile, mut result: ToolResult) -> Reply {
        fit_to_revision(&mut result, client);
        // `_meta` must be merged with ours, and JSON that a tool laid out over
        // several lines would break the framing.
        let structured = result.structured_content.as_deref();
        if result.meta.is_some() || structured.is_some_and(|json| json.get().contains(['\n', '\r']))
        {
            let parsed = serde_json::to_string(&result).and_then(|json| json.parse());
            return self.write_value(id, client, parsed.unwrap_or_default());
        }
        let text_bytes: usize = result
            .content
            .iter()
            .filter_map(Content::as_text)
            .map(str::len)
            .sum();
        let with_escapes = text_bytes + text_bytes / 16;
        self.write_directly(id, client, with_escapes, |out| result.write_json(out))
    }

    /// Like [`write_value`](Self::write_value), but builds no `Value`. The
    /// result must be an object that has fields, and no `_meta`.
    fn write_directly(
        &self,
        id: &str,
        client: &ClientProfile,
        expected_bytes: usize,
        write_result: impl FnOnce(&mut Vec<u8>),
    ) -> Reply {
        let mut out = Vec::with_capacity(expected_bytes + ENVELOPE_BYTES);
        out.extend_from_slice(br#"{"jsonrpc":"2.0","id":"#);
        out.extend_from_slice(id.as_bytes());
        out.extend_from_slice(br#","result":"#);
        write_result(&mut out);
        if client.is_stateless() {
            // Opens the result again, to add two fields.
            out.pop();
            out.extend_from_slice(br#","resultType":"complete""#);
            out.extend_from_slice(br#","_meta":{"io.modelcontextprotocol/serverInfo":"#);
            out.extend_from_slice(self.server_info_json.as_bytes());
            out.extend_from_slice(b"}}");
        }
        out.push(b'}');
        Reply::success(out)
    }
}

/// Takes out of a result what the client's revision does not have.
fn fit_to_revision(result: &mut ToolResult, client: &ClientProfile) {
    for block in &mut result.content {
        let first_revision = match block.kind() {
            "audio" => "2025-03-26",
            "resource_link" => "2025-06-18",
            _ => continue,
        };
        if client.revision < first_revision {
            *block = Content::text(block.to_text());
        }
    }
    // Before 2026-07-28, structured content is always an object.
    if let Some(json) = &result.structured_content
        && !json.get().starts_with('{')
        && !client.is_stateless()
    {
        result.structured_content = None;
    }
}
