//! `toolbind.lock`: the tool definitions that the user has reviewed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolbind_registry::Diagnostic;
use toolbind_registry::text::{one_line, quoted};

use crate::files::{failure, parse_versioned, pretty, read};
use crate::{Folders, Origin, ServerConfig, digest, update_file};

/// A server's tools: each one's MCP definition, by name.
pub(crate) type Definitions = BTreeMap<String, Value>;
pub(crate) type Records = BTreeMap<String, Record>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The digest of the config entry, which itself may hold secrets.
    pub(crate) entry: String,
    pub(crate) tools: Definitions,
}

impl ServerConfig {
    pub(crate) fn entry_digest(&self) -> String {
        format!("sha256:{}", digest(self.content()))
    }

    /// Its lock file lies beside its config. A plugin's folder is not ours to write in.
    pub(crate) fn lock_file(&self, folders: &Folders) -> PathBuf {
        match self.origin {
            Origin::Plugin => {
                let real = self.file.canonicalize().unwrap_or(self.file.clone());
                folders.data.join(format!(
                    "locks/{:.32}.lock",
                    digest(real.as_os_str().as_encoded_bytes())
                ))
            }
            _ => beside(&self.file),
        }
    }
}

pub(crate) fn beside(config: &Path) -> PathBuf {
    if config.ends_with(".mcp.json") {
        config.with_file_name("toolbind.lock")
    } else {
        config.with_added_extension("lock")
    }
}

fn parse(path: &Path, text: Option<&str>) -> Result<Records, Diagnostic> {
    let servers = parse_versioned(path, text)?
        .get_mut("servers")
        .map_or(json!({}), Value::take);
    serde_json::from_value(servers).map_err(|error| failure(path, "read", error))
}

pub(crate) fn load(path: &Path) -> Result<Records, Diagnostic> {
    parse(path, read(path)?.as_deref())
}

pub(crate) fn store(path: &Path, change: impl FnOnce(&mut Records)) -> Result<(), Diagnostic> {
    update_file(path, |text| {
        let mut records = parse(path, text)?;
        change(&mut records);
        Ok(pretty(json!({"version": 1, "servers": records})))
    })
}

/// What differs between the lock and the server, a tool at a time.
pub(crate) fn differences<'a>(
    server: &str,
    locked: &'a Definitions,
    live: &'a Definitions,
) -> BTreeMap<&'a str, String> {
    let mut found = BTreeMap::new();
    for name in locked.keys().chain(live.keys()) {
        let tool = quoted(&format!("{server}/{name}"));
        let text = |definition: Option<&Value>| definition.cloned().map(pretty).unwrap_or_default();
        let diff = || {
            let (old, new) = (text(locked.get(name)), text(live.get(name)));
            let diff = similar::TextDiff::configure()
                .timeout(std::time::Duration::from_secs(1))
                .diff_lines(&old, &new);
            let lines = diff.unified_diff().context_radius(2).to_string();
            lines
                .lines()
                .filter(|line| !line.starts_with("@@"))
                .map(one_line)
                .collect::<Vec<_>>()
                .join("\n")
        };
        found.insert(
            &**name,
            match (locked.get(name), live.get(name)) {
                (old, new) if old == new => continue,
                (Some(_), Some(_)) => format!("the tool {tool} has changed:\n{}", diff()),
                (None, _) => format!("the tool {tool} is new:\n{}", diff()),
                (_, None) => format!("the tool {tool} is gone"),
            },
        );
    }
    found
}
