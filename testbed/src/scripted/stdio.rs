//! The stdio transport, and the quirks that need a process of their own.

use std::io::Write;
use std::time::Duration;

use serde_json::Value;

use super::script::{Script, Sink, secret};

impl Script {
    pub(super) fn serve_stdio(&self) -> ! {
        self.start_up();
        let sink = Sink::new(|message| print(&message.to_string()));
        for line in std::io::stdin().lines().map_while(Result::ok) {
            self.handle_line(&line, &sink);
        }
        if self.has("stubborn") {
            loop {
                std::thread::park();
            }
        }
        std::process::exit(0)
    }

    fn start_up(&self) {
        self.note(&format!("start {}", std::process::id()));
        log(&format!("my key is {}", secret()));
        if self.has("flood") {
            log(&"x".repeat(3 << 20));
        }
        if self.has("broken") {
            log("no database");
            std::process::exit(3);
        }
        if self.has("cold") {
            std::thread::sleep(Duration::from_secs(11));
        }
        if self.has("gated") {
            while !self.beside_journal("go").exists() {
                std::thread::sleep(Duration::from_millis(10));
            }
        }
    }

    fn handle_line(&self, line: &str, sink: &Sink) {
        if self.has("noisy") {
            print("got a message\n{\"level\": \"info\"}\n42");
        }
        let message: Value = serde_json::from_str(line).unwrap();
        let params = &message["params"];
        if params["name"] == "crash" {
            self.note("crash");
            log("out of memory");
            std::process::exit(7);
        }
        if params["arguments"]["oversized"] == true {
            print(&" ".repeat(65 << 20));
        }
        if params["arguments"]["freeze"] == true {
            self.note("frozen");
            std::thread::sleep(Duration::MAX);
        }
        self.receive(&message, sink);
    }
}

/// Writes to the real stdout. The test harness would capture `println!`.
fn print(line: &str) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// Writes to the real stderr.
fn log(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}
