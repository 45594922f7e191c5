//! What a small stdio plugin costs to build and to ship, against the same tools on rmcp.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use crate::process::{in_benches, output};
use crate::table::Unit::{Bytes, Count, Seconds};
use crate::table::{compare, single};

const TICKS_A_SECOND: f64 = 100.0;

struct Build {
    cpu_seconds: f64,
    binary_bytes: f64,
}

pub(crate) fn run() {
    let ours = clean_build("ours");
    let peer = clean_build("peer");
    let times = [ours.cpu_seconds, peer.cpu_seconds];
    compare("Clean release build, CPU time", Seconds, times, Some(2.0));
    let sizes = [ours.binary_bytes, peer.binary_bytes];
    compare("Binary size, stripped", Bytes, sizes, Some(2.0));

    let counts = ["bench-ours", "bench-peer"].map(|package| crates(".", package));
    compare("Third-party crates", Count, counts, None);
    let measure = "Third-party crates of a plugin without a server";
    single(measure, Count, crates("..", "wordcount"), Some(50.0));
}

fn cargo(folder: &str, arguments: &str) -> Command {
    let mut command = Command::new("cargo");
    // A build through a compiler cache would not be a clean one.
    command
        .args(arguments.split(' '))
        .current_dir(in_benches(folder))
        .env("RUSTC_WRAPPER", "");
    command
}

fn clean_build(side: &str) -> Build {
    let target = tempfile::TempDir::new().unwrap();
    let before = children_cpu_seconds();
    let arguments = format!("build --release -p bench-{side} --bin {side}-plugin --target-dir");
    output(cargo(".", &arguments).arg(target.path()));
    let binary = target.path().join(format!("release/{side}-plugin"));
    Build {
        cpu_seconds: children_cpu_seconds() - before,
        binary_bytes: fs::metadata(binary).unwrap().len() as f64,
    }
}

/// The fields `cutime` and `cstime`.
fn children_cpu_seconds() -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let fields: Vec<_> = stat.split(' ').collect();
    let user_ticks: f64 = fields[15].parse().unwrap();
    let system_ticks: f64 = fields[16].parse().unwrap();
    (user_ticks + system_ticks) / TICKS_A_SECOND
}

/// How many third-party crates a package needs.
fn crates(folder: &str, package: &str) -> f64 {
    let arguments = format!("tree -p {package} -e normal,build --prefix none");
    let tree = output(&mut cargo(folder, &arguments));
    // Our own crates are shown with a path, and a crate that was shown before with `(*)`.
    let third_party: BTreeSet<_> = tree
        .lines()
        .filter(|line| !line.contains(" (/"))
        .map(|line| line.trim_end_matches(" (*)"))
        .collect();
    third_party.len() as f64
}
