//! Reads the log, and goes on where it stopped.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use same_file::Handle;
use toolbind::host::Folders;

use super::entry::Entry;
use super::files::files;

pub(crate) struct Reader {
    current: PathBuf,
    /// The file that is being read. It stays open, so a rotation loses none of its lines.
    open: Option<BufReader<File>>,
    /// The start of a line whose end is not written yet.
    line: Vec<u8>,
}

impl Reader {
    pub(crate) fn new(folders: &Folders) -> io::Result<Self> {
        let [current, older] = files(folders);
        Ok(Self {
            current,
            open: open(&older)?,
            line: Vec::new(),
        })
    }

    /// The entries since the last time, oldest first.
    pub(crate) fn new_entries(&mut self) -> io::Result<Vec<Entry<'static>>> {
        let current = open(&self.current)?;
        let mut entries = self.rest_of_file()?;
        if current.is_some() && identity(&current)? != identity(&self.open)? {
            self.open = current;
            self.line.clear();
            entries.extend(self.rest_of_file()?);
        }
        Ok(entries)
    }

    fn rest_of_file(&mut self) -> io::Result<Vec<Entry<'static>>> {
        let mut entries = Vec::new();
        let Some(file) = &mut self.open else {
            return Ok(entries);
        };
        while file.read_until(b'\n', &mut self.line)? > 0 && self.line.ends_with(b"\n") {
            // A full disk can leave half a line.
            entries.extend(serde_json::from_slice(&self.line).ok());
            self.line.clear();
        }
        Ok(entries)
    }
}

fn open(path: &Path) -> io::Result<Option<BufReader<File>>> {
    match File::open(path) {
        Ok(file) => Ok(Some(BufReader::new(file))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(io::Error::other(format!(
            "cannot read {}: {error}",
            path.display()
        ))),
    }
}

fn identity(file: &Option<BufReader<File>>) -> io::Result<Option<Handle>> {
    let handle = file
        .as_ref()
        .map(|it| Handle::from_file(it.get_ref().try_clone()?));
    handle.transpose()
}
