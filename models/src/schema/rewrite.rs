//! Rewrites a resolved schema, by its shape: a union, an object, an array or a scalar.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use toolbind_registry::schema::{is_required, list, properties, strip_optional_nulls};

use super::resolve::take_branches;
use super::shapes::{Schema, any_non_array, anything, applies_to, nullable, settle_type};
use super::walker::{ConvertError, Result, Walker};

impl Walker<'_> {
    fn resolve_and_rewrite(&mut self, given: &Value, depth: usize) -> Result<Value> {
        let outer = self.open_definitions.len();
        let schema = self.resolve(given, depth)?;
        let rewritten = self.rewrite(schema, depth)?;
        self.open_definitions.truncate(outer);
        Ok(rewritten)
    }

    pub(super) fn rewrite(&mut self, mut schema: Schema, depth: usize) -> Result<Value> {
        let kind = settle_type(&mut schema);
        let mut out = Schema::new();
        if let Some(description) = take_description(&mut schema) {
            out.insert("description".into(), description);
        }
        if let Some(branches) = take_branches(&mut schema, "anyOf") {
            self.rewrite_union(branches, schema, &mut out, depth)?;
            return Ok(out.into());
        }

        let Some(kind) = kind else {
            if self.dialect.is_strict() {
                return Err(ConvertError::TakesAnyValue);
            }
            self.move_constraints(&mut schema, &mut out);
            out.insert("anyOf".into(), anything().into());
            return Ok(out.into());
        };
        schema.retain(|keyword, _| applies_to(keyword, kind));
        self.move_constraints(&mut schema, &mut out);
        let is_too_deep = self
            .dialect
            .strict
            .as_ref()
            .is_some_and(|strict| depth >= strict.max_depth);
        match kind {
            "object" | "array" if is_too_deep => return Err(ConvertError::TooDeep),
            "object" => self.rewrite_object(schema, &mut out, depth)?,
            "array" => {
                let items = self.rewrite_items(&schema.into(), depth)?;
                out.insert("items".into(), items);
            }
            _ => {}
        }
        out.insert("type".into(), kind.into());
        Ok(out.into())
    }

    fn rewrite_union(
        &mut self,
        branches: Vec<Value>,
        mut beside: Schema,
        out: &mut Schema,
        depth: usize,
    ) -> Result<()> {
        // These two are about the whole value, and not about any one branch.
        let mut of_whole = Schema::new();
        for keyword in ["default", "examples"] {
            of_whole.extend(beside.remove_entry(keyword));
        }
        self.move_constraints(&mut of_whole, out);
        beside.retain(|keyword, _| keyword != "title");

        let mut rewritten = Vec::new();
        let branches = self.spread(branches, beside)?;
        self.open_unions += 1;
        for branch in &branches {
            rewritten.push(self.resolve_and_rewrite(branch, depth)?);
        }
        self.open_unions -= 1;
        self.out.cost.unions += 1;
        out.insert("anyOf".into(), rewritten.into());
        Ok(())
    }

    /// A tuple's positions become one union.
    fn rewrite_items(&mut self, schema: &Value, depth: usize) -> Result<Value> {
        let mut positions = [list(schema, "prefixItems"), list(schema, "items")].concat();
        if schema["items"].is_object() {
            positions.push(schema["items"].clone());
        }
        positions.dedup();
        match &positions[..] {
            [] => {
                self.loosen("an array had no `items`, and now takes any")?;
                Ok(json!({"anyOf": any_non_array()}))
            }
            [only] => self.resolve_and_rewrite(only, depth + 1),
            several => self.resolve_and_rewrite(&json!({"anyOf": several}), depth + 1),
        }
    }

    fn rewrite_object(&mut self, mut schema: Schema, out: &mut Schema, depth: usize) -> Result<()> {
        strip_optional_nulls(&mut schema);
        let schema = Value::from(schema);
        let requires_all = self
            .dialect
            .strict
            .as_ref()
            .is_some_and(|strict| strict.requires_all);
        let mut exported = Schema::new();
        let mut required = Vec::new();
        for (name, property) in offered_properties(&schema) {
            // Draft 3 marks the property itself.
            let is_optional = !is_required(&schema, name) && property["required"] != true;
            let key = self.exported_key(name);
            let mut property = self.resolve_and_rewrite(property, depth + 1)?;
            if is_optional && requires_all {
                property = nullable(property);
            }
            if !is_optional || requires_all {
                required.push(key.clone());
            }
            self.out.cost.properties += 1;
            self.out.cost.optional += usize::from(is_optional);
            self.out.cost.characters += key.len();
            exported.insert(key, property);
        }
        // At the root, an object without properties is a tool without arguments.
        let looks_like_map = exported.is_empty() && depth > 0;
        if let Some(others) = self.rewrite_other_keys(&schema, looks_like_map, depth)? {
            out.insert("additionalProperties".into(), others);
        }
        if !required.is_empty() || self.dialect.is_strict() {
            out.insert("required".into(), required.into());
        }
        out.insert("properties".into(), exported.into());
        Ok(())
    }

    /// The export's `additionalProperties`, if it is to have any.
    fn rewrite_other_keys(
        &mut self,
        schema: &Value,
        looks_like_map: bool,
        depth: usize,
    ) -> Result<Option<Value>> {
        let others = &schema["additionalProperties"];
        let is_map =
            others.is_object() || *others == true || schema.get("patternProperties").is_some();
        let is_closed = *others == false && !is_map;
        if self.dialect.is_strict() {
            if is_map || (looks_like_map && !is_closed) {
                return Err(ConvertError::TakesMap);
            }
            return Ok(Some(false.into()));
        }
        Ok(match others {
            _ if is_closed => Some(false.into()),
            Value::Object(values) if !values.is_empty() => {
                Some(self.resolve_and_rewrite(others, depth + 1)?)
            }
            _ if is_map => Some(true.into()),
            _ => None,
        })
    }
}

/// The description or, for one choice of a union, its title, which is all that
/// says what the value means.
fn take_description(schema: &mut Schema) -> Option<Value> {
    let mut description = schema.remove("description");
    if description.is_none() && schema.contains_key("const") {
        description = schema.get("title").cloned();
    }
    description.filter(Value::is_string)
}

/// A name that is required but not declared still has to be offered.
fn offered_properties(schema: &Value) -> BTreeMap<&str, &Value> {
    let mut offered = BTreeMap::new();
    for name in list(schema, "required").iter().filter_map(Value::as_str) {
        offered.insert(name, &Value::Null);
    }
    for (name, property) in properties(schema) {
        offered.insert(name, property);
    }
    offered.retain(|_, property| **property != false);
    offered
}
