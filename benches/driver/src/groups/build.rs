//! What a small stdio plugin costs to build and to ship, against the same tools on rmcp.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use crate::process::{in_benches, output};
use crate::table::Unit::{Bytes, Count, Seconds};
use crate::table::{compare, single};

const TICKS_A_SECOND: f64 = 100.0;

pub fn run() {
    let [ours, peer] = ["ours", "peer"].map(clean_build);
    compare(
        "Clean release build, CPU time",
        Seconds,
        [ours.0, peer.0],
        Some(2.0),
    );
    compare("Binary size, stripped", Bytes, [ours.1, peer.1], Some(2.0));
    let counts = ["bench-ours", "bench-peer"].map(|package| crates(".", package));
    compare("Third-party crates", Count, counts, None);
    single(
        "Third-party crates of a plugin without a server",
        Count,
        crates("..", "wordcount"),
        Some(50.0),
    );
}

fn cargo(folder: &str, arguments: &str) -> Command {
    let mut command = Command::new("cargo");
    // A compiler cache would make the build no clean one.
    command
        .args(arguments.split(' '))
        .current_dir(in_benches(folder))
        .env("RUSTC_WRAPPER", "");
    command
}

/// CPU seconds and bytes.
fn clean_build(side: &str) -> (f64, f64) {
    let (target, before) = (tempfile::TempDir::new().unwrap(), children_cpu_seconds());
    let arguments = format!("build --release -p bench-{side} --bin {side}-plugin --target-dir");
    output(cargo(".", &arguments).arg(target.path()));
    let binary = target.path().join(format!("release/{side}-plugin"));
    (
        children_cpu_seconds() - before,
        fs::metadata(binary).unwrap().len() as f64,
    )
}

/// The fields `cutime` and `cstime`.
fn children_cpu_seconds() -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let ticks = stat
        .split(' ')
        .skip(15)
        .take(2)
        .map(|field| field.parse::<f64>().unwrap());
    ticks.sum::<f64>() / TICKS_A_SECOND
}

fn crates(folder: &str, package: &str) -> f64 {
    let tree = output(&mut cargo(
        folder,
        &format!("tree -p {package} -e normal,build --prefix none"),
    ));
    let outside = tree.lines().filter(|line| !line.contains(" (/"));
    outside
        .map(|line| line.trim_end_matches(" (*)"))
        .collect::<BTreeSet<_>>()
        .len() as f64
}
