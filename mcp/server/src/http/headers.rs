//! The stateless revision repeats parts of the body in headers. A proxy may act on those, so they must agree.

use std::borrow::Cow;

use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::Server;
use crate::message::{Fault, Message, value};
use crate::session::Terms;

pub(crate) const VERSION: &str = "mcp-protocol-version";
const HEADER_MISMATCH: i32 = -32020;

fn decoded<'a>(headers: &'a HeaderMap, name: &str) -> Option<Cow<'a, str>> {
    let text = headers.get(name)?.to_str().ok()?.trim();
    match text
        .strip_prefix("=?base64?")
        .and_then(|rest| rest.strip_suffix("?="))
    {
        Some(encoded) => Some(
            String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?)
                .ok()?
                .into(),
        ),
        None => Some(text.into()),
    }
}

fn mismatch(name: &str) -> Fault {
    Fault::new(
        HEADER_MISMATCH,
        format!("the header `{name}` is missing or does not match the body"),
    )
}

fn find_mirrored(schema: &Value, pointer: &str, found: &mut Vec<(String, String)>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let pointer = format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"));
        found.extend(property["x-mcp-header"].as_str().map(|header| {
            (
                format!("mcp-param-{}", header.to_lowercase()),
                pointer.clone(),
            )
        }));
        find_mirrored(property, &pointer, found);
    }
}

pub(crate) fn check(server: &Server, headers: &HeaderMap, message: &Message) -> Result<(), Fault> {
    let (params, method) = (
        &message.params,
        message.method.as_deref().unwrap_or_default(),
    );
    let agree = |name, body: Option<&str>| match body {
        Some(body) if decoded(headers, name).as_deref() != Some(body) => Err(mismatch(name)),
        _ => Ok(()),
    };
    agree(VERSION, params.meta.version.as_deref())?;
    if params.meta.version.is_none() || !headers.contains_key("mcp-method") {
        Terms::stateless(&params.meta)?;
    }
    agree("mcp-method", Some(method))?;
    match method {
        "resources/read" => return agree("mcp-name", params.uri.as_deref()),
        "prompts/get" => return agree("mcp-name", params.name.as_deref()),
        "tools/call" => agree("mcp-name", params.name.as_deref())?,
        _ => return Ok(()),
    }
    let listing = server.current_listing();
    let Some(listed) = params
        .name
        .as_deref()
        .and_then(|name| listing.tools.get(name))
    else {
        return Ok(());
    };
    let mirrored = listed.mirrored.get_or_init(|| {
        let mut found = Vec::new();
        find_mirrored(&listed.tool.input_schema(), "", &mut found);
        found
    });
    let arguments = value(params.arguments.filter(|_| !mirrored.is_empty()));
    for (name, pointer) in mirrored {
        let agrees = match (
            arguments.pointer(pointer).unwrap_or(&Value::Null),
            decoded(headers, name),
        ) {
            (Value::Null, _) => !headers.contains_key(name),
            (Value::String(text), Some(header)) => *text == header,
            (Value::Number(number), Some(header)) => header.parse().ok() == number.as_f64(),
            (Value::Bool(flag), Some(header)) => header.parse() == Ok(*flag),
            _ => false,
        };
        agrees.then_some(()).ok_or_else(|| mismatch(name))?;
    }
    Ok(())
}
