//! Folds `$ref` and `allOf` into one level of a schema.

use serde_json::{Value, json};
use toolbind_registry::schema::{list, target, types};

use super::shapes::{Schema, TYPES, add_note, kinds, merge};
use super::walker::{Result, Walker};

/// References stop being inlined once this much has been added.
const MAX_INLINED_BYTES: usize = 64 << 10;
/// Keywords stop being copied into a union's branches once this much has.
const MAX_SPREAD_BYTES: usize = 256 << 10;
const MAX_DEPTH: usize = 32;

impl Walker<'_> {
    /// A copy of the schema without `$ref` and `allOf`, and with `anyOf` for `oneOf`.
    pub(super) fn resolve(&mut self, given: &Value, depth: usize) -> Result<Schema> {
        if depth + self.open_unions > MAX_DEPTH {
            self.loosen("it nests too deeply, and was cut")?;
            return Ok(Schema::new());
        }
        // The call path cannot read such a type, so it would not drop strict
        // mode's nulls either.
        if given.is_string() || types(given).any(|kind| !TYPES.contains(&kind)) {
            self.loosen("a type that JSON Schema does not know was translated or dropped")?;
        }
        let mut schema = own_keywords(given);
        let outer = self.open_definitions.len();
        if given.get("$ref").is_some() {
            self.inline_reference(given, &mut schema, depth)?;
        }
        // The parts are not inside each other, so two may use one definition
        // without a cycle. For the levels below, all of theirs are open.
        let mut opened_by_earlier_parts = Vec::new();
        for part in list(given, "allOf") {
            opened_by_earlier_parts.extend(self.open_definitions.drain(outer..));
            merge(&mut schema, self.resolve(part, depth + 1)?);
        }
        self.open_definitions.extend(opened_by_earlier_parts);
        self.unify_unions(&mut schema)?;
        Ok(schema)
    }

    fn inline_reference(&mut self, given: &Value, schema: &mut Schema, depth: usize) -> Result<()> {
        let Some(definition) = target(self.root, given) else {
            return self.loosen("a `$ref` leads nowhere, and now allows any value");
        };
        let is_cycle = self
            .open_definitions
            .iter()
            .any(|open| std::ptr::eq(*open, definition));
        if is_cycle || self.added_bytes > MAX_INLINED_BYTES {
            self.loosen("a recursive or oversized `$ref` was cut")?;
            if let Some(kind) = definition.get("type") {
                schema.insert("type".into(), kind.clone());
            }
            add_note(
                schema,
                &format!("shaped as {}", given["$ref"].as_str().unwrap_or_default()),
            );
            return Ok(());
        }
        self.open_definitions.push(definition);
        self.added_bytes += definition.to_string().len();
        merge(schema, self.resolve(definition, depth + 1)?);
        Ok(())
    }

    /// Leaves at most an `anyOf`, which has at least one branch.
    fn unify_unions(&mut self, schema: &mut Schema) -> Result<()> {
        if let Some(branches) = take_branches(schema, "oneOf") {
            if schema.contains_key("anyOf") {
                self.loosen("a `oneOf` beside an `anyOf` was dropped")?;
            } else {
                schema.insert("anyOf".into(), branches.into());
            }
        }
        if let Some(branches) = take_branches(schema, "anyOf") {
            schema.insert("anyOf".into(), branches.into());
        }
        Ok(())
    }

    /// A union has to stand alone, so the keywords beside it move into each branch.
    pub(super) fn spread(
        &mut self,
        branches: Vec<Value>,
        mut beside: Schema,
    ) -> Result<Vec<Value>> {
        if beside.is_empty() {
            return Ok(branches);
        }
        self.added_bytes += json!(beside).to_string().len() * (branches.len() - 1);
        if self.added_bytes > MAX_SPREAD_BYTES {
            self.loosen("an oversized union was cut")?;
            let kind = kinds(&beside).first().copied();
            beside.clear();
            if let Some(kind) = kind {
                beside.insert("type".into(), kind.into());
            }
        }
        Ok(branches
            .into_iter()
            .map(|branch| json!({"allOf": [branch, beside]}))
            .collect())
    }
}

/// Takes a union out of a schema, and gives its branches if it has any.
pub(super) fn take_branches(schema: &mut Schema, keyword: &str) -> Option<Vec<Value>> {
    match schema.remove(keyword) {
        Some(Value::Array(branches)) if !branches.is_empty() => Some(branches),
        _ => None,
    }
}

/// Some servers write just `"string"` for a schema.
fn own_keywords(given: &Value) -> Schema {
    match given {
        Value::Object(keywords) => keywords
            .iter()
            .filter(|(keyword, _)| {
                !matches!(keyword.as_str(), "$defs" | "definitions" | "$ref" | "allOf")
            })
            .map(|(keyword, rule)| (keyword.clone(), rule.clone()))
            .collect(),
        Value::String(_) => Schema::from_iter([("type".into(), given.clone())]),
        _ => Schema::new(),
    }
}
