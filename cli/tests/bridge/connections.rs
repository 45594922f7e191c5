//! Starting, listing and calling servers that misbehave.

use std::sync::Arc;

use serde_json::{Value, json};
use toolbind::bridge::Status;
use toolbind::{BoxFuture, Client, Context, Host, Question};

use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::scripted::TOOLS;
use toolbind_testbed::stage::{assert_has, call, eventually, tools, with};

#[tokio::test(flavor = "multi_thread")]
async fn odd_servers_still_give_all_their_tools() {
    let sandbox = Sandbox::new();
    let quirks = [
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
    // Below rmcp's own wait for an answer to the probe.
    let limit = |quirk| json!({"connectTimeoutMs": if quirk == "deaf" { 9000 } else { 60_000 }});
    sandbox.configure(
        quirks
            .iter()
            .map(|&it| (it, with(sandbox.script(it, it), limit(it))))
            .collect(),
    );
    let host = sandbox.host();
    assert_eq!(host.bridge().discover().await, []);
    for quirk in quirks {
        assert_eq!(tools(&host, quirk), TOOLS, "{quirk}");
        assert_eq!(
            call(&host, &format!("{quirk}/echo"), json!({}))
                .await
                .text(),
            "echo {}"
        );
        assert_eq!(
            sandbox.starts(quirk),
            1 + usize::from(quirk == "fragile"),
            "{quirk}"
        );
    }
    assert!(
        sandbox.events("noisy", "answer").is_empty(),
        "noise is never answered"
    );
    let warnings: Vec<_> = host
        .bridge()
        .list()
        .into_iter()
        .flat_map(|it| it.diagnostics)
        .collect();
    assert_eq!(warnings.len(), 1);
    assert_has(&warnings[0].message, &["`endless`", "1000 pages"]);
    let logs = sandbox
        .path("home/.local/share/toolbind/logs")
        .read_dir()
        .unwrap()
        .flatten();
    assert!(logs.map(|log| log.metadata().unwrap().len()).sum::<u64>() < 3 << 19);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bad_definition_costs_only_itself() {
    for generation in ["", "modern"] {
        let sandbox = Sandbox::new();
        let twin =
            |text| json!({"name": "twin", "description": text, "inputSchema": {"type": "object"}});
        sandbox.write(
            "s.tools",
            json!([7, {"description": "nameless"}, {"name": "a.b"}, twin("first"), twin("second")]),
        );
        sandbox.configure(json!({"s": sandbox.script("s", generation)}));
        let host = sandbox.host();
        assert_eq!(call(&host, "s/a.b", json!({})).await.text(), "a.b {}");
        assert_eq!(tools(&host, "s").len(), TOOLS.len() + 2);
        assert_eq!(
            host.registry().resolve("twin").unwrap().description(),
            "first"
        );
        assert_has(
            &format!("{:?}", host.bridge().list()),
            &["without a name", "two tools called"],
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slow_or_broken_server_holds_up_no_other() {
    let sandbox = Sandbox::new();
    let script = |name| sandbox.script(name, name);
    let late = with(
        sandbox.script("late", "gated"),
        json!({"connectTimeoutMs": 300}),
    );
    let slow = sandbox.script("slow", "gated modern");
    sandbox.configure(json!({"broken": script("broken"), "late": late, "missing": {"command": "/no/such"}, "slow": slow, "well": script("well"), "zed": script("zed")}));
    let host = sandbox.host();
    assert!(!call(&host, "mcp__well__echo", json!({})).await.is_error);
    assert_eq!(
        ["broken", "slow", "well", "zed"].map(|name| sandbox.starts(name)),
        [0, 0, 1, 0]
    );

    let bridge = host.bridge().clone();
    let discovery = tokio::spawn(async move { bridge.discover().await });
    eventually("the last server's tools", || {
        !tools(&host, "zed").is_empty()
    });
    eventually("the time limit", || {
        matches!(host.bridge().list()[1].status, Status::Failed(_))
    });
    assert_eq!(host.bridge().list()[3].status, Status::Starting);
    sandbox.write("slow.go", "");
    let failures = discovery.await.unwrap();
    assert_eq!(failures.len(), 3, "{failures:?}");
    assert_has(
        &failures[0].message,
        &["`broken`", "exit status: 3", "no database"],
    );
    assert_has(&failures[1].message, &["`late`", "connectTimeoutMs"]);
    assert_has(&failures[2].message, &["`missing`", "/no/such"]);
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
    for failure in [waiting, crashing] {
        assert_has(
            &failure.text(),
            &["may have run", "exit status: 7", "out of memory"],
        );
    }
    assert!(matches!(host.bridge().list()[0].status, Status::Failed(_)));
    assert_eq!(call(&host, "echo", json!({})).await.text(), "echo {}");
    assert_eq!(
        (sandbox.starts("s"), sandbox.events("s", "crash").len()),
        (2, 1)
    );
    host.bridge().shutdown().await;
    assert_has(&call(&host, "echo", json!({})).await.text(), &["shut down"]);
    assert_eq!((sandbox.starts("s"), sandbox.running("s")), (2, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn each_key_of_an_entry_takes_effect() {
    let sandbox = Sandbox::new();
    let entry = |name, keys| with(sandbox.script(name, ""), keys);
    sandbox.configure(json!({
        "picked": entry("picked", json!({"tools": {"include": ["e*", "look"], "exclude": ["env"], "pin": ["look"]}})),
        "trusted": entry("trusted", json!({"trustAnnotations": true, "cwd": sandbox.path("home")})),
        "strict": entry("strict", json!({"timeoutMs": "200", "connectTimeoutMs": "1.2e5"})),
        "short": entry("short", json!({"maxOutputChars": 3.0})),
        "off": entry("off", json!({"disabled": true})),
        "web": with(sandbox.http_script("web", ""), json!({"headers": {"X-Key": "${NO_SUCH:-open}"}})),
    }));
    let host = sandbox.host();
    assert_eq!(host.bridge().discover().await, []);
    assert_eq!(
        (sandbox.starts("off"), &*sandbox.events("web", "key")[0]),
        (0, "open")
    );
    assert_eq!(tools(&host, "picked"), ["echo", "look"]);
    let is_pinned = |tool| host.registry().resolve(tool).unwrap().is_pinned();
    assert_eq!(["picked/look", "picked/echo"].map(is_pinned), [true, false]);
    for (tool, asks) in [
        ("trusted/look", false),
        ("trusted/echo", true),
        ("picked/look", true),
    ] {
        assert_eq!(
            host.registry().call(tool, "{}").await.is_error,
            asks,
            "{tool}"
        );
    }
    assert_eq!(
        call(&host, "trusted/env", json!({})).await.text(),
        sandbox.path("home").to_str().unwrap()
    );
    assert_has(
        &call(&host, "strict/hang", json!({})).await.text(),
        &["timeoutMs"],
    );
    sandbox.await_event("strict", "notifications/cancelled");
    assert_has(
        &call(&host, "short/repeat", json!({"times": 10}))
            .await
            .text(),
        &["→→→\n[", "7 more"],
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tool_filter_never_fails_open_in_silence() {
    let sandbox = Sandbox::new();
    let entry = |name, keys| with(sandbox.script(name, ""), keys);
    sandbox.configure(json!({
        "empty": entry("empty", json!({"tools": ["*"], "includeTools": []})),
        "merged": entry("merged", json!({"tools": {"exclude": ["*e*", "ash"]}, "excludeTools": ["*a*"], "disabledTools": ["grow"]})),
        "typo": entry("typo", json!({"tools": {"excludes": ["crash"]}})),
    }));
    let host = sandbox.host();
    assert_has(
        &host.bridge().discover().await[0].message,
        &["`typo`", "not `excludes`"],
    );
    assert_eq!(
        [tools(&host, "empty"), tools(&host, "merged")],
        [vec![], vec!["look"]]
    );
    assert_has(
        &host.bridge().list()[1].diagnostics[0].message,
        &["no tool `ash` to exclude"],
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_large_result_arrives_whole_and_an_oversized_one_fails_only_its_call() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "")}));
    let host = sandbox.host();
    assert_eq!(
        call(&host, "repeat", json!({"times": 1 << 20}))
            .await
            .text()
            .len(),
        3 << 20
    );
    assert_has(
        &call(&host, "repeat", json!({"times": 1, "oversized": true}))
            .await
            .text(),
        &["64 MiB"],
    );
    assert!(!call(&host, "echo", json!({})).await.is_error);
}

#[tokio::test(flavor = "multi_thread")]
async fn reconnect_waits_for_confirmation_and_reload_follows_the_file() {
    let sandbox = Sandbox::new();
    let script = |name| sandbox.script(name, "");
    sandbox.configure(json!({"kept": script("kept"), "old": script("old")}));
    let host = sandbox.host();
    let list = || {
        Vec::from_iter(
            host.bridge()
                .list()
                .into_iter()
                .map(|it| (it.name, it.status, it.tools)),
        )
    };
    let connected = |name: &str| (name.to_owned(), Status::Connected, Some(TOOLS.len()));
    assert_eq!(list()[0], ("kept".into(), Status::Idle, None));
    host.bridge().discover().await;
    for (answer, starts) in [(false, 1), (true, 2)] {
        assert_eq!(
            host.bridge()
                .reconnect("kept", async |_| answer)
                .await
                .unwrap(),
            answer
        );
        assert_eq!(
            (sandbox.starts("kept"), sandbox.running("kept")),
            (starts, 1)
        );
    }
    assert_has(
        &host
            .bridge()
            .reconnect("kep", async |_| true)
            .await
            .unwrap_err()
            .to_string(),
        &["`kept`"],
    );

    sandbox.write(USER_CONFIG, "{");
    assert!(host.reload().await.is_err());
    assert_eq!(list(), [connected("kept"), connected("old")]);

    // An agent in mid-turn holds the old tools.
    let _old_catalog = host.registry().catalog();
    let servers = json!({"kept": script("kept"), "new": script("new")});
    sandbox.write(
        USER_CONFIG,
        json!({"mcpServers": servers, "permissions": {"deny": ["new/crash"]}}),
    );
    assert_eq!(host.reload().await.unwrap(), []);
    assert_has(
        &host.registry().call("new/crash", "").await.text(),
        &["denied"],
    );
    assert_eq!(list(), [connected("kept"), connected("new")]);
    assert_eq!(
        ["kept", "old", "new"].map(|name| sandbox.running(name)),
        [1, 0, 1]
    );
    assert_eq!((sandbox.starts("kept"), tools(&host, "old").len()), (3, 0));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "writes 256 MiB"]
async fn a_server_that_stops_reading_is_replaced_before_its_input_fills_memory() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": with(sandbox.script("s", ""), json!({"timeoutMs": 300_000}))}));
    let (host, mut calls) = (Arc::new(sandbox.host()), tokio::task::JoinSet::new());
    let mut start = |arguments| {
        let host = host.clone();
        calls.spawn(async move { call(&host, "s/echo", arguments).await })
    };
    start(json!({"freeze": true}));
    sandbox.await_event("s", "frozen");
    (0..5).for_each(|_| _ = start(json!({"text": "x".repeat(52 << 20)})));
    let refusal = calls.join_next().await.unwrap().unwrap();
    assert_has(&refusal.text(), &["256 MiB of its input unread"]);
    assert!(!call(&host, "s/echo", json!({})).await.is_error);
    assert_eq!(sandbox.starts("s"), 2);
}

/// Reloads the host before it approves a call.
struct Reloader(Arc<Host>);

impl Client for Reloader {
    fn supports(&self, _: &str) -> bool {
        true
    }

    fn request(&self, _: Question) -> BoxFuture<'_, toolbind::Result<Value>> {
        Box::pin(async {
            assert_eq!(self.0.reload().await.unwrap(), []);
            Ok(json!({"action": "accept"}))
        })
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reload_during_an_approval_decides_what_the_call_meets() {
    let sandbox = Sandbox::new();
    let servers = json!({"s": sandbox.script("s", "")});
    for (reloaded, outcome) in [
        (json!({"mcpServers": servers}), "echo {}"),
        (
            json!({"mcpServers": servers, "permissions": {"deny": ["s/echo"]}}),
            "is denied",
        ),
        (json!({"mcpServers": {}}), "is no longer available"),
    ] {
        sandbox.configure(servers.clone());
        let host = Arc::new(sandbox.host());
        sandbox.write(USER_CONFIG, reloaded);
        let context = Context::default().with_client(Arc::new(Reloader(host.clone())));
        assert_has(
            &host
                .registry()
                .call_with("s/echo", "{}", context)
                .await
                .text(),
            &[outcome],
        );
    }
    assert_eq!(sandbox.events("s", "tools/call").len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_that_waits_for_the_start_keeps_its_server_from_being_stopped() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "")}));
    let host = sandbox.host();
    host.bridge().discover().await;
    host.bridge().stop_idle().await;
    assert_eq!(sandbox.running("s"), 0);
    let (result, ()) = tokio::join!(biased; call(&host, "s/echo", json!({})), async {
        eventually("the start", || host.bridge().list()[0].status == Status::Connected);
        host.bridge().stop_idle().await;
    });
    assert_eq!(result.text(), "echo {}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "the servers take longer to start than the probe waits"]
async fn a_cold_start_outlasts_the_probe_in_either_generation() {
    let sandbox = Sandbox::new();
    sandbox.configure(
        json!({"new": sandbox.script("new", "cold modern"), "old": sandbox.script("old", "cold")}),
    );
    let host = sandbox.host();
    assert_eq!(host.bridge().discover().await, []);
    assert_eq!([tools(&host, "new"), tools(&host, "old")], [TOOLS; 2]);
    assert_eq!(sandbox.starts("old"), 1);
}
