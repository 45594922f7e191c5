//! How long a call may take, and a server may idle.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;
use toolbind_testbed::raw::{Client, Puppet, Request, Transport, soon};
use toolbind_testbed::stage::with;

/// Reports progress ten times a second.
fn work(call: &Request, steps: u32) {
    let token = call.at("/params/_meta/progressToken");
    for step in 0..steps {
        let progress = json!({"progressToken": token, "progress": step});
        call.notify("notifications/progress", &progress);
        sleep(Duration::from_millis(100));
    }
    call.say("done");
}

fn client_with(puppet: &Puppet, key: &str, milliseconds: u32) -> Client {
    let entry = puppet.entry(Transport::Stdio);
    Client::of(with(entry, json!({key: milliseconds})))
}

#[test]
#[ignore = "takes 35 seconds"]
fn a_call_may_take_over_half_a_minute_by_default() {
    let puppet = Puppet::new();
    puppet.on("tools/call", |call| {
        sleep(Duration::from_secs(35));
        call.say("done");
    });
    let client = Client::of(puppet.entry(Transport::Stdio));
    let id = client.start_call("s__look_up", "{}");
    let reply = client.reply_within(Duration::from_secs(90), id);
    assert_eq!(reply.said(), "done");
}

#[test]
fn progress_restarts_the_limit_though_the_client_asked_for_none() {
    let puppet = Puppet::new();
    puppet.on("tools/call", |call| work(call, 30));
    let client = client_with(&puppet, "timeoutMs", 2000);
    assert_eq!(client.call("s__look_up", "{}").said(), "done");
    assert!(client.heard("notifications/progress").is_empty());
}

#[test]
fn progress_does_not_keep_a_call_alive_for_ever() {
    let puppet = Puppet::new();
    puppet.on("tools/call", |call| work(call, 150));
    let client = client_with(&puppet, "timeoutMs", 300);
    assert!(client.call("s__look_up", "{}").has_failed());
    let cancellation = puppet.awaits("notifications/cancelled");
    let call = puppet.awaits("tools/call");
    assert_eq!(cancellation.at("/params/requestId"), call.id);
}

#[test]
fn an_idle_server_is_stopped_stays_listed_and_starts_for_the_next_call() {
    let puppet = Puppet::new();
    puppet.on("tools/call", |call| work(call, 10));
    let client = client_with(&puppet, "idleTimeoutMs", 300);
    assert_eq!(client.call("s__look_up", "{}").said(), "done");
    soon("the server stops", || puppet.running() == 0);
    let starts = puppet.starts();
    assert_eq!(client.tools("s__"), ["s__look_up"]);
    assert_eq!(puppet.starts(), starts);
    assert_eq!(client.call("s__look_up", "{}").said(), "done");
}
