//! The Streamable HTTP transport: one request to a connection, and answers as event streams.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use serde_json::Value;

use super::script::{Script, Sink};

impl Script {
    /// Serves Streamable HTTP on loopback, and gives the URL.
    pub fn serve_http(self) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let script = Arc::new(self);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let script = script.clone();
                std::thread::spawn(move || script.handle_connection(stream));
            }
        });
        url
    }

    fn handle_connection(&self, stream: TcpStream) {
        let mut reader = BufReader::new(&stream);
        let head = Head::read(&mut reader);
        if let Some(key) = head.after("x-key: ") {
            self.note(&format!("key {key}"));
        }
        let mut body = vec![0; head.content_length()];
        reader.read_exact(&mut body).unwrap();
        let message: Value = serde_json::from_slice(&body).unwrap_or_default();

        let is_get = head.after("GET ").is_some();
        let is_request = message.get("id").is_some() && message.get("method").is_some();
        self.write_head(&stream, is_get || is_request);
        let sink = Sink::new(move |message| {
            let _ = write!(&stream, "data: {message}\n\n");
        });
        if is_get {
            self.hold("changes", &Value::Null, &sink);
        } else {
            self.receive(&message, &sink);
        }
    }

    fn write_head(&self, mut stream: &TcpStream, has_events: bool) {
        let status = if has_events {
            "200 OK\r\ncontent-type: text/event-stream"
        } else {
            "202 Accepted"
        };
        let session = if self.has("modern") {
            ""
        } else {
            "mcp-session-id: 1\r\n"
        };
        let _ = write!(
            stream,
            "HTTP/1.1 {status}\r\n{session}connection: close\r\n\r\n"
        );
    }
}

/// The request line and the headers.
struct Head(Vec<String>);

impl Head {
    fn read(reader: &mut impl BufRead) -> Self {
        let lines = reader.lines().map_while(Result::ok);
        Self(lines.take_while(|line| !line.is_empty()).collect())
    }

    /// The rest of the first line that starts with `prefix`.
    fn after(&self, prefix: &str) -> Option<&str> {
        self.0.iter().find_map(|line| line.strip_prefix(prefix))
    }

    fn content_length(&self) -> usize {
        match self.after("content-length: ") {
            Some(length) => length.parse().unwrap(),
            None => 0,
        }
    }
}
