//! Which words of a skill are references, and the tools that they bind.

use std::collections::BTreeSet;

use toolbind::Builder;
use toolbind_testbed::skills::{
    Tree, bound, findings, prepared, registry, registry_from, serve, tool,
};

#[test]
fn every_spelling_binds_and_is_shown_as_written() {
    let builder = Builder::default()
        .alias("Hub", "github")
        .tools([tool("x", "y").with_title("Do It")]);
    let registry = registry_from(builder);
    for (written, path) in [
        ("mcp__github__get_issue", "github/get_issue"),
        ("mcp-tool:github/get_issue", "github/get_issue"),
        ("github/get_issue", "github/get_issue"),
        ("github.get_issue", "github/get_issue"),
        ("github__get_issue", "github/get_issue"),
        ("GitHub:get_issue", "github/get_issue"),
        ("mcp__claude_ai_GitHub__get_issue", "github/get_issue"),
        ("mcp__plugin_other_github__get_issue", "github/get_issue"),
        ("mcp_github_get_issue", "github/get_issue"),
        ("github_get_issue", "github/get_issue"),
        ("mcp__Hub__get_issue", "github/get_issue"),
        ("Hub_get_issue", "github/get_issue"),
        ("get_issue", "github/get_issue"),
        ("mcp__github__get_*", "github/get_issue"),
        ("git/status", "git/status"),
        (
            "mcp__plugin_teams_re-teams__team_list",
            "re-teams/team_list",
        ),
        ("mcp__re_teams__team_list", "re-teams/team_list"),
        ("mcp__re-teams__*", "re-teams/team_list"),
        ("mcp__re-teams", "re-teams/team_list"),
        ("mcp-server:re-teams", "re-teams/team_list"),
        ("mcp-tool:web/天气", "web/天气"),
        ("Do It", "x/y"),
    ] {
        let store = Tree::demo("", &format!("Call `{written}`.")).load(&registry);
        let text = prepared(&store);
        assert_eq!(bound(&store), [path], "{text}");
        let last_line = text.lines().last().unwrap();
        assert!(last_line.contains(&format!("`{written}`")), "{text}");
        assert_eq!(findings(&store), [], "{written}");
    }
}

#[test]
fn references_are_found_amid_markdown() {
    let registry = registry();
    for body in [
        "Use mcp__git__show_diff.",
        "Use show_diff, then stop.",
        "**mcp__git__show_diff**: shows it",
        "_mcp__git__show_diff_",
        "|mcp__git__show_diff|<br>",
        "`mcp__git__show_diff(path=\"a\")`",
        "```json\n{\"tool\": \"mcp__git__show_diff\"}\n```",
        "请用mcp__git__show_diff查看",
        "ToolSearch(\"select:mcp__git__show_diff\")",
        "(see Git:show_diff)",
        "`show_diff(url=\"https://example.com\")`",
        "[mcp__git__show_diff](https://example.com/git/status)",
    ] {
        let store = Tree::demo("", body).load(&registry);
        assert_eq!(bound(&store), ["git/show_diff"], "{body}");
        assert_eq!(findings(&store), [], "{body}");
    }
}

#[test]
fn frontmatter_and_bundled_markdown_are_searched_too() {
    let tree = Tree::demo("allowed-tools: git/status\nrequires: mcp__git__commit", "");
    tree.write("demo/notes/more.md", "`mcp__web__fetch`");
    tree.write("demo/run.py", "mcp__github__get_issue");
    let store = tree.load(&registry());
    assert_eq!(bound(&store), ["git/commit", "git/status", "web/fetch"]);
}

#[test]
fn prose_urls_paths_and_placeholders_are_not_references() {
    let registry = registry();
    for body in [
        "Check the status, then commit. Read it and fetch more.",
        "Run `git status`, `commit` or `Read`.",
        "https://example.com/git/status and https://example.com/?mcp__git__status",
        "[git/show_diff](https://example.com/git/show_diff) `git:status://a`",
        "`src/git/status`, `./git/status`, `git/status.md`, `git/pre_commit` and `git/*`",
        "`git:8080`, web:443, `localhost:3000`, `git@github.com:a/b`, `github.com`",
        "`docker run mcp-server:latest` listens on mcp-server:8080 or mcp-tool:80",
        "`other-plugin:status`, `Unknown:get_thing`, `later/thing`",
        "`mcp__<server>__<tool>`, `mcp__server__tool`, `mcp__git__{name}`, `mcp__*`, `mcp__`",
        "`mcp__plugin_db_server__query`",
        "```sh\ngit_status=1\nshow_diff() { :; }\n```",
        "In Linear, call `list_projects`, `create_issue` and `list_cycles`.",
    ] {
        let store = Tree::demo("", body).load(&registry);
        assert_eq!(prepared(&store), body);
        assert_eq!(findings(&store), [], "{body}");
    }
}

#[test]
fn a_common_name_binds_where_the_skill_speaks_of_its_server() {
    let body = "On GitHub, call `list_projects`, not `list_cycles`.";
    let store = Tree::demo("", body).load(&registry());
    assert_eq!(bound(&store), ["github/list_projects"]);
}

#[test]
fn a_plain_word_binds_once_its_server_is_named() {
    let store = Tree::demo("", "`mcp__git__status`, then `commit`.").load(&registry());
    assert_eq!(bound(&store), ["git/commit", "git/status"]);
}

#[test]
fn bindings_follow_the_registry_as_it_changes() {
    let registry = registry();
    let store = Tree::demo("", "`mcp__later__*`").load(&registry);
    let unlisted = store.unlisted_servers(store.get("demo").unwrap());
    assert_eq!(unlisted, BTreeSet::from(["later".into()]));
    assert!(bound(&store).is_empty());
    serve(&registry, "later", None, Some(&["now"]));
    assert_eq!(bound(&store), ["later/now"]);
}
