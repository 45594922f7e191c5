//! One thing that a server lists, as it wrote it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolbind_registry::json::{Object, compact, overlay, to_raw};

/// By name.
pub(crate) type Definitions = BTreeMap<String, Definition>;

/// JSON on one line. It keeps its order of keys, which does not count in comparing.
#[derive(Clone, Debug)]
pub(crate) struct Definition(Arc<RawValue>);

impl Definition {
    pub(crate) fn of(value: &impl Serialize) -> Self {
        Self(to_raw(value).into())
    }

    pub(crate) fn parse(json: String) -> Self {
        Self(RawValue::from_string(json).unwrap_or_default().into())
    }

    pub(crate) fn json(&self) -> &str {
        self.0.get()
    }

    pub(crate) fn to_value(&self) -> Value {
        self.json().parse().unwrap_or_default()
    }

    pub(crate) fn to_object(&self) -> Object {
        Object::of_json(self.json()).unwrap_or_default()
    }

    /// The same definition after a change to its value.
    pub(crate) fn changed(&self, change: impl FnOnce(&mut Value)) -> Self {
        let mut value = self.to_value();
        change(&mut value);
        Self::parse(overlay(self.json(), &value).text)
    }
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.json() == other.json() || meaning(self.to_value()) == meaning(other.to_value())
    }
}

/// A definition without what a server adds only for a client with a handshake: the
/// default for tasks, and an object around an output that is none.
fn meaning(mut definition: Value) -> Value {
    let Some(fields) = definition.as_object_mut() else {
        return definition;
    };
    fields.retain(|key, it| key != "execution" || *it != json!({"taskSupport": "forbidden"}));
    if let Some(schema) = fields.get_mut("outputSchema") {
        let inner = schema["properties"]["result"].clone();
        let mut wrapped =
            json!({"type": "object", "properties": {"result": inner}, "required": ["result"]});
        if let Some(dialect) = inner.get("$schema") {
            wrapped["$schema"] = dialect.clone();
        }
        if *schema == wrapped && inner["type"] != "object" {
            *schema = inner;
        }
    }
    definition
}

impl Serialize for Definition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

/// As text, so the limit on nesting counts from each definition. A lock can then
/// hold whatever a server can send.
impl<'de> Deserialize<'de> for Definition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(deserializer)?;
        Ok(Self::parse(compact(json.get())))
    }
}
