//! Each key of a server's entry takes effect.

use serde_json::{Value, json};
use toolbind::Host;
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::{assert_has, call, tools, with};

/// The entry of a scripted server, with more keys.
fn entry(sandbox: &Sandbox, name: &str, keys: Value) -> Value {
    with(sandbox.script(name, ""), keys)
}

/// A host that has listed the tools of these servers.
async fn host_of(sandbox: &Sandbox, servers: Value) -> Host {
    sandbox.configure(servers);
    let host = sandbox.host();
    assert_eq!(host.bridge().discover().await, []);
    host
}

#[tokio::test(flavor = "multi_thread")]
async fn a_disabled_server_does_not_start() {
    let sandbox = Sandbox::new();
    let off = entry(&sandbox, "off", json!({"disabled": true}));
    let _host = host_of(&sandbox, json!({"off": off})).await;
    assert_eq!(sandbox.starts("off"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn headers_are_expanded_and_sent() {
    let sandbox = Sandbox::new();
    let mut web = sandbox.http_script("web", "");
    web["headers"] = json!({"X-Key": "${NO_SUCH:-open}"});
    let _host = host_of(&sandbox, json!({"web": web})).await;
    assert_eq!(sandbox.events("web", "key")[0], "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn tools_are_included_excluded_and_pinned() {
    let sandbox = Sandbox::new();
    let filter = json!({"include": ["e*", "look"], "exclude": ["env"], "pin": ["look"]});
    let picked = entry(&sandbox, "picked", json!({"tools": filter}));
    let host = host_of(&sandbox, json!({"picked": picked})).await;
    assert_eq!(tools(&host, "picked"), ["echo", "look"]);
    let is_pinned = |tool| host.registry().resolve(tool).unwrap().is_pinned();
    assert!(is_pinned("picked/look"));
    assert!(!is_pinned("picked/echo"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_read_only_tool_runs_unasked_only_if_its_servers_annotations_are_trusted() {
    let sandbox = Sandbox::new();
    let servers = json!({
        "plain": sandbox.script("plain", ""),
        "trusted": entry(&sandbox, "trusted", json!({"trustAnnotations": true})),
    });
    let host = host_of(&sandbox, servers).await;
    let runs_unasked = async |tool| !host.registry().call(tool, "{}").await.is_error;
    assert!(runs_unasked("trusted/look").await);
    assert!(!runs_unasked("trusted/echo").await);
    assert!(!runs_unasked("plain/look").await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_runs_in_its_cwd() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path("home");
    let moved = entry(&sandbox, "moved", json!({"cwd": folder}));
    let host = host_of(&sandbox, json!({"moved": moved})).await;
    let result = call(&host, "moved/env", json!({})).await;
    assert_eq!(result.text(), folder.to_str().unwrap());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_is_cancelled_at_a_time_limit_that_is_written_as_text() {
    let sandbox = Sandbox::new();
    let limits = json!({"timeoutMs": "200", "connectTimeoutMs": "1.2e5"});
    let strict = entry(&sandbox, "strict", limits);
    let host = host_of(&sandbox, json!({"strict": strict})).await;
    let result = call(&host, "strict/hang", json!({})).await;
    assert_has(&result.text(), &["timeoutMs"]);
    sandbox.await_event("strict", "notifications/cancelled");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_result_is_cut_at_max_output_chars() {
    let sandbox = Sandbox::new();
    let short = entry(&sandbox, "short", json!({"maxOutputChars": 3.0}));
    let host = host_of(&sandbox, json!({"short": short})).await;
    let result = call(&host, "short/repeat", json!({"times": 10})).await;
    assert_has(&result.text(), &["→→→\n[", "7 more"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tool_filter_never_fails_open_in_silence() {
    let sandbox = Sandbox::new();
    let three_exclusions = json!({
        "tools": {"exclude": ["*e*", "ash"]},
        "excludeTools": ["*a*"],
        "disabledTools": ["grow"],
    });
    sandbox.configure(json!({
        "empty": entry(&sandbox, "empty", json!({"tools": ["*"], "includeTools": []})),
        "merged": entry(&sandbox, "merged", three_exclusions),
        "typo": entry(&sandbox, "typo", json!({"tools": {"excludes": ["crash"]}})),
    }));
    let host = sandbox.host();
    let failures = host.bridge().discover().await;
    assert_has(&failures[0].message, &["`typo`", "not `excludes`"]);
    assert!(tools(&host, "empty").is_empty());
    assert_eq!(tools(&host, "merged"), ["look"]);
    let merged = &host.bridge().list()[1];
    assert_has(
        &merged.diagnostics[0].message,
        &["no tool `ash` to exclude"],
    );
}
