//! What each server is asked. A script leaves the sandbox so that it gets the same answers again.

use std::time::SystemTime;

use serde_json::{Value, json};

pub(crate) enum Step {
    /// A request that succeeds.
    Ask(&'static str, Value),
    /// A request that the server fails.
    Fail(&'static str, Value),
    /// A request for something unknown, which the gateway refuses in its own words.
    Miss(&'static str, Value),
    /// Waits for the update of a resource.
    AwaitUpdate,
}

pub(crate) fn of(server: &str) -> Vec<Step> {
    let mut steps = vec![
        Step::Ask("tools/list", json!({})),
        Step::Miss("tools/call", json!({"name": "absent", "arguments": {}})),
    ];
    steps.extend(match server {
        "filesystem" => filesystem(),
        "memory" => memory(),
        "everything" => [tools(), prompts(), resources()]
            .into_iter()
            .flatten()
            .collect(),
        "time" => time(),
        "git" => git(),
        _ => panic!("no script for {server}"),
    });
    steps
}

fn call(tool: &str, arguments: Value) -> Step {
    Step::Ask("tools/call", json!({"name": tool, "arguments": arguments}))
}

fn bad_call(tool: &str, arguments: Value) -> Step {
    Step::Fail("tools/call", json!({"name": tool, "arguments": arguments}))
}

fn filesystem() -> Vec<Step> {
    let edits = json!([{"oldText": "one", "newText": "two"}]);
    vec![
        call(
            "write_file",
            json!({"path": "new.txt", "content": "one \\ \u{2028}\n"}),
        ),
        call("edit_file", json!({"path": "new.txt", "edits": edits})),
        call(
            "read_multiple_files",
            json!({"paths": ["hello.txt", "new.txt"]}),
        ),
        call("read_media_file", json!({"path": "dot.png"})),
        call("list_directory", json!({"path": "."})),
        bad_call("read_text_file", json!({"path": "absent.txt"})),
        bad_call("read_text_file", json!({"path": "../preload.cjs"})),
        bad_call("read_text_file", json!({})),
    ]
}

fn memory() -> Vec<Step> {
    let graph = json!({"uri": "memory://knowledge-graph"});
    let ann = json!({"name": "Ann", "entityType": "person", "observations": ["likes 茶"]});
    let stranger = json!({"entityName": "Bo", "contents": ["is unknown"]});
    vec![
        Step::Ask("resources/list", json!({})),
        Step::Ask("resources/subscribe", graph.clone()),
        call("create_entities", json!({"entities": [ann]})),
        Step::AwaitUpdate,
        Step::Ask("resources/read", graph.clone()),
        Step::Ask("resources/unsubscribe", graph),
        call("read_graph", json!({})),
        bad_call("add_observations", json!({"observations": [stranger]})),
        call("delete_entities", json!({"entityNames": ["Ann"]})),
    ]
}

// Never add `gzip-file-as-resource`, which fetches from the internet, or `get-env`.
fn tools() -> Vec<Step> {
    let slow = json!({
        "name": "trigger-long-running-operation",
        "arguments": {"duration": 0.6, "steps": 3},
        "_meta": {"progressToken": "slow"},
    });
    let annotated = json!({"messageType": "error", "includeImage": true});
    let url = "https://example.test/sign-in";
    vec![
        call("echo", json!({"message": "a \"line\"\n\u{0} 🌍"})),
        call("get-sum", json!({"a": 0.1, "b": 1e21})),
        bad_call("get-sum", json!({"a": "many", "b": 1})),
        call("get-tiny-image", json!({})),
        call("get-annotated-message", annotated),
        call("get-structured-content", json!({"location": "Chicago"})),
        call("get-resource-reference", json!({"resourceType": "Blob"})),
        Step::Ask("tools/call", slow),
        call("get-roots-list", json!({})),
        call("trigger-sampling-request", json!({"prompt": "A colour?"})),
        call("trigger-elicitation-request", json!({})),
        call("trigger-url-elicitation", json!({"url": url})),
        bad_call(
            "trigger-url-elicitation",
            json!({"url": url, "errorPath": true}),
        ),
    ]
}

fn prompts() -> Vec<Step> {
    let get = |name, arguments| json!({"name": name, "arguments": arguments});
    let embedding = json!({"resourceType": "Text", "resourceId": "4"});
    let completion = json!({
        "ref": {"type": "ref/prompt", "name": "completable-prompt"},
        "argument": {"name": "name", "value": ""},
        "context": {"arguments": {"department": "Sales"}},
    });
    vec![
        Step::Ask("prompts/list", json!({})),
        Step::Ask("prompts/get", json!({"name": "simple-prompt"})),
        Step::Ask("prompts/get", get("args-prompt", json!({"city": "Oslo"}))),
        Step::Ask("prompts/get", get("resource-prompt", embedding)),
        Step::Fail("prompts/get", get("args-prompt", json!({}))),
        Step::Miss("prompts/get", json!({"name": "absent"})),
        Step::Ask("completion/complete", completion),
    ]
}

fn resources() -> Vec<Step> {
    let uri = |path| json!({"uri": format!("demo://resource/{path}")});
    let completion = json!({
        "ref": {"type": "ref/resource", "uri": "demo://resource/dynamic/text/{resourceId}"},
        "argument": {"name": "resourceId", "value": "7"},
    });
    vec![
        // The reads that follow are of these two links.
        call("get-resource-links", json!({"count": 2})),
        Step::Ask("resources/read", uri("dynamic/blob/1")),
        Step::Ask("resources/read", uri("dynamic/text/2")),
        Step::Ask("resources/list", json!({})),
        Step::Ask("resources/templates/list", json!({})),
        Step::Ask("resources/read", uri("static/document/features.md")),
        Step::Fail("resources/read", uri("dynamic/text/zero")),
        Step::Miss("resources/read", json!({"uri": "absent://resource"})),
        Step::Ask("completion/complete", completion),
        Step::Ask("resources/subscribe", uri("dynamic/text/2")),
        call("toggle-subscriber-updates", json!({})),
        Step::AwaitUpdate,
        call("toggle-subscriber-updates", json!({})),
        Step::Ask("resources/unsubscribe", uri("dynamic/text/2")),
    ]
}

fn time() -> Vec<Step> {
    // An answer holds the source zone's date, which will not change where it is noon.
    let hour = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 3600 % 24;
    let zone = format!("Etc/GMT{:+}", hour as i64 - 12);
    let to_tokyo =
        |at| json!({"source_timezone": zone, "time": at, "target_timezone": "Asia/Tokyo"});
    vec![
        call("convert_time", to_tokyo("09:30")),
        bad_call("convert_time", to_tokyo("25:99")),
        bad_call("get_current_time", json!({"timezone": "Mars/Olympus"})),
        bad_call("get_current_time", json!({})),
    ]
}

fn git() -> Vec<Step> {
    vec![
        call("git_status", json!({"repo_path": "."})),
        call("git_diff_unstaged", json!({"repo_path": "."})),
        call("git_log", json!({"repo_path": ".", "max_count": 1})),
        bad_call("git_show", json!({"repo_path": ".", "revision": "absent"})),
        bad_call("git_status", json!({})),
    ]
}
