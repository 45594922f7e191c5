//! Reads the lock files, before anything changes.

use std::collections::BTreeMap;
use std::path::Path;

use toolbind_files::FileError;
use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic};

use crate::lock::{LockFile, Record, Records};
use crate::spec::ServerSpec;

/// A server whose lock record has been read, so that adding it cannot fail.
#[derive(Debug)]
pub struct PreparedServer {
    pub(crate) spec: ServerSpec,
    pub(crate) locked: Locked,
}

/// What its lock file says of a server.
#[derive(Debug)]
pub(crate) enum Locked {
    NoFile,
    Unreadable,
    NoRecord,
    As(Record),
}

impl PreparedServer {
    /// Reads the servers' lock files, each only once. It changes nothing. It
    /// also gives the error of each file that cannot be read.
    pub fn all(specs: Vec<ServerSpec>) -> (Vec<Self>, Vec<FileError>) {
        let mut files = BTreeMap::new();
        let mut servers = Vec::new();
        for spec in specs {
            let mut locked = Locked::NoFile;
            if let Some(lock_spec) = &spec.lock {
                let path = &lock_spec.file;
                locked = match files.entry(path.clone()).or_insert_with(|| read(path)) {
                    Ok(Some(records)) => records
                        .remove(&spec.name)
                        .map_or(Locked::NoRecord, Locked::As),
                    Ok(None) => Locked::NoFile,
                    Err(_) => Locked::Unreadable,
                };
            }
            servers.push(Self { spec, locked });
        }
        (
            servers,
            files.into_values().filter_map(Result::err).collect(),
        )
    }

    /// A server that is held to no lock.
    pub fn unlocked(spec: ServerSpec) -> Self {
        let locked = Locked::NoFile;
        Self { spec, locked }
    }

    /// A warning, if the server escapes a lock that its neighbours are held to.
    pub fn missing_record(&self) -> Option<Diagnostic> {
        let Locked::NoRecord = self.locked else {
            return None;
        };
        let message = format!(
            "the lock has no record of the server {}, so no change to its tools is held back; \
             run `toolbind lock`",
            quoted(&self.spec.name)
        );
        let warning = Diagnostic::warning(Code::UnlockedServer, message);
        Some(warning.in_file(&self.spec.lock.as_ref()?.file))
    }

    /// If its lock file is gone or broken, holds it to the record that it had.
    /// Gives the error for a file that is gone.
    pub(crate) fn fall_back_on(
        &mut self,
        earlier: impl FnOnce() -> Option<Record>,
    ) -> Option<FileError> {
        let file = &self.spec.lock.as_ref()?.file;
        match self.locked {
            Locked::NoFile => {
                // The empty record only stood in for a file that could not be read.
                self.locked = Locked::As(earlier().filter(|it| *it != Record::default())?);
                Some(FileError::new(file, "use", "it is gone"))
            }
            Locked::Unreadable => {
                self.locked = earlier().map_or(Locked::NoFile, Locked::As);
                None
            }
            Locked::NoRecord | Locked::As(_) => None,
        }
    }
}

impl Locked {
    pub(crate) fn into_record(self) -> Option<Record> {
        match self {
            Self::NoFile | Self::NoRecord => None,
            // Against an empty record, every tool is held back.
            Self::Unreadable => Some(Record::default()),
            Self::As(record) => Some(record),
        }
    }
}

fn read(path: &Path) -> Result<Option<Records>, FileError> {
    let records = LockFile::at(path).load()?.servers;
    Ok(path.exists().then_some(records))
}
