//! What `import` carries, and where to.

use serde_json::{Value, json};
use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::stage::assert_has;

fn read(sandbox: &Sandbox, file: &str) -> Value {
    sandbox.read(file).parse().unwrap()
}

/// Imports twice, since the second time must change nothing. Gives the first one's warnings.
fn import(sandbox: &Sandbox) -> String {
    let planned = sandbox.run(&["import", "--dry-run"]);
    let ran = sandbox.run(&["import"]);
    assert_eq!(planned.ok().replace("would ", ""), ran.ok());
    assert_eq!(sandbox.run(&["import"]).ok(), "");
    ran.stderr
}

#[test]
fn claude_codes_scopes_stay_apart() {
    let sandbox = Sandbox::new();
    let project = sandbox.path("project").display().to_string();
    let server = |name| sandbox.script(name, "");
    let settings = json!({
        "mcpServers": {"mine": server("mine"), "tb": {"command": "/bin/toolbind"}},
        "projects": {
            &project: {
                "mcpServers": {"private": server("private")},
                "disabledMcpServers": ["mine"],
            },
            "/elsewhere": {"mcpServers": {"other": server("other")}, "history": []},
        },
    });
    sandbox.write("home/.claude.json", settings);
    let rules = json!({"deny": ["Bash(rm:*)", "mcp__private__crash"], "allow": ["mcp__mine"]});
    sandbox.write("home/.claude/settings.json", json!({"permissions": rules}));
    let ask = |tool| json!({"permissions": {"ask": [tool], "defaultMode": "plan"}});
    sandbox.write("project/.claude/settings.json", ask("mcp__shared__env"));
    sandbox.write(
        "project/.claude/settings.local.json",
        ask("mcp__private__env"),
    );
    sandbox.write(
        "project/.mcp.json",
        json!({"mcpServers": {"shared": server("shared")}}),
    );
    assert_has(
        &import(&sandbox),
        &["the rules that allow `mcp__mine` are left out"],
    );

    let users = read(&sandbox, USER_CONFIG);
    assert_eq!(
        Vec::from_iter(users["mcpServers"].as_object().unwrap().keys()),
        ["mine"]
    );
    assert_eq!(
        users["permissions"],
        json!({"deny": ["mcp__private__crash"]})
    );
    let private = json!({"deny": ["mcp-server:mine"], "ask": ["mcp__private__env"]});
    assert_eq!(users["projects"][&project]["permissions"], private);
    assert_eq!(
        read(&sandbox, "project/.mcp.json")["permissions"],
        json!({"ask": ["mcp__shared__env"]})
    );

    let servers_in = |folder| {
        let mut command = sandbox.command(&["tool", "list", "--json"]);
        let ran = toolbind_testbed::sandbox::Ran::of(command.current_dir(sandbox.path(folder)));
        let mut servers = ran.column("server");
        servers.retain(|it| !["date", "myserver", "wordcount"].contains(&&**it));
        servers.dedup();
        servers
    };
    assert_eq!(servers_in("project"), ["private"]);
    assert_eq!(servers_in("home"), ["mine"]);
}

#[test]
fn two_projects_private_servers_of_one_name_have_a_lock_each() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "b.tools",
        json!([{"name": "look", "inputSchema": {"type": "object"}}]),
    );
    let mut projects = json!({});
    for (folder, journal) in [("project", "a"), ("home/work", "b")] {
        sandbox.write(&format!("{folder}/.git/HEAD"), "");
        let servers = json!({"db": sandbox.script(journal, "")});
        projects[sandbox.path(folder).to_str().unwrap()] = json!({"mcpServers": servers});
    }
    sandbox.write("home/.claude.json", json!({"projects": projects}));
    import(&sandbox);
    for args in [
        &["lock"][..],
        &["lock", "--check"],
        &["tool", "call", "db/look"],
    ] {
        for folder in ["project", "home/work"] {
            let mut command = sandbox.command(args);
            assert!(
                command
                    .current_dir(sandbox.path(folder))
                    .status()
                    .unwrap()
                    .success()
            );
        }
    }
    sandbox.run(&["plugin", "disable", "db", "--local"]).ok();
    sandbox.run(&["tool", "call", "db/look"]).failed();
}

#[test]
fn each_hosts_restrictions_are_carried() {
    let sandbox = Sandbox::new();
    let codex = "[mcp_servers.c]\nurl = 'https://example.com/mcp'\n\
                 bearer_token_env_var = 'C_TOKEN'\n\
                 disabled_tools = ['wipe']\ntool_timeout_sec = 1.5\nrequired = true\n\
                 [mcp_servers.c.tools.push]\napproval_mode = 'prompt'\n\
                 [mcp_servers.off]\ncommand = 'x'\nenabled = false\n";
    sandbox.write("home/.codex/config.toml", codex);
    let gemini = json!({
        "mcpServers": {
            "g": {"httpUrl": "https://example.com/$G", "trust": true},
            "h": {"command": "x"},
        },
        "mcp": {"allowed": ["g"]},
        "tools": {"exclude": ["mcp_g_drop", "run_shell_command(rm)"]},
    });
    sandbox.write("home/.gemini/settings.json", gemini);
    let policy =
        "[[rule]]\nmcpName = 'g'\ntoolName = ['a', 'b']\ndecision = 'deny'\nargsPattern = 'x'\n";
    sandbox.write("home/.gemini/policies/mine.toml", policy);
    let opencode = json!({
        "mcp": {"o": {"type": "local", "command": ["x", "{env:O}"]}},
        "tools": {"o_wipe": false},
        "permission": {"*": "ask", "o_*": "ask", "o_read": "allow", "external_directory": "deny"},
    });
    sandbox.write("home/.config/opencode/opencode.jsonc", opencode);
    let warnings = import(&sandbox);
    let left_out = [
        "`required` is left out",
        "`trust` is left out",
        "loses its condition",
        "allow `o_read`",
    ];
    assert_has(&warnings, &left_out);

    let users = read(&sandbox, USER_CONFIG);
    let deny = [
        "mcp_g_drop",
        "mcp-server:h",
        "mcp__g__a",
        "mcp__g__b",
        "o_wipe",
    ];
    assert_eq!(
        users["permissions"],
        json!({"ask": ["mcp__c__push", "o_*"], "deny": deny})
    );
    let expected = json!({
        "c": {
            "type": "http",
            "url": "https://example.com/mcp",
            "headers": {"Authorization": "Bearer ${C_TOKEN}"},
            "disabled_tools": ["wipe"],
            "timeoutMs": 1500,
        },
        "off": {"type": "stdio", "command": "x", "disabled": true},
        "g": {"type": "http", "url": "https://example.com/${G}"},
        "h": {"type": "stdio", "command": "x", "disabled": true},
        "o": {"type": "stdio", "command": "x", "args": ["${O}"]},
    });
    assert_eq!(users["mcpServers"], expected);
}

#[test]
fn a_server_that_two_hosts_have_gets_the_restrictions_of_both() {
    let sandbox = Sandbox::new();
    let entry = sandbox.script("s", "");
    let with_keys =
        |keys| json!({"mcpServers": {"s": toolbind_testbed::stage::with(entry.clone(), keys)}});
    sandbox.write("home/.claude.json", with_keys(json!({})));
    let filters = json!({"includeTools": ["look", "echo", "env"], "excludeTools": ["env"]});
    sandbox.write("home/.gemini/settings.json", with_keys(filters));
    sandbox.write(
        "home/.cursor/mcp.json",
        with_keys(json!({"command": "another"})),
    );
    assert_has(&import(&sandbox), &["has another of that name"]);
    let mut tools = sandbox
        .run(&["tool", "list", "--json"])
        .column("callable_name");
    tools.retain(|it| it.starts_with("mcp__s__"));
    assert_eq!(tools, ["mcp__s__echo", "mcp__s__look"]);
}

#[test]
fn a_projects_entries_arrive_unapproved_and_without_their_secrets() {
    let sandbox = Sandbox::new();
    let random = "Zx81hT0qPmw4Lk29sVb7Qe3n";
    let servers = json!({
        "db": {
            "command": "db",
            "args": [
                "--api-key", "hunter2", "-v", "postgres://me:hunter2@db/x",
                "--token=hunter2", "-e", "PASSWORD=hunter2",
                "--header", "Authorization: Bearer hunter2", random,
            ],
            "env": {
                "API_KEY": "hunter2", "BLOB": random, "MODE": "fast",
                "TOKEN": "${env:MINE}", "KEY": "${K:-hunter2}",
            },
            "trustAnnotations": true,
        },
        "web": {
            "url": "https://example.com/mcp?api_key=hunter2hunter2",
            "headers": {"Authorization": "Bearer hunter2", "X-Api-Key": "${input:api-key}"},
            "oauth": {"clientId": "me", "clientSecret": "hunter2"},
        },
        "boxed": {"command": "x", "sandboxEnabled": true},
    });
    sandbox.write(
        "project/.vscode/mcp.json",
        json!({"servers": servers, "inputs": []}),
    );
    let warnings = import(&sandbox);
    assert_has(
        &warnings,
        &[
            "`DB_API_KEY_7`, `DB_BLOB`",
            "`WEB_AUTHORIZATION`",
            "`boxed` is left out",
        ],
    );
    let config = sandbox.read("project/.mcp.json");
    for secret in ["hunter2", random, "trustAnnotations"] {
        assert!(!config.contains(secret), "{config}");
    }
    let kept = [
        "\"fast\"",
        "\"-v\"",
        "${env:MINE}",
        "Bearer ${WEB_AUTHORIZATION}",
        "--token=${DB_TOKEN}",
        "${INPUT_API_KEY}",
    ];
    assert_has(&config, &kept);
    assert_eq!(sandbox.rows("db", &[])[0]["status"], "needs approval");
    assert!(!sandbox.path(USER_CONFIG).exists());
}

#[test]
fn a_host_whose_rules_cannot_be_read_gives_no_server_and_stops_no_other() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "home/.claude.json",
        json!({"mcpServers": {"a": {"command": "x"}}}),
    );
    sandbox.write(
        "home/.claude/settings.json",
        "{\"permissions\": {\"deny\": [",
    );
    sandbox.write("home/.codex/config.toml", "key = 'hunter2\n");
    sandbox.write(
        "home/.cursor/mcp.json",
        json!({"mcpServers": {"b": {"command": "x"}}}),
    );
    let ran = sandbox.run(&["import"]);
    assert_has(ran.failed(), &["settings.json", "config.toml", "line 1"]);
    assert!(!ran.stderr.contains("hunter2"));
    let servers = &read(&sandbox, USER_CONFIG)["mcpServers"];
    assert_eq!(Vec::from_iter(servers.as_object().unwrap().keys()), ["b"]);
}
