//! What `install` writes into a host's settings, and that `uninstall` takes it out.

use std::collections::BTreeMap;
use std::path::Path;

use proptest::prelude::{any, prop_assert_eq, proptest};
use proptest::sample::select;
use serde_json::{Value, json};
use toolbind_testbed::sandbox::{Ran, Sandbox, USER_CONFIG};
use toolbind_testbed::seeded;
use toolbind_testbed::stage::assert_has;

const JSON: &str = r#"{
  // my servers
  "WRAPPER": {
    "s": {ENTRY} // the best
  },
  "theme": 1.50
}
"#;
const PLAIN_ENTRY: &str = r#""command": "x", "env": {"K": "${MY_TOKEN}"}"#;
const TOML: &str = r#"# mine
model = 'x' # the best

[mcp_servers.s]
command   = "x"
env_vars = ['MY_TOKEN']

[features]
a = true
"#;

/// Each host, its file, and that file with one server.
fn hosts() -> Vec<(&'static str, &'static str, String)> {
    let json = |wrapper, entry| JSON.replace("WRAPPER", wrapper).replace("ENTRY", entry);
    let plain = json("mcpServers", PLAIN_ENTRY);
    let opencode = json(
        "mcp",
        r#""type": "local", "command": ["x"], "enabled": true"#,
    );
    vec![
        ("claude", "home/.claude.json", plain.clone()),
        (
            "claude-desktop",
            "home/.config/Claude/claude_desktop_config.json",
            plain.clone(),
        ),
        ("codex", "home/.codex/config.toml", TOML.into()),
        ("gemini", "home/.gemini/settings.json", plain.clone()),
        ("opencode", "home/.config/opencode/opencode.jsonc", opencode),
        ("cursor", "home/.cursor/mcp.json", plain),
        (
            "vscode",
            "home/.config/Code/User/mcp.json",
            json("servers", PLAIN_ENTRY),
        ),
    ]
}

/// Every file of the sandbox, apart from toolbind's own.
fn files(sandbox: &Sandbox) -> BTreeMap<String, String> {
    fn walk(folder: &Path, found: &mut BTreeMap<String, String>) {
        for path in folder.read_dir().unwrap().map(|it| it.unwrap().path()) {
            if path.is_file() {
                found.insert(
                    path.display().to_string(),
                    std::fs::read_to_string(path).unwrap(),
                );
            } else if !path.ends_with("toolbind") {
                walk(&path, found);
            }
        }
    }
    let mut found = BTreeMap::new();
    walk(&sandbox.path(""), &mut found);
    found
}

fn install(sandbox: &Sandbox, host: &str) -> Ran {
    let ran = Ran::of(
        sandbox
            .command(&["install", host])
            .env("MY_TOKEN", "hunter2"),
    );
    ran.ok();
    ran
}

fn is_subsequence(part: &str, whole: &str) -> bool {
    let mut rest = whole.chars();
    part.chars().all(|wanted| rest.any(|it| it == wanted))
}

#[test]
fn each_host_gets_the_program_its_variables_and_one_copy_of_each_server() {
    let expected: [&[&str]; 7] = [
        &[r#""serverName": "s""#],
        &[],
        &[
            "enabled = false",
            r#"env_vars = ["MY_TOKEN", "XDG_CONFIG_HOME""#,
            "grace_ms = 8000",
        ],
        &[r#""excluded""#, r#""MY_TOKEN": "${MY_TOKEN}""#],
        &[r#""enabled": false"#],
        &[r#""MY_TOKEN": "${env:MY_TOKEN}""#],
        &[r#""MY_TOKEN": "${env:MY_TOKEN}""#],
    ];
    for ((host, file, text), parts) in hosts().into_iter().zip(expected) {
        let sandbox = Sandbox::new();
        sandbox.write(file, &text);
        sandbox.run(&["import"]).ok();
        let before = files(&sandbox);
        assert_has(
            sandbox.run(&["install", host, "--dry-run"]).ok(),
            &["would register", "would switch off"],
        );
        assert_eq!(files(&sandbox), before);

        let ran = install(&sandbox, host);
        assert_eq!(
            ran.stderr.contains("passes on no variable"),
            host == "claude-desktop"
        );
        let installed = files(&sandbox);
        let all: String = installed.values().cloned().collect();
        assert_has(&all, parts);
        assert_has(&all, &[env!("CARGO_BIN_EXE_toolbind"), "--installed"]);
        assert!(!all.contains("hunter2"), "{all}");
        if ["claude", "codex", "gemini"].contains(&host) {
            assert!(is_subsequence(&text, &sandbox.read(file)), "{all}");
        }
        // What we wrote is neither a server nor a restriction to import.
        assert_eq!(sandbox.run(&["import"]).ok(), "");
        install(&sandbox, host);
        assert_eq!(files(&sandbox), installed);
        assert_has(
            sandbox.run(&["uninstall", host, "--dry-run"]).ok(),
            &["would undo"],
        );
        assert_eq!(files(&sandbox), installed);
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn uninstall_restores_every_byte_and_keeps_later_edits(
        (host, file, text) in select(hosts()),
        start in select(&["", "\u{feff}"][..]),
        line_end in select(&["\n", "\r\n"][..]),
        indent in select(&["  ", "\t", ""][..]),
        ends_its_line in any::<bool>(),
        is_edited_later in any::<bool>(),
    ) {
        let text = if ends_its_line { &text } else { text.trim_end() };
        let text = start.to_owned() + &text.replace("  ", indent).replace('\n', line_end);
        let sandbox = Sandbox::new();
        sandbox.write(file, &text);
        sandbox.run(&["import"]).ok();
        let mut expected = files(&sandbox);
        install(&sandbox, host);
        let edit = |text: &str| text.replace("1.50", "2.50").replace("a = true", "a = false");
        if is_edited_later {
            sandbox.write(file, edit(&sandbox.read(file)));
            expected.insert(sandbox.path(file).display().to_string(), edit(&text));
        }
        sandbox.run(&["uninstall", host]).ok();
        if is_edited_later && ["claude-desktop", "cursor", "vscode"].contains(&host) {
            // An entry that was taken out comes back with its meaning, in our layout.
            let restored = sandbox.read(file);
            assert_has(&restored, &["${MY_TOKEN}", "2.50", "// my servers", "// the best"]);
            assert!(!restored.contains("toolbind"), "{restored}");
        } else {
            prop_assert_eq!(files(&sandbox), expected);
        }
    }
}

#[test]
fn an_empty_home_is_empty_again() {
    for (host, ..) in hosts() {
        let sandbox = Sandbox::new();
        install(&sandbox, host);
        assert_eq!(files(&sandbox).len(), 1);
        sandbox.run(&["uninstall", host]).ok();
        assert_eq!(files(&sandbox), BTreeMap::new());
    }
}

#[test]
fn a_projects_copies_are_switched_off_in_the_users_files_for_each_project() {
    let sandbox = Sandbox::new();
    let config = json!({"mcpServers": {"p": {"command": "x"}}}).to_string();
    let folders = ["project", "home/work"];
    for folder in folders {
        sandbox.write(&format!("{folder}/.git/HEAD"), "");
        sandbox.write(&format!("{folder}/sub/file"), "");
        sandbox.write(&format!("{folder}/.mcp.json"), &config);
        let mut command = sandbox.command(&["install", "claude"]);
        let ran = Ran::of(command.current_dir(sandbox.path(folder).join("sub")));
        assert_has(&ran.stderr, &["plugin approve", "`p`"]);
        assert_eq!(sandbox.read(&format!("{folder}/.mcp.json")), config);
    }
    let settings: Value = sandbox.read("home/.claude.json").parse().unwrap();
    for folder in folders {
        let project = &settings["projects"][sandbox.path(folder).to_str().unwrap()];
        assert_eq!(*project, json!({"disabledMcpServers": ["p"]}));
    }
}

#[test]
fn each_server_that_stays_on_is_reported() {
    let sandbox = Sandbox::new();
    let with_data = |file| json!({"command": "x", "env": {"DATA": file}});
    sandbox.configure(json!({"a": {"command": "ours"}, "c": with_data("ours")}));
    let users =
        json!({"a": {"command": "theirs"}, "b": {"command": "x"}, "c": with_data("theirs")});
    let users = json!({"mcpServers": users});
    sandbox.write("home/.cursor/mcp.json", &users);
    let projects = json!({"mcpServers": {"p": {"command": "x"}}});
    sandbox.write("project/.cursor/mcp.json", &projects);
    sandbox.write("project/.mcp.json", &projects);
    let ran = install(&sandbox, "cursor");
    for name in ["a", "b", "c", "p"] {
        assert_has(&ran.stderr, &[&format!("`{name}` stays on in Cursor")]);
    }
    assert!(is_subsequence(
        &users.to_string(),
        &sandbox.read("home/.cursor/mcp.json")
    ));
}

#[test]
fn a_hosts_rule_is_carried_before_its_copy_is_switched_off() {
    let sandbox = Sandbox::new();
    let servers = json!({"mcpServers": {"s": sandbox.script("s", "")}});
    sandbox.write(USER_CONFIG, &servers);
    sandbox.write("home/.claude.json", &servers);
    sandbox.write(
        "project/.claude/settings.json",
        json!({"permissions": {"deny": ["mcp__s__look"]}}),
    );
    install(&sandbox, "claude");
    assert_has(
        sandbox.run(&["tool", "call", "s/look"]).failed(),
        &["is denied"],
    );
    assert!(!sandbox.path("project/.mcp.json").exists());
}

#[test]
fn nothing_is_written_if_a_file_is_broken_or_the_name_is_taken() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "home/.claude.json",
        json!({"mcpServers": {"toolbind": {"command": "old"}}}),
    );
    sandbox.write("home/.gemini/settings.json", "{\"mcpServers\": ");
    let before = files(&sandbox);
    assert_has(
        sandbox.run(&["install", "claude"]).failed(),
        &["did not write", "--as"],
    );
    assert_has(
        sandbox.run(&["install", "gemini"]).failed(),
        &["settings.json"],
    );
    assert_eq!(files(&sandbox), before);
}

#[test]
fn a_variable_can_move_a_hosts_files() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["install", "codex"]);
    Ran::of(command.env("CODEX_HOME", sandbox.path("home/moved"))).ok();
    assert_has(
        &sandbox.read("home/moved/config.toml"),
        &["[mcp_servers.toolbind]"],
    );
    sandbox.run(&["uninstall", "codex"]).ok();
    assert_eq!(files(&sandbox), BTreeMap::new());
}

#[test]
fn an_install_in_one_project_keeps_the_variables_of_another() {
    let sandbox = Sandbox::new();
    for (folder, variable) in [("project", "${FIRST}"), ("home/work", "${SECOND}")] {
        let servers = json!({"mcpServers": {"p": {"command": "x", "args": [variable]}}});
        sandbox.write(&format!("{folder}/.git/HEAD"), "");
        sandbox.write(&format!("{folder}/.mcp.json"), servers);
        let mut command = sandbox.command(&["install", "codex"]);
        Ran::of(command.current_dir(sandbox.path(folder))).ok();
    }
    let settings = sandbox.read("home/.codex/config.toml");
    assert_has(&settings, &[r#"env_vars = ["FIRST", "SECOND""#]);
}

#[test]
fn a_hosts_own_file_cannot_be_served_to_that_host() {
    let sandbox = Sandbox::new();
    let file = sandbox.write("home/.codex/config.toml", TOML);
    let ran = sandbox.run(&["install", "codex", "--config", file.to_str().unwrap()]);
    assert_has(ran.failed(), &["switched off for toolbind too"]);
}

#[test]
fn settings_of_an_unusual_layout_keep_their_bytes() {
    let codex = "home/.codex/config.toml";
    let nested = r#"{"mcp": {"servers": {"s": {"type": "local", "command": ["x"]}}}}"#;
    for (host, file, text) in [
        (
            "codex",
            codex,
            "a = 1\r\n[mcp_servers.s]\ncommand = 'x'\r\n",
        ),
        ("codex", codex, "mcp_servers.s.command = 'x'\nb.c = 1\n"),
        ("codex", codex, "mcp_servers = {s = {command = 'x'}}\n"),
        ("opencode", "home/.config/opencode/opencode.json", nested),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, text);
        sandbox.run(&["import"]).ok();
        assert_has(&install(&sandbox, host).stdout, &["switch off"]);
        let installed = sandbox.read(file);
        assert!(is_subsequence(text, &installed), "{installed}");
        sandbox.run(&["uninstall", host]).ok();
        assert_eq!(sandbox.read(file), text);
    }
}

#[test]
fn a_copy_stays_off_when_toolbinds_entry_gets_a_new_token() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.codex/config.toml", TOML);
    sandbox.run(&["import"]).ok();
    install(&sandbox, "codex");
    sandbox.configure(json!({"s": {"command": "x", "env": {"MY_TOKEN": "new"}}}));
    assert_has(&install(&sandbox, "codex").stderr, &["other variables"]);
    assert_has(
        &sandbox.read("home/.codex/config.toml"),
        &["enabled = false"],
    );
}
