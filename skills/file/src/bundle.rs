//! The files that travel with a skill.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// How many folders deep skills and their files are looked for.
pub const MAX_DEPTH: usize = 8;
/// How many bundled files are listed: what MCP hosts must accept, less `SKILL.md`.
pub const MAX_FILES: usize = 511;

/// Where a skill's file really is, unless that is outside `real_folder` or hidden.
pub fn bundled_path(real_folder: &Path, path: &str) -> Option<PathBuf> {
    let is_visible = |part: Component| !part.as_os_str().as_encoded_bytes().starts_with(b".");
    real_folder.join(path).canonicalize().ok().filter(|real| {
        real.strip_prefix(real_folder)
            .is_ok_and(|inside| inside.components().all(is_visible))
            && real.is_file()
    })
}

/// Lists a skill's other files as sorted relative paths, stopping one past [`MAX_FILES`].
/// Hidden files, and links that lead out of `real_folder`, are left out.
pub fn bundled_files(real_folder: &Path) -> Vec<String> {
    let mut files = Vec::new();
    let mut folders = vec![(String::new(), 0)];
    while let Some((prefix, depth)) = folders.pop() {
        let mut entries: Vec<_> = fs::read_dir(real_folder.join(&prefix))
            .into_iter()
            .flatten()
            .flatten()
            .collect();
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else {
                continue;
            };
            let path = format!("{prefix}{name}");
            if name.starts_with('.')
                || name == "node_modules"
                || path.eq_ignore_ascii_case("SKILL.md")
            {
                continue;
            }
            let is_inside = || bundled_path(real_folder, &path).is_some();
            if kind.is_dir() && depth < MAX_DEPTH && files.len() <= MAX_FILES {
                folders.push((path + "/", depth + 1));
            } else if (kind.is_file() || is_inside()) && files.len() <= MAX_FILES {
                files.push(path);
            }
        }
    }
    files.sort();
    files
}
