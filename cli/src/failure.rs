//! Why a command ends early.

use std::fmt::Display;
use std::io;

use toolbind::Diagnostic;
use toolbind::bridge::BridgeError;
use toolbind::host::{FileError, HostError};

pub(crate) enum Failure {
    Message(String),
    /// It has a code, and may have a file.
    Diagnostic(Diagnostic),
    Usage(&'static str),
    /// The output has said it already.
    Reported,
    /// The reader has seen enough.
    ClosedPipe,
}

impl Failure {
    pub(crate) fn message(message: impl Display) -> Self {
        Self::Message(message.to_string())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Self::ClosedPipe
        } else {
            Self::message(error)
        }
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::Diagnostic(error.into())
    }
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        Self::Diagnostic(error.into())
    }
}

impl From<BridgeError> for Failure {
    fn from(error: BridgeError) -> Self {
        Self::Diagnostic(error.into())
    }
}
