//! The states that were used, so that one approval does not run a call twice.
//!
//! A state names the ledger that will record its use, and no other ledger
//! takes it. So replicas that do not share a folder refuse each other's
//! states, and cannot each accept one.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use toolbind_files::FileError;
use toolbind_registry::lock;
use toolbind_wire::RpcError;

use super::state::ANSWER_TIME;
use crate::signer::random_id;
use crate::warn::warn;

/// How many states one process takes within [`ANSWER_TIME`].
const MAX_SPENT: usize = 100_000;
/// Longer than a state lives, since the replicas' clocks differ.
const FILE_LIFETIME: Duration = Duration::from_secs(2 * ANSWER_TIME.as_secs());
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// Holds the name of a folder's ledger.
const NAME_FILE: &str = "ledger";
const SPENT_EXTENSION: &str = "spent";

pub(super) struct SpentStates {
    /// Where replicas record theirs, if there can be any.
    folder: Option<PathBuf>,
    /// The name of the ledger in this process's memory.
    own_name: OnceLock<String>,
    recent: Mutex<Recent>,
}

#[derive(Default)]
struct Recent {
    names: HashSet<String>,
    oldest_first: VecDeque<(Instant, String)>,
    last_sweep: Option<Instant>,
}

impl SpentStates {
    pub(super) fn new(folder: Option<PathBuf>) -> Self {
        Self {
            folder,
            own_name: OnceLock::new(),
            recent: Mutex::default(),
        }
    }

    /// The ledger for a new state.
    pub(super) fn ledger(&self) -> String {
        let failure = match self.folder.as_deref().map(name_of_ledger) {
            Some(Ok(name)) => return name,
            Some(Err(error)) => Some(error),
            None => None,
        };
        let name = self.own_name.get_or_init(|| {
            if let Some(error) = failure {
                warn(format!(
                    "{error}; so only this process takes the answers to its questions"
                ));
            }
            random_id()
        });
        name.clone()
    }

    /// Fails unless this is the state's first use.
    pub(super) fn spend(&self, ledger: &str, state: &str) -> Result<(), RpcError> {
        if self.own_name.get().is_some_and(|name| name == ledger) {
            return lock(&self.recent).add(state);
        }
        let is_ours = |folder: &&Path| {
            fs::read_to_string(folder.join(NAME_FILE)).is_ok_and(|name| name == ledger)
        };
        let Some(folder) = self.folder.as_deref().filter(is_ours) else {
            return Err(RpcError::invalid_params(
                "`requestState` is from a process that shares no folder with this one, \
                 so it may be used already; call again without it",
            ));
        };
        let mut recent = lock(&self.recent);
        recent.add(state)?;
        if recent
            .last_sweep
            .is_none_or(|it| it.elapsed() > SWEEP_INTERVAL)
        {
            recent.last_sweep = Some(Instant::now());
            sweep(folder);
        }
        drop(recent);
        // Of all who try to make one file, the system lets only the first succeed.
        match File::create_new(folder.join(state).with_extension(SPENT_EXTENSION)) {
            Ok(_) => Ok(()),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(used_already()),
            Err(error) => {
                warn(format!("cannot write in {}: {error}", folder.display()));
                Err(RpcError::internal(
                    "the answer could not be recorded, so the call did not run",
                ))
            }
        }
    }
}

impl Recent {
    fn add(&mut self, state: &str) -> Result<(), RpcError> {
        let has_expired = |(at, _): &mut (Instant, String)| at.elapsed() > ANSWER_TIME;
        while let Some((_, expired)) = self.oldest_first.pop_front_if(has_expired) {
            self.names.remove(&expired);
        }
        // To forget one that is still valid would let it run again.
        if self.names.len() >= MAX_SPENT {
            return Err(RpcError::internal(
                "too many answers have come in; try again later",
            ));
        }
        if !self.names.insert(state.into()) {
            return Err(used_already());
        }
        self.oldest_first.push_back((Instant::now(), state.into()));
        Ok(())
    }
}

fn used_already() -> RpcError {
    RpcError::invalid_params("`requestState` was used already; call again without it")
}

/// It is read each time, so that emptying the folder voids the open states.
fn name_of_ledger(folder: &Path) -> Result<String, FileError> {
    toolbind_files::read_or_create(&folder.join(NAME_FILE), random_id)
}

fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        let modified = entry.metadata().and_then(|metadata| metadata.modified());
        let is_old = modified.is_ok_and(|it| it.elapsed().is_ok_and(|age| age > FILE_LIFETIME));
        if is_old && path.extension().is_some_and(|it| it == SPENT_EXTENSION) {
            // Another replica may be sweeping too.
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_flood_of_answers_makes_no_earlier_state_good_again() {
        let spent = SpentStates::new(None);
        let ledger = spent.ledger();
        let taken = (0..MAX_SPENT + 5).filter(|it| spent.spend(&ledger, &it.to_string()).is_ok());
        assert_eq!(taken.count(), MAX_SPENT);
        assert!(spent.spend(&ledger, "0").is_err());
    }

    #[test]
    fn only_the_records_of_expired_states_are_swept() {
        let folder = tempfile::tempdir().unwrap();
        let replica = || SpentStates::new(Some(folder.path().into()));
        let ledger = replica().ledger();
        for state in ["old", "young"] {
            assert!(replica().spend(&ledger, state).is_ok());
        }
        for name in ["old.spent", NAME_FILE] {
            let file = File::options().write(true).open(folder.path().join(name));
            let long_ago = SystemTime::now() - 2 * FILE_LIFETIME;
            file.unwrap().set_modified(long_ago).unwrap();
        }
        assert!(replica().spend(&ledger, "young").is_err());
        assert!(!folder.path().join("old.spent").exists());
        assert_eq!(replica().ledger(), ledger);
    }
}
