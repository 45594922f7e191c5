//! The fast way to check a linked tool's arguments.
//!
//! Parsing them into the tool's Rust type proves most of what the schema asks.
//! Skimming checks the rest, such as bounds, and builds a value only for an
//! argument that has something left to check. It never refuses a call: what it
//! does not pass goes on to repair and the validator.

use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::schema::{Validator, children};

/// A tool's input schema, made ready for calls.
pub(super) struct CompiledSchema {
    pub(super) validator: Validator,
    arguments: Vec<Argument>,
    /// Whether the schema has rules that span arguments.
    has_root_rules: bool,
}

struct Argument {
    name: String,
    unproven: Unproven,
    simple_bound: Option<SimpleBound>,
}

/// What parsing an argument into its Rust type leaves to be checked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unproven {
    Nothing,
    /// That each object is one: serde also takes an array for a struct.
    Objects,
    Bounds,
}

/// The commonest bounds, in a form that is checked without the validator.
enum SimpleBound {
    Range(RangeInclusive<i64>),
    /// Each choice as JSON text.
    Choices(Vec<String>),
}

impl CompiledSchema {
    pub(super) fn new(mut schema: Value) -> Self {
        const PLAIN_KEYWORDS: &[&str] = &[
            "type",
            "title",
            "properties",
            "required",
            "additionalProperties",
            "$defs",
        ];
        let has_root_rules =
            schema["additionalProperties"].is_object() || !has_only(&schema, PLAIN_KEYWORDS);
        let mut arguments = Vec::new();
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            for (name, property) in properties {
                arguments.push(Argument {
                    name: name.clone(),
                    unproven: unproven(property),
                    simple_bound: simple_bound(property),
                });
            }
        }
        Self {
            validator: Validator::new(schema),
            arguments,
            has_root_rules,
        }
    }

    /// Whether parsing into the tool's type proves all that the schema asks.
    pub(super) fn is_proven_by_type(&self) -> bool {
        let is_proven = |argument: &Argument| argument.unproven == Unproven::Nothing;
        !self.has_root_rules && self.arguments.iter().all(is_proven)
    }

    /// Whether the text passes every check that the tool's type would miss.
    pub(super) fn skim(&self, text: &str) -> bool {
        if self.has_root_rules {
            return false;
        }
        let mut parser = serde_json::Deserializer::from_str(text);
        parser.deserialize_map(Skimmer(self)).unwrap_or(false)
    }
}

fn has_only(schema: &Value, keywords: &[&str]) -> bool {
    let is_listed = |key: &String| keywords.contains(&key.as_str());
    schema
        .as_object()
        .is_some_and(|schema| schema.keys().all(is_listed))
}

fn unproven(schema: &mut Value) -> Unproven {
    let is_unsigned = schema["format"]
        .as_str()
        .is_some_and(|format| format.starts_with("uint"));
    let Value::Object(schema) = schema else {
        return Unproven::Nothing;
    };
    let mut most = Unproven::Nothing;
    for (keyword, rule) in schema.iter() {
        let is_implied_by_type = is_unsigned && keyword == "minimum" && *rule == 0;
        if is_bound(keyword) && !is_implied_by_type {
            return Unproven::Bounds;
        }
        if keyword == "properties" {
            most = Unproven::Objects;
        }
    }
    for (_, child) in children(schema) {
        most = most.max(unproven(child));
    }
    most
}

fn is_bound(keyword: &str) -> bool {
    const BOUNDS: [&str; 10] = [
        "$ref",
        "const",
        "contains",
        "dependentSchemas",
        "enum",
        "if",
        "multipleOf",
        "not",
        "pattern",
        "uniqueItems",
    ];
    let prefixes = ["min", "max", "exclusive"];
    BOUNDS.contains(&keyword) || prefixes.iter().any(|prefix| keyword.starts_with(prefix))
}

fn simple_bound(schema: &Value) -> Option<SimpleBound> {
    const OF_CHOICES: &[&str] = &["type", "format", "description", "default", "enum"];
    const OF_RANGE: &[&str] = &[
        "type",
        "format",
        "description",
        "default",
        "minimum",
        "maximum",
    ];
    if has_only(schema, OF_CHOICES)
        && let Some(choices) = schema["enum"].as_array()
    {
        return Some(SimpleBound::Choices(
            choices.iter().map(Value::to_string).collect(),
        ));
    }
    if !has_only(schema, OF_RANGE) {
        return None;
    }
    let least = schema
        .get("minimum")
        .map_or(Some(i64::MIN), Value::as_i64)?;
    let most = schema
        .get("maximum")
        .map_or(Some(i64::MAX), Value::as_i64)?;
    Some(SimpleBound::Range(least..=most))
}

struct Skimmer<'a>(&'a CompiledSchema);

impl<'de> Visitor<'de> for Skimmer<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<bool, A::Error> {
        #[derive(serde::Deserialize)]
        struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

        while let Some(Name(name)) = fields.next_key()? {
            // A name outside the schema may be a serde alias, which would
            // slip past the bounds.
            let Some(argument) = self.0.arguments.iter().find(|known| known.name == name) else {
                return Ok(false);
            };
            if !argument.next_value_passes(&mut fields, &self.0.validator)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Argument {
    fn next_value_passes<'de, A: MapAccess<'de>>(
        &self,
        fields: &mut A,
        validator: &Validator,
    ) -> Result<bool, A::Error> {
        if self.unproven == Unproven::Nothing {
            fields.next_value::<IgnoredAny>()?;
            return Ok(true);
        }
        if let Some(SimpleBound::Range(range)) = &self.simple_bound {
            let value: Value = fields.next_value()?;
            let is_in_range = value.as_i64().is_some_and(|number| range.contains(&number));
            return Ok(is_in_range || validator.property_fits(&self.name, &value));
        }
        let json: &RawValue = fields.next_value()?;
        if self.unproven == Unproven::Objects && !json.get().contains('[') {
            return Ok(true);
        }
        if let Some(SimpleBound::Choices(choices)) = &self.simple_bound
            && choices.iter().any(|choice| choice == json.get())
        {
            return Ok(true);
        }
        Ok(Value::deserialize(json).is_ok_and(|value| validator.property_fits(&self.name, &value)))
    }
}
