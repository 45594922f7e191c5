//! Plugin folders, in Claude's format and in the Agent Plugins format.

use std::path::Path;

use toolbind::skills::{PluginFolder, PluginFormat};
use toolbind::{Code, SkillStore};
use toolbind_testbed::skills::{Tree, bound, codes, findings, first, names, registry, serve};

const MANIFEST: &str = ".claude-plugin/plugin.json";
const SKILL: &str = "---\nname: a\ndescription: d\n---\n${CLAUDE_PLUGIN_DATA} ${PLUGIN_DATA}";

fn open(tree: &Tree) -> PluginFolder {
    PluginFolder::open(tree.root(), Path::new("/data")).unwrap()
}

#[test]
fn a_claude_plugin_brings_skills_commands_and_declared_paths() {
    let tree = Tree::new(&[
        (
            MANIFEST,
            r#"{"name": "p", "skills": ["./more", "../"], "mcpServers": {}}"#,
        ),
        (".mcp.json", "{}"),
        ("skills/folder/SKILL.md", SKILL),
        ("more/b/SKILL.md", "---\nname: b\ndescription: d\n---\n"),
        ("commands/c.md", "Do it."),
    ]);
    let store = tree.load_plugin(&registry());
    assert_eq!(names(&store), ["p:a", "p:b", "p:c"]);
    assert_eq!(codes(store.diagnostics()), [Code::PluginPath]);
    assert_eq!(store.get("a").unwrap().package(), Some("p"));
    assert_eq!(
        open(&tree).server_files,
        [tree.path(".mcp.json"), tree.path(MANIFEST)]
    );
    let data = Path::new("/data").join("p");
    let invoked = store.invoke(first(&store), None).unwrap();
    let expected = format!("{} ${{PLUGIN_DATA}}", data.display());
    assert_eq!(invoked.body, expected);
}

#[test]
fn an_agent_plugin_has_skills_one_level_deep_and_no_commands() {
    let schema = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
    let manifest = format!(r#"{{"$schema": "{schema}", "name": "p.q"}}"#);
    let tree = Tree::new(&[
        ("plugin.json", &manifest),
        ("mcp.json", "{}"),
        ("skills/a/SKILL.md", SKILL),
        ("skills/group/deep/SKILL.md", "x"),
        ("commands/c.md", "x"),
    ]);
    let store = tree.load_plugin(&registry());
    assert_eq!(names(&store), ["p.q:a"]);
    assert_eq!(open(&tree).format, PluginFormat::AgentPlugins);
    assert_eq!(open(&tree).server_files, [tree.path("mcp.json")]);
    let invoked = store.invoke(first(&store), None).unwrap();
    assert!(!invoked.body.contains('$'));
}

#[test]
fn a_plugin_json_that_is_another_hosts_hides_no_manifest() {
    let tree = Tree::new(&[
        (".codex-plugin/plugin.json", r#"{"name": "p"}"#),
        ("plugin.json", r#"{"name": "p"}"#),
        ("mcp.json", "{}"),
    ]);
    assert_eq!(open(&tree).format, PluginFormat::Codex);
}

#[test]
fn a_declared_path_that_cannot_be_used_is_reported() {
    for (value, cause) in [("1", "must be a path"), (r#""./gone""#, "does not exist")] {
        let manifest = format!(r#"{{"name": "p", "commands": {value}}}"#);
        let store = Tree::new(&[(MANIFEST, &manifest)]).load_plugin(&registry());
        assert!(store.diagnostics()[0].message.contains(cause), "{value}");
    }
}

#[test]
fn a_folder_with_only_a_skill_is_a_plugin_named_after_it() {
    let tree = Tree::new(&[("SKILL.md", SKILL)]);
    let folder = tree.root().file_name().unwrap().display();
    let store = tree.load_plugin(&registry());
    assert_eq!(names(&store), [format!("{folder}:a")]);
}

#[test]
fn a_bad_manifest_is_refused_with_the_cause() {
    for (manifest, cause) in [
        ("{", "not valid JSON"),
        ("[]", "no `name`"),
        (r#"{"name": 1}"#, "no `name`"),
    ] {
        let tree = Tree::new(&[(MANIFEST, manifest)]);
        let refusal = PluginFolder::open(tree.root(), tree.root()).unwrap_err();
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
}

#[cfg(unix)]
#[test]
fn a_plugin_cannot_link_to_a_skill_outside_itself() {
    let tree = Tree::new(&[("outside/SKILL.md", SKILL)]);
    tree.link("p/skills/a", "outside");
    let mut store = SkillStore::empty(&registry());
    let plugin = PluginFolder::open(&tree.path("p"), tree.root()).unwrap();
    store.load_plugin(&plugin);
    assert!(names(&store).is_empty());
    assert_eq!(codes(store.diagnostics()), [Code::UnreadableSkill]);
}

#[cfg(unix)]
#[test]
fn a_folder_outside_a_plugin_does_not_become_its_skill_by_linking_back() {
    let tree = Tree::new(&[("p/text.md", SKILL), ("outside/private.md", "")]);
    tree.link("p/skills/a", "outside");
    tree.link("outside/SKILL.md", "p/text.md");
    let mut store = SkillStore::empty(&registry());
    store.load_plugin(&PluginFolder::open(&tree.path("p"), tree.root()).unwrap());
    assert_eq!(codes(store.diagnostics()), [Code::UnreadableSkill]);
}

#[test]
fn a_plugins_skill_binds_and_grants_its_own_tools_first() {
    let registry = registry();
    serve(&registry, "tracker", Some("p"), Some(&["create_issue"]));
    let text =
        "---\nname: a\ndescription: d\nallowed-tools: create_issue\n---\nCall `create_issue`.";
    let tree = Tree::new(&[(MANIFEST, r#"{"name": "p"}"#), ("skills/a/SKILL.md", text)]);
    let store = tree.load_plugin(&registry);
    assert_eq!(bound(&store), ["tracker/create_issue"]);
    assert_eq!(store.grant(first(&store)).tools[0].server, "tracker");
    assert_eq!(findings(&store), []);
}
