//! The files that come with a skill: in the binary, in its folder, or from its server.

use std::borrow::Cow;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;

use toolbind_registry::outside::OfferedSkill;
use toolbind_skill_file::{bundled_files, bundled_path};

#[derive(Debug)]
pub(crate) enum Bundle {
    /// Each file's path and content.
    Embedded(&'static [(&'static str, &'static [u8])]),
    /// The skill's folder, with links resolved.
    #[cfg_attr(
        not(feature = "folders"),
        expect(dead_code, reason = "no folder is loaded")
    )]
    Folder(PathBuf),
    Outside(Arc<OfferedSkill>),
}

impl Bundle {
    /// Sorted relative paths. There is one more than the limit if there are too many.
    pub(crate) fn paths(&self) -> Vec<String> {
        match self {
            Self::Embedded(files) => files.iter().map(|(path, _)| (*path).into()).collect(),
            Self::Folder(folder) => bundled_files(folder),
            Self::Outside(skill) => skill.files.keys().cloned().collect(),
        }
    }

    /// Reads a file. One on disk that is over `max_bytes` is refused unread.
    pub(crate) fn read(&self, path: &str, max_bytes: u64) -> io::Result<Cow<'static, [u8]>> {
        let wanted = path.trim_start_matches("./");
        let missing = || io::Error::new(ErrorKind::NotFound, "it has no such file");
        match self {
            Self::Embedded(files) => {
                let file = files.iter().find(|(path, _)| *path == wanted);
                Ok(Cow::Borrowed(file.ok_or_else(missing)?.1))
            }
            Self::Outside(skill) => Ok(skill.files.get(wanted).ok_or_else(missing)?.clone().into()),
            Self::Folder(folder) => {
                // "Missing" and "outside" get one answer, so that a model
                // cannot find out which other files exist.
                let Some(real) = bundled_path(folder, path) else {
                    let message = "there is no such file inside the skill's folder";
                    return Err(io::Error::new(ErrorKind::NotFound, message));
                };
                if real.metadata()?.len() > max_bytes {
                    let message = format!("it is over the limit of {} MiB", max_bytes >> 20);
                    return Err(io::Error::new(ErrorKind::FileTooLarge, message));
                }
                std::fs::read(real).map(Cow::Owned)
            }
        }
    }
}

/// The MIME type of a bundled file, by its extension.
pub fn media_type(path: &str) -> &'static str {
    let extension = path.rsplit('.').next().unwrap_or_default();
    match extension.to_lowercase().as_str() {
        "md" => "text/markdown",
        "txt" | "py" | "sh" | "js" | "ts" | "rs" | "yaml" | "yml" | "toml" | "csv" | "html" => {
            "text/plain"
        }
        "json" => "application/json",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        _ => "application/octet-stream",
    }
}
