//! Each key of another host's entry means here what it means there.

use serde_json::{Value, json};
use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::scripted::ARGS;
use toolbind_testbed::stage::{assert_has, with};

const TOKEN: &str = "tok-0123456789";

fn run(sandbox: &Sandbox, args: &[&str]) -> Ran {
    Ran::of(sandbox.command(args).env("MY_TOKEN", TOKEN))
}

/// What the server `s` of this config has in a variable.
fn variable(sandbox: &Sandbox, config: &str, name: &str) -> String {
    let arguments = json!({"name": name}).to_string();
    let ran = run(
        sandbox,
        &["--config", config, "tool", "call", "s/env", &arguments],
    );
    ran.ok().trim_end().into()
}

fn variable_with(sandbox: &Sandbox, keys: Value, name: &str) -> String {
    let entry = with(sandbox.script("s", ""), keys);
    sandbox.write("project/c.json", json!({"mcpServers": {"s": entry}}));
    variable(sandbox, "c.json", name)
}

fn program() -> String {
    std::env::current_exe().unwrap().display().to_string()
}

fn command_line(program: &str) -> Vec<&str> {
    [&[program][..], &ARGS].concat()
}

/// Keys that run this script, and then the server.
fn after_script(script: &str) -> Value {
    let script = format!("{script}; exec '{}' {}", program(), ARGS.join(" "));
    json!({"command": "sh", "args": ["-c", script]})
}

#[test]
fn variables_reach_a_program_in_each_hosts_way() {
    let sandbox = Sandbox::new();
    let env =
        "\u{feff}# keys\r\nexport A = one # first\r\nB=\"two\\nlines\"\nC='p$ss #1'\nD=\"x\ny\"\n";
    sandbox.write("project/.env", env);
    sandbox.write("project/old.env", "A=one\rB=two\r");
    let from_file = json!({"envFile": "${workspaceFolder}/.env"});
    for (keys, name, expected) in [
        (from_file.clone(), "A", "one"),
        (from_file.clone(), "B", "two\nlines"),
        (from_file.clone(), "C", "p$ss #1"),
        (from_file, "D", "x\ny"),
        (json!({"envFile": "old.env"}), "B", "two"),
        (
            json!({"environment": {"A": "{env:prod}"}}),
            "A",
            "{env:prod}",
        ),
        (
            json!({"environment": {"A": "<{env:MY_TOKEN}>"}}),
            "A",
            "<tok-0123456789>",
        ),
        (
            json!({"env_vars": ["UNSET", "MY_TOKEN"]}),
            "MY_TOKEN",
            TOKEN,
        ),
        (
            json!({"environment": {"A": "${workspaceFolderBasename}${/}"}}),
            "A",
            "project/",
        ),
        (
            after_script("for f in x; do export A=$${f}; done"),
            "A",
            "x",
        ),
        (
            with(
                after_script("export A=\"<${AUTH}>\""),
                json!({"environment": {"AUTH": "a b"}}),
            ),
            "A",
            "<a b>",
        ),
    ] {
        assert_eq!(variable_with(&sandbox, keys, name), expected);
    }
}

#[test]
fn a_command_may_start_in_the_home_folder_or_be_a_list_or_a_whole_line() {
    let sandbox = Sandbox::new();
    for name in ["home/server", "home/my server"] {
        std::os::unix::fs::symlink(program(), sandbox.path(name)).unwrap();
    }
    let args = ARGS.join(" ");
    for keys in [
        json!({"command": "~/server"}),
        json!({"command": "~/my server"}),
        json!({"command": "env", "args": command_line("~/server")}),
        json!({"command": command_line("~/server"), "args": null}),
        json!({"command": format!("env '~/my server' {args}"), "args": []}),
    ] {
        let keys = with(keys, json!({"cwd": "~/"}));
        assert_has(&variable_with(&sandbox, keys, "HOME"), &["/home"]);
    }
}

#[test]
fn headers_reach_an_endpoint_in_each_hosts_way() {
    let helper = r#"echo '{"x-key": "'$MY_TOKEN'"}'"#;
    for keys in [
        json!({"http_headers": {"x-key": TOKEN}}),
        json!({"env_http_headers": {"x-key": "MY_TOKEN", "x-other": "UNSET"}}),
        json!({"headers": {"X-Key": "old"}, "headersHelper": helper}),
    ] {
        let sandbox = Sandbox::new();
        sandbox.configure(json!({"s": with(sandbox.http_script("s", ""), keys)}));
        run(&sandbox, &["tool", "call", "s/look"]).ok();
        assert_has(&sandbox.read("s"), &[&format!("key {TOKEN}")]);
    }
}

#[test]
fn a_helper_or_a_file_is_used_only_when_an_approved_server_starts() {
    let sandbox = Sandbox::new();
    let helper = json!({"headersHelper": "touch ran; echo no-json"});
    let servers = json!({
        "web": with(sandbox.http_script("web", ""), helper),
        "s": with(sandbox.script("s", ""), json!({"envFile": "missing.env"})),
    });
    sandbox.write("project/.mcp.json", json!({"mcpServers": servers}));
    for command in [
        &["check", "--connect"][..],
        &["plugin", "list", "--connect"],
        &["tool", "list"],
    ] {
        let ran = sandbox.run(command);
        assert!(!format!("{ran:?}").contains("missing.env"), "{ran:#?}");
    }
    sandbox.run(&["plugin", "approve", "web"]).ok();
    sandbox.run(&["plugin", "approve", "s"]).ok();
    sandbox.run(&["check"]).ok();
    assert!(!sandbox.path("project/ran").exists());
    let failure = |tool| sandbox.run(&["tool", "call", tool]).failed().to_owned();
    assert_has(
        &failure("web/look"),
        &["`headersHelper` must print a JSON object"],
    );
    assert_has(
        &failure("s/look"),
        &["in `envFile`, there is no file", "missing.env"],
    );
}

#[test]
fn a_timeout_is_in_seconds_only_in_a_file_of_no_known_host() {
    let sandbox = Sandbox::new();
    let entry = with(sandbox.script("s", ""), json!({"timeout": 1001}));
    for name in ["cline.json", ".mcp.json"] {
        sandbox.write(
            &format!("project/{name}"),
            json!({"mcpServers": {"s": entry}}),
        );
    }
    let ran = sandbox.run(&["--config", "cline.json", "tool", "call", "s/look"]);
    assert_has(&ran.stderr, &["`timeout` is taken as 1001 seconds"]);
    let ran = sandbox.run(&["--config", ".mcp.json", "tool", "call", "s/hang"]);
    assert!(!ran.failed().contains("taken as"), "{ran:#?}");
}

#[test]
fn each_hosts_own_file_is_a_config() {
    let sandbox = Sandbox::new();
    let script = sandbox.script("s", "");
    let journal = &script["env"]["JOURNAL"];
    let codex = format!(
        "model = 'x'\napproval_policy = 'never'\n[mcp_servers.s]\ncommand = {}\nargs = {}\n\
         disabled_tools = ['crash']\n[mcp_servers.s.env]\n\
         QUIRKS = ''\nJOURNAL = {journal}\nA = '${{B}}'\n",
        script["command"], script["args"]
    );
    sandbox.write("home/key", "from-file\n");
    let opencode = json!({
        "mcp": {"s": {
            "type": "local",
            "command": command_line(&program()),
            "environment": with(script["env"].clone(), json!({"A": "{file:~/key}"})),
        }},
        "permission": {"bash": "deny", "s_cr?sh": "deny"},
    });
    let with_a = |value| {
        with(
            script.clone(),
            json!({"environment": {"A": value}, "excludeTools": ["crash"]}),
        )
    };
    let project = sandbox.path("project").display().to_string();
    let claude = json!({
        "mcpServers": {"s": with_a("user")},
        "projects": {
            project: {"mcpServers": {"s": with_a("local")}},
            "/other": {"mcpServers": {"t": script}},
        },
    });
    for (file, text, expected) in [
        ("config.toml", codex, "${B}"),
        ("opencode.json", opencode.to_string(), "from-file"),
        (
            ".gemini/settings.json",
            json!({"mcpServers": {"s": with_a("<$MY_TOKEN>")}}).to_string(),
            "<tok-0123456789>",
        ),
        (
            "zed.json",
            json!({"theme": "x", "context_servers": {"s": with_a("zed")}}).to_string(),
            "zed",
        ),
        (".claude.json", claude.to_string(), "local"),
    ] {
        sandbox.write(&format!("project/{file}"), text);
        assert_eq!(variable(&sandbox, file, "A"), expected, "{file}");
        let tools = run(&sandbox, &["--config", file, "tool", "list"]);
        assert!(
            !tools.ok().contains("crash") && !tools.ok().contains("mcp__t__"),
            "{tools:#?}"
        );
    }
}
