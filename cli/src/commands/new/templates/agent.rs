//! An agent: every `toolbind` command, over the plugins that it links.

fn plugins() -> toolbind::Builder {
    toolbind::Registry::builder(toolbind::link![
        #[cfg(feature = "text")]
        text,
    ])
}

fn main() -> std::process::ExitCode {
    toolbind_cli::main(plugins())
}

#[cfg(feature = "text")]
#[test]
fn the_skill_is_bound() -> Result<(), Box<dyn std::error::Error>> {
    let skills = toolbind::SkillStore::new(&plugins().build()?);
    assert_eq!(skills.check(), []);
    // `body` is the same in every build, so it also suits a snapshot test.
    let body = skills.prepare(skills.get("editing")?)?.body;
    assert!(body.contains("→ `mcp__text__word_count`"));
    Ok(())
}
