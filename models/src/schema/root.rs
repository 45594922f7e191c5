//! No provider takes a union at the root, so its branches become one object
//! and a sentence.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use toolbind_registry::schema::{list, properties};
use toolbind_registry::text::quoted;

use super::resolve::take_branches;
use super::shapes::{Schema, add_note, merge};
use super::walker::{Result, Walker};

impl Walker<'_> {
    pub(super) fn flatten_root(&mut self, root: &mut Schema) -> Result<()> {
        root.retain(|keyword, _| !matches!(keyword.as_str(), "enum" | "const" | "nullable"));
        let Some(union) = take_branches(root, "anyOf") else {
            return Ok(());
        };
        self.loosen("a union at the root was flattened")?;
        let mut branches = Vec::new();
        self.collect_branches(&union, 1, &mut branches)?;

        let mut properties = properties_of_any(&branches);
        if let Some(own) = root.get("properties") {
            properties.retain(|name, _| own.get(name).is_none());
        }
        let mut flattened = Schema::new();
        flattened.insert("properties".into(), properties.into());
        flattened.insert("required".into(), required_by_all(&branches).into());
        merge(root, flattened);

        let choices: Vec<_> = branches
            .iter()
            .map(|branch| self.required_in_words(branch))
            .collect();
        if !choices.iter().any(String::is_empty) {
            add_note(root, &format!("give one of: {}", choices.join("; ")));
        }
        Ok(())
    }

    /// Collects the branches of a union, and those of the unions among them.
    fn collect_branches(
        &mut self,
        union: &[Value],
        depth: usize,
        found: &mut Vec<Value>,
    ) -> Result<()> {
        for branch in union {
            let outer = self.open_definitions.len();
            let mut branch = self.resolve(branch, depth)?;
            if let Some(inner) = take_branches(&mut branch, "anyOf") {
                let inner = self.spread(inner, branch)?;
                self.collect_branches(&inner, depth + 1, found)?;
            } else {
                found.push(branch.into());
            }
            self.open_definitions.truncate(outer);
        }
        Ok(())
    }

    /// Such as `` `kind` = "file" and `path` ``.
    fn required_in_words(&mut self, branch: &Value) -> String {
        let mut parts = Vec::new();
        for name in list(branch, "required").iter().filter_map(Value::as_str) {
            let key = quoted(&self.exported_key(name));
            parts.push(match branch["properties"][name].get("const") {
                Some(tag) => format!("{key} = {tag}"),
                None => key,
            });
        }
        parts.join(" and ")
    }
}

/// A property that differs between branches becomes a union itself.
fn properties_of_any(branches: &[Value]) -> Schema {
    let mut variants = BTreeMap::<&String, Vec<&Value>>::new();
    for (name, property) in branches.iter().flat_map(properties) {
        let known = variants.entry(name).or_default();
        if !known.contains(&property) {
            known.push(property);
        }
    }
    let mut merged = Schema::new();
    for (name, variants) in variants {
        let property = match variants[..] {
            [only] => only.clone(),
            _ => json!({"anyOf": variants}),
        };
        merged.insert(name.clone(), property);
    }
    merged
}

fn required_by_all(branches: &[Value]) -> Vec<Value> {
    let Some(first) = branches.first() else {
        return Vec::new();
    };
    let mut required = list(first, "required").to_vec();
    required.retain(|name| {
        branches
            .iter()
            .all(|branch| list(branch, "required").contains(name))
    });
    required
}
