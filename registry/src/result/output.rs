//! How the value that a tool returns becomes a result.

use std::any::{Any, TypeId};
use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::content::Content;
use super::error::ToolError;
use super::tool_result::ToolResult;
use crate::schema::{OutputSchema, output_schema};

/// What a tool may return: text, [`Content`], several blocks, a [`ToolResult`],
/// nothing, or any value that is `Serialize` and `JsonSchema`, which becomes
/// structured content.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's result",
    label = "this type cannot be sent to a model",
    note = "return text, `Content`, `Vec<Content>`, a type with `#[toolbind::data]` on it, \
            or a `Result` of one of them"
)]
pub trait ToolOutput: 'static {
    #[doc(hidden)]
    fn into_result(self) -> ToolResult;
    #[doc(hidden)]
    fn schema() -> Option<OutputSchema>;
}

// Rust allows no second impl for `String` or `Vec<Content>` beside a blanket
// one, so this one tests for those types. The compiler resolves the tests.
#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema + 'static> ToolOutput for T {
    fn into_result(self) -> ToolResult {
        let value = &mut Some(self);
        if let Some(text) = take_if_type::<String>(value) {
            ToolResult::new([Content::text(text)])
        } else if let Some(block) = take_if_type::<Content>(value) {
            ToolResult::new([block])
        } else if let Some(blocks) = take_if_type::<Vec<Content>>(value) {
            ToolResult::new(blocks)
        } else if let Some(result) = take_if_type::<ToolResult>(value) {
            result
        } else if take_if_type::<()>(value).is_some() {
            ToolResult::new([Content::text("done")])
        } else {
            structured(to_raw_value(value))
        }
    }

    fn schema() -> Option<OutputSchema> {
        let unstructured = [
            TypeId::of::<String>(),
            TypeId::of::<()>(),
            TypeId::of::<Content>(),
            TypeId::of::<Vec<Content>>(),
            TypeId::of::<ToolResult>(),
        ];
        if unstructured.contains(&TypeId::of::<T>()) {
            return None;
        }
        output_schema(T::json_schema)
    }
}

/// Takes the value out of an `Option`, if it is a `U`.
fn take_if_type<U: 'static>(option: &mut dyn Any) -> Option<U> {
    option.downcast_mut::<Option<U>>()?.take()
}

fn structured(json: serde_json::Result<Box<RawValue>>) -> ToolResult {
    let json = match json {
        Ok(json) => json,
        Err(error) => {
            let message = format!("the tool's result cannot be written as JSON: {error}");
            return ToolResult::error(message);
        }
    };
    // A model reads a string without its quotes.
    let text = if json.get().starts_with('"')
        && let Ok(unquoted) = serde_json::from_str::<String>(json.get())
    {
        unquoted
    } else {
        json.get().to_owned()
    };
    let mut result = ToolResult::new([Content::text(text)]);
    result.structured_content = Some(json);
    result
}

/// The result of a tool that returned a `Result`.
pub(crate) fn from_outcome(outcome: Result<impl ToolOutput, impl Into<ToolError>>) -> ToolResult {
    match outcome {
        Ok(output) => output.into_result(),
        Err(error) => ToolResult::from(error.into()),
    }
}

// These two impls only let the types through the blanket impl above.

impl JsonSchema for Content {
    fn schema_name() -> Cow<'static, str> {
        "Content".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object"})
    }
}

impl JsonSchema for ToolResult {
    fn schema_name() -> Cow<'static, str> {
        "ToolResult".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object"})
    }
}
