//! A workspace may lie inside another's folder, but not among its `members`:
//! Cargo would then refuse to build the outer one.

use std::fs;
use std::path::Path;

use serde_json::Value;
use toolbind_host::parse_document;
use toolbind_registry::text::{glob_matches, quoted};

use crate::failure::Failure;

pub(super) fn refuse_membership(folder: &Path) -> Result<(), Failure> {
    for above in folder.ancestors().skip(1) {
        let file = above.join("Cargo.toml");
        let text = fs::read_to_string(&file).unwrap_or_default();
        let manifest = parse_document(&file, &text).unwrap_or_default();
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

/// The list under a key of `[workspace]`.
fn paths_of<'a>(key: &str, manifest: &'a Value) -> Vec<&'a str> {
    let items = manifest["workspace"][key].as_array().into_iter().flatten();
    let paths = items.filter_map(Value::as_str);
    paths.map(|it| it.trim_start_matches("./")).collect()
}

fn covers(pattern: &str, path: &Path) -> bool {
    let parts: Vec<_> = pattern.trim_end_matches('/').split('/').collect();
    let names: Vec<_> = path.iter().map(|name| name.to_string_lossy()).collect();
    let mut pairs = parts.iter().zip(&names);
    parts.len() == names.len() && pairs.all(|(part, name)| glob_matches(part, name))
}
