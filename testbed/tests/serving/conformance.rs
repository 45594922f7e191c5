use crate::process::{interop, isolated};

#[test]
#[ignore = "needs the official conformance suite"]
fn every_required_server_scenario_passes() {
    let suite = interop().join("npm/node_modules/@modelcontextprotocol/conformance");
    for (revision, count) in [("2025-11-25", 30), ("2026-07-28", 37)] {
        let requirements =
            std::fs::read_to_string(suite.join(format!("requirements/{revision}.yaml"))).unwrap();
        let section = requirements.split_once("\nserver:\n").unwrap().1.lines();
        let section = section.take_while(|line| !line.starts_with(char::is_alphabetic));
        let required: Vec<_> = section
            .filter_map(|line| line.strip_prefix("  - "))
            .collect();
        assert_eq!(required.len(), count);
        let script = format!(r#"conformance server --url "$URL" --requirements {revision}"#);
        let report = isolated(env!("CARGO_BIN_EXE_conformance"), &script);
        // These two are not required yet.
        let headers = [
            "http-header-validation",
            "http-custom-header-server-validation",
        ];
        for scenario in required
            .into_iter()
            .chain(headers.into_iter().filter(|_| revision == "2026-07-28"))
        {
            let passed = format!("✓ {scenario}: ");
            let line = report.lines().find(|line| line.starts_with(&passed));
            assert!(
                line.is_some_and(|line| !line.contains(": 0 passed")),
                "{scenario}:\n{report}"
            );
        }
    }
}
