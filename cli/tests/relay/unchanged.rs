//! What one side sends is what the other gets.

use std::fs::File;

use serde_json::json;
use toolbind_testbed::raw::{Client, Gateway, Puppet, Transport, Way, each_case};
use toolbind_testbed::sandbox::Ran;
use toolbind_testbed::stage::{assert_has, with};

use crate::furnished::item;

/// Its meaning changes if it is read into sorted maps and floats.
const DELICATE: &str = concat!(
    r#"{"sort":{"year":-1,"author":1},"price":0.1234567890123456789012,"#,
    r#""id":123456789012345678901234567890,"ratio":1.0}"#,
);

/// Each kind of server and each kind of client, at least once.
fn routes() -> [(Puppet, Transport, Way); 6] {
    [
        (Puppet::new(), Transport::Stdio, Way::Stdio),
        (Puppet::new(), Transport::Http, Way::StatelessHttp),
        (Puppet::new(), Transport::HttpEvents, Way::StatelessStdio),
        (Puppet::new(), Transport::Sse, Way::Http),
        (Puppet::stateless(), Transport::Stdio, Way::StatelessHttp),
        (Puppet::stateless(), Transport::Http, Way::Stdio),
    ]
}

#[test]
fn arguments_and_results_keep_their_order_and_every_digit() {
    each_case(routes(), |(puppet, transport, way)| {
        let result = format!(r#"{{"content":[],"structuredContent":{DELICATE}}}"#);
        puppet.answers("tools/call", result);
        let client = Client::new(&Gateway::of(puppet.entry(transport)), way);
        assert_has(&client.call("s__look_up", DELICATE).text, &[DELICATE]);
        assert_has(&puppet.awaits("tools/call").text, &[DELICATE]);
    });
}

#[test]
fn arguments_from_the_command_line_keep_them_too() {
    let puppet = Puppet::new();
    let gateway = Gateway::of(puppet.entry(Transport::Stdio));
    gateway.run(&format!("tool call s/look_up {DELICATE}")).ok();
    assert_has(&puppet.awaits("tools/call").text, &[DELICATE]);
}

#[test]
fn a_repair_of_one_argument_leaves_the_others_as_they_are() {
    let puppet = Puppet::new();
    let schema = json!({"type": "object", "properties": {"page": {"type": "integer"}}});
    puppet.lists(json!([{"name": "look_up", "inputSchema": schema}]));
    let client = Client::of(puppet.entry(Transport::Stdio));
    client.call(
        "s__look_up",
        format!(r#"{{"query":{DELICATE},"page":"3"}}"#),
    );
    let expected = format!(r#"{{"query":{DELICATE},"page":3}}"#);
    assert_has(&puppet.awaits("tools/call").text, &[&expected]);
}

#[test]
fn a_result_gains_and_loses_no_member() {
    let block = json!({"type": "text", "text": "a", "annotations": {"priority": 0.3}, "x": 1});
    let results = [
        json!({"content": [block], "_meta": {"example.com/trace": "7"}, "future": [1]}),
        json!({"content": [{"type": "hologram", "frames": 3}], "isError": false}),
        json!({"content": [block], "structuredContent": {"code": 4}, "isError": true}),
    ];
    each_case(results, |result| {
        let puppet = Puppet::new();
        puppet.answers("tools/call", &result);
        let client = Client::of(puppet.entry(Transport::Stdio));
        assert_eq!(client.call("s__look_up", "{}").at("/result"), result);
    });
}

#[test]
fn a_tool_is_listed_as_its_server_defined_it_apart_from_the_name() {
    let tool = json!({
        "name": "look_up",
        "title": "Look up",
        "description": "Finds a word.",
        "inputSchema": {"type": "object"},
        "outputSchema": {"type": "object", "required": ["word"]},
        "annotations": {"readOnlyHint": true, "openWorldHint": false, "title": "Finder"},
        "icons": [{"src": "data:image/png;base64,AAAA", "sizes": ["48x48"]}],
        "_meta": {"ui": {"resourceUri": "ui://finder/page"}},
    });
    let expected = with(tool.clone(), json!({"name": "s__look_up"}));
    each_case(routes(), |(puppet, transport, way)| {
        puppet.lists(json!([tool]));
        let client = Client::new(&Gateway::of(puppet.entry(transport)), way);
        let tools = client.request("tools/list", "{}").at("/result/tools");
        assert_eq!(item(&tools, "name", "s__look_up"), expected);
    });
}

#[test]
fn an_error_keeps_its_code_message_and_data() {
    let sign_in = json!({"mode": "url", "elicitationId": "1", "url": "https://example.com/in"});
    each_case(routes(), |(puppet, transport, way)| {
        // The stateless protocol has retired the code for a sign-in.
        let is_retired = puppet.is_stateless() || way.is_stateless();
        let code = if is_retired { 4711 } else { -32042 };
        let data = json!({"elicitations": [sign_in]});
        let error = json!({"code": code, "message": "Sign in first", "data": data});
        let sent = error.clone();
        puppet.on("tools/call", move |request| request.refuse(&sent));
        let gateway = Gateway::of(puppet.entry(transport));
        let reply = Client::new(&gateway, way).call("s__look_up", "{}");
        assert_eq!(reply.at("/error"), error, "{}", reply.text);
        let ran = gateway.run("tool call s/look_up");
        assert_has(ran.failed(), &["Sign in first", "https://example.com/in"]);
    });
}

#[test]
fn an_error_loses_its_secrets() {
    let secret = "k3y-0f-the-s3rver";
    let puppet = Puppet::new();
    let error = json!({"code": 1, "message": format!("bad {secret}"), "data": {"got": [secret]}});
    puppet.on("tools/call", move |request| request.refuse(&error));
    let mut entry = puppet.entry(Transport::Stdio);
    entry["env"]["API_KEY"] = secret.into();
    let reply = Client::of(entry).call("s__look_up", "{}");
    assert!(!reply.failure().contains(secret), "{}", reply.text);
    assert_eq!(
        reply.at("/error/data/got/0"),
        "${API_KEY}",
        "{}",
        reply.text
    );
}

#[test]
fn a_calls_meta_reaches_the_server_and_progress_comes_back_under_the_clients_token() {
    let trace = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01";
    let meta = json!({"traceparent": trace, "example.com/job": [7], "progressToken": "mine"});
    each_case(routes(), |(puppet, transport, way)| {
        puppet.on("tools/call", |call| {
            let token = call.at("/params/_meta/progressToken");
            let progress = json!({"progressToken": token, "progress": 0.5, "message": "half"});
            call.notify("notifications/progress", &progress);
            call.say("ok");
        });
        let client = Client::new(&Gateway::of(puppet.entry(transport)), way);
        let params = json!({"name": "s__look_up", "_meta": meta});
        assert_eq!(client.request("tools/call", params).said(), "ok");
        let got = puppet.awaits("tools/call").at("/params/_meta");
        assert_eq!(got["traceparent"], trace);
        assert_eq!(got["example.com/job"], json!([7]));
        let version = got.get("io.modelcontextprotocol/protocolVersion");
        assert_eq!(version.is_some(), puppet.is_stateless(), "{got}");
        let expected = json!({"progressToken": "mine", "progress": 0.5, "message": "half"});
        let progress = client.hears("notifications/progress");
        assert_eq!(progress.at("/params"), expected);
    });
}

#[test]
fn a_null_that_is_left_out_is_named_at_the_end_of_the_result() {
    let puppet = Puppet::new();
    let properties = json!({"due_date": {"type": "string"}, "owner": {"type": ["string", "null"]}});
    let schema = json!({"type": "object", "properties": properties});
    puppet.lists(json!([{"name": "look_up", "inputSchema": schema}]));
    let client = Client::of(puppet.entry(Transport::Stdio));

    let kept = client.call("s__look_up", r#"{"owner":null}"#);
    assert!(kept.at("/result/content/1").is_null(), "{}", kept.text);
    let dropped = client.call("s__look_up", r#"{"due_date":null,"owner":null}"#);
    let arguments = puppet.awaits("tools/call").at("/params/arguments");
    assert_eq!(arguments, json!({"owner": null}));
    assert_eq!(dropped.said(), "ok");
    let note = dropped.at("/result/content/1/text").to_string();
    assert_has(&note, &["due_date"]);
    assert!(!note.contains("owner"), "{note}");
}

#[test]
fn arguments_keep_their_order_and_digits_through_the_broker() {
    let puppet = Puppet::new();
    let gateway = Gateway::of(puppet.entry(Transport::Stdio));
    let arguments = r#"{"year":12345678901234567890123,"author":0.10000000000000000001}"#;
    let request =
        format!(r#"{{"action":"call","capability_id":"s/look_up","arguments":{arguments}}}"#);
    let params = format!(r#"{{"name":"use_capability","arguments":{request}}}"#);
    let line = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
    let input = File::open(gateway.sandbox().write("input", line)).unwrap();
    Ran::of(gateway.command("serve --broker").stdin(input)).ok();
    assert!(puppet.awaits("tools/call").text.contains(arguments));
}
