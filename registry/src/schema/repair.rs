//! Mends the slips that models make, where the schema leaves one reading.

use serde_json::{Map, Value};

use super::keywords::{is_required, item_schema, list, target, types};
use super::validator::{Leniency, Validator, Walk};
use super::values::{has_type, size, width};

/// Beyond this, a float no longer holds every whole number.
const MAX_EXACT_FLOAT: f64 = 9_007_199_254_740_992.0;

impl Validator {
    /// Mends what can be mended. The value may still not fit.
    pub(crate) fn repair(&self, value: &mut Value) {
        self.walk(value, Leniency::Lenient)
            .repair(&self.root, value);
    }
}

impl Walk<'_> {
    fn repair(&self, schema: &Value, value: &mut Value) {
        if !schema.is_object() {
            return;
        }
        self.descend(width(value), || {
            if !has_type(schema, value)
                && let Some(parsed) = value.as_str().and_then(unquoted)
                && has_type(schema, &parsed)
            {
                *value = parsed;
            }
            if let Some(target) = target(&self.validator.root, schema) {
                self.repair(target, value);
            }
            for part in list(schema, "allOf") {
                self.repair(part, value);
            }
            match value {
                Value::Object(fields) => self.repair_fields(schema, fields),
                Value::Array(items) => self.repair_items(schema, items),
                _ => repair_integer(schema, value),
            }
            self.repair_union(list(schema, "anyOf"), value);
            self.repair_union(list(schema, "oneOf"), value);
        });
    }

    /// Also drops an optional field whose `null` or `""` can only mean "absent".
    fn repair_fields(&self, schema: &Value, fields: &mut Map<String, Value>) {
        fields.retain(|name, value| {
            let field = self.validator.field_schema(schema, name);
            self.repair(field, value);
            let means_absent = (value.is_null() || *value == "")
                && schema["properties"].get(name).is_some()
                && !is_required(schema, name)
                && !self.fits(field, value)
                && !self.is_out_of_steps();
            !means_absent
        });
    }

    fn repair_items(&self, schema: &Value, items: &mut [Value]) {
        for (index, item) in items.iter_mut().enumerate() {
            self.repair(item_schema(schema, index), item);
        }
    }

    /// Tries each branch on a copy, and takes the repair if all that work agree.
    fn repair_union(&self, branches: &[Value], value: &mut Value) {
        // `Option<T>` needs no copies.
        if let [only, null] = branches
            && null["type"] == "null"
            && !value.is_null()
        {
            self.repair(only, value);
            return;
        }
        if branches.is_empty()
            || self.is_out_of_steps()
            || branches.iter().any(|branch| self.fits(branch, value))
        {
            return;
        }
        let cost = size(value);
        let mut agreed = None;
        for branch in branches {
            let Some(mut copy) = self.descend(cost, || value.clone()) else {
                return;
            };
            self.repair(branch, &mut copy);
            if !self.fits(branch, &copy) {
                continue;
            }
            if agreed.as_ref().is_some_and(|agreed| *agreed != copy) {
                return;
            }
            agreed = Some(copy);
        }
        if let Some(repaired) = agreed
            && !self.is_out_of_steps()
        {
            *value = repaired;
        }
    }
}

/// Turns `3.0` into `3`, which is all that serde takes for an integer.
fn repair_integer(schema: &Value, value: &mut Value) {
    if value.is_f64()
        && types(schema).any(|kind| kind == "integer")
        && let Some(number) = value.as_f64()
        && number.fract() == 0.0
        && number.abs() < MAX_EXACT_FLOAT
    {
        *value = (number as i64).into();
    }
}

/// The value that a string spells, unless reading it would lose digits.
fn unquoted(text: &str) -> Option<Value> {
    let text = text.trim();
    let value: Value = match text {
        "True" | "TRUE" => true.into(),
        "False" | "FALSE" => false.into(),
        _ => serde_json::from_str(text).ok()?,
    };
    let is_rounded_integer = value.is_f64() && !text.contains(['.', 'e', 'E']);
    if is_rounded_integer {
        return None;
    }
    Some(value)
}
