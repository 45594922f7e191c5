//! The client scenarios that the official conformance suite requires.

use std::fs;
use std::path::Path;

use serde_json::Value;
use toolbind_testbed::example;
use toolbind_testbed::outside::interop;
use toolbind_testbed::sandbox::{Ran, Sandbox};

/// The revision, the scenario, and why it fails.
const EXPECTED_FAILURES: &[(&str, &str, &str)] = &[];

/// Runs one scenario at a time, because one that times a reconnection fails on a busy machine.
const SCRIPT: &str = r#"ip link set lo up; client=$1 revision=$2; shift 2
for scenario; do
    conformance client --command "$client" --scenario "$scenario" --spec-version "$revision" \
        -o "results/$scenario" > log 2>&1 || cat log > "results/$scenario/failed"
done"#;

/// The list under `client:` in the suite's requirements for a revision.
fn required_scenarios(revision: &str) -> Vec<String> {
    let suite = interop().join("npm/node_modules/@modelcontextprotocol/conformance");
    let yaml = fs::read_to_string(suite.join(format!("requirements/{revision}.yaml"))).unwrap();
    let after_key = yaml.lines().skip_while(|line| *line != "client:").skip(1);
    after_key
        .take_while(|line| line.starts_with(' '))
        .filter_map(|line| line.trim().strip_prefix("- "))
        .map(String::from)
        .collect()
}

/// Leaves a folder for each scenario in `project/results`.
fn run_scenarios(sandbox: &Sandbox, revision: &str, scenarios: &[String]) {
    let client = example::build("conformance_client");
    let path = format!(
        "{0}/node/bin:{0}/npm/node_modules/.bin:/usr/bin:/bin:/usr/sbin:/sbin",
        interop().display()
    );
    // The suite's mocks listen on every interface and name outside hosts. So they get a network
    // namespace that has only loopback.
    let mut command = sandbox.program("unshare");
    command
        .args(["-rn", "sh", "-ec", SCRIPT, "sh", &client, revision])
        .args(scenarios)
        .env_clear()
        .env("PATH", path)
        .env("HOME", sandbox.path("home"));
    Ran::of(&mut command).ok();
}

/// The content of the first `checks.json` at or under `path`.
fn find_checks(path: &Path) -> Option<Vec<Value>> {
    if path.ends_with("checks.json") {
        return serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    }
    let mut entries = path.read_dir().ok()?;
    entries.find_map(|entry| find_checks(&entry.unwrap().path()))
}

/// Says so if a scenario has failed though it should pass, or passed though it should fail.
fn surprise(sandbox: &Sandbox, revision: &str, scenario: &str) -> Option<String> {
    let results = sandbox.path(&format!("project/results/{scenario}"));
    let checks = find_checks(&results).unwrap_or_default();
    let has = |status| checks.iter().any(|check| check["status"] == status);
    let log = fs::read_to_string(results.join("failed")).ok();
    // The suite also passes a scenario in which it never got to check anything.
    let passed = log.is_none() && has("SUCCESS") && !has("FAILURE") && !has("WARNING");
    let excuse = EXPECTED_FAILURES
        .iter()
        .find(|(its_revision, name, _)| *its_revision == revision && *name == scenario);
    match excuse {
        None if !passed => Some(format!("{scenario} failed:\n{}", log.unwrap_or_default())),
        Some((_, _, reason)) if passed => Some(format!("{scenario} passed, despite: {reason}")),
        _ => None,
    }
}

fn passes_the_required_scenarios(revision: &str, count: usize) {
    let scenarios = required_scenarios(revision);
    assert_eq!(scenarios.len(), count);
    let sandbox = Sandbox::new();
    run_scenarios(&sandbox, revision, &scenarios);
    let surprises: Vec<_> = scenarios
        .iter()
        .filter_map(|scenario| surprise(&sandbox, revision, scenario))
        .collect();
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
