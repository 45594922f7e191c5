//! Which Rust types a tool may take and return, and how a returned value becomes a result.

use std::any::{Any, TypeId};
use std::borrow::Cow;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::schema::derive::{OutputSchema, output_schema};
use crate::{Content, ToolError, ToolResult};

/// All the arguments of a tool, as one JSON object. `#[toolbind::data]` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's input",
    note = "the input is a struct with named fields and `#[toolbind::data]` on it"
)]
pub trait ToolInput: DeserializeOwned + JsonSchema + Send + 'static {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's argument",
    label = "a model cannot write this type as JSON",
    note = "use text, a number, `bool`, `Vec`, `Option`, a map, or your own type with `#[toolbind::data]` on it",
    note = "for shared state write `State<T>`; for the caller, progress or cancellation write `&Context`"
)]
#[doc(hidden)]
pub trait Argument {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> Argument for T {}

#[doc(hidden)]
pub const fn assert_argument<T: Argument>() {}

/// What a tool may return: text, [`Content`], several blocks, a [`ToolResult`], nothing,
/// or any value that is `Serialize` and `JsonSchema`, which becomes structured content.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's result",
    label = "this type cannot be sent to a model",
    note = "return text, `Content`, `Vec<Content>`, a type with `#[toolbind::data]` on it, or a `Result` of one of them"
)]
pub trait ToolOutput: 'static {
    #[doc(hidden)]
    fn into_result(self) -> ToolResult;
    #[doc(hidden)]
    fn schema() -> Option<OutputSchema>;
}

// One blanket impl, because coherence forbids a second one for `String` or `Vec<Content>`.
// The type tests are resolved at compile time.
#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema + 'static> ToolOutput for T {
    fn into_result(self) -> ToolResult {
        fn take<U: 'static>(slot: &mut dyn Any) -> Option<U> {
            slot.downcast_mut::<Option<U>>()?.take()
        }
        let slot = &mut Some(self);
        if let Some(text) = take::<String>(slot) {
            ToolResult::new([Content::text(text)])
        } else if let Some(block) = take::<Content>(slot) {
            ToolResult::new([block])
        } else if let Some(blocks) = take::<Vec<Content>>(slot) {
            ToolResult::new(blocks)
        } else if let Some(result) = take::<ToolResult>(slot) {
            result
        } else if take::<()>(slot).is_some() {
            ToolResult::new([Content::text("done")])
        } else {
            from_json(serde_json::value::to_raw_value(slot))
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
            None
        } else {
            output_schema::<T>()
        }
    }
}

fn from_json(json: serde_json::Result<Box<serde_json::value::RawValue>>) -> ToolResult {
    match json {
        Err(error) => ToolResult::error(format!(
            "the tool's result cannot be written as JSON: {error}"
        )),
        Ok(json) => {
            let text = json.get();
            let unquoted = text
                .starts_with('"')
                .then(|| serde_json::from_str(text).ok())
                .flatten();
            let content = Content::text(unquoted.unwrap_or_else(|| text.to_owned()));
            ToolResult {
                structured_content: Some(json),
                ..ToolResult::new([content])
            }
        }
    }
}

macro_rules! any_object {
    ($($name:ident),*) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                schemars::json_schema!({"type": "object"})
            }
        }
    )*};
}
any_object!(Content, ToolResult);

/// Tells `Result` from other return types, through any alias: inherent methods
/// shadow those of [`Infallible`].
pub struct Returns<R>(PhantomData<R>);

#[doc(hidden)]
impl<R> Returns<R> {
    pub const NEW: Self = Self(PhantomData);
}

#[doc(hidden)]
impl<T, E> Returns<Result<T, E>> {
    pub fn finish(self, outcome: Result<T, E>) -> ToolResult
    where
        T: ToolOutput,
        E: Into<ToolError>,
    {
        ToolResult::from_outcome(outcome)
    }

    pub fn schema(self) -> Option<OutputSchema>
    where
        T: ToolOutput,
    {
        T::schema()
    }
}

#[doc(hidden)]
pub trait Infallible<T>: Sized {
    fn finish(self, value: T) -> ToolResult
    where
        T: ToolOutput,
    {
        value.into_result()
    }

    fn schema(self) -> Option<OutputSchema>
    where
        T: ToolOutput,
    {
        T::schema()
    }
}

impl<T> Infallible<T> for Returns<T> {}
