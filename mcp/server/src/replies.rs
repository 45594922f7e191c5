//! Wraps a result in what its revision wants around it.

use serde_json::Value;

use crate::Server;
use crate::message::Reply;
use crate::session::Terms;

impl Server {
    pub(crate) fn identity_json(&self) -> Value {
        serde_json::from_str(&self.identity).unwrap_or_default()
    }

    pub(crate) fn reply(&self, id: &str, terms: &Terms, mut result: Value) -> Reply {
        if terms.is_stateless() {
            if result.get("resultType").is_none() {
                result["resultType"] = "complete".into();
            }
            if !result["_meta"].is_object() {
                result["_meta"] = Value::Null;
            }
            result["_meta"]["io.modelcontextprotocol/serverInfo"] = self.identity_json();
        }
        result.sort_all_objects();
        Reply {
            bytes: format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#).into(),
            fault: None,
        }
    }

    /// The catalog can change at any time, and may differ by caller, so nothing is promised fresh.
    pub(crate) fn cacheable_reply(&self, id: &str, terms: &Terms, mut result: Value) -> Reply {
        if terms.is_stateless() {
            result["ttlMs"] = 0.into();
            result["cacheScope"] = "private".into();
        }
        self.reply(id, terms, result)
    }

    /// The same as [`reply`](Self::reply), for an object with fields but no `_meta` that is written straight out.
    pub(crate) fn written_reply(
        &self,
        id: &str,
        terms: &Terms,
        size: usize,
        write: impl FnOnce(&mut Vec<u8>),
    ) -> Reply {
        let mut bytes = Vec::with_capacity(size + 384);
        let append = |bytes: &mut Vec<u8>, parts: [&str; 3]| {
            parts
                .iter()
                .for_each(|part| bytes.extend_from_slice(part.as_bytes()))
        };
        append(
            &mut bytes,
            [r#"{"jsonrpc":"2.0","id":"#, id, r#","result":"#],
        );
        write(&mut bytes);
        if terms.is_stateless() {
            bytes.pop();
            append(
                &mut bytes,
                [
                    r#","resultType":"complete","_meta":{"io.modelcontextprotocol/serverInfo":"#,
                    &self.identity,
                    "}}",
                ],
            );
        }
        bytes.push(b'}');
        Reply { bytes, fault: None }
    }
}
