//! HTTP/1.0 on a bare socket: any header can be sent, and responses come unchunked.

use std::collections::BTreeMap;
use std::io::Write;
use std::net::TcpStream;

use crate::process::PATIENCE;

/// Sends a request, whose `line` is like `POST /mcp`. A header replaces any earlier or usual one.
pub(crate) fn send(address: &str, line: &str, headers: &[(&str, &str)], body: &str) -> TcpStream {
    let length = body.len().to_string();
    let mut all_headers = BTreeMap::from([
        ("host", address),
        ("content-type", "application/json"),
        ("content-length", &length),
    ]);
    all_headers.extend(headers.iter().copied());
    let mut request = format!("{line} HTTP/1.0\r\n");
    for (name, value) in all_headers {
        request += &format!("{name}: {value}\r\n");
    }
    request += "\r\n";
    request += body;

    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

/// Reads the whole response, with its head.
pub(crate) fn read_response(stream: TcpStream) -> String {
    std::io::read_to_string(stream).unwrap()
}

/// Reads the whole response, and gives its status.
pub(crate) fn status(stream: TcpStream) -> u16 {
    let response = read_response(stream);
    response["HTTP/1.0 ".len()..][..3].parse().unwrap()
}

/// Waits until the response begins, and reads none of it.
pub(crate) fn await_response(stream: &TcpStream) {
    stream.peek(&mut [0]).unwrap();
}
