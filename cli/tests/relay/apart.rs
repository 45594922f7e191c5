//! One server's trouble is not another's.

use std::time::Duration;

use serde_json::json;
use toolbind_testbed::raw::{Client, Gateway, Puppet, Transport, Way, soon};
use toolbind_testbed::sandbox::Ran;

#[test]
fn a_server_that_hangs_its_calls_gets_no_more_than_its_share() {
    let hanging = Puppet::new();
    hanging.holds("tools/call");
    let gateway = Gateway::new(json!({
        "hanging": hanging.entry(Transport::Stdio),
        "sound": Puppet::new().entry(Transport::Stdio),
    }));
    let client = Client::new(&gateway, Way::StatelessHttp);
    for _ in 0..512 {
        client.start_call("hanging__look_up", "{}");
    }
    soon("all calls arrive", || {
        hanging.got("tools/call").len() == 512
    });
    assert!(client.call("hanging__look_up", "{}").has_failed());
    assert_eq!(client.call("sound__look_up", "{}").said(), "ok");
    assert_eq!(hanging.got("tools/call").len(), 512);

    hanging.on("tools/call", |call| call.say("ok"));
    hanging.awaits("tools/call").say("at last");
    soon("there is room", || {
        !client.call("hanging__look_up", "{}").has_failed()
    });
}

#[test]
fn a_server_that_never_finishes_starting_keeps_no_client_from_the_others() {
    let mute = Puppet::new();
    mute.intercepts(|_| true);
    let gateway = Gateway::new(json!({
        "mute": mute.entry(Transport::Stdio),
        "sound": Puppet::new().entry(Transport::Stdio),
    }));
    let client = Client::new(&gateway, Way::Stdio);
    assert_eq!(client.call("sound__look_up", "{}").said(), "ok");
}

#[test]
fn fifty_servers_start_under_a_low_limit_on_open_files() {
    let entry = Puppet::new().entry(Transport::Stdio);
    let servers = (0..50).map(|number| (format!("s{number}"), entry.clone()));
    let gateway = Gateway::new(servers.collect());
    let script = r#"ulimit -Sn 128 && exec "$0" --config gateway.json tool list"#;
    let mut command = gateway.sandbox().program("sh");
    let ran = Ran::of(command.args(["-c", script, env!("CARGO_BIN_EXE_toolbind")]));
    let listed = ran.ok().lines().filter(|line| line.contains("look_up"));
    assert_eq!(listed.count(), 50, "{}", ran.stderr);
}

#[test]
fn two_gateways_that_list_each_other_refuse_the_circle() {
    let entry = Puppet::new().entry(Transport::Http);
    let gateways = [Gateway::of(entry.clone()), Gateway::of(entry.clone())];
    for (gateway, other) in gateways.iter().zip(gateways.iter().rev()) {
        gateway.address();
        let url = format!("http://{}/mcp", other.address());
        gateway.configure(json!({"s": entry, "other": {"url": url}}), json!({}));
    }
    soon("the circle is reported", || {
        gateways.iter().any(|it| it.log().contains("leads back"))
    });
    let clients = gateways.map(|it| Client::new(&it, Way::StatelessHttp));
    let lists = || clients.each_ref().map(|client| client.tools(""));
    soon("the lists stop growing", || {
        let before = lists();
        std::thread::sleep(Duration::from_millis(1500));
        lists() == before
    });
    for client in &clients {
        assert_eq!(client.call("s__look_up", "{}").said(), "ok");
    }
}
