//! Two tools that `Server::naming` gives one name.

use serde_json::json;
use toolbind::server::Server;
use toolbind::{Builder, Registry, Tool};
use toolbind_testbed::skills::Tree;

use crate::client::Client;

/// The tool `status`, which answers with its server's name.
fn status(server: &'static str) -> Tool {
    let tool = Tool::from_fn(server, "status", json!({}), move |_, _| Ok(server));
    tool.with_description(server)
}

fn registry_of(servers: &[&'static str]) -> Registry {
    let tools = servers.iter().copied().map(status);
    Builder::default().tools(tools).build().unwrap()
}

fn with_bare_names(registry: &Registry) -> Server {
    Server::new(registry.clone()).naming(|tool| Some(tool.raw_name.clone()))
}

#[tokio::test]
async fn the_first_keeps_the_name_and_is_the_one_that_runs() {
    let client = Client::of(with_bare_names(&registry_of(&["git", "jira"])));
    let reply = client.request("tools/list", json!({})).await;
    let listed = reply["result"]["tools"].as_array().unwrap();
    assert_eq!(listed.len(), 1);
    assert_eq!(listed[0]["description"], "git");
    assert_eq!(client.call("status").await, "git");
}

#[tokio::test]
async fn a_tool_that_is_added_later_does_not_take_over_a_name() {
    let registry = registry_of(&["jira"]);
    let client = Client::of(with_bare_names(&registry));
    assert_eq!(client.call("status").await, "jira");
    assert_eq!(registry.add([status("git"), status("zulip")]), []);
    assert_eq!(client.call("status").await, "jira");
}

#[tokio::test]
async fn a_skill_is_not_bound_to_the_name_of_the_other_tool() {
    let registry = registry_of(&["git", "jira"]);
    let tree = Tree::demo("", "Call `mcp__jira__status`.");
    let client = Client::of(with_bare_names(&registry).skills(tree.load(&registry)));
    let skill = client.read("skill://demo/SKILL.md").await;
    let skill = skill.as_str().unwrap();
    assert!(skill.contains("is unavailable"), "{skill}");
    assert!(!skill.contains("→ `status`"), "{skill}");
}
