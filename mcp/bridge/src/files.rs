//! Where toolbind keeps its files, and how it reads and changes them without loss.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use toolbind_registry::Diagnostic;

const MAX_FILE_BYTES: u64 = 64 << 20;

/// The user's folders.
#[derive(Clone, Debug)]
pub struct Folders {
    /// The home folder.
    pub home: PathBuf,
    /// Holds `mcp.json` and the approvals.
    pub config: PathBuf,
    /// Holds logs, tokens and plugins' data.
    pub data: PathBuf,
}

impl Folders {
    /// The platform's usual folders: XDG's, or on Windows the known folders.
    pub fn standard() -> Result<Self, Diagnostic> {
        let base = etcetera::choose_base_strategy()
            .map_err(|error| Diagnostic::error("no-home", error.to_string()))?;
        Ok(Self {
            home: base.home_dir().into(),
            config: base.config_dir().join("toolbind"),
            data: base.data_dir().join("toolbind"),
        })
    }

    /// The user's config file.
    pub fn user_config(&self) -> PathBuf {
        self.config.join("mcp.json")
    }
}

/// A file's text, or `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<String>, Diagnostic> {
    let read = || {
        let metadata = path.metadata()?;
        if metadata.len() > MAX_FILE_BYTES {
            return Err(io::Error::other("it is over the limit of 64 MiB"));
        }
        let mut text = String::new();
        File::open(path)?
            .take(MAX_FILE_BYTES)
            .read_to_string(&mut text)?;
        if text.contains('\0') {
            Err(io::ErrorKind::InvalidData.into())
        } else {
            Ok(text)
        }
    };
    read().map(Some).or_else(|error| match error.kind() {
        io::ErrorKind::NotFound => Ok(None),
        io::ErrorKind::InvalidData => Err(failure(
            path,
            "read",
            "it is not UTF-8 (UTF-16 or a legacy encoding?); save it as UTF-8",
        )),
        _ => Err(failure(path, "read", error)),
    })
}

pub(crate) fn failure(path: &Path, verb: &str, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(
        "bad-file",
        format!("cannot {verb} {}: {cause}", path.display()),
    )
    .in_file(path)
}

/// Rewrites a file in one step, with other toolbind processes locked out. `change` gets the
/// present text, if there is a file. Its mode and any link to it stay; a new one is private.
pub fn update_file(
    path: &Path,
    change: impl FnOnce(Option<&str>) -> Result<String, Diagnostic>,
) -> Result<(), Diagnostic> {
    let failed = |error: io::Error| failure(path, "write", error);
    let dangling = |_| {
        fs::read_link(path).map_or_else(
            |_| std::path::absolute(path),
            |target| std::path::absolute(path.with_file_name("").join(target)),
        )
    };
    let real = path.canonicalize().or_else(dangling).map_err(failed)?;
    let folder = real.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map_err(failed)?;
    // A lock on the file itself would be lost in the rename.
    let guard = if cfg!(unix) {
        File::open(folder)
    } else {
        File::create(folder.join(".toolbind-editing"))
    };
    let _guard = guard
        .and_then(|guard| guard.lock().map(|()| guard))
        .map_err(failed)?;
    let before = read(&real)?;
    let after = change(before.as_deref())?;
    if before.as_ref() == Some(&after) {
        return Ok(());
    }
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(after.as_bytes())?;
        if let Ok(metadata) = real.metadata() {
            draft.as_file().set_permissions(metadata.permissions())?;
        }
        draft.as_file().sync_all().map(|()| draft)
    };
    let draft = write().map_err(failed)?;
    // An editor takes no lock.
    if read(&real)? != before {
        return Err(failure(
            path,
            "write",
            "another program changed it meanwhile; try again",
        ));
    }
    draft
        .persist(&real)
        .map(drop)
        .map_err(|error| failed(error.error))
}

/// Parses a file that toolbind wrote. A later format is refused, so that it is never overwritten.
pub(crate) fn parse_versioned(
    path: &Path,
    text: Option<&str>,
) -> Result<serde_json::Value, Diagnostic> {
    let text = text
        .unwrap_or(r#"{"version": 1}"#)
        .trim_start_matches('\u{feff}');
    let value: serde_json::Value =
        serde_json::from_str(text).map_err(|error| failure(path, "read", error))?;
    if value["version"] == 1 {
        Ok(value)
    } else {
        Err(failure(
            path,
            "read",
            format!(
                "its `version` is {}, and this toolbind knows only 1",
                value["version"]
            ),
        ))
    }
}

pub(crate) fn pretty(mut value: serde_json::Value) -> String {
    value.sort_all_objects();
    format!("{value:#}\n")
}
