//! Real skills and plugins, from a folder beside the checkout.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use toolbind::skills::{PluginFolder, Skill};
use toolbind::{Builder, Code, Registry, SkillStore};
use toolbind_testbed::outside::shared;
use toolbind_testbed::skills::{codes, findings, first, serve, tool};

fn corpus(path: &str) -> PathBuf {
    shared("corpus").join(path)
}

fn children(folder: PathBuf) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect();
    paths.sort();
    paths
}

fn json(path: &Path) -> Option<Value> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Frontmatter that is valid YAML gives the same fields as it gives to other parsers.
fn assert_fields_are_as_expected(skill: &Skill, expected: &Value) {
    let path = &expected["path"];
    assert_eq!(expected["name"], skill.name(), "{path}");
    assert_eq!(expected["description"], skill.description(), "{path}");
    let written = skill.frontmatter().get("allowed-tools");
    let allowed_tools = written.unwrap_or(&Value::Null);
    assert_eq!(&expected["allowed_tools"], allowed_tools, "{path}");
}

/// Frontmatter that is not valid YAML still gives the fields that matter.
fn assert_fields_are_recovered(skill: &Skill, path: &str) {
    assert!(skill.field("name").is_some(), "{path}");
    assert!(skill.field("description").is_some(), "{path}");
    let has_field = skill.source().contains("\nallowed-tools:");
    let has_entries = !skill.allowed_tools().is_empty();
    assert_eq!(has_entries, has_field, "{path}");
}

#[test]
#[ignore = "needs the corpus"]
fn every_skill_loads_as_expected_and_departs_from_the_spec_only_if_the_validator_says_so() {
    let registry = Builder::default().build().unwrap();
    let lines = fs::read_to_string(corpus("skills/expected.jsonl")).unwrap();
    assert_eq!(lines.lines().count(), 471);
    for line in lines.lines() {
        let expected: Value = serde_json::from_str(line).unwrap();
        let path = expected["path"].as_str().unwrap();
        let mut store = SkillStore::empty(&registry);
        store.load(corpus("skills").join(path));

        let skill = first(&store);
        assert!(!skill.name().is_empty(), "{path}");
        assert!(!skill.description().is_empty(), "{path}");
        let body = store.prepare(skill).unwrap().body;
        assert!(body.starts_with(skill.body()), "{path}");

        let is_valid_yaml = expected["strict_yaml"] == true;
        assert_eq!(store.diagnostics().is_empty(), is_valid_yaml, "{path}");
        if is_valid_yaml {
            assert_fields_are_as_expected(skill, &expected);
        } else if codes(store.diagnostics()) == [Code::InvalidFrontmatter] {
            assert_fields_are_recovered(skill, path);
        }

        let validator_accepts = expected["reference_validator_accepts"] == true;
        for finding in findings(&store) {
            assert!(!finding.is_error(), "{finding}");
            if validator_accepts && finding.code == Code::SkillSpec {
                // The validator lets nested `metadata` pass, though the spec does not.
                assert!(finding.message.contains("strings to strings"), "{path}");
            }
        }
    }
}

/// The tools of every real catalog.
fn catalog_registry() -> Registry {
    let registry = Builder::default().build().unwrap();
    for file in children(corpus("catalogs")).into_iter().flat_map(children) {
        let Some(listing) = json(&file) else {
            continue;
        };
        let server = listing["server"].as_str().unwrap();
        let mut tools = Vec::new();
        for definition in listing["tools"].as_array().unwrap() {
            tools.push(tool(server, definition["name"].as_str().unwrap()));
        }
        // A tool that two catalogs list is added once.
        let _clashes = registry.add(tools);
    }
    registry
}

#[test]
#[ignore = "needs the corpus"]
fn among_hundreds_of_unrelated_tools_only_the_meant_one_binds() {
    let registry = catalog_registry();
    let mut roots = children(corpus("skills"));
    roots.retain(|path| path.is_dir());
    let mut loaded = 0;
    let mut bound = Vec::new();
    for root in roots {
        let mut store = SkillStore::empty(&registry);
        store.load(root);
        assert!(findings(&store).iter().all(|it| !it.is_error()));
        for diagnostic in store.diagnostics() {
            if diagnostic.code == Code::ShadowedSkill {
                loaded += 1;
            }
        }
        for skill in store.skills() {
            loaded += 1;
            let bindings = store.prepare(skill).unwrap().bindings;
            bound.extend(bindings.iter().map(|it| it.path()));
        }
    }
    assert_eq!(loaded, 471);
    assert_eq!(bound, ["Context7/resolve-library-id"]);
}

/// Loads every plugin, with its servers declared but not listed.
fn plugins(builder: Builder) -> (Registry, SkillStore) {
    let registry = builder.build().unwrap();
    let mut store = SkillStore::empty(&registry);
    for folder in children(corpus("plugins")) {
        let plugin = PluginFolder::open(&folder, Path::new("/data")).unwrap();
        let config = json(&plugin.server_files[0]).unwrap();
        let servers = config.get("mcpServers").unwrap_or(&config);
        for server in servers.as_object().unwrap().keys() {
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
        .filter(|it| it.code == Code::UnknownServer)
        .collect();
    assert_eq!(unknown.len(), 1, "{unknown:?}");
    assert!(unknown[0].message.contains(r#"{"Apollo_MCP":"apollo"}"#));

    let (registry, store) = plugins(Builder::default().alias("Apollo_MCP", "apollo"));
    assert!(!codes(&findings(&store)).contains(&Code::UnknownServer));
    let tools = ["apollo_contacts_create"];
    serve(&registry, "apollo", Some("apollo"), Some(&tools));
    let skill = store.get("apollo:prospect").unwrap();
    let body = store.prepare(skill).unwrap().body;
    assert!(body.contains("written here as `mcp__claude_ai_Apollo_MCP__apollo_contacts_create`"));
    assert!(codes(&findings(&store)).contains(&Code::MissingTool));
}
