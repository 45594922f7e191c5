//! How the servers of plugin folders start.

use serde_json::{Value, json};
use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::assert_has;

const OPTION: &str = "CLAUDE_PLUGIN_OPTION_TEAM_NAME";

/// A scripted server that a shell starts, so that it has `PWD`.
fn entry(sandbox: &Sandbox, value: &str) -> Value {
    let mut entry = sandbox.script("s", "");
    let program = std::mem::replace(&mut entry["command"], "sh".into());
    let shell = [
        "-c".into(),
        "export PWD; exec \"$0\" \"$@\"".into(),
        program,
    ];
    entry["args"].as_array_mut().unwrap().splice(0..0, shell);
    entry["env"]["V"] = value.into();
    entry
}

fn variable(sandbox: &Sandbox, name: &str, option: Option<&str>) -> Ran {
    let arguments = json!({"name": name}).to_string();
    let mut command = sandbox.command(&["tool", "call", "s.env", &arguments]);
    command.args(["--plugin-dir", "../p"]).env_remove(OPTION);
    Ran::of(command.envs(option.map(|value| (OPTION, value))))
}

#[test]
fn a_codex_server_starts_in_its_plugin_and_still_knows_the_project() {
    let sandbox = Sandbox::new();
    let path = |folder| sandbox.path(folder).display().to_string();
    let value_of = |name| variable(&sandbox, name, None).ok().trim().to_owned();
    sandbox.write("p/.codex-plugin/plugin.json", json!({"name": "p"}));
    sandbox.write("p/below/file", "");
    let plain = entry(&sandbox, "${PLUGIN_ROOT} ${CLAUDE_PROJECT_DIR}");
    sandbox.write("p/.mcp.json", json!({"s": plain}));
    assert_eq!(value_of("PWD"), path("p"));
    assert_eq!(value_of("V"), format!("{} {}", path("p"), path("project")));

    let mut with_cwd = entry(&sandbox, "");
    with_cwd["cwd"] = "below".into();
    sandbox.write("p/.mcp.json", json!({"mcpServers": {"s": with_cwd}}));
    assert_eq!(value_of("PWD"), path("p/below"));

    sandbox.write("p/.claude-plugin/plugin.json", json!({"name": "p"}));
    assert_eq!(value_of("PWD"), path("p/below"));
    sandbox.write("p/.mcp.json", json!({"s": entry(&sandbox, "")}));
    assert_eq!(value_of("PWD"), path("project"));
}

#[test]
fn an_option_comes_from_its_variable_or_else_its_default() {
    let sandbox = Sandbox::new();
    let write = |option: Value| {
        let options = json!({"team_name": option, "port": {"default": 80}});
        let manifest = json!({"name": "p", "userConfig": options});
        sandbox.write("p/.claude-plugin/plugin.json", manifest);
    };
    let server = entry(&sandbox, "${user_config.team_name}:${user_config.port}");
    sandbox.write("p/.mcp.json", json!({"s": server}));
    write(json!({"default": "usual"}));
    assert_eq!(variable(&sandbox, "V", None).ok(), "usual:80\n");
    assert_eq!(variable(&sandbox, "V", Some("mine")).ok(), "mine:80\n");

    write(json!({"required": true}));
    assert_eq!(variable(&sandbox, "V", Some("mine")).ok(), "mine:80\n");
    assert_has(
        variable(&sandbox, "V", None).failed(),
        &["`team_name`", OPTION],
    );
}

#[test]
fn an_option_from_the_environment_is_a_secret() {
    let sandbox = Sandbox::new();
    let args = ["-c", "echo said $0 >&2", "${user_config.team_name}"];
    let servers = json!({"s": {"command": "sh", "args": args}});
    sandbox.write(
        "p/.claude-plugin/plugin.json",
        json!({"name": "p", "mcpServers": servers}),
    );
    let ran = variable(&sandbox, "V", Some("hush-hush"));
    assert_has(ran.failed(), &[&format!("said ${{{OPTION}}}")]);
}

#[test]
fn checking_a_marketplace_starts_none_of_the_projects_servers() {
    let sandbox = Sandbox::new();
    let list = |folder: &str, name: &str, source: &str| {
        let servers = json!({name: sandbox.script(name, "")});
        let entry = json!({"name": name, "source": source, "mcpServers": servers});
        let file = format!("{folder}/.claude-plugin/marketplace.json");
        sandbox.write(&file, json!({"plugins": [entry]}));
    };
    let manifest = json!({"name": "inner"});
    sandbox.write("project/plugins/inner/.claude-plugin/plugin.json", manifest);
    list("project", "inner", "./plugins/inner");
    sandbox.run(&["check", "--connect", "."]).ok();
    sandbox.run(&["check", "--connect", ".."]).ok();
    sandbox
        .run(&["check", "--connect", ".", "plugins/inner"])
        .ok();
    list(".", "outer", "./project");
    sandbox.run(&["check", "--connect", ".."]).ok();
    assert_eq!(sandbox.starts("inner") + sandbox.starts("outer"), 0);

    sandbox
        .run(&["check", "--connect", ".", "--plugin-dir", "."])
        .ok();
    assert_eq!(sandbox.starts("inner"), 1);
}
