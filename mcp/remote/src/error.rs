//! What can be wrong with a plugin's description of itself.

use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic};

/// Why a [`PluginConfig`](crate::PluginConfig) or its endpoint cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PluginError {
    /// Its ID, its name or its path breaks a rule.
    #[error("the plugin {} cannot be used: {rule}", quoted(.plugin_id))]
    Invalid {
        /// The ID as it was given.
        plugin_id: String,
        /// The rule.
        rule: &'static str,
    },
    /// Tools of two servers have one name, and the wire has no server names.
    #[error("two tools would both be listed as {}; rename one", quoted(.wire_name))]
    NameClash {
        /// That name, with the plugin's prefix.
        wire_name: String,
    },
}

impl From<PluginError> for Diagnostic {
    fn from(error: PluginError) -> Self {
        match error {
            PluginError::Invalid { .. } => Self::error(Code::RemotePlugin, error),
            PluginError::NameClash { .. } => Self::error(Code::NameClash, error),
        }
    }
}
