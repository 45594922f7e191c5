//! The server's state: its quirks, its journal and the requests that it has left open.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

/// A scripted server. The [module's page](crate::scripted) lists its quirks.
#[derive(Debug)]
pub struct Script {
    quirks: Vec<String>,
    journal: PathBuf,
    /// The latest open request for each purpose: `ask`, `hang` or `changes`.
    held: Mutex<HashMap<&'static str, Held>>,
}

/// A request that is not answered yet.
#[derive(Debug)]
pub(super) struct Held {
    /// Null for a stream that no JSON-RPC request opened.
    pub(super) id: Value,
    pub(super) sink: Sink,
}

/// Sends messages to the client. An HTTP response ends when the last clone of its sink is dropped.
#[derive(Clone)]
pub(super) struct Sink(Arc<dyn Fn(Value) + Send + Sync>);

impl Script {
    /// A server that does not run yet. `quirks` are separated by blanks.
    pub fn new(quirks: &str, journal: PathBuf) -> Self {
        Self {
            quirks: quirks.split(' ').map(Into::into).collect(),
            journal,
            held: Mutex::default(),
        }
    }

    pub(super) fn has(&self, quirk: &str) -> bool {
        self.quirks.iter().any(|it| it == quirk)
    }

    /// Adds a line to the journal, unless the test has ended and taken its folder along.
    pub(super) fn note(&self, line: &str) {
        if let Ok(mut file) = File::options()
            .create(true)
            .append(true)
            .open(&self.journal)
        {
            // One write, so that the lines of several processes do not mix.
            let _ = file.write_all(format!("{line}\n").as_bytes());
        }
    }

    pub(super) fn beside_journal(&self, extension: &str) -> PathBuf {
        self.journal.with_extension(extension)
    }

    /// Leaves a request open.
    pub(super) fn hold(&self, purpose: &'static str, id: &Value, sink: &Sink) {
        let request = Held {
            id: id.clone(),
            sink: sink.clone(),
        };
        self.held().insert(purpose, request);
        self.note(&format!("holding {purpose}"));
    }

    pub(super) fn held(&self) -> MutexGuard<'_, HashMap<&'static str, Held>> {
        self.held.lock().unwrap()
    }
}

impl Sink {
    pub(super) fn new(send: impl Fn(Value) + Send + Sync + 'static) -> Self {
        Self(Arc::new(send))
    }

    pub(super) fn answer(&self, id: &Value, result: Value) {
        self.send(json!({"jsonrpc": "2.0", "id": id, "result": result}));
    }

    pub(super) fn refuse(&self, id: &Value, why: &str) {
        let error = json!({"code": -32601, "message": why});
        self.send(json!({"jsonrpc": "2.0", "id": id, "error": error}));
    }

    pub(super) fn request(&self, id: Value, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
    }

    pub(super) fn notify(&self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    fn send(&self, message: Value) {
        (self.0)(message);
    }
}

impl fmt::Debug for Sink {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Sink")
    }
}

/// Whether this test program was started to be a stdio server.
pub(super) fn is_server_process() -> bool {
    std::env::var_os("QUIRKS").is_some()
}

/// The secret that the server leaks, or nothing.
pub(super) fn secret() -> String {
    std::env::var("KEY").unwrap_or_default()
}
