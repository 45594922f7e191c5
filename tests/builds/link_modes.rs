//! The linker and Cargo's features must not change what a program offers.

use std::process::Command;

use crate::workspace::{TOOLBIND, Workspace, with_members};

/// Its entries sit in a private module that no code names.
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

const AGENT: &str = r#"
    use shared as _;
    toolbind::plugin!(server = "own");
    #[toolbind::tool] fn hello() {}
    fn main() {
        let registry = toolbind::Registry::new(toolbind::link![text, #[cfg(any())] shell, crate]).unwrap();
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

#[test]
#[ignore = "builds toolbind five times"]
fn every_build_mode_has_exactly_the_listed_plugins_and_the_same_bytes() {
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

    let (alone, unified) = (
        r#"[] {"a":2,"b":1}"#,
        r#"["impostor", "shell"] {"b":1,"a":2}"#,
    );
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
        let output = Command::new(workspace.target().join(folder).join("linker"))
            .output()
            .unwrap();
        assert_eq!(
            String::from_utf8_lossy(&output.stderr),
            surroundings,
            "{mode}"
        );
        outputs.push(String::from_utf8(output.stdout).unwrap());
        assert_eq!(outputs.last(), outputs.first(), "{mode}");
    }
    let tools =
        r#"[Tool("mcp-tool:own/hello"), Tool("mcp-tool:text/add"), Tool("mcp-tool:text/zip")]"#;
    assert_eq!(outputs[0].lines().next(), Some(tools));
    assert!(
        outputs[0].contains("- `text/zip` → `mcp__text__zip`"),
        "{}",
        outputs[0]
    );
}
