//! What the host's admin says about each plugin, under `remotePlugins` in the config.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::json;
use toolbind_bridge::{Adapter, Config, Origin, ServerConfig};
use toolbind_registry::text::{quoted, underscored};
use toolbind_registry::{Asks, Diagnostic, Tool};

use crate::{HOST_ID, PLUGIN_HEADER, USER_HEADER, prefix};

/// When a remote plugin's tool needs approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolPolicy {
    /// Always.
    Ask,
    /// Except in a direct message.
    AutoRunInDm,
    /// Never.
    AutoRunEverywhere,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolSetting {
    enabled: Option<bool>,
    policy: Option<ToolPolicy>,
}

/// The admin's entry for one plugin.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct RemoteEntry {
    /// The plugin's ID.
    #[serde(skip)]
    pub plugin_id: String,
    /// The name of its server here.
    #[serde(default)]
    pub server: String,
    /// Whether the admin has switched it on.
    #[serde(default)]
    pub enabled: bool,
    url: String,
    secret: String,
    timeout_ms: Option<u32>,
    #[serde(default)]
    tools: BTreeMap<String, ToolSetting>,
    #[serde(skip)]
    prefix: String,
}

impl RemoteEntry {
    /// A config's entries. A bad one costs only itself.
    pub fn all_in(config: &Config) -> Vec<Result<Self, Diagnostic>> {
        // The config alone says whose a name is, so no order of registrations can change that.
        let mut owners = BTreeMap::new();
        let mut read = |(id, written): (&String, &serde_json::Value)| {
            let invalid = |cause: String| {
                Diagnostic::error(
                    "remote-plugin",
                    format!("the remote plugin {} cannot be used: {cause}", quoted(id)),
                )
                .in_file(&config.path)
            };
            if id.contains("__") {
                return Err(invalid("its ID may not hold `__`".into()));
            } else if !written["secret"].is_string() {
                return Err(invalid(
                    "its `secret` must be text, such as `${PLUGIN_SECRET}`".into(),
                ));
            }
            let entry = Self::deserialize(written).map_err(|error| invalid(error.to_string()))?;
            let server = if entry.server.is_empty() {
                underscored(id)
            } else {
                entry.server.clone()
            };
            let owner = owners.entry(server.clone()).or_insert_with(|| id.clone());
            if owner != id {
                return Err(invalid(format!(
                    "the server name {} belongs to {}; give it another `server`",
                    quoted(&server),
                    quoted(owner)
                )));
            }
            Ok(Self {
                plugin_id: id.clone(),
                prefix: prefix(id),
                server,
                ..entry
            })
        };
        config.document["remotePlugins"]
            .as_object()
            .into_iter()
            .flatten()
            .map(&mut read)
            .collect()
    }

    /// The plugin as a server of the bridge. Only `path` comes from the plugin itself.
    pub(crate) fn server_config(&self, path: &str, file: &Path) -> ServerConfig {
        let headers =
            json!({"Authorization": format!("Bearer {}", self.secret), PLUGIN_HEADER: HOST_ID});
        let url = format!("{}{path}", self.url.trim_end_matches('/'));
        let time = self.timeout_ms.unwrap_or(30_000);
        let written =
            json!({"url": url, "headers": headers, "timeoutMs": time, "connectTimeoutMs": time});
        ServerConfig::new(&self.server, written, file, Origin::User)
    }

    pub(crate) fn secret(&self, file: &Path) -> Result<String, String> {
        let header = self
            .server_config("/", file)
            .header("Authorization")?
            .unwrap_or_default();
        let secret = header.strip_prefix("Bearer ").unwrap_or_default().trim();
        if secret.is_empty() {
            Err("its `secret` is empty".into())
        } else {
            Ok(secret.into())
        }
    }
}

impl Adapter for RemoteEntry {
    fn local_name<'a>(&self, wire_name: &'a str) -> &'a str {
        wire_name.strip_prefix(&self.prefix).unwrap_or(wire_name)
    }

    fn finish(&self, tool: Tool) -> Option<Tool> {
        let name = &tool.binding().raw_name;
        let Some(setting) = self
            .tools
            .get(name)
            .or_else(|| self.tools.get(&format!("{}{name}", self.prefix)))
        else {
            return Some(tool);
        };
        let asks = match setting.policy {
            None => Asks::ByDefault,
            Some(ToolPolicy::Ask) => Asks::Always,
            Some(ToolPolicy::AutoRunInDm) => Asks::OutsideDirectMessages,
            Some(ToolPolicy::AutoRunEverywhere) => Asks::Never,
        };
        (setting.enabled != Some(false)).then(|| tool.with_asks(asks))
    }

    fn user_header(&self) -> &'static str {
        USER_HEADER
    }
}
