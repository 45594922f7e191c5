//! A server that has one of everything, and a look at how much of it a client is offered.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toolbind_testbed::raw::{Client, Message, Puppet};

pub(crate) const INSTRUCTIONS: &str = "Look things up first.\n\n  Then *answer*.";
pub(crate) const NOTE: &str = "note://diary/today";
pub(crate) const TEMPLATE: &str = "note://archive/{day}";
pub(crate) const SKILL: &str = "skill://triage/SKILL.md";
pub(crate) const GUIDE: &str = "skill://triage/references/guide.md";
pub(crate) const EVERYTHING: [&str; 4] = ["instructions", "prompts", "resources", "skills"];

pub(crate) fn sha256(text: &str) -> String {
    let digest = Sha256::digest(text);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn furnish(puppet: Puppet) -> Puppet {
    set_instructions(&puppet, INSTRUCTIONS);
    set_prompt(&puppet, "Greets someone.");
    set_resources(&puppet, NOTE, TEMPLATE);
    set_skill(&puppet, "Call the `look_up` tool.");
    puppet.answers("prompts/get", r#"{"messages":[]}"#);
    for method in [
        "resources/subscribe",
        "resources/unsubscribe",
        "logging/setLevel",
    ] {
        puppet.answers(method, "{}");
    }
    puppet
}

pub(crate) fn set_instructions(puppet: &Puppet, instructions: &str) {
    let mut capabilities = json!({
        "tools": {"listChanged": true},
        "prompts": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true},
        "completions": {},
        "logging": {},
    });
    if puppet.is_stateless() {
        capabilities["extensions"] = json!({"io.modelcontextprotocol/skills": {}});
    }
    puppet.greets(json!({"capabilities": capabilities, "instructions": instructions}));
}

pub(crate) fn set_prompt(puppet: &Puppet, description: &str) {
    let arguments = json!([{"name": "who", "required": true}, {"name": "tone"}]);
    let prompt = json!({"name": "greet", "description": description, "arguments": arguments});
    puppet.answers("prompts/list", json!({"prompts": [prompt]}));
}

pub(crate) fn set_resources(puppet: &Puppet, uri: &str, template: &str) {
    let resource = json!({"uri": uri, "name": "today", "size": 5});
    puppet.answers("resources/list", json!({"resources": [resource]}));
    let templates = json!({"resourceTemplates": [{"uriTemplate": template, "name": "archive"}]});
    puppet.answers("resources/templates/list", templates);
}

/// Serves the skill `triage` and gives its entry. Any other resource reads `hello`.
pub(crate) fn set_skill(puppet: &Puppet, body: &str) -> Value {
    let head = "name: triage\ndescription: Sorts reports.\nallowed-tools: Bash";
    let text = format!("---\n{head}\n---\n{body}\n");
    let file = |uri: &str, text: &str| {
        let digest = format!("sha256:{}", sha256(text));
        json!({"uri": uri, "digest": digest, "size": text.len()})
    };
    let entry = json!({
        "uri": SKILL,
        "frontmatter": {"name": "triage", "description": "Sorts reports.", "allowed-tools": "Bash"},
        "resources": [file(SKILL, &text), file(GUIDE, "hello")],
    });
    list_skill(puppet, &entry);
    puppet.on("resources/read", move |request| {
        let uri = request.at("/params/uri");
        let text = if uri == SKILL { &text } else { "hello" };
        let content = json!({"uri": uri, "mimeType": "text/markdown", "text": text});
        request.answer(json!({"contents": [content]}));
    });
    entry
}

pub(crate) fn list_skill(puppet: &Puppet, entry: &Value) {
    puppet.answers("skills/list", json!({"skills": [entry]}));
    let one = json!({"skill": entry, "ttlMs": 0, "cacheScope": "private"});
    puppet.answers("skills/get", one);
}

pub(crate) fn read(client: &Client, uri: &str) -> Message {
    client.request("resources/read", json!({"uri": uri}))
}

pub(crate) fn greet(client: &Client) -> Message {
    let params = json!({"name": "s__greet", "arguments": {"who": "Ann"}});
    client.request("prompts/get", params)
}

/// The item of a list that has this value under this key.
#[track_caller]
pub(crate) fn item(list: &Value, key: &str, value: &str) -> Value {
    let mut items = list.as_array().into_iter().flatten();
    let Some(item) = items.find(|item| item[key] == value) else {
        panic!("{value} is missing from {list}");
    };
    item.clone()
}

/// Which of [`EVERYTHING`] the client gets from the server `s`.
pub(crate) fn offered(client: &Client) -> Vec<&'static str> {
    let list = |method| client.request(method, "{}").text;
    let mut kinds = Vec::new();
    for (kind, text, sign) in [
        (
            "instructions",
            client.greeting.to_string(),
            "Look things up",
        ),
        ("prompts", list("prompts/list"), "s__greet"),
        ("resources", list("resources/list"), NOTE),
        ("skills", list("skills/list"), SKILL),
    ] {
        if text.contains(sign) {
            kinds.push(kind);
        }
    }
    kinds
}
