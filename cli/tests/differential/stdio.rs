//! A server on stdio answers through the gateway as it does directly.

use serde_json::json;

use crate::client::{Client, Generation};
use crate::comparison::assert_alike;
use crate::programs::{direct, project, ready_entry, toolbind};

fn assert_unchanged(server: &str, generation: Generation) {
    let sandbox = project();
    let entry = ready_entry(&sandbox, server);
    let direct = Client::start(direct(&sandbox, &entry), generation);
    let serve = toolbind(&sandbox, &["serve"], json!({server: entry}));
    let gateway = Client::start(serve, generation);
    assert_alike(server, direct, gateway, &format!("{server}__"));
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn the_filesystem_server_answers_alike() {
    assert_unchanged("filesystem", Generation::Handshake);
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn the_memory_server_answers_alike() {
    assert_unchanged("memory", Generation::Handshake);
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn the_everything_server_answers_alike() {
    assert_unchanged("everything", Generation::Handshake);
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn the_time_server_answers_alike() {
    assert_unchanged("time", Generation::Handshake);
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn the_git_server_answers_alike() {
    assert_unchanged("git", Generation::Handshake);
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn the_time_server_answers_a_stateless_client_alike() {
    assert_unchanged("time", Generation::Stateless);
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn the_git_server_answers_a_stateless_client_alike() {
    assert_unchanged("git", Generation::Stateless);
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn a_server_that_is_served_alone_keeps_even_its_names() {
    let sandbox = project();
    let entry = ready_entry(&sandbox, "everything");
    let direct = Client::start(direct(&sandbox, &entry), Generation::Handshake);
    let args = ["serve", "--server", "everything"];
    let serve = toolbind(&sandbox, &args, json!({"everything": entry}));
    let gateway = Client::start(serve, Generation::Handshake);
    assert_alike("everything", direct, gateway, "");
}
