//! An object that is read only one level deep.

use std::fmt;

use memchr::memchr2_iter;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// It is for the protocol's own objects, which have a handful.
const MAX_FIELDS: usize = 1024;

/// A JSON object whose keys keep their order, and whose values stay as text.
/// Of a repeated key, the last value counts.
#[derive(Clone, Debug, Default)]
pub struct Object(Vec<(String, Box<RawValue>)>);

impl Object {
    /// Reads one from text.
    pub fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    /// Whether it has no field.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The fields, in order.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &RawValue)> {
        self.0.iter().map(|(key, value)| (key.as_str(), &**value))
    }

    /// A field's JSON text. One that is `null` counts as absent.
    pub fn get(&self, key: &str) -> Option<&str> {
        let (_, value) = self.fields().find(|(name, _)| *name == key)?;
        Some(value.get()).filter(|json| *json != "null")
    }

    /// A field, if it is there and is a `T`.
    pub fn read<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        serde_json::from_str(self.get(key)?).ok()
    }

    /// A field, if it is a string.
    pub fn text(&self, key: &str) -> Option<String> {
        self.read(key)
    }

    /// A field as an object. Anything else gives an empty one.
    pub fn object(&self, key: &str) -> Self {
        self.read(key).unwrap_or_default()
    }

    /// Sets a field, in its old place if it has one.
    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.set_raw(key.into(), to_raw(value));
    }

    /// Like [`set`](Self::set), without a copy.
    pub fn set_raw(&mut self, key: String, value: Box<RawValue>) {
        match self.0.iter_mut().find(|(name, _)| *name == key) {
            Some((_, old)) => *old = value,
            None => self.0.push((key, value)),
        }
    }

    /// Sets a field to JSON text. Text that is not JSON counts as `null`.
    pub fn set_json(&mut self, key: &str, json: impl Into<String>) {
        let value = RawValue::from_string(json.into()).unwrap_or_default();
        self.set_raw(key.into(), value);
    }

    /// The object with one more field.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.set(key, value);
        self
    }

    /// Takes a field out.
    pub fn remove(&mut self, key: &str) -> Option<Box<RawValue>> {
        let index = self.0.iter().position(|(name, _)| name == key)?;
        Some(self.0.remove(index).1)
    }

    /// Keeps only the fields whose key passes.
    pub fn retain(&mut self, keeps: impl Fn(&str) -> bool) {
        self.0.retain(|(key, _)| keeps(key));
    }

    /// About how long its text is.
    pub fn size(&self) -> usize {
        let sizes = self.fields().map(|(key, it)| key.len() + it.get().len());
        sizes.sum::<usize>() + r#""":,"#.len() * self.0.len() + 2
    }

    /// Appends it, on one line.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(b'{');
        for (index, (key, value)) in self.fields().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            serde_json::to_writer(&mut *out, key).expect("text is plain JSON");
            out.push(b':');
            write_on_one_line(value.get(), out);
        }
        out.push(b'}');
    }

    /// It as a value. One that nests too deeply gives `null`.
    pub fn to_value(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

/// A value of ours as JSON text.
pub fn to_raw(value: impl Serialize) -> Box<RawValue> {
    to_raw_value(&value).expect("it is plain JSON")
}

/// Appends JSON with blanks for its line ends, which would break the framing.
/// None of them can stand inside a string.
pub fn write_on_one_line(json: &str, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(json.as_bytes());
    for offset in memchr2_iter(b'\n', b'\r', json.as_bytes()) {
        out[start + offset] = b' ';
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(to_raw(self).get())
    }
}

/// They are compared as text.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        let ours = self.fields().map(|(key, value)| (key, value.get()));
        ours.eq(other.fields().map(|(key, value)| (key, value.get())))
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.fields())
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = fields.next_entry()? {
            if self.0.len() == MAX_FIELDS {
                return Err(A::Error::custom(format!("over {MAX_FIELDS} fields")));
            }
            self.set_raw(key, value);
        }
        Ok(self)
    }
}
