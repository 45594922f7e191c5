//! What `SkillStore::check` reports.

use serde_json::json;
use toolbind::{Builder, Code, Registry, SkillStore, link};
use toolbind_testbed::skills::{Tree, bound, codes, findings, registry, registry_from, serve};

#[test]
fn each_problem_is_shown_with_its_place_and_its_cure() {
    let registry = registry();
    serve(&registry, "sourcegraph", None, Some(&["keyword_search"]));
    let fields = [
        "allowed-tools:",
        "  - mcp__git__stat",
        "  - mcp__git__stats",
        "  - mcp__git__commit(a:b)",
        "  - mcp__*",
        "version: 1",
    ];
    let body = "Call `create_issue`, then `git/show_dif`.\n\
        Use `mcp__claude_ai_Web_MCP__fetch` or `mcp__later__x`.\n";
    let tree = Tree::demo(&fields.join("\n"), body);
    tree.write("demo/notes.md", "\nSearch with sg_keyword_search.");
    let found = findings(&tree.load(&registry));
    let shown = Vec::from_iter(found.iter().map(ToString::to_string));
    let text = shown
        .join("\n\n")
        .replace(tree.root().to_str().unwrap(), "")
        .replace('\\', "/");
    insta::assert_snapshot!(text);
}

#[test]
fn a_diagnostic_has_a_fixed_json_form() {
    let tree = Tree::demo("", "\n`mcp__git__zzz`");
    let found = findings(&tree.load(&registry()));
    let expected = json!([{
        "severity": "error",
        "code": "missing-tool",
        "message": "`mcp__git__zzz` names no tool of the server `git`",
        "file": tree.path("demo").join("SKILL.md"),
        "line": 7,
    }]);
    assert_eq!(json!(found), expected);
}

#[test]
fn an_unknown_or_unlisted_server_gets_one_warning_in_all() {
    let body = "`mcp__gone__a` `mcp__gone__b` `mcp-tool:gone/c` `mcp__later__a` `mcp__later__*`";
    let tree = Tree::demo("", body);
    tree.write(
        "b/SKILL.md",
        format!("---\nname: b\ndescription: d\n---\n{body}"),
    );
    let found = findings(&tree.load(&registry()));
    assert_eq!(codes(&found), [Code::UnknownServer, Code::UnlistedServer]);
    for warning in found {
        assert!(!warning.is_error(), "{warning}");
        assert!(warning.message.ends_with("(2 skills name it)"), "{warning}");
    }
}

#[test]
fn a_suggested_alias_cures_its_warning() {
    let tree = Tree::demo("", "`mcp__claude_ai_Web_MCP__fetch` and `gh_get_issue`");
    let found = findings(&tree.load(&registry()));
    assert_eq!(codes(&found), [Code::UnknownShorthand, Code::UnknownServer]);

    let aliased = Builder::default()
        .alias("Web_MCP", "web")
        .alias("gh", "github");
    let store = tree.load(&registry_from(aliased));
    assert_eq!(findings(&store), []);
    assert_eq!(bound(&store), ["github/get_issue", "web/fetch"]);
}

#[test]
fn each_departure_from_the_spec_is_one_warning() {
    let long = format!("name: a\ndescription: {}", "é".repeat(1025));
    for (fields, part) in [
        ("name: A_b\ndescription: d", "lowercase"),
        ("name: b\ndescription: d", "equal its folder's"),
        (
            "name: a\ndescription: d\nmetadata: {a: [b]}",
            "strings to strings",
        ),
        ("name: a\ndescription: d\nx: 1\ny: 2", "no field `x`, `y`"),
        (&long, "it has 1025"),
    ] {
        let tree = Tree::new(&[("a/SKILL.md", &format!("---\n{fields}\n---\n"))]);
        let found = findings(&tree.load(&registry()));
        assert_eq!(found.len(), 1, "{found:?}");
        assert!(!found[0].is_error(), "{found:?}");
        assert!(found[0].message.contains(part), "{found:?}");
    }
}

#[test]
fn a_plugin_that_is_linked_but_not_listed_is_reported() {
    let check = |linked| SkillStore::new(&Registry::new(linked).unwrap()).check();
    assert_eq!(check(link![wordcount, date, myplugin]), []);
    let found = check(link![wordcount, date]);
    assert_eq!(codes(&found), [Code::UnlistedPlugin]);
    assert!(found[0].message.contains("`myplugin`"));
}

#[test]
fn thousands_of_bad_references_are_all_placed_and_the_first_get_suggestions() {
    let body: String = (0..5000)
        .map(|n| format!("mcp__git__status{n}\n"))
        .collect();
    let found = findings(&Tree::demo("", &body).load(&registry()));
    let lines = found.iter().map(|it| it.line.unwrap());
    assert!(lines.eq(6..5006));
    let suggesting = found
        .iter()
        .filter(|it| it.message.contains("did you mean"));
    assert_eq!(suggesting.count(), 50);
}
