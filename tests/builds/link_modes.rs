//! The linker and Cargo's features must not change what a program offers.

use std::process::Command;

use toolbind_testbed::stage::assert_has;

use crate::workspace::{TOOLBIND, Workspace, with_members};

/// A plugin whose entries sit in a private module that no code names.
const TEXT: &str = r#"
    toolbind::plugin!(server = "text");
    mod unused { mod deeper {
        toolbind::skill!("skill/SKILL.md");
        #[toolbind::data] struct Span { to: u32, from: Option<u32>, inner: Vec<Span> }
        #[toolbind::tool] fn zip(zebra: Span, apple: Option<toolbind::serde_json::Value>) -> Span {
            drop(apple);
            zebra
        }
        #[toolbind::tool] async fn add(b: u8, a: (u8, f32)) -> u8 { a.0 + b }
    } }
"#;

/// A program that prints what it offers on stdout, and how it was built on stderr.
const AGENT: &str = r#"
    use shared as _;
    toolbind::plugin!(server = "own");
    #[toolbind::tool] fn hello() {}
    fn main() {
        let linked = toolbind::link![text, #[cfg(any())] shell, crate];
        let registry = toolbind::Registry::new(linked).unwrap();
        println!("{registry:?}");
        for tool in registry.catalog().tools() {
            println!("{} {}", tool.input_schema(), tool.output_schema().unwrap_or_default());
        }
        let skills = toolbind::SkillStore::new(&registry);
        println!("{}", skills.prepare(skills.get("skill").unwrap()).unwrap().body);
        let unlisted = registry.linked().unlisted();
        eprint!("{:?} ", unlisted.iter().map(|plugin| plugin.crate_name).collect::<Vec<_>>());
        eprint!("{}", toolbind::serde_json::json!({"b": 1, "a": 2}));
    }
"#;

/// The program `linker`, beside a crate `greedy` whose features link two more plugins into it and
/// change the order of JSON keys.
fn workspace() -> Workspace {
    let workspace = Workspace::new("link-modes");
    workspace.member("text", TOOLBIND, TEXT);
    workspace.skill(
        "text",
        "Call `zip`, `mcp__own__hello` and `mcp__shell__run`.",
    );
    // The impostor has the server and package names of a listed plugin.
    for (name, names) in [
        ("shell", r#""shell""#),
        ("impostor", r#""text", package = "text""#),
    ] {
        let source =
            format!("toolbind::plugin!(server = {names}); #[toolbind::tool] fn run() {{}}");
        workspace.member(name, TOOLBIND, &source);
    }
    workspace.member(
        "shared",
        "shell = { path = '../shell', optional = true }\n\
         impostor = { path = '../impostor', optional = true }",
        r#"#[cfg(feature = "shell")] pub use {impostor, shell};"#,
    );
    workspace.member(
        "greedy",
        "shared = { path = '../shared', features = ['shell', 'impostor'] }\n\
         serde_json = { version = '1', features = ['preserve_order'] }",
        "",
    );
    workspace.member("linker", &with_members(&["text", "shared"]), AGENT);
    workspace
}

#[test]
#[ignore = "builds toolbind five times"]
fn every_build_mode_has_exactly_the_listed_plugins_and_the_same_bytes() {
    let workspace = workspace();
    // The unlisted plugins and the order of keys show whether `greedy`'s features took effect.
    let alone = r#"[] {"a":2,"b":1}"#;
    let unified = r#"["impostor", "shell"] {"b":1,"a":2}"#;
    let mut outputs = Vec::new();
    for (mode, folder, surroundings) in [
        ("-p linker", "debug", alone),
        ("--workspace", "debug", unified),
        ("-p linker --release", "release", alone),
        (
            "-p linker --release --config profile.release.lto='thin'",
            "release",
            alone,
        ),
        (
            "--workspace --release --config profile.release.lto='fat'",
            "release",
            unified,
        ),
    ] {
        workspace.succeed(&format!("build {mode}"));
        let program = workspace.target().join(folder).join("linker");
        let output = Command::new(program).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(stderr, surroundings, "{mode}");
        outputs.push(String::from_utf8(output.stdout).unwrap());
        assert_eq!(outputs.last(), outputs.first(), "{mode}");
    }
    let tools =
        r#"[Tool("mcp-tool:own/hello"), Tool("mcp-tool:text/add"), Tool("mcp-tool:text/zip")]"#;
    assert_eq!(outputs[0].lines().next(), Some(tools));
    assert_has(&outputs[0], &["- `text/zip` → `mcp__text__zip`"]);
}
