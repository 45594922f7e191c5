//! What a plugin crate needs, and what it may do.

use std::collections::BTreeSet;

use crate::workspace::{ROOT, TOOLBIND, Workspace};

#[test]
fn a_renamed_toolbind_is_the_only_dependency_and_needs_no_unsafe_code() {
    let workspace = Workspace::new("renamed");
    let source = r#"
        //! A plugin.
        #![forbid(unsafe_code)]
        #![deny(warnings, missing_docs)]
        tb::plugin!(server = "text");
        tb::skill!("skill/SKILL.md");
        #[tb::data] struct Span { from: u32 }
        #[tb::tool] async fn cut(span: Span, #[default(2)] width: u8) -> tb::Result<Span> {
            Ok(Span { from: span.from + u32::from(width) })
        }
        #[tb::tool] fn a_name_that_is_just_as_long_as_any_model_maker_allows() {}
        macro_rules! make { ($name:ident, $kind:ty) => { #[tb::tool] fn $name(_text: $kind) {} } }
        make!(made, &str);
        /// Plain data.
        #[tb::data(open, crate = "tb")] pub struct Loose { from: u32 }
        struct Typed;
        impl tb::McpMetadata for Typed {
            const SERVER_NAME: &str = "text";
            const RAW_TOOL_NAME: &str = "typed";
        }
        impl tb::McpTool for Typed {
            const DESCRIPTION: &str = "";
            type Input = Span;
            type Output = ();
            async fn call(_: Span, _: &tb::Context) -> tb::Result<()> { Ok(()) }
        }
        tb::inventory::submit! { tb::entry!(Typed, typed) }
        /// The plugin.
        pub fn linked() -> tb::Linked { tb::link![crate] }
    "#;
    let dependency = format!("tb = {{ package = 'toolbind', path = {ROOT:?} }}");
    workspace.member("renamed", &dependency, source);
    workspace.skill(
        "renamed",
        "Call `mcp__text__cut`, `mcp__text__made` and `mcp__other__anything`.",
    );
    workspace.succeed("check");
}

#[test]
fn a_skill_that_names_a_gated_tool_builds_with_the_feature_on_or_off() {
    let workspace = Workspace::new("gated");
    let source = r#"
        toolbind::plugin!(server = "text");
        toolbind::skill!("skill/SKILL.md");
        #[cfg(feature = "more")] #[toolbind::tool] fn spell() {}
        #[toolbind::tool(name = "look-up")] #[cfg(feature = "more")] fn look_up() {}
        #[cfg(feature = "more")] mod more;
    "#;
    workspace.member("gated", &format!("{TOOLBIND}[features]\nmore = []"), source);
    workspace.write(
        "crates/gated/src/more.rs",
        "#[toolbind::tool] fn rhyme() {}",
    );
    workspace.skill(
        "gated",
        "Use mcp__text__spell, mcp__text__look-up and mcp-tool:text/rhyme.",
    );
    workspace.succeed("check");
    workspace.succeed("check --features more");
}

#[test]
fn editing_an_embedded_skill_or_its_side_file_rebuilds_the_crate() {
    let workspace = Workspace::new("edited");
    let source = r#"toolbind::plugin!(server = "text"); toolbind::skill!("skill/SKILL.md");"#;
    workspace.member("edited", TOOLBIND, source);
    for file in ["SKILL.md", "notes.md"] {
        workspace.skill("edited", "Nothing yet.");
        workspace.write("crates/edited/skill/notes.md", "Nothing yet.");
        workspace.succeed("check");
        let edited = "---\nname: skill\ndescription: A skill.\n---\nCall `mcp__text__gone`.";
        workspace.write(&format!("crates/edited/skill/{file}"), edited);
        let errors = String::from_utf8(workspace.cargo("check").stderr).unwrap();
        let expected = format!("{file}` names `mcp__text__gone`");
        assert!(errors.contains(&expected), "{file}: {errors}");
    }
}

#[test]
fn a_plugin_builds_at_most_50_other_crates_and_no_async_runtime() {
    let workspace = Workspace::new("light");
    workspace.member("light", TOOLBIND, "");
    let tree = workspace.succeed("tree --edges normal,build --prefix none");
    let mut others = BTreeSet::new();
    for line in tree.lines() {
        let mut words = line.split(' ');
        let name = words.next().unwrap();
        let version = words.next();
        if !name.starts_with("toolbind") && name != "light" {
            others.insert((name, version));
        }
    }
    println!("{} third-party crates", others.len());
    assert!(others.len() <= 50, "{others:?}");
    for (name, _) in &others {
        assert!(!["tokio", "rmcp"].contains(name), "{others:?}");
    }
}

#[test]
fn a_remote_plugin_links_no_mcp_client_and_no_parser_of_configs() {
    let workspace = Workspace::new("remote");
    let dependency = "toolbind = { workspace = true, features = ['remote-plugin'] }\n";
    workspace.member("service", dependency, "");
    let tree = workspace.succeed("tree --edges normal,no-proc-macro --prefix none");
    assert!(tree.contains("toolbind-remote"), "{tree}");
    for name in ["rmcp", "oauth2", "serde-saphyr", "jsonc-parser"] {
        assert!(!tree.contains(name), "{name}:\n{tree}");
    }
}
