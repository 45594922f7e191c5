//! Mends the slips that models make, where the schema leaves one reading.

use serde_json::Value;

use super::validate::{Walk, has_type, item_schema, size, width};
use super::{list, target, types};

/// Beyond this, a float no longer holds every whole number.
const EXACT_FLOATS: f64 = 9_007_199_254_740_992.0;

impl Walk<'_> {
    pub(crate) fn repair(&self, schema: &Value, value: &mut Value) {
        if !schema.is_object() {
            return;
        }
        self.descend(width(value), || {
            if !has_type(schema, value)
                && let Some(parsed) = value
                    .as_str()
                    .and_then(unquoted)
                    .filter(|parsed| has_type(schema, parsed))
            {
                *value = parsed;
            }
            for part in target(&self.checker.root, schema)
                .into_iter()
                .chain(list(schema, "allOf"))
            {
                self.repair(part, value);
            }
            self.repair_inside(schema, value);
            for keyword in ["anyOf", "oneOf"] {
                self.repair_union(list(schema, keyword), value);
            }
        });
    }

    fn repair_inside(&self, schema: &Value, value: &mut Value) {
        match value {
            Value::Object(fields) => fields.retain(|name, value| {
                let field = self.field_schema(schema, name);
                self.repair(field, value);
                let means_absent = (value.is_null() || *value == "")
                    && schema["properties"].get(name).is_some()
                    && !list(schema, "required")
                        .iter()
                        .any(|required| required == name);
                !means_absent || self.fits(field, value) || self.is_spent()
            }),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.repair(item_schema(schema, index), item);
                }
            }
            Value::Number(number)
                if number.is_f64() && types(schema).any(|kind| kind == "integer") =>
            {
                if let Some(whole) = number
                    .as_f64()
                    .filter(|it| it.fract() == 0.0 && it.abs() < EXACT_FLOATS)
                {
                    *value = (whole as i64).into();
                }
            }
            _ => {}
        }
    }

    fn repair_union(&self, branches: &[Value], value: &mut Value) {
        // `Option<T>` needs no trial copies.
        if let [only, null] = branches
            && null["type"] == "null"
            && !value.is_null()
        {
            return self.repair(only, value);
        }
        if branches.is_empty()
            || self.is_spent()
            || branches.iter().any(|branch| self.fits(branch, value))
        {
            return;
        }
        let cost = size(value);
        let mut readings = branches.iter().filter_map(|branch| {
            let mut copy = self.descend(cost, || value.clone())?;
            self.repair(branch, &mut copy);
            self.fits(branch, &copy).then_some(copy)
        });
        if let Some(first) = readings.next()
            && readings.all(|other| other == first)
            && !self.is_spent()
        {
            *value = first;
        }
    }
}

/// The value that a string spells, unless reading it would lose digits.
fn unquoted(text: &str) -> Option<Value> {
    match text.trim() {
        "True" | "TRUE" => Some(true.into()),
        "False" | "FALSE" => Some(false.into()),
        text => serde_json::from_str(text)
            .ok()
            .filter(|value: &Value| !value.is_f64() || text.contains(['.', 'e', 'E'])),
    }
}
