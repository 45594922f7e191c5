//! Checks that the macros run in a `const`, so that a mistake fails `cargo check`.
//!
//! A `const fn` has no `for`, no `format!` and no `==` on text, so these are
//! written out by hand.

use toolbind_reference::{CALLABLE_PREFIX, PACKAGE_PREFIX};

use super::plugin::Plugin;
use crate::names::{MAX_CALLABLE, is_name_byte};

/// Checks the server's name in `plugin!`.
#[track_caller]
pub const fn check_server(server: &str) {
    check_name("server", server);
    if has_double_underscore(server) {
        let problem = "` may not hold `__`, which separates the parts of `mcp__server__tool`";
        fail(&["the server name `", server, problem]);
    }
    // The server's name must leave room for the shortest tool's.
    check_length(server, "x");
}

/// Checks a tool's name.
#[track_caller]
pub const fn check_tool(plugin: &Plugin, tool: &str) {
    check_name("tool", tool);
    check_length(plugin.server, tool);
}

/// Checks a type's `McpMetadata` against its crate, and against the name that
/// its `entry!` gives.
#[track_caller]
pub const fn check_declared(plugin: &Plugin, server: &str, declared: &str, entered: &str) {
    if !equal(plugin.server, server) {
        let owned = "`, but this crate's `plugin!` owns the server `";
        fail(&[
            "the tool `",
            declared,
            "` has SERVER_NAME `",
            server,
            owned,
            plugin.server,
            "`",
        ]);
    }
    if !equal(declared, entered) {
        fail(&[
            "`entry!` names the tool `",
            entered,
            "`, but its RAW_TOOL_NAME is `",
            declared,
            "`",
        ]);
    }
}

/// Refuses a skill's reference to a tool that its own server lacks. `server`
/// is as the skill writes it.
#[track_caller]
pub const fn check_mention(plugin: &Plugin, server: &str, tool_exists: bool, message: &str) {
    let packaged = [PACKAGE_PREFIX, plugin.package, "_", plugin.server];
    let is_own_server = equal(server, plugin.server) || is_made_of(server, &packaged);
    if is_own_server && !tool_exists {
        panic!("{}", message);
    }
}

/// Checks that no two plugins of a `link!` claim one server.
#[track_caller]
pub const fn check_distinct(mut plugins: &[&Plugin]) {
    while let [first, rest @ ..] = plugins {
        let mut others = rest;
        while let [other, remaining @ ..] = others {
            if look_alike(first.server, other.server) {
                fail(&[
                    "the server `",
                    first.server,
                    "` is claimed twice, by the crates `",
                    first.crate_name,
                    "` and `",
                    other.crate_name,
                    "`: rename one in its `plugin!` (case, `-` and `_` do not tell servers apart)",
                ]);
            }
            others = remaining;
        }
        plugins = rest;
    }
}

#[track_caller]
const fn check_name(kind: &str, name: &str) {
    if name.is_empty() {
        fail(&["the ", kind, " name is empty"]);
    }
    let mut bytes = name.as_bytes();
    while let [byte, rest @ ..] = bytes {
        if !is_name_byte(*byte) {
            let problem = "` may hold only ASCII letters, digits, `_` and `-`: \
                           model providers refuse anything else";
            fail(&["the ", kind, " name `", name, problem]);
        }
        bytes = rest;
    }
    if let [b'_', ..] | [.., b'_'] = name.as_bytes() {
        let problem = "` may not start or end with `_`: \
                       it would run into the `__` of `mcp__server__tool`";
        fail(&["the ", kind, " name `", name, problem]);
    }
}

#[track_caller]
const fn check_length(server: &str, tool: &str) {
    if CALLABLE_PREFIX.len() + server.len() + "__".len() + tool.len() > MAX_CALLABLE {
        let problem = "` is longer than the 64 characters that model providers accept: \
                       shorten the server's or the tool's name";
        fail(&[
            "the callable name `",
            CALLABLE_PREFIX,
            server,
            "__",
            tool,
            problem,
        ]);
    }
}

/// Stops the build, with the parts as one message.
#[track_caller]
const fn fail(mut parts: &[&str]) -> ! {
    const MAX_PART_BYTES: usize = 200;
    let mut buffer = [0; 1024];
    let mut length = 0;
    while let [part, rest @ ..] = parts {
        let part = if part.len() > MAX_PART_BYTES {
            "…"
        } else {
            *part
        };
        let (_, free) = buffer.split_at_mut(length);
        let (place, _) = free.split_at_mut(part.len());
        place.copy_from_slice(part.as_bytes());
        length += part.len();
        parts = rest;
    }
    let (message, _) = buffer.split_at(length);
    match str::from_utf8(message) {
        Ok(message) => panic!("{}", message),
        Err(_) => unreachable!(),
    }
}

const fn has_double_underscore(name: &str) -> bool {
    let mut bytes = name.as_bytes();
    while let [_, rest @ ..] = bytes {
        if let [b'_', b'_', ..] = bytes {
            return true;
        }
        bytes = rest;
    }
    false
}

/// Whether the text is these parts, one after the other.
const fn is_made_of(text: &str, parts: &[&str]) -> bool {
    let [first, rest @ ..] = parts else {
        return text.is_empty();
    };
    match text.split_at_checked(first.len()) {
        Some((head, tail)) => equal(head, first) && is_made_of(tail, rest),
        None => false,
    }
}

const fn equal(left: &str, right: &str) -> bool {
    let mut left = left.as_bytes();
    let mut right = right.as_bytes();
    while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right)
        && *a == *b
    {
        left = left_rest;
        right = right_rest;
    }
    left.is_empty() && right.is_empty()
}

/// Whether two names differ only in case, and in `-` against `_`.
const fn look_alike(left: &str, right: &str) -> bool {
    let mut left = left.as_bytes();
    let mut right = right.as_bytes();
    while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right)
        && (a.eq_ignore_ascii_case(b) || matches!((a, b), (b'-' | b'_', b'-' | b'_')))
    {
        left = left_rest;
        right = right_rest;
    }
    left.is_empty() && right.is_empty()
}
