//! The steps of one conversion.

use serde_json::Value;

use super::dialect::Dialect;
use super::shapes::kinds;
use super::walker::{ConvertError, Converted, Result, Walker};

/// Rewrites a tool's schema, or says why it does not fit the dialect.
pub(crate) fn convert(root: &Value, dialect: &Dialect) -> Result<Converted> {
    if !root.is_object() {
        return Err(ConvertError::NotASchema);
    }
    let mut walker = Walker::new(root, dialect);
    let mut schema = walker.resolve(root, 0)?;
    if !kinds(&schema).contains(&"object") {
        return Err(ConvertError::WrongRootType(
            schema.remove("type").unwrap_or_default(),
        ));
    }
    schema.insert("type".into(), "object".into());
    walker.flatten_root(&mut schema)?;
    let schema = walker.rewrite(schema, 0)?;

    let mut converted = walker.out;
    converted.schema = schema;
    converted.cost.tools = 1;
    if let Some(strict) = &dialect.strict
        && let Some(limit) = converted.cost.exceeded(strict.per_tool)
    {
        return Err(ConvertError::OverToolLimit(limit));
    }
    Ok(converted)
}
