//! The filesystem server, given no folder, works in the roots of the gateway's client.

use serde_json::json;
use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::{assert_has, eventually};

use crate::client::{Client, Generation, Message};
use crate::programs::{entry, project, toolbind};

/// A client of the gateway that has listed the tools.
fn connect(sandbox: &Sandbox, generation: Generation) -> Client {
    let servers = json!({"files": entry(sandbox, "filesystem")});
    let mut client = Client::start(toolbind(sandbox, &["serve"], servers), generation);
    let list = client.request("tools/list", json!({}));
    assert_has(&list.text, &["files__list_directory"]);
    client
}

fn list_root(sandbox: &Sandbox, client: &mut Client) -> Message {
    let arguments = json!({"path": sandbox.path("project")});
    client.call("files__list_directory", arguments)
}

fn was_asked_for_roots(client: &Client) -> bool {
    let mut heard = client.heard.iter();
    heard.any(|it| it.json["method"] == "roots/list")
}

fn assert_the_first_call_brings_the_roots(sandbox: &Sandbox, generation: Generation) {
    let mut client = connect(sandbox, generation);
    assert!(!was_asked_for_roots(&client), "asked before any call");
    let reply = list_root(sandbox, &mut client);
    assert!(was_asked_for_roots(&client), "not asked: {}", reply.text);
    assert_has(&reply.text, &["[FILE] hello.txt"]);
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn a_handshake_client_gives_its_roots() {
    let sandbox = project();
    let mut client = connect(&sandbox, Generation::Handshake);
    // The server takes them in while it answers calls, so a direct client can be too early too.
    eventually("the server has the roots", || {
        let reply = list_root(&sandbox, &mut client);
        reply.text.contains("[FILE] hello.txt")
    });
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn a_stateless_client_gives_its_roots_in_a_round_of_the_first_call() {
    assert_the_first_call_brings_the_roots(&project(), Generation::Stateless);
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn a_locked_server_has_the_roots_for_the_call_that_starts_it() {
    let sandbox = project();
    let servers = json!({"files": entry(&sandbox, "filesystem")});
    Ran::of(&mut toolbind(&sandbox, &["lock"], servers)).ok();
    assert_the_first_call_brings_the_roots(&sandbox, Generation::Handshake);
}
