//! Where a new workspace gets toolbind from.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use toolbind_files::resolve;
use toolbind_registry::text::quoted;

use crate::failure::Failure;

const FORMS: &str = "a clone's folder, a git URL with an optional `#REVISION`, or a version";

pub(super) enum Source {
    Clone(PathBuf),
    Git {
        url: String,
        revision: Option<String>,
    },
    Version(String),
}

impl Source {
    /// As `build.rs` has noted it.
    pub(super) fn of_this_program() -> Result<Self, Failure> {
        Self::noted(option_env!("TOOLBIND_SOURCE"))
            .map_err(|cause| Failure::message(format!("{cause}; give `--toolbind` {FORMS}")))
    }

    fn noted(note: Option<&str>) -> Result<Self, String> {
        let Some(note) = note else {
            return Err("this program does not know where its source came from".into());
        };
        Self::parse(note).ok_or_else(|| {
            let folder = quoted(note);
            format!("this program was built from the clone {folder}, which is no longer there")
        })
    }

    pub(super) fn named(text: &str) -> Result<Self, Failure> {
        Self::parse(text).ok_or_else(|| {
            let text = quoted(text);
            Failure::message(format!(
                "there is no toolbind at {text}; `--toolbind` takes {FORMS}"
            ))
        })
    }

    fn parse(text: &str) -> Option<Self> {
        if is_clone(Path::new(text)) {
            return Some(Self::Clone(resolve(Path::new(text))));
        }
        if text.contains("://") {
            let (url, revision) = text.split_once('#').unwrap_or((text, ""));
            return Some(Self::Git {
                url: url.into(),
                revision: (!revision.is_empty()).then(|| revision.into()),
            });
        }
        is_version(text).then(|| Self::Version(text.into()))
    }

    /// The keys of a dependency on the crate in this folder of the repository, or at its root.
    pub(super) fn dependency(&self, folder: Option<&str>) -> String {
        match self {
            Self::Clone(root) => {
                let path = folder.map_or(root.clone(), |folder| root.join(folder));
                pair("path", &path.to_string_lossy())
            }
            Self::Git { url, revision } => match revision {
                Some(revision) => format!("{}, {}", pair("git", url), pair("rev", revision)),
                None => pair("git", url),
            },
            Self::Version(version) => pair("version", version),
        }
    }

    /// A clone's lock starts the workspace on the versions that are tested, and already downloaded.
    pub(super) fn lock(&self) -> Option<String> {
        let Self::Clone(root) = self else {
            return None;
        };
        fs::read_to_string(root.join("Cargo.lock")).ok()
    }
}

fn is_clone(folder: &Path) -> bool {
    let manifest = fs::read_to_string(folder.join("cli/Cargo.toml")).unwrap_or_default();
    manifest.contains("name = \"toolbind-cli\"")
}

fn is_version(text: &str) -> bool {
    let numbers = text.split(['-', '+']).next().unwrap_or_default();
    let mut numbers = numbers.split('.');
    numbers.clone().count() <= 3 && numbers.all(|it| it.parse::<u64>().is_ok())
}

/// A string of JSON is one of TOML too.
fn pair(key: &str, value: &str) -> String {
    format!("{key} = {}", Value::from(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clone_that_has_moved_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let note = folder.path().to_str().unwrap();
        let cause = Source::noted(Some(note)).err().unwrap();
        assert!(cause.ends_with(&format!("`{note}`, which is no longer there")));
    }
}
