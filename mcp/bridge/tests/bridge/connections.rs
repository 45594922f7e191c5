//! Starting, listing and calling servers that misbehave.

use std::sync::Arc;

use serde_json::json;
use tokio::task::JoinSet;
use toolbind::bridge::Status;
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::scripted::TOOLS;
use toolbind_testbed::stage::{assert_has, call, eventually, tools, with};

const QUIRKS: [&str; 10] = [
    "noisy",
    "flood",
    "fragile",
    "deaf",
    "paged",
    "empty-cursor",
    "same-cursor",
    "empty-last-cursor",
    "endless",
    "modern",
];

fn bytes_of_all_logs(sandbox: &Sandbox) -> u64 {
    let folder = sandbox.path("home/.local/share/toolbind/logs");
    let logs = folder.read_dir().unwrap().flatten();
    logs.map(|log| log.metadata().unwrap().len()).sum()
}

#[tokio::test(flavor = "multi_thread")]
async fn odd_servers_still_give_all_their_tools() {
    let sandbox = Sandbox::new();
    let mut servers = json!({});
    for quirk in QUIRKS {
        servers[quirk] = sandbox.script(quirk, quirk);
        servers[quirk]["connectTimeoutMs"] = 60_000.into();
    }
    // This server never answers the probe. Its limit is shorter than rmcp's own wait for that.
    servers["deaf"]["connectTimeoutMs"] = 9000.into();
    sandbox.configure(servers);
    let host = sandbox.host();
    assert_eq!(host.bridge().discover().await, []);

    for quirk in QUIRKS {
        assert_eq!(tools(&host, quirk), TOOLS, "{quirk}");
        let result = call(&host, &format!("{quirk}/echo"), json!({})).await;
        assert_eq!(result.text(), "echo {}");
        let starts = if quirk == "fragile" { 2 } else { 1 };
        assert_eq!(sandbox.starts(quirk), starts, "{quirk}");
    }
    let answers = sandbox.events("noisy", "answer");
    assert!(answers.is_empty(), "noise is never answered");
    let reports = host.bridge().list();
    let warnings: Vec<_> = reports.iter().flat_map(|it| &it.diagnostics).collect();
    assert_eq!(warnings.len(), 1);
    assert_has(&warnings[0].message, &["`endless`", "1000 pages"]);
    // That is half of what `flood` wrote.
    assert!(bytes_of_all_logs(&sandbox) < 3 << 19);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bad_definition_costs_only_itself() {
    let twin =
        |text| json!({"name": "twin", "description": text, "inputSchema": {"type": "object"}});
    let definitions = json!([
        7,
        {"description": "nameless"},
        {"name": "a.b"},
        twin("first"),
        twin("second"),
    ]);
    for generation in ["", "modern"] {
        let sandbox = Sandbox::new();
        sandbox.write("s.tools", &definitions);
        sandbox.configure(json!({"s": sandbox.script("s", generation)}));
        let host = sandbox.host();
        assert_eq!(call(&host, "s/a.b", json!({})).await.text(), "a.b {}");
        assert_eq!(tools(&host, "s").len(), TOOLS.len() + 2);
        let kept = host.registry().resolve("twin").unwrap();
        assert_eq!(kept.description(), "first");
        let reports = format!("{:?}", host.bridge().list());
        assert_has(&reports, &["without a name", "two tools called"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slow_or_broken_server_holds_up_no_other() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({
        "broken": sandbox.script("broken", "broken"),
        "late": with(sandbox.script("late", "gated"), json!({"connectTimeoutMs": 300})),
        "missing": {"command": "/no/such"},
        "slow": sandbox.script("slow", "gated modern"),
        "well": sandbox.script("well", "well"),
        "zed": sandbox.script("zed", "zed"),
    }));
    let host = sandbox.host();
    assert!(!call(&host, "mcp__well__echo", json!({})).await.is_error);
    assert_eq!(sandbox.starts("well"), 1);
    for other in ["broken", "slow", "zed"] {
        assert_eq!(sandbox.starts(other), 0, "{other}");
    }

    let status = |name: &str| {
        let mut reports = host.bridge().list().into_iter();
        reports.find(|it| it.name == name).unwrap().status
    };
    let bridge = host.bridge().clone();
    let discovery = tokio::spawn(async move { bridge.discover().await });
    eventually("the last server's tools", || {
        !tools(&host, "zed").is_empty()
    });
    eventually("the time limit", || {
        matches!(status("late"), Status::Failed(_))
    });
    assert_eq!(status("slow"), Status::Starting);

    sandbox.write("slow.go", "");
    let failures = discovery.await.unwrap();
    let [broken, late, missing] = &failures[..] else {
        panic!("{failures:?}");
    };
    assert_has(
        &broken.message,
        &["`broken`", "exit status: 3", "no database"],
    );
    assert_has(&late.message, &["`late`", "connectTimeoutMs"]);
    assert_has(&missing.message, &["`missing`", "/no/such"]);
    assert_eq!(tools(&host, "slow"), TOOLS);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_fails_calls_in_flight_and_the_next_call_reconnects() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "")}));
    let host = sandbox.host();
    host.bridge().connect("s").await.unwrap();
    let (waiting, crashing) = tokio::join!(
        call(&host, "hang", json!({})),
        call(&host, "crash", json!({}))
    );
    let expected = ["may have run", "exit status: 7", "out of memory"];
    assert_has(&waiting.text(), &expected);
    assert_has(&crashing.text(), &expected);
    assert!(matches!(host.bridge().list()[0].status, Status::Failed(_)));

    assert_eq!(call(&host, "echo", json!({})).await.text(), "echo {}");
    assert_eq!(sandbox.starts("s"), 2);
    assert_eq!(sandbox.events("s", "crash").len(), 1);

    host.bridge().shutdown().await;
    assert_has(&call(&host, "echo", json!({})).await.text(), &["shut down"]);
    assert_eq!(sandbox.starts("s"), 2);
    assert_eq!(sandbox.running("s"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_large_result_arrives_whole_and_an_oversized_one_fails_only_its_call() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "")}));
    let host = sandbox.host();
    let large = call(&host, "repeat", json!({"times": 1 << 20})).await;
    assert_eq!(large.text().len(), 3 << 20);
    let oversized = call(&host, "repeat", json!({"times": 1, "oversized": true})).await;
    assert_has(&oversized.text(), &["64 MiB"]);
    assert!(!call(&host, "echo", json!({})).await.is_error);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "writes 256 MiB"]
async fn a_server_that_stops_reading_is_replaced_before_its_input_fills_memory() {
    let sandbox = Sandbox::new();
    let entry = with(sandbox.script("s", ""), json!({"timeoutMs": 300_000}));
    sandbox.configure(json!({"s": entry}));
    let host = Arc::new(sandbox.host());
    let mut calls = JoinSet::new();
    let mut start_call = |arguments| {
        let host = host.clone();
        calls.spawn(async move { call(&host, "s/echo", arguments).await });
    };
    start_call(json!({"freeze": true}));
    sandbox.await_event("s", "frozen");
    for _ in 0..5 {
        start_call(json!({"text": "x".repeat(52 << 20)}));
    }

    let refusal = calls.join_next().await.unwrap().unwrap();
    assert_has(&refusal.text(), &["256 MiB of its input unread"]);
    assert!(!call(&host, "s/echo", json!({})).await.is_error);
    assert_eq!(sandbox.starts("s"), 2);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "the servers take longer to start than the probe waits"]
async fn a_cold_start_outlasts_the_probe_in_either_generation() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({
        "new": sandbox.script("new", "cold modern"),
        "old": sandbox.script("old", "cold"),
    }));
    let host = sandbox.host();
    assert_eq!(host.bridge().discover().await, []);
    assert_eq!(tools(&host, "new"), TOOLS);
    assert_eq!(tools(&host, "old"), TOOLS);
    assert_eq!(sandbox.starts("old"), 1);
}
