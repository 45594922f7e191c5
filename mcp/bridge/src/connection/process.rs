//! A server's process, and everything that it starts.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tokio::io::{AsyncReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use toolbind_registry::Cancellation;
use toolbind_registry::text::{quoted, short_hash, underscored};

use super::log::Log;
use super::pipes::{MAX_UNREAD_BYTES, Pipes};
use super::probe::Probe;
use crate::config::Target;
use crate::lock;
use crate::secrets::Secrets;
use crate::upstream::Upstream;

/// How long a server gets after its input closes, and again after SIGTERM.
const GRACE: Duration = Duration::from_millis(700);

pub(super) struct Process {
    log: Arc<Mutex<Log>>,
    status: Arc<OnceLock<ExitStatus>>,
    stopping: Cancellation,
    /// Raised when the process and its group are gone, and its last words are in the log.
    gone: Cancellation,
    runtime: Handle,
}

impl Process {
    pub(super) fn spawn(
        upstream: &Upstream,
        target: &Target,
        secrets: &Secrets,
    ) -> Result<(Self, Pipes), String> {
        let Target::Process {
            command: program,
            args,
            env,
            cwd,
        } = target
        else {
            return Err("it is not a program".into());
        };
        let config = &upstream.config;
        for data in config
            .variables
            .iter()
            .filter(|(name, _)| name.ends_with("PLUGIN_DATA"))
        {
            std::fs::create_dir_all(data.1)
                .map_err(|error| format!("cannot make {}: {error}", data.1))?;
        }
        // Windows finds `npx.cmd` only through PATHEXT.
        #[cfg(not(unix))]
        let program = &which::which(program).map_or(program.clone(), |found| {
            found.to_string_lossy().into_owned()
        });
        let mut command = Command::new(program);
        command
            .args(args)
            .env_remove("TOOLBIND_TOKEN")
            .env_remove("TOOLBIND_SIGNING_KEY")
            .envs(env);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        if let Some(cwd) = cwd {
            cwd.read_dir()
                .map_err(|error| format!("its `cwd` {}: {error}", cwd.display()))?;
            command.current_dir(cwd);
        }
        let group = Group::around(&mut command)
            .map_err(|error| format!("cannot run `/bin/sh`: {error}"))?;
        let mut child = command.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                format!(
                    "{} was not found; install it, or correct `command`",
                    quoted(program)
                )
            }
            _ => format!("{}: {error}", quoted(program)),
        })?;
        let (Some(input), Some(output), Some(mut errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err("it has no pipes".into());
        };
        let file = format!(
            "logs/{:.64}-{}.log",
            underscored(&config.name),
            short_hash(&config.name)
        );
        let log = Arc::new(Mutex::new(Log::new(
            upstream.folders.data.join(file),
            secrets.clone(),
        )));
        let process = Self {
            log,
            status: Arc::default(),
            stopping: Cancellation::default(),
            gone: Cancellation::default(),
            runtime: Handle::current(),
        };
        let log = process.log.clone();
        let draining = tokio::spawn(async move {
            let mut chunk = vec![0; 16 << 10];
            while let Ok(length @ 1..) = errors.read(&mut chunk).await {
                lock(&log).write(&chunk[..length]);
            }
        });
        let input = Arc::new(tokio::sync::Mutex::new(Some(input)));
        let pipes = Pipes {
            input: input.clone(),
            room: Semaphore::new(MAX_UNREAD_BYTES).into(),
            output: BufReader::with_capacity(64 << 10, output),
            line: Vec::new(),
            log: process.log.clone(),
            gone: process.gone.clone(),
            probe: Probe::default(),
        };
        let (status, stopping, gone) = (
            process.status.clone(),
            process.stopping.clone(),
            process.gone.clone(),
        );
        tokio::spawn(async move {
            if let Some(Ok(exit)) = stopping.unless_cancelled(child.wait()).await {
                status.get_or_init(|| exit);
            }
            let hang_up = async {
                drop(input.lock().await.take());
                child.wait().await
            };
            let _ = timeout(GRACE, hang_up).await;
            group.end(&mut child).await;
            let _ = timeout(GRACE, draining).await;
            gone.cancel();
        });
        Ok((process, pipes))
    }

    pub(super) fn has_exited(&self) -> bool {
        self.status.get().is_some()
    }

    pub(super) async fn has_exited_within(&self, limit: Duration) -> bool {
        let waiting = {
            let _runtime = self.runtime.enter();
            timeout(limit, self.gone.cancelled())
        };
        let _ = waiting.await;
        self.has_exited()
    }

    /// The exit status, if there is one, and the end of stderr.
    pub(super) fn evidence(&self) -> String {
        self.status
            .get()
            .map(|status| format!(" ({status})"))
            .unwrap_or_default()
            + &lock(&self.log).tail()
    }

    pub(super) async fn stop(&self) {
        self.stopping.cancel();
        self.has_exited_within(4 * GRACE).await;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stopping.cancel();
    }
}

/// A process group, led by a shell that waits on a pipe from us. However this process ends,
/// even by SIGKILL, the pipe closes and the shell ends the group.
#[cfg(unix)]
struct Group(Child, rustix::process::Pid);

#[cfg(unix)]
impl Group {
    fn around(command: &mut Command) -> io::Result<Self> {
        let mut watcher = Command::new("/bin/sh");
        watcher
            .args([
                "-c",
                "trap '' TERM; read _; kill -s TERM 0; sleep 0.5; kill -s KILL 0",
            ])
            .process_group(0);
        let watcher = watcher
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let leader = watcher
            .id()
            .and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?))
            .ok_or(io::ErrorKind::NotFound)?;
        command.process_group(leader.as_raw_pid());
        Ok(Self(watcher, leader))
    }

    async fn end(mut self, server: &mut Child) {
        use rustix::process::{Signal, kill_process_group};

        // The leader is not reaped until the end, so its ID cannot have gone to another group.
        let _ = kill_process_group(self.1, Signal::TERM);
        let _ = timeout(GRACE, server.wait()).await;
        let _ = kill_process_group(self.1, Signal::KILL);
        let _ = server.kill().await;
        let _ = self.0.wait().await;
    }
}

#[cfg(not(unix))]
struct Group;

#[cfg(not(unix))]
impl Group {
    fn around(_: &mut Command) -> io::Result<Self> {
        Ok(Self)
    }

    async fn end(self, server: &mut Child) {
        if let Some(id) = server.id() {
            let _ = Command::new("taskkill")
                .args(["/T", "/F", "/PID", &id.to_string()])
                .output()
                .await;
        }
        let _ = server.kill().await;
    }
}
