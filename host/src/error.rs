//! What can keep a host from loading.

use std::io;
use std::path::PathBuf;

use toolbind_files::FileError;
use toolbind_registry::{Code, Diagnostic, RegistryError};

use crate::gateway::GatewayLoop;

/// Why a [`Host`](crate::Host) could not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HostError {
    /// A config, a lock or the approvals cannot be read, understood or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// A config that was named does not exist.
    #[error("there is no config file {}", .0.display())]
    MissingConfig(PathBuf),
    /// The project's lock file is a symbolic link.
    #[error("a project's lock file must not be a link; remove it")]
    LinkedLock(PathBuf),
    /// A write would follow a project's link out of the project.
    #[error(
        "{} is a link to {}, outside the project, so nothing is written there",
        .link.display(),
        .target.display()
    )]
    LinkOutOfProject {
        /// The link.
        link: PathBuf,
        /// Where it leads.
        target: PathBuf,
    },
    /// A config that is to be served leads back to itself.
    #[error(transparent)]
    Loop(#[from] GatewayLoop),
    /// The linked plugins make no registry.
    #[error(transparent)]
    Registry(#[from] RegistryError),
    /// The working folder is not known.
    #[error("cannot find the working folder: {0}")]
    NoWorkingFolder(#[source] io::Error),
    /// The home folder is not known.
    #[error("{0}")]
    NoHome(#[source] io::Error),
}

impl From<HostError> for Diagnostic {
    fn from(error: HostError) -> Self {
        match error {
            HostError::File(error) => error.into(),
            HostError::Registry(error) => error.into(),
            HostError::Loop(error) => error.into(),
            HostError::MissingConfig(_) | HostError::LinkOutOfProject { .. } => {
                Self::error(Code::BadFile, error)
            }
            HostError::LinkedLock(ref path) => Self::error(Code::BadFile, &error).in_file(path),
            HostError::NoWorkingFolder(_) => Self::error(Code::NoProject, error),
            HostError::NoHome(_) => Self::error(Code::NoHome, error),
        }
    }
}
