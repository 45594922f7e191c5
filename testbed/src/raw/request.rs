//! What a puppet got, and the ways to respond.

use std::io::Write;
use std::net::{Shutdown, TcpStream};
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::message::{Head, Message, with_member};

/// How messages are written to a connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Framing {
    /// One to a line.
    Lines,
    /// As events of a stream that outlasts the request.
    Events,
    /// As the response to a POST: JSON if the reply is all, and events otherwise.
    JsonResponse,
    /// As the response to a POST, always in events.
    EventResponse,
}

/// The writing end of a connection.
#[derive(Debug)]
pub(super) struct Outlet {
    stream: Option<TcpStream>,
    framing: Framing,
    has_begun: bool,
}

impl Outlet {
    pub(super) fn new(stream: &TcpStream, framing: Framing) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self {
            stream: stream.try_clone().ok(),
            framing,
            has_begun: false,
        }))
    }

    /// Tells whether the connection is still open.
    pub(super) fn write(&mut self, bytes: &[u8]) -> bool {
        self.has_begun = true;
        let stream = self.stream.as_mut();
        stream.is_some_and(|stream| stream.write_all(bytes).is_ok())
    }

    pub(super) fn close(&mut self) {
        if let Some(stream) = self.stream.take() {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }
}

/// A message to a puppet. A test can respond to it at any time, from any thread.
#[derive(Clone, Debug)]
pub struct Request {
    pub(super) message: Message,
    pub(super) head: Head,
    pub(super) outlet: Arc<Mutex<Outlet>>,
    pub(super) is_stateless: bool,
    /// The session that the response to an `initialize` opens.
    pub(super) new_session: Option<usize>,
}

impl Deref for Request {
    type Target = Message;

    fn deref(&self) -> &Message {
        &self.message
    }
}

impl Request {
    /// The path of an HTTP request.
    pub fn path(&self) -> &str {
        self.head.word(1).unwrap_or_default()
    }

    /// A header of an HTTP request.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.header(name)
    }

    /// Replies with a result. A stateless puppet adds what its protocol demands.
    pub fn answer(&self, result: impl ToString) {
        let mut result = result.to_string();
        let mut demanded = vec![("resultType", json!("complete"))];
        if self.method.ends_with("list") || self.method.ends_with("read") {
            demanded.extend([("ttlMs", json!(600_000)), ("cacheScope", json!("private"))]);
        }
        for (name, value) in demanded {
            if self.is_stateless && !result.contains(name) {
                result = with_member(&result, name, &value);
            }
        }
        let id = &self.id;
        self.reply(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#
        ));
    }

    /// Replies with a result that holds one text.
    pub fn say(&self, text: &str) {
        self.answer(json!({"content": [{"type": "text", "text": text}]}));
    }

    /// Replies with a JSON-RPC error.
    pub fn refuse(&self, error: &Value) {
        self.reply(json!({"jsonrpc": "2.0", "id": self.id, "error": error}).to_string());
    }

    /// Replies with any bytes, of which the first `$ID` stands for the request's ID.
    pub fn reply_like(&self, pattern: &[u8]) {
        let mut bytes = pattern.to_vec();
        if let Some(start) = bytes.windows(3).position(|window| window == b"$ID") {
            bytes.splice(start..start + 3, self.id.to_string().into_bytes());
        }
        self.reply(bytes);
    }

    fn reply(&self, bytes: impl AsRef<[u8]>) {
        let mut outlet = self.outlet.lock().unwrap();
        if outlet.framing == Framing::JsonResponse && !outlet.has_begun {
            outlet.write(self.response_head("application/json").as_bytes());
            outlet.write(bytes.as_ref());
        } else {
            self.frame(&mut outlet, bytes.as_ref());
        }
        if let Framing::JsonResponse | Framing::EventResponse = outlet.framing {
            outlet.close();
        }
    }

    /// Sends a notification on this request's connection.
    pub fn notify(&self, method: &str, params: &Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Sends a request on this request's connection. The puppet records its `answer`.
    pub fn ask(&self, method: &str, params: &Value) {
        self.send(json!({"jsonrpc": "2.0", "id": "asked", "method": method, "params": params}));
    }

    /// Sends any text as a message, and tells whether the connection is still open.
    pub fn send(&self, text: impl ToString) -> bool {
        let mut outlet = self.outlet.lock().unwrap();
        self.frame(&mut outlet, text.to_string().as_bytes())
    }

    /// Gives the whole response to an HTTP request. Each of the `headers` is like `name: value`.
    pub fn respond(&self, status: u16, headers: &[&str], body: &str) {
        let mut response = format!("HTTP/1.1 {status} Status\r\nconnection: close\r\n");
        for header in headers {
            response += &format!("{header}\r\n");
        }
        response += &format!("content-length: {}\r\n\r\n{body}", body.len());
        let mut outlet = self.outlet.lock().unwrap();
        outlet.write(response.as_bytes());
        outlet.close();
    }

    /// Closes the connection. Over stdio, that ends the process.
    pub fn hang_up(&self) {
        self.outlet.lock().unwrap().close();
    }

    /// Begins an HTTP response as an event stream.
    pub(super) fn open_stream(&self, first_event: &str) {
        let start = self.response_head("text/event-stream") + first_event;
        self.outlet.lock().unwrap().write(start.as_bytes());
    }

    fn frame(&self, outlet: &mut Outlet, message: &[u8]) -> bool {
        if outlet.framing == Framing::Lines {
            return outlet.write(&[message, b"\n"].concat());
        }
        if !outlet.has_begun {
            outlet.write(self.response_head("text/event-stream").as_bytes());
        }
        outlet.write(&[b"event: message\r\ndata: ", message, b"\r\n\r\n"].concat())
    }

    fn response_head(&self, content_type: &str) -> String {
        let mut head = format!("HTTP/1.1 200 OK\r\ncontent-type: {content_type}\r\n");
        if let Some(session) = self.new_session {
            head += &format!("mcp-session-id: session-{session}\r\n");
        }
        head + "connection: close\r\n\r\n"
    }
}
