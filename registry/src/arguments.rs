//! Reads a call's JSON text: straight into the tool's type where that is enough, else through repair.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::schema::{Checker, children};
use crate::text::shortened;

/// A tool's input schema, made ready on its first call.
pub(crate) struct Arguments {
    checker: Checker,
    /// The arguments for which parsing into the Rust type does not prove enough.
    doubts: Vec<(String, Doubt)>,
    /// Whether the schema has rules that span arguments.
    has_root_rules: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    None,
    /// serde takes an array for a struct, by position.
    IfArray,
    Bounds,
}

fn doubt(schema: &mut Value) -> Doubt {
    let unsigned = schema["format"].as_str().is_some_and(|format| format.starts_with("uint"));
    let Value::Object(schema) = schema else { return Doubt::None };
    let own = schema.iter().map(|(keyword, rule)| match keyword.as_str() {
        "minimum" if unsigned && *rule == 0 => Doubt::None,
        "properties" => Doubt::IfArray,
        "$ref" | "pattern" | "multipleOf" | "uniqueItems" | "contains" | "not" | "if" | "enum"
        | "const" => Doubt::Bounds,
        _ if ["min", "max", "exclusive"].iter().any(|bound| keyword.starts_with(bound)) => {
            Doubt::Bounds
        }
        _ => Doubt::None,
    });
    let own = own.max().unwrap_or(Doubt::None);
    children(schema).map(|(_, child)| doubt(child)).fold(own, Doubt::max)
}

impl Arguments {
    pub(crate) fn new(mut schema: Value) -> Self {
        const PLAIN: [&str; 6] =
            ["type", "title", "properties", "required", "additionalProperties", "$defs"];
        let has_root_rules = schema["additionalProperties"].is_object()
            || schema
                .as_object()
                .is_some_and(|root| root.keys().any(|key| !PLAIN.contains(&key.as_str())));
        let fields =
            schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
        let doubts = fields.map(|(name, field)| (name.clone(), doubt(field)));
        let doubts = doubts.filter(|(_, doubt)| *doubt != Doubt::None).collect();
        Self { checker: Checker::new(schema), doubts, has_root_rules }
    }

    /// Whether parsing into the tool's type can miss anything.
    pub(crate) fn has_doubts(&self) -> bool {
        self.has_root_rules || !self.doubts.is_empty()
    }

    /// Whether the text passes every check that parsing it into the tool's type would miss.
    pub(crate) fn type_suffices(&self, text: &str) -> bool {
        text.starts_with('{')
            && !self.has_root_rules
            && (self.doubts.is_empty()
                || serde_json::Deserializer::from_str(text)
                    .deserialize_map(self)
                    .is_ok_and(|ok| ok))
    }

    /// Parses and repairs the text. An outside server validates for itself, so `validate` is off for it.
    pub(crate) fn read(&self, text: &str, validate: bool) -> Result<Value, String> {
        let not_an_object = || format!("- expected a JSON object, got {}", shortened(text, 60));
        let parse = |text: &str| match text {
            "" | "null" => Ok(Value::Object(Map::new())),
            _ if !text.trim_start().starts_with(['{', '"']) => Err(not_an_object()),
            _ => serde_json::from_str(text)
                .map_err(|error| format!("- they are not valid JSON: {error}")),
        };
        let mut value = match parse(text)? {
            Value::String(inner) if inner.trim_start().starts_with('{') || inner.is_empty() => {
                parse(&inner)?
            }
            value => value,
        };
        if !value.is_object() {
            return Err(not_an_object());
        }
        if validate {
            self.checker.conform(&mut value)?;
        } else {
            self.checker.walk(&value).repair(&self.checker.root, &mut value);
        }
        Ok(value)
    }
}

/// Skims the arguments, and builds a value only for those in doubt.
impl<'de> Visitor<'de> for &Arguments {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<bool, A::Error> {
        #[derive(serde::Deserialize)]
        struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

        let mut valid = true;
        while let Some((Name(name), json)) = fields.next_entry::<Name, &RawValue>()? {
            match self.doubts.iter().find(|(doubted, _)| *doubted == name) {
                // A name outside the schema may be a serde alias, which would slip past the bounds.
                None => valid &= self.checker.root["properties"].get(&*name).is_some(),
                Some((_, Doubt::IfArray)) if !json.get().contains('[') => {}
                Some((name, _)) => {
                    let schema = &self.checker.root["properties"][name];
                    valid &= Value::deserialize(json)
                        .is_ok_and(|value| self.checker.walk(&value).fits(schema, &value));
                }
            }
        }
        Ok(valid)
    }
}
