//! Every spelling of a reference.

use std::io;
use std::sync::Arc;

use toolbind::{Builder, Registry, ServerRecord, link};

use crate::calling::{call, stub};

fn registry() -> Registry {
    let identities = [
        ("GitHub", "create_issue"),
        ("my-db", "run-query"),
        ("my.server", "a.b"),
        ("apollo", "find"),
        ("a-very-long-server-name", "ping"),
        ("git", "status"),
        ("svn", "status"),
        ("odd", "git/status"),
        (
            "atlassian",
            "getJiraProjectIssueTypesMetadataWithAVeryLongNameIndeed",
        ),
    ];
    let tools = identities.map(|(server, raw)| stub(server, raw));
    Registry::builder(link![myplugin])
        .tools(tools)
        .alias("Apollo_MCP", "apollo")
        .build()
        .unwrap()
}

/// A tool's `server/tool`, and the references that lead to it.
const SPELLINGS: &[(&str, &[&str])] = &[
    (
        "myserver/do_something",
        &[
            "mcp__myserver__do_something",
            "mcp-tool:myserver/do_something",
            "mcp__plugin_myplugin_myserver__do_something",
            "myserver/do_something",
            "myserver.do_something",
            "myserver__do_something",
            "MyServer:do_something",
            "mcp_myserver_do_something",
            "myserver_do_something",
            "do_something",
            "Do Something",
        ],
    ),
    (
        "GitHub/create_issue",
        &[
            "github:create_issue",
            "mcp__claude_ai_GitHub__create_issue",
            "mcp_github_create_issue",
            "mcp__plugin_any_GitHub__create_issue",
        ],
    ),
    (
        "my-db/run-query",
        &["mcp__my_db__run_query", "my-db_run-query"],
    ),
    (
        "my.server/a.b",
        &["mcp__my_server__a_b", "my.server.a.b", "a.b"],
    ),
    ("apollo/find", &["mcp__Apollo_MCP__find", "Apollo_MCP:find"]),
    ("a-very-long-server-name/ping", &["mcp_a-very-long-s_ping"]),
    (
        "atlassian/getJiraProjectIssueTypesMetadataWithAVeryLongNameIndeed",
        &[
            "mcp__atlassian__getJiraProjectIssueTypesMetadataWithAVeryLongNameIndeed",
            concat!(
                "mcp__plugin_atlassian_atlassian__",
                "getJiraProjectIssueTypesMetadataWithAVeryLongNameIndeed"
            ),
            "mcp_atlassian_getJiraProjectIs...etadataWithAVeryLongNameIndeed",
        ],
    ),
    ("git/status", &["git/status"]),
    ("odd/git/status", &["odd/git/status"]),
];

#[test]
fn every_spelling_finds_its_tool() {
    let registry = registry();
    for (path, references) in SPELLINGS {
        for reference in *references {
            let tool = registry.resolve(reference).unwrap();
            assert_eq!(tool.binding().path(), *path, "{reference}");
        }
    }
}

#[test]
fn a_reference_without_one_meaning_gets_the_candidates_or_the_nearest_names() {
    let references = [
        "status",
        "mcp__git__stauts",
        "do_somthing",
        "mcp__gti__status",
        "git/create_issue",
        "mcp__git__*",
        "mcp__plugin_other_myserver__do_something",
        "zzz",
        "",
        "a`\n",
    ];
    let registry = registry();
    insta::assert_snapshot!(references.map(|it| call(&registry, it, "{}")).join("\n"));
}

#[test]
fn a_call_starts_the_pending_server_that_it_names() {
    let registry = Builder::default().build().unwrap();
    let handle = registry.downgrade();
    let lazy = ServerRecord::new("lazy", None).pending(move || {
        let registry = handle.upgrade().unwrap();
        let started = ServerRecord::new("lazy", None);
        assert_eq!(registry.set_server(started, vec![stub("lazy", "go")]), []);
        Box::pin(async { Ok(()) })
    });
    let broken = ServerRecord::new("broken", None).pending(|| {
        let error = Arc::new(io::Error::other("no start"));
        Box::pin(async { Err(error as _) })
    });
    assert_eq!(registry.set_server(lazy, vec![]), []);
    assert_eq!(registry.set_server(broken, vec![]), []);
    assert_eq!(call(&registry, "broken/go", ""), "error: no start");
    assert!(registry.resolve("lazy/go").is_err());
    assert_eq!(call(&registry, "lazy/go", ""), "lazy/go");
}
