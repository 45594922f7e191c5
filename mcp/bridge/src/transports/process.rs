//! A server's process, from its start until all that it started is gone.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, Command};
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};
use toolbind_registry::text::quoted;
use toolbind_registry::{Signal, lock};

use super::group::{GRACE, Group};
use super::log::Log;
use super::pipes::{Input, Output};
use crate::spec::Program;

/// Dropping it ends the process, soon after.
pub(crate) struct Process {
    shared: Arc<Shared>,
    runtime: Handle,
}

/// What the process's owner and its supervising task share.
struct Shared {
    log: Arc<Mutex<Log>>,
    /// Set only if it ended by itself.
    status: OnceLock<ExitStatus>,
    stopping: Signal,
    /// Raised when the process and its group are gone, and its last words are in the log.
    gone: Signal,
}

impl Process {
    pub(crate) fn spawn(
        program: &Program,
        log: Arc<Mutex<Log>>,
    ) -> Result<(Self, Arc<Input>, Output), String> {
        let mut command = command(program)?;
        let group = Group::around(&mut command)
            .map_err(|error| format!("cannot run `/bin/sh`: {error}"))?;
        let name = quoted(&program.command);
        let mut child = command.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                format!("{name} was not found; install it, or correct `command`")
            }
            _ => format!("{name}: {error}"),
        })?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err("it has no pipes".into());
        };
        let shared = Arc::new(Shared {
            log,
            status: OnceLock::new(),
            stopping: Signal::default(),
            gone: Signal::default(),
        });
        let input = Arc::<Input>::default();
        let output = Output::new(stdout, shared.gone.clone());
        tokio::spawn(write(input.clone(), stdin, shared.stopping.clone()));
        tokio::spawn(supervise(child, group, stderr, shared.clone()));
        let runtime = Handle::current();
        Ok((Self { shared, runtime }, input, output))
    }

    pub(crate) fn has_exited(&self) -> bool {
        self.status().is_some()
    }

    pub(crate) async fn has_exited_within(&self, limit: Duration) -> bool {
        self.wait_until_gone(limit).await;
        self.has_exited()
    }

    /// How it ended, if it did so by itself.
    pub(crate) fn status(&self) -> Option<ExitStatus> {
        self.shared.status.get().copied()
    }

    pub(crate) fn begin_stop(&self) {
        self.shared.stopping.raise();
    }

    pub(crate) async fn stop(&self) {
        self.begin_stop();
        // Ending it takes three graces at most.
        self.wait_until_gone(4 * GRACE).await;
    }

    async fn wait_until_gone(&self, limit: Duration) {
        // The caller's executor need not be tokio, so the timer is made on ours.
        let waiting = {
            let _runtime = self.runtime.enter();
            timeout(limit, self.shared.gone.raised())
        };
        let _ = waiting.await;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.shared.stopping.raise();
    }
}

pub(super) fn command(program: &Program) -> Result<Command, String> {
    if let Some(folder) = &program.data_folder {
        toolbind_files::create_folder(folder)
            .map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
    }
    #[cfg(unix)]
    let mut command = Command::new(&program.command);
    // Windows finds `npx.cmd` only through PATHEXT.
    #[cfg(not(unix))]
    let mut command =
        Command::new(which::which(&program.command).unwrap_or(program.command.clone().into()));
    for name in &program.withheld {
        command.env_remove(name);
    }
    command
        .args(&program.args)
        .env_remove("TOOLBIND_TOKEN")
        .env_remove("TOOLBIND_SIGNING_KEY")
        .envs(&program.paths)
        .envs(&program.env)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    if let Some(cwd) = &program.cwd {
        // Otherwise a missing folder would be reported as a missing program.
        cwd.read_dir()
            .map_err(|error| format!("its `cwd` {}: {error}", cwd.display()))?;
        command.current_dir(cwd);
    }
    Ok(command)
}

/// Closes the input when the process is to stop, after what can still be written at once.
async fn write(input: Arc<Input>, stdin: ChildStdin, stopping: Signal) {
    tokio::select! {
        biased;
        () = input.write_to(stdin) => {}
        () = stopping.raised() => {}
    }
    // One that takes no more input is about to exit, or else is of no use.
    sleep(GRACE).await;
    stopping.raise();
}

/// Waits until the process exits or is to stop. Then it ends the whole group.
async fn supervise(mut child: Child, group: Group, stderr: ChildStderr, shared: Arc<Shared>) {
    let logging = tokio::spawn(copy_to_log(stderr, shared.log.clone()));
    if let Some(Ok(status)) = shared.stopping.unless_raised(child.wait()).await {
        shared.status.get_or_init(|| status);
    }
    shared.stopping.raise();
    let _ = timeout(GRACE, child.wait()).await;
    group.end(&mut child).await;
    let _ = timeout(GRACE, logging).await;
    shared.gone.raise();
}

async fn copy_to_log(mut stderr: ChildStderr, log: Arc<Mutex<Log>>) {
    let mut chunk = vec![0; 16 << 10];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        lock(&log).write(&chunk[..length]);
    }
}
