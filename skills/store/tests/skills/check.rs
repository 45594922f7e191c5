use serde_json::json;
use toolbind::{Builder, Registry, SkillStore, link};

use toolbind_testbed::skills::{Tree, bound, codes, findings, registry, registry_from, serve};

#[test]
fn each_problem_is_shown_with_its_place_and_its_cure() {
    let registry = registry();
    serve(&registry, "sourcegraph", None, Some(&["keyword_search"]));
    let tree = Tree::demo(
        "allowed-tools:\n  - mcp__git__stat\n  - mcp__git__stats\n  - mcp__git__commit(a:b)\n  - mcp__*\nversion: 1",
        "Call `create_issue`, then `git/show_dif`.\nUse `mcp__claude_ai_Web_MCP__fetch` or `mcp__later__x`.\n",
    );
    tree.write("demo/notes.md", "\nSearch with sg_keyword_search.");
    let found: Vec<_> = findings(&tree.load(&registry))
        .iter()
        .map(ToString::to_string)
        .collect();
    let text = found
        .join("\n\n")
        .replace(tree.root().to_str().unwrap(), "")
        .replace('\\', "/");
    insta::assert_snapshot!(text);
}

#[test]
fn a_diagnostic_has_a_fixed_json_form() {
    let tree = Tree::demo("", "\n`mcp__git__zzz`");
    assert_eq!(
        json!(findings(&tree.load(&registry()))),
        json!([{
            "severity": "error",
            "code": "missing-tool",
            "message": "`mcp__git__zzz` names no tool of the server `git`",
            "file": tree.path("demo").join("SKILL.md"),
            "line": 7,
        }])
    );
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
    assert_eq!(codes(&found), ["unknown-server", "unlisted-server"]);
    assert!(
        found
            .iter()
            .all(|it| !it.is_error() && it.message.ends_with("(2 skills name it)"))
    );
}

#[test]
fn a_suggested_alias_cures_its_warning() {
    let tree = Tree::demo("", "`mcp__claude_ai_Web_MCP__fetch` and `gh_get_issue`");
    assert_eq!(
        codes(&findings(&tree.load(&registry()))),
        ["unknown-shorthand", "unknown-server"]
    );
    let store = tree.load(&registry_from(
        Builder::default()
            .alias("Web_MCP", "web")
            .alias("gh", "github"),
    ));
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
        let found = findings(
            &Tree::new(&[("a/SKILL.md", &format!("---\n{fields}\n---\n"))]).load(&registry()),
        );
        assert!(
            matches!(&found[..], [it] if !it.is_error() && it.message.contains(part)),
            "{found:?}"
        );
    }
}

#[test]
fn a_plugin_that_is_linked_but_not_listed_is_reported() {
    let check = |linked| SkillStore::new(&Registry::new(linked).unwrap()).check();
    assert_eq!(check(link![wordcount, date, myplugin]), []);
    let found = check(link![wordcount, date]);
    assert!(
        matches!(&found[..], [it] if it.code == "unlisted-plugin" && it.message.contains("`myplugin`"))
    );
}

#[test]
fn thousands_of_bad_references_are_all_placed_and_the_first_get_suggestions() {
    let body: String = (0..5000)
        .map(|n| format!("mcp__git__status{n}\n"))
        .collect();
    let found = findings(&Tree::demo("", &body).load(&registry()));
    assert!(found.iter().map(|it| it.line.unwrap()).eq(6..5006));
    assert_eq!(
        found
            .iter()
            .filter(|it| it.message.contains("did you mean"))
            .count(),
        50
    );
}
