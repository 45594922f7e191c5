//! Fixture servers as child processes, and the files by which a test paces their tools.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const LAB: &str = env!("CARGO_BIN_EXE_lab");
/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Killed when dropped.
pub struct Process(pub Child);

impl Process {
    pub fn start(program: &str, flags: &[&str]) -> Self {
        let mut command = Command::new(program);
        command
            .args(flags)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        Self(command.spawn().unwrap())
    }

    /// The address that an HTTP fixture prints first.
    pub fn address(&mut self) -> String {
        BufReader::new(self.0.stdout.as_mut().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap()
    }

    pub fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.0.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn exits_cleanly(&mut self) -> bool {
        until("the server exits", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().success()
    }

    /// Whether every thread waits for something, as the kernel sees it.
    #[cfg(target_os = "linux")]
    pub fn is_asleep(&self) -> bool {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.0.id())).unwrap();
        threads.flatten().all(|thread| {
            let status = std::fs::read_to_string(thread.path().join("stat"));
            status.is_ok_and(|status| status.contains(") S "))
        })
    }

    /// Zero where the system has no `/proc`.
    pub fn peak_mib(&self) -> usize {
        let Ok(status) = std::fs::read_to_string(format!("/proc/{}/status", self.0.id())) else {
            return 0;
        };
        let peak = status
            .split_whitespace()
            .skip_while(|word| *word != "VmHWM:")
            .nth(1);
        peak.unwrap().parse::<usize>().unwrap() >> 10
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Holds the tools `wait` and `block` until it is opened.
pub struct Gate(tempfile::TempDir);

impl Gate {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn arguments(&self) -> Value {
        json!({"gate": self.0.path().join("gate")})
    }

    pub fn open(&self) {
        std::fs::write(self.0.path().join("gate"), "").unwrap();
    }

    /// Waits until the tool has `entered` or `left`.
    pub fn until(&self, event: &str) {
        until(&format!("the tool has {event}"), || {
            self.0.path().join(format!("gate.{event}")).exists()
        });
    }
}

/// The folder that holds the outside programs.
pub fn interop() -> PathBuf {
    std::env::var_os("TOOLBIND_INTEROP")
        .expect("TOOLBIND_INTEROP names a folder")
        .into()
}

/// Runs a shell script that must succeed, with the outside programs and no network but loopback.
/// `$URL` is the endpoint of `server`, started with `--http`.
pub fn isolated(server: &str, script: &str) -> String {
    let (home, interop) = (tempfile::tempdir().unwrap(), interop());
    let tools = ["node/bin", "npm/node_modules/.bin", "py/bin"]
        .map(|bin| interop.join(bin).display().to_string());
    let script = format!(
        r#"ip link set lo up; mkfifo address; "$SERVER" --http > address 2> /dev/null & trap "kill $!" EXIT
        read -r address < address; URL="http://$address/mcp"; {script}"#
    );
    let output = Command::new("unshare")
        .args(["-rn", "sh", "-ec", &script])
        .env_clear()
        .env(
            "PATH",
            format!("{}:/usr/bin:/bin:/usr/sbin:/sbin", tools.join(":")),
        )
        .envs([
            ("HOME", home.path()),
            ("INTEROP", &interop),
            ("SERVER", server.as_ref()),
        ])
        .env(
            "SCRIPTS",
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/serving/scripts"),
        )
        .current_dir(&home)
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{text}");
    text
}
