//! The files by which a test paces the lab's tools.

use serde_json::{Value, json};
use toolbind_testbed::stage::eventually;

/// Holds the tools `wait` and `block` until it is opened.
pub(crate) struct Gate(tempfile::TempDir);

impl Gate {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// The arguments that make a tool wait at this gate.
    pub(crate) fn arguments(&self) -> Value {
        json!({"gate": self.0.path().join("gate")})
    }

    pub(crate) fn open(&self) {
        std::fs::write(self.0.path().join("gate"), "").unwrap();
    }

    /// Waits until the tool has `entered` or `left`.
    pub(crate) fn await_event(&self, event: &str) {
        let file = self.0.path().join(format!("gate.{event}"));
        eventually(&format!("the tool has {event}"), || file.exists());
    }
}
