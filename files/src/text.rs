//! Reads a text file, and replaces one in a single step.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use crate::error::FileError;
use crate::ownership::{create_folder, give_to_folders_owner, take_owner_of};

const MAX_FILE_BYTES: u64 = 64 << 20;
/// Edits in one folder take turns, so they share this name. Each thereby
/// clears the draft of one that was killed.
const DRAFT_NAME: &str = ".toolbind-draft";

/// A file's text, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>, FileError> {
    match read_text(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == ErrorKind::NotFound => match refuse_dangling_link(path) {
            Ok(()) => Ok(None),
            Err(error) => Err(FileError::new(path, "read", error)),
        },
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            let cause = "it is not UTF-8 (UTF-16 or a legacy encoding?); save it as UTF-8";
            Err(FileError::new(path, "read", cause))
        }
        Err(error) => Err(FileError::new(path, "read", error)),
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    check_size(path.metadata()?.len())?;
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

fn check_size(bytes: u64) -> io::Result<()> {
    if bytes > MAX_FILE_BYTES {
        return Err(io::Error::other("it is over the limit of 64 MiB"));
    }
    Ok(())
}

/// A file behind such a link is not absent but out of reach, and so are its rules.
fn refuse_dangling_link(path: &Path) -> io::Result<()> {
    for step in path.ancestors() {
        if step.exists() {
            break;
        }
        if let Ok(target) = fs::read_link(step) {
            return Err(io::Error::other(format!(
                "the link {} leads to {}, which does not exist; mend or remove the link",
                step.display(),
                target.display()
            )));
        }
    }
    Ok(())
}

/// A file's text. If it has none, the file is made with a new one, which all
/// who ask at the same time get.
pub fn read_or_create(path: &Path, make: impl FnOnce() -> String) -> Result<String, FileError> {
    let has_text = |text: &&str| !text.trim().is_empty();
    if let Some(text) = read(path)?.as_deref().filter(has_text) {
        return Ok(text.into());
    }
    let mut text = String::new();
    update(path, |present| {
        text = present.filter(has_text).map_or_else(make, Into::into);
        Ok(text.clone())
    })?;
    Ok(text)
}

/// Rewrites a file in one step, with other toolbind processes locked out.
///
/// `change` gets the present text, if there is a file. The file's mode, its
/// owner and any link to it stay. A new file is private.
pub fn update(
    path: &Path,
    change: impl FnOnce(Option<&str>) -> Result<String, FileError>,
) -> Result<(), FileError> {
    update_or_remove(path, |text| change(text).map(Some))
}

/// Like [`update`], but the file goes if `change` gives `None`.
pub fn update_or_remove(
    path: &Path,
    change: impl FnOnce(Option<&str>) -> Result<Option<String>, FileError>,
) -> Result<(), FileError> {
    let failed = |error: io::Error| FileError::new(path, "write", error);
    let real_path = resolve(path).map_err(failed)?;
    let folder = real_path.parent().unwrap_or(Path::new("."));
    let _lock = lock_folder(folder).map_err(failed)?;
    let draft = Draft::in_folder(folder);

    let before = read(&real_path)?;
    let after = change(before.as_deref())?;
    if before == after {
        return Ok(());
    }
    let Some(after) = after else {
        return fs::remove_file(&real_path).map_err(failed);
    };
    draft.write(&after, &real_path).map_err(failed)?;
    // An editor takes no lock.
    if read(&real_path)? != before {
        let cause = "another program changed it meanwhile; try again";
        return Err(FileError::new(path, "write", cause));
    }
    fs::rename(&draft.0, &real_path).map_err(failed)
}

/// Where the file really is or, if it does not exist, where it will be.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    refuse_dangling_link(path)?;
    path.canonicalize().or_else(|_| std::path::absolute(path))
}

/// A lock on the file itself would be lost when the file is replaced.
fn lock_folder(folder: &Path) -> io::Result<File> {
    create_folder(folder)?;
    let lock = if cfg!(unix) {
        File::open(folder)?
    } else {
        File::create(folder.join(".toolbind-editing"))?
    };
    lock.lock()?;
    Ok(lock)
}

/// The new text of a file, until it takes that one's place.
struct Draft(PathBuf);

impl Draft {
    fn in_folder(folder: &Path) -> Self {
        let draft = Self(folder.join(DRAFT_NAME));
        draft.remove();
        draft
    }

    fn write(&self, text: &str, original: &Path) -> io::Result<()> {
        check_size(text.len() as u64)?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create_new(true).open(&self.0)?;
        file.write_all(text.as_bytes())?;
        if let Ok(metadata) = original.metadata() {
            take_owner_of(&metadata, &self.0).map_err(|_| {
                io::Error::other("it belongs to another user, who would lose it; edit it as them")
            })?;
            file.set_permissions(metadata.permissions())?;
        } else {
            give_to_folders_owner(&self.0);
        }
        file.sync_all()
    }

    fn remove(&self) {
        // Most often there is none.
        let _ = fs::remove_file(&self.0);
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.remove();
    }
}

/// Opens a file to add to its end. A new one is private.
pub fn open_to_append(path: &Path) -> io::Result<File> {
    let is_new = !path.exists();
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.append(true).create(true).open(path)?;
    if is_new {
        give_to_folders_owner(path);
    }
    Ok(file)
}
