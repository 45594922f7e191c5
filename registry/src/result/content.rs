//! One block of a tool's result.

use std::sync::OnceLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::json::{Object, to_raw};

/// An MCP content block: text, an image, audio, a resource or a link to one.
///
/// ```
/// use toolbind::Content;
///
/// let link = Content::link("file:///notes.md", "Notes");
/// assert_eq!(link.kind(), "resource_link");
/// assert_eq!(link.to_text(), "[resource_link: Notes, file:///notes.md]");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Content(Block);

#[derive(Clone, Debug, PartialEq)]
enum Block {
    Text(String),
    /// Kept as JSON, so that unknown fields and kinds pass through whole.
    Other(Box<Written>),
}

#[derive(Clone, Debug)]
struct Written {
    json: Box<RawValue>,
    /// Its strings and those of its `resource`, read on first use.
    texts: OnceLock<Value>,
}

impl PartialEq for Written {
    fn eq(&self, other: &Self) -> bool {
        let value = |block: &Self| block.json.get().parse::<Value>().ok();
        self.json.get() == other.json.get()
            || value(self).is_some_and(|it| Some(it) == value(other))
    }
}

fn texts_of(object: &Object) -> Value {
    let keys = object.fields().map(|(key, _)| key);
    keys.filter_map(|key| Some((key, object.text(key)?)))
        .collect()
}

impl Content {
    /// Text.
    pub fn text(text: impl Into<String>) -> Self {
        Self(Block::Text(text.into()))
    }

    /// An image, such as `Content::image(png, "image/png")`.
    pub fn image(bytes: impl AsRef<[u8]>, mime_type: &str) -> Self {
        let data = BASE64_STANDARD.encode(bytes);
        json!({"type": "image", "data": data, "mimeType": mime_type}).into()
    }

    /// A sound.
    pub fn audio(bytes: impl AsRef<[u8]>, mime_type: &str) -> Self {
        let data = BASE64_STANDARD.encode(bytes);
        json!({"type": "audio", "data": data, "mimeType": mime_type}).into()
    }

    /// An embedded resource. UTF-8 travels as text, and anything else as Base64.
    pub fn resource(uri: &str, mime_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        let mut resource = json!({"uri": uri, "mimeType": mime_type});
        match str::from_utf8(bytes.as_ref()) {
            Ok(text) => resource["text"] = text.into(),
            Err(_) => resource["blob"] = BASE64_STANDARD.encode(bytes).into(),
        }
        json!({"type": "resource", "resource": resource}).into()
    }

    /// A link to a resource that the client may read.
    pub fn link(uri: &str, name: &str) -> Self {
        json!({"type": "resource_link", "uri": uri, "name": name}).into()
    }

    /// A block that an outside server wrote, unless it has no type.
    pub(super) fn as_written(json: &str) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Plain {
            r#type: String,
            text: String,
        }

        if let Ok(plain) = serde_json::from_str::<Plain>(json)
            && plain.r#type == "text"
        {
            return Some(Self::text(plain.text));
        }
        Object::of_json(json)?.text("type")?;
        Some(Self::other(serde_json::from_str(json).ok()?))
    }

    fn other(json: Box<RawValue>) -> Self {
        let texts = OnceLock::new();
        Self(Block::Other(Box::new(Written { json, texts })))
    }

    /// The block's MCP `type`.
    pub fn kind(&self) -> &str {
        match &self.0 {
            Block::Text(_) => "text",
            Block::Other(_) => self.field("/type").unwrap_or_default(),
        }
    }

    #[doc(hidden)]
    pub fn is_plain_text(&self) -> bool {
        self.plain_text().is_some()
    }

    /// The text of a block that holds nothing else.
    pub(super) fn plain_text(&self) -> Option<&str> {
        match &self.0 {
            Block::Text(text) => Some(text),
            Block::Other(_) => None,
        }
    }

    /// The text of a text block or of an embedded text resource.
    pub fn as_text(&self) -> Option<&str> {
        match &self.0 {
            Block::Text(text) => Some(text),
            Block::Other(_) => self.field("/text").or_else(|| self.field("/resource/text")),
        }
    }

    /// An image's MIME type and Base64 data.
    pub fn as_image(&self) -> Option<(&str, &str)> {
        if self.kind() != "image" {
            return None;
        }
        Some((self.field("/mimeType")?, self.field("/data")?))
    }

    /// The block's text, or a line that stands for it where only text can go.
    pub fn to_text(&self) -> String {
        if let Some(text) = self.as_text() {
            return text.into();
        }
        let details = [
            "/name",
            "/uri",
            "/resource/uri",
            "/mimeType",
            "/resource/mimeType",
        ];
        let details: Vec<_> = details
            .into_iter()
            .filter_map(|path| self.field(path))
            .collect();
        let note = if self.kind() == "resource_link" {
            ""
        } else {
            "; cannot be shown as text"
        };
        format!("[{}: {}{note}]", self.kind(), details.join(", "))
    }

    fn field(&self, pointer: &str) -> Option<&str> {
        let Block::Other(block) = &self.0 else {
            return None;
        };
        let texts = block.texts.get_or_init(|| {
            let object = Object::of_json(block.json.get()).unwrap_or_default();
            let mut texts = texts_of(&object);
            texts["resource"] = texts_of(&object.object("resource"));
            texts
        });
        texts.pointer(pointer)?.as_str()
    }
}

/// Takes a block as MCP writes it.
impl From<Value> for Content {
    fn from(mut block: Value) -> Self {
        block.sort_all_objects();
        Self::other(to_raw(block))
    }
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Block::Other(block) => block.json.serialize(serializer),
            Block::Text(text) => {
                let mut block = serializer.serialize_struct("Content", 2)?;
                block.serialize_field("type", "text")?;
                block.serialize_field("text", text)?;
                block.end()
            }
        }
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(Self::from)
    }
}
