//! Builds the examples of `toolbind-cli`, which Cargo does not do for a single test.

use std::process::Command;

use serde_json::{Deserializer, Value};

/// The path of the built example.
pub fn build(name: &str) -> String {
    let output = Command::new(env!("CARGO"))
        .args(["build", "-p", "toolbind-cli", "--message-format=json"])
        .args(["--example", name])
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");

    let messages = Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let mut executable = None;
    for message in messages.flatten() {
        if message["target"]["name"] == name
            && let Some(path) = message["executable"].as_str()
        {
            executable = Some(path.to_owned());
        }
    }
    executable.unwrap()
}
