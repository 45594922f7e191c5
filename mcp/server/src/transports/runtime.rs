//! What a transport needs to run as a program's main work.

use std::io;

use tokio::runtime::{Builder, Runtime};

use crate::limits::MAX_IN_FLIGHT;

/// A runtime with a thread for each sync tool that may be in flight.
pub(super) fn serving_runtime() -> io::Result<Runtime> {
    Builder::new_multi_thread()
        .enable_all()
        .max_blocking_threads(MAX_IN_FLIGHT as usize)
        .build()
}

/// Resolves on SIGTERM, or on Ctrl-C where there is no such signal. It must be
/// made inside a runtime.
pub(super) fn termination() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let mut signal = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut signal = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        signal.recv().await;
    })
}
