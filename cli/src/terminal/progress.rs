//! A status line while servers start.

use std::io::{self, IsTerminal, Write};
use std::pin::pin;
use std::time::{Duration, Instant};

use tokio::time::timeout;
use toolbind::Host;
use toolbind::bridge::Status;
use toolbind::text::{one_line, shortened};

const REFRESH: Duration = Duration::from_millis(200);
const MAX_STATUS_CHARS: usize = 78;

/// Runs `work`, and meanwhile shows which servers are starting.
pub(crate) async fn with_progress<T>(host: &Host, work: impl Future<Output = T>) -> T {
    let started = Instant::now();
    let mut work = pin!(work);
    let mut was_shown = false;
    loop {
        if let Ok(outcome) = timeout(REFRESH, &mut work).await {
            if was_shown {
                show_status("");
            }
            return outcome;
        }
        let names = starting_servers(host);
        if !names.is_empty() {
            let seconds = started.elapsed().as_secs();
            show_status(&format!("[{seconds} s] starting {}", names.join(", ")));
            was_shown = true;
        }
    }
}

fn starting_servers(host: &Host) -> Vec<String> {
    let servers = host.bridge().list().into_iter();
    let starting = servers.filter(|server| server.status == Status::Starting);
    starting.map(|server| server.name).collect()
}

/// Writes over the last status.
fn show_status(line: &str) {
    if io::stderr().is_terminal() {
        let line = shortened(&one_line(line), MAX_STATUS_CHARS);
        let _ = write!(io::stderr(), "\r\x1b[2K{line}");
    }
}
