//! The official conformance suite, run against the `conformance` fixture.

use toolbind_testbed::outside::interop;

use crate::isolated::isolated;
use crate::peer::{HANDSHAKE, STATELESS};

/// The list under `server:` in the suite's requirements for a revision.
fn required_scenarios(revision: &str) -> Vec<String> {
    let suite = interop().join("npm/node_modules/@modelcontextprotocol/conformance");
    let file = suite.join(format!("requirements/{revision}.yaml"));
    let requirements = std::fs::read_to_string(file).unwrap();
    let (_, rest) = requirements.split_once("\nserver:\n").unwrap();
    rest.lines()
        .take_while(|line| !line.starts_with(char::is_alphabetic))
        .filter_map(|line| line.strip_prefix("  - "))
        .map(Into::into)
        .collect()
}

#[test]
#[ignore = "needs the official conformance suite"]
fn every_required_server_scenario_passes() {
    for (revision, count) in [(HANDSHAKE, 30), (STATELESS, 37)] {
        let mut scenarios = required_scenarios(revision);
        assert_eq!(scenarios.len(), count);
        if revision == STATELESS {
            // These two are not required yet.
            scenarios.push("http-header-validation".into());
            scenarios.push("http-custom-header-server-validation".into());
        }
        let script = format!(r#"conformance server --url "$URL" --requirements {revision}"#);
        let report = isolated(env!("CARGO_BIN_EXE_conformance"), &script);
        for scenario in scenarios {
            let passed = format!("✓ {scenario}: ");
            let Some(line) = report.lines().find(|line| line.starts_with(&passed)) else {
                panic!("{scenario}:\n{report}");
            };
            assert!(!line.contains(": 0 passed"), "{scenario}:\n{report}");
        }
    }
}
