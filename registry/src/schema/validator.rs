//! Checks a value against a schema.

use std::cell::Cell;

use foldhash::{HashMap, HashSet};
use regex_lite::Regex;
use serde_json::{Map, Value};

use super::bounds::{count, unmet_bound};
use super::describe::{describe, describe_union, describe_unknown_field};
use super::keywords::{children, item_schema, list, properties, target};
use super::problems::{Path, Problems, SchemaError};
use super::values::{Distinct, admits, equal, size, width};

/// Stops a `$ref` that leads only to itself. JSON itself nests at most 128 deep.
const MAX_DEPTH: usize = 400;
/// Unions can multiply the work, so a walk gets only so many steps.
const BASE_STEPS: usize = 100_000;
const STEPS_PER_VALUE: usize = 400;

/// A schema that is ready to check values.
#[derive(Debug)]
pub struct Validator {
    pub(super) root: Value,
    /// `None` for a pattern that the regex engine does not support.
    patterns: HashMap<String, Option<Regex>>,
}

impl Validator {
    /// Compiles the schema's patterns.
    pub fn new(mut root: Value) -> Self {
        let mut patterns = HashMap::default();
        compile_patterns(&mut root, &mut patterns);
        Self { root, patterns }
    }

    /// Checks a value as it is, with no repair.
    pub fn validate(&self, value: &Value) -> Result<(), SchemaError> {
        let walk = self.walk(value, Leniency::Strict);
        let mut problems = Problems::with_messages();
        walk.check(&self.root, value, &Path::Root, &mut problems);
        if walk.is_out_of_steps() {
            Err(SchemaError::TooManySteps)
        } else if problems.count > 0 {
            Err(SchemaError::Invalid(problems.messages))
        } else {
            Ok(())
        }
    }

    /// Whether a value fits the schema of one of the root's own properties.
    pub(crate) fn property_fits(&self, name: &str, value: &Value) -> bool {
        self.walk(value, Leniency::Strict)
            .fits(&self.root["properties"][name], value)
    }

    pub(super) fn walk(&self, value: &Value, leniency: Leniency) -> Walk<'_> {
        Walk {
            validator: self,
            steps_left: Cell::new(BASE_STEPS + STEPS_PER_VALUE * size(value)),
            depth: Cell::new(0),
            leniency: Cell::new(leniency),
        }
    }

    /// Whether the text matches, or `None` if the pattern is not supported.
    fn matches(&self, pattern: &str, text: &str) -> Option<bool> {
        let regex = self.patterns.get(pattern)?.as_ref()?;
        Some(regex.is_match(text))
    }

    /// The schemas under `patternProperties` whose patterns match this name.
    fn by_pattern<'s>(&self, schema: &'s Value, name: &str) -> impl Iterator<Item = &'s Value> {
        let patterns = schema["patternProperties"]
            .as_object()
            .into_iter()
            .flatten();
        patterns
            .filter(move |(pattern, _)| self.matches(pattern, name) == Some(true))
            .map(|(_, field)| field)
    }

    /// The first schema that applies to a field.
    pub(super) fn field_schema<'s>(&self, schema: &'s Value, name: &str) -> &'s Value {
        schema["properties"]
            .get(name)
            .or_else(|| self.by_pattern(schema, name).next())
            .unwrap_or(&schema["additionalProperties"])
    }
}

fn compile_patterns(schema: &mut Value, compiled: &mut HashMap<String, Option<Regex>>) {
    let of_names = schema["patternProperties"]
        .as_object()
        .into_iter()
        .flat_map(Map::keys);
    for pattern in of_names
        .map(String::as_str)
        .chain(schema["pattern"].as_str())
    {
        compiled.insert(pattern.into(), Regex::new(pattern).ok());
    }
    if let Value::Object(keywords) = schema {
        for (_, child) in children(keywords) {
            compile_patterns(child, compiled);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Leniency {
    Strict,
    /// An unsupported pattern passes, and `oneOf` is read as `anyOf`. Repair
    /// uses this, so that it changes nothing that a server may take.
    Lenient,
}

/// One pass over a value, within a budget of steps.
pub(super) struct Walk<'a> {
    pub(super) validator: &'a Validator,
    steps_left: Cell<usize>,
    depth: Cell<usize>,
    leniency: Cell<Leniency>,
}

impl Walk<'_> {
    pub(super) fn fits(&self, schema: &Value, value: &Value) -> bool {
        let mut problems = Problems::without_messages();
        self.check(schema, value, &Path::Root, &mut problems);
        problems.count == 0
    }

    /// From then on, [`fits`](Self::fits) says no even to a value that fits.
    pub(super) fn is_out_of_steps(&self) -> bool {
        self.steps_left.get() == 0
    }

    /// Does `work` one level down, at a cost in steps. Gives `None` if the walk
    /// has run out of steps or depth.
    pub(super) fn descend<T>(&self, cost: usize, work: impl FnOnce() -> T) -> Option<T> {
        if self.depth.get() >= MAX_DEPTH {
            self.steps_left.set(0);
        }
        if self.is_out_of_steps() {
            return None;
        }
        self.steps_left.update(|steps| steps.saturating_sub(cost));
        self.depth.update(|depth| depth + 1);
        let result = work();
        self.depth.update(|depth| depth - 1);
        Some(result)
    }

    fn check(&self, schema: &Value, value: &Value, path: &Path, out: &mut Problems) {
        let Value::Object(keywords) = schema else {
            if *schema == false {
                out.add(path, || "not allowed here".into());
            }
            return;
        };
        if !admits(schema, value) {
            out.expected(path, value, || describe(&self.validator.root, schema));
            return;
        }
        let checked = self.descend(width(value), || {
            match value {
                Value::Object(fields) => self.check_fields(schema, fields, path, out),
                Value::Array(items) => self.check_items(schema, items, path, out),
                _ => {}
            }
            for (keyword, rule) in keywords {
                self.check_keyword(schema, (keyword, rule), value, path, out);
            }
        });
        if checked.is_none() {
            out.count += 1;
        }
    }

    fn check_items(&self, schema: &Value, items: &[Value], path: &Path, out: &mut Problems) {
        for (index, item) in items.iter().enumerate() {
            self.check(
                item_schema(schema, index),
                item,
                &Path::Item(path, index),
                out,
            );
        }
    }

    fn check_fields(
        &self,
        schema: &Value,
        fields: &Map<String, Value>,
        path: &Path,
        out: &mut Problems,
    ) {
        let dependents = fields
            .keys()
            .flat_map(|name| list(&schema["dependentRequired"], name));
        let required = list(schema, "required").iter().chain(dependents);
        for name in required.filter_map(Value::as_str) {
            if !fields.contains_key(name) {
                out.add(&Path::Field(path, name), || {
                    let wanted = describe(&self.validator.root, &schema["properties"][name]);
                    format!("missing; expected {wanted}")
                });
            }
        }
        for (name, value) in fields {
            let path = &Path::Field(path, name);
            let first = self.validator.field_schema(schema, name);
            if *first == false {
                out.add(path, || describe_unknown_field(schema, name));
            } else {
                self.check(first, value, path, out);
            }
            // A field answers to every pattern that it matches.
            for other in self.validator.by_pattern(schema, name) {
                if !std::ptr::eq(other, first) {
                    self.check(other, value, path, out);
                }
            }
            if let Some(names) = schema.get("propertyNames") {
                self.check(names, &name.as_str().into(), path, out);
            }
        }
    }

    fn check_keyword(
        &self,
        schema: &Value,
        (keyword, rule): (&str, &Value),
        value: &Value,
        path: &Path,
        out: &mut Problems,
    ) {
        match keyword {
            "$ref" => {
                if let Some(target) = target(&self.validator.root, schema) {
                    self.check(target, value, path, out);
                }
            }
            "allOf" => {
                let before = out.count;
                for part in list(schema, keyword) {
                    self.check(part, value, path, out);
                    if out.count > before {
                        break;
                    }
                }
            }
            "anyOf" | "oneOf" => self.check_union(schema, keyword, value, path, out),
            "if" => {
                let branch = if self.fits(rule, value) {
                    "then"
                } else {
                    "else"
                };
                self.check(&schema[branch], value, path, out);
            }
            "dependentSchemas" => {
                for (name, dependent) in rule.as_object().into_iter().flatten() {
                    if value.get(name).is_some() {
                        self.check(dependent, value, path, out);
                    }
                }
            }
            _ => {
                if let Some(wanted) = self.unmet(schema, (keyword, rule), value) {
                    out.expected(path, value, || wanted);
                }
            }
        }
    }

    fn check_union(
        &self,
        schema: &Value,
        keyword: &str,
        value: &Value,
        path: &Path,
        out: &mut Problems,
    ) {
        let branches = list(schema, keyword);
        let likely: Vec<_> = branches
            .iter()
            .filter(|branch| admits(branch, value) && has_tags_of(branch, value))
            .collect();
        // Where the type or a tag singles out one branch, that branch's own
        // complaint is the clearest.
        if let [only] = likely[..] {
            self.check(only, value, path, out);
            return;
        }
        let wanted = || describe_union(&self.validator.root, branches);
        let is_exclusive = keyword == "oneOf" && self.leniency.get() == Leniency::Strict;
        let mut fitting = likely.iter().filter(|branch| self.fits(branch, value));
        if fitting.next().is_none() {
            out.expected(path, value, wanted);
        } else if is_exclusive && fitting.next().is_some() {
            out.expected(path, value, || format!("only one of {}", wanted()));
        }
    }

    /// What a keyword asks for, if the value falls short of it.
    fn unmet(
        &self,
        schema: &Value,
        (keyword, rule): (&str, &Value),
        value: &Value,
    ) -> Option<String> {
        match (keyword, value) {
            ("uniqueItems", Value::Array(items)) if *rule == true => {
                let distinct: HashSet<_> =
                    self.descend(size(value), || items.iter().map(Distinct).collect())?;
                (distinct.len() < items.len()).then(|| "no item twice".into())
            }
            ("contains", Value::Array(items)) => self.unmet_contains(schema, items),
            ("pattern", Value::String(text)) => {
                match self.validator.matches(rule.as_str()?, text) {
                    Some(true) => None,
                    Some(false) => Some(format!("text that matches {rule}")),
                    None if self.leniency.get() == Leniency::Lenient => None,
                    None => Some(format!(
                        "text that matches {rule}, a pattern that toolbind cannot check"
                    )),
                }
            }
            ("not", _) => {
                // Leniency inside `not` would count against the value.
                let leniency = self.leniency.replace(Leniency::Strict);
                let is_excluded = self.fits(rule, value);
                self.leniency.set(leniency);
                is_excluded.then(|| format!("anything but {rule}"))
            }
            _ => unmet_bound(keyword, rule, value),
        }
    }

    fn unmet_contains(&self, schema: &Value, items: &[Value]) -> Option<String> {
        let wanted = &schema["contains"];
        let found = items.iter().filter(|item| self.fits(wanted, item)).count();
        let least = count(&schema["minContains"]).unwrap_or(1);
        let most = count(&schema["maxContains"]).unwrap_or(usize::MAX);
        let bound = if found < least {
            format!("at least {least}")
        } else if found > most {
            format!("at most {most}")
        } else {
            return None;
        };
        let wanted = describe(&self.validator.root, wanted);
        Some(format!("{bound} of the items to be {wanted}"))
    }
}

/// Whether no field of the value differs from a `const` that the branch has for it.
fn has_tags_of(branch: &Value, value: &Value) -> bool {
    properties(branch).all(
        |(name, field)| match (field.get("const"), value.get(name)) {
            (Some(tag), Some(given)) => equal(tag, given),
            _ => true,
        },
    )
}
