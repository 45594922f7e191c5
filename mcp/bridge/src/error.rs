//! What can go wrong with an outside server.

use std::error::Error;
use std::fmt;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use toolbind_registry::text::{did_you_mean, quoted};
use toolbind_registry::{Code, Context, Diagnostic, FailureKind, ToolError};

/// Why a [`Bridge`](crate::Bridge) could not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BridgeError {
    /// It has no server of that name.
    #[error("no outside server is called {}{}", quoted(.name), did_you_mean(.nearest))]
    UnknownServer {
        /// The name as it was given.
        name: String,
        /// The names that come nearest.
        nearest: Vec<String>,
    },
    /// The server could not be started.
    #[error("{source:#}")]
    Start {
        /// The config that has the server.
        file: PathBuf,
        /// The cause.
        source: ServerError,
    },
    /// The server lacks that, or its entry, a rule or its lock keeps it back.
    #[error("the server {} does not offer {what}", quoted(.server))]
    NotOffered {
        /// The server's name.
        server: String,
        /// What was asked for.
        what: String,
    },
    /// A request failed, as this text tells with all secrets taken out.
    #[error("{0}")]
    Request(String),
    /// Signing in failed.
    #[error("cannot sign in to {}: {source}", quoted(.server))]
    Login {
        /// The server's name.
        server: String,
        /// The cause.
        source: LoginError,
    },
}

impl From<BridgeError> for Diagnostic {
    fn from(error: BridgeError) -> Self {
        match &error {
            BridgeError::UnknownServer { .. } => Self::error(Code::UnknownServer, error),
            BridgeError::Start { file, .. } => {
                Self::error(Code::ServerFailed, &error).in_file(file)
            }
            BridgeError::NotOffered { .. } | BridgeError::Request(_) => {
                Self::error(Code::ServerFailed, error)
            }
            BridgeError::Login { .. } => Self::error(Code::Login, error),
        }
    }
}

/// Why a server could not be started. With `{:#}`, it also shows the end of
/// the server's log.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServerError {
    /// Its entry is wrong, or names a variable that is not set.
    #[error("the server {} cannot be used: {source}", quoted(.server))]
    Unusable {
        /// The server's name.
        server: String,
        /// The cause.
        source: Arc<dyn Error + Send + Sync>,
    },
    /// It was shut down, removed or replaced.
    #[error("the server {} was shut down", quoted(.server))]
    ShutDown {
        /// The server's name.
        server: String,
    },
    /// It was stopped while it started.
    #[error("the start of the server {} was interrupted", quoted(.server))]
    Interrupted {
        /// The server's name.
        server: String,
    },
    /// No async runtime could be made for it.
    #[error("{0}")]
    Runtime(#[source] Arc<io::Error>),
    /// It failed, as this text tells with all secrets taken out. The cause is
    /// not kept, since it would still hold them.
    #[error(transparent)]
    Failed(ServerFailure),
}

/// What went wrong with a server.
///
/// With `{:#}`, it also shows what is for the operator alone, such as the end
/// of the server's log. That may hold other callers' data.
#[derive(Clone, Debug)]
pub struct ServerFailure {
    pub(crate) message: String,
    pub(crate) for_operator: String,
}

impl ServerFailure {
    /// The error that this caller may see.
    pub(crate) fn for_caller(&self, kind: FailureKind, context: &Context) -> ToolError {
        if context.is_operators() {
            ToolError::new(kind, format!("{self:#}"))
        } else {
            ToolError::new(kind, self.to_string())
        }
    }
}

impl fmt::Display for ServerFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if f.alternate() {
            f.write_str(&self.for_operator)?;
        }
        Ok(())
    }
}

impl Error for ServerFailure {}

impl From<ServerError> for Diagnostic {
    fn from(error: ServerError) -> Self {
        Self::error(Code::ServerFailed, format!("{error:#}"))
    }
}

/// Why signing in failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoginError {
    /// The server's entry is wrong, or names a variable that is not set.
    #[error("{0}")]
    Unusable(#[source] Box<dyn Error + Send + Sync>),
    /// The server is a program.
    #[error("only an HTTP server has a login")]
    NotHttp,
    /// The entry has credentials of its own.
    #[error("its `Authorization` header would be sent in place of the token; remove it")]
    HasAuthorizationHeader,
    /// The user did not finish in time.
    #[error("the browser did not come back within 10 minutes")]
    TimedOut,
    /// The flow failed, as this text tells with all secrets taken out.
    #[error("{0}")]
    Failed(String),
}

impl From<LoginError> for Diagnostic {
    fn from(error: LoginError) -> Self {
        Self::error(Code::Login, error)
    }
}
