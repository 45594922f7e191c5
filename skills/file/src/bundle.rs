//! The files that travel with a skill.

use std::fs::{self, FileType};
use std::path::{Component, Path, PathBuf};

/// How many folders deep skills and their files are looked for.
pub const MAX_DEPTH: usize = 8;
/// How many bundled files are listed: what MCP hosts must accept, less `SKILL.md`.
pub const MAX_FILES: usize = 511;

/// Where a skill's file really is, unless that is hidden or outside the
/// folder. `real_folder` has its links resolved.
pub fn bundled_path(real_folder: &Path, path: &str) -> Option<PathBuf> {
    let real = real_folder.join(path).canonicalize().ok()?;
    let inside = real.strip_prefix(real_folder).ok()?;
    let is_hidden = |part: Component| part.as_os_str().as_encoded_bytes().starts_with(b".");
    if inside.components().any(is_hidden) || !real.is_file() {
        return None;
    }
    Some(real)
}

/// Lists a skill's other files as sorted relative paths. Hidden files, and
/// links that lead out of `real_folder`, are left out.
///
/// The list stops one past [`MAX_FILES`], so that a caller can tell that there
/// are too many.
pub fn bundled_files(real_folder: &Path) -> Vec<String> {
    let mut files = Vec::new();
    let mut folders = vec![(String::new(), 0)];
    while let Some((prefix, depth)) = folders.pop() {
        for (name, kind) in sorted_entries(&real_folder.join(&prefix)) {
            let path = format!("{prefix}{name}");
            let is_left_out = name.starts_with('.')
                || name == "node_modules"
                || path.eq_ignore_ascii_case("SKILL.md");
            if is_left_out || files.len() > MAX_FILES {
                continue;
            }
            if kind.is_dir() && depth < MAX_DEPTH {
                folders.push((path + "/", depth + 1));
            } else if kind.is_file() || bundled_path(real_folder, &path).is_some() {
                files.push(path);
            }
        }
    }
    files.sort();
    files
}

/// The entries of a folder that can be read, and whose names are UTF-8.
fn sorted_entries(folder: &Path) -> Vec<(String, FileType)> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) {
            entries.push((name, kind));
        }
    }
    entries.sort_by(|(a, _), (b, _)| a.cmp(b));
    entries
}
