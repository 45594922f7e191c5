//! Cuts a list into pages. A cursor is the number of items before its page.

use serde_json::{Value, json};

use crate::replies::Output;
use crate::session::Request;
use crate::wire::RpcError;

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
pub(super) fn page<T>(
    key: &str,
    start: usize,
    items: impl Iterator<Item = T>,
    describe: impl Fn(T) -> Value,
) -> Output {
    let mut items = items.skip(start);
    let described: Value = items.by_ref().take(PAGE_SIZE).map(describe).collect();
    let mut result = json!({});
    result[key] = described;
    if items.next().is_some() {
        result["nextCursor"] = (start + PAGE_SIZE).to_string().into();
    }
    Output::Cacheable(result)
}
