//! Reads a list of any kind, page by page and within limits.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use memchr::memchr_iter;
use serde::Deserializer;
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde_json::value::RawValue;
use toolbind_registry::json::Object;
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
    pub(super) items: Vec<Box<RawValue>>,
    /// Whether a limit has left some out.
    pub(super) is_cut: bool,
    /// The first page, without its items.
    pub(super) first: Object,
    text_bytes: usize,
    parsed_bytes: usize,
}

impl Pages {
    pub(super) const LIMITS: &str = "1000 pages, 20000 items or 64 MiB";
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
            let unreadable = || Failure::Unreadable(format!("it has no list `{key}`"));
            if page.fields().all(|(name, _)| name != key) {
                return Err(unreadable());
            }
            // Go writes an empty list as `null`.
            let mut items = serde_json::Deserializer::from_str(page.get(key).unwrap_or("[]"));
            items.deserialize_seq(&mut pages).map_err(|_| unreadable())?;
            let cursor = page.get("nextCursor").map(String::from);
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

/// Takes items until a limit is reached, and skips the rest unread.
impl<'de> Visitor<'de> for &mut Pages {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<&RawValue>()? {
            let count = |byte| memchr_iter(byte, item.get().as_bytes()).count();
            self.text_bytes += item.get().len();
            self.parsed_bytes += count(b'{') * OBJECT_BYTES + count(b',') * VALUE_BYTES;
            if self.items.len() == MAX_ITEMS
                || self.text_bytes > MAX_MESSAGE_BYTES
                || self.parsed_bytes > MAX_PARSED_BYTES
            {
                self.is_cut = true;
                break;
            }
            self.items.push(item.to_owned());
        }
        while items.next_element::<IgnoredAny>()?.is_some() {}
        Ok(())
    }
}
