//! Loading and preparing skills.

use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};

use serde_json::Value;
use toolbind::{Registry, SkillStore};

use crate::measure::{race, race_calls, seconds_each};
use crate::process::in_benches;
use crate::synthetic;
use crate::table::Unit::Seconds;
use crate::table::{LINEAR, SAME, compare, skipped};

pub(crate) fn run() {
    let registry = synthetic::registry(synthetic::PLUGIN_TOOLS);
    match in_benches("../../shared/corpus/skills").canonicalize() {
        Ok(corpus) => against_reading("real skills", &registry, &corpus),
        Err(_) => skipped("Load real skills", "there is no corpus beside the checkout"),
    }
    let folders = [1, 100, 10_000].map(synthetic::skills);
    for skills in &folders {
        against_reading("generated", &registry, skills.path());
    }

    let [one, hundred, ten_thousand] = &folders;
    let times = race([ten_thousand, hundred], |skills| {
        let seconds = seconds_each(|| {
            let store = load(&registry, skills.path());
            assert_eq!(store.skills().count(), skills.count);
        });
        seconds / skills.count as f64
    });
    let measure = "Load, for each skill: 10,000 against 100";
    compare(measure, Seconds, times, LINEAR);

    let tool_counts = [5000, synthetic::PLUGIN_TOOLS];
    let stores = tool_counts.map(|count| load(&synthetic::registry(count), one.path()));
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
    assert!(count > 0);
    assert!(count + loaded.diagnostics().len() >= files.len());

    let mut ours = || assert_eq!(load(registry, root).skills().count(), count);
    let mut reading = || {
        let parsed: Vec<_> = files.iter().map(|file| read_and_parse(file)).collect();
        drop(black_box(parsed));
    };
    let times = race_calls([&mut ours, &mut reading]);
    let measure = format!(
        "Load {} {kind}, against reading and parsing YAML",
        files.len()
    );
    let target = if files.len() > 1 { Some(0.5) } else { None };
    compare(measure, Seconds, times, target);
}

fn skill_files(folder: &Path) -> Vec<PathBuf> {
    let skill_file = folder.join("SKILL.md");
    if skill_file.is_file() {
        return vec![skill_file];
    }
    let mut files = Vec::new();
    if let Ok(children) = fs::read_dir(folder) {
        for child in children {
            files.extend(skill_files(&child.unwrap().path()));
        }
    }
    files
}

/// A file's frontmatter, and its whole text.
fn read_and_parse(file: &Path) -> (Option<Value>, String) {
    let text = fs::read_to_string(file).unwrap_or_default();
    (frontmatter(&text), text)
}

fn frontmatter(text: &str) -> Option<Value> {
    let rest = text.strip_prefix("---")?;
    let (yaml, _) = rest.split_once("\n---")?;
    serde_saphyr::from_str(yaml).ok()
}
