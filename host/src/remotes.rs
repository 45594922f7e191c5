//! Gives the host's end of remote plugins its config.

use std::error::Error;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use toolbind_bridge::{Bridge, Secrets};
use toolbind_files::FileError;
use toolbind_registry::Registry;
use toolbind_remote::{AdminConfig, Audience, RemoteHost};

use crate::config::{Expansion, Owner, Placeholders};
use crate::error::HostError;
use crate::plan::Plan;
use crate::sources::{Purpose, Sources};
use crate::trust;

/// Makes a host's end for each config with `remotePlugins`, and takes in the
/// plugins that have registered.
pub(crate) fn admit(
    plan: &mut Plan,
    registry: &Registry,
    bridge: &Bridge,
    sources: &Sources,
) -> Result<Vec<RemoteHost>, HostError> {
    let audience = match sources.purpose {
        Purpose::Serve | Purpose::Installed => Audience::Outside,
        Purpose::Agent | Purpose::Check => Audience::Agent,
    };
    let mut remotes = Vec::new();
    for config in &plan.configs {
        if config.remote_plugins.is_some() && sources.takes_config_servers() {
            let registrations = toolbind_remote::registrations_file(&config.path);
            trust::check_write(&registrations, &sources.folders)?;
            let config = UserConfig(config.path.clone());
            let remote = RemoteHost::new(
                registry,
                bridge,
                config,
                audience,
                sources.only_server.clone(),
            );
            plan.diagnostics.extend(remote.sync()?);
            remotes.push(remote);
        }
    }
    Ok(remotes)
}

struct UserConfig(PathBuf);

impl AdminConfig for UserConfig {
    fn path(&self) -> &Path {
        &self.0
    }

    fn remote_plugins(&self) -> Result<Map<String, Value>, FileError> {
        let config = trust::read_config(&self.0, Owner::User)?;
        Ok(config.and_then(|it| it.remote_plugins).unwrap_or_default())
    }

    fn expand(
        &self,
        text: &str,
        secrets: &mut Secrets,
    ) -> Result<String, Box<dyn Error + Send + Sync>> {
        Ok(Placeholders::new(Expansion::Braces).expand(text, secrets)?)
    }
}
