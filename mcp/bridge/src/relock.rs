//! `toolbind lock`: compares the running servers with the lock files, and records them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;
use toolbind_files::FileError;
use toolbind_registry::text::{quoted, quoted_list};
use toolbind_registry::{Code, Diagnostic};

use crate::bridge::Bridge;
use crate::lock::{LiveTools, LockFile, Record, server_changes};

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

/// A server that has listed its tools, and the record that they make.
struct Listed {
    name: String,
    tools: LiveTools,
    record: Record,
}

impl Listed {
    fn changes(&self, locked: Option<&Record>) -> Vec<String> {
        if locked == Some(&self.record) {
            return Vec::new();
        }
        let rewritten = locked.map(|locked| self.tools.rewritten(locked, &self.record.tools));
        let mut changes = server_changes(&self.name, rewritten.as_ref(), &self.record);
        if changes.is_empty() {
            let name = quoted(&self.name);
            let text = json!(locked).to_string();
            let shown = quoted_list(self.tools.secrets.shown_in(&text));
            changes.push(format!(
                "the record of the server {name} shows what must stay private: {shown}"
            ));
        }
        changes
    }
}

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
        let mut live_by_file: BTreeMap<PathBuf, Vec<Listed>> = scope
            .keys()
            .map(|file| (file.clone(), Vec::new()))
            .collect();
        for upstream in self.upstreams() {
            if let Some(lock_spec) = &upstream.spec.lock
                && let Some(tools) = upstream.live_tools()
            {
                let listed = Listed {
                    name: upstream.spec.name.clone(),
                    record: tools.record(lock_spec),
                    tools,
                };
                live_by_file
                    .entry(lock_spec.file.clone())
                    .or_default()
                    .push(listed);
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
        live: Vec<Listed>,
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
        for server in &live {
            changes.extend(server.changes(locked.get(&server.name)));
        }
        if mode == LockMode::Check {
            return Ok(changes);
        }

        if !changes.is_empty() {
            file.update(|lock| {
                lock.servers.retain(|name, _| !is_gone(name));
                for server in &live {
                    lock.servers
                        .insert(server.name.clone(), server.record.clone());
                }
            })?;
        }
        for server in live {
            if let Ok(upstream) = self.upstream(&server.name) {
                upstream.set_locked(Some(server.record));
            }
        }
        Ok(changes)
    }
}
