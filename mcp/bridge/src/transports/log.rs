//! A server's stderr: a bounded file, and a tail for error messages.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use toolbind_files::{Folders, create_folder};
use toolbind_registry::text::{one_line, short_hash, underscored};

use crate::secrets::Secrets;

/// At this size the file becomes `.old`, and a new one starts.
const MAX_FILE_BYTES: u64 = 512 << 10;
const TAIL_BYTES: usize = 2000;
const TAIL_LINES: usize = 12;

pub(crate) struct Log {
    path: PathBuf,
    file: Option<File>,
    secrets: Secrets,
    /// Bytes that may be the start of a secret, or of a character.
    unsettled: Vec<u8>,
    tail: String,
}

impl Log {
    pub(crate) fn new(folders: &Folders, server: &str, secrets: Secrets) -> Self {
        let name = format!(
            "logs/{:.64}-{}.log",
            underscored(server),
            short_hash(server)
        );
        Self {
            path: folders.data.join(name),
            file: None,
            secrets,
            unsettled: Vec::new(),
            tail: String::new(),
        }
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) {
        self.unsettled.extend_from_slice(bytes);
        let mut length = self.secrets.settled_length(&self.unsettled);
        if let Some(last) = self.unsettled[..length].utf8_chunks().last() {
            length -= last.invalid().len();
        }
        let text = self
            .secrets
            .redact(&String::from_utf8_lossy(&self.unsettled[..length]));
        self.unsettled.drain(..length);

        self.tail.push_str(&text);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..self.tail.ceil_char_boundary(excess));
        // A log that cannot be written must not stop the server. Errors still get the tail.
        let _ = self.append(&text);
    }

    fn append(&mut self, text: &str) -> io::Result<()> {
        if let Some(file) = &self.file
            && file.metadata()?.len() >= MAX_FILE_BYTES
        {
            self.file = None;
            fs::rename(&self.path, self.path.with_added_extension("old"))?;
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                create_folder(&self.path.with_file_name(""))?;
                let mut options = File::options();
                #[cfg(unix)]
                std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
                self.file
                    .insert(options.create(true).append(true).open(&self.path)?)
            }
        };
        file.write_all(text.as_bytes())
    }

    /// The last lines, to append to an error. Empty if there are none.
    pub(crate) fn tail(&self) -> String {
        let lines: Vec<_> = self
            .tail
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(one_line)
            .collect();
        if lines.is_empty() {
            return String::new();
        }
        let last = &lines[lines.len().saturating_sub(TAIL_LINES)..];
        format!("\nthe end of {}:\n{}", self.path.display(), last.join("\n"))
    }
}
