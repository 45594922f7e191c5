//! What one client of a shared server does, another never sees.

use serde_json::json;
use toolbind_testbed::raw::{Client, Gateway, Puppet, Request, Transport, Way, soon};

use crate::furnished::{NOTE, furnish};

/// Two clients, each with a call that the server has left open.
fn two_open_calls(puppet: &Puppet, transport: Transport) -> [(Client, u64, Request); 2] {
    puppet.holds("tools/call");
    let gateway = Gateway::of(puppet.entry(transport));
    [1, 2].map(|count| {
        let client = Client::new(&gateway, Way::Http);
        let id = client.start_call("s__look_up", "{}");
        soon("the call", || puppet.got("tools/call").len() == count);
        (client, id, puppet.awaits("tools/call"))
    })
}

#[test]
fn a_reply_on_another_calls_stream_goes_by_its_id() {
    let [(ann, anns_id, anns), (bob, bobs_id, bobs)] =
        two_open_calls(&Puppet::new(), Transport::HttpEvents);
    let result = json!({"content": [{"type": "text", "text": "for Bob"}]});
    anns.send(json!({"jsonrpc": "2.0", "id": bobs.at("/id"), "result": result}));
    assert_eq!(bob.reply(bobs_id).said(), "for Bob");
    anns.say("for Ann");
    assert_eq!(ann.reply(anns_id).said(), "for Ann");
}

fn refuse_without_id(call: &Request, message: &str) {
    call.send(json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32000, "message": message}}));
}

#[test]
fn an_error_without_an_id_is_for_the_call_that_is_left() {
    let [(ann, anns_id, anns), (bob, bobs_id, bobs)] =
        two_open_calls(&Puppet::new(), Transport::Stdio);
    refuse_without_id(&anns, "no file of Ann's");
    bobs.say("for Bob");
    assert_eq!(bob.reply(bobs_id).said(), "for Bob");
    assert!(ann.reply(anns_id).failure().contains("no file of Ann's"));
}

#[test]
fn of_two_errors_without_an_id_neither_is_shown() {
    let calls = two_open_calls(&Puppet::new(), Transport::Stdio);
    for (_, _, call) in &calls {
        refuse_without_id(call, "private words");
    }
    for (client, id, _) in &calls {
        assert!(!client.reply(*id).failure().contains("private words"));
    }
}

#[test]
fn a_log_of_one_clients_subscription_is_not_for_anothers_open_call() {
    let puppet = furnish(Puppet::new());
    puppet.holds("tools/call");
    puppet.on("resources/subscribe", |request| {
        request.notify(
            "notifications/message",
            &json!({"level": "info", "data": NOTE}),
        );
        request.answer("{}");
    });
    let gateway = Gateway::of(puppet.entry(Transport::Stdio));
    let bob = Client::new(&gateway, Way::Http);
    let id = bob.start_call("s__look_up", "{}");
    let call = puppet.awaits("tools/call");
    let ann = Client::new(&gateway, Way::Http);
    assert!(
        !ann.request("resources/subscribe", json!({"uri": NOTE}))
            .has_failed()
    );
    call.say("ok");
    assert_eq!(bob.reply(id).said(), "ok");
    assert!(bob.heard("notifications/message").is_empty());
}

#[test]
fn a_clients_own_subscription_does_not_cost_it_its_logs() {
    let puppet = furnish(Puppet::new());
    puppet.on("tools/call", |call| {
        call.notify(
            "notifications/message",
            &json!({"level": "info", "data": "mine"}),
        );
        call.say("ok");
    });
    let client = Client::new(&Gateway::of(puppet.entry(Transport::Stdio)), Way::Http);
    assert!(
        !client
            .request("resources/subscribe", json!({"uri": NOTE}))
            .has_failed()
    );
    client.call("s__look_up", "{}");
    assert_eq!(
        client.hears("notifications/message").at("/params/data"),
        "mine"
    );
}
