//! What a model is told of skills and servers, and which names it is given.

use serde_json::{Value, json};
use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::stage::assert_has;

use crate::client::{CLAUDE, CODEX, Client, GEMINI, OPENCODE, bound_name, write_skill};

const SKILLS: &str = "project/.agents/skills";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let servers = json!({"my-s": sandbox.script("s", "")});
    let config = json!({"mcpServers": servers, "permissions": {"deny": ["my-s/crash"]}});
    sandbox.write(USER_CONFIG, config);
    let body = "Use `mcp__my-s__look`, never `mcp__my-s__crash`, and then `mcp__jira__search`.";
    write_skill(&sandbox, SKILLS, "peek", body);
    sandbox.write(&format!("{SKILLS}/peek/notes.md"), "Look twice.");
    sandbox
}

#[test]
fn each_host_gets_its_own_spelling_on_every_route() {
    let sandbox = sandbox();
    for (host, options, prefix, look) in [
        (CLAUDE, "", "mcp__toolbind__", "my-s__look"),
        (CLAUDE, "--as my.tools", "mcp__my_tools__", "my-s__look"),
        (CODEX, "--as my-tools", "mcp__my_tools__", "my_s__look"),
        (GEMINI, "", "mcp_toolbind_", "my-s__look"),
        (OPENCODE, "--as tb", "tb_", "my-s__look"),
        ("someone", "", "", "my-s__look"),
    ] {
        let mut client = Client::start(&sandbox, host, &format!("--installed --wait 30 {options}"));
        let name = format!("{prefix}{look}");
        let first_line = format!("Servers: my-s. Skills (load with {prefix}activate_skill): peek.");
        assert_eq!(client.instructions.lines().next(), Some(&*first_line));

        let activated = client.activate("peek");
        assert_has(
            &activated,
            &[&format!("for `{prefix}read_skill_file`: `notes.md`")],
        );
        let prompt = client.request("prompts/get", json!({"name": "peek"}));
        let resource = client.request("resources/read", json!({"uri": "skill://peek/SKILL.md"}));
        let texts = [
            &prompt["messages"][0]["content"]["text"],
            &resource["contents"][0]["text"],
        ];
        for text in texts
            .map(|it| it.as_str().unwrap())
            .iter()
            .chain([&&*activated])
        {
            assert_eq!(bound_name(text, "my-s/look"), name, "{host}");
            assert_eq!(
                text.contains("that is, or ends with, the name"),
                prefix.is_empty()
            );
        }
        let file = json!({"name": "peek", "path": "notes.md"});
        assert_eq!(client.call("read_skill_file", file), "Look twice.");
        assert_has(
            &client.call("my-s__lok", json!({})),
            &[&format!("`{name}`")],
        );
        let denied = format!("`{}` is denied", name.replace("look", "crash"));
        assert_has(&client.call("my-s__crash", json!({})), &[&denied]);
    }
}

#[test]
fn only_a_tool_that_we_forbid_or_know_to_be_gone_is_called_unavailable() {
    let text = Client::start(&sandbox(), GEMINI, "--installed").activate("peek");
    assert_has(&text, &["`mcp__my-s__crash` is unavailable"]);
    assert_has(
        &text,
        &["`mcp__jira__search` is not one of these tools; use it if"],
    );
}

#[test]
fn the_broker_gives_the_name_that_can_be_called() {
    let sandbox = sandbox();
    let mut entry = sandbox.script("s", "");
    entry["tools"] = json!({"pin": ["look"]});
    sandbox.configure(json!({"my-s": entry}));
    let mut client = Client::start(&sandbox, OPENCODE, "--installed --broker");
    for (tool, name) in [
        ("look", "toolbind_my-s__look"),
        ("echo", "toolbind_use_capability"),
    ] {
        let inspect = json!({"action": "inspect", "capability_id": tool});
        let answer: Value = client.call("use_capability", inspect).parse().unwrap();
        assert_eq!(answer["callable_name"], name);
    }
    assert_has(&client.through_broker("ecoh"), &["`mcp-tool:my-s/echo`"]);
}

#[test]
fn a_long_name_leaves_room_for_every_prefix_and_can_be_called_at_once() {
    let sandbox = Sandbox::new();
    let server = "plugin_chrome-devtools-mcp_chrome-devtools";
    let long = [
        &"x".repeat(70),
        "performance_start_trace_a",
        "performance_start_trace_b",
    ];
    let tools = long.map(|name| json!({"name": name, "inputSchema": {"type": "object"}}));
    sandbox.write("s.tools", json!(tools));
    sandbox.configure(json!({server: sandbox.script("s", "only-changed")}));
    let names = Client::start(&sandbox, GEMINI, "--installed").tools();
    assert_eq!(names.len(), 3);
    for (name, own) in names.iter().zip(long) {
        assert!(format!("mcp__toolbind__{name}").len() <= 64, "{name}");
        // This client calls before the server has listed anything.
        let mut client = Client::start(&sandbox, GEMINI, "--installed --wait 0");
        assert_eq!(client.call(name, json!({})), format!("{own} {{}}"));
    }
    assert_has(&names[1], &["__performance_start_trace_a_"]);
}

#[test]
fn a_name_from_behind_the_gateway_means_its_tool_in_a_rule() {
    let sandbox = sandbox();
    sandbox
        .run(&["rule", "deny", "mcp_toolbind_my-s__echo"])
        .ok();
    sandbox
        .run(&["rule", "deny", "mcp__toolbind__my_s__e*v"])
        .ok();
    for tool in ["my-s/echo", "my-s/env"] {
        assert_has(
            sandbox.run(&["tool", "call", tool]).failed(),
            &["is denied"],
        );
    }
    sandbox.run(&["tool", "call", "toolbind_my-s__look"]).ok();
}

#[test]
fn a_long_catalog_is_cut_to_what_hosts_show_and_the_rest_can_be_asked_for() {
    let sandbox = Sandbox::new();
    let mut servers = json!({});
    for number in 0..200 {
        let text = format!("---\ndescription: {}\n---\nText.", "é <word> ".repeat(90));
        sandbox.write(&format!("{SKILLS}/skill-{number:03}/SKILL.md"), text);
    }
    for number in 0..12 {
        servers[format!("a-rather-long-name-{number}")] = sandbox.script("s", "");
    }
    sandbox.configure(servers);
    let mut client = Client::start(&sandbox, CODEX, "--installed --wait 30");
    let first_line = client.instructions.lines().next().unwrap();
    assert!((200..=250).contains(&first_line.len()), "{first_line}");
    assert_has(
        first_line,
        &["a-rather-long-name-0", "skill-000", "more. Skills"],
    );
    assert!(client.instructions.len() < 2600);
    assert_has(&client.instructions, &["`*` gives all 200", "&lt;word&gt;"]);
    assert_eq!(client.activate("*").matches("<skill>").count(), 200);
}

#[test]
fn a_rule_can_take_the_skills_tools_away() {
    let sandbox = sandbox();
    sandbox.run(&["rule", "deny", "activate_skill"]).ok();
    let mut client = Client::start(&sandbox, GEMINI, "--installed");
    assert_eq!(client.instructions, "Servers: my-s.");
    assert!(!client.tools().contains(&"activate_skill".into()));
}

#[test]
fn an_installed_gateway_has_no_sample_and_only_approved_servers() {
    let sandbox = sandbox();
    let itself = json!({"command": "toolbind", "args": ["serve", "--installed"]});
    let servers = json!({"date": sandbox.script("date", ""), "tb": itself});
    sandbox.write("project/.mcp.json", json!({"mcpServers": servers}));
    let servers = || {
        let client = Client::start(&sandbox, GEMINI, "--installed");
        client.instructions.split('.').next().unwrap().to_owned()
    };
    assert_eq!(servers(), "Servers: my-s");
    sandbox.run(&["plugin", "approve", "date"]).ok();
    sandbox.run(&["plugin", "approve", "tb"]).ok();
    assert_eq!(servers(), "Servers: date, my-s");
}

#[test]
fn a_host_that_drops_instructions_finds_the_skills_in_the_tools_description() {
    let sandbox = Sandbox::new();
    write_skill(&sandbox, "project/.agents/skills", "peek", "Look.");
    let listed = Client::start(&sandbox, GEMINI, "--installed").request("tools/list", json!({}));
    assert_has(
        &listed["tools"].to_string(),
        &["They are: peek. The name `*`"],
    );
}
