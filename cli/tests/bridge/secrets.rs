//! Expanded values reach the server and nothing else.

use std::path::Path;

use serde_json::{Value, json};

use toolbind_testbed::sandbox::{Ran, Sandbox, USER_CONFIG};
use toolbind_testbed::stage::{assert_has, with};

const SECRET: &str = "sk-9f3a-never-shown";

fn keyed(sandbox: &Sandbox, name: &str) -> Value {
    let mut entry = sandbox.script(name, name);
    entry["env"]["KEY"] = "${API_KEY}".into();
    entry
}

fn all_files(path: &Path) -> String {
    match path.read_dir() {
        Ok(children) => children
            .map(|child| all_files(&child.unwrap().path()))
            .collect(),
        Err(_) => std::fs::read_to_string(path).unwrap(),
    }
}

#[test]
fn a_secret_reaches_no_file_log_error_or_json() {
    let sandbox = Sandbox::new();
    // It hangs up on everyone.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "http://{}/${{API_KEY}}?key=${{API_KEY}}",
        listener.local_addr().unwrap()
    );
    std::thread::spawn(move || listener.incoming().for_each(drop));
    sandbox.configure(json!({
        "s": keyed(&sandbox, "s"),
        "broken": keyed(&sandbox, "broken"),
        "missing": {"command": "/no/${API_KEY}"},
        "lost": {"command": "sh", "cwd": "/no/${API_KEY}"},
        "down": {"url": url},
        "web": with(sandbox.http_script("web", ""), json!({"headers": {"X-Key": "Bearer ${env:API_KEY}"}})),
    }));
    let run = |args: &[&str]| Ran::of(sandbox.command(args).env("API_KEY", SECRET));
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
        shown += &format!("{:?}", run(&[args, &["--json"]].concat()));
    }
    assert_has(
        &shown,
        &[
            "my key is ${API_KEY}",
            "bad key ${API_KEY}",
            "Does echo. ${API_KEY}",
        ],
    );
    assert!(
        !(shown.clone() + &all_files(&sandbox.path("home"))).contains(SECRET),
        "{shown}"
    );
    assert_has(&sandbox.read(USER_CONFIG), &["${API_KEY}"]);
    assert_eq!(sandbox.events("web", "key")[0], format!("Bearer {SECRET}"));
    assert_eq!(
        run(&["tool", "call", "s/env", r#"{"name": "KEY"}"#])
            .ok()
            .trim(),
        SECRET
    );
}

#[test]
fn a_short_setting_does_not_garble_descriptions_and_our_token_is_not_inherited() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": keyed(&sandbox, "s")}));
    let run = |args: &[&str]| {
        Ran::of(
            sandbox
                .command(args)
                .env("API_KEY", "echo")
                .env("TOOLBIND_TOKEN", SECRET),
        )
    };
    assert_eq!(
        run(&["tool", "show", "s/echo", "--json"]).json()["description"],
        "Does echo. echo"
    );
    assert_eq!(
        run(&["tool", "call", "s/env", r#"{"name": "TOOLBIND_TOKEN"}"#]).ok(),
        "unset\n"
    );
}

#[test]
fn a_choice_that_holds_a_secret_is_left_open() {
    let sandbox = Sandbox::new();
    let properties =
        json!({"stage": {"type": "string", "enum": [SECRET, "test"]}, "size": {"enum": [1]}});
    sandbox.write(
        "s.tools",
        json!([{"name": "deploy", "inputSchema": {"properties": properties}}]),
    );
    sandbox.configure(json!({"s": keyed(&sandbox, "s")}));
    let mut show = sandbox.command(&["tool", "show", "s/deploy", "--json"]);
    let shown = Ran::of(show.env("API_KEY", SECRET)).json();
    let open = json!({"stage": {"type": "string"}, "size": {"enum": [1]}});
    assert_eq!(shown["input_schema"]["properties"], open);
}
