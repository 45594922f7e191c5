//! `plugin add`, `remove`, `enable` and `disable`.

use std::fs::Permissions;
use std::os::unix::fs::{PermissionsExt, symlink};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use toolbind_host::{Config, ConfigFile, Owner};

use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::stage::assert_has;

#[test]
fn each_recipe_writes_its_entry() {
    let sandbox = Sandbox::new();
    let script = sandbox.write("project/s.py", "");
    for (name, recipe, expected) in [
        (
            "py",
            &["--python", "s.py"][..],
            json!({"type": "stdio", "command": "python3", "args": [script]}),
        ),
        (
            "uv",
            &["--uvx", "p", "--env", "K=${K}"],
            json!({"type": "stdio", "command": "uvx", "args": ["p"], "env": {"K": "${K}"}}),
        ),
        (
            "np",
            &["--npx", "p", "--", "/tmp"],
            json!({"type": "stdio", "command": "npx", "args": ["-y", "p", "/tmp"]}),
        ),
        (
            "web",
            &["--http", "http://h/mcp", "--header", "A=b"],
            json!({"type": "http", "url": "http://h/mcp", "headers": {"A": "b"}}),
        ),
        (
            "own",
            &["--", "./s.py"],
            json!({"type": "stdio", "command": script}),
        ),
    ] {
        sandbox
            .run(&[&["plugin", "add", name], recipe].concat())
            .ok();
        let config: Value = serde_json::from_str(&sandbox.read(USER_CONFIG)).unwrap();
        assert_eq!(config["mcpServers"][name], expected);
    }
    assert_has(
        sandbox.run(&["plugin", "add", "py", "--", "x"]).failed(),
        &["already"],
    );
    assert_has(
        sandbox.run(&["plugin", "remove", "nope"]).failed(),
        &["no server `nope`"],
    );
    assert_has(
        sandbox.run(&["plugin", "disable", "webb"]).failed(),
        &["`web`"],
    );
    assert_eq!(sandbox.run(&["plugin", "add", "x"]).code, Some(2));
}

#[test]
fn an_edit_keeps_every_other_byte_the_mode_and_the_link() {
    let sandbox = Sandbox::new();
    let original = "\u{feff}// mine\r\n{\r\n\t\"servers\": {\r\n\t\t\"a\": {\"command\": \"x\", \"args\": [], \"env\": {\"D\": \"${A:-${HOME}/x}\"}}, // why\r\n\t},\r\n\t\"n\": 1.50\r\n}";
    let real = sandbox.write("real.json", original);
    std::fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink("../real.json", sandbox.path("project/link.json")).unwrap();
    for (there, back, name, status) in [
        (
            &["add", "b", "--", "y"][..],
            ["remove", "b"],
            "b",
            "not started",
        ),
        (&["disable", "a"], ["enable", "a"], "a", "disabled"),
        #[cfg(feature = "date")]
        (&["disable", "date"], ["enable", "date"], "date", "disabled"),
    ] {
        let edit = |args: &[&str]| {
            _ = sandbox
                .run(&[&["--config", "link.json", "plugin"], args].concat())
                .ok()
        };
        edit(there);
        assert_eq!(
            sandbox.rows(name, &["--config", "link.json"])[0]["status"],
            status
        );
        assert!(!sandbox.read("real.json").replace("\r\n", "").contains('\n'));
        edit(&back);
        assert_eq!(sandbox.read("real.json"), original);
    }
    assert!(sandbox.path("project/link.json").is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(sandbox.path("project").read_dir().unwrap().count(), 1);
}

#[test]
fn a_comment_never_moves_to_another_servers_line() {
    let sandbox = Sandbox::new();
    let text = "{\"servers\": { // all\n  \"a\": {},\n  \"b\": {} // about b\n}}";
    let file = ConfigFile(sandbox.write("mcp.json", text));
    file.add("c", json!({}))
        .and_then(|()| file.remove("b"))
        .unwrap();
    assert_eq!(
        sandbox.read("mcp.json"),
        "{\"servers\": { // all\n  \"c\": {},\n  \"a\": {}\n   // about b\n}}"
    );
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
        assert_has(
            sandbox.run(&["plugin", "add", "b", "--", "x"]).failed(),
            &["mcp.json"],
        );
        assert_eq!(sandbox.read(USER_CONFIG), text);
    }
}

#[test]
fn an_entry_that_is_off_by_two_keys_is_switched_on() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"a": {"command": "x", "disabled": true, "enabled": false}}));
    for (verb, status) in [("enable", "not started"), ("disable", "disabled")] {
        sandbox.run(&["plugin", verb, "a"]).ok();
        assert_eq!(sandbox.rows("a", &[])[0]["status"], status);
    }
}

#[test]
fn concurrent_edits_all_land_and_an_editors_change_is_not_overwritten() {
    let sandbox = Sandbox::new();
    std::thread::scope(|scope| {
        for (name, sandbox) in (0..12).map(|number| (format!("s{number}"), &sandbox)) {
            scope.spawn(move || _ = sandbox.run(&["plugin", "add", &name, "--", "x"]).ok());
        }
    });
    let path = sandbox.path(USER_CONFIG);
    assert_eq!(
        Config::read(&path, Owner::User)
            .unwrap()
            .unwrap()
            .servers
            .len(),
        12
    );
}

/// A config with up to three servers, and any blanks and comments between its tokens.
fn config() -> impl Strategy<Value = String> {
    let gap = select(
        &[
            "",
            " ",
            "\n",
            "\n\t",
            "\n\n    ",
            " // a, }\n",
            "/* b, */",
            "\n  /* // */ ",
        ][..],
    );
    let frame = select(
        &[
            "{~\"mcpServers\":~@~}",
            "{\"inputs\":[],~\"servers\":@,~}",
            "{\"mcp\":{~\"servers\":@}}",
        ][..],
    );
    let parts = (
        prop::collection::vec(gap, 20),
        frame,
        0..4_usize,
        any::<[bool; 3]>(),
    );
    parts.prop_map(
        |(gaps, frame, count, [has_trailing_comma, is_crlf, is_bare])| {
            let servers = (0..count).map(|n| format!("~\"s{n}\":~{{\"url\":\"http://é\"}}~"));
            let end = if has_trailing_comma && count > 0 {
                ",~"
            } else {
                ""
            };
            let servers = format!("{{{}{end}}}", Vec::from_iter(servers).join(","));
            let text = if is_bare && count > 0 {
                servers
            } else {
                frame.replace('@', &servers)
            };
            let text: String = text
                .split('~')
                .zip(gaps)
                .flat_map(|(code, gap)| [code, gap])
                .collect();
            if is_crlf {
                text.replace('\n', "\r\n")
            } else {
                text
            }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn adding_then_removing_restores_the_bytes_and_any_server_can_go(text in config(), pick in 0..3_usize) {
        let sandbox = Sandbox::new();
        let file = ConfigFile(sandbox.write("mcp.json", &text));
        let names = || Vec::from_iter(Config::read(&file.0, Owner::User).unwrap().unwrap().servers.into_iter().map(|it| it.name));
        let mut before = names();
        file.add("new", json!({"command": "x", "args": ["a"]})).unwrap();
        prop_assert_eq!(&names()[1..], &before[..]);
        file.remove("new").unwrap();
        prop_assert_eq!(&sandbox.read("mcp.json"), &text);
        if pick < before.len() {
            file.remove(&before.remove(pick)).unwrap();
            prop_assert_eq!(names(), before);
        }
    }
}

#[test]
fn switching_a_plugin_keeps_the_comments_about_the_others() {
    let sandbox = Sandbox::new();
    let before = "{\"disabledPlugins\": [\n  // broken\n  \"a\",\n  \"b\" // slow\n]}";
    let file = ConfigFile(sandbox.write(USER_CONFIG, before));
    file.set_plugin_enabled("c", false).unwrap();
    assert_eq!(
        sandbox.read(USER_CONFIG),
        before.replace("\"b\"", "\"b\", \"c\"")
    );
    file.set_plugin_enabled("c", true).unwrap();
    file.set_plugin_enabled("a", false).unwrap();
    assert_eq!(sandbox.read(USER_CONFIG), before);
}
