//! From a provider's response to the messages that answer it.

use serde_json::{Value, json};
use toolbind::models::Strictness::{Plain, Strict};
use toolbind::models::{Budget, Format, Toolbox};
use toolbind::{Content, Context, Tool, ToolResult};

use crate::{builder, echo, exported, object};

/// The call at this index of a response. Arguments that are a string stand for their own JSON text.
fn tool_call(format: Format, index: usize, name: &str, arguments: &Value) -> Value {
    let id = format!("call_{index}");
    let text = match arguments {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    match format {
        Format::Anthropic => {
            json!({"type": "tool_use", "id": id, "name": name, "input": arguments})
        }
        Format::OpenAi => {
            json!({"type": "function", "id": id, "function": {"name": name, "arguments": text}})
        }
        Format::OpenAiResponses => json!({
            "type": "function_call",
            "id": "fc",
            "call_id": id,
            "name": name,
            "arguments": text,
        }),
        // Gemini may leave out the id and the arguments.
        Format::Gemini if index == 0 => {
            json!({"functionCall": {"name": name}, "thoughtSignature": "c2ln"})
        }
        Format::Gemini => json!({"functionCall": {"id": id, "name": name, "args": arguments}}),
        _ => json!({"toolUse": {"toolUseId": id, "name": name, "input": arguments}}),
    }
}

/// A response with these calls, after some text or a tool that the provider ran itself.
fn response(format: Format, calls: &[(&str, Value)]) -> Value {
    let mut parts = Vec::new();
    for (index, (name, arguments)) in calls.iter().enumerate() {
        parts.push(tool_call(format, index, name, arguments));
    }
    match format {
        Format::Anthropic => {
            let providers_call = json!({
                "type": "server_tool_use",
                "id": "s",
                "name": "web_search",
                "input": {},
            });
            parts.insert(0, providers_call);
            json!({"content": parts})
        }
        Format::OpenAi => {
            json!({"choices": [{"message": {"role": "assistant", "tool_calls": parts}}]})
        }
        Format::OpenAiResponses => {
            let providers_call = json!({
                "type": "mcp_call",
                "id": "m",
                "name": "x",
                "arguments": "{}",
                "server_label": "s",
            });
            parts.insert(0, providers_call);
            json!({"output": parts})
        }
        Format::Gemini => {
            parts.insert(0, json!({"text": "Wait."}));
            json!({"candidates": [{"content": {"role": "model", "parts": parts}}]})
        }
        _ => {
            parts.insert(0, json!({"text": "Wait."}));
            json!({"output": {"message": {"role": "assistant", "content": parts}}})
        }
    }
}

/// The model's turn and the answers to it, with each kind of result.
pub(crate) async fn exchange(format: Format) -> Vec<Value> {
    let giving = |name, result: ToolResult| {
        Tool::from_fn("demo", name, json!({}), move |_, _| Ok(result.clone()))
    };
    let media = [
        Content::text("a chart"),
        Content::image(b"png", "image/png"),
        Content::image(b"svg", "image/svg+xml"),
        Content::audio(b"wav", "audio/wav"),
    ];
    let tools = [
        giving("quiet", ToolResult::new([])),
        giving("draw", ToolResult::new(media)),
        giving("fail", ToolResult::error("no paper")),
    ];
    let toolbox = Toolbox::new(&builder(tools).build().unwrap(), format);
    let calls =
        ["mcp__demo__quiet", "mcp__demo__draw", "mcp__demo__fail"].map(|name| (name, json!({})));
    let response = response(format, &calls);
    let offer = toolbox.offer("");
    let mut messages = format.turn(&response);
    messages.extend(offer.answer(&response, &Context::default()).await);
    messages
}

/// What the model reads after one call.
pub(crate) async fn answer(toolbox: &Toolbox, name: &str, arguments: Value) -> ToolResult {
    let response = response(Format::OpenAi, &[(name, arguments)]);
    let calls = Format::OpenAi.calls(&response);
    toolbox.offer("").call(&calls[0], &Context::default()).await
}

#[tokio::test]
async fn every_format_answers_with_text_images_and_errors() {
    let mut transcript = String::new();
    for format in Format::ALL {
        transcript += &format!("{format}\n");
        for mut message in exchange(format).await {
            message.sort_all_objects();
            transcript += &format!("  {message}\n");
        }
    }
    insta::assert_snapshot!(transcript);
}

#[tokio::test]
async fn a_response_without_calls_ends_the_loop() {
    for format in Format::ALL {
        let toolbox = Toolbox::new(&builder([]).build().unwrap(), format);
        for response in [response(format, &[]), json!({"error": "busy"}), json!(null)] {
            let offer = toolbox.offer("");
            let answers = offer.answer(&response, &Context::default()).await;
            assert!(answers.is_empty());
        }
    }
}

#[tokio::test]
async fn what_models_get_wrong_is_repaired_or_explained() {
    let schema = object(json!({
        "depth": {"type": "integer"},
        "code": {"type": "string"},
        "mode": {"enum": ["fast"]},
        "tags": {"type": "array", "items": {"type": "string"}},
    }));
    let registry = builder([echo("t", schema)]).build().unwrap();
    let toolbox = Toolbox::new(&registry, Format::OpenAi);
    for (name, arguments, is_error, expected) in [
        (
            "t",
            r#"{"code":"007","depth":"1","tags":"[\"a\"]"}"#,
            false,
            r#"{"code":"007","depth":1,"tags":["a"]}"#,
        ),
        ("t", r#"{"code":"","mode":""}"#, false, r#"{"code":""}"#),
        ("demo/t", " ", false, "{}"),
        ("t", r#"{"code":"#, true, "not valid JSON"),
        ("t", r#"{"depth":"deep"}"#, true, "depth"),
        ("mcp__demo__tt", "{}", true, "mcp__demo__t`"),
    ] {
        let result = answer(&toolbox, name, arguments.into()).await;
        assert_eq!(result.is_error, is_error, "{result:?}");
        assert!(result.text().contains(expected), "{result:?}");
    }
}

/// Arguments with one row, which has every key that the schema gives to rows.
fn one_full_row(schema: &Value) -> Value {
    let properties = &schema["properties"]["rows"]["items"]["properties"];
    let keys = properties.as_object().unwrap().keys();
    let row = Value::from_iter(keys.map(|key| (key, "x")));
    json!({"rows": [row]})
}

#[tokio::test]
async fn renamed_keys_get_their_names_back_even_in_a_later_turn() {
    let long = "k".repeat(65);
    let text = json!({"type": "string"});
    let inner = json!({
        "properties": {"uids[]": text, "uids<>": text, "1st": text, "名前": text, &long: text},
        "required": ["uids[]"],
    });
    let schema = object(json!({"rows": {"type": "array", "items": inner}}));
    let registry = builder([echo("t", schema.clone())]).build().unwrap();
    for format in Format::ALL {
        let sent = one_full_row(&exported(&schema, format, Plain).schema);
        // With no ranked tools, this turn does not offer the tool that is called.
        for ranked in [16, 0] {
            let toolbox = Toolbox::within(Budget::new(&registry).ranked(ranked), format);
            let result = answer(&toolbox, "mcp__demo__t", sent.clone()).await;
            let received = result.text().parse::<Value>().ok();
            assert_eq!(received, Some(one_full_row(&schema)), "{format} {result:?}");
        }
    }
}

#[tokio::test]
async fn the_nulls_that_strict_mode_adds_are_dropped_at_any_depth() {
    let schema = json!({
        "properties": {
            "parent": {"type": "string"},
            "clear": {"type": ["string", "null"]},
            "rows": {"type": "array", "items": {"$ref": "#/$defs/Row"}},
            "either": {"oneOf": [{"type": "string"}, {"$ref": "#/$defs/Row"}]},
        },
        "$defs": {"Row": object(json!({"note": {"enum": ["a"]}}))},
    });
    assert!(exported(&schema, Format::OpenAi, Strict).is_strict);
    for tool in [
        echo("t", schema.clone()),
        echo("t", schema).outside(Default::default()),
    ] {
        let registry = builder([tool]).allow("demo/t").build().unwrap();
        let toolbox = Toolbox::new(&registry, Format::OpenAi).strict();
        let sent = json!({
            "parent": null,
            "clear": null,
            "rows": [{"note": null}],
            "either": {"note": null},
        });
        let result = answer(&toolbox, "mcp__demo__t", sent).await;
        let received: Value = result.text().parse().unwrap();
        assert_eq!(received, json!({"clear": null, "rows": [{}], "either": {}}));
    }
}

#[tokio::test]
async fn an_outside_tool_says_that_a_null_was_left_out_unless_strict_mode_put_it_there() {
    let schema = json!({"properties": {"due": {"type": "string"}}});
    let tool = Tool::relaying("demo", "t", schema, async |arguments, _| {
        Ok(ToolResult::new([Content::text(arguments.text)]))
    });
    let registry = builder([tool.outside(Default::default())])
        .allow("demo/t")
        .build()
        .unwrap();
    let toolbox = Toolbox::new(&registry, Format::OpenAi);
    let plain = answer(&toolbox, "mcp__demo__t", json!({"due": null})).await;
    assert!(plain.text().starts_with("{}\n[toolbind left `due` out"));
    let strict = answer(&toolbox.strict(), "mcp__demo__t", json!({"due": null})).await;
    assert_eq!(strict.text(), "{}");
}

#[tokio::test]
async fn output_is_cut_between_characters_also_through_the_broker() {
    let long = Tool::from_fn("demo", "long", json!({}), |_, _| Ok("→".repeat(100_001)));
    let toolbox = Toolbox::new(&builder([long]).build().unwrap(), Format::OpenAi);
    let direct = answer(&toolbox, "long", json!({})).await;
    assert!(direct.text().ends_with("; 1 more were dropped]"));

    let request = json!({"action": "call", "capability_id": "mcp-tool:demo/long"});
    let result = answer(&toolbox.max_output_chars(2), "use_capability", request).await;
    assert_eq!(
        result.text(),
        "→→\n[output cut at 2 characters; 99999 more were dropped]"
    );
}

/// The response, with the reason for which it ended.
fn ended(format: Format, mut response: Value, reason: &str) -> Value {
    let place = match format {
        Format::Anthropic => &mut response["stop_reason"],
        Format::OpenAi => &mut response["choices"][0]["finish_reason"],
        Format::OpenAiResponses => &mut response["status"],
        Format::Gemini => &mut response["candidates"][0]["finishReason"],
        _ => &mut response["stopReason"],
    };
    *place = reason.into();
    response
}

#[tokio::test]
async fn the_calls_of_a_response_that_was_cut_off_or_refused_do_not_run() {
    let registry = builder([echo("delete", json!({}))]).build().unwrap();
    let calls = [("delete", json!({})), ("delete", json!({"all": true}))];
    for (format, plain, early) in [
        (
            Format::Anthropic,
            "tool_use end_turn",
            "max_tokens refusal model_context_window_exceeded",
        ),
        (Format::OpenAi, "tool_calls stop", "length content_filter"),
        (
            Format::OpenAiResponses,
            "completed",
            "incomplete failed cancelled in_progress",
        ),
        (
            Format::Gemini,
            "STOP",
            "MAX_TOKENS SAFETY MALFORMED_FUNCTION_CALL SOMETHING_NEW",
        ),
        (
            Format::Bedrock,
            "tool_use end_turn",
            "max_tokens guardrail_intervened malformed_tool_use",
        ),
    ] {
        let toolbox = Toolbox::new(&registry, format);
        for (reasons, refusals) in [(plain, 0), (early, 2)] {
            for reason in reasons.split(' ') {
                let response = ended(format, response(format, &calls), reason);
                let messages = toolbox
                    .offer("")
                    .answer(&response, &Context::default())
                    .await;
                let text = json!(messages).to_string();
                assert_eq!(
                    text.matches("was not run").count(),
                    refusals,
                    "{reason}: {text}"
                );
                // Nor does a loop of the user's own run them.
                let call = format.calls(&response).remove(1);
                let result = registry.call(&call.name, &call.arguments).await;
                assert_eq!(result.is_error, refusals > 0, "{reason}");
            }
        }
    }
}

#[test]
fn a_call_is_cut_off_by_its_own_status_by_a_fallback_and_by_a_refusal() {
    let is_cut_off = |format: Format, response: Value| {
        Vec::from_iter(
            format
                .calls(&response)
                .iter()
                .map(|call| call.cut_off.is_some()),
        )
    };
    let calls = [("a", json!({})), ("b", json!({}))];
    let mut responses = response(Format::OpenAiResponses, &calls);
    responses["output"][2]["status"] = "incomplete".into();
    assert_eq!(
        is_cut_off(Format::OpenAiResponses, responses),
        [false, true]
    );

    let mut anthropic = response(Format::Anthropic, &calls);
    anthropic["content"]
        .as_array_mut()
        .unwrap()
        .insert(2, json!({"type": "fallback"}));
    assert_eq!(is_cut_off(Format::Anthropic, anthropic), [true, false]);

    let mut chat = response(Format::OpenAi, &calls);
    chat["choices"][0]["message"]["refusal"] = "No.".into();
    assert_eq!(is_cut_off(Format::OpenAi, chat), [true, true]);
}

#[tokio::test]
async fn rules_cover_the_hosts_tools_and_judge_the_broker_by_its_target() {
    let toolbox = |rule: &str| {
        let registry = builder([echo("a", json!({})), echo("b", json!({}))]).deny(rule);
        let budget = Budget::new(&registry.build().unwrap()).ranked(0);
        Toolbox::within(budget, Format::OpenAi).with_tools([echo("shell", json!({}))])
    };
    let through_broker = json!({"action": "call", "capability_id": "demo/a"});
    for (rule, runs_shell, runs_through_broker) in [
        ("*", false, false),
        ("shell", false, true),
        ("*_*y", true, true),
        ("use_capability", true, false),
        ("toolbind/*", true, false),
    ] {
        let toolbox = toolbox(rule);
        let offered = toolbox.offer("").tools().to_string();
        assert_eq!(offered.contains("shell"), runs_shell, "{rule}");
        assert_eq!(
            !answer(&toolbox, "shell", json!({})).await.is_error,
            runs_shell,
            "{rule}"
        );
        let result = answer(&toolbox, "use_capability", through_broker.clone()).await;
        assert_eq!(!result.is_error, runs_through_broker, "{rule}");
    }
}
