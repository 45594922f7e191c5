//! Where a path leads, whether or not it exists yet.

use std::path::{Component, Path, PathBuf};

/// The absolute path, with no `.` or `..`, and with the links that exist followed.
pub fn resolve(path: &Path) -> PathBuf {
    if let Ok(real_path) = path.canonicalize() {
        return real_path;
    }
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let mut resolved = PathBuf::new();
    for component in absolute.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
        if let Ok(real_path) = resolved.canonicalize() {
            resolved = real_path;
        }
    }
    resolved
}
