//! Each mistake is a crate of its own, and one `cargo check` tries them all.

use serde_json::Value;

use crate::workspace::{TOOLBIND, Workspace, with_members};

/// The crate's name, its source, and what its first error must say.
///
/// `PLUGIN` and `SKILL` stand for those macros, and `TYPE` for a tool type that lacks only its
/// names.
const MISTAKES: &[(&str, &str, &str)] = &[
    (
        "dotted_tool",
        r#"PLUGIN #[tool(name = "a.b")] fn f() {}"#,
        "the tool name `a.b` may hold only ASCII",
    ),
    (
        "foreign_tool",
        "PLUGIN #[tool] fn größe() {}",
        "the tool name `größe` may hold only ASCII",
    ),
    (
        "empty_tool",
        r#"PLUGIN #[tool(name = "")] fn f() {}"#,
        "the tool name is empty",
    ),
    (
        "underscored_tool",
        "PLUGIN #[tool] fn _f() {}",
        "may not start or end with `_`",
    ),
    (
        "long_tool",
        "PLUGIN #[tool] fn a_name_that_is_one_character_too_long_for_the_provider() {}",
        "longer than the 64 characters",
    ),
    (
        "spaced_server",
        r#"toolbind::plugin!(server = "my text");"#,
        "the server name `my text` may hold only",
    ),
    (
        "split_server",
        r#"toolbind::plugin!(server = "a__b");"#,
        "may not hold `__`",
    ),
    (
        "tool_twice",
        "PLUGIN mod a { #[toolbind::tool] fn count() {} }\n#[tool] fn count() {}",
        "duplicate definitions with name `tool_count`",
    ),
    (
        "tool_and_entry",
        "PLUGIN TYPE named!(text, count); submit!(T, count);\n#[tool] fn count() {}",
        "duplicate definitions with name `tool_count`",
    ),
    (
        "server_twice",
        "pub fn f() { let _ = toolbind::link![first, second]; }",
        "`my-text` is claimed twice, by the crates `first` and `second`",
    ),
    (
        "other_server",
        "PLUGIN TYPE named!(git, count); submit!(T, count);",
        "this crate's `plugin!` owns the server `text`",
    ),
    (
        "other_name",
        "PLUGIN TYPE named!(text, count); submit!(T, total);",
        "but its RAW_TOOL_NAME is `count`",
    ),
    (
        "nameless_entry",
        "PLUGIN TYPE named!(text, count); submit!(T);",
        "give the tool's name too",
    ),
    (
        "skill_callable",
        "PLUGIN SKILL #[tool] fn word_count() {}",
        "`skill/SKILL.md` names `mcp__text__word_cuont`, \
         but this crate has no tool `word_cuont`; it has `word_count`",
    ),
    ("skill_capability", "PLUGIN SKILL", "has no tool `gone`"),
    (
        "skill_alias",
        r#"toolbind::plugin!(server = "text", package = "kit"); SKILL"#,
        "has no tool `gone`",
    ),
    (
        "skill_absent",
        "PLUGIN SKILL",
        "relative to the crate's folder",
    ),
    (
        "bad_argument",
        "PLUGIN #[tool] fn f(file: std::fs::File) {}",
        "File` cannot be a tool's argument",
    ),
    (
        "plain_struct",
        "PLUGIN struct P; #[tool] fn f(p: Vec<P>) {}",
        "`#[toolbind::data]`",
    ),
    (
        "borrowed_argument",
        "PLUGIN #[tool] fn f(n: &u32) {}",
        "remove the `&`",
    ),
    (
        "pattern_argument",
        "PLUGIN #[tool] fn f((a, b): (u8, u8)) {}",
        "needs a plain name",
    ),
    (
        "bad_result",
        "PLUGIN #[tool] fn f() -> std::fs::File { todo!() }",
        "File` cannot be a tool's result",
    ),
    (
        "bad_ok",
        "PLUGIN #[tool] async fn f() -> toolbind::Result<std::fs::File> { todo!() }",
        "File` cannot be a tool's result",
    ),
    (
        "bad_error",
        "PLUGIN struct E; #[tool] fn f() -> Result<u8, E> { todo!() }",
        "`std::fmt::Display` is not implemented for `E`",
    ),
    (
        "opaque_result",
        "PLUGIN #[tool] fn f() -> impl ToString { 1 }",
        "result needs a concrete type",
    ),
    (
        "bare_state",
        "PLUGIN #[tool] fn f(n: std::sync::Mutex<u8>) {}",
        "for shared state take `State<T>`",
    ),
    (
        "generic",
        "PLUGIN #[tool] fn f<T>(it: T) {}",
        "a tool cannot be generic",
    ),
    (
        "unknown_option",
        "PLUGIN #[tool(readonly)] fn f() {}",
        "`read_only`",
    ),
    (
        "contrary_hints",
        "PLUGIN #[tool(read_only, destructive)] fn f() {}",
        "cannot be both",
    ),
    (
        "no_plugin",
        "#[toolbind::tool] fn f() {}",
        "put_toolbind_plugin_macro_in_the_crate_root",
    ),
];

const TYPE: &str = r#"struct T; #[toolbind::data] struct Input {}
impl toolbind::McpTool for T {
    const DESCRIPTION: &str = ""; type Input = Input; type Output = ();
    async fn call(_: Input, _: &toolbind::Context) -> toolbind::Result<()> { Ok(()) }
}
macro_rules! named { ($server:ident, $tool:ident) => { impl toolbind::McpMetadata for T {
    const SERVER_NAME: &str = stringify!($server); const RAW_TOOL_NAME: &str = stringify!($tool);
} } }
macro_rules! submit { ($($entry:tt)*) => {
    toolbind::inventory::submit! { toolbind::entry!($($entry)*) }
} }
"#;

/// A crate for each mistake, and two correct plugins whose servers have like names.
fn workspace() -> Workspace {
    let workspace = Workspace::new("mistakes");
    for (name, server) in [("first", "my-text"), ("second", "My_Text")] {
        let source = format!("toolbind::plugin!(server = {server:?});");
        workspace.member(name, TOOLBIND, &source);
    }
    let plugin = "toolbind::plugin!(server = \"text\"); use toolbind::tool;\n";
    for (name, source, _) in MISTAKES {
        let source = source
            .replace("PLUGIN", plugin)
            .replace("SKILL", "toolbind::skill!(\"skill/SKILL.md\");\n")
            .replace("TYPE", TYPE);
        workspace.member(name, &with_members(&["first", "second"]), &source);
    }
    workspace.skill("skill_callable", "Call `mcp__text__word_cuont`.");
    workspace.skill("skill_capability", "Call `mcp-tool:text/gone`.");
    workspace.skill("skill_alias", "Call `mcp__plugin_kit_text__gone`.");
    workspace
}

#[test]
fn each_mistake_fails_cargo_check_with_a_readable_message() {
    let output = workspace().cargo("check --workspace --keep-going --message-format=json");
    let lines = String::from_utf8(output.stdout).unwrap();
    let errors: Vec<Value> = lines
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|line| line["message"]["level"] == "error")
        .collect();
    let mut unclear = Vec::new();
    for (name, _, expected) in MISTAKES {
        let first = errors.iter().find(|error| error["target"]["name"] == *name);
        let shown = match first {
            Some(error) => error["message"]["rendered"].as_str().unwrap(),
            None => "no error",
        };
        println!("{shown}");
        if !shown.contains(expected) || !shown.contains(name) {
            unclear.push(name);
        }
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(unclear.is_empty(), "{unclear:?}\n{stderr}");
}
