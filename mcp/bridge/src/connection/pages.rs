//! Reads a list of any kind, page by page and within limits.

use std::collections::HashSet;
use std::sync::Arc;

use memchr::memchr_iter;
use toolbind_registry::json::{Object, items};
use toolbind_wire::ErrorCode;

use super::link::Link;
use crate::transports::{Failure, MAX_MESSAGE_BYTES};

const MAX_PAGES: usize = 1000;
const MAX_ITEMS: usize = 20_000;
/// Once parsed, each object and each further value takes about this much.
const OBJECT_BYTES: usize = 640;
const VALUE_BYTES: usize = 32;
const MAX_PARSED_BYTES: usize = 4 * MAX_MESSAGE_BYTES;

/// The items of a list, as far as the limits go.
#[derive(Default)]
pub(super) struct Pages {
    pub(super) items: Vec<String>,
    /// Whether a limit has left some out.
    pub(super) is_cut: bool,
    /// The first page, without its items.
    pub(super) first: Object,
    text_bytes: usize,
    parsed_bytes: usize,
}

impl Pages {
    pub(super) const LIMITS: &str = "1000 pages, 20000 items or 64 MiB";

    /// Takes items until a limit is reached.
    fn add(&mut self, list: &str) {
        for item in items(list) {
            let count = |byte| memchr_iter(byte, item.as_bytes()).count();
            self.text_bytes += item.len();
            self.parsed_bytes += count(b'{') * OBJECT_BYTES + count(b',') * VALUE_BYTES;
            self.is_cut = self.items.len() == MAX_ITEMS
                || self.text_bytes > MAX_MESSAGE_BYTES
                || self.parsed_bytes > MAX_PARSED_BYTES;
            if self.is_cut {
                return;
            }
            self.items.push(item.into());
        }
    }
}

impl Link {
    /// Follows the cursors to the end, or until one repeats. A server that does
    /// not have the method has nothing.
    pub(super) async fn pages(
        self: &Arc<Self>,
        method: &'static str,
        key: &str,
    ) -> Result<Pages, Failure> {
        let mut pages = Pages::default();
        let mut cursors = HashSet::new();
        let mut params = Object::default();
        loop {
            let page = match self.request(method, params).await {
                Ok(page) => page,
                Err(failure) if lacks_method(&failure) => return Ok(pages),
                Err(failure) => return Err(failure),
            };
            // Go writes an empty list as `null`.
            let list = page
                .fields()
                .find(|(name, _)| *name == key)
                .map(|(_, json)| json);
            let Some(list) = list.filter(|it| it.starts_with('[') || *it == "null") else {
                return Err(Failure::Unreadable(format!("it has no list `{key}`")));
            };
            let cursor = page.get("nextCursor").map(String::from);
            pages.add(list);
            if cursors.is_empty() {
                for (name, json) in page.fields().filter(|(name, _)| *name != key) {
                    pages.first.set_json(name, json);
                }
            }
            let Some(cursor) = cursor.filter(|cursor| cursors.insert(cursor.clone())) else {
                return Ok(pages);
            };
            pages.text_bytes += cursor.len();
            pages.is_cut |= cursors.len() >= MAX_PAGES || pages.text_bytes > MAX_MESSAGE_BYTES;
            if pages.is_cut {
                return Ok(pages);
            }
            params = Object::default();
            params.set_json("cursor", &cursor);
        }
    }
}

pub(super) fn lacks_method(failure: &Failure) -> bool {
    let refusal = failure.refusal();
    refusal.is_some_and(|error| ErrorCode::MethodNotFound.is_that_of(error))
}
