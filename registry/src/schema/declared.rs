//! What a schema declares about one argument, wherever it does so.

use serde_json::Value;

use super::keywords::{list, target};
use super::validator::{Leniency, Validator};

/// References may go round in a circle.
const MAX_PARTS: usize = 100;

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
