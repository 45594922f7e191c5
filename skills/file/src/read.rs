//! From a file on disk to its text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The largest `SKILL.md`, or bundled Markdown file that is searched for references.
pub const MAX_FILE_BYTES: u64 = 1 << 20;

/// Why a file gave no text.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// It could not be opened or read.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// It is a folder, a pipe or a device.
    #[error("it is not a regular file")]
    NotAFile,
    /// It has this many bytes, which is too many.
    #[error("it has {0} bytes, over the limit of 1 MiB")]
    TooLarge(u64),
    /// It is in another encoding.
    #[error("it is not UTF-8 text (UTF-16 or a legacy encoding?); save it as UTF-8")]
    NotUtf8,
    /// It is UTF-16 without a byte order mark, or no text at all.
    #[error("it has NUL bytes (UTF-16, or not text?); save it as UTF-8")]
    HasNul,
}

/// Reads a skill file as UTF-8, without a byte order mark.
pub fn read(path: &Path) -> Result<String, ReadError> {
    let metadata = path.metadata()?;
    let size = metadata.len();
    if !metadata.is_file() {
        return Err(ReadError::NotAFile);
    }
    if size > MAX_FILE_BYTES {
        return Err(ReadError::TooLarge(size));
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    File::open(path)?.take(size).read_to_end(&mut bytes)?;
    let mut text = String::from_utf8(bytes).map_err(|_| ReadError::NotUtf8)?;
    if text.contains('\0') {
        return Err(ReadError::HasNul);
    }
    let mark_bytes = text.len() - text.trim_start_matches('\u{feff}').len();
    text.drain(..mark_bytes);
    // Old Mac editors end lines with a carriage return alone.
    if !text.contains('\n') {
        text = text.replace('\r', "\n");
    }
    Ok(text)
}
