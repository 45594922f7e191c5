//! Which tools a turn offers, and the broker that reaches the rest.

use std::future::ready;
use std::sync::Arc;

use serde_json::{Value, json};
use toolbind::models::{Budget, Format, Ranker, Toolbox};
use toolbind::{Builder, Call, Catalog, Code, Effect, ServerRecord, Tool, ToolResult};

use crate::calls::answer;
use crate::{builder, echo, object};

/// Thirty reports, a pinned clock, a tool that asks and a pinned one that is denied.
fn many() -> Builder {
    let schema = object(json!({"n": {"type": "integer"}}));
    let reports = (10..40).map(|n| echo(&format!("report_{n}"), schema.clone()));
    let others = [
        echo("clock", json!({})).with_pinned(true),
        echo("send", json!({})),
        echo("secret", json!({})).with_pinned(true),
    ];
    builder(reports.chain(others))
        .ask("demo/send")
        .deny("demo/secret")
}

fn offered(budget: &Budget, query: &str) -> Vec<String> {
    budget
        .select(query)
        .iter()
        .map(|tool| tool.binding().raw_name.clone())
        .collect()
}

/// Calls the broker.
async fn use_capability(toolbox: &Toolbox, request: Value) -> ToolResult {
    answer(toolbox, "use_capability", request).await
}

#[test]
fn a_turn_offers_the_pinned_tools_the_best_ranked_and_the_broker() {
    let budget = Budget::new(&many().build().unwrap());
    assert_eq!(offered(&budget, "clock report").len(), 1 + 16 + 1);
    for (budget, query, expected) in [
        (
            budget.clone().ranked(1),
            "report 33",
            "clock report_33 use_capability",
        ),
        (
            budget.clone().ranked(1).pin("send"),
            "send clock 12",
            "clock report_12 send use_capability",
        ),
        (
            budget.clone().ranked(0).pin("mcp__demo__se*"),
            "report",
            "clock send use_capability",
        ),
        (budget.clone(), "secret", "clock use_capability"),
    ] {
        assert_eq!(offered(&budget, query).join(" "), expected);
    }
    let all = offered(&budget.ranked(31), "");
    assert_eq!(all.len(), 32, "when all fit, there is no broker");
    assert_eq!(all[31], "send");
}

#[test]
fn with_only_pinned_tools_every_turn_has_the_same_bytes() {
    let bytes = |query| {
        let budget = Budget::new(&many().build().unwrap()).ranked(0);
        let toolbox = Toolbox::within(budget, Format::Gemini).with_tools([echo("own", json!({}))]);
        toolbox.offer(query).tools().to_string()
    };
    assert_eq!(bytes("report 12"), bytes("send"));
    insta::assert_snapshot!(bytes(""));
}

#[test]
fn a_pin_that_matches_nothing_is_reported() {
    let budget = Budget::new(&many().build().unwrap()).pin("demo/sennd");
    let export = Toolbox::within(budget, Format::OpenAi).offer("").export;
    let warning = &export.diagnostics[0];
    assert_eq!(warning.code, Code::IdlePin);
    let start = "the pin `demo/sennd` matches no tool; did you mean";
    assert!(warning.message.starts_with(start), "{warning}");
}

#[tokio::test]
async fn the_broker_lists_searches_and_inspects_all_but_denied_tools() {
    let toolbox = Toolbox::new(&many().build().unwrap(), Format::OpenAi);
    for (request, pointer, expected) in [
        (json!({"action": "list"}), "/total", json!(32)),
        (
            json!({"action": "list", "server": "Demo"}),
            "/total",
            json!(32),
        ),
        (
            json!({"action": "list", "offset": 31, "limit": "5"}),
            "/results/0/capability_id",
            json!("mcp-tool:demo/send"),
        ),
        (
            json!({"action": "search", "query": "report 21"}),
            "/results/0/capability_id",
            json!("mcp-tool:demo/report_21"),
        ),
        (
            json!({"action": "search", "query": "secret"}),
            "/results",
            json!([]),
        ),
        (
            json!({"action": "inspect", "capability_id": "report_10"}),
            "/input_schema/properties/n/type",
            json!("integer"),
        ),
    ] {
        let result = use_capability(&toolbox, request).await;
        let structured: Value = result.structured_content.unwrap().get().parse().unwrap();
        assert_eq!(structured.pointer(pointer), Some(&expected));
    }
}

#[tokio::test]
async fn a_wrong_request_is_explained_without_suggesting_a_denied_tool() {
    let toolbox = Toolbox::new(&many().build().unwrap(), Format::OpenAi);
    for (request, expected) in [
        (
            json!({"action": "inspect", "capability_id": "secret"}),
            "is denied",
        ),
        (json!({"action": "call"}), "needs `capability_id`"),
        (
            json!({"action": "list", "server": "deno"}),
            "did you mean `demo`",
        ),
        (json!({"action": "run"}), "action"),
    ] {
        let result = use_capability(&toolbox, request).await;
        assert!(result.is_error, "{result:?}");
        assert!(result.text().contains(expected), "{result:?}");
    }
    let hint = answer(&toolbox, "mcp__demo__secrt", json!({})).await.text();
    assert!(!hint.contains("secret"), "{hint}");
}

#[tokio::test]
async fn the_broker_calls_under_the_targets_own_policy() {
    let unlucky = |call: &Call| {
        if call.arguments["n"] == 13 {
            Some(Effect::Deny)
        } else {
            None
        }
    };
    let registry = many().rule("unlucky", unlucky).build().unwrap();
    let approving = many()
        .approver(|call, _| ready(call.tool.binding().raw_name == "send"))
        .build()
        .unwrap();
    for (registry, target, arguments, expected) in [
        (
            &registry,
            "mcp-tool:demo/report_10",
            json!({"n": "1"}),
            r#"{"n":1}"#,
        ),
        (&registry, "report_10", json!(r#"{"n": 2}"#), r#"{"n":2}"#),
        (&registry, "report_10", json!({"n": 13}), "unlucky"),
        (&registry, "demo.secret", json!({}), "is denied"),
        (&registry, "send", json!({}), "needs approval"),
        (&approving, "send", json!(null), "{}"),
    ] {
        let request = json!({"action": "call", "capability_id": target, "arguments": arguments});
        let toolbox = Toolbox::new(registry, Format::OpenAi);
        let result = use_capability(&toolbox, request).await;
        assert!(result.text().contains(expected), "{result:?}");
    }
}

#[tokio::test]
async fn the_broker_names_and_starts_a_server_whose_tools_are_unknown() {
    let registry = builder([]).build().unwrap();
    let weak = registry.downgrade();
    let server = ServerRecord::new("demo", None).pending(move || {
        let registry = weak.upgrade().unwrap();
        let started = ServerRecord::new("demo", None);
        let tools = vec![echo("late", json!({}))];
        assert_eq!(registry.set_server(started, tools), []);
        Box::pin(async { Ok(()) })
    });
    assert!(registry.set_server(server, Vec::new()).is_empty());
    assert_eq!(offered(&Budget::new(&registry), ""), ["use_capability"]);
    let toolbox = Toolbox::new(&registry, Format::OpenAi);
    let found = use_capability(&toolbox, json!({"action": "search", "query": "late"})).await;
    assert_eq!(
        found.text(),
        r#"{"results":[],"servers_not_started":["demo"]}"#
    );
    let listed = use_capability(&toolbox, json!({"action": "list", "server": "demo"})).await;
    assert!(listed.text().contains("mcp-tool:demo/late"), "{listed:?}");
}

#[test]
fn an_own_ranker_chooses_but_cannot_show_denied_tools_or_pass_the_limit() {
    struct Backwards;
    impl Ranker for Backwards {
        fn rank(&self, catalog: &Arc<Catalog>, _: &str, _: usize) -> Vec<Arc<Tool>> {
            let tools = catalog.server("demo").unwrap().tools();
            tools.iter().rev().cloned().collect()
        }
    }
    let budget = Budget::new(&many().build().unwrap())
        .ranker(Backwards)
        .ranked(2);
    assert_eq!(
        offered(&budget, ""),
        ["clock", "report_39", "send", "use_capability"]
    );
}
