//! The resources that the suite reads.

use serde_json::json;
use toolbind::server::Resource;

use crate::content::{DESCRIPTION, PNG};

pub(crate) fn all() -> [Resource; 4] {
    [
        text("test://static-text", "Some text."),
        text("test://watched-resource", "Watched."),
        binary("test://static-binary"),
        template("test://template/{id}/data"),
    ]
}

fn text(uri: &str, text: &'static str) -> Resource {
    Resource::new(uri, DESCRIPTION, "text/plain", move |_, _| {
        std::future::ready(Ok(text.into()))
    })
}

fn binary(uri: &str) -> Resource {
    Resource::new(uri, DESCRIPTION, "image/png", async |_, _| Ok(PNG.into()))
}

/// Gives the values of its variables.
fn template(uri: &str) -> Resource {
    Resource::new(uri, DESCRIPTION, "application/json", async |values, _| {
        Ok(json!(values).to_string().into())
    })
}
