//! What each provider's file implements, and the neutral forms that it is given.

use serde_json::{Value, json};
use toolbind_registry::{Content, ToolResult};

use crate::schema::Dialect;

/// Stands in for a blank result, which providers refuse.
pub(crate) const NO_OUTPUT: &str = "(no output)";
/// The reasons after which a call is whole, of the providers and of those who
/// copy their APIs. Any other may have cut it short.
const PLAIN_STOPS: [&str; 14] = [
    "",
    "complete",
    "completed",
    "end_turn",
    "eos",
    "eos_token",
    "finish_reason_unspecified",
    "function_call",
    "pause_turn",
    "stop",
    "stop_sequence",
    "tool_call",
    "tool_calls",
    "tool_use",
];
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// One provider's API.
pub(crate) trait Provider {
    fn dialect(&self) -> &'static Dialect;

    /// `None` if it has no strict mode for single tools.
    fn strict_dialect(&self) -> Option<&'static Dialect>;

    /// How many tools one request may have, if it says.
    fn max_tools(&self) -> Option<usize> {
        None
    }

    fn definition(&self, tool: Definition) -> Value;

    /// The value of the request's field for tools.
    fn tools_field(&self, definitions: &[Value]) -> Value {
        definitions.into()
    }

    /// The model's turn in a response.
    fn turn(&self, response: &Value) -> Vec<Value>;

    fn calls(&self, response: &Value) -> Vec<ToolCall>;

    /// Why the model stopped, in the provider's word.
    fn stop_reason<'a>(&self, response: &'a Value) -> Option<&'a str>;

    /// The messages that carry these answers. There is at least one answer.
    fn messages(&self, answers: &[Answer]) -> Vec<Value>;
}

/// A tool whose schema is in the provider's dialect already.
pub(crate) struct Definition<'a> {
    pub(crate) name: &'a str,
    pub(crate) description: &'a str,
    pub(crate) schema: Value,
    pub(crate) is_strict: bool,
}

impl Definition<'_> {
    /// The fields that all providers have. They differ in the schema's key.
    pub(super) fn into_json(self, schema_key: &str) -> Value {
        let mut tool = json!({"name": self.name});
        tool[schema_key] = self.schema;
        // Bedrock refuses an empty description.
        if !self.description.is_empty() {
            tool["description"] = self.description.into();
        }
        if self.is_strict {
            tool["strict"] = true.into();
        }
        tool
    }
}

/// A call that a model asks for. [`Format::calls`](crate::Format::calls) finds them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolCall {
    /// The provider's ID for the call. Gemini may give none.
    pub id: Option<String>,
    /// The tool's name, as the model wrote it.
    pub name: String,
    /// The arguments, as JSON text. Those of a call that was cut off are no
    /// JSON, so that no tool runs with them.
    pub arguments: String,
    /// Why the response ended before this call was sure to be whole, such as
    /// `max_tokens`. Such a call must not run.
    pub cut_off: Option<String>,
}

impl ToolCall {
    /// Reads a block that has a `name`, if it is a call for us to answer.
    pub(super) fn read(block: &Value, id: &Value, arguments_key: &str) -> Option<Self> {
        // Tools that the provider runs itself have other types.
        if !matches!(
            block["type"].as_str(),
            None | Some("tool_use" | "function_call")
        ) {
            return None;
        }
        let mut call = Self {
            id: id.as_str().map(Into::into),
            name: block["name"].as_str()?.into(),
            arguments: match &block[arguments_key] {
                Value::Null => "{}".into(),
                Value::String(text) => text.clone(),
                object => object.to_string(),
            },
            cut_off: None,
        };
        if block["status"] == "incomplete" {
            call.end_with("incomplete");
        }
        Some(call)
    }

    /// Takes in why the call, or its response, ended.
    pub(super) fn end_with(&mut self, reason: &str) {
        let is_plain = PLAIN_STOPS.iter().any(|it| it.eq_ignore_ascii_case(reason));
        if !is_plain && self.cut_off.is_none() {
            self.arguments.insert_str(0, "(cut off) ");
            self.cut_off = Some(reason.into());
        }
    }
}

/// A call's result, reduced to what providers take: one text, and images.
pub(crate) struct Answer<'a> {
    pub(super) call: &'a ToolCall,
    pub(super) text: String,
    pub(super) images: Vec<Image<'a>>,
    pub(super) is_error: bool,
}

pub(super) struct Image<'a> {
    pub(super) mime_type: &'a str,
    /// In Base64.
    pub(super) data: &'a str,
}

impl<'a> Answer<'a> {
    pub(super) fn new(call: &'a ToolCall, result: &'a ToolResult) -> Self {
        let mut images = Vec::new();
        let mut lines = Vec::new();
        for block in &result.content {
            if let Some(image) = Image::of(block) {
                images.push(image);
                lines.push(format!("[image {} follows]", images.len()));
            } else {
                lines.push(block.to_text());
            }
        }
        let mut text = if lines.is_empty() {
            result.text()
        } else {
            lines.join("\n")
        };
        if text.trim().is_empty() {
            text = NO_OUTPUT.into();
        }
        Self {
            call,
            text,
            images,
            is_error: result.is_error,
        }
    }

    /// The text, for a model that may not see any flag for errors.
    pub(super) fn text_with_error_prefix(&self) -> String {
        if self.is_error {
            format!("Error: {}", self.text)
        } else {
            self.text.clone()
        }
    }
}

impl<'a> Image<'a> {
    fn of(block: &'a Content) -> Option<Self> {
        let (mime_type, data) = block.as_image()?;
        IMAGE_TYPES
            .contains(&mime_type)
            .then_some(Self { mime_type, data })
    }

    pub(super) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.mime_type, self.data)
    }
}
