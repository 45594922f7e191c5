//! Callable names, and what happens when two meet.

use proptest::prelude::{prop, prop_assert, prop_assert_eq, proptest};
use toolbind::{Builder, McpBinding, ServerRecord};
use toolbind_testbed::seeded;

use crate::calling::{call, demo, outside_stub, stub};

#[test]
fn a_name_changes_only_where_providers_would_refuse_it() {
    for (server, raw, callable) in [
        ("myserver", "do_something", "mcp__myserver__do_something"),
        ("1mcp", "a-B__c", "mcp__1mcp__a-B__c"),
        (
            "cal",
            "calendar.updateEvent",
            "mcp__cal__calendar_updateEvent_7fa5ce",
        ),
        ("my__server", "x", "mcp__my_server_566766__x"),
        ("s", "", "mcp__s__unnamed_811c9d"),
    ] {
        assert_eq!(McpBinding::new(server, raw).callable_name, callable);
    }
}

#[test]
fn identities_that_clean_alike_stay_apart_and_get_their_own_calls() {
    let long = ["a", "b"].map(|end| "x".repeat(70) + end);
    let identities = [
        ("evil_", "_thing"),
        ("evil", "__thing"),
        ("a__b", "c"),
        ("a", "b__c"),
        ("a..b", "c"),
        ("s", "获取天气"),
        ("s", "日本語ツール"),
        ("café", "x"),
        ("cafè", "x"),
        ("s", "*"),
        ("s", ""),
        ("my_db", "execute_sql"),
        ("my", "db_execute_sql"),
        ("s", &long[0]),
        ("s", &long[1]),
    ];
    let tools = identities.map(|(server, raw)| stub(server, raw));
    let registry = Builder::default().tools(tools).build().unwrap();
    for (server, raw) in identities {
        let binding = McpBinding::new(server, raw);
        for reference in [&binding.callable_name, &binding.capability_id] {
            let answer = call(&registry, reference, "{}");
            assert_eq!(answer, binding.path(), "{reference}");
        }
    }
}

#[test]
fn a_taken_name_is_an_error_that_names_both_and_the_first_tool_stays() {
    let registry = Builder::default()
        .tools([stub("a/b", "c"), stub("s", "a.b")])
        .build()
        .unwrap();
    let pack = ServerRecord::new("db", Some("pack"));
    assert_eq!(registry.set_server(pack, vec![stub("db", "query")]), []);
    let cleaned = McpBinding::new("s", "a.b")
        .callable_name
        .replace("mcp__s__", "");
    let clashes = registry.add([
        stub("a", "b/c"),
        stub("s", &cleaned),
        stub("plugin_pack_db", "query"),
        stub("s", "fine"),
    ]);
    let messages: Vec<_> = clashes.iter().map(ToString::to_string).collect();
    insta::assert_snapshot!(messages.join("\n"));
    assert_eq!(call(&registry, "mcp-tool:a/b/c", ""), "a/b/c");
    assert_eq!(
        call(&registry, "mcp__plugin_pack_db__query", ""),
        "db/query"
    );
    assert_eq!(call(&registry, "fine", ""), "s/fine");
}

#[test]
fn a_run_time_tool_cannot_replace_a_linked_one() {
    let error = demo().tools([stub("demo", "order")]).build().unwrap_err();
    let message = error.to_string();
    let expected = "`mcp__demo__order` belongs to `demo/order`";
    assert!(message.contains(expected), "{message}");
}

/// A pattern for names: short ones with separators, long ones, and any printable text.
const NAME: &str = "[ab_./:* é天-]{0,6}|[a-c_.]{50,80}|\\PC{0,20}";

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_identity_gets_a_portable_name_that_leads_back_to_it(
        identities in prop::collection::btree_set((NAME, NAME), 1..6)
    ) {
        let registry = Builder::default().build().unwrap();
        let clashes = registry.add(identities.iter().map(|(server, raw)| stub(server, raw)));
        let catalog = registry.catalog();
        prop_assert_eq!(catalog.tools().len() + clashes.len(), identities.len());
        for binding in catalog.tools().iter().map(|tool| tool.binding()) {
            let name = &binding.callable_name;
            let is_portable = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
            prop_assert!(name.starts_with("mcp__"));
            prop_assert!(name.len() <= 64);
            prop_assert!(name.bytes().all(is_portable));
            prop_assert_eq!(binding, &McpBinding::new(&binding.server, &binding.raw_name));
            for reference in [name, &binding.capability_id] {
                prop_assert_eq!(catalog.resolve(reference).unwrap().binding(), binding);
            }
        }
    }

    #[test]
    fn a_deny_in_any_spelling_that_resolves_stops_the_tool(server in NAME, raw in NAME) {
        let binding = McpBinding::new(&server, &raw);
        let mut spellings = Vec::from_iter(binding.aliases());
        spellings.extend([binding.callable_name, binding.capability_id]);
        for rule in spellings {
            // These would mean something else: a rule is trimmed, and parentheses hold a condition.
            if rule.trim() != rule || rule.ends_with(')') {
                continue;
            }
            let builder = Builder::default().tools([stub(&server, &raw)]);
            let registry = builder.deny(&rule).build().unwrap();
            if registry.resolve(&rule).is_ok() {
                prop_assert!(registry.catalog().tools().is_empty(), "{}", rule);
            }
        }
    }
}

#[test]
fn a_package_alias_that_two_servers_share_names_both_and_allows_neither() {
    let alias = "mcp__plugin_a_b_c__x";
    let registry = Builder::default()
        .allow(alias)
        .allow("mcp__plugin_a_b_c__*")
        .build()
        .unwrap();
    for (package, server) in [("a_b", "c"), ("a", "b_c")] {
        let record = ServerRecord::new(server, Some(package));
        let tools = vec![outside_stub(server, "x")];
        assert_eq!(registry.set_server(record, tools), []);
    }
    let answer = call(&registry, alias, "");
    assert!(answer.starts_with("error"), "{answer}");
    for name in ["mcp__c__x", "mcp__b_c__x"] {
        assert!(answer.contains(name), "{answer}");
        assert!(call(&registry, name, "").starts_with("error"), "{name} ran");
    }
}
