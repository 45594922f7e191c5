//! A workspace may lie inside another's folder, but not among its `members`:
//! Cargo would then refuse to build the outer one.

use std::fs;
use std::path::Path;

use toolbind_registry::text::{glob_matches, quoted};

use crate::failure::Failure;

pub(super) fn refuse_membership(folder: &Path) -> Result<(), Failure> {
    for above in folder.ancestors().skip(1) {
        let file = above.join("Cargo.toml");
        let manifest = fs::read_to_string(&file).unwrap_or_default();
        let path = folder.strip_prefix(above).unwrap_or(folder);
        let members = paths_of("members", &manifest);
        let excluded = paths_of("exclude", &manifest);
        if members.iter().any(|it| covers(it, path))
            && !excluded.iter().any(|it| path.starts_with(it))
        {
            return Err(Failure::message(format!(
                "the `members` of {} cover {}, and a member cannot be a workspace of its own; \
                 add it to `exclude` there, or choose another folder",
                quoted(&file.to_string_lossy()),
                quoted(&path.to_string_lossy())
            )));
        }
    }
    Ok(())
}

/// The list under a key of `[workspace]`. It is read as people write it, which
/// saves a parser for all of TOML.
fn paths_of(key: &str, manifest: &str) -> Vec<String> {
    let mut table = "";
    let mut list = None;
    for line in manifest.lines() {
        let line = line.split('#').next().unwrap_or_default().trim();
        let name = line.split('=').next().unwrap_or_default().trim();
        if line.starts_with('[') {
            table = line;
        } else if (table == "[workspace]" && name == key) || name == format!("workspace.{key}") {
            list = Some(String::new());
        }
        if let Some(list) = &mut list {
            *list += line;
            if line.ends_with(']') {
                break;
            }
        }
    }
    let list = list.unwrap_or_default();
    let strings = list.split(['"', '\'']).skip(1).step_by(2);
    strings
        .map(|it| it.trim_start_matches("./").into())
        .collect()
}

fn covers(pattern: &str, path: &Path) -> bool {
    let parts: Vec<_> = pattern.trim_end_matches('/').split('/').collect();
    let names: Vec<_> = path.iter().map(|name| name.to_string_lossy()).collect();
    let mut pairs = parts.iter().zip(&names);
    parts.len() == names.len() && pairs.all(|(part, name)| glob_matches(part, name))
}
