//! Reads a text file, and replaces one in a single step.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::FileError;

const MAX_FILE_BYTES: u64 = 64 << 20;

/// A file's text, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>, FileError> {
    match read_text(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            let cause = "it is not UTF-8 (UTF-16 or a legacy encoding?); save it as UTF-8";
            Err(FileError::new(path, "read", cause))
        }
        Err(error) => Err(FileError::new(path, "read", error)),
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    if path.metadata()?.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it is over the limit of 64 MiB"));
    }
    let mut text = String::new();
    File::open(path)?
        .take(MAX_FILE_BYTES)
        .read_to_string(&mut text)?;
    // UTF-16 without a byte order mark passes for UTF-8 with many NULs.
    if text.contains('\0') {
        return Err(ErrorKind::InvalidData.into());
    }
    Ok(text)
}

/// Rewrites a file in one step, with other toolbind processes locked out.
///
/// `change` gets the present text, if there is a file. The file's mode and any
/// link to it stay. A new file is private.
pub fn update(
    path: &Path,
    change: impl FnOnce(Option<&str>) -> Result<String, FileError>,
) -> Result<(), FileError> {
    let failed = |error: io::Error| FileError::new(path, "write", error);
    let real_path = resolve(path).map_err(failed)?;
    let folder = real_path.parent().unwrap_or(Path::new("."));
    let _lock = lock_folder(folder).map_err(failed)?;

    let before = read(&real_path)?;
    let after = change(before.as_deref())?;
    if before.as_ref() == Some(&after) {
        return Ok(());
    }
    let draft = write_draft(folder, &after, &real_path).map_err(failed)?;
    // An editor takes no lock.
    if read(&real_path)? != before {
        return Err(FileError::new(
            path,
            "write",
            "another program changed it meanwhile; try again",
        ));
    }
    draft
        .persist(&real_path)
        .map_err(|error| failed(error.error))?;
    Ok(())
}

/// Where the file really is or, if it does not exist, where it will be.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    if let Ok(real_path) = path.canonicalize() {
        Ok(real_path)
    } else if let Ok(target) = fs::read_link(path) {
        std::path::absolute(path.with_file_name("").join(target))
    } else {
        std::path::absolute(path)
    }
}

/// A lock on the file itself would be lost when the file is replaced.
fn lock_folder(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let lock = if cfg!(unix) {
        File::open(folder)?
    } else {
        File::create(folder.join(".toolbind-editing"))?
    };
    lock.lock()?;
    Ok(lock)
}

fn write_draft(folder: &Path, text: &str, original: &Path) -> io::Result<NamedTempFile> {
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    if let Ok(metadata) = original.metadata() {
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    draft.as_file().sync_all()?;
    Ok(draft)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_editors_change_is_not_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("mcp.json");
        let outcome = update(&path, |_| {
            fs::write(&path, "the editor's").unwrap();
            Ok("ours".into())
        });
        assert!(
            outcome
                .unwrap_err()
                .to_string()
                .contains("changed it meanwhile")
        );
        assert_eq!(fs::read_to_string(&path).unwrap(), "the editor's");
    }
}
