//! Reads a call's JSON text: straight into the tool's type where that is enough, else through repair.

use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;

use serde::de::{Deserialize, DeserializeOwned, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::schema::{Checker, children};
use crate::text::shortened;

/// A tool's input schema, made ready on its first call.
pub(crate) struct Arguments {
    pub(crate) checker: Checker,
    fields: Vec<Field>,
    /// Whether the schema has rules that span arguments.
    has_root_rules: bool,
}

struct Field {
    name: String,
    doubt: Doubt,
    shortcut: Option<Shortcut>,
}

/// The commonest bounds, in a form that can pass a value without building it.
/// Only the validator ever refuses one.
enum Shortcut {
    Range(RangeInclusive<i64>),
    /// Each choice as JSON text.
    Choices(Vec<String>),
}

impl Shortcut {
    fn of(schema: &Value) -> Option<Self> {
        let has_only = |bounds: &[&str]| {
            let is_known = |key: &str| {
                ["type", "format", "description", "default"].contains(&key) || bounds.contains(&key)
            };
            schema
                .as_object()
                .is_some_and(|schema| schema.keys().all(|key| is_known(key)))
        };
        let bound = |key, open| schema.get(key).map_or(Some(open), Value::as_i64);
        if let Some(choices) = schema["enum"].as_array().filter(|_| has_only(&["enum"])) {
            return Some(Self::Choices(
                choices.iter().map(Value::to_string).collect(),
            ));
        }
        let range = bound("minimum", i64::MIN)?..=bound("maximum", i64::MAX)?;
        has_only(&["minimum", "maximum"]).then_some(Self::Range(range))
    }
}

/// What parsing an argument into its Rust type leaves unproven.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    None,
    /// serde takes an array for a struct, by position.
    IfArray,
    Bounds,
}

fn doubt(schema: &mut Value) -> Doubt {
    let unsigned = schema["format"]
        .as_str()
        .is_some_and(|format| format.starts_with("uint"));
    let Value::Object(schema) = schema else {
        return Doubt::None;
    };
    let own = schema.iter().map(|(keyword, rule)| match keyword.as_str() {
        "minimum" if unsigned && *rule == 0 => Doubt::None,
        "properties" => Doubt::IfArray,
        "$ref" | "pattern" | "multipleOf" | "uniqueItems" | "contains" | "not" | "if" | "enum"
        | "const" => Doubt::Bounds,
        _ if ["min", "max", "exclusive"]
            .iter()
            .any(|bound| keyword.starts_with(bound)) =>
        {
            Doubt::Bounds
        }
        _ => Doubt::None,
    });
    let own = own.max().unwrap_or(Doubt::None);
    children(schema)
        .map(|(_, child)| doubt(child))
        .fold(own, Doubt::max)
}

impl Arguments {
    pub(crate) fn new(mut schema: Value) -> Self {
        const PLAIN: [&str; 6] = [
            "type",
            "title",
            "properties",
            "required",
            "additionalProperties",
            "$defs",
        ];
        let has_root_rules = schema["additionalProperties"].is_object()
            || schema
                .as_object()
                .is_some_and(|root| root.keys().any(|key| !PLAIN.contains(&key.as_str())));
        let fields = schema
            .get_mut("properties")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten();
        let fields = fields.map(|(name, field)| Field {
            name: name.clone(),
            doubt: doubt(field),
            shortcut: Shortcut::of(field),
        });
        Self {
            fields: fields.collect(),
            has_root_rules,
            checker: Checker::new(schema),
        }
    }

    /// Whether parsing into the tool's type can miss anything.
    pub(crate) fn has_doubts(&self) -> bool {
        self.has_root_rules || self.fields.iter().any(|field| field.doubt != Doubt::None)
    }

    /// Whether the text passes every check that parsing it into the tool's type would miss.
    pub(crate) fn type_suffices(&self, text: &str) -> bool {
        !self.has_root_rules
            && serde_json::Deserializer::from_str(text)
                .deserialize_map(self)
                .is_ok_and(|ok| ok)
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
            self.checker.repair(&mut value);
        }
        Ok(value)
    }
}

/// Parses a tool's arguments. serde would also build code to read them from an array, in each tool.
pub fn parse_object<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    struct ObjectOnly<D>(D);

    impl<'de, D: Deserializer<'de>> Deserializer<'de> for ObjectOnly<D> {
        type Error = D::Error;

        fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.0.deserialize_map(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
        }
    }

    let mut parser = serde_json::Deserializer::from_str(json);
    let arguments = T::deserialize(ObjectOnly(&mut parser))?;
    parser.end().map(|()| arguments)
}

/// A whole number in the text that was too large for 64 bits, and lost digits as a float.
pub(crate) fn rounded_integer<'a>(text: &'a str, value: &Value) -> Option<&'a str> {
    fn has_float(value: &Value, wanted: &impl Fn(f64) -> bool) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| has_float(item, wanted)),
            Value::Object(fields) => fields.values().any(|field| has_float(field, wanted)),
            _ => value.is_f64() && value.as_f64().is_some_and(wanted),
        }
    }
    let is_huge = |number: f64| number.abs() >= i64::MAX as f64;
    has_float(value, &is_huge).then_some(())?;
    let mut words = text.split([',', ':', '[', ']', '}', ' ', '\n', '\r', '\t']);
    let is_whole = |word: &str| {
        word.trim_start_matches('-')
            .bytes()
            .all(|byte| byte.is_ascii_digit())
    };
    words.find(|word| {
        is_whole(word)
            && word.parse::<u64>().is_err()
            && word.parse::<i64>().is_err()
            && word
                .parse()
                .is_ok_and(|float| is_huge(float) && format!("{float:.0}") != *word)
    })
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
        while let Some(Name(name)) = fields.next_key()? {
            let fits = |value: &Value| {
                self.checker
                    .walk(value)
                    .fits(&self.checker.root["properties"][&*name], value)
            };
            valid &= match self.fields.iter().find(|field| field.name == name) {
                // A name outside the schema may be a serde alias, which would slip past the bounds.
                None => return Ok(false),
                Some(Field {
                    doubt: Doubt::None, ..
                }) => fields.next_value().map(|IgnoredAny| true)?,
                Some(Field {
                    shortcut: Some(Shortcut::Range(range)),
                    ..
                }) => {
                    let value: Value = fields.next_value()?;
                    value.as_i64().is_some_and(|number| range.contains(&number)) || fits(&value)
                }
                Some(Field {
                    doubt, shortcut, ..
                }) => {
                    let json: &RawValue = fields.next_value()?;
                    (*doubt == Doubt::IfArray && !json.get().contains('['))
                        || matches!(shortcut, Some(Shortcut::Choices(all)) if all.iter().any(|it| it == json.get()))
                        || Value::deserialize(json).is_ok_and(|value| fits(&value))
                }
            };
        }
        Ok(valid)
    }
}
