//! The whole server, as a program with a `Host` gets it.

use std::sync::Arc;

use serde_json::{Value, json};
use toolbind::bridge::BridgeError;
use toolbind::{BoxFuture, Client, Context, Question, Signal};
use toolbind_testbed::raw::{Puppet, Transport, soon};
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::{assert_has, call, with};

use crate::furnished::{INSTRUCTIONS, NOTE, TEMPLATE, furnish};

#[tokio::test(flavor = "multi_thread")]
async fn a_program_reaches_instructions_prompts_resources_and_skills() {
    let puppet = furnish(Puppet::stateless());
    puppet.answers(
        "completion/complete",
        json!({"completion": {"values": ["Ann"]}}),
    );
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": puppet.entry(Transport::Stdio)}));
    let host = sandbox.host();
    let server = host.bridge().server("s").await.unwrap();
    let context = Context::default();

    assert_eq!(server.instructions(), Some(INSTRUCTIONS));
    assert_eq!(server.prompts()[0]["name"], "greet");
    let filled = server
        .get_prompt("greet", json!({"who": "Ann"}), &context)
        .await;
    assert_eq!(filled.unwrap()["messages"], json!([]));
    let completed = server.complete("greet", "who", "A").await.unwrap();
    assert_eq!(completed["completion"]["values"][0], "Ann");
    assert_eq!(server.resources().await.unwrap()[0]["uri"], NOTE);
    assert_eq!(
        server.resource_templates().await.unwrap()[0]["uriTemplate"],
        TEMPLATE
    );
    let read = server.read_resource(NOTE, &context).await.unwrap();
    assert_eq!(read["contents"][0]["text"], "hello");

    let store = host.skills().unwrap();
    let skill = store.get("s:triage").unwrap();
    assert_has(
        &store.prepare(skill).unwrap().body,
        &["MCP server `s`", "mcp__s__look_up"],
    );
    assert_eq!(&*skill.read_file("references/guide.md").unwrap(), b"hello");
    let grant = store.grant(skill);
    assert!(grant.tools.is_empty() && grant.host_entries.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_program_is_held_to_the_entrys_limits() {
    let puppet = furnish(Puppet::new());
    let only_tools = json!({"tools": {"include": ["look_up"]}});
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": with(puppet.entry(Transport::Stdio), only_tools)}));
    let host = sandbox.host();
    let server = host.bridge().server("s").await.unwrap();
    assert_eq!(server.instructions(), None);
    let read = server.read_resource(NOTE, &Context::default()).await;
    assert!(matches!(read, Err(BridgeError::NotOffered { .. })));
    assert!(puppet.got("resources/read").is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_program_hears_of_updates_until_it_drops_its_subscription() {
    let puppet = furnish(Puppet::new());
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": puppet.entry(Transport::Stdio)}));
    let host = sandbox.host();
    let server = host.bridge().server("s").await.unwrap();
    let updated = Signal::default();
    let raised = updated.clone();
    let subscription = server
        .subscribe(NOTE, move |_| raised.raise())
        .await
        .unwrap();
    let request = puppet.awaits("resources/subscribe");
    request.notify("notifications/resources/updated", &json!({"uri": NOTE}));
    soon("the update", || updated.is_raised());
    drop(subscription);
    assert_eq!(
        puppet.awaits("resources/unsubscribe").at("/params/uri"),
        NOTE
    );
}

struct Workspace;

impl Client for Workspace {
    fn supports(&self, method: &str) -> bool {
        method == Question::ROOTS
    }

    fn request(&self, _: Question) -> BoxFuture<'_, toolbind::Result<Value>> {
        Box::pin(async { Ok(json!({"roots": [{"uri": "file:///books"}]})) })
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_program_that_sets_its_client_is_asked_for_roots() {
    let puppet = Puppet::new();
    puppet.on("notifications/initialized", |it| {
        it.ask("roots/list", &json!({}));
    });
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": puppet.entry(Transport::Stdio)}));
    let host = sandbox.host();
    host.bridge().set_client(Arc::new(Workspace));
    assert_eq!(call(&host, "s/look_up", json!({})).await.text(), "ok");
    let offered = puppet.awaits("initialize").at("/params/capabilities");
    assert_eq!(offered, json!({"roots": {"listChanged": true}}));
    assert_eq!(
        puppet.awaits("answer").at("/result/roots/0/uri"),
        "file:///books"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_servers_error_reaches_a_program_as_text_with_its_data() {
    let puppet = Puppet::new();
    let error =
        json!({"code": -32042, "message": "Sign in", "data": {"url": "https://example.com/in"}});
    puppet.on("tools/call", move |request| request.refuse(&error));
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": puppet.entry(Transport::Stdio)}));
    let result = call(&sandbox.host(), "s/look_up", json!({})).await;
    assert!(result.is_error);
    assert_has(
        &result.text(),
        &["Sign in", "-32042", "https://example.com/in"],
    );
}
