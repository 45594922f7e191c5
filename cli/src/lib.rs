//! The `toolbind` commands, over any plugins.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     toolbind_cli::main(toolbind::link![/* your plugin crates */])
//! }
//! ```

mod args;
mod call_log;
mod commands;
mod failure;
mod terminal;

use std::process::ExitCode;

use toolbind::Builder;

use crate::args::{Command, GlobalOptions};
use crate::failure::Failure;
use crate::terminal::report_failure;

/// Runs the command on the command line. `plugins` is a `link![…]` list, or a
/// `Registry::builder` with state.
///
/// The exit code is 0 for success, 1 for a failure and 2 for wrong usage.
pub fn main(plugins: impl Into<Builder>) -> ExitCode {
    let (command, global) = args::parse();
    run(command, global, plugins.into())
}

/// The same, for plugins that only show how toolbind works. No agent host gets them.
#[doc(hidden)]
pub fn main_with_samples(samples: impl Into<Builder>) -> ExitCode {
    let (command, global) = args::parse();
    let plugins = if command.is_for_agent_host() {
        Builder::default()
    } else {
        samples.into()
    };
    run(command, global, plugins)
}

fn run(command: Command, global: GlobalOptions, plugins: Builder) -> ExitCode {
    #[cfg(unix)]
    raise_limit_on_open_files();
    let Err(failure) = commands::run(command, global, plugins) else {
        return ExitCode::SUCCESS;
    };
    report_failure(&failure);
    match failure {
        Failure::ClosedPipe => ExitCode::SUCCESS,
        Failure::Usage(_) => ExitCode::from(2),
        Failure::Message(_) | Failure::Diagnostic(_) | Failure::Reported => ExitCode::FAILURE,
    }
}

/// Each server takes several, and many systems start a program with 256.
#[cfg(unix)]
fn raise_limit_on_open_files() {
    use rustix::process::{Resource, getrlimit, setrlimit};

    /// macOS refuses more.
    const WANTED: u64 = 10_240;
    let mut limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < WANTED) {
        limit.current = Some(limit.maximum.map_or(WANTED, |most| most.min(WANTED)));
        // If this fails, a server that cannot start says why.
        let _ = setrlimit(Resource::Nofile, limit);
    }
}
