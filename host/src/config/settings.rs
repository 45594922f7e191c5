//! The keys of an entry that do not depend on the transport: limits and filters.

use std::time::Duration;

use serde_json::Value;
use toolbind_bridge::{Offer, Settings};

use super::entry_error::EntryError;
use super::fields::Fields;

pub(super) fn parse(fields: Fields) -> Result<Settings, EntryError> {
    let mut settings = Settings::default();
    let include_key = include_key(fields)?;
    fields.flag("disabled")?;
    fields.flag("enabled")?;

    if let Some(milliseconds) = fields.count("timeoutMs")? {
        settings.call_time = Duration::from_millis(milliseconds.into());
    }
    if let Some(milliseconds) = fields.count("connectTimeoutMs")? {
        settings.connect_time = Duration::from_millis(milliseconds.into());
    }
    if let Some(milliseconds) = fields.count("idleTimeoutMs")? {
        settings.idle_time = Some(Duration::from_millis(milliseconds.into()));
    }
    settings.locks_all_tools = fields.flag("lockAllTools")?.unwrap_or(false);
    settings.generation = fields.get("generation", "be `handshake` or `stateless`")?;
    settings.max_output_chars = fields.count("maxOutputChars")?.map(|count| count as usize);
    settings.trusts_annotations = fields.flag("trustAnnotations")?.unwrap_or(false);

    for key in [include_key, "includeTools", "enabled_tools"] {
        settings.includes.extend(tool_names(fields, key)?);
    }
    for key in [
        "tools.exclude",
        "excludeTools",
        "disabledTools",
        "disabled_tools",
    ] {
        let names = tool_names(fields, key)?;
        settings.exclude.extend(names.unwrap_or_default());
    }
    settings.pin = tool_names(fields, "tools.pin")?.unwrap_or_default();
    settings.offer = offer(fields, &settings)?;
    Ok(settings)
}

/// Whoever lists the tools to include has asked for nothing else.
fn offer(fields: Fields, settings: &Settings) -> Result<Offer, EntryError> {
    const EXPECTED: &str = "be a list of `instructions`, `prompts`, `resources` and `skills`";
    let names: Option<Vec<String>> = fields.get("offer", EXPECTED)?;
    if names.is_none() && settings.includes.is_empty() {
        return Ok(Offer::ALL);
    }
    let mut offer = Offer::default();
    for name in names.unwrap_or_default() {
        match name.as_str() {
            "instructions" => offer.instructions = true,
            "prompts" => offer.prompts = true,
            "resources" => offer.resources = true,
            "skills" => offer.skills = true,
            // They are offered in any case.
            "tools" => {}
            _ => return Err(EntryError::wrong("offer", EXPECTED)),
        }
    }
    Ok(offer)
}

/// Checks the shape of `tools`, and says which key lists the tools to offer.
fn include_key(fields: Fields) -> Result<&'static str, EntryError> {
    match &fields.0["tools"] {
        Value::Null => Ok("tools.include"),
        Value::Array(names) if names.iter().all(Value::is_string) => Ok("tools"),
        Value::Object(filters) => {
            let is_known = |key: &str| matches!(key, "include" | "exclude" | "pin");
            match filters.keys().find(|key| !is_known(key)) {
                Some(unknown) => Err(EntryError::UnknownFilter(unknown.clone())),
                None => Ok("tools.include"),
            }
        }
        _ => Err(EntryError::wrong(
            "tools",
            "be an object with `include`, `exclude` or `pin`",
        )),
    }
}

fn tool_names(fields: Fields, key: &'static str) -> Result<Option<Vec<String>>, EntryError> {
    fields.get(key, "be a list of tool names")
}
