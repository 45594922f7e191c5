//! What a project's config may not do, approved or not.

use std::path::Path;

use toolbind_files::FileError;
use toolbind_registry::{Alias, Effect};

use crate::config::{Config, Owner};
use crate::error::HostError;

/// Reads a config, without the parts that its owner has no say in.
pub(crate) fn read_config(path: &Path, owner: Owner) -> Result<Option<Config>, FileError> {
    let Some(mut config) = Config::read(path, owner)? else {
        return Ok(None);
    };
    if owner == Owner::Project {
        config.remote_plugins = None;
        if config.rules.iter().any(|rule| rule.effect == Effect::Allow) {
            config.rules.retain(|rule| rule.effect != Effect::Allow);
            config
                .warn("a project's rules can only tighten yours, so its `allow` rules are ignored");
        }
    }
    Ok(Some(config))
}

/// What counts of a config whose servers are not taken: what it forbids.
pub(crate) fn only_restrictions(mut config: Config) -> Config {
    config.rules.retain(|rule| rule.effect != Effect::Allow);
    config.only_restricts = true;
    config
}

/// A project's alias finds tools, but no `allow` rule or grant works through it.
pub(crate) fn aliases(config: &Config) -> impl Iterator<Item = Alias> {
    config.aliases.iter().map(|(name, server)| Alias {
        name: name.clone(),
        server: server.clone(),
        is_trusted: config.owner != Owner::Project && !config.only_restricts,
    })
}

/// A clone could point its lock at the user's own, and have those records dropped.
pub(crate) fn check_lock_file(file: &Path, owner: Owner) -> Result<(), HostError> {
    if owner == Owner::Project && file.is_symlink() {
        return Err(HostError::LinkedLock(file.into()));
    }
    Ok(())
}
