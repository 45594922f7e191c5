//! Reading a skill's files, and a program's own resources.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::thread;

use serde_json::Value;
use toolbind::server::{Resource, Server};
use toolbind::{Builder, Registry};
use toolbind_testbed::skills::Tree;

use crate::client::Client;

fn registry() -> Registry {
    Builder::default().build().unwrap()
}

fn serving(tree: &Tree) -> Client {
    let registry = registry();
    Client::of(Server::new(registry.clone()).skills(tree.load(&registry)))
}

#[tokio::test]
async fn a_read_neither_loads_nor_keeps_the_other_files_of_a_skill() {
    let tree = Tree::demo("", "Read the notes.");
    tree.write("demo/first.txt", "one");
    tree.write("demo/second.txt", "before");
    let client = serving(&tree);
    assert_eq!(client.read("skill://demo/first.txt").await, "one");
    tree.write("demo/second.txt", "after");
    assert_eq!(client.read("skill://demo/second.txt").await, "after");
}

#[tokio::test]
async fn a_file_is_found_by_its_encoded_name_and_only_inside_its_skill() {
    let tree = Tree::demo("", "Read the notes.");
    tree.write("demo/my notes é.txt", "notes");
    tree.write("private.txt", "private");
    let client = serving(&tree);
    let notes = client.read("skill://demo/my%20notes%20%C3%A9.txt").await;
    assert_eq!(notes, "notes");
    for uri in [
        "skill://demo/../private.txt",
        "skill://demo/%2E%2E%2Fprivate.txt",
    ] {
        assert_eq!(client.read(uri).await, Value::Null, "{uri}");
    }
}

#[tokio::test]
async fn a_templates_values_are_percent_decoded() {
    let echo = async |values: BTreeMap<String, String>, _| {
        Ok(format!("{}|{}", values["user"], values["title"]).into())
    };
    let note = Resource::new(
        "notes://{user}/my notes/{title}",
        "A note.",
        "text/plain",
        echo,
    );
    let client = Client::of(Server::new(registry()).resource(note));
    for (uri, expected) in [
        ("notes://ann/my notes/plan", Some("ann|plan")),
        ("notes://ann/my%20notes/Q1%20plan", Some("ann|Q1 plan")),
        ("notes://J%C3%BCrgen/my%20notes/100%25", Some("Jürgen|100%")),
        ("notes://ann/my%20notes/%2520", Some("ann|%20")),
        ("notes://ann/my%20notes/..%2Fbob", None),
        ("notes://ann/my%20notes/%FF", None),
    ] {
        assert_eq!(client.read(uri).await.as_str(), expected, "{uri}");
    }
}

#[tokio::test]
async fn a_skill_is_not_read_on_the_thread_that_takes_requests() {
    let registry = toolbind_testbed::skills::registry();
    let tree = Tree::demo("", "Call `mcp__git__status`.");
    // Binding the skill asks for the tool's name, which shows where that runs.
    let (sender, threads) = mpsc::channel();
    let server = Server::new(registry.clone()).naming(move |tool| {
        sender.send(thread::current().id()).unwrap();
        Some(tool.callable_name.clone())
    });
    let client = Client::of(server.skills(tree.load(&registry)));
    assert!(client.read("skill://demo/SKILL.md").await.is_string());
    let binding_thread = threads.try_iter().last().unwrap();
    assert_ne!(binding_thread, thread::current().id());
}
