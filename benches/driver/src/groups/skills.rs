//! Loading and preparing skills.

use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};

use serde_json::Value;
use toolbind::{Registry, SkillStore};

use crate::measure::{race, race_calls, seconds_each};
use crate::process::in_benches;
use crate::synthetic;
use crate::table::{LINEAR, SAME, Unit::Seconds, compare, skipped};

pub fn run() {
    let registry = synthetic::registry(synthetic::PLUGIN_TOOLS);
    match in_benches("../../shared/corpus/skills").canonicalize() {
        Ok(corpus) => against_reading("real skills", &registry, &corpus),
        Err(_) => skipped("Load real skills", "there is no corpus beside the checkout"),
    }
    let roots = [1, 100, 10_000].map(|count| (count, synthetic::skills(count)));
    for (_, root) in &roots {
        against_reading("generated", &registry, root.path());
    }
    let times = race([&roots[2], &roots[1]], |(count, root)| {
        seconds_each(|| assert_eq!(load(&registry, root.path()).skills().count(), *count))
            / *count as f64
    });
    compare(
        "Load, for each skill: 10,000 against 100",
        Seconds,
        times,
        LINEAR,
    );

    let stores = [5000, synthetic::PLUGIN_TOOLS]
        .map(|count| load(&synthetic::registry(count), roots[0].1.path()));
    let times = race(stores, |store| {
        let skill = store.get("skill-0").unwrap();
        seconds_each(|| assert_eq!(store.prepare(skill).unwrap().bindings.len(), 2))
    });
    compare("Prepare: 5,000 tools against 6", Seconds, times, SAME);
}

fn load(registry: &Registry, root: &Path) -> SkillStore {
    let mut store = SkillStore::empty(registry);
    store.load(root);
    store
}

/// The other side is given the paths: it does not even walk the folders.
fn against_reading(kind: &str, registry: &Registry, root: &Path) {
    let files = skill_files(root);
    // Of several skills with one name, a store keeps one and warns of the others.
    let loaded = load(registry, root);
    let count = loaded.skills().count();
    assert!(count > 0 && count + loaded.diagnostics().len() >= files.len());
    let times = race_calls([
        &mut || assert_eq!(load(registry, root).skills().count(), count),
        &mut || {
            drop(black_box(
                files
                    .iter()
                    .map(|file| read_and_parse(file))
                    .collect::<Vec<_>>(),
            ))
        },
    ]);
    let measure = format!(
        "Load {} {kind}, against reading and parsing YAML",
        files.len()
    );
    compare(
        measure,
        Seconds,
        times,
        Some(0.5).filter(|_| files.len() > 1),
    );
}

fn skill_files(folder: &Path) -> Vec<PathBuf> {
    if folder.join("SKILL.md").is_file() {
        return vec![folder.join("SKILL.md")];
    }
    let children = fs::read_dir(folder).into_iter().flatten();
    children
        .flat_map(|child| skill_files(&child.unwrap().path()))
        .collect()
}

fn read_and_parse(file: &Path) -> (Option<Value>, String) {
    let text = fs::read_to_string(file).unwrap_or_default();
    let yaml = text
        .strip_prefix("---")
        .and_then(|rest| rest.split_once("\n---"));
    (
        yaml.and_then(|(yaml, _)| serde_saphyr::from_str(yaml).ok()),
        text,
    )
}
