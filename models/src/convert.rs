//! The one walker that rewrites a schema for any dialect.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use toolbind_registry::schema::{list, split_types, strip_optional_nulls, target, types};
use toolbind_registry::text::{quoted, short_hash, shortened};

use crate::dialect::{CONSTRAINTS, Cost, Dialect};
use crate::shapes::{
    Schema, TYPES, anything, applies_to, describe, distribute_enum, implied_kinds,
    is_simple_pattern, kinds, merge, nullable, scalars_and_objects,
};

/// References stop being inlined once they have added this many bytes.
const MAX_INLINED_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 32;
const MAX_KEY: usize = 64;

#[derive(Default)]
pub(crate) struct Converted {
    pub(crate) schema: Value,
    /// From each exported key to the original.
    pub(crate) renamed: BTreeMap<String, String>,
    /// What had to be made up or cut.
    pub(crate) changes: BTreeSet<&'static str>,
    pub(crate) cost: Cost,
}

/// Rewrites a schema, or says why it does not fit the dialect.
pub(crate) fn convert(root: &Value, dialect: &Dialect) -> Result<Converted, String> {
    let mut walker = Walker {
        root,
        dialect,
        open: vec![root],
        unions: 0,
        inlined: 0,
        out: Converted::default(),
    };
    if !root.is_object() {
        return Err("its schema is not a JSON object".into());
    }
    let mut schema = walker.resolve(root, 0)?;
    if !kinds(&schema).contains(&"object") {
        return Err(format!(
            "its schema has the type {}, not \"object\"",
            schema.get("type").unwrap_or(&Value::Null)
        ));
    }
    schema.insert("type".into(), "object".into());
    walker.flatten_root(&mut schema)?;
    walker.out.schema = walker.rewrite(schema, 0)?;
    walker.out.schema.sort_all_objects();
    walker.out.cost.tools = 1;
    match dialect
        .strict
        .as_ref()
        .and_then(|strict| walker.out.cost.over(strict.per_tool))
    {
        Some(limit) => Err(format!("it has more than {limit}")),
        None => Ok(walker.out),
    }
}

struct Walker<'a> {
    root: &'a Value,
    dialect: &'a Dialect,
    /// The definitions being inlined; meeting one again is a cycle.
    open: Vec<&'a Value>,
    /// How many unions are open. They nest in the output, but providers do not count them as levels.
    unions: usize,
    inlined: usize,
    out: Converted,
}

impl Walker<'_> {
    /// Notes a loss of exactness, which strict mode cannot have.
    fn loosen(&mut self, change: &'static str) -> Result<(), String> {
        self.out.changes.insert(change);
        if self.dialect.strict.is_some() {
            Err(change.into())
        } else {
            Ok(())
        }
    }

    /// Copies a schema with `$ref` and `allOf` folded in.
    fn resolve(&mut self, given: &Value, depth: usize) -> Result<Schema, String> {
        let mut schema = match given {
            Value::Object(schema) => schema
                .iter()
                .filter(|(key, _)| !matches!(&***key, "$defs" | "definitions"))
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
            Value::String(_) => Schema::from_iter([("type".into(), given.clone())]),
            _ => Schema::new(),
        };
        if depth + self.unions > MAX_DEPTH {
            self.loosen("it nests too deeply, and was cut")?;
            return Ok(Schema::new());
        }
        // The call path cannot read such a type, so it would not drop strict mode's nulls either.
        if given.is_string() || types(given).any(|kind| !TYPES.contains(&kind)) {
            self.loosen("a type that JSON Schema does not know was translated or dropped")?;
        }
        // The parts of one schema are not inside each other, so they may share a definition.
        let (outer, mut opened) = (self.open.len(), Vec::new());
        if schema.remove("$ref").is_some() {
            match target(self.root, given) {
                None => self.loosen("a `$ref` leads nowhere, and now allows any value")?,
                Some(next)
                    if self.open.iter().any(|open| std::ptr::eq(*open, next))
                        || self.inlined > MAX_INLINED_BYTES =>
                {
                    self.loosen("a recursive or oversized `$ref` was cut")?;
                    schema.extend(next.get("type").map(|kind| ("type".into(), kind.clone())));
                    describe(
                        &mut schema,
                        &format!("shaped as {}", given["$ref"].as_str().unwrap_or_default()),
                    );
                }
                Some(next) => {
                    self.open.push(next);
                    self.inlined += next.to_string().len();
                    merge(&mut schema, self.resolve(next, depth + 1)?);
                }
            }
        }
        schema.remove("allOf");
        for part in list(given, "allOf") {
            opened.extend(self.open.drain(outer..));
            merge(&mut schema, self.resolve(part, depth + 1)?);
        }
        self.open.extend(opened);
        for keyword in ["oneOf", "anyOf"] {
            let Some(Value::Array(branches)) = schema.remove(keyword) else {
                continue;
            };
            if branches.is_empty() {
                continue;
            }
            if keyword == "oneOf" && schema.contains_key("anyOf") {
                self.loosen("a `oneOf` beside an `anyOf` was dropped")?;
            }
            schema.entry("anyOf").or_insert(branches.into());
        }
        Ok(schema)
    }

    /// Collects the branches of a union, and those of the unions among them.
    fn branches(
        &mut self,
        union: &[Value],
        depth: usize,
        found: &mut Vec<Value>,
    ) -> Result<(), String> {
        for branch in union {
            let open = self.open.len();
            let mut branch = self.resolve(branch, depth)?;
            match branch.remove("anyOf") {
                Some(Value::Array(inner)) => {
                    let inner = self.spread(inner, branch)?;
                    self.branches(&inner, depth + 1, found)?;
                }
                _ => found.push(branch.into()),
            }
            self.open.truncate(open);
        }
        Ok(())
    }

    /// A union has to stand alone, so the shape beside it moves into each branch.
    fn spread(&mut self, branches: Vec<Value>, mut shape: Schema) -> Result<Vec<Value>, String> {
        if shape.is_empty() {
            return Ok(branches);
        }
        self.inlined += json!(shape).to_string().len() * (branches.len() - 1);
        if self.inlined > 4 * MAX_INLINED_BYTES {
            self.loosen("an oversized union was cut")?;
            shape = Schema::from_iter(kinds(&shape).first().map(|it| ("type".into(), json!(it))));
        }
        Ok(branches
            .into_iter()
            .map(|branch| json!({"allOf": [branch, shape]}))
            .collect())
    }

    /// No provider takes a union at the root, so its branches become one object and a sentence.
    fn flatten_root(&mut self, root: &mut Schema) -> Result<(), String> {
        root.retain(|keyword, _| !matches!(&**keyword, "enum" | "const" | "nullable"));
        let Some(Value::Array(union)) = root.remove("anyOf") else {
            return Ok(());
        };
        self.loosen("a union at the root was flattened")?;
        let mut branches = Vec::new();
        self.branches(&union, 1, &mut branches)?;
        let (mut choices, mut variants) = (Vec::new(), BTreeMap::<&String, Vec<&Value>>::new());
        for branch in &branches {
            let name = |name: &str| {
                let key = quoted(&self.key(name));
                let tag = branch["properties"][name].get("const");
                tag.map_or(key.clone(), |tag| format!("{key} = {tag}"))
            };
            let required = list(branch, "required").iter().filter_map(Value::as_str);
            choices.push(required.map(name).collect::<Vec<_>>().join(" and "));
            for (name, property) in branch["properties"].as_object().into_iter().flatten() {
                let known = variants.entry(name).or_default();
                known.extend((!known.contains(&property)).then_some(property));
            }
        }
        variants.retain(|name, _| {
            root.get("properties")
                .is_none_or(|own| own.get(name).is_none())
        });
        let union = |(name, all): (&String, Vec<&Value>)| {
            (
                name.clone(),
                if let [only] = all[..] {
                    only.clone()
                } else {
                    json!({"anyOf": all})
                },
            )
        };
        let properties = Value::Object(variants.into_iter().map(union).collect());
        let first = branches
            .first()
            .map_or(&[][..], |first| list(first, "required"));
        let always = |name: &&Value| {
            branches
                .iter()
                .all(|it| list(it, "required").contains(name))
        };
        let required = first.iter().filter(always).cloned().collect();
        merge(
            root,
            Schema::from_iter([
                ("properties".into(), properties),
                ("required".into(), required),
            ]),
        );
        if !choices.iter().any(String::is_empty) {
            describe(root, &format!("give one of: {}", choices.join("; ")));
        }
        Ok(())
    }

    fn child(&mut self, given: &Value, depth: usize) -> Result<Value, String> {
        let open = self.open.len();
        let schema = self.resolve(given, depth)?;
        let rewritten = self.rewrite(schema, depth);
        self.open.truncate(open);
        rewritten
    }

    fn rewrite(&mut self, mut schema: Schema, depth: usize) -> Result<Value, String> {
        let mut kinds = kinds(&schema);
        if kinds.is_empty() && !schema.contains_key("anyOf") {
            kinds = implied_kinds(&schema);
        }
        if schema.remove("nullable") == Some(true.into())
            && !kinds.is_empty()
            && !kinds.contains(&"null")
        {
            kinds.push("null");
        }
        if kinds.len() > 1 {
            schema.insert("type".into(), kinds.drain(..).collect());
            split_types(&mut schema);
            distribute_enum(&mut schema);
        }
        let mut out = Schema::new();
        // A choice's title is all that says what its value means.
        let title = schema
            .get("title")
            .filter(|_| schema.contains_key("const"))
            .cloned();
        let description = schema
            .remove("description")
            .or(title)
            .filter(Value::is_string);
        out.extend(description.map(|text| ("description".into(), text)));
        if let Some(Value::Array(branches)) = schema.remove("anyOf")
            && !branches.is_empty()
        {
            let own = ["default", "examples"]
                .iter()
                .filter_map(|it| schema.remove_entry(*it));
            self.constrain(&mut own.collect(), &mut out);
            schema.retain(|keyword, _| keyword != "title");
            let branches = self.spread(branches, schema)?;
            self.unions += 1;
            let branches: Result<_, _> = branches.iter().map(|it| self.child(it, depth)).collect();
            self.unions -= 1;
            self.out.cost.unions += 1;
            out.insert("anyOf".into(), Value::Array(branches?));
            return Ok(out.into());
        }
        if let Some(kind) = kinds.first() {
            schema.retain(|keyword, _| applies_to(keyword, kind));
        }
        self.constrain(&mut schema, &mut out);
        let is_too_deep = self
            .dialect
            .strict
            .as_ref()
            .is_some_and(|it| depth >= it.max_depth);
        match kinds.first().copied() {
            Some("object" | "array") if is_too_deep => return Err("it nests too deeply".into()),
            Some("object") => self.rewrite_object(schema, &mut out, depth)?,
            Some("array") => {
                _ = out.insert("items".into(), self.rewrite_items(&schema.into(), depth)?)
            }
            Some(_) => {}
            None if self.dialect.strict.is_some() => {
                return Err("it takes a value of any type".into());
            }
            None => _ = out.insert("anyOf".into(), anything()),
        }
        out.extend(kinds.first().map(|kind| ("type".into(), (*kind).into())));
        Ok(out.into())
    }

    /// Keeps the constraints that the dialect takes, and puts the rest into words.
    fn constrain(&mut self, schema: &mut Schema, out: &mut Schema) {
        for (bound, exclusive) in [
            ("minimum", "exclusiveMinimum"),
            ("maximum", "exclusiveMaximum"),
        ] {
            // Draft 4 has a flag where later drafts have the bound itself.
            if schema.get(exclusive) == Some(&true.into())
                && let Some(limit) = schema.remove(bound)
            {
                schema.insert(exclusive.into(), limit);
            }
        }
        if !self.dialect.constraints.contains(&"const")
            && let Some(only) = schema.remove("const")
        {
            schema.insert("enum".into(), json!([only]));
        }
        let note =
            |keyword, rule: &Value| format!("{keyword}: {}", shortened(&rule.to_string(), 300));
        let mut notes = Vec::new();
        for keyword in
            CONSTRAINTS
                .iter()
                .chain(&["enum", "not", "if", "then", "else", "dependentRequired"])
        {
            let Some(value) = schema.remove(*keyword).filter(|value| !value.is_null()) else {
                continue;
            };
            let is_well_formed = match *keyword {
                "enum" => value.as_array().is_some_and(|all| {
                    !all.is_empty() && all.iter().all(|it| !it.is_object() && !it.is_array())
                }),
                "format" => value
                    .as_str()
                    .is_some_and(|format| self.dialect.formats.contains(&format)),
                "pattern" => value
                    .as_str()
                    .is_some_and(|it| self.dialect.strict.is_none() || is_simple_pattern(it)),
                "examples" => value.is_array(),
                "uniqueItems" => value.is_boolean(),
                "default" => true,
                "const" => !value.is_object() && !value.is_array(),
                "multipleOf" => value.as_f64().is_some_and(|step| step > 0.0),
                bound if bound.ends_with("mum") => value.is_number(),
                _ => value.is_u64(),
            };
            if is_well_formed && (*keyword == "enum" || self.dialect.constraints.contains(keyword))
            {
                if let ("enum", Some(values)) = (*keyword, value.as_array()) {
                    self.out.cost.enum_values += values.len();
                    self.out.cost.characters += value.to_string().len();
                }
                out.insert((*keyword).into(), value);
            } else {
                notes.push(note(*keyword, &value));
            }
        }
        // These go on to shape the export, but it cannot say all that they do.
        for keyword in ["propertyNames", "patternProperties", "prefixItems"] {
            let says_more = |rule: &&Value| match rule {
                Value::Array(positions) => positions.windows(2).any(|pair| pair[0] != pair[1]),
                other => other.is_object() && *other != &json!({"type": "string"}),
            };
            if let Some(mut rule) = schema.get(keyword).filter(says_more).cloned() {
                rule.sort_all_objects();
                notes.push(note(keyword, &rule));
            }
        }
        if !notes.is_empty() {
            describe(out, &notes.join(", "));
        }
    }

    fn rewrite_items(&mut self, schema: &Value, depth: usize) -> Result<Value, String> {
        let mut positions = [list(schema, "prefixItems"), list(schema, "items")].concat();
        positions.extend(
            schema
                .get("items")
                .filter(|items| items.is_object())
                .cloned(),
        );
        positions.dedup();
        match &positions[..] {
            [] => self
                .loosen("an array had no `items`, and now takes any")
                .map(|()| json!({"anyOf": scalars_and_objects()})),
            [only] => self.child(only, depth + 1),
            several => self.child(&json!({"anyOf": several}), depth + 1),
        }
    }

    fn rewrite_object(
        &mut self,
        mut schema: Schema,
        out: &mut Schema,
        depth: usize,
    ) -> Result<(), String> {
        strip_optional_nulls(&mut schema);
        let schema = Value::from(schema);
        let strict = self.dialect.strict.as_ref();
        let (mut properties, mut required) = (Schema::new(), Vec::new());
        let others = &schema["additionalProperties"];
        // A name that is required but not declared still has to be offered.
        let undeclared = list(&schema, "required").iter().filter_map(Value::as_str);
        let declared = schema["properties"].as_object().into_iter().flatten();
        let mut given: BTreeMap<_, _> = undeclared.map(|name| (name, &Value::Null)).collect();
        given.extend(declared.map(|(name, property)| (name.as_str(), property)));
        given.retain(|_, property| **property != false);
        for (name, property) in given {
            let is_required = property["required"] == true
                || list(&schema, "required").iter().any(|it| it == name);
            let (key, mut property) = (self.key(name), self.child(property, depth + 1)?);
            let requires_all = strict.is_some_and(|strict| strict.requires_all);
            if !is_required && requires_all {
                property = nullable(property);
            }
            self.out.cost = self.out.cost.plus(Cost {
                properties: 1,
                optional: usize::from(!is_required),
                characters: key.len(),
                ..Cost::default()
            });
            required.extend((is_required || requires_all).then(|| key.clone()));
            properties.insert(key, property);
        }
        let is_map =
            others.is_object() || *others == true || schema.get("patternProperties").is_some();
        // At the root, an object without properties means a tool without arguments.
        if strict.is_some() && (is_map || properties.is_empty() && depth > 0 && *others != false) {
            return Err("it takes a map with free keys".into());
        } else if strict.is_some() || (*others == false && !is_map) {
            out.insert("additionalProperties".into(), false.into());
        } else if others.as_object().is_some_and(|others| !others.is_empty()) {
            out.insert(
                "additionalProperties".into(),
                self.child(others, depth + 1)?,
            );
        } else if is_map {
            out.insert("additionalProperties".into(), true.into());
        }
        if !required.is_empty() || strict.is_some() {
            out.insert("required".into(), required.into());
        }
        out.insert("properties".into(), properties.into());
        Ok(())
    }

    /// A name that the dialect takes. A changed one carries a hash, so it means one thing in the whole tool.
    fn key(&mut self, name: &str) -> String {
        let Some(marks) = self.dialect.key_marks else {
            return name.into();
        };
        let is_legal = |it: char| it.is_ascii_alphanumeric() || it == '_' || marks.contains(it);
        let bad_start = marks.is_empty() && name.starts_with(|it: char| it.is_ascii_digit());
        if (1..=MAX_KEY).contains(&name.len()) && name.chars().all(is_legal) && !bad_start {
            return name.into();
        }
        let stem: String = name
            .chars()
            .map(|it| if is_legal(it) { it } else { '_' })
            .take(MAX_KEY - 8)
            .collect();
        let key = format!(
            "{}{}_{}",
            if bad_start { "_" } else { "" },
            stem.trim_end_matches('_'),
            short_hash(name)
        );
        self.out.renamed.insert(key.clone(), name.into());
        key
    }
}
