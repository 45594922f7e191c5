//! The client scenarios that the official conformance suite requires.

use std::path::PathBuf;

use serde_json::Value;

use toolbind_testbed::sandbox::{Ran, Sandbox};

/// The revision, the scenario, and why it fails.
const EXPECTED_FAILURES: &[(&str, &str, &str)] = &[];

/// One at a time, because a scenario that times a reconnection fails on a busy machine.
/// The suite's mocks listen on every interface and name outside hosts, so they get only loopback.
const SCRIPT: &str = r#"ip link set lo up; client=$1 revision=$2; shift 2
for scenario; do
    conformance client --command "$client" --scenario "$scenario" --spec-version "$revision" \
        -o "results/$scenario" > log 2>&1 || cat log > "results/$scenario/failed"
done"#;

fn find_checks(path: PathBuf) -> Option<Vec<Value>> {
    if path.ends_with("checks.json") {
        return serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    }
    path.read_dir()
        .ok()?
        .find_map(|entry| find_checks(entry.unwrap().path()))
}

fn passes_the_required_scenarios(revision: &str, count: usize) {
    let interop = PathBuf::from(std::env::var_os("TOOLBIND_INTEROP").expect("TOOLBIND_INTEROP"));
    let suite = interop.join("npm/node_modules/@modelcontextprotocol/conformance");
    let required =
        std::fs::read_to_string(suite.join(format!("requirements/{revision}.yaml"))).unwrap();
    let scenarios: Vec<_> = (required
        .lines()
        .skip_while(|line| *line != "client:")
        .skip(1))
    .take_while(|line| line.starts_with(' '))
    .filter_map(|line| line.trim().strip_prefix("- "))
    .collect();
    assert_eq!(scenarios.len(), count);

    let (client, sandbox) = (
        toolbind_testbed::example::build("conformance_client"),
        Sandbox::new(),
    );
    let path = format!(
        "{0}/node/bin:{0}/npm/node_modules/.bin:/usr/bin:/bin:/usr/sbin:/sbin",
        interop.display()
    );
    let mut command = sandbox.program("unshare");
    command
        .args(["-rn", "sh", "-ec", SCRIPT, "sh", &client, revision])
        .args(&scenarios);
    Ran::of(
        command
            .env_clear()
            .env("PATH", path)
            .env("HOME", sandbox.path("home")),
    )
    .ok();

    let surprises = scenarios.iter().filter_map(|scenario| {
        let results = sandbox.path(&format!("project/results/{scenario}"));
        let checks = find_checks(results.clone()).unwrap_or_default();
        let has = |status| checks.iter().any(|check| check["status"] == status);
        let log = std::fs::read_to_string(results.join("failed")).ok();
        // The suite also passes a scenario in which it never got to check anything.
        let passed = log.is_none() && has("SUCCESS") && !has("FAILURE") && !has("WARNING");
        let excuse = EXPECTED_FAILURES
            .iter()
            .find(|it| (it.0, it.1) == (revision, scenario));
        match (passed, excuse) {
            (false, None) => Some(format!("{scenario} failed:\n{}", log.unwrap_or_default())),
            (true, Some((.., reason))) => Some(format!("{scenario} passed, despite: {reason}")),
            _ => None,
        }
    });
    let surprises: Vec<_> = surprises.collect();
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
}

#[test]
#[ignore = "needs Linux, Node and the conformance suite"]
fn the_client_conforms_to_2025_11_25() {
    passes_the_required_scenarios("2025-11-25", 18);
}

#[test]
#[ignore = "needs Linux, Node and the conformance suite"]
fn the_client_conforms_to_2026_07_28() {
    passes_the_required_scenarios("2026-07-28", 32);
}
