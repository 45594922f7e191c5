//! Expanded values reach the server and nothing else.

use std::net::{SocketAddr, TcpListener};
use std::path::Path;

use serde_json::{Value, json};
use toolbind_testbed::sandbox::{Ran, Sandbox, USER_CONFIG};
use toolbind_testbed::stage::{assert_has, with};

const SECRET: &str = "sk-9f3a-never-shown";

/// The entry of a server that gets `API_KEY`, and repeats it in its log, errors and descriptions.
/// Its name is also its quirk.
fn keyed(sandbox: &Sandbox, name: &str) -> Value {
    let mut entry = sandbox.script(name, name);
    entry["env"]["KEY"] = "${API_KEY}".into();
    entry
}

fn run_with_secret(sandbox: &Sandbox, args: &[&str]) -> Ran {
    Ran::of(sandbox.command(args).env("API_KEY", SECRET))
}

fn text_of_all_files(path: &Path) -> String {
    let Ok(children) = path.read_dir() else {
        return std::fs::read_to_string(path).unwrap();
    };
    children
        .map(|child| text_of_all_files(&child.unwrap().path()))
        .collect()
}

fn server_that_hangs_up() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for connection in listener.incoming() {
            drop(connection);
        }
    });
    address
}

#[test]
fn a_secret_reaches_no_file_log_error_or_json() {
    let sandbox = Sandbox::new();
    let address = server_that_hangs_up();
    let headers = json!({"X-Key": "Bearer ${env:API_KEY}"});
    sandbox.configure(json!({
        "s": keyed(&sandbox, "s"),
        "broken": keyed(&sandbox, "broken"),
        "missing": {"command": "/no/${API_KEY}"},
        "lost": {"command": "sh", "cwd": "/no/${API_KEY}"},
        "down": {"url": format!("http://{address}/${{API_KEY}}?key=${{API_KEY}}")},
        "web": with(sandbox.http_script("web", ""), json!({"headers": headers})),
    }));
    let mut shown = String::new();
    for args in [
        &["plugin", "list", "--connect"][..],
        &["tool", "list"],
        &["check", "--connect"],
        &["lock"],
        &["tool", "call", "s/crash"],
        &["tool", "call", "s/echo", r#"{"refuse": true}"#],
        &["tool", "call", "s/env", r#"{"name": "KEY", "fail": true}"#],
        &["plugin", "disable", "down"],
    ] {
        let ran = run_with_secret(&sandbox, &[args, &["--json"]].concat());
        shown += &format!("{ran:?}");
    }
    assert_has(&shown, &["my key is ${API_KEY}"]);
    assert_has(&shown, &["bad key ${API_KEY}"]);
    assert_has(&shown, &["Does echo. ${API_KEY}"]);
    assert!(!shown.contains(SECRET), "{shown}");
    let stored = text_of_all_files(&sandbox.path("home"));
    assert!(!stored.contains(SECRET), "{stored}");
    assert_has(&sandbox.read(USER_CONFIG), &["${API_KEY}"]);

    // The servers did get it.
    assert_eq!(sandbox.events("web", "key")[0], format!("Bearer {SECRET}"));
    let ran = run_with_secret(&sandbox, &["tool", "call", "s/env", r#"{"name": "KEY"}"#]);
    assert_eq!(ran.ok().trim(), SECRET);
}

#[test]
fn a_short_setting_does_not_garble_descriptions_and_our_token_is_not_inherited() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": keyed(&sandbox, "s")}));
    let variables = [("API_KEY", "echo"), ("TOOLBIND_TOKEN", SECRET)];
    let run = |args: &[&str]| Ran::of(sandbox.command(args).envs(variables));

    let shown = run(&["tool", "show", "s/echo", "--json"]).json();
    assert_eq!(shown["description"], "Does echo. echo");
    let token = run(&["tool", "call", "s/env", r#"{"name": "TOOLBIND_TOKEN"}"#]);
    assert_eq!(token.ok(), "unset\n");
}

#[test]
fn an_enum_that_holds_a_secret_is_dropped_from_its_schema() {
    let sandbox = Sandbox::new();
    let properties = json!({
        "stage": {"type": "string", "enum": [SECRET, "test"]},
        "size": {"enum": [1]},
    });
    let tool = json!({"name": "deploy", "inputSchema": {"properties": properties}});
    sandbox.write("s.tools", json!([tool]));
    sandbox.configure(json!({"s": keyed(&sandbox, "s")}));
    let shown = run_with_secret(&sandbox, &["tool", "show", "s/deploy", "--json"]).json();
    let expected = json!({"stage": {"type": "string"}, "size": {"enum": [1]}});
    assert_eq!(shown["input_schema"]["properties"], expected);
}

#[test]
fn a_secret_variable_goes_only_to_an_entry_that_names_it() {
    let sandbox = Sandbox::new();
    let mut by_argument = sandbox.script("by_argument", "");
    by_argument["args"]
        .as_array_mut()
        .unwrap()
        .push("API_KEY".into());
    sandbox.configure(json!({
        "plain": sandbox.script("plain", ""),
        "heir": with(sandbox.script("heir", ""), json!({"inheritEnv": true})),
        "by_argument": by_argument,
        "broken": sandbox.script("broken", "broken"),
    }));
    let call = |server: &str, name: &str| {
        let arguments = json!({"name": name}).to_string();
        let mut command = sandbox.command(&["tool", "call", &format!("{server}/env"), &arguments]);
        let database = ("DATABASE", "postgres://app:hunter2@db");
        Ran::of(command.envs([("API_KEY", SECRET), database, ("REGION", "north")]))
    };
    for (server, name, value) in [
        ("plain", "API_KEY", "unset"),
        ("plain", "DATABASE", "unset"),
        ("plain", "REGION", "north"),
        ("heir", "API_KEY", SECRET),
        ("by_argument", "API_KEY", SECRET),
        ("by_argument", "DATABASE", "unset"),
    ] {
        assert_eq!(call(server, name).ok().trim(), value, "{server} {name}");
    }
    assert_has(
        call("broken", "").failed(),
        &["`API_KEY`", "`DATABASE`", "`inheritEnv`"],
    );
}

#[test]
fn no_value_of_the_entry_or_of_a_secret_variable_reaches_the_lock() {
    let sandbox = Sandbox::new();
    let values = ["a plain setting", "literal-token", "1234567890", SECRET];
    let [setting, token, number, _] = values;
    let properties = json!({setting: {"enum": [setting]}, "n": {"default": 1_234_567_890}});
    let schema = json!({"properties": properties, "required": [setting]});
    let tools = json!([{"name": token, "description": values.join(", "), "inputSchema": schema}]);
    sandbox.write("s.tools", &tools);
    sandbox.write("web.tools", &tools);
    let mut program = sandbox.script("s", "");
    program["env"] = with(
        program["env"].take(),
        json!({"A": setting, "B": token, "C": number}),
    );
    let headers = json!({"A": setting, "Authorization": format!("Bearer {token}"), "C": number});
    let endpoint = with(sandbox.http_script("web", ""), json!({"headers": headers}));
    sandbox.configure(json!({"s": program, "web": endpoint}));

    run_with_secret(&sandbox, &["lock"]).ok();
    let lock = sandbox.read(&format!("{USER_CONFIG}.lock"));
    for value in values {
        assert!(!lock.contains(value), "{value} in {lock}");
    }
    // The tools still work, and a model still reads the setting.
    run_with_secret(&sandbox, &["lock", "--check"]).ok();
    run_with_secret(&sandbox, &["tool", "call", &format!("web/{token}")]).ok();
    let shown = run_with_secret(&sandbox, &["tool", "show", &format!("s/{token}")]);
    assert_has(shown.ok(), &["a plain setting, ", "${API_KEY}"]);
}

#[test]
fn an_older_lock_that_shows_a_value_holds_nothing_back_and_is_cleaned() {
    let sandbox = Sandbox::new();
    let mut entry = sandbox.script("s", "");
    entry["env"]["KEY"] = SECRET.into();
    sandbox.configure(json!({"s": entry}));
    sandbox.run(&["lock"]).ok();
    let file = format!("{USER_CONFIG}.lock");
    let clean = sandbox.read(&file);
    sandbox.write(&file, clean.replace("${KEY}", SECRET));

    sandbox.run(&["tool", "call", "s/echo"]).ok();
    let checked = sandbox.run(&["lock", "--check"]);
    checked.failed();
    assert_has(&checked.stdout, &["must stay private: `${KEY}`"]);
    assert!(!format!("{checked:?}").contains(SECRET));
    sandbox.run(&["lock"]).ok();
    assert_eq!(sandbox.read(&file), clean);
}

#[test]
fn a_token_for_this_machine_goes_through_no_proxy() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"web": sandbox.http_script("web", "")}));
    let proxy = format!("http://{}", server_that_hangs_up());
    let mut command = sandbox.command(&["tool", "call", "web/echo"]);
    command.env_remove("NO_PROXY").env_remove("no_proxy");
    Ran::of(command.envs([("HTTP_PROXY", &proxy), ("http_proxy", &proxy)])).ok();
}

#[test]
fn plain_settings_come_back_from_the_lock_and_no_shell_shapes_it() {
    let sandbox = Sandbox::new();
    let url = "postgres://app:hunter2secret@db/markdown";
    let format = json!({"enum": ["markdown", "client_credentials"], "default": "markdown"});
    let schema = json!({"type": "object", "properties": {"format": format}});
    let tool = json!({"name": "to_markdown", "description": url, "inputSchema": schema});
    sandbox.write("s.tools", json!([tool]));
    let mut entry = sandbox.script("s", "");
    entry["env"] = with(
        entry["env"].take(),
        json!({"FORMAT_KEY": "markdown", "DB": url}),
    );
    sandbox.configure(json!({"s": entry}));
    Ran::of(
        sandbox
            .command(&["lock"])
            .env("GRANT_KEY", "client_credentials"),
    )
    .ok();
    let lock = sandbox.read(&format!("{USER_CONFIG}.lock"));
    assert!(
        !lock.contains("markdown") && !lock.contains("hunter2"),
        "{lock}"
    );

    let shown = sandbox
        .run(&["tool", "show", "s/to_markdown", "--json"])
        .json();
    assert_eq!(shown["input_schema"], schema);
    assert_eq!(shown["description"], "${DB}");
    assert_eq!(sandbox.starts("s"), 1);
    sandbox.run(&["lock", "--check"]).ok();
}

#[test]
fn a_failed_result_that_misses_a_withheld_variable_says_why() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "")}));
    let content = json!([{"type": "text", "text": "API_KEY is not set"}]);
    let arguments = json!({"result": {"content": content, "isError": true}}).to_string();
    let ran = run_with_secret(&sandbox, &["tool", "call", "s/echo", &arguments]);
    assert_has(ran.failed(), &["toolbind withheld `API_KEY`"]);
}
