//! Checks a value against a schema, in words that a model can act on.

use std::cell::Cell;
use std::fmt;

use foldhash::{HashMap, HashSet};
use regex_lite::Regex;
use serde_json::{Map, Value};

use super::{children, list, target, types};
use crate::text::{did_you_mean, nearest, quoted, quoted_list, shortened};

const MAX_PROBLEMS: usize = 8;
const MAX_CHOICES_CHARS: usize = 600;
/// Stops a `$ref` that leads only to itself. JSON itself nests at most 128 deep.
const MAX_DEPTH: usize = 400;

/// A schema that is ready to check values.
pub(crate) struct Checker {
    pub(crate) root: Value,
    patterns: HashMap<String, Option<Regex>>,
}

impl Checker {
    pub(crate) fn new(mut root: Value) -> Self {
        fn collect(schema: &mut Value, patterns: &mut HashMap<String, Option<Regex>>) {
            let keyed = schema["patternProperties"]
                .as_object()
                .into_iter()
                .flat_map(Map::keys);
            for pattern in keyed.map(String::as_str).chain(schema["pattern"].as_str()) {
                patterns.insert(pattern.into(), Regex::new(pattern).ok());
            }
            for (_, child) in schema.as_object_mut().into_iter().flat_map(children) {
                collect(child, patterns);
            }
        }
        let mut patterns = HashMap::default();
        collect(&mut root, &mut patterns);
        Self { root, patterns }
    }

    /// Repairs what the schema leaves no doubt about, and lists what is still wrong.
    pub(crate) fn conform(&self, value: &mut Value) -> Result<(), String> {
        self.repair(value);
        let (walk, mut problems) = (self.walk(value), Problems(Some(Vec::new())));
        if walk.check(&self.root, value, &Path::Root, &mut problems) && !walk.is_spent() {
            return Ok(());
        }
        if walk.is_spent() {
            return Err("- the schema takes too many steps to check".into());
        }
        Err(problems.0.unwrap_or_default().join("\n"))
    }

    pub(crate) fn repair(&self, value: &mut Value) {
        self.lenient_walk(value).repair(&self.root, value);
    }

    pub(super) fn lenient_walk(&self, value: &Value) -> Walk<'_> {
        Walk {
            is_lenient: true.into(),
            ..self.walk(value)
        }
    }

    /// Starts a walk whose steps are bounded by the value's size, since unions can multiply the work.
    pub(crate) fn walk(&self, value: &Value) -> Walk<'_> {
        let steps = Cell::new(100_000 + 400 * size(value));
        Walk {
            checker: self,
            steps,
            depth: Cell::new(0),
            is_lenient: false.into(),
        }
    }
}

/// The steps that it takes to look at a value, without going into its parts.
pub(super) fn width(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.len(),
        Value::Object(fields) => fields.len(),
        Value::String(text) => text.len() / 16,
        _ => 0,
    }
}

/// The steps that it takes to go through a whole value once.
pub(super) fn size(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(size).sum::<usize>(),
        Value::Object(fields) => 1 + fields.values().map(size).sum::<usize>(),
        _ => width(value),
    }
}

pub(crate) struct Walk<'a> {
    pub(super) checker: &'a Checker,
    steps: Cell<usize>,
    depth: Cell<usize>,
    /// Whether a pattern that cannot be checked counts in the value's favour.
    is_lenient: Cell<bool>,
}

enum Path<'a> {
    Root,
    Field(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Path::Root => f.write_str("arguments"),
            Path::Field(Path::Root, name) => f.write_str(&shortened(name, 80)),
            Path::Field(parent, name) => write!(f, "{parent}.{}", shortened(name, 80)),
            Path::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

/// Collects messages, or nothing when only the verdict matters.
struct Problems(Option<Vec<String>>);

impl Problems {
    fn add(&mut self, path: &Path, message: impl FnOnce() -> String) -> bool {
        if let Some(problems) = self
            .0
            .as_mut()
            .filter(|problems| problems.len() < MAX_PROBLEMS)
        {
            problems.push(format!("- {}: {}", quoted(&path.to_string()), message()));
        }
        false
    }

    fn expected(&mut self, path: &Path, value: &Value, what: impl FnOnce() -> String) -> bool {
        self.add(path, || {
            format!(
                "expected {}, got {}",
                what(),
                shortened(&value.to_string(), 60)
            )
        })
    }
}

impl Walk<'_> {
    pub(crate) fn fits(&self, schema: &Value, value: &Value) -> bool {
        self.check(schema, value, &Path::Root, &mut Problems(None))
    }

    /// Whether the walk has run out of steps, so that a value may fit although `fits` says no.
    pub(super) fn is_spent(&self) -> bool {
        self.steps.get() == 0
    }

    /// Goes one level down at a cost in steps, unless the walk has run out of steps or depth.
    pub(super) fn descend<T>(&self, cost: usize, step: impl FnOnce() -> T) -> Option<T> {
        let steps = if self.depth.get() < MAX_DEPTH {
            self.steps.get()
        } else {
            0
        };
        self.steps.set(steps.saturating_sub(cost));
        (steps > 0).then(|| {
            self.depth.update(|depth| depth + 1);
            let result = step();
            self.depth.update(|depth| depth - 1);
            result
        })
    }

    fn check(&self, schema: &Value, value: &Value, path: &Path, out: &mut Problems) -> bool {
        let Value::Object(keywords) = schema else {
            return *schema != false || out.add(path, || "not allowed here".into());
        };
        if !admits(schema, value) {
            return out.expected(path, value, || self.describe(schema, 0));
        }
        let check_all = || {
            let mut valid = match value {
                Value::Object(fields) => self.check_fields(schema, fields, path, out),
                Value::Array(items) => {
                    items.iter().enumerate().fold(true, |valid, (index, item)| {
                        self.check(
                            item_schema(schema, index),
                            item,
                            &Path::Item(path, index),
                            out,
                        ) && valid
                    })
                }
                _ => true,
            };
            for (keyword, rule) in keywords {
                valid &= match keyword.as_str() {
                    "$ref" => target(&self.checker.root, schema)
                        .is_none_or(|it| self.check(it, value, path, out)),
                    "allOf" => list(schema, keyword)
                        .iter()
                        .all(|part| self.check(part, value, path, out)),
                    "anyOf" | "oneOf" => self.check_union(schema, keyword, value, path, out),
                    "if" => {
                        let branch = if self.fits(rule, value) {
                            "then"
                        } else {
                            "else"
                        };
                        self.check(&schema[branch], value, path, out)
                    }
                    _ => self
                        .unmet(schema, keyword, rule, value)
                        .is_none_or(|what| out.expected(path, value, || what)),
                };
            }
            valid
        };
        self.descend(width(value), check_all).unwrap_or(false)
    }

    fn check_fields(
        &self,
        schema: &Value,
        fields: &Map<String, Value>,
        path: &Path,
        out: &mut Problems,
    ) -> bool {
        let mut valid = true;
        let dependents = fields
            .keys()
            .flat_map(|name| list(&schema["dependentRequired"], name));
        for name in list(schema, "required")
            .iter()
            .chain(dependents)
            .filter_map(Value::as_str)
        {
            if !fields.contains_key(name) {
                let expected = || {
                    format!(
                        "missing; expected {}",
                        self.describe(&schema["properties"][name], 0)
                    )
                };
                valid = out.add(&Path::Field(path, name), expected);
            }
        }
        for (name, value) in fields {
            let path = &Path::Field(path, name);
            valid &= match self.field_schema(schema, name) {
                Value::Bool(false) => out.add(path, || {
                    let known = || {
                        schema["properties"]
                            .as_object()
                            .into_iter()
                            .flat_map(Map::keys)
                    };
                    let mut sorted: Vec<_> = known().map(String::as_str).collect();
                    sorted.sort_unstable();
                    match sorted[..] {
                        [] => "unknown; there are no arguments here".into(),
                        _ => format!(
                            "unknown; the valid ones are {}{}",
                            quoted_list(&sorted),
                            did_you_mean(&nearest(name, sorted.iter().copied()))
                        ),
                    }
                }),
                field => self.check(field, value, path, out),
            };
            // A field answers to every pattern that it matches, not only to its first schema.
            if let Some(patterns) = schema["patternProperties"].as_object() {
                let first = self.field_schema(schema, name);
                for (pattern, field) in patterns {
                    if !std::ptr::eq(field, first) && self.matches(pattern, name) == Some(true) {
                        valid &= self.check(field, value, path, out);
                    }
                }
            }
            if let Some(names) = schema.get("propertyNames") {
                valid &= self.check(names, &name.as_str().into(), path, out);
            }
        }
        valid
    }

    pub(super) fn field_schema<'s>(&self, schema: &'s Value, name: &str) -> &'s Value {
        let by_pattern = || {
            let mut patterns = schema["patternProperties"].as_object()?.iter();
            patterns
                .find(|(pattern, _)| self.matches(pattern, name) == Some(true))
                .map(|(_, field)| field)
        };
        schema["properties"]
            .get(name)
            .or_else(by_pattern)
            .unwrap_or(&schema["additionalProperties"])
    }

    fn matches(&self, pattern: &str, text: &str) -> Option<bool> {
        Some(self.checker.patterns.get(pattern)?.as_ref()?.is_match(text))
    }

    fn check_union(
        &self,
        schema: &Value,
        keyword: &str,
        value: &Value,
        path: &Path,
        out: &mut Problems,
    ) -> bool {
        let branches = list(schema, keyword);
        // Where the type or a tag singles out one branch, that branch's own complaint is the clearest.
        let tag_fits = |branch: &Value| {
            let mut fields = branch["properties"].as_object().into_iter().flatten();
            fields.all(|(name, field)| {
                field
                    .get("const")
                    .zip(value.get(name))
                    .is_none_or(|(tag, it)| tag == it)
            })
        };
        let likely: Vec<_> = branches
            .iter()
            .filter(|branch| admits(branch, value) && tag_fits(branch))
            .collect();
        if let [only] = likely[..] {
            return self.check(only, value, path, out);
        }
        let enough = if keyword == "oneOf" && !self.is_lenient.get() {
            2
        } else {
            1
        };
        match likely
            .iter()
            .filter(|branch| self.fits(branch, value))
            .take(enough)
            .count()
        {
            0 => out.expected(path, value, || self.describe_union(branches, 0)),
            1 => true,
            _ => out.expected(path, value, || {
                format!("only one of {}", self.describe_union(branches, 0))
            }),
        }
    }

    /// What a keyword asks for, if the value falls short of it.
    fn unmet(&self, schema: &Value, keyword: &str, rule: &Value, value: &Value) -> Option<String> {
        let order = || compare(value, rule);
        let count = |actual: usize, unit: &str| {
            let (limit, actual) = (rule.as_u64()?, actual as u64);
            let (broken, side) = if keyword.starts_with("min") {
                (actual < limit, "least")
            } else {
                (actual > limit, "most")
            };
            broken.then(|| format!("at {side} {limit} {unit}"))
        };
        match (keyword, value) {
            ("minimum", _) if order()?.is_lt() => Some(format!("at least {rule}")),
            ("maximum", _) if order()?.is_gt() => Some(format!("at most {rule}")),
            ("exclusiveMinimum", _) if order()?.is_le() => Some(format!("more than {rule}")),
            ("exclusiveMaximum", _) if order()?.is_ge() => Some(format!("less than {rule}")),
            ("multipleOf", _) => {
                let times = value.as_f64()? / rule.as_f64()?;
                ((times - times.round()).abs() > 1e-9).then(|| format!("a multiple of {rule}"))
            }
            ("minLength" | "maxLength", Value::String(text)) => {
                count(text.chars().count(), "characters")
            }
            ("minItems" | "maxItems", Value::Array(items)) => count(items.len(), "items"),
            ("minProperties" | "maxProperties", Value::Object(fields)) => {
                count(fields.len(), "fields")
            }
            ("uniqueItems", Value::Array(items)) if *rule == true => {
                let distinct: HashSet<_> = self.descend(size(value), || items.iter().collect())?;
                (distinct.len() < items.len()).then(|| "no item twice".into())
            }
            ("contains", Value::Array(items)) => {
                let found = items.iter().filter(|item| self.fits(rule, item)).count() as u64;
                let least = schema["minContains"].as_u64().unwrap_or(1);
                let most = schema["maxContains"].as_u64().unwrap_or(u64::MAX);
                let (side, limit) = if found < least {
                    ("least", least)
                } else {
                    ("most", most)
                };
                (!(least..=most).contains(&found)).then(|| {
                    format!(
                        "at {side} {limit} of the items to be {}",
                        self.describe(rule, 0)
                    )
                })
            }
            ("pattern", Value::String(text)) => match self.matches(rule.as_str()?, text) {
                Some(matched) => (!matched).then(|| format!("text that matches {rule}")),
                None if self.is_lenient.get() => None,
                None => Some(format!(
                    "text that matches {rule}, a pattern that toolbind cannot check"
                )),
            },
            ("not", _) => {
                let was_lenient = self.is_lenient.replace(false);
                let is_excluded = self.fits(rule, value);
                self.is_lenient.set(was_lenient);
                is_excluded.then(|| format!("anything but {rule}"))
            }
            _ => None,
        }
    }

    fn describe(&self, schema: &Value, depth: usize) -> String {
        let union = [list(schema, "anyOf"), list(schema, "oneOf")]
            .into_iter()
            .find(|union| !union.is_empty());
        let (choices, required) = (list(schema, "enum"), list(schema, "required"));
        // The published schema shows no `null` for an optional choice, so the message does not.
        let shown = choices
            .iter()
            .filter(|choice| !choice.is_null() || choices.len() == 1);
        let joined = || shown.map(Value::to_string).collect::<Vec<_>>().join(", ");
        let kinds: Vec<_> = types(schema).filter(|kind| *kind != "null").collect();
        match (
            schema.get("const"),
            target(&self.checker.root, schema),
            union,
        ) {
            (Some(only), ..) => only.to_string(),
            _ if !choices.is_empty() => {
                format!("one of {}", shortened(&joined(), MAX_CHOICES_CHARS))
            }
            (_, Some(target), _) if depth < 3 => self.describe(target, depth + 1),
            (_, _, Some(union)) if depth < 3 => self.describe_union(union, depth + 1),
            _ if !required.is_empty() => {
                let field = |name: &Value| match schema["properties"]
                    [name.as_str().unwrap_or_default()]
                .get("const")
                {
                    Some(tag) => format!("{name}: {tag}"),
                    None => name.to_string(),
                };
                format!(
                    "an object with {}",
                    required.iter().map(field).collect::<Vec<_>>().join(", ")
                )
            }
            _ if kinds.is_empty() => schema["type"].as_str().unwrap_or("a value").into(),
            _ => {
                let article = |kind: &&str| {
                    if kind.starts_with(['a', 'i', 'o']) {
                        "an"
                    } else {
                        "a"
                    }
                };
                kinds
                    .iter()
                    .map(|kind| format!("{} {kind}", article(kind)))
                    .collect::<Vec<_>>()
                    .join(" or ")
            }
        }
    }

    fn describe_union(&self, branches: &[Value], depth: usize) -> String {
        let branches = branches
            .iter()
            .filter(|branch| branch["type"] != "null")
            .take(20);
        let choices: Vec<_> = branches
            .map(|branch| self.describe(branch, depth))
            .collect();
        shortened(&choices.join(" or "), 2 * MAX_CHOICES_CHARS)
    }
}

pub(super) fn item_schema(schema: &Value, index: usize) -> &Value {
    let positional = list(schema, "prefixItems")
        .get(index)
        .or(list(schema, "items").get(index));
    positional.unwrap_or(&schema["items"])
}

/// Whether the value has a type, and is among the values, that the schema itself names.
fn admits(schema: &Value, value: &Value) -> bool {
    let same = |choice: &Value| {
        choice == value || compare(choice, value).is_some_and(|order| order.is_eq())
    };
    has_type(schema, value)
        && schema.get("const").is_none_or(same)
        && schema["enum"]
            .as_array()
            .is_none_or(|choices| choices.iter().any(same))
}

pub(super) fn has_type(schema: &Value, value: &Value) -> bool {
    let is = |kind| match kind {
        "string" => value.is_string(),
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        "null" => value.is_null(),
        _ => true,
    };
    types(schema).next().is_none()
        || types(schema).any(is)
        || (value.is_null() && schema["nullable"] == true)
}

/// Compares whole numbers exactly: `f64` cannot tell large ones apart.
fn compare(left: &Value, right: &Value) -> Option<std::cmp::Ordering> {
    let (left, right) = (left.as_number()?, right.as_number()?);
    match left.as_i128().zip(right.as_i128()) {
        Some((left, right)) => Some(left.cmp(&right)),
        None => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}
