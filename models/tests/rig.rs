//! A real rig agent, on rig's scripted model, calls a registry's tools.

use rig_agent::agent::AgentBuilder;
use rig_core::test_utils::{MockCompletionModel, MockTurn};
use serde_json::{Value, json};
use toolbind_models::rig;
use toolbind_registry::text::short_hash;
use toolbind_registry::{Code, Content, Context, Linked, Registry, Tool, ToolResult};
use toolbind_testbed::skills::codes;

fn registry() -> Registry {
    let schema = json!({"properties": {"ids[]": {"type": "integer"}}});
    let echo = |name, schema: &Value| {
        Tool::from_fn("demo", name, schema.clone(), |arguments, _| {
            Ok(format!("got {arguments}"))
        })
    };
    let picture = ToolResult::new([Content::image(b"png", "image/png")]);
    let tools = [
        echo("echo", &schema),
        echo("guarded", &schema),
        echo("secret", &schema),
        echo("broken", &json!({"type": "string"})),
        Tool::from_fn("demo", "draw", json!({}), move |_, _| Ok(picture.clone())),
    ];
    Registry::builder(Linked::default())
        .tools(tools)
        .ask("demo/guarded")
        .deny("demo/secret")
        .build()
        .unwrap()
}

#[tokio::test]
async fn a_rig_agent_calls_tools_under_policy_and_a_bad_schema_costs_only_its_tool() {
    let (tools, diagnostics) = rig::tools(&registry(), &Context::default());
    assert_eq!(codes(&diagnostics), [Code::BadSchema]);

    let key = format!("ids_{}", short_hash("ids[]"));
    let model = MockCompletionModel::from_turns([
        MockTurn::tool_call("1", "mcp__demo__echo", json!({&key: "7"})),
        MockTurn::tool_call("2", "mcp__demo__guarded", json!({})),
        MockTurn::tool_call("3", "mcp__demo__draw", json!({})),
        MockTurn::text("done"),
    ]);
    let agent = AgentBuilder::new(model.clone())
        .dynamic_tools(tools)
        .build();
    agent.prompt("go").max_turns(5).run().await.unwrap();

    let requests = model.requests();
    let offered: Vec<_> = requests[0]
        .tools
        .iter()
        .map(|tool| tool.name.to_string())
        .collect();
    assert_eq!(
        offered,
        ["mcp__demo__draw", "mcp__demo__echo", "mcp__demo__guarded"]
    );
    assert_eq!(
        requests[0].tools[1].parameters["properties"],
        json!({key: {"type": "integer"}})
    );
    let answers = [r#"got {\"ids[]\":7}"#, "needs approval", "cG5n"];
    for (request, expected) in requests[1..].iter().zip(answers) {
        let answer = json!(request.chat_history.last()).to_string();
        assert!(answer.contains(expected), "{answer}");
    }
    assert_eq!(requests.len(), 4);
}
