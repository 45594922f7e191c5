//! Runs a script on two clients, and finds where the answers differ by more than they may.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::client::{Client, Message};
use crate::scripts::{self, Step};

/// The values whose keys must keep their order. A tool's schema is not among them as a
/// whole: the Python SDK orders its outermost keywords by the generation that it speaks.
const ORDERED: [&str; 5] = [
    "properties",
    "$defs",
    "requestedSchema",
    "structuredContent",
    "data",
];

/// The messages that belong to the request during which they come.
const RELAYED: [&str; 3] = [
    "notifications/progress",
    "sampling/createMessage",
    "elicitation/create",
];

/// Asserts that the gateway, which puts `prefix` before names, answers as the server does.
pub(crate) fn assert_alike(server: &str, mut direct: Client, mut gateway: Client, prefix: &str) {
    let mut found = greeting_differences(&direct.greeting, &gateway.greeting);
    let script = scripts::of(server);
    // The two servers share their files, so one run ends before the other starts.
    let outcomes: Vec<_> = script.iter().map(|it| run(&mut direct, it, "")).collect();
    for (step, mut expected) in script.iter().zip(outcomes) {
        let got = run(&mut gateway, step, prefix);
        let label = match step {
            Step::Ask(method, params) | Step::Fail(method, params) | Step::Miss(method, params) => {
                format!("{method} {params} at ")
            }
            Step::AwaitUpdate => "the update at ".into(),
        };
        let should_fail = matches!(step, Step::Fail(..) | Step::Miss(..));
        let is_sound = expected["failed"] == should_fail;
        assert!(is_sound, "the script is wrong: {label}{expected}");
        list_as_the_gateway_does(&mut expected, prefix);
        compare(&label, &expected, &got, &mut found);
    }
    assert!(found.is_empty(), "{server} differs:\n{}", found.join("\n"));
}

fn greeting_differences(direct: &Value, gateway: &Value) -> Vec<String> {
    let mut found = Vec::new();
    let instructions = |it: &Value| it["instructions"].as_str().unwrap_or("").to_owned();
    if !instructions(gateway).contains(&instructions(direct)) {
        found.push("the instructions are missing".into());
    }
    for name in ["prompts", "resources", "resources/subscribe", "completions"] {
        let pointer = format!("/capabilities/{name}");
        let offers = |greeting: &Value| greeting.pointer(&pointer).is_some_and(|it| it != false);
        if offers(direct) && !offers(gateway) {
            found.push(format!("the capability {name} is missing"));
        }
    }
    found
}

/// All that a client learns from a step.
fn run(client: &mut Client, step: &Step, prefix: &str) -> Value {
    let (Step::Ask(method, params) | Step::Fail(method, params) | Step::Miss(method, params)) =
        step
    else {
        let update = client.notification("notifications/resources/updated");
        return json!({"failed": update.is_none(), "update": update.as_ref().map(comparable)});
    };
    let mut params = params.clone();
    for pointer in ["/name", "/ref/name"] {
        if let Some(Value::String(name)) = params.pointer_mut(pointer) {
            name.insert_str(0, prefix);
        }
    }
    let earlier = client.heard.len();
    let reply = client.request(method, params);
    if let Step::Miss(..) = step {
        return json!({"failed": reply.is_failure()});
    }
    let mut outcome = comparable(&reply);
    outcome["failed"] = reply.is_failure().into();
    let heard = client.heard[earlier..].iter();
    let relayed = heard.filter(|it| RELAYED.iter().any(|kind| it.json["method"] == *kind));
    outcome["heard"] = relayed.map(comparable).collect();
    if let Some(Value::Object(result)) = outcome.get_mut("result") {
        drop_what_the_gateway_sets(method, result);
    }
    outcome
}

fn drop_what_the_gateway_sets(method: &str, result: &mut serde_json::Map<String, Value>) {
    if let Some(Value::Object(meta)) = result.get_mut("_meta") {
        meta.remove("io.modelcontextprotocol/serverInfo");
        if meta.is_empty() || method == "tools/list" {
            result.remove("_meta");
        }
    }
    if method.ends_with("/list") {
        result.remove("ttlMs");
        result.remove("cacheScope");
    }
    // Only tools come in a promised order.
    for list in ["prompts", "resources", "resourceTemplates"] {
        if let Some(Value::Array(items)) = result.get_mut(list) {
            items.sort_by_key(|it| it["name"].to_string());
        }
    }
}

fn list_as_the_gateway_does(outcome: &mut Value, prefix: &str) {
    if let Some(Value::Array(tools)) = outcome.pointer_mut("/result/tools") {
        tools.retain(|tool| tool["execution"]["taskSupport"] != "required");
        tools.sort_by_key(|tool| tool["name"].as_str().map(String::from));
        for tool in tools {
            if tool["execution"]["taskSupport"] == "optional" {
                tool.as_object_mut().unwrap().remove("execution");
            }
        }
    }
    for pointer in ["/result/tools", "/result/prompts"] {
        if let Some(Value::Array(items)) = outcome.pointer_mut(pointer) {
            for item in items {
                item["name"] = format!("{prefix}{}", item["name"].as_str().unwrap()).into();
            }
        }
    }
}

/// A message without its own ID, or any random one.
fn comparable(message: &Message) -> Value {
    // The everything server quotes its session's ID, and has none on stdio.
    let mut text = message.text.replace("session undefined", "session UUID");
    for word in message
        .text
        .split(|it: char| it != '-' && !it.is_ascii_hexdigit())
    {
        if word.split('-').map(str::len).eq([8, 4, 4, 4, 12]) {
            text = text.replace(word, "UUID");
        }
    }
    let mut json = parse(&text);
    json.as_object_mut().unwrap().remove("id");
    json
}

/// Parses JSON, but keeps each of the [`ORDERED`] values as its text.
fn parse(text: &str) -> Value {
    if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(text) {
        return items.iter().map(|item| parse(item.get())).collect();
    }
    let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(text) else {
        return serde_json::from_str(text).unwrap();
    };
    let mut object = json!({});
    for (key, value) in fields {
        object[&key] = if ORDERED.contains(&key.as_str()) {
            value.get().into()
        } else {
            parse(value.get())
        };
    }
    object
}

fn compare(place: &str, expected: &Value, got: &Value, found: &mut Vec<String>) {
    match (expected, got) {
        (Value::Object(left), Value::Object(right)) => {
            let absent = json!("(absent)");
            for key in left.keys().chain(right.keys()).collect::<BTreeSet<_>>() {
                let expected = left.get(key).unwrap_or(&absent);
                let got = right.get(key).unwrap_or(&absent);
                compare(&format!("{place}/{key}"), expected, got, found);
            }
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            for (index, (expected, got)) in left.iter().zip(right).enumerate() {
                compare(&format!("{place}/{index}"), expected, got, found);
            }
        }
        _ if expected == got => {}
        _ => found.push(format!("{place}\n   direct: {expected}\n  gateway: {got}")),
    }
}
