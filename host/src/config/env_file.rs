//! A `.env` file. Nothing in it is expanded, as in the hosts that read one.

use std::collections::BTreeMap;

use super::document::BYTE_ORDER_MARK;

/// Its variables, or the number of the first line that is none.
pub(super) fn parse(text: &str) -> Result<BTreeMap<String, String>, usize> {
    let text = text
        .trim_start_matches(BYTE_ORDER_MARK)
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let mut variables = BTreeMap::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (line, mut after) = rest.split_once('\n').unwrap_or((rest, ""));
        if !line.starts_with('#') {
            let number = || text[..text.len() - rest.len()].matches('\n').count() + 1;
            let (name, _) = line.split_once('=').ok_or_else(number)?;
            let (value, tail) = value(&rest[name.len() + 1..]).ok_or_else(number)?;
            let name = name.strip_prefix("export ").unwrap_or(name);
            variables.insert(name.trim().into(), value);
            after = tail;
        }
        rest = after.trim_start();
    }
    Ok(variables)
}

/// The value that the text starts with, and the lines after it. One in quotes may span lines.
fn value(text: &str) -> Option<(String, &str)> {
    let trimmed = text.trim_start_matches([' ', '\t']);
    let Some(quote) = trimmed.chars().next().filter(|it| "\"'`".contains(*it)) else {
        let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
        let (value, _comment) = line.split_once(" #").unwrap_or((line, ""));
        return Some((value.trim().into(), rest));
    };
    let inside = &trimmed[1..];
    let mut quotes = inside.match_indices(quote).map(|(index, _)| index);
    let end = quotes.find(|index| quote != '"' || !inside[..*index].ends_with('\\'))?;
    let (_comment, rest) = inside[end..].split_once('\n').unwrap_or_default();
    let value = match quote {
        '"' => inside[..end].replace("\\n", "\n").replace("\\\"", "\""),
        _ => inside[..end].into(),
    };
    Some((value, rest))
}
