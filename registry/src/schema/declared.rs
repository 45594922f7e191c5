//! What a schema declares about one argument, wherever it does so.

use serde_json::Value;

use super::keywords::{list, properties, target};
use super::validator::{Leniency, Validator};

/// References may go round in a circle.
const MAX_PARTS: usize = 100;

/// These can bring in arguments that `properties` does not list.
const OPENING_KEYWORDS: [&str; 7] = [
    "additionalProperties",
    "anyOf",
    "dependentSchemas",
    "if",
    "oneOf",
    "patternProperties",
    "unevaluatedProperties",
];

impl Validator {
    /// Whether the schema has nothing against this value of an argument.
    pub(crate) fn takes(&self, name: &str, value: &Value) -> bool {
        let walk = self.walk(value, Leniency::Lenient);
        self.declarations(name)
            .all(|schema| walk.fits(schema, value))
    }

    pub(crate) fn default_of(&self, name: &str) -> Option<&Value> {
        self.declarations(name)
            .flat_map(|declaration| self.parts(declaration))
            .find_map(|part| part.get("default"))
    }

    pub(crate) fn argument_names(&self) -> Vec<&str> {
        let parts = self.parts(&self.root).into_iter();
        let arguments = parts.flat_map(properties);
        arguments.map(|(name, _)| name.as_str()).collect()
    }

    /// A schema that lists arguments, and says nothing of others, takes none.
    pub(crate) fn takes_other_arguments(&self) -> bool {
        let is_open = |part: &&Value| {
            let mut keywords = OPENING_KEYWORDS.iter().filter_map(|it| part.get(it));
            keywords.any(|value| *value != false)
        };
        let says_nothing =
            self.argument_names().is_empty() && self.root["additionalProperties"] != false;
        says_nothing || self.parts(&self.root).iter().any(is_open)
    }

    /// All the values that an argument takes, where they can be listed.
    pub(crate) fn choices_of(&self, name: &str) -> Option<&[Value]> {
        let declaration = self.declarations(name).next()?;
        if declaration["type"] == "boolean" {
            return Some(&[Value::Bool(true), Value::Bool(false)]);
        }
        declaration["enum"].as_array().map(Vec::as_slice)
    }

    pub(crate) fn is_number(&self, name: &str) -> bool {
        self.declarations(name)
            .any(|it| it["type"] == "integer" || it["type"] == "number")
    }

    fn declarations<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Value> {
        let parts = self.parts(&self.root).into_iter();
        parts.filter_map(move |part| part["properties"].get(name))
    }

    /// A schema, and those that it takes in through `$ref` and `allOf`,
    /// nearest first.
    fn parts<'a>(&'a self, schema: &'a Value) -> Vec<&'a Value> {
        let mut parts = vec![schema];
        let mut next = 0;
        while let Some(&part) = parts.get(next) {
            let inner = target(&self.root, part)
                .into_iter()
                .chain(list(part, "allOf"));
            parts.extend(inner.take(MAX_PARTS - parts.len()));
            next += 1;
        }
        parts
    }
}
