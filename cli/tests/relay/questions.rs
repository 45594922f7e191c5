//! A server's requests for roots, samples and the user's answers.

use serde_json::{Value, json};
use toolbind_testbed::raw::{Client, Gateway, Puppet, Transport, Way, each_case, soon};

struct Question {
    method: &'static str,
    params: Value,
    answer: Value,
}

fn question(kind: &str) -> Question {
    let text = |text: &str| json!({"type": "text", "text": text});
    let form = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    match kind {
        "roots" => Question {
            method: "roots/list",
            params: json!({}),
            answer: json!({"roots": [{"uri": "file:///books", "name": "Books"}]}),
        },
        "sample" => Question {
            method: "sampling/createMessage",
            params: json!({"messages": [{"role": "user", "content": text("Hi")}], "maxTokens": 9}),
            answer: json!({"role": "assistant", "content": text("Hello"), "model": "small"}),
        },
        "form" => Question {
            method: "elicitation/create",
            params: json!({"mode": "form", "message": "Who?", "requestedSchema": form}),
            answer: json!({"action": "accept", "content": {"name": "Ann"}}),
        },
        _ => Question {
            method: "elicitation/create",
            params: json!({
                "mode": "url",
                "message": "Sign in",
                "url": "https://example.com/in",
                "elicitationId": "1",
            }),
            answer: json!({"action": "accept"}),
        },
    }
}

fn every_capability() -> Value {
    json!({"roots": {"listChanged": true}, "sampling": {}, "elicitation": {"form": {}, "url": {}}})
}

/// Makes the tool ask in the way of its protocol, and then say the answer that it got.
fn make_ask(puppet: &Puppet, kind: &'static str) {
    let same = puppet.clone();
    puppet.on("tools/call", move |call| {
        let Question { method, params, .. } = question(kind);
        if !same.is_stateless() {
            call.ask(method, &params);
            call.say(&same.awaits("answer").at("/result").to_string());
        } else if call.at("/params/requestState") == "asked" {
            call.say(&call.at("/params/inputResponses/it").to_string());
        } else {
            call.answer(json!({
                "resultType": "input_required",
                "inputRequests": {"it": {"method": method, "params": params}},
                "requestState": "asked",
            }));
        }
    });
}

/// Calls the tool and answers its question. Gives the question, and the ID of the open request.
fn call_and_answer(client: &Client, way: Way, question: &Question) -> (Value, u64) {
    let id = client.start_call("s__look_up", "{}");
    if !way.is_stateless() {
        let asked = client.hears(question.method);
        client.answer(&asked, &question.answer);
        return (asked.at(""), id);
    }
    let paused = client.reply(id);
    let requests = paused.at("/result/inputRequests");
    let requests = requests.as_object().expect(&paused.text);
    let (key, asked) = requests.iter().next().unwrap();
    let again = json!({
        "name": "s__look_up",
        "arguments": {},
        "inputResponses": {key: question.answer},
        "requestState": paused.at("/result/requestState"),
    });
    (asked.clone(), client.start("tools/call", again))
}

#[test]
fn each_question_and_its_answer_pass_between_both_generations() {
    let mut cases = Vec::new();
    for kind in ["roots", "sample", "form", "url"] {
        for way in [Way::Stdio, Way::StatelessStdio] {
            cases.push((kind, Puppet::new(), way));
            cases.push((kind, Puppet::stateless(), way));
        }
    }
    cases.push(("sample", Puppet::new(), Way::Http));
    cases.push(("url", Puppet::stateless(), Way::StatelessHttp));
    each_case(cases, |(kind, puppet, way)| {
        make_ask(&puppet, kind);
        let gateway = Gateway::of(puppet.entry(Transport::Stdio));
        let client = Client::capable(&gateway, way, every_capability());
        let question = question(kind);
        let (asked, id) = call_and_answer(&client, way, &question);
        assert_eq!(asked["method"], question.method);
        for key in ["message", "requestedSchema", "url", "messages", "maxTokens"] {
            assert_eq!(asked["params"][key], question.params[key]);
        }
        let answer: Value = client.reply(id).said().parse().unwrap();
        assert_eq!(answer, question.answer);
    });
}

#[test]
fn a_server_is_offered_what_the_stdio_client_can_answer() {
    let cases = [json!({}), json!({"sampling": {}}), every_capability()];
    each_case(cases, |capabilities| {
        let puppet = Puppet::new();
        let gateway = Gateway::of(puppet.entry(Transport::Stdio));
        let client = Client::capable(&gateway, Way::Stdio, capabilities.clone());
        assert_eq!(client.call("s__look_up", "{}").said(), "ok");
        let offered = puppet.awaits("initialize").at("/params/capabilities");
        for pointer in ["/roots", "/sampling", "/elicitation", "/elicitation/url"] {
            let has = |capabilities: &Value| capabilities.pointer(pointer).is_some();
            assert_eq!(has(&offered), has(&capabilities), "{pointer}: {offered}");
        }
    });
}

#[test]
fn roots_are_neither_offered_nor_made_up_without_a_stdio_client() {
    let puppet = Puppet::new();
    make_ask(&puppet, "roots");
    let gateway = Gateway::of(puppet.entry(Transport::Stdio));
    let client = Client::capable(&gateway, Way::Http, every_capability());
    client.call("s__look_up", "{}");
    assert!(puppet.awaits("answer").has_failed());
    assert!(client.heard("roots/list").is_empty());
    gateway.run("tool list").ok();
    for hello in puppet.got("initialize") {
        assert_eq!(hello.at("/params/capabilities/roots"), Value::Null);
    }
}

#[test]
fn a_server_gets_the_roots_as_it_starts_and_hears_when_they_change() {
    let puppet = Puppet::new();
    puppet.on("notifications/initialized", |it| {
        it.ask("roots/list", &json!({}));
    });
    let gateway = Gateway::of(puppet.entry(Transport::Stdio));
    let client = Client::capable(&gateway, Way::Stdio, every_capability());
    let roots = question("roots").answer;
    client.answer(&client.hears("roots/list"), &roots);
    assert_eq!(puppet.awaits("answer").at("/result"), roots);
    assert_eq!(client.call("s__look_up", "{}").said(), "ok");
    client.notify("notifications/roots/list_changed");
    puppet.awaits("notifications/roots/list_changed");
}

#[test]
fn a_question_reaches_the_client_whose_call_raised_it_or_no_one() {
    let mut cases = Vec::new();
    for transport in [Transport::Stdio, Transport::HttpEvents] {
        for kind in ["sample", "form", "url"] {
            cases.extend([(transport, kind, 0), (transport, kind, 1)]);
        }
    }
    each_case(cases, |(transport, kind, asker)| {
        let puppet = Puppet::new();
        puppet.holds("tools/call");
        let gateway = Gateway::of(puppet.entry(transport));
        let mut clients = Vec::new();
        for count in 1..=2 {
            let client = Client::capable(&gateway, Way::Http, every_capability());
            client.start_call("s__look_up", "{}");
            soon("the call arrives", || {
                puppet.got("tools/call").len() == count
            });
            clients.push(client);
        }
        let Question { method, params, .. } = question(kind);
        puppet.got("tools/call")[asker].ask(method, &params);
        let was_asked = |client: &Client| !client.heard(method).is_empty();
        let was_refused = || puppet.got("answer").iter().any(|it| it.has_failed());
        soon("it is asked or refused", || {
            was_refused() || clients.iter().any(was_asked)
        });
        assert!(!was_asked(&clients[1 - asker]));
    });
}

#[test]
fn a_question_that_a_stateless_client_drops_does_not_hold_up_the_next() {
    let puppet = Puppet::new();
    puppet.on("tools/call", |call| {
        let Question { method, params, .. } = question("form");
        call.send(json!({"jsonrpc": "2.0", "id": call.id, "method": method, "params": params}));
    });
    let gateway = Gateway::of(puppet.entry(Transport::Stdio));
    let client = Client::capable(&gateway, Way::StatelessStdio, every_capability());
    for _ in 0..3 {
        let paused = client.call("s__look_up", "{}");
        assert_eq!(paused.at("/result/resultType"), "input_required");
    }
}

#[test]
fn the_end_of_a_visit_to_a_url_reaches_the_visitor_after_the_call() {
    const COMPLETE: &str = "notifications/elicitation/complete";
    each_case([false, true], |is_by_error| {
        let puppet = Puppet::new();
        let gateway = Gateway::of(puppet.entry(Transport::Stdio));
        let [ann, bob] = [(); 2].map(|()| Client::capable(&gateway, Way::Http, every_capability()));
        let url = question("url");
        if is_by_error {
            let data = json!({"elicitations": [url.params]});
            let error = json!({"code": -32042, "message": "Sign in first", "data": data});
            puppet.on("tools/call", move |call| call.refuse(&error));
            assert!(ann.call("s__look_up", "{}").has_failed());
        } else {
            make_ask(&puppet, "url");
            ann.reply(call_and_answer(&ann, Way::Http, &url).1);
        }
        let done = json!({"elicitationId": "1"});
        puppet.awaits("tools/call").notify(COMPLETE, &done);
        assert_eq!(ann.hears(COMPLETE).at("/params"), done);
        assert!(bob.heard(COMPLETE).is_empty());
    });
}

#[test]
fn a_question_outlives_another_call_that_it_was_put_through() {
    let puppet = Puppet::new();
    puppet.holds("tools/call");
    let gateway = Gateway::of(puppet.entry(Transport::Stdio));
    let client = Client::capable(&gateway, Way::Stdio, every_capability());
    client.start_call("s__look_up", "{}");
    let asker = puppet.awaits("tools/call");
    let other = client.start_call("s__look_up", "{}");
    soon("the other call", || puppet.got("tools/call").len() == 2);

    let form = question("form");
    asker.ask(form.method, &form.params);
    client.hears(form.method);
    client.cancel(other);
    soon("it is asked again", || client.heard(form.method).len() == 2);
    client.answer(&client.heard(form.method)[1], &form.answer);
    assert_eq!(puppet.awaits("answer").at("/result"), form.answer);
}
