//! `plugin add`, `remove`, `enable` and `disable`.

use std::fs::Permissions;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};
use toolbind::host::{Config, Owner};
use toolbind_testbed::sandbox::{Ran, Sandbox, USER_CONFIG};
use toolbind_testbed::stage::assert_has;

/// Runs `toolbind plugin`. The words are split at blanks.
fn plugin(sandbox: &Sandbox, words: &str) -> Ran {
    Ran::of(sandbox.command(&["plugin"]).args(words.split(' ')))
}

#[test]
fn each_recipe_writes_its_entry() {
    let sandbox = Sandbox::new();
    let script = sandbox.write("project/s.py", "");
    let add = |name: &str, recipe: &str| {
        plugin(&sandbox, &format!("add {name} {recipe}")).ok();
        let config: Value = sandbox.read(USER_CONFIG).parse().unwrap();
        config["mcpServers"][name].clone()
    };
    assert_eq!(
        add("py", "--python s.py"),
        json!({"type": "stdio", "command": "python3", "args": [script]})
    );
    assert_eq!(
        add("uv", "--uvx p --env K=${K}"),
        json!({"type": "stdio", "command": "uvx", "args": ["p"], "env": {"K": "${K}"}})
    );
    assert_eq!(
        add("np", "--npx p -- /tmp"),
        json!({"type": "stdio", "command": "npx", "args": ["-y", "p", "/tmp"]})
    );
    assert_eq!(
        add("web", "--http http://h/mcp --header A=b"),
        json!({"type": "http", "url": "http://h/mcp", "headers": {"A": "b"}})
    );
    assert_eq!(
        add("own", "-- ./s.py"),
        json!({"type": "stdio", "command": script})
    );

    assert_has(plugin(&sandbox, "add py -- x").failed(), &["already"]);
    let unknown = plugin(&sandbox, "remove nope");
    assert_has(unknown.failed(), &["no server `nope`"]);
    assert_has(plugin(&sandbox, "disable webb").failed(), &["`web`"]);
    assert_eq!(plugin(&sandbox, "add x").code, Some(2));
}

/// A config with all that a rewrite could lose.
const UNUSUAL_CONFIG: &str = concat!(
    "\u{feff}// mine\r\n",
    "{\r\n",
    "\t\"servers\": {\r\n",
    "\t\t\"a\": {\"command\": \"x\", \"args\": [], ",
    "\"env\": {\"D\": \"${A:-${HOME}/x}\"}}, // why\r\n",
    "\t},\r\n",
    "\t\"n\": 1.50\r\n",
    "}",
);

#[test]
fn an_edit_keeps_every_other_byte_the_mode_and_the_link() {
    let sandbox = Sandbox::new();
    let real = sandbox.write("real.json", UNUSUAL_CONFIG);
    std::fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink("../real.json", sandbox.path("project/link.json")).unwrap();
    let edit_through_link = |words: &str| {
        let mut command = sandbox.command(&["--config", "link.json", "plugin"]);
        Ran::of(command.args(words.split(' '))).ok();
    };
    for (edit, undo, name, status) in [
        ("add b -- y", "remove b", "b", "not started"),
        ("disable a", "enable a", "a", "disabled"),
        #[cfg(feature = "date")]
        ("disable date", "enable date", "date", "disabled"),
    ] {
        edit_through_link(edit);
        let row = &sandbox.rows(name, &["--config", "link.json"])[0];
        assert_eq!(row["status"], status);
        let without_crlf = sandbox.read("real.json").replace("\r\n", "");
        assert!(!without_crlf.contains('\n'));
        edit_through_link(undo);
        assert_eq!(sandbox.read("real.json"), UNUSUAL_CONFIG);
    }
    assert!(sandbox.path("project/link.json").is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(sandbox.path("project").read_dir().unwrap().count(), 1);
}

#[test]
fn a_file_that_cannot_be_parsed_is_left_alone() {
    let sandbox = Sandbox::new();
    for text in [
        r#"{"mcpServers": {"a": {}"#,
        r#"{"a": 1 "b": 2}"#,
        "[]",
        r#"{"mcpServers": 1}"#,
        "{\0}\0",
    ] {
        sandbox.write(USER_CONFIG, text);
        assert_has(plugin(&sandbox, "add b -- x").failed(), &["mcp.json"]);
        assert_eq!(sandbox.read(USER_CONFIG), text);
    }
}

#[test]
fn an_entry_that_is_off_by_two_keys_is_switched_on() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"a": {"command": "x", "disabled": true, "enabled": false}}));
    for (edit, status) in [("enable a", "not started"), ("disable a", "disabled")] {
        plugin(&sandbox, edit).ok();
        assert_eq!(sandbox.rows("a", &[])[0]["status"], status);
    }
}

#[test]
fn concurrent_edits_all_land() {
    let sandbox = &Sandbox::new();
    std::thread::scope(|scope| {
        for number in 0..12 {
            scope.spawn(move || {
                plugin(sandbox, &format!("add s{number} -- x")).ok();
            });
        }
    });
    let path = sandbox.path(USER_CONFIG);
    let config = Config::read(&path, Owner::User).unwrap().unwrap();
    assert_eq!(config.servers.len(), 12);
}
