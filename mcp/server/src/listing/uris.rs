//! The form in which a URI names its server. It is used only for one that two
//! servers have.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use toolbind_registry::json::replace_texts;
use toolbind_registry::{Catalog, Tool};

const PREFIX: &str = "toolbind://";
/// Hosts show an app only if its URI has this scheme, so it keeps that.
const UI_SCHEME: &str = "ui://";
const UI_PREFIX: &str = "ui://toolbind/";
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub(crate) fn qualified(server: &str, uri: &str) -> String {
    let server = utf8_percent_encode(server, ENCODED);
    match uri.strip_prefix(UI_SCHEME) {
        Some(rest) => format!("{UI_PREFIX}{server}/{rest}"),
        None => format!("{PREFIX}{server}/{uri}"),
    }
}

/// The server, and the URI as that server knows it.
pub(crate) fn unqualified(uri: &str) -> Option<(String, String)> {
    let (scheme, rest) = match uri.strip_prefix(UI_PREFIX) {
        Some(rest) => (UI_SCHEME, rest),
        None => ("", uri.strip_prefix(PREFIX)?),
    };
    let (server, rest) = rest.split_once('/')?;
    let server = percent_decode_str(server).decode_utf8().ok()?;
    Some((server.into(), format!("{scheme}{rest}")))
}

/// The apps that outside tools name in their `_meta`, each with its servers.
/// A server need not list them as resources.
#[derive(Default)]
pub(crate) struct Apps(BTreeMap<String, BTreeSet<String>>);

impl Apps {
    pub(super) fn of(catalog: &Catalog) -> Self {
        let mut apps = Self::default();
        for tool in catalog.unsorted_tools() {
            replace_texts(meta_of(tool), |_, text| {
                if text.starts_with(UI_SCHEME) {
                    let servers = apps.0.entry(text.into()).or_default();
                    servers.insert(tool.binding().server.clone());
                }
                None
            });
        }
        apps
    }

    pub(crate) fn servers_of(&self, uri: &str) -> impl Iterator<Item = &str> {
        self.0.get(uri).into_iter().flatten().map(String::as_str)
    }

    /// The tool's `_meta`, if it names an app that another server has too.
    pub(super) fn qualified_meta(&self, tool: &Tool) -> Option<String> {
        let meta = meta_of(tool);
        let changed = replace_texts(meta, |_, text| {
            self.servers_of(text).nth(1)?;
            Some(qualified(&tool.binding().server, text))
        });
        (changed != meta).then(|| changed.into())
    }
}

fn meta_of(tool: &Tool) -> &str {
    let definition = tool.outside_definition();
    definition
        .and_then(|it| it.get("_meta"))
        .unwrap_or_default()
}
