//! Whatever the folder, the flags, the spelling and the order of edits, a denied tool never runs.

use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;
use toolbind::host::{Purpose, Sources};
use toolbind::{Builder, Host, Tool};
use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::seeded;
use toolbind_testbed::stage::call;

const NAMED: &str = "project/named.json";
const ROOT_CONFIG: &str = "project/.mcp.json";
const INNER_CONFIG: &str = "project/a/.mcp.json";
const FILES: [&str; 4] = [USER_CONFIG, NAMED, ROOT_CONFIG, INNER_CONFIG];

const RULES: [&str; 16] = [
    "s/wipe",
    "S/Wipe",
    " s / wipe ",
    "'s/wipe'",
    "MCP__S__WIPE",
    "mcp-tool:s/wipe",
    "Wipe",
    "S",
    "*",
    "s/W*",
    "Other/wipe",
    "s/wipe(force:True)",
    "s/wipe( Branch : 'MAIN' )",
    "s/wipe(force=true)",
    "s/wipe(force:true",
    "s/wipe(forse:true)",
];
/// `RULE` stands for the rule.
const HONOURED: [&str; 5] = [
    r#"{"permissions": {"deny": [RULE]}}"#,
    r#"{"permissions": {"Deny": [RULE], "allow": ["s/wipe"]}}"#,
    "\u{feff}// Mine.\r\n{\"permissions\": {\"deny\": [RULE,],},}",
    r#"{"theme": "dark", "excludeTools": [RULE]}"#,
    r#"{"tools": {"exclude": [RULE]}}"#,
];
const REFUSED: [&str; 9] = [
    r#"{"permisions": {"deny": [RULE]}}"#,
    r#"{"Permissions": {"deny": [RULE]}}"#,
    r#"{"deny": [RULE]}"#,
    r#"{"rules": {"deny": [RULE]}}"#,
    r#"{"permissions": {"denny": [RULE]}}"#,
    r#"{"permissions": {RULE: "deny"}}"#,
    r#"{"mcpServers": {"permissions": {"deny": [RULE]}}}"#,
    r#"{"permissions": {"deny": [RULE]}, "permissions": {}}"#,
    r#"{"permissions": {"deny": [RULE"#,
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Says {
    Nothing,
    Deny,
    Unreadable,
}

fn texts() -> impl Strategy<Value = (Says, String)> {
    let with_rule = |says, forms: &'static [&str]| {
        let parts = (select(forms), select(&RULES[..]));
        parts.prop_map(move |(form, rule)| (says, form.replace("RULE", &json!(rule).to_string())))
    };
    let allowing = json!({"permissions": {"allow": ["s/wipe"]}}).to_string();
    prop_oneof![
        3 => Just((Says::Nothing, allowing)),
        2 => with_rule(Says::Deny, &HONOURED),
        1 => with_rule(Says::Unreadable, &REFUSED),
    ]
}

fn plugins() -> Builder {
    let properties = json!({"force": {"type": "boolean"}, "branch": {"type": "string"}});
    let wipe = Tool::from_fn("s", "wipe", json!({"properties": properties}), |_, _| {
        Ok("wiped")
    });
    Builder::default().tools([wipe]).alias("other", "s")
}

async fn runs(host: &Host) -> bool {
    let result = call(host, "s/wipe", json!({"force": true, "branch": "main"})).await;
    result.text() == "wiped"
}

/// Edits the files under a host that follows them, and loads a new one after each edit.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn try_edits(
    sandbox: &Sandbox,
    sources: Sources,
    counts: impl Fn(&str) -> bool,
    edits: Vec<(usize, (Says, String))>,
) {
    let running = Arc::new(Host::load(plugins(), sources.clone()).unwrap());
    let watched = running.clone();
    tokio::spawn(async move { watched.watch(|_| {}).await });

    let mut files = [Says::Nothing; 4];
    let mut last_good = files;
    for (file, (says, text)) in edits {
        sandbox.write(FILES[file], text);
        if counts(FILES[file]) {
            files[file] = says;
        }
        if files[file] != Says::Unreadable {
            last_good[file] = files[file];
        }
        let should_run = !last_good.contains(&Says::Deny);
        let fresh = Host::load(plugins(), sources.clone());
        assert_eq!(fresh.is_err(), files.contains(&Says::Unreadable));
        if let Ok(fresh) = fresh {
            assert_eq!(runs(&fresh).await, should_run);
        }
        tokio::time::sleep(Duration::from_secs(2)).await;
        assert_eq!(runs(&running).await, should_run);
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_tool_runs_if_and_only_if_no_config_denies_it(
        folder in select(&["project", "project/a", "project/a/b/c", "project/z"][..]),
        named in select(&[None, Some(NAMED), Some(ROOT_CONFIG), Some(INNER_CONFIG)][..]),
        purpose in select(&[Purpose::Agent, Purpose::Serve, Purpose::Check][..]),
        edits in prop::collection::vec((0..FILES.len(), texts()), 1..8),
    ) {
        let sandbox = Sandbox::new();
        sandbox.write("project/.git/HEAD", "");
        sandbox.write(&format!("{folder}/file"), "");
        let mut sources = sandbox.sources();
        sources.project = sandbox.path(folder);
        sources.purpose = purpose;
        sources.configs.extend(named.map(|file| sandbox.write(file, "{}")));
        let counts = |file: &str| match file {
            _ if named == Some(file) => true,
            NAMED => false,
            INNER_CONFIG => folder.starts_with("project/a"),
            _ => true,
        };
        try_edits(&sandbox, sources, counts, edits);
    }
}
