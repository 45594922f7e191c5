//! While files are followed, one that is broken, emptied or gone keeps what it
//! last said. Edits to the others go on taking effect.

use std::path::Path;

use toolbind_files::FileError;
use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic};

use crate::config::{Config, Owner};
use crate::error::HostError;
use crate::trust;

/// Reads configs, with those of the last reading to fall back on.
#[derive(Default)]
pub(crate) struct Reader<'a> {
    /// `None` unless the files are followed.
    pub(crate) last_good: Option<Vec<&'a Config>>,
    pub(crate) broken_edits: Vec<Diagnostic>,
}

impl<'a> Reader<'a> {
    /// For a config that was named, and so should exist.
    pub(crate) fn read_named(&mut self, path: &Path) -> Result<Option<Config>, FileError> {
        if let Some(earlier) = self.earlier(path)
            && !path.exists()
        {
            self.report(path, "it is gone");
            return Ok(Some(earlier.clone()));
        }
        self.read(path, Owner::User)
    }

    pub(crate) fn read(&mut self, path: &Path, owner: Owner) -> Result<Option<Config>, FileError> {
        let outcome = trust::read_config(path, owner);
        if self.last_good.is_none() {
            return outcome;
        }
        Ok(match (outcome, self.earlier(path)) {
            (Err(error), earlier) => {
                self.broken_edits.push(broken_edit(error));
                earlier.cloned()
            }
            // A program that rewrites a file may leave it empty for long.
            (Ok(Some(config)), Some(earlier)) if config.is_blank && !earlier.is_blank => {
                self.report(
                    path,
                    "it is empty, as if half saved (write `{}` to mean that)",
                );
                Some(earlier.clone())
            }
            (Ok(Some(config)), Some(earlier)) => Some(self.with_working_entries(config, earlier)),
            // So may a `git stash` take it away. Its servers go, but not what it forbids.
            (Ok(None), Some(earlier)) if earlier.restricts() => {
                self.report(
                    path,
                    "it is gone (write `{}` there to lift its restrictions)",
                );
                Some(trust::only_restrictions(earlier.clone()))
            }
            (Ok(config), _) => config,
        })
    }

    /// While files are followed, an error is only reported, and gives `None`.
    pub(crate) fn tolerate<T>(
        &mut self,
        outcome: Result<T, impl Into<HostError>>,
    ) -> Result<Option<T>, HostError> {
        match outcome.map_err(Into::into) {
            Ok(value) => Ok(Some(value)),
            Err(error) if self.last_good.is_none() => Err(error),
            Err(error) => {
                self.broken_edits.push(error.into());
                Ok(None)
            }
        }
    }

    /// An entry that no longer says what to start stays as it was.
    fn with_working_entries(&mut self, mut config: Config, earlier: &Config) -> Config {
        for entry in &mut config.servers {
            if let Some(problem) = entry.lost_target()
                && let Some(working) = earlier.servers.iter().find(|it| it.name == entry.name)
                && working.recipe().is_some()
                && !entry.is_disabled
            {
                let why = format!("in the server {}, {problem}", quoted(&entry.name));
                self.report(&config.path, &why);
                *entry = working.clone();
            }
        }
        config
    }

    fn earlier(&self, path: &Path) -> Option<&'a Config> {
        let mut configs = self.last_good.iter().flatten().copied();
        configs.find(|config| config.path == path && config.section.is_none())
    }

    fn report(&mut self, path: &Path, why: &str) {
        let error = FileError::new(path, "use", why.to_owned());
        self.broken_edits.push(broken_edit(error));
    }
}

pub(crate) fn broken_edit(error: impl Into<Diagnostic>) -> Diagnostic {
    let mut diagnostic = error.into();
    diagnostic.code = Code::BrokenEdit;
    diagnostic.message += "; the last good settings stay in force";
    diagnostic
}
