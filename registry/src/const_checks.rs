//! Checks that the macros run in a `const`, so that a mistake fails `cargo check`.

use crate::Plugin;
use crate::names::{MAX_CALLABLE, is_name_byte};

/// Stops the build. A `const` panic takes one string, so the parts are joined by hand.
#[track_caller]
const fn fail(parts: &[&str]) -> ! {
    let mut buffer = [0; 1024];
    let (mut length, mut index) = (0, 0);
    while index < parts.len() {
        let part = parts[index].as_bytes();
        let part = if part.len() > 200 {
            "…".as_bytes()
        } else {
            part
        };
        buffer
            .split_at_mut(length)
            .1
            .split_at_mut(part.len())
            .0
            .copy_from_slice(part);
        length += part.len();
        index += 1;
    }
    match str::from_utf8(buffer.split_at(length).0) {
        Ok(message) => panic!("{}", message),
        Err(_) => unreachable!(),
    }
}

#[track_caller]
const fn check_part(kind: &str, name: &str, allow_double_underscore: bool) {
    let bytes = name.as_bytes();
    if bytes.is_empty() {
        fail(&["the ", kind, " name is empty"]);
    }
    let mut index = 0;
    while index < bytes.len() {
        let problem = if !is_name_byte(bytes[index]) {
            "may hold only ASCII letters, digits, `_` and `-`: model providers refuse anything else"
        } else if bytes[index] != b'_' {
            ""
        } else if index == 0 || index + 1 == bytes.len() {
            "may not start or end with `_`: it would run into the `__` of `mcp__server__tool`"
        } else if !allow_double_underscore && bytes[index + 1] == b'_' {
            "may not hold `__`, which separates the parts of `mcp__server__tool`"
        } else {
            ""
        };
        if !problem.is_empty() {
            fail(&["the ", kind, " name `", name, "` ", problem]);
        }
        index += 1;
    }
}

#[track_caller]
const fn check_length(server: &str, tool: &str) {
    if "mcp____".len() + server.len() + tool.len() > MAX_CALLABLE {
        let advice = "` is longer than the 64 characters that model providers accept: \
                      shorten the server's or the tool's name";
        fail(&["the callable name `mcp__", server, "__", tool, advice]);
    }
}

#[track_caller]
#[doc(hidden)]
pub const fn check_server(server: &str) {
    check_part("server", server, false);
    check_length(server, "x");
}

#[track_caller]
#[doc(hidden)]
pub const fn check_tool(plugin: &Plugin, tool: &str) {
    check_part("tool", tool, true);
    check_length(plugin.server, tool);
}

/// Checks a type's `McpMetadata` against its crate and its `entry!`.
#[track_caller]
pub const fn check_declared(plugin: &Plugin, server: &str, declared: &str, entered: &str) {
    if !equal(plugin.server, server, false) {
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
    if !equal(declared, entered, false) {
        fail(&[
            "`entry!` names the tool `",
            entered,
            "`, but its RAW_TOOL_NAME is `",
            declared,
            "`",
        ]);
    }
}

/// Refuses a skill's reference to a tool that its own server lacks. `server` is as written.
#[track_caller]
pub const fn check_mention(plugin: &Plugin, server: &str, exists: bool, message: &str) {
    let as_alias = ["plugin_", plugin.package, "_", plugin.server];
    if !exists && (equal(server, plugin.server, false) || is_joined(server, &as_alias)) {
        panic!("{}", message);
    }
}

const fn is_joined(text: &str, parts: &[&str]) -> bool {
    let [first, rest @ ..] = parts else {
        return text.is_empty();
    };
    match text.split_at_checked(first.len()) {
        Some((head, tail)) => equal(head, first, false) && is_joined(tail, rest),
        None => false,
    }
}

#[track_caller]
#[doc(hidden)]
pub const fn check_distinct(mut plugins: &[&Plugin]) {
    while let [first, rest @ ..] = plugins {
        let mut others = rest;
        while let [other, remaining @ ..] = others {
            if equal(first.server, other.server, true) {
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

const fn equal(left: &str, right: &str, loosely: bool) -> bool {
    const fn fold(byte: u8) -> u8 {
        if byte == b'-' {
            b'_'
        } else {
            byte.to_ascii_lowercase()
        }
    }
    let (mut left, mut right) = (left.as_bytes(), right.as_bytes());
    while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right) {
        if *a != *b && !(loosely && fold(*a) == fold(*b)) {
            return false;
        }
        (left, right) = (left_rest, right_rest);
    }
    left.is_empty() && right.is_empty()
}
