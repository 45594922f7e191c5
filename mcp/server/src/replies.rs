//! Wraps a result in what its revision wants around it.

use serde_json::{Value, json};
use toolbind_registry::json::{Object, to_raw};
use toolbind_registry::{Content, ToolResult};
use toolbind_wire::write::ENVELOPE_BYTES;
use toolbind_wire::{Reply, Revision, RpcError, meta};

use crate::profile::ClientProfile;

/// Earlier revisions lack some kinds of content.
const FIRST_WITH_ALL_BLOCKS: Revision = "2025-06-18";

/// The result of a method.
pub(crate) enum Output {
    Plain(Value),
    /// One that keeps its order of keys, such as an outside server's.
    Written(Object),
    /// The same, where the revision wants it to say how long it may be cached.
    Cacheable(Object),
    Tool(ToolResult),
}

/// What may have to follow a result's own fields.
struct Ending {
    meta: Object,
    is_complete: bool,
}

impl Ending {
    fn with(meta: Object) -> Self {
        let is_complete = true;
        Self { meta, is_complete }
    }
}

#[derive(Clone)]
pub(crate) struct Replies {
    pub(crate) server_info: Value,
    /// A `_meta` with only that, as JSON text.
    own_meta: String,
}

impl Replies {
    pub(crate) fn new(name: &str, version: &str) -> Self {
        let server_info = json!({"name": name, "version": version});
        Self {
            own_meta: json!({meta::SERVER_INFO: server_info}).to_string(),
            server_info,
        }
    }

    pub(crate) fn write(&self, id: &str, client: &ClientProfile, output: Output) -> Reply {
        match output {
            Output::Tool(result) => self.write_tool_result(id, client, result),
            Output::Plain(mut result) => {
                result.sort_all_objects();
                let result = Object::parse(&result.to_string()).unwrap_or_default();
                self.write_object(id, client, result)
            }
            Output::Written(result) => self.write_object(id, client, result),
            Output::Cacheable(mut result) => {
                // The catalog can change at any time, and may differ by caller.
                if !client.is_stateless() {
                    result.retain(|key| key != "ttlMs" && key != "cacheScope");
                } else if result.get("ttlMs").is_none() || result.get("cacheScope").is_none() {
                    result = result.with("ttlMs", 0).with("cacheScope", "private");
                }
                self.write_object(id, client, result)
            }
        }
    }

    /// `tools` is a JSON array, which is copied as it is.
    pub(crate) fn write_tool_list(
        &self,
        id: &str,
        client: &ClientProfile,
        tools: &[u8],
        meta: Object,
    ) -> Reply {
        self.write_directly(id, client, tools.len(), Ending::with(meta), |out| {
            out.extend_from_slice(br#"{"tools":"#);
            out.extend_from_slice(tools);
            if client.is_stateless() {
                out.extend_from_slice(br#","ttlMs":0,"cacheScope":"private""#);
            }
            out.push(b'}');
        })
    }

    fn write_object(&self, id: &str, client: &ClientProfile, mut result: Object) -> Reply {
        let mut meta = Object::default();
        // A result that asks questions has its own type.
        let is_complete = result.get("resultType").is_none();
        if client.is_stateless() {
            meta = result.object("_meta");
            result.remove("_meta");
        }
        let ending = Ending { meta, is_complete };
        self.write_directly(id, client, result.size(), ending, |out| result.write(out))
    }

    fn write_tool_result(&self, id: &str, client: &ClientProfile, mut result: ToolResult) -> Reply {
        if client.revision < FIRST_WITH_ALL_BLOCKS && result.peek_unread().is_some() {
            result.read();
        }
        match result.take_unread() {
            Some(Err(error)) => return RpcError::from(error).reply(Some(id)),
            Some(Ok(mut relayed)) => {
                if relayed
                    .get("structuredContent")
                    .is_some_and(|json| !takes_structured(client, json))
                {
                    relayed.remove("structuredContent");
                }
                return self.write_object(id, client, relayed);
            }
            None => {}
        }
        fit_to_revision(&mut result, client);
        // `_meta` must be merged with ours, and JSON that a tool laid out over
        // several lines would break the framing.
        let structured = result.structured_content.as_deref();
        let has_lines = structured.is_some_and(|json| json.get().contains(['\n', '\r']));
        if result.meta.is_some() || has_lines || result.content.iter().any(|it| !it.is_plain_text())
        {
            let fields = Object::parse(to_raw(&result).get()).unwrap_or_default();
            return self.write_object(id, client, fields);
        }
        let text_bytes: usize = result
            .content
            .iter()
            .filter_map(Content::as_text)
            .map(str::len)
            .sum();
        let with_escapes = text_bytes + text_bytes / 16;
        self.write_directly(
            id,
            client,
            with_escapes,
            Ending::with(Object::default()),
            |out| result.write_json(out),
        )
    }

    /// `write_result` must write an object, which gets the ending as further fields.
    fn write_directly(
        &self,
        id: &str,
        client: &ClientProfile,
        expected_bytes: usize,
        Ending {
            mut meta,
            is_complete,
        }: Ending,
        write_result: impl FnOnce(&mut Vec<u8>),
    ) -> Reply {
        let mut out = Vec::with_capacity(expected_bytes + ENVELOPE_BYTES);
        out.extend_from_slice(br#"{"jsonrpc":"2.0","id":"#);
        out.extend_from_slice(id.as_bytes());
        out.extend_from_slice(br#","result":"#);
        write_result(&mut out);
        if client.is_stateless() || !meta.is_empty() {
            // Opens the result again, to add fields.
            out.pop();
            if !out.ends_with(b"{") {
                out.push(b',');
            }
            if client.is_stateless() && is_complete {
                out.extend_from_slice(br#""resultType":"complete","#);
            }
            out.extend_from_slice(br#""_meta":"#);
            if meta.is_empty() {
                out.extend_from_slice(self.own_meta.as_bytes());
            } else {
                if client.is_stateless() {
                    meta.set(meta::SERVER_INFO, &self.server_info);
                }
                meta.write(&mut out);
            }
            out.push(b'}');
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
            "resource_link" => FIRST_WITH_ALL_BLOCKS,
            _ => continue,
        };
        if client.revision < first_revision {
            *block = Content::text(block.to_text());
        }
    }
    result
        .structured_content
        .take_if(|json| !takes_structured(client, json.get()));
}

/// Before 2026-07-28, structured content is always an object.
fn takes_structured(client: &ClientProfile, json: &str) -> bool {
    client.is_stateless() || json.starts_with('{')
}
