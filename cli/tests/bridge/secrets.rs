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
