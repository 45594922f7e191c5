//! An object that is read only one level deep.

use std::fmt;
use std::ops::Range;

use memchr::memchr2_iter;
use serde::ser::{Error, SerializeMap};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::tokens::{fields, is_json};

/// It is for the protocol's own objects, which have a handful.
const MAX_FIELDS: usize = 1024;
/// Room for small fields, so that they do not make a large one move.
const SPARE_BYTES: usize = 320;

/// A JSON object whose keys keep their order, and whose values stay as text.
/// Of a repeated key, the last value counts.
#[derive(Clone, Default)]
pub struct Object {
    /// All keys and values, one after another. One allocation serves them all.
    text: String,
    fields: Vec<Field>,
}

#[derive(Clone)]
struct Field {
    key: Range<usize>,
    json: Range<usize>,
}

impl Object {
    /// Reads one from text.
    pub fn parse(json: &str) -> Option<Self> {
        is_json(json).then(|| Self::of_json(json))?
    }

    /// Like [`parse`](Self::parse), for text that is known to be JSON.
    pub fn of_json(json: &str) -> Option<Self> {
        if !json.trim_ascii_start().starts_with('{') {
            return None;
        }
        let mut object = Self::default();
        object.text.reserve(json.len() + SPARE_BYTES);
        for (key, value) in fields(json) {
            if object.fields.len() == MAX_FIELDS {
                return None;
            }
            object.set_json(&key, value);
        }
        Some(object)
    }

    /// Whether it has no field.
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    /// Each key with the JSON text of its value, in order.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        let texts = |field: &Field| {
            (
                &self.text[field.key.clone()],
                &self.text[field.json.clone()],
            )
        };
        self.fields.iter().map(texts)
    }

    fn position(&self, key: &str) -> Option<usize> {
        let bytes = self.text.as_bytes();
        self.fields
            .iter()
            .position(|it| bytes[it.key.clone()] == *key.as_bytes())
    }

    /// A field's JSON text. One that is `null` counts as absent.
    pub fn get(&self, key: &str) -> Option<&str> {
        let json = &self.text[self.fields[self.position(key)?].json.clone()];
        Some(json).filter(|json| *json != "null")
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
        self.get(key).and_then(Self::of_json).unwrap_or_default()
    }

    /// Sets a field, in its old place if it has one.
    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.set_json(key, to_raw(value).get());
    }

    /// Sets a field to text, which must be JSON. That is not checked again.
    pub fn set_json(&mut self, key: &str, json: &str) {
        let needed = key.len() + json.len();
        if self.text.capacity() - self.text.len() < needed {
            self.text.reserve(needed + SPARE_BYTES);
        }
        let json = self.append(json);
        if let Some(index) = self.position(key) {
            self.fields[index].json = json;
        } else {
            let key = self.append(key);
            self.fields.push(Field { key, json });
        }
    }

    /// Like [`set`](Self::set), and quicker.
    pub fn set_object(&mut self, key: &str, object: &Self) {
        if object.is_empty() {
            return self.set_json(key, "{}");
        }
        let mut json = Vec::with_capacity(object.size());
        object.write(&mut json);
        self.set_json(
            key,
            str::from_utf8(&json).expect("it was written from text"),
        );
    }

    fn append(&mut self, text: &str) -> Range<usize> {
        self.text.push_str(text);
        self.text.len() - text.len()..self.text.len()
    }

    /// The object with one more field.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.set(key, value);
        self
    }

    /// Takes a field out, and says whether it was there.
    pub fn remove(&mut self, key: &str) -> bool {
        let index = self.position(key);
        index.map(|index| self.fields.remove(index)).is_some()
    }

    /// Keeps only the fields whose key passes.
    pub fn retain(&mut self, keeps: impl Fn(&str) -> bool) {
        self.fields
            .retain(|field| keeps(&self.text[field.key.clone()]));
    }

    /// About how long its text is.
    pub fn size(&self) -> usize {
        let sizes = self
            .fields
            .iter()
            .map(|it| it.key.len() + it.json.len() + r#""":,"#.len());
        sizes.sum::<usize>() + "{}".len()
    }

    /// Appends it, on one line.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(b'{');
        for (index, (key, json)) in self.fields().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            serde_json::to_writer(&mut *out, key).expect("text is plain JSON");
            out.push(b':');
            write_on_one_line(json, out);
        }
        out.push(b'}');
    }

    /// It as a value. One that nests too deeply gives `null`.
    pub fn to_value(&self) -> Value {
        self.to_string().parse().unwrap_or_default()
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
        let mut json = Vec::with_capacity(self.size());
        self.write(&mut json);
        f.write_str(str::from_utf8(&json).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// They are compared as text.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.fields().eq(other.fields())
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.fields.len()))?;
        for (key, json) in self.fields() {
            let value: &RawValue = serde_json::from_str(json).map_err(S::Error::custom)?;
            map.serialize_entry(key, value)?;
        }
        map.end()
    }
}
