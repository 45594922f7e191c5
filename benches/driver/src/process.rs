//! The programs under test, and what Linux says about them.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::{env, fs};

/// A path from the benchmark's own folder.
pub(crate) fn in_benches(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A binary that was built beside this one.
pub(crate) fn sibling(name: &str) -> PathBuf {
    env::current_exe().unwrap().with_file_name(name)
}

/// Runs a command that must succeed, and gives what it printed.
pub(crate) fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        panic!("{command:?}: {stderr}");
    }
    String::from_utf8(output.stdout).unwrap()
}

/// A field of `/proc/…/status`, such as `VmHWM`, in bytes.
pub(crate) fn memory(process: impl Display, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    let kib: f64 = line.split_whitespace().nth(1).unwrap().parse().unwrap();
    kib * 1024.0
}

/// Runs `work` with this process, and the children that it starts, confined to one core.
pub(crate) fn on_one_core<T>(work: impl FnOnce() -> T) -> T {
    let id = std::process::id().to_string();
    let taskset = |cores: &[&str]| output(Command::new("taskset").arg("-cp").args(cores).arg(&id));
    let current = taskset(&[]);
    let allowed = current.split_whitespace().last().unwrap();
    let first = allowed.split([',', '-']).next().unwrap();
    taskset(&[first]);
    let outcome = work();
    taskset(&[allowed]);
    outcome
}

/// A child that ends when this is dropped.
pub(crate) struct Running(pub(crate) Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
