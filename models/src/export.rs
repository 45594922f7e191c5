//! Tool definitions for one request, and the way back from them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use toolbind_registry::json::overlay;
use toolbind_registry::{Code, Diagnostic, Tool};

use crate::providers::{Definition, Format};
use crate::schema::{ConvertError, Converted, Cost, Dialect, convert};

/// From each exported key to the original.
type Renames = BTreeMap<String, String>;

/// Whether an [`Export`] uses the provider's strict mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strictness {
    /// No tool does.
    #[default]
    Plain,
    /// Each tool that fits it does.
    Strict,
}

/// `true` is [`Strictness::Strict`].
impl From<bool> for Strictness {
    fn from(is_strict: bool) -> Self {
        if is_strict { Self::Strict } else { Self::Plain }
    }
}

/// Tool definitions in a provider's format. The same tools always give the same bytes.
///
/// ```
/// use toolbind::models::{Export, Format, Strictness};
///
/// let registry = toolbind::Registry::new(toolbind::link![wordcount])?;
/// let tool = registry.resolve("word_count")?;
/// let export = Export::new([&*tool], Format::OpenAi, Strictness::Strict);
/// assert_eq!(export.definitions[0]["function"]["strict"], true);
/// # Ok::<(), toolbind::Diagnostic>(())
/// ```
#[derive(Clone, Debug)]
pub struct Export {
    /// One definition for each tool that could be exported.
    pub definitions: Vec<Value>,
    /// What was left out, loosened or over a limit.
    pub diagnostics: Vec<Diagnostic>,
    /// By callable name.
    renames: BTreeMap<String, Renames>,
    /// The callable names of the tools whose optional fields became nullable.
    with_added_nulls: BTreeSet<String>,
}

impl Export {
    /// Exports tools.
    pub fn new<'a>(
        tools: impl IntoIterator<Item = &'a Tool>,
        format: Format,
        strictness: impl Into<Strictness>,
    ) -> Self {
        let mut export = Self {
            definitions: Vec::new(),
            diagnostics: Vec::new(),
            renames: BTreeMap::new(),
            with_added_nulls: BTreeSet::new(),
        };
        let mut strict_mode = None;
        if strictness.into() == Strictness::Strict {
            strict_mode = format.provider().strict_dialect().map(StrictMode::new);
            if strict_mode.is_none() {
                export.warn(
                    Code::NotStrict,
                    format!("{format} has no strict mode for single tools"),
                );
            }
        }
        for tool in tools {
            export.add(tool, format, strict_mode.as_mut());
        }
        let count = export.definitions.len();
        if let Some(limit) = format.max_tools()
            && count > limit
        {
            let message = format!(
                "{format} takes at most {limit} tools, and there are {count}; use a tool budget"
            );
            export.warn(Code::TooManyTools, message);
        }
        export
    }

    fn add(&mut self, tool: &Tool, format: Format, strict_mode: Option<&mut StrictMode>) {
        let name = &tool.binding().callable_name;
        let schema = tool.input_schema();
        if let Some(strict_mode) = strict_mode {
            match strict_mode.convert(&schema) {
                Ok(converted) => {
                    if strict_mode.adds_nulls() {
                        self.with_added_nulls.insert(name.clone());
                    }
                    return self.define(tool, format, converted, Strictness::Strict);
                }
                Err(why) => self.warn(Code::NotStrict, format!("`{name}` is not strict: {why}")),
            }
        }
        match convert(&schema, format.provider().dialect()) {
            Ok(converted) => self.define(tool, format, converted, Strictness::Plain),
            Err(why) => {
                let message = format!("`{name}` was left out: {why}");
                self.diagnostics
                    .push(Diagnostic::error(Code::BadSchema, message));
            }
        }
    }

    fn define(
        &mut self,
        tool: &Tool,
        format: Format,
        converted: Converted,
        strictness: Strictness,
    ) {
        let name = &tool.binding().callable_name;
        for change in converted.changes {
            self.warn(Code::SchemaChanged, format!("in `{name}`, {change}"));
        }
        if !converted.renamed.is_empty() {
            self.renames.insert(name.clone(), converted.renamed);
        }
        let mut definition = format.provider().definition(Definition {
            name,
            description: tool.description(),
            schema: converted.schema,
            is_strict: strictness == Strictness::Strict,
        });
        definition.sort_all_objects();
        self.definitions.push(definition);
    }

    fn warn(&mut self, code: Code, message: String) {
        self.diagnostics.push(Diagnostic::warning(code, message));
    }

    /// A rough count of the tokens that the definitions add to each request:
    /// four bytes to a token.
    pub fn estimated_tokens(&self) -> usize {
        let bytes: usize = self
            .definitions
            .iter()
            .map(|definition| definition.to_string().len())
            .sum();
        bytes.div_ceil(4)
    }

    /// Gives renamed keys their names back, and drops the nulls that strict
    /// mode made the model write.
    pub fn restore<'a>(&self, tool: &Tool, arguments: &'a str) -> Cow<'a, str> {
        let name = &tool.binding().callable_name;
        let renames = self.renames.get(name);
        // The call would drop them too, but for an outside tool it would say so.
        let drops_nulls =
            self.with_added_nulls.contains(name) && tool.outside_definition().is_some();
        if renames.is_none() && !drops_nulls {
            return arguments.into();
        }
        let Ok(mut value) = serde_json::from_str(arguments) else {
            return arguments.into();
        };
        if let Some(renames) = renames {
            restore_keys(&mut value, renames);
        }
        if drops_nulls {
            tool.repair(&mut value);
        }
        overlay(arguments, &value).text.into()
    }
}

fn restore_keys(value: &mut Value, renames: &Renames) {
    match value {
        Value::Array(items) => {
            for item in items {
                restore_keys(item, renames);
            }
        }
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                restore_keys(&mut field, renames);
                fields.insert(renames.get(&key).cloned().unwrap_or(key), field);
            }
        }
        _ => {}
    }
}

/// A strict dialect, and how much of its limits for one request is used.
struct StrictMode {
    dialect: &'static Dialect,
    spent: Cost,
}

impl StrictMode {
    fn new(dialect: &'static Dialect) -> Self {
        Self {
            dialect,
            spent: Cost::default(),
        }
    }

    fn adds_nulls(&self) -> bool {
        let strict = self.dialect.strict.as_ref();
        strict.is_some_and(|strict| strict.requires_all)
    }

    /// Converts a schema, if the request still has room for it.
    fn convert(&mut self, schema: &Value) -> Result<Converted, ConvertError> {
        let converted = convert(schema, self.dialect)?;
        let mut total = self.spent;
        total += converted.cost;
        if let Some(strict) = &self.dialect.strict
            && let Some(limit) = total.exceeded(strict.per_request)
        {
            return Err(ConvertError::OverRequestLimit(limit));
        }
        self.spent = total;
        Ok(converted)
    }
}
