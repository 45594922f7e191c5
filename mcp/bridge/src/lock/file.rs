//! What a lock file holds.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The digest of the config entry, which itself may hold secrets.
    pub(crate) entry: String,
    #[serde(deserialize_with = "each_by_itself")]
    pub(crate) tools: Definitions,
    /// Whether it lacks something that cannot be put back, such as a secret in a
    /// name. It then serves for comparing, but not for listing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_partial: bool,
}

/// The limit on nesting then counts from each definition, so the lock can hold
/// whatever a server can send.
fn each_by_itself<'de, D: Deserializer<'de>>(tools: D) -> Result<Definitions, D::Error> {
    let mut definitions = Definitions::new();
    for (name, text) in BTreeMap::<String, &RawValue>::deserialize(tools)? {
        definitions.insert(name, text.get().parse().map_err(D::Error::custom)?);
    }
    Ok(definitions)
}
