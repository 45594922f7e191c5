//! The endpoint that the host calls.

use std::collections::BTreeSet;
use std::fmt;

use axum::http::StatusCode;
use axum::http::request::Parts;
use toolbind_registry::{Caller, McpBinding, Registry};
use toolbind_server::{Http, Refusal, Server, has_bearer};

use crate::config::PluginConfig;
use crate::contract::{HOST_ID, PLUGIN_HEADER, USER_HEADER, tool_prefix};
use crate::error::PluginError;

/// When a plugin believes the headers that name its host and the user.
#[derive(Clone)]
#[non_exhaustive]
pub enum Trust {
    /// Only together with `Authorization: Bearer <secret>`.
    Secret(String),
    /// Always. Safe only behind a gateway that strips those headers from
    /// outside requests.
    BareHeadersBehindGateway,
}

impl PluginConfig {
    /// The stateless JSON endpoint for a registry, to be served at the config's
    /// path. Tools are listed as `<ID>__<tool>`, and see the user in
    /// `Context::caller`.
    pub fn endpoint(&self, registry: Registry, trust: Trust) -> Result<Http, PluginError> {
        let prefix = tool_prefix(&self.plugin_id);
        let mut taken = BTreeSet::new();
        for tool in registry.catalog().tools() {
            if let Some(wire_name) = taken.replace(wire_name(&prefix, tool.binding())) {
                return Err(PluginError::NameClash { wire_name });
            }
        }
        let server = Server::new(registry)
            .identity(&self.name, &self.version)
            .naming(move |tool| Some(wire_name(&prefix, tool)));
        Ok(server
            .http()
            .json_only()
            .authenticate(move |request| std::future::ready(trust.caller(request))))
    }
}

fn wire_name(prefix: &str, tool: &McpBinding) -> String {
    if tool.raw_name.starts_with(prefix) {
        tool.raw_name.clone()
    } else {
        format!("{prefix}{}", tool.raw_name)
    }
}

impl Trust {
    fn caller(&self, request: &Parts) -> Result<Caller, Refusal> {
        if let Self::Secret(secret) = self
            && !has_bearer(&request.headers, secret.trim())
        {
            let message = "the shared secret is missing or wrong";
            return Err(Refusal::new(StatusCode::FORBIDDEN, message));
        }
        if header(request, PLUGIN_HEADER) != Some(HOST_ID) {
            let message = format!("only the host may call: `{PLUGIN_HEADER}` must be `{HOST_ID}`");
            return Err(Refusal::new(StatusCode::FORBIDDEN, &message));
        }
        Ok(match header(request, USER_HEADER) {
            None | Some("") => Caller::default(),
            Some(user) => Caller::user(user),
        })
    }
}

fn header<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    str::from_utf8(request.headers.get(name)?.as_bytes()).ok()
}

impl fmt::Debug for Trust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Secret(_) => "Secret(..)",
            Self::BareHeadersBehindGateway => "BareHeadersBehindGateway",
        })
    }
}
