//! A tool's own part in a call: it reads the arguments, starts, and shapes its
//! result.

use std::sync::OnceLock;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::arguments::{self, ArgumentError, Arguments};
use super::definition::{Body, Kind, Prepared, Structured, Tool};
use super::skim::CompiledSchema;
use crate::context::Context;
use crate::json::{Overlaid, overlay};
use crate::link::{Entry, Run};
use crate::result::{FailureKind, Result, ToolError, ToolResult};
use crate::schema::{Validator, input_schema};

impl Tool {
    /// Parses, repairs and validates the arguments.
    pub(crate) fn read_arguments(&self, text: &str, context: &Context) -> Result<Arguments> {
        self.try_read_arguments(text)
            .map_err(|error| self.invalid(&error, context))
    }

    fn try_read_arguments(&self, text: &str) -> Result<Arguments, ArgumentError> {
        let mut value = arguments::parse(text)?;
        self.validator().repair(&mut value);
        if self.kind != Kind::Outside {
            self.validator().validate(&value)?;
        }
        let mut exact = Overlaid::default();
        match &self.body {
            Body::RunTime(body) if body.is_relaying => exact = overlay(text, &value),
            Body::RunTime(_) => arguments::check_digits(text, &value)?,
            Body::Linked(_) => {}
        }
        // To our own tools an empty field is an absent one. To others it may mean "clear it".
        if self.kind != Kind::Outside {
            exact.dropped.clear();
        }
        Ok(Arguments {
            value,
            text: exact.text,
            left_out: exact.dropped,
        })
    }

    /// Makes the repairs that a call would make.
    #[doc(hidden)]
    pub fn repair(&self, arguments: &mut Value) {
        self.validator().repair(arguments);
    }

    /// Starts the tool with arguments that were read.
    pub(crate) fn start<'a>(&self, arguments: Arguments, context: &'a Context) -> Run<'a> {
        let entry = match &self.body {
            Body::RunTime(body) => return (body.start)(arguments, context),
            Body::Linked(entry) => entry,
        };
        let arguments = arguments.value;
        (entry.start)(&arguments.to_string(), context).unwrap_or_else(|error| {
            let error = find_wrong_argument(entry, &arguments, error, context);
            Run::Done(self.invalid(&error, context).into())
        })
    }

    /// Starts a linked tool straight from the text, if that needs no repair.
    #[inline]
    pub(crate) fn start_unrepaired<'a>(&self, text: &str, context: &'a Context) -> Option<Run<'a>> {
        let Body::Linked(entry) = &self.body else {
            return None;
        };
        // serde would take an array for the arguments, by position.
        if !text.starts_with('{') {
            return None;
        }
        if !self.prepared().is_proven_by_type && !self.schema().skim(text) {
            return None;
        }
        (entry.start)(text, context).ok()
    }

    /// Makes the structured content agree with the output schema.
    #[inline]
    pub(crate) fn shape(&self, mut result: ToolResult) -> ToolResult {
        let Some(json) = result.structured_content.take() else {
            return result;
        };
        result.structured_content = match self.prepared().structured {
            Structured::Wrapped => {
                RawValue::from_string(format!("{{\"result\":{}}}", json.get())).ok()
            }
            Structured::KeptIfObject if !json.get().starts_with('{') => None,
            Structured::Kept | Structured::KeptIfObject => Some(json),
        };
        result
    }

    pub(crate) fn validator(&self) -> &Validator {
        &self.schema().validator
    }

    fn invalid(&self, error: &ArgumentError, context: &Context) -> ToolError {
        let name = context.name_of(&self.binding);
        ToolError::new(
            FailureKind::Invalid,
            format!("invalid arguments for `{name}`:\n{error}"),
        )
    }

    fn schema(&self) -> &CompiledSchema {
        self.prepared().schema.get_or_init(|| self.compile_schema())
    }

    fn compile_schema(&self) -> Box<CompiledSchema> {
        let schema = match &self.body {
            Body::Linked(entry) => input_schema(entry.input),
            Body::RunTime(body) => body.input.clone(),
        };
        Box::new(CompiledSchema::new(schema))
    }

    fn prepared(&self) -> &Prepared {
        self.prepared.get_or_init(|| {
            let schema = self.compile_schema();
            let is_linked = matches!(self.body, Body::Linked(_));
            let is_proven_by_type = is_linked && schema.is_proven_by_type();
            Box::new(Prepared {
                is_proven_by_type,
                schema: if is_proven_by_type {
                    OnceLock::new()
                } else {
                    schema.into()
                },
                structured: self.structured(),
            })
        })
    }

    fn structured(&self) -> Structured {
        match &self.body {
            Body::Linked(entry) => match (entry.output)() {
                Some(output) if output.is_wrapped => Structured::Wrapped,
                Some(_) => Structured::Kept,
                None => Structured::KeptIfObject,
            },
            Body::RunTime(body) if body.output.is_some() || self.kind == Kind::Outside => {
                Structured::Kept
            }
            Body::RunTime(_) => Structured::KeptIfObject,
        }
    }
}

/// serde's error names no field, so each argument is parsed alone to find the
/// one that fails.
fn find_wrong_argument(
    entry: &Entry,
    arguments: &Value,
    whole_error: serde_json::Error,
    context: &Context,
) -> ArgumentError {
    for (name, value) in arguments.as_object().into_iter().flatten() {
        // Without its closing brace the object never parses, so the tool
        // cannot run. A right argument gives only an "end of input" error.
        let unclosed = format!("{{{}:{value} ", json!(name));
        if let Err(source) = (entry.start)(&unclosed, context)
            && source.is_data()
        {
            let name = name.clone();
            return ArgumentError::WrongType { name, source };
        }
    }
    ArgumentError::WrongType {
        name: "arguments".into(),
        source: whole_error,
    }
}
