//! Tells whether files have changed, without reading them.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// File systems keep times this coarsely. A file that is younger could change
/// again, and keep its stamp.
const CLOCK_STEP: Duration = Duration::from_secs(2);

/// For each file, its stamp if it exists.
#[derive(Debug, PartialEq)]
pub(crate) struct Stamps(Vec<(PathBuf, Option<Stamp>)>);

#[derive(Debug, PartialEq)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
    /// A copy can keep the other two, but not these.
    #[cfg(unix)]
    inode_and_change: (u64, i64, i64),
}

impl Stamps {
    pub(crate) fn of(files: &[PathBuf]) -> Self {
        Self(files.iter().map(|it| (it.clone(), Stamp::of(it))).collect())
    }

    /// Whether any later change would show in the stamps.
    pub(crate) fn are_settled(&self) -> bool {
        let times = self.0.iter().filter_map(|(_, it)| it.as_ref()?.modified);
        let mut ages = times.filter_map(|time| time.elapsed().ok());
        ages.all(|age| age > CLOCK_STEP)
    }
}

impl Stamp {
    fn of(file: &std::path::Path) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;

        // A link that leads nowhere is not the same as no file.
        let metadata = file.metadata().or_else(|_| file.symlink_metadata()).ok()?;
        Some(Self {
            bytes: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode_and_change: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}
