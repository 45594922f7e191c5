//! What the tools, prompts and resources have in common.

use toolbind::Content;

pub(crate) const DESCRIPTION: &str = "A fixture.";
pub(crate) const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

pub(crate) fn image() -> Content {
    Content::image(PNG, "image/png")
}

pub(crate) fn embedded(uri: &str) -> Content {
    Content::resource(uri, "text/plain", "Embedded.")
}
