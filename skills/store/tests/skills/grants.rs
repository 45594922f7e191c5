use toolbind::skills::Scope;
use toolbind::{Builder, Registry, ServerRecord, SkillStore};

use toolbind_testbed::skills::{Tree, bound, codes, first, registry, registry_from, serve, tool};

fn granted(registry: &Registry, entry: &str) -> (String, String) {
    let store = Tree::demo(&format!("allowed-tools: '{entry}'"), "").load(registry);
    let grant = store.grant(first(&store));
    let tools: Vec<_> = grant.tools.iter().map(|it| it.path()).collect();
    (tools.join(" "), grant.host_entries.join(" "))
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
        assert_eq!(
            granted(&registry, entry),
            (tools.into(), for_host.into()),
            "{entry}"
        );
    }
}

#[test]
fn the_users_skill_grants_nothing_on_a_projects_server_that_replaced_the_users() {
    let (registry, mut record) = (registry(), ServerRecord::new("git", None));
    record.takes_allow_rules = false;
    assert_eq!(registry.set_server(record, vec![tool("git", "status")]), []);
    assert_eq!(granted(&registry, "mcp__git__status").0, "");
}

#[test]
fn a_projects_skill_binds_but_grants_nothing_until_it_is_approved() {
    let text = "---\nallowed-tools: mcp__git__status Bash(${CLAUDE_PROJECT_DIR}/run *)\n---\n";
    let (tree, mut store) = (
        Tree::new(&[(".claude/skills/a/SKILL.md", text)]),
        SkillStore::empty(&registry()),
    );
    store.load_standard(tree.root(), Scope::Project);
    store.set_variable("CLAUDE_PROJECT_DIR", "/p");
    assert_eq!(bound(&store), ["git/status"]);
    assert_eq!(store.grant(first(&store)), Default::default());
    store.approve(|skill| skill.source() == text);
    let grant = store.grant(first(&store));
    assert_eq!(
        (grant.tools.len(), grant.host_entries),
        (1, vec!["Bash(/p/run *)".into()])
    );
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
        assert_eq!(
            codes(&store.check()).contains(&toolbind::Code::UnmetRequirement),
            missing.is_some()
        );
    }
}
