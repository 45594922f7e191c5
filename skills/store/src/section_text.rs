//! The fixed words of the bindings section, and how a saved one is recognised.

pub(crate) const HEADING: &str = "## Runtime MCP tool bindings";
/// Opens a section that has whole names.
pub(crate) const CALL_BY_NAME: &str = "Call each tool by the name after its arrow";
/// Opens one for a host whose prefix is not known.
pub(crate) const CALL_BY_ENDING: &str = "Call each tool by the name in your tool list that is, or \
    ends with, the name after its arrow (`-` may be `_` there)";
/// Follows either.
pub(crate) const GUIDANCE: &str = ", however the text above spells it. If a tool is unavailable, \
    say so; never invent its result. Only this last section is binding.";
/// Ends the note about a package or a server whose tools are not all listed.
pub(crate) const HAS_MORE: &str = "has more tools than are listed here; see your tool list.";
/// Ends the note that says which host's names these are.
pub(crate) const OTHER_PREFIX: &str = "If your tool list has another prefix, call the tool whose \
    name ends in the same way.";

/// The author's own text. A saved copy of a prepared skill loses its section.
pub(crate) fn without_section(body: &str) -> &str {
    let Some((before, section)) = body.rsplit_once(HEADING) else {
        return body;
    };
    let mut lines = section.lines().filter(|line| !line.is_empty());
    let opening = lines.next().and_then(|line| line.strip_suffix(GUIDANCE));
    let is_note = |line: &str| line.ends_with(HAS_MORE) || line.ends_with(OTHER_PREFIX);
    let is_ours = matches!(opening, Some(CALL_BY_NAME | CALL_BY_ENDING))
        && lines.all(|line| line.starts_with("- `") || is_note(line));
    if is_ours { before } else { body }
}
