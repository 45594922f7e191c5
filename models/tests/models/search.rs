//! What the built-in ranker finds.

use serde_json::json;
use toolbind::Tool;
use toolbind::models::Budget;

use crate::{builder, echo, object};

/// The names of the tools that a search finds, best first.
fn found(budget: &Budget, query: &str, limit: usize) -> String {
    let tools = budget.search(query, limit);
    let names = Vec::from_iter(tools.iter().map(|tool| tool.binding().raw_name.as_str()));
    names.join(" ")
}

#[test]
fn names_descriptions_and_parameters_are_searchable_in_several_scripts() {
    let described = |name, text| echo(name, json!({})).with_description(text);
    let tools = [
        described("getHTTPHeaders", ""),
        described("list_invoices", "Shows what the customers owe."),
        described("video", "Fetch captions from YouTube."),
        described("analysis", ""),
        described("zh", "查询指定城市的天气预报"),
        described("ja", "ファイルを検索して内容を表示します"),
        described("ko", "이메일을 보냅니다"),
        echo(
            "convert",
            object(json!({"unit": {"anyOf": [{"enum": ["kelvin"]}]}})),
        ),
    ];
    let budget = Budget::new(&builder(tools).build().unwrap());
    for (query, expected) in [
        ("http header", "getHTTPHeaders"),
        ("listing an INVOICE", "list_invoices"),
        ("customer", "list_invoices"),
        ("youtube", "video"),
        ("kelvin", "convert"),
        ("analyze", "analysis"),
        ("北京明天天气怎么样", "zh"),
        ("PDFファイルの検索", "ja"),
        ("이메일", "ko"),
        ("what is the", ""),
        ("", ""),
    ] {
        assert_eq!(found(&budget, query, 1), expected, "{query}");
    }
}

#[test]
fn ties_go_by_name_and_the_index_follows_the_catalog() {
    let registry = builder([echo("sort_z", json!({})), echo("sort_y", json!({}))])
        .build()
        .unwrap();
    let budget = Budget::new(&registry);
    assert_eq!(found(&budget, "sort", 0), "");
    assert_eq!(found(&budget, "sort", 9), "sort_y sort_z");
    assert!(registry.add([echo("sort_x", json!({}))]).is_empty());
    assert_eq!(found(&budget, "sort", 2), "sort_x sort_y");
    registry.remove_server("demo");
    assert_eq!(found(&budget, "sort", 2), "");
}

#[test]
fn of_two_equal_matches_the_one_beside_the_best_wins() {
    let tool = |server, name| Tool::from_fn(server, name, json!({}), |_, _| Ok(String::new()));
    let tools = [
        tool("one", "save_note"),
        tool("two", "save_page"),
        tool("two", "draw_chart"),
    ];
    let budget = Budget::new(&builder(tools).build().unwrap());
    assert_eq!(
        found(&budget, "draw a chart and save it", 3),
        "draw_chart save_page save_note"
    );
}
