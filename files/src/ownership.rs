//! Keeps a user's files the user's, also when root writes them.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::Path;

/// Makes a folder, and those above it. Each belongs to whoever owns its parent.
pub fn create_folder(folder: &Path) -> io::Result<()> {
    if folder.as_os_str().is_empty() || folder.is_dir() {
        return Ok(());
    }
    if let Some(parent) = folder.parent() {
        create_folder(parent)?;
    }
    match fs::create_dir(folder) {
        Ok(()) => give_to_folders_owner(folder),
        // Another process was quicker.
        Err(error) if error.kind() == ErrorKind::AlreadyExists && folder.is_dir() => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

/// For a file or a folder that was just made.
pub(crate) fn give_to_folders_owner(path: &Path) {
    if let Ok(folder) = path.with_file_name(".").metadata() {
        // Only root may give a file away. Anyone else keeps theirs.
        let _ = take_owner_of(&folder, path);
    }
}

/// Fails only if the file would be left with another user.
#[cfg(unix)]
pub(crate) fn take_owner_of(original: &Metadata, path: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, lchown};

    let present = path.symlink_metadata()?;
    if present.uid() != original.uid() {
        return lchown(path, Some(original.uid()), Some(original.gid()));
    }
    if present.gid() != original.gid() {
        // We may not be in that group.
        let _ = lchown(path, None, Some(original.gid()));
    }
    Ok(())
}

/// On Windows, a new file takes its rights from its folder.
#[cfg(not(unix))]
pub(crate) fn take_owner_of(_original: &Metadata, _path: &Path) -> io::Result<()> {
    Ok(())
}
