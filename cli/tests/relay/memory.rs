//! What a server can make the gateway hold.

use std::time::{Duration, Instant};

use serde_json::json;
use toolbind_testbed::raw::{Client, Gateway, Puppet, Transport, Way, each_case};

const MEBIBYTE: usize = 1 << 20;

/// An HTTP client of the server `s`, beside which stands the server `sound`.
fn client_beside_a_sound_server(puppet: &Puppet) -> Client {
    let gateway = Gateway::new(json!({
        "s": puppet.entry(Transport::Stdio),
        "sound": Puppet::new().entry(Transport::Stdio),
    }));
    Client::new(&gateway, Way::StatelessHttp)
}

#[test]
fn a_result_takes_at_most_four_times_its_size() {
    let rows = |count| format!(r#"[{}{{"a":0}}]"#, r#"{"a":0},"#.repeat(count));
    let result = |rows: &str| format!(r#"{{"content":[],"structuredContent":{{"rows":{rows}}}}}"#);
    let large = rows(4 * MEBIBYTE / 8);
    let routes = [
        (Transport::Stdio, Way::StatelessHttp),
        (Transport::Http, Way::Stdio),
        (Transport::HttpEvents, Way::Http),
    ];
    each_case(routes, |(transport, way)| {
        let puppet = Puppet::new();
        let client = Client::new(&Gateway::of(puppet.entry(transport)), way);
        puppet.answers("tools/call", result(&rows(1)));
        client.call("s__look_up", "{}");
        let before = client.gateway.peak_memory();
        puppet.answers("tools/call", result(&large));
        assert!(client.call("s__look_up", "{}").text.contains(&large));
        let taken = client.gateway.peak_memory().saturating_sub(before);
        assert!(taken <= 4 * large.len(), "{} KiB", taken >> 10);
    });
}

#[test]
fn a_server_that_floods_and_reads_nothing_takes_bounded_memory_and_starves_no_other() {
    each_case(["notifications/message", "ping"], |method| {
        let filler = "x".repeat(1000);
        let mut message = json!({"jsonrpc": "2.0", "method": method});
        if method == "ping" {
            message["id"] = filler.into();
        } else {
            message["params"] = json!({"level": "error", "data": filler});
        }
        let burst = vec![message.to_string(); 100].join("\n");
        let puppet = Puppet::new();
        puppet.intercepts(move |request| {
            while request.method == "tools/call" && request.send(&burst) {}
            false
        });
        let client = client_beside_a_sound_server(&puppet);
        client.tools("");
        let before = client.gateway.peak_memory();
        client.start_call("s__look_up", "{}");
        puppet.awaits("tools/call");
        let start = Instant::now();
        while start.elapsed() < Duration::from_secs(3) {
            assert_eq!(client.call("sound__look_up", "{}").said(), "ok");
        }
        let taken = client.gateway.peak_memory().saturating_sub(before);
        assert!(taken < 32 * MEBIBYTE, "{} MiB", taken / MEBIBYTE);
    });
}

#[test]
#[ignore = "may take hundreds of megabytes"]
fn a_page_of_a_hundred_thousand_tools_takes_bounded_memory_and_starves_no_other() {
    let schema = r#"{"type":"object","properties":{"word":{"type":"string"}}}"#;
    let tool = |number| format!(r#"{{"name":"t{number}","inputSchema":{schema}}}"#);
    let tools: Vec<_> = (0..100_000).map(tool).collect();
    let puppet = Puppet::new();
    puppet.lists(format!("[{}]", tools.join(",")));
    let client = client_beside_a_sound_server(&puppet);
    // Whether it works or not, this call ends only when the list has been dealt with.
    let id = client.start_call("s__t0", "{}");
    assert_eq!(client.call("sound__look_up", "{}").said(), "ok");
    client.reply_within(Duration::from_secs(120), id);
    assert_eq!(client.call("sound__look_up", "{}").said(), "ok");
    let peak = client.gateway.peak_memory();
    assert!(peak < 256 * MEBIBYTE, "{} MiB", peak / MEBIBYTE);
}
