//! What `#[tool]` needs to know of a function's parameter and return types.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Deserializer, Visitor};

use crate::result::{ToolError, ToolOutput, ToolResult, from_outcome};
use crate::schema::OutputSchema;

/// All the arguments of a tool, as one JSON object. `#[toolbind::data]`
/// implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's input",
    note = "the input is a struct with named fields and `#[toolbind::data]` on it"
)]
pub trait ToolInput: DeserializeOwned + JsonSchema + Send + 'static {}

/// A type that a model can write. The trait exists for its error message.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's argument",
    label = "a model cannot write this type as JSON",
    note = "use text, a number, `bool`, `Vec`, `Option`, a map, \
            or your own type with `#[toolbind::data]` on it",
    note = "for shared state write `State<T>`; \
            for the caller, progress or cancellation write `&Context`"
)]
pub trait Argument {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> Argument for T {}

/// Fails the build unless `T` can be an argument.
pub const fn assert_argument<T: Argument>() {}

/// Parses a tool's arguments, which must be an object.
///
/// serde also reads a struct from an array, and would put the code for that
/// into each tool.
pub fn parse_object<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    let mut parser = serde_json::Deserializer::from_str(json);
    let arguments = T::deserialize(ObjectOnly(&mut parser))?;
    parser.end()?;
    Ok(arguments)
}

struct ObjectOnly<D>(D);

impl<'de, D: Deserializer<'de>> Deserializer<'de> for ObjectOnly<D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_map(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf
        option unit unit_struct newtype_struct seq tuple tuple_struct map struct
        enum identifier ignored_any
    }
}

/// Tells a `Result` from other return types, even behind a type alias.
///
/// Only `Returns<Result<T, E>>` has inherent methods. For any other type, the
/// compiler falls back to those of [`Infallible`].
#[derive(Debug)]
pub struct Returns<R>(PhantomData<R>);

impl<R> Returns<R> {
    /// The value to call the methods on.
    pub const NEW: Self = Self(PhantomData);
}

impl<T, E> Returns<Result<T, E>> {
    /// Turns what the tool returned into its result.
    pub fn finish(self, outcome: Result<T, E>) -> ToolResult
    where
        T: ToolOutput,
        E: Into<ToolError>,
    {
        from_outcome(outcome)
    }

    /// The schema of the tool's structured content.
    pub fn schema(self) -> Option<OutputSchema>
    where
        T: ToolOutput,
    {
        T::schema()
    }
}

/// The methods of [`Returns`] for a type that is not a `Result`.
pub trait Infallible<T>: Sized {
    /// Turns what the tool returned into its result.
    fn finish(self, value: T) -> ToolResult
    where
        T: ToolOutput,
    {
        value.into_result()
    }

    /// The schema of the tool's structured content.
    fn schema(self) -> Option<OutputSchema>
    where
        T: ToolOutput,
    {
        T::schema()
    }
}

impl<T> Infallible<T> for Returns<T> {}
