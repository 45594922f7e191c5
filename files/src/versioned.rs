//! The JSON files that toolbind writes for itself.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use toolbind_registry::json::{Object, indented, to_raw};
use toolbind_registry::text::hex;

use crate::error::FileError;
use crate::text::{read, update};

const VERSION: u32 = 1;

/// A JSON object with the fields of `T`, and a `version`.
///
/// A file of another version is refused, so that an older toolbind never
/// overwrites what a newer one wrote.
#[derive(Clone, Debug)]
pub struct VersionedFile<T> {
    path: PathBuf,
    content: PhantomData<T>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Header {
    #[serde(default)]
    version: Value,
}

impl<T: Default + Serialize + DeserializeOwned> VersionedFile<T> {
    /// The file need not exist yet.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            content: PhantomData,
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What it holds, or the default if there is no file.
    pub fn load(&self) -> Result<T, FileError> {
        self.parse(read(&self.path)?.as_deref())
    }

    /// Changes what it holds in one step, with other toolbind processes locked out.
    pub fn update(&self, change: impl FnOnce(&mut T)) -> Result<(), FileError> {
        update(&self.path, |text| {
            let mut content = self.parse(text)?;
            change(&mut content);
            // A lock keeps each schema's order of keys, so this goes by way of text.
            let document = Object::parse(to_raw(content).get()).unwrap_or_default();
            let text = indented(&document.with("version", VERSION).to_string()) + "\n";
            match serde_json::from_str::<T>(&text) {
                Ok(_) => Ok(text),
                Err(error) => {
                    let cause = format!("it could not be read back: {error}");
                    Err(FileError::new(&self.path, "write", cause))
                }
            }
        })
    }

    fn parse(&self, text: Option<&str>) -> Result<T, FileError> {
        let Some(text) = text else {
            return Ok(T::default());
        };
        let unreadable = |error: serde_json::Error| FileError::new(&self.path, "read", error);
        let text = text.trim_start_matches('\u{feff}');
        let Header { version } = serde_json::from_str(text).map_err(unreadable)?;
        if version != VERSION {
            let cause =
                format!("its `version` is {version}, and this toolbind knows only {VERSION}");
            return Err(FileError::new(&self.path, "read", cause));
        }
        serde_json::from_str(text).map_err(unreadable)
    }
}

/// JSON with sorted keys, over several lines. Stored digests are of this text,
/// so its form can never change.
pub fn sorted_json(mut value: Value) -> String {
    value.sort_all_objects();
    format!("{value:#}\n")
}

/// The SHA-256 of the bytes, in hex.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}
