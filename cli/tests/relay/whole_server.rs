//! Instructions, prompts, resources, completions and logs come through.

use serde_json::{Value, json};
use toolbind_testbed::raw::{Client, Gateway, Puppet, Transport, Way, each_case, soon};
use toolbind_testbed::stage::{assert_has, with};

use crate::furnished::{
    INSTRUCTIONS, NOTE, TEMPLATE, furnish, greet, item, read, set_prompt, set_resources,
};

const UPDATED: &str = "notifications/resources/updated";

/// Runs a check on each kind of server and each kind of client, at least once.
fn on_each_route(check: impl Fn(&Puppet, &Client) + Sync) {
    let routes = [
        (Puppet::new(), Transport::Stdio, Way::Stdio),
        (Puppet::new(), Transport::Http, Way::StatelessHttp),
        (Puppet::new(), Transport::Sse, Way::StatelessStdio),
        (Puppet::stateless(), Transport::Http, Way::Http),
    ];
    each_case(routes, |(puppet, transport, way)| {
        let puppet = furnish(puppet);
        let client = Client::new(&Gateway::of(puppet.entry(transport)), way);
        check(&puppet, &client);
    });
}

/// A client of the servers `s` and `t`.
fn client_of_both(s: &Puppet, t: &Puppet) -> Client {
    let servers = json!({"s": s.entry(Transport::Stdio), "t": t.entry(Transport::Http)});
    Client::new(&Gateway::new(servers), Way::Stdio)
}

fn reads(puppet: &Puppet) -> Vec<Value> {
    let requests = puppet.got("resources/read");
    requests.iter().map(|it| it.at("/params/uri")).collect()
}

#[test]
fn instructions_come_word_for_word_with_their_servers_name() {
    each_case(Way::ALL, |way| {
        let other = Puppet::stateless();
        other.greets(json!({"instructions": "Be brief."}));
        let gateway = Gateway::new(json!({
            "library": furnish(Puppet::new()).entry(Transport::Stdio),
            "almanac": other.entry(Transport::Http),
        }));
        let client = Client::new(&gateway, way);
        let instructions = client.greeting["instructions"].as_str().unwrap_or_default();
        let expected = [INSTRUCTIONS, "library", "Be brief.", "almanac"];
        assert_has(instructions, &expected);
    });
}

#[test]
fn a_prompt_is_listed_and_filled_in_by_its_server() {
    let image = json!({"type": "image", "data": "AA==", "mimeType": "image/png"});
    let messages = json!([
        {"role": "user", "content": {"type": "text", "text": "Greet Ann."}},
        {"role": "assistant", "content": image},
    ]);
    on_each_route(|puppet, client| {
        puppet.answers("prompts/get", json!({"messages": messages}));
        let prompts = client.request("prompts/list", "{}").at("/result/prompts");
        let arguments = json!([{"name": "who", "required": true}, {"name": "tone"}]);
        assert_eq!(item(&prompts, "name", "s__greet")["arguments"], arguments);
        assert_eq!(greet(client).at("/result/messages"), messages);
        let request = puppet.awaits("prompts/get");
        assert_eq!(request.at("/params/name"), "greet");
        assert_eq!(request.at("/params/arguments"), json!({"who": "Ann"}));
    });
}

#[test]
fn resources_and_templates_keep_their_uris() {
    on_each_route(|_, client| {
        let list = client.request("resources/list", "{}");
        assert_eq!(item(&list.at("/result/resources"), "uri", NOTE)["size"], 5);
        let templates = client.request("resources/templates/list", "{}");
        assert_has(&templates.text, &[TEMPLATE]);
        for uri in [NOTE, "note://archive/monday", "ui://finder/page"] {
            let expected = json!([{"uri": uri, "mimeType": "text/markdown", "text": "hello"}]);
            assert_eq!(read(client, uri).at("/result/contents"), expected);
        }
    });
}

#[test]
fn every_page_of_a_list_comes_through() {
    let puppet = furnish(Puppet::new());
    puppet.on("resources/list", |request| {
        let page = |uri: &str| json!({"resources": [{"uri": uri, "name": "page"}]});
        if request.at("/params/cursor") == "next" {
            request.answer(page("note://second"));
        } else {
            request.answer(with(page("note://first"), json!({"nextCursor": "next"})));
        }
    });
    let client = Client::of(puppet.entry(Transport::Stdio));
    let mut page = client.request("resources/list", "{}");
    let mut all = page.text.clone();
    while let Value::String(cursor) = page.at("/result/nextCursor") {
        page = client.request("resources/list", json!({"cursor": cursor}));
        all += &page.text;
    }
    assert_has(&all, &["note://first", "note://second"]);
}

#[test]
fn a_server_without_tools_still_offers_the_rest() {
    let puppet = furnish(Puppet::new());
    puppet.greets(json!({"capabilities": {"prompts": {}}}));
    let unknown = json!({"code": -32601, "message": "Method not found"});
    puppet.on("tools/list", move |request| request.refuse(&unknown));
    let client = Client::of(puppet.entry(Transport::Stdio));
    assert_has(&client.request("prompts/list", "{}").text, &["s__greet"]);
}

#[test]
fn a_uri_that_two_servers_list_gets_the_name_of_each() {
    let s = furnish(Puppet::new());
    let t = furnish(Puppet::new());
    let client = client_of_both(&s, &t);
    for (method, uri) in [
        ("resources/list", NOTE),
        ("resources/templates/list", TEMPLATE),
    ] {
        let list = client.request(method, "{}").text;
        assert_has(&list, &[&format!("toolbind://s/{uri}")]);
        assert_has(&list, &[&format!("toolbind://t/{uri}")]);
        assert!(!list.contains(&format!("\"{uri}\"")), "{list}");
    }
    for uri in [NOTE, "note://archive/monday"] {
        let reply = read(&client, &format!("toolbind://t/{uri}"));
        assert_eq!(reply.at("/result/contents/0/text"), "hello");
    }
    assert_eq!(reads(&t), [NOTE, "note://archive/monday"]);
    assert!(reads(&s).is_empty());
}

#[test]
fn an_unlisted_uri_is_read_only_from_the_server_that_it_belongs_to() {
    let s = furnish(Puppet::new());
    let t = furnish(Puppet::new());
    set_resources(&t, "map://home", "map://city/{name}");
    let link = json!({"type": "resource_link", "uri": "report://7", "name": "report"});
    t.answers("tools/call", json!({"content": [link]}));
    let client = client_of_both(&s, &t);

    let linked = client.call("t__look_up", "{}").at("/result/content/0");
    assert_eq!(linked, link);
    for uri in ["report://7", "map://city/oslo", "note://archive/monday"] {
        let reply = read(&client, uri);
        assert!(!reply.has_failed(), "{}", reply.text);
    }
    assert!(read(&client, "diary://private").has_failed());
    assert_eq!(reads(&s), ["note://archive/monday"]);
    assert_eq!(reads(&t), ["report://7", "map://city/oslo"]);
}

#[test]
fn completions_come_from_the_server_of_the_prompt_or_template() {
    let completion = json!({"values": ["Ann", "Anton"], "total": 9, "hasMore": true});
    let argument = json!({"name": "who", "value": "An"});
    let prompt = |name: &str| json!({"type": "ref/prompt", "name": name});
    let template = json!({"type": "ref/resource", "uri": TEMPLATE});
    on_each_route(|puppet, client| {
        puppet.answers("completion/complete", json!({"completion": completion}));
        for (ours, theirs) in [
            (&prompt("s__greet"), &prompt("greet")),
            (&template, &template),
        ] {
            let params = json!({"ref": ours, "argument": argument});
            let reply = client.request("completion/complete", params);
            assert_eq!(reply.at("/result/completion"), completion);
            let request = puppet.awaits("completion/complete");
            assert_eq!(request.at("/params/ref"), *theirs);
            assert_eq!(request.at("/params/argument"), argument);
        }
    });
}

#[test]
fn a_subscriber_of_either_kind_hears_of_an_update() {
    each_case(Way::ALL, |way| {
        let puppet = furnish(Puppet::new());
        let client = Client::new(&Gateway::of(puppet.entry(Transport::Stdio)), way);
        if way.is_stateless() {
            let filter = json!({"notifications": {"resourceSubscriptions": [NOTE]}});
            client.start("subscriptions/listen", filter);
            client.hears("notifications/subscriptions/acknowledged");
        } else {
            client.request("resources/subscribe", json!({"uri": NOTE}));
        }
        let subscription = puppet.awaits("resources/subscribe");
        assert_eq!(subscription.at("/params/uri"), NOTE);
        subscription.notify(UPDATED, &json!({"uri": NOTE}));
        assert_eq!(client.hears(UPDATED).at("/params/uri"), NOTE);
    });
}

#[test]
fn a_stateless_server_is_subscribed_to_by_listening() {
    let puppet = furnish(Puppet::stateless());
    let client = Client::of(puppet.entry(Transport::Http));
    client.request("resources/subscribe", json!({"uri": NOTE}));
    soon("the update arrives", || {
        for stream in puppet.got("subscriptions/listen") {
            if stream.text.contains(NOTE) {
                let meta = json!({"io.modelcontextprotocol/subscriptionId": stream.id});
                stream.notify(UPDATED, &json!({"uri": NOTE, "_meta": meta}));
            }
        }
        !client.heard(UPDATED).is_empty()
    });
    assert_eq!(client.hears(UPDATED).at("/params/uri"), NOTE);
}

#[test]
fn a_subscription_outlives_another_clients_and_no_one_else_hears_of_it() {
    let puppet = furnish(Puppet::new());
    let gateway = Gateway::of(puppet.entry(Transport::Stdio));
    let staying = Client::new(&gateway, Way::Http);
    let leaving = Client::new(&gateway, Way::Http);
    for client in [&staying, &leaving] {
        client.request("resources/subscribe", json!({"uri": NOTE}));
    }
    leaving.request("resources/unsubscribe", json!({"uri": NOTE}));
    let subscription = puppet.awaits("resources/subscribe");
    subscription.notify(UPDATED, &json!({"uri": NOTE}));
    staying.hears(UPDATED);
    leaving.request("ping", "{}");
    assert!(leaving.heard(UPDATED).is_empty());
    assert!(puppet.got("resources/unsubscribe").is_empty());
}

#[test]
fn a_change_of_prompts_or_resources_is_announced() {
    let cases = [(Transport::Stdio, "initialize"), (Transport::Http, "GET")];
    each_case(cases, |(transport, opener)| {
        let puppet = furnish(Puppet::new());
        let client = Client::of(puppet.entry(transport));
        let list = |kind| client.request(&format!("{kind}/list"), "{}").text;
        assert_has(&list("prompts"), &["s__greet"]);
        assert_has(&list("resources"), &[NOTE]);
        set_prompt(&puppet, "Greets tomorrow.");
        set_resources(&puppet, "note://diary/tomorrow", TEMPLATE);
        for kind in ["prompts", "resources"] {
            let change = format!("notifications/{kind}/list_changed");
            let earlier = client.heard(&change).len();
            puppet.awaits(opener).notify(&change, &json!({}));
            soon(&change, || client.heard(&change).len() > earlier);
            soon("the list is new", || list(kind).contains("tomorrow"));
        }
    });
}

#[test]
fn a_log_line_of_a_call_reaches_its_client_whole() {
    let line = json!({"level": "error", "logger": "db", "data": {"rows": 3}});
    each_case(Way::ALL, |way| {
        let puppet = furnish(Puppet::new());
        let sent = line.clone();
        puppet.on("tools/call", move |call| {
            call.notify("notifications/message", &sent);
            call.say("ok");
        });
        let client = Client::new(&Gateway::of(puppet.entry(Transport::Stdio)), way);
        let mut params = json!({"name": "s__look_up"});
        if way.is_stateless() {
            params["_meta"] = json!({"io.modelcontextprotocol/logLevel": "info"});
        } else {
            client.request("logging/setLevel", json!({"level": "info"}));
        }
        assert_eq!(client.request("tools/call", params).said(), "ok");
        let heard = client.hears("notifications/message").at("/params");
        assert_eq!(heard["level"], line["level"]);
        assert_eq!(heard["data"], line["data"]);
        assert_has(&heard["logger"].to_string(), &["db"]);
    });
}

#[test]
fn an_app_that_two_servers_name_stays_an_app_and_is_read_from_its_own_server() {
    let puppets = [furnish(Puppet::new()), furnish(Puppet::new())];
    for puppet in &puppets {
        let meta = json!({"ui": {"resourceUri": "ui://app/page"}});
        puppet.lists(json!([{"name": "show", "inputSchema": {"type": "object"}, "_meta": meta}]));
    }
    let client = client_of_both(&puppets[0], &puppets[1]);
    let tools = client.request("tools/list", "{}").at("/result/tools");
    let uri = &item(&tools, "name", "t__show")["_meta"]["ui"]["resourceUri"];
    assert_eq!(uri, "ui://toolbind/t/app/page");
    assert_eq!(
        read(&client, uri.as_str().unwrap()).at("/result/contents/0/uri"),
        *uri
    );
    assert!(reads(&puppets[0]).is_empty());
    assert_eq!(reads(&puppets[1]), ["ui://app/page"]);
}
