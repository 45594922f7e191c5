//! Builds this crate's examples, which Cargo does not do for a single test.

use std::process::Command;

use serde_json::Value;

/// The path of the built example.
pub fn build(name: &str) -> String {
    let arguments = [
        "build",
        "-p",
        "toolbind-cli",
        "--message-format=json",
        "--example",
        name,
    ];
    let output = Command::new(env!("CARGO"))
        .args(arguments)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let built = messages
        .flatten()
        .filter(|message| message["target"]["name"] == name);
    built
        .filter_map(|message| message["executable"].as_str().map(Into::into))
        .last()
        .unwrap()
}
