//! The files that travel with a skill.

use std::fs;
use std::path::Path;

/// How many folders deep skills and their files are looked for.
pub const MAX_DEPTH: usize = 8;
/// How many bundled files are listed: what MCP hosts must accept, less `SKILL.md`.
pub const MAX_FILES: usize = 511;

/// Lists a skill's other files as sorted relative paths, stopping one past [`MAX_FILES`].
/// Hidden files, and links that lead out of `real_folder`, are left out.
pub fn bundled_files(real_folder: &Path) -> Vec<String> {
    let mut files = Vec::new();
    let mut folders = vec![(String::new(), 0)];
    while let Some((prefix, depth)) = folders.pop() {
        let mut entries: Vec<_> =
            fs::read_dir(real_folder.join(&prefix)).into_iter().flatten().flatten().collect();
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
            let is_inside = || {
                entry
                    .path()
                    .canonicalize()
                    .is_ok_and(|it| it.starts_with(real_folder) && it.is_file())
            };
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
