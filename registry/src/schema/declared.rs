//! What a schema declares about one argument, wherever it does so.

use std::collections::VecDeque;

use serde_json::Value;

use super::{Checker, list, target};

/// References may go round in a circle.
const MAX_PARTS: usize = 100;

impl Checker {
    /// Whether the schema has nothing against this value of an argument.
    pub(crate) fn takes(&self, name: &str, value: &Value) -> bool {
        let walk = self.lenient_walk(value);
        self.declarations(name)
            .all(|schema| walk.fits(schema, value))
    }

    pub(crate) fn default_of(&self, name: &str) -> Option<&Value> {
        self.declarations(name)
            .flat_map(|it| self.parts(it))
            .find_map(|it| it.get("default"))
    }

    fn declarations<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Value> {
        self.parts(&self.root)
            .filter_map(move |part| part["properties"].get(name))
    }

    /// A schema, and those that it takes in through `$ref` and `allOf`.
    fn parts<'a>(&'a self, schema: &'a Value) -> impl Iterator<Item = &'a Value> {
        let mut waiting = VecDeque::from([schema]);
        let next = move || {
            let part = waiting.pop_front()?;
            let inner = target(&self.root, part)
                .into_iter()
                .chain(list(part, "allOf"));
            waiting.extend(inner.take(MAX_PARTS - waiting.len()));
            Some(part)
        };
        std::iter::from_fn(next).take(MAX_PARTS)
    }
}
