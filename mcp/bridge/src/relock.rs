//! `toolbind lock`: compares the running servers with the lock files, and records them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use toolbind_files::FileError;
use toolbind_registry::json::to_raw;
use toolbind_registry::text::{quoted, quoted_list};
use toolbind_registry::{Code, Diagnostic};

use crate::bridge::Bridge;
use crate::lock::{Live, LockFile, Record, Records, server_changes};
use crate::spec::LockSpec;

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

/// A server that has given its lists.
struct Listed {
    name: String,
    live: Live,
    lock_spec: LockSpec,
}

impl Listed {
    /// Today's record or, with `like`, as much of it as that one can speak for.
    fn record(&self, like: Option<&Record>) -> Record {
        self.live
            .record(&self.live.covered_by(like), &self.lock_spec)
    }

    /// What an older record did not hold is no drift. It shows when it is recorded.
    fn changes(&self, locked: Option<&Record>, mode: LockMode) -> Vec<String> {
        let record = self.record(locked);
        let rewritten = locked.map(|locked| self.live.rewritten(locked, &record));
        let mut changes = server_changes(&self.name, rewritten.as_ref(), &record);
        let Some(locked) = locked else {
            return changes;
        };
        let text = to_raw(locked);
        let shown = self.live.secrets.shown_in(text.get());
        let differs = locked.tools != record.tools || locked.others != record.others;
        if changes.is_empty() && differs && !shown.is_empty() {
            changes.push(format!(
                "the record of the server {} shows what must stay private: {}",
                quoted(&self.name),
                quoted_list(shown)
            ));
        }
        if mode == LockMode::Write && locked.others.is_none() {
            changes.extend(server_changes(
                &self.name,
                Some(&record),
                &self.record(None),
            ));
        }
        changes
    }
}

impl Bridge {
    /// Starts every server, and compares what it lists with its lock file.
    ///
    /// Gives each difference as a warning, and each server that failed as an
    /// error. The record of that one stays.
    #[doc(hidden)]
    pub async fn compare_with_locks(
        &self,
        scope: &LockScope,
        mode: LockMode,
    ) -> Result<Vec<Diagnostic>, FileError> {
        self.shared.is_locking.store(true, Relaxed);
        let mut found = self.connect_where(|_| true).await;
        self.shared.is_locking.store(false, Relaxed);
        let mut live_by_file: BTreeMap<PathBuf, Vec<Listed>> = scope
            .keys()
            .map(|file| (file.clone(), Vec::new()))
            .collect();
        for upstream in self.upstreams() {
            if let Some(lock_spec) = &upstream.spec.lock
                && let Some(listed) = upstream.listed()
            {
                // Its record would lose what was late.
                if listed.is_incomplete {
                    let name = quoted(&upstream.spec.name);
                    let message = format!(
                        "the server {name} did not give all its prompts and skills in time"
                    );
                    found.push(
                        Diagnostic::error(Code::ServerFailed, message).in_file(&upstream.spec.file),
                    );
                    continue;
                }
                let live = listed.live.clone();
                let listed = Listed {
                    name: upstream.spec.name.clone(),
                    live,
                    lock_spec: lock_spec.clone(),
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
            changes.extend(server.changes(locked.get(&server.name), mode));
        }
        if mode == LockMode::Check {
            return Ok(changes);
        }

        let records = live.iter().map(|it| (it.name.clone(), it.record(None)));
        let records: Records = records.collect();
        // A new order of keys is no change, and is recorded all the same.
        let is_rewritten = |(name, it)| to_raw(locked.get(name)).get() != to_raw(it).get();
        if !changes.is_empty() || records.iter().any(is_rewritten) {
            file.update(|lock| {
                lock.servers.retain(|name, _| !is_gone(name));
                lock.servers.extend(records.clone());
            })?;
        }
        for (name, record) in records {
            if let Ok(upstream) = self.upstream(&name) {
                upstream.set_locked(Some(record));
            }
        }
        Ok(changes)
    }
}
