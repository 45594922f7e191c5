//! Writes messages, each on one line and without its end. An `id` is JSON text.

use std::fmt::Display;
use std::io::Write;

use toolbind_registry::json::{Object, write_on_one_line};

/// Room for all of a message but its parameters or its result.
pub const ENVELOPE_BYTES: usize = 384;

/// `method` must need no escape.
pub fn request(id: impl Display, method: &str, params: &Object) -> Vec<u8> {
    let start = format_args!(r#""id":{id},"method":"{method}","params""#);
    message(start, params.size(), |out| params.write(out))
}

pub fn notification(method: &str, params: &Object) -> Vec<u8> {
    let start = format_args!(r#""method":"{method}","params""#);
    message(start, params.size(), |out| params.write(out))
}

/// `result` is JSON text.
pub fn result(id: &str, result: &str) -> Vec<u8> {
    let start = format_args!(r#""id":{id},"result""#);
    message(start, result.len(), |out| write_on_one_line(result, out))
}

pub fn error(id: &str, error: &Object) -> Vec<u8> {
    let start = format_args!(r#""id":{id},"error""#);
    message(start, error.size(), |out| error.write(out))
}

/// A message as an event of an HTTP stream.
pub fn event(mut message: Vec<u8>) -> Vec<u8> {
    message.splice(..0, *b"event: message\ndata: ");
    message.extend_from_slice(b"\n\n");
    message
}

fn message(start: impl Display, size: usize, last_value: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = Vec::with_capacity(size + ENVELOPE_BYTES);
    write!(out, r#"{{"jsonrpc":"2.0",{start}:"#).expect("a `Vec` takes any write");
    last_value(&mut out);
    out.push(b'}');
    out
}
