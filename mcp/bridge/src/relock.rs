//! `toolbind lock`: compares the running servers with the lock files, and records them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toolbind_files::FileError;
use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic};

use crate::bridge::Bridge;
use crate::lock::{LockFile, Records, server_changes};

/// Whether lock files are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockMode {
    /// They are only compared.
    Check,
    /// The differences are recorded.
    Write,
}

/// For each lock file of a config, the names of all that config's servers,
/// running or not. A record under any other name is of a server that is gone.
pub type LockScope = BTreeMap<PathBuf, Vec<String>>;

impl Bridge {
    /// Starts every server, and compares its tools with its lock file.
    ///
    /// Gives each difference as a warning, and each server that failed as an
    /// error. The record of that one stays.
    #[doc(hidden)]
    pub async fn compare_with_locks(
        &self,
        scope: &LockScope,
        mode: LockMode,
    ) -> Result<Vec<Diagnostic>, FileError> {
        let mut found = self.connect_where(|_| true).await;
        let mut live_by_file: BTreeMap<PathBuf, Records> = scope
            .keys()
            .map(|file| (file.clone(), Records::new()))
            .collect();
        for upstream in self.upstreams() {
            if let Some((file, record)) = upstream.live_record() {
                live_by_file
                    .entry(file)
                    .or_default()
                    .insert(upstream.spec.name.clone(), record);
            }
        }
        for (file, live) in live_by_file {
            for change in self.compare_one_file(&file, live, scope, mode)? {
                found.push(Diagnostic::warning(Code::Drift, change).in_file(&file));
            }
        }
        Ok(found)
    }

    fn compare_one_file(
        &self,
        path: &Path,
        live: Records,
        scope: &LockScope,
        mode: LockMode,
    ) -> Result<Vec<String>, FileError> {
        let file = LockFile::at(path);
        let locked = file.load()?.servers;
        let is_gone = |name: &String| scope.get(path).is_some_and(|names| !names.contains(name));
        let mut changes = Vec::new();
        for name in locked.keys().filter(|name| is_gone(name)) {
            changes.push(format!("the server {} is gone", quoted(name)));
        }
        for (name, record) in &live {
            changes.extend(server_changes(name, locked.get(name), record));
        }
        if mode == LockMode::Check {
            return Ok(changes);
        }

        if !changes.is_empty() {
            file.update(|lock| {
                lock.servers.retain(|name, _| !is_gone(name));
                lock.servers.extend(live.clone());
            })?;
        }
        for (name, record) in live {
            if let Ok(upstream) = self.upstream(&name) {
                upstream.set_locked(record);
            }
        }
        Ok(changes)
    }
}
