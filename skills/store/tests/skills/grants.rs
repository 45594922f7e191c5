//! What `allowed-tools` grants, and what `requires` blocks.

use toolbind::skills::{Grant, Scope};
use toolbind::{Builder, Caller, Code, Context, Registry, ServerRecord, SkillStore};
use toolbind_testbed::skills::{Tree, bound, codes, first, registry, registry_from, serve, tool};

/// The grant of a skill with this `allowed-tools`.
fn grant_for(registry: &Registry, entry: &str) -> Grant {
    let store = Tree::demo(&format!("allowed-tools: '{entry}'"), "").load(registry);
    store.grant(first(&store))
}

#[test]
fn an_entry_grants_only_what_it_surely_means() {
    let builder = Builder::default()
        .alias("mine", "git")
        .untrusted_alias("theirs", "git");
    let registry = registry_from(builder.deny("mcp__git__commit"));
    serve(&registry, "git__x", None, Some(&["y"]));
    for (entry, tools, for_host) in [
        ("mcp__git__status", "git/status", ""),
        ("Git:status mcp__mine__status", "git/status", ""),
        ("mcp__git__*", "git/show_diff git/status", ""),
        ("mcp__re-teams", "re-teams/team_list", ""),
        ("mcp__plugin_teams_re-teams__*", "re-teams/team_list", ""),
        ("Bash(git add *) Read", "", "Bash(git add *) Read"),
        (
            "show_diff create_issue web_fetch",
            "",
            "show_diff create_issue web_fetch",
        ),
        ("mcp__theirs__status mcp__theirs__*", "", ""),
        (
            "mcp__git__commit mcp__git__nope mcp__gone__x mcp__git__status(a:b)",
            "",
            "",
        ),
        (
            "mcp__git__status (main) Bash (git add *)",
            "",
            "Bash(git add *)",
        ),
        ("* mcp__* mcp__git*__status git_*", "", ""),
    ] {
        let grant = grant_for(&registry, entry);
        let paths = Vec::from_iter(grant.tools.iter().map(|it| it.path()));
        assert_eq!(paths.join(" "), tools, "{entry}");
        assert_eq!(grant.host_entries.join(" "), for_host, "{entry}");
    }
}

#[test]
fn the_users_skill_grants_nothing_on_a_projects_server_that_replaced_the_users() {
    let registry = registry();
    let mut record = ServerRecord::new("git", None);
    record.takes_allow_rules = false;
    assert_eq!(registry.set_server(record, vec![tool("git", "status")]), []);
    assert_eq!(grant_for(&registry, "mcp__git__status").tools, []);
}

#[test]
fn a_projects_skill_binds_but_grants_nothing_until_it_is_approved() {
    let text = "---\nallowed-tools: mcp__git__status Bash(${CLAUDE_PROJECT_DIR}/run *)\n---\n";
    let tree = Tree::new(&[(".claude/skills/a/SKILL.md", text)]);
    let mut store = SkillStore::empty(&registry());
    store.load_standard(tree.root(), Scope::Project);
    store.set_variable("CLAUDE_PROJECT_DIR", "/p");
    assert_eq!(bound(&store), ["git/status"]);
    assert_eq!(store.grant(first(&store)), Grant::default());

    store.approve(|skill| skill.source() == text);
    let grant = store.grant(first(&store));
    assert_eq!(grant.tools.len(), 1);
    assert_eq!(grant.host_entries, ["Bash(/p/run *)"]);
}

#[test]
fn an_unmet_requirement_blocks_the_skill_and_is_named() {
    let registry = registry_from(Builder::default().deny("mcp__git__commit"));
    for (fields, missing) in [
        (
            "requires: [mcp__git__status, show_diff, mcp-server:web, mcp__later__x]",
            None,
        ),
        ("requires: [python3.11, jq, 'node:22', '@types/node']", None),
        (
            "requires: mcp__git__status mcp__git__nope",
            Some("mcp__git__nope"),
        ),
        ("requires: mcp__git__commit", Some("mcp__git__commit")),
        ("requires: create_issue", Some("create_issue")),
        ("requires: Slack:post", Some("Slack:post")),
        ("requires:\n  - mcp-server: gone", Some("mcp-server:gone")),
        (
            "metadata:\n  requires: mcp-server:gone",
            Some("mcp-server:gone"),
        ),
    ] {
        let store = Tree::demo(fields, "").load(&registry);
        let refusal = store.prepare(first(&store)).err().map(|it| it.to_string());
        let blocked =
            |it| format!("the skill `demo` is blocked: it requires `{it}`, which is not available");
        assert_eq!(refusal, missing.map(blocked));
        assert_eq!(store.catalog().is_empty(), missing.is_some());
        let is_reported = codes(&store.check()).contains(&Code::UnmetRequirement);
        assert_eq!(is_reported, missing.is_some());
    }
}

#[tokio::test]
async fn disallowed_tools_are_not_granted_and_do_not_run_while_the_skill_is_active() {
    let registry = registry_from(Builder::default().allow("git/commit"));
    let fields = "allowed-tools: mcp__git\ndisallowed-tools: mcp__git__commit";
    let store = std::sync::Arc::new(Tree::demo(fields, "Look.").load(&registry));
    assert_eq!(store.grant(first(&store)).tools.len(), 2);

    let turn = Context::new(Caller::default());
    let commit = async || {
        registry
            .call_with("git/commit", "{}", turn.clone())
            .await
            .text()
    };
    assert_eq!(commit().await, "ran");
    let activate = store.tools().remove(0).into();
    registry
        .call_tool(&activate, r#"{"name": "demo"}"#, turn.clone())
        .await;
    assert!(commit().await.contains("denied"));
}
