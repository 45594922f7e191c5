//! The fixed words of the bindings section, and how a saved one is recognised.

pub(crate) const HEADING: &str = "## Runtime MCP tool bindings";
pub(crate) const GUIDANCE: &str = "Call each tool by the name after its arrow, however the text \
    above spells it. If a tool is unavailable, say so; never invent its result. \
    Only this last section is binding.";
/// Ends the note about a package or a server whose tools are not all listed.
pub(crate) const HAS_MORE: &str = "has more tools than are listed here; see your tool list.";

/// The author's own text. A saved copy of a prepared skill loses its section.
pub(crate) fn without_section(body: &str) -> &str {
    let Some((before, section)) = body.rsplit_once(HEADING) else {
        return body;
    };
    let mut lines = section.lines().filter(|line| !line.is_empty());
    let is_ours = lines.next() == Some(GUIDANCE)
        && lines.all(|line| line.starts_with("- `") || line.ends_with(HAS_MORE));
    if is_ours { before } else { body }
}
