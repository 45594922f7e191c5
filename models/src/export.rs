//! Tool definitions for one request, and the way back from them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;
use toolbind_registry::{Diagnostic, Tool};

use crate::Format;
use crate::convert::{Converted, convert};
use crate::dialect::{Cost, Dialect};

/// Tool definitions in a provider's format. The same tools always give the same bytes.
#[derive(Clone, Debug)]
pub struct Export {
    /// One definition for each tool that could be exported.
    pub definitions: Vec<Value>,
    /// What was left out, loosened or over a limit.
    pub diagnostics: Vec<Diagnostic>,
    /// By callable name, from exported keys to the original ones.
    renamed: BTreeMap<String, BTreeMap<String, String>>,
}

impl Export {
    /// Exports tools. With `strict`, each one that fits the provider's strict mode uses it.
    pub fn new<'a>(
        tools: impl IntoIterator<Item = &'a Tool>,
        format: Format,
        strict: bool,
    ) -> Self {
        let mut export = Self {
            definitions: Vec::new(),
            diagnostics: Vec::new(),
            renamed: BTreeMap::new(),
        };
        let (plain, strict_dialect) = format.dialects();
        if strict && strict_dialect.is_none() {
            export.warn(
                "not-strict",
                format!("{format} has no strict mode for single tools"),
            );
        }
        let mut spent = Cost::default();
        for tool in tools {
            let (name, schema) = (&tool.binding().callable_name, tool.input_schema());
            let mut fitted = None;
            if let Some(dialect) = strict_dialect.filter(|_| strict) {
                match convert_within(&schema, dialect, &mut spent) {
                    Ok(converted) => fitted = Some(converted),
                    Err(why) => export.warn("not-strict", format!("`{name}` is not strict: {why}")),
                }
            }
            let is_strict = fitted.is_some();
            match fitted.map_or_else(|| convert(&schema, plain), Ok) {
                Err(why) => export.diagnostics.push(Diagnostic::error(
                    "bad-schema",
                    format!("`{name}` was left out: {why}"),
                )),
                Ok(converted) => {
                    for change in converted.changes {
                        export.warn("schema-changed", format!("in `{name}`, {change}"));
                    }
                    if !converted.renamed.is_empty() {
                        export.renamed.insert(name.clone(), converted.renamed);
                    }
                    export.definitions.push(format.definition(
                        name,
                        tool.description(),
                        converted.schema,
                        is_strict,
                    ));
                }
            }
        }
        let count = export.definitions.len();
        if let Some(limit) = format.max_tools().filter(|limit| count > *limit) {
            export.warn(
                "too-many-tools",
                format!(
                    "{format} takes at most {limit} tools, and there are {count}; use a tool budget"
                ),
            );
        }
        export
    }

    fn warn(&mut self, code: &'static str, message: String) {
        self.diagnostics.push(Diagnostic::warning(code, message));
    }

    /// A rough count of the tokens that the definitions add to each request: four bytes to a token.
    pub fn estimated_tokens(&self) -> usize {
        self.definitions
            .iter()
            .map(|definition| definition.to_string().len())
            .sum::<usize>()
            .div_ceil(4)
    }

    /// Gives renamed keys their names back. The nulls that strict mode adds are dropped by the call itself.
    pub fn restore<'a>(&self, tool: &Tool, arguments: &'a str) -> Cow<'a, str> {
        fn rename(value: &mut Value, names: &BTreeMap<String, String>) {
            match value {
                Value::Array(items) => items.iter_mut().for_each(|item| rename(item, names)),
                Value::Object(fields) => {
                    fields.values_mut().for_each(|field| rename(field, names));
                    let restore = |(key, field)| (names.get(&key).cloned().unwrap_or(key), field);
                    *fields = std::mem::take(fields).into_iter().map(restore).collect();
                }
                _ => {}
            }
        }
        let names = self.renamed.get(&tool.binding().callable_name);
        let Some((names, mut value)) =
            names.and_then(|names| Some((names, serde_json::from_str(arguments).ok()?)))
        else {
            return arguments.into();
        };
        rename(&mut value, names);
        value.to_string().into()
    }
}

/// Converts a schema if the request still has room for it, and adds its cost to `spent`.
fn convert_within(
    schema: &Value,
    dialect: &Dialect,
    spent: &mut Cost,
) -> Result<Converted, String> {
    let converted = convert(schema, dialect)?;
    let total = spent.plus(converted.cost);
    if let Some(limit) = dialect
        .strict
        .as_ref()
        .and_then(|rules| total.over(rules.per_request))
    {
        return Err(format!("one request may have only {limit}"));
    }
    *spent = total;
    Ok(converted)
}
