//! Other hosts' files, put into our own words. `--config` and `import` both
//! read them through here, so a key means the same to both.

mod codex;
mod entry;
mod gemini;
mod opencode;
mod values;

use std::path::Path;

use serde_json::Value;
use toolbind_reference::hosts::{Format, HOSTS};

pub(super) use self::entry::{native_entry, timeout_warning};
pub(super) use self::values::{LeftOut, rewrite_texts};
use super::document::is_toml;
use super::layout::looks_like_server;

/// Whose file it is, by its name. A TOML file of no known name is Codex's.
pub(super) fn format_of_path(path: &Path) -> Option<Format> {
    let path = std::path::absolute(path).ok()?;
    for host in HOSTS {
        let users = host.user_servers.iter().chain(host.user_rules);
        let mut names = users.map(|file| &file.path).chain(host.project_servers);
        if names.any(|name| path.ends_with(name) || path.with_file_name("").ends_with(name)) {
            return Some(host.format);
        }
    }
    is_toml(&path).then_some(Format::Codex)
}

/// The same, or else by what it holds.
pub(super) fn format_of(path: &Path, document: &Value) -> Option<Format> {
    let mut under_mcp = document["mcp"].as_object().into_iter().flatten();
    let is_opencodes = under_mcp.any(|(_, it)| looks_like_server(it));
    format_of_path(path).or(is_opencodes.then_some(Format::Opencode))
}

/// Rewrites what stands around the entries. Gives what could not be carried exactly.
pub(super) fn to_native(document: &mut Value, path: &Path, format: Option<Format>) -> LeftOut {
    match format {
        Some(Format::Codex) => codex::to_native(document),
        Some(Format::Gemini) => gemini::to_native(document, path),
        Some(Format::Opencode) => opencode::to_native(document),
        _ => LeftOut::default(),
    }
}
