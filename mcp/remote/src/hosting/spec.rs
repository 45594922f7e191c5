//! A registered plugin as a server of the bridge.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use toolbind_bridge::{
    Adapter, Endpoint, Launch, Launcher, OAuthSettings, Offer, ServerSpec, Target,
};
use toolbind_registry::{Asks, Tool};

use super::entry::{AdminConfig, RemoteEntry, ToolPolicy};
use crate::contract::{HOST_ID, PLUGIN_HEADER, USER_HEADER, tool_prefix};

const DEFAULT_TIMEOUT_MS: u32 = 30_000;

#[derive(Clone)]
struct RemotePlugin {
    entry: RemoteEntry,
    config: Arc<dyn AdminConfig>,
    /// The only part that comes from the plugin itself.
    path: String,
    tool_prefix: String,
}

pub(super) fn server_spec(
    entry: &RemoteEntry,
    config: &Arc<dyn AdminConfig>,
    path: &str,
) -> ServerSpec {
    let plugin = RemotePlugin {
        entry: entry.clone(),
        config: config.clone(),
        path: path.into(),
        tool_prefix: tool_prefix(&entry.plugin_id),
    };
    let time = Duration::from_millis(entry.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS).into());
    let mut spec = ServerSpec::new(&entry.server, config.path(), plugin.clone());
    spec.settings.call_time = time;
    spec.settings.connect_time = time;
    spec.settings.offer = Offer::default();
    spec.adapter = Some(Arc::new(plugin));
    spec
}

impl Launcher for RemotePlugin {
    fn launch(&self) -> Result<Launch, Box<dyn Error + Send + Sync>> {
        let access = self.entry.access(&*self.config)?;
        let headers = [
            ("Authorization".into(), format!("Bearer {}", access.secret)),
            (PLUGIN_HEADER.into(), HOST_ID.into()),
        ];
        let endpoint = Endpoint {
            url: access.base_url + &self.path,
            headers: headers.into(),
            headers_helper: None,
            prefers_sse: false,
            oauth: OAuthSettings::default(),
        };
        Ok(Launch {
            target: Target::Endpoint(endpoint),
            secrets: access.secrets,
        })
    }
}

impl Adapter for RemotePlugin {
    fn local_name<'a>(&self, wire_name: &'a str) -> &'a str {
        wire_name
            .strip_prefix(&self.tool_prefix)
            .unwrap_or(wire_name)
    }

    fn finish(&self, tool: Tool) -> Option<Tool> {
        let name = &tool.binding().raw_name;
        let wire_name = format!("{}{name}", self.tool_prefix);
        let settings = &self.entry.tools;
        let Some(setting) = settings.get(name).or(settings.get(&wire_name)) else {
            return Some(tool);
        };
        if setting.enabled == Some(false) {
            return None;
        }
        Some(tool.with_asks(match setting.policy {
            None => Asks::ByDefault,
            Some(ToolPolicy::Ask) => Asks::Always,
            Some(ToolPolicy::AutoRunInDm) => Asks::OutsideDirectMessages,
            Some(ToolPolicy::AutoRunEverywhere) => Asks::Never,
        }))
    }

    fn user_header(&self) -> &'static str {
        USER_HEADER
    }
}
