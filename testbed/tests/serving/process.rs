//! Fixture servers as child processes.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use toolbind_testbed::stage::eventually_within;

pub(crate) const LAB: &str = env!("CARGO_BIN_EXE_lab");
/// Longer than the server's own limits of 30 seconds. Only a failing test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// Killed when dropped.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    pub(crate) fn start(program: &str, flags: &[&str]) -> Self {
        let child = Command::new(program)
            .args(flags)
            .env("XDG_DATA_HOME", env!("CARGO_TARGET_TMPDIR"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self(child)
    }

    /// The address that an HTTP fixture prints first.
    pub(crate) fn address(&mut self) -> String {
        let stdout = self.0.stdout.as_mut().unwrap();
        BufReader::new(stdout).lines().next().unwrap().unwrap()
    }

    pub(crate) fn close_input(&mut self) {
        self.0.stdin = None;
    }

    pub(crate) fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.0.id());
        let status = Command::new("sh").args(["-c", &kill]).status().unwrap();
        assert!(status.success());
    }

    /// Waits for the exit.
    pub(crate) fn exits_cleanly(&mut self) -> bool {
        let has_exited = || self.0.try_wait().unwrap().is_some();
        eventually_within(PATIENCE, "the server exits", has_exited);
        self.0.wait().unwrap().success()
    }

    /// Whether every thread waits for something, as the kernel sees it.
    #[cfg(target_os = "linux")]
    pub(crate) fn is_asleep(&self) -> bool {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.0.id())).unwrap();
        threads.flatten().all(|thread| {
            let status = std::fs::read_to_string(thread.path().join("stat"));
            status.is_ok_and(|status| status.contains(") S "))
        })
    }

    /// The most memory that the process has held. Zero where the system has no `/proc`.
    pub(crate) fn peak_mib(&self) -> usize {
        let Ok(status) = std::fs::read_to_string(format!("/proc/{}/status", self.0.id())) else {
            return 0;
        };
        let (_, rest) = status.split_once("VmHWM:").unwrap();
        let kib: usize = rest.split_whitespace().next().unwrap().parse().unwrap();
        kib / 1024
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
