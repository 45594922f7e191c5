//! Who asks the user, how often, and what "always" does.

use serde_json::{Value, json};
use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::stage::assert_has;

use crate::client::{CLAUDE, Client, GEMINI};

/// One of each generation that can be asked.
const ASKABLE: [&str; 2] = [CLAUDE, "someone"];
const LOOKED: &str = "look {}";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "")}));
    sandbox
}

fn always() -> Value {
    json!({"action": "accept", "content": {"allow": "Yes, and always allow this tool"}})
}

fn users_config(sandbox: &Sandbox) -> Value {
    sandbox.read(USER_CONFIG).parse().unwrap()
}

#[test]
fn toolbind_asks_only_where_the_host_has_not() {
    for (options, direct, brokered) in [
        ("", 0, 1),
        ("--approval host", 0, 0),
        ("--approval toolbind", 1, 1),
    ] {
        let sandbox = sandbox();
        let mut client = Client::start(&sandbox, CLAUDE, &format!("--installed {options}"));
        assert_eq!(client.call("s__look", json!({})), LOOKED);
        assert_eq!(client.questions.len(), direct, "{options}");
        let mut client =
            Client::start(&sandbox, CLAUDE, &format!("--installed --broker {options}"));
        assert_eq!(client.through_broker("s/look"), LOOKED);
        assert_eq!(client.questions.len(), brokered, "{options}");
    }
}

#[test]
fn always_writes_that_one_tool_to_the_users_config_and_holds_at_once() {
    for host in ASKABLE {
        let sandbox = sandbox();
        let tools = json!([{"name": "*", "inputSchema": {"type": "object"}}]);
        sandbox.write("s.tools", tools);
        let mut client = Client::start(&sandbox, host, "--installed --broker");
        assert_eq!(client.through_broker("s/look"), LOOKED);
        assert_eq!(users_config(&sandbox)["permissions"], Value::Null);

        client.answer = always();
        for tool in ["s/look", "mcp-tool:s/*", "s/look", "mcp-tool:s/*"] {
            assert_has(&client.through_broker(tool), &[" {}"]);
        }
        assert_eq!(client.questions.len(), 3);
        assert_eq!(
            users_config(&sandbox)["permissions"]["allow"][0],
            "mcp__s__look"
        );

        client.answer["action"] = "decline".into();
        assert_has(&client.through_broker("s/echo"), &["the user declined"]);
        assert_eq!(sandbox.starts("s"), 1);
        assert_eq!(
            users_config(&sandbox)["permissions"]["allow"]
                .as_array()
                .unwrap()
                .len(),
            2
        );
    }
}

#[test]
fn always_stays_with_the_project_or_the_named_config_whose_server_it_is() {
    let sandbox = Sandbox::new();
    let config = json!({"mcpServers": {"s": sandbox.script("s", "")}}).to_string();
    sandbox.write("project/.mcp.json", &config);
    sandbox.write("project/team.json", &config);
    sandbox.run(&["plugin", "approve", "s"]).ok();
    for options in ["--installed --broker", "--config team.json --broker"] {
        for expected in [1, 0] {
            let mut client = Client::start(&sandbox, CLAUDE, options);
            client.answer = always();
            assert_eq!(client.through_broker("s/look"), LOOKED);
            assert_eq!(client.questions.len(), expected, "{options}");
        }
    }
    assert_eq!(users_config(&sandbox)["permissions"], Value::Null);
    assert_eq!(sandbox.read("project/.mcp.json"), config);
    assert_eq!(sandbox.read("project/team.json"), config);
}

#[test]
fn each_choice_of_the_form_answers_the_question() {
    let sandbox = sandbox();
    let mut client = Client::start(&sandbox, CLAUDE, "--installed --broker");
    client.through_broker("s/look");
    let field = client.questions[0]["requestedSchema"]["properties"]["allow"].clone();
    let mut choices = field["enum"].as_array().unwrap().clone();
    assert_eq!(choices.len(), 3);
    choices.sort_by_key(|it| it.to_string().contains("always"));
    for choice in choices {
        client.answer = json!({"action": "accept", "content": {"allow": choice}});
        let has_run = client.through_broker("s/look") == LOOKED;
        assert_eq!(has_run, choice.as_str().unwrap().starts_with("Yes"));
    }
}

#[test]
fn an_ask_rule_offers_no_always() {
    let sandbox = sandbox();
    sandbox.run(&["rule", "ask", "s/look"]).ok();
    let mut client = Client::start(&sandbox, CLAUDE, "--installed --approval host");
    client.answer = always();
    assert_eq!(client.call("s__look", json!({})), LOOKED);
    assert_eq!(
        client.questions[0]["requestedSchema"]["properties"],
        json!({})
    );
    assert_eq!(
        users_config(&sandbox)["permissions"],
        json!({"ask": ["s/look"]})
    );
}

#[test]
fn where_nobody_answers_the_error_gives_a_command_that_works() {
    for (host, options) in [
        (GEMINI, "--installed"),
        (CLAUDE, "--config team.json"),
        ("someone", "--installed"),
    ] {
        let sandbox = sandbox();
        sandbox.write("project/team.json", sandbox.read(USER_CONFIG));
        let call = || {
            let mut client = Client::start(&sandbox, host, &format!("{options} --broker"));
            client.answer = json!({"action": "cancel"});
            client.through_broker("s/look")
        };
        let refusal = call();
        assert!(!refusal.contains("declined"), "{refusal}");
        let (_, command) = refusal.split_once("can run `toolbind ").expect(&refusal);
        let words = Vec::from_iter(command.split('`').next().unwrap().split(' '));
        sandbox.run(&words).ok();
        assert_eq!(call(), LOOKED);
    }
}

#[test]
fn a_host_that_cannot_be_asked_answers_an_ask_rule_only_by_the_users_choice() {
    let sandbox = sandbox();
    sandbox.run(&["rule", "ask", "s/look"]).ok();
    sandbox.run(&["rule", "deny", "s/echo"]).ok();
    let refusal = Client::start(&sandbox, GEMINI, "--installed").call("s__look", json!({}));
    assert_has(&refusal, &["no way to ask the user", "--approval host"]);
    let mut client = Client::start(&sandbox, GEMINI, "--installed --approval host");
    assert_eq!(client.call("s__look", json!({})), LOOKED);
    // The host may have been told once to allow the broker for good.
    let mut client = Client::start(&sandbox, GEMINI, "--installed --broker --approval host");
    assert_has(&client.through_broker("s/look"), &["no `--broker`"]);
    assert_has(&client.through_broker("s/echo"), &["is denied"]);
}

#[test]
fn rule_says_when_it_adds_nothing_or_misses() {
    let sandbox = Sandbox::new();
    let said = |args: &[&str]| {
        let ran = sandbox.run(&[&["rule"], args].concat());
        ran.ok();
        ran.stderr
    };
    assert_has(
        &said(&["deny", "date/*", "--project"]),
        &["added", ".mcp.json"],
    );
    assert_has(&said(&["deny", "date/*", "--project"]), &["already"]);
    assert_has(
        &said(&["allow", "date/current_date"]),
        &["no effect, because of the deny"],
    );
    assert_has(
        &said(&["ask", "wordcount/word_cuont"]),
        &["matches no tool"],
    );
    assert_eq!(
        sandbox.run(&["rule", "allow", "x", "--project"]).code,
        Some(2)
    );
}

#[test]
fn a_rule_can_be_found_and_taken_out() {
    let sandbox = Sandbox::new();
    sandbox.run(&["rule", "deny", "date/*", "--local"]).ok();
    sandbox.run(&["rule", "allow", "date/*"]).ok();
    let effects = || sandbox.run(&["rule", "list", "--json"]).column("effect");
    assert_eq!(effects(), ["allow", "deny"]);
    assert_has(sandbox.run(&["rule", "list"]).ok(), &["mcp.json, for "]);
    let remove = ["rule", "remove", "deny", "date/*", "--local"];
    assert_has(sandbox.run(&remove[..4]).failed(), &["no such rule"]);
    sandbox.run(&remove).ok();
    assert_eq!(effects(), ["allow"]);
}
