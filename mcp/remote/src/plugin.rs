//! The plugin's end: its identity, and the endpoint that the host calls.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::{Deserialize, Serialize};
use toolbind_registry::text::quoted;
use toolbind_registry::{Caller, Diagnostic, McpBinding, Registry};
use toolbind_server::{Http, Refusal, Server, has_bearer};

use crate::{HOST_ID, PLUGIN_HEADER, USER_HEADER, prefix};

/// What a plugin tells its host. It is also the body of the register request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PluginConfig {
    pub(crate) plugin_id: String,
    name: String,
    pub(crate) path: String,
    pub(crate) expose_external: bool,
    version: String,
}

/// When a plugin believes the headers that name its host and the user.
#[derive(Clone)]
pub enum Trust {
    /// Only together with `Authorization: Bearer <secret>`.
    Secret(String),
    /// Always. Safe only behind a gateway that strips those headers from outside requests.
    BareHeadersBehindGateway,
}

impl PluginConfig {
    /// Describes a plugin whose endpoint is at `path`. Its version is 0.0.1.
    pub fn new(plugin_id: &str, name: &str, path: &str) -> Result<Self, Diagnostic> {
        let config = Self {
            plugin_id: plugin_id.into(),
            name: name.into(),
            path: path.into(),
            expose_external: false,
            version: "0.0.1".into(),
        };
        let invalid = |cause: &str| {
            Diagnostic::error(
                "remote-plugin",
                format!("the plugin {} cannot be used: {cause}", quoted(plugin_id)),
            )
        };
        if plugin_id.contains("__") {
            return Err(invalid(
                "its ID may not hold `__`, which separates it from a tool's name",
            ));
        } else if plugin_id.is_empty() || !plugin_id.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(invalid(
                "its ID travels in a header, so it must be ASCII without blanks",
            ));
        }
        config.check().map_err(invalid).map(|()| config)
    }

    /// Sets the version.
    pub fn version(self, version: &str) -> Self {
        Self {
            version: version.into(),
            ..self
        }
    }

    /// Lets the host offer the tools to outside MCP clients too, once its admin has enabled the plugin.
    pub fn expose_external(self, expose_external: bool) -> Self {
        Self {
            expose_external,
            ..self
        }
    }

    /// The path is appended to the admin's URL, so nothing in it may lead anywhere else.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let is_plain = self
            .path
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte));
        if self.name.trim().is_empty() {
            Err("`name` is empty")
        } else if !self.path.starts_with('/')
            || self.path.contains("//")
            || self.path.split('/').any(|part| part == "..")
            || !is_plain
        {
            Err(
                "`path` must start with `/`, and hold only letters, digits, `-._~` and single slashes, with no `..`",
            )
        } else {
            Ok(())
        }
    }

    /// The stateless JSON endpoint for a registry, to be served at the config's path.
    /// Tools are listed as `<ID>__<tool>`, and see the user in `Context::caller`.
    pub fn endpoint(&self, registry: Registry, trust: Trust) -> Result<Http, Diagnostic> {
        let prefix = prefix(&self.plugin_id);
        let wire_name = move |tool: &McpBinding| {
            format!(
                "{prefix}{}",
                tool.raw_name
                    .strip_prefix(&prefix)
                    .unwrap_or(&tool.raw_name)
            )
        };
        let mut names = BTreeSet::new();
        if let Some(name) = registry
            .catalog()
            .tools()
            .iter()
            .map(|tool| wire_name(tool.binding()))
            .find(|name| !names.insert(name.clone()))
        {
            return Err(Diagnostic::error(
                "name-clash",
                format!(
                    "two tools would both be listed as {}; rename one",
                    quoted(&name)
                ),
            ));
        }
        let server = Server::new(registry)
            .identity(&self.name, &self.version)
            .naming(move |tool| Some(wire_name(tool)));
        Ok(server
            .http()
            .json_only()
            .authenticate(move |request| std::future::ready(trust.caller(request))))
    }
}

impl Trust {
    fn caller(&self, request: &Parts) -> Result<Caller, Refusal> {
        let header = |name| {
            request
                .headers
                .get(name)
                .and_then(|value| str::from_utf8(value.as_bytes()).ok())
        };
        if matches!(self, Self::Secret(secret) if !has_bearer(&request.headers, secret.trim())) {
            return Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "the shared secret is missing or wrong",
            ));
        } else if header(PLUGIN_HEADER) != Some(HOST_ID) {
            return Err(Refusal(
                StatusCode::FORBIDDEN,
                format!("only the host may call: `{PLUGIN_HEADER}` must be `{HOST_ID}`"),
            ));
        }
        Ok(header(USER_HEADER)
            .filter(|user| !user.is_empty())
            .map(Caller::user)
            .unwrap_or_default())
    }
}
