//! What a lock file holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolbind_files::VersionedFile;

/// A server's tools: each one's MCP definition, by name.
pub(crate) type Definitions = BTreeMap<String, Value>;
/// By server name.
pub(crate) type Records = BTreeMap<String, Record>;
pub(crate) type LockFile = VersionedFile<Lock>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Lock {
    pub(crate) servers: Records,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The digest of the config entry, which itself may hold secrets.
    pub(crate) entry: String,
    pub(crate) tools: Definitions,
}
