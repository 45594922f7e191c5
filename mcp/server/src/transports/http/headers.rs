//! MCP's own headers.
//!
//! The stateless revision repeats parts of the body in headers. A proxy may
//! act on those, so they must agree with the body.

use std::borrow::Cow;

use axum::http::HeaderMap;
use serde_json::Value;
use toolbind_registry::lock;
use toolbind_wire::headers::{HeaderArgument, METHOD, NAME, VERSION, decode, header_arguments};
use toolbind_wire::{ErrorCode, Message, Params, RpcError, STATELESS, parse_revision, to_value};

use crate::core::Core;
use crate::profile::ClientProfile;
use crate::session::Session;

/// Which of the protocol's two kinds of revision a request follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Handshake,
    Stateless,
}

/// Checks the headers of a POST. `request` is its body, if that is one request.
pub(super) fn check(
    core: &Core,
    headers: &HeaderMap,
    request: Option<&Message>,
    session: &Session,
) -> Result<Mode, RpcError> {
    // The specification says to assume this revision where there is no header.
    let version = headers
        .get(VERSION)
        .map_or("2025-03-26", |value| value.to_str().unwrap_or_default());
    if let Some(request) = request
        && (version == STATELESS || request.params.meta.version.is_some())
    {
        check_stateless(core, headers, request)?;
        return Ok(Mode::Stateless);
    }
    let revision = parse_revision(version)?;
    // Without a session, the header is all that the client has said.
    lock(&session.profile).get_or_insert_with(|| ClientProfile::new(revision, None));
    Ok(if revision == STATELESS {
        Mode::Stateless
    } else {
        Mode::Handshake
    })
}

fn check_stateless(core: &Core, headers: &HeaderMap, request: &Message) -> Result<(), RpcError> {
    let params = &request.params;
    let method = request.method.as_deref();
    check_one(headers, VERSION, params.meta.version.as_deref())?;
    // If `_meta` is wrong too, that says more than a missing header does.
    if params.meta.version.is_none() || !headers.contains_key(METHOD) {
        ClientProfile::from_meta(&params.meta)?;
    }
    check_one(headers, METHOD, method)?;
    match method {
        Some("resources/read") => check_one(headers, NAME, params.uri.as_deref()),
        Some("prompts/get") => check_one(headers, NAME, params.name.as_deref()),
        Some("tools/call") => {
            check_one(headers, NAME, params.name.as_deref())?;
            check_arguments(core, headers, params)
        }
        _ => Ok(()),
    }
}

/// What the body lacks is for the method to report.
fn check_one(headers: &HeaderMap, name: &str, in_body: Option<&str>) -> Result<(), RpcError> {
    if in_body.is_some() && decoded(headers, name).as_deref() != in_body {
        return Err(mismatch(name));
    }
    Ok(())
}

/// Checks the arguments that the tool's schema marks with `x-mcp-header`.
fn check_arguments(core: &Core, headers: &HeaderMap, params: &Params) -> Result<(), RpcError> {
    let listing = core.listing();
    let Some(listed) = params
        .name
        .as_deref()
        .and_then(|name| listing.tools.get(name))
    else {
        return Ok(());
    };
    let marked = listed
        .header_arguments
        .get_or_init(|| header_arguments(&listed.tool.input_schema()));
    if marked.is_empty() {
        return Ok(());
    }
    let arguments = to_value(params.arguments);
    for HeaderArgument {
        header: name,
        pointer,
    } in marked
    {
        let agrees = match (arguments.pointer(pointer), decoded(headers, name)) {
            (None | Some(Value::Null), _) => !headers.contains_key(name),
            (Some(Value::String(text)), Some(header)) => *text == header,
            (Some(Value::Number(number)), Some(header)) => header.parse().ok() == number.as_f64(),
            (Some(Value::Bool(flag)), Some(header)) => header.parse() == Ok(*flag),
            _ => false,
        };
        if !agrees {
            return Err(mismatch(name));
        }
    }
    Ok(())
}

fn decoded<'a>(headers: &'a HeaderMap, name: &str) -> Option<Cow<'a, str>> {
    decode(headers.get(name)?.to_str().ok()?)
}

fn mismatch(name: &str) -> RpcError {
    let message = format!("the header `{name}` is missing or does not match the body");
    RpcError::new(ErrorCode::HeaderMismatch, message)
}
