//! A server's process and everything that it starts, so that all can be ended together.

use std::io;
use std::time::Duration;

use tokio::process::{Child, Command};

/// How long a server gets after its input closes, and again after SIGTERM.
pub(super) const GRACE: Duration = Duration::from_millis(700);

/// A process group, led by a shell that waits on a pipe from us. However this
/// process ends, even by SIGKILL, the pipe closes and the shell ends the group.
#[cfg(unix)]
pub(super) struct Group {
    leader: Child,
    id: rustix::process::Pid,
}

#[cfg(unix)]
impl Group {
    pub(super) fn around(command: &mut Command) -> io::Result<Self> {
        use std::process::Stdio;

        let leader = Command::new("/bin/sh")
            .args([
                "-c",
                "trap '' TERM; read _; kill -s TERM 0; sleep 0.5; kill -s KILL 0",
            ])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let raw_id = leader.id().and_then(|id| id.try_into().ok());
        let id = raw_id
            .and_then(rustix::process::Pid::from_raw)
            .ok_or(io::ErrorKind::NotFound)?;
        command.process_group(id.as_raw_pid());
        Ok(Self { leader, id })
    }

    pub(super) async fn end(mut self, server: &mut Child) {
        use rustix::process::{Signal, kill_process_group};

        // The leader is not reaped until the end, so its ID cannot have gone to another group.
        let _ = kill_process_group(self.id, Signal::TERM);
        let _ = tokio::time::timeout(GRACE, server.wait()).await;
        let _ = kill_process_group(self.id, Signal::KILL);
        let _ = server.kill().await;
        let _ = self.leader.wait().await;
    }
}

#[cfg(not(unix))]
pub(super) struct Group;

#[cfg(not(unix))]
impl Group {
    pub(super) fn around(_: &mut Command) -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) async fn end(self, server: &mut Child) {
        if let Some(id) = server.id() {
            let _ = Command::new("taskkill")
                .args(["/T", "/F", "/PID", &id.to_string()])
                .output()
                .await;
        }
        let _ = server.kill().await;
    }
}
