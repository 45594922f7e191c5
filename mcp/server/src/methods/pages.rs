//! Cuts a list into pages. A cursor is the number of items before its page.

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use toolbind_registry::json::{Object, to_raw};
use toolbind_wire::RpcError;

use crate::replies::Output;
use crate::session::Request;

const PAGE_SIZE: usize = 500;

pub(super) fn start_of_page(request: &Request) -> Result<usize, RpcError> {
    match request.params.cursor.as_deref() {
        None | Some("") => Ok(0),
        Some(cursor) => cursor
            .parse()
            .map_err(|_| RpcError::invalid_params("unknown cursor")),
    }
}

/// A result with one page of the items under `key`. Only those are described.
pub(super) fn page<T, D: Serialize>(
    key: &str,
    start: usize,
    items: impl Iterator<Item = T>,
    describe: impl Fn(T) -> D,
) -> Output {
    let mut items = items.skip(start);
    let described: Vec<D> = items.by_ref().take(PAGE_SIZE).map(describe).collect();
    let mut result = Object::default().with(key, described);
    if items.next().is_some() {
        result.set("nextCursor", (start + PAGE_SIZE).to_string());
    }
    Output::Cacheable(result)
}

/// A definition of ours, with the same bytes in every build.
pub(super) fn sorted(mut definition: Value) -> Box<RawValue> {
    definition.sort_all_objects();
    to_raw(definition)
}
