//! Real skills and plugins, from a folder beside the checkout.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use toolbind::skills::PluginFolder;
use toolbind::{Builder, SkillStore};

use toolbind_testbed::skills::{codes, findings, first, serve, tool};

fn corpus(path: &str) -> PathBuf {
    toolbind_testbed::outside::shared("corpus").join(path)
}

fn children(folder: PathBuf) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect();
    paths.sort();
    paths
}

fn roots() -> impl Iterator<Item = PathBuf> {
    children(corpus("skills"))
        .into_iter()
        .filter(|path| path.is_dir())
}

fn json(path: &Path) -> Option<Value> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

#[test]
#[ignore = "needs the corpus"]
fn every_skill_loads_as_expected_and_departs_from_the_spec_only_if_the_validator_says_so() {
    let registry = Builder::default().build().unwrap();
    let lines = fs::read_to_string(corpus("skills/expected.jsonl")).unwrap();
    assert_eq!(lines.lines().count(), 471);
    for line in lines.lines() {
        let expected: Value = serde_json::from_str(line).unwrap();
        let (path, mut store) = (
            expected["path"].as_str().unwrap(),
            SkillStore::empty(&registry),
        );
        store.load(corpus("skills").join(path));
        let (skill, found) = (first(&store), findings(&store));
        assert!(
            !skill.name().is_empty() && !skill.description().is_empty(),
            "{path}"
        );
        assert!(found.iter().all(|it| !it.is_error()), "{found:?}");
        assert!(
            store.prepare(skill).unwrap().body.starts_with(skill.body()),
            "{path}"
        );
        assert_eq!(
            store.diagnostics().is_empty(),
            expected["strict_yaml"] == true,
            "{path}"
        );
        if expected["strict_yaml"] == true {
            assert_eq!(expected["name"], skill.name(), "{path}");
            assert_eq!(expected["description"], skill.description(), "{path}");
            let written = skill.frontmatter().get("allowed-tools");
            assert_eq!(
                &expected["allowed_tools"],
                written.unwrap_or(&Value::Null),
                "{path}"
            );
        } else if codes(store.diagnostics()) == ["invalid-frontmatter"] {
            assert!(
                skill.field("name").is_some() && skill.field("description").is_some(),
                "{path}"
            );
            assert_eq!(
                skill.allowed_tools().is_empty(),
                !skill.source().contains("\nallowed-tools:"),
                "{path}"
            );
        }
        if expected["reference_validator_accepts"] == true {
            // The validator lets nested `metadata` pass, though the spec does not.
            let mut departures = found.iter().filter(|it| it.code == "skill-spec");
            assert!(
                departures.all(|it| it.message.contains("strings to strings")),
                "{path}"
            );
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn among_hundreds_of_unrelated_tools_only_the_meant_one_binds() {
    let listings = children(corpus("catalogs"))
        .into_iter()
        .flat_map(children)
        .filter_map(|it| json(&it));
    let registry = Builder::default().build().unwrap();
    for listing in listings {
        let (server, tools) = (
            listing["server"].as_str().unwrap(),
            listing["tools"].as_array().unwrap(),
        );
        let _repeated = registry.add(
            tools
                .iter()
                .map(|it| tool(server, it["name"].as_str().unwrap())),
        );
    }
    let (mut loaded, mut bound) = (0, Vec::new());
    for root in roots() {
        let mut store = SkillStore::empty(&registry);
        store.load(root);
        assert!(findings(&store).iter().all(|it| !it.is_error()));
        loaded += store.skills().count();
        loaded += store
            .diagnostics()
            .iter()
            .filter(|it| it.code == "shadowed-skill")
            .count();
        bound.extend(
            store
                .skills()
                .flat_map(|it| store.prepare(it).unwrap().bindings)
                .map(|it| it.path()),
        );
    }
    assert_eq!(
        (loaded, bound),
        (471, vec!["Context7/resolve-library-id".into()])
    );
}

/// Loads every plugin, with its servers declared but not listed.
fn plugins(builder: Builder) -> (toolbind::Registry, SkillStore) {
    let registry = builder.build().unwrap();
    let mut store = SkillStore::empty(&registry);
    for folder in children(corpus("plugins")) {
        let plugin = PluginFolder::open(&folder, Path::new("/data")).unwrap();
        let config = json(&plugin.server_files[0]).unwrap();
        for server in config
            .get("mcpServers")
            .unwrap_or(&config)
            .as_object()
            .unwrap()
            .keys()
        {
            serve(&registry, server, Some(&plugin.name), None);
        }
        store.load_plugin(&plugin);
    }
    (registry, store)
}

#[test]
#[ignore = "needs the corpus"]
fn plugins_load_without_errors_and_the_suggested_alias_binds_apollo() {
    let (_, store) = plugins(Builder::default());
    let found = findings(&store);
    assert_eq!(store.skills().count(), 13);
    assert!(found.iter().all(|it| !it.is_error()));
    let unknown: Vec<_> = found
        .iter()
        .filter(|it| it.code == "unknown-server")
        .collect();
    assert!(matches!(unknown[..], [it] if it.message.contains(r#"{"Apollo_MCP":"apollo"}"#)));

    let (registry, store) = plugins(Builder::default().alias("Apollo_MCP", "apollo"));
    assert!(!codes(&findings(&store)).contains(&toolbind::Code::UnknownServer));
    serve(
        &registry,
        "apollo",
        Some("apollo"),
        Some(&["apollo_contacts_create"]),
    );
    let body = store
        .prepare(store.get("apollo:prospect").unwrap())
        .unwrap()
        .body;
    assert!(body.contains("written here as `mcp__claude_ai_Apollo_MCP__apollo_contacts_create`"));
    assert!(codes(&findings(&store)).contains(&toolbind::Code::MissingTool));
}
