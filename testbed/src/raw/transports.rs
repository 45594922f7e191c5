//! The ways to reach a puppet. Each begins at a socket on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::message::{Head, Message};
use super::puppet::Puppet;
use super::request::{Framing, Outlet, Request};

/// How a gateway reaches a puppet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    /// Through the test program, run again to copy bytes. See [`puppet_process!`].
    ///
    /// [`puppet_process!`]: crate::puppet_process
    Stdio,
    /// Streamable HTTP, with a reply as JSON unless something comes before it.
    Http,
    /// Streamable HTTP, with every reply in an event stream.
    HttpEvents,
    /// The older HTTP+SSE.
    Sse,
}

impl Transport {
    /// Every transport.
    pub const ALL: [Self; 4] = [Self::Stdio, Self::Http, Self::HttpEvents, Self::Sse];
}

/// Declares the test through which a test program becomes a puppet's process. It goes in `main.rs`.
#[macro_export]
macro_rules! puppet_process {
    () => {
        #[test]
        fn a_puppet_answers_on_its_socket() {
            $crate::raw::copy_or_check();
        }
    };
}

/// Joins stdio to the socket that `PUPPET` names. Without that variable, checks such a socket.
pub fn copy_or_check() {
    if let Ok(address) = std::env::var("PUPPET") {
        copy(TcpStream::connect(address).unwrap());
    }
    let mut socket = TcpStream::connect(Puppet::new().listen(Transport::Stdio)).unwrap();
    writeln!(socket, r#"{{"jsonrpc":"2.0","id":1,"method":"ping"}}"#).unwrap();
    let reply = BufReader::new(socket).lines().next().unwrap().unwrap();
    assert_eq!(reply, r#"{"jsonrpc":"2.0","id":1,"result":{}}"#);
}

fn copy(socket: TcpStream) -> ! {
    socket.set_nodelay(true).unwrap();
    // The test harness may have left a line unfinished.
    let _ = writeln!(std::io::stdout());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            pump(std::io::stdin(), &socket);
            socket.shutdown(Shutdown::Write)
        });
        pump(&socket, std::io::stdout());
        std::process::exit(0)
    })
}

/// Unlike `io::copy`, this never splices, which locks a pipe while it waits for a socket.
fn pump(mut from: impl Read, mut to: impl Write) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        if to.write_all(&buffer[..length]).is_err() {
            return;
        }
    }
}

impl Puppet {
    /// Starts to serve, and gives the entry for a config. It has no `type`.
    pub fn entry(&self, transport: Transport) -> Value {
        let address = self.listen(transport);
        if transport != Transport::Stdio {
            return json!({"url": format!("http://{address}/mcp")});
        }
        json!({
            "command": std::env::current_exe().unwrap(),
            "args": ["--quiet", "--exact", "a_puppet_answers_on_its_socket"],
            "env": {"PUPPET": address.to_string()},
        })
    }

    fn listen(&self, transport: Transport) -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let puppet = self.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let puppet = puppet.clone();
                std::thread::spawn(move || puppet.serve(&stream, transport));
            }
        });
        address
    }

    fn serve(&self, stream: &TcpStream, transport: Transport) {
        let _ = stream.set_nodelay(true);
        match transport {
            Transport::Stdio => self.serve_lines(stream),
            Transport::Http => self.serve_http(stream, Framing::JsonResponse),
            Transport::HttpEvents => self.serve_http(stream, Framing::EventResponse),
            Transport::Sse => self.serve_http(stream, Framing::Events),
        }
    }

    fn request(&self, text: String, head: Head, outlet: &Arc<Mutex<Outlet>>) -> Request {
        let mut message = Message::new(text);
        if message.text.is_empty() {
            message.method = head.word(0).unwrap_or_default().into();
        }
        let is_handshake = message.method == "initialize";
        Request {
            message,
            head,
            outlet: outlet.clone(),
            is_stateless: self.is_stateless,
            new_session: is_handshake.then(|| self.got("initialize").len()),
        }
    }

    fn serve_lines(&self, stream: &TcpStream) {
        self.state().starts += 1;
        let outlet = Outlet::new(stream, Framing::Lines);
        for line in BufReader::new(stream).lines().map_while(Result::ok) {
            let request = self.request(line, Head::default(), &outlet);
            if self.admit(&request) {
                self.handle(request);
            }
        }
        outlet.lock().unwrap().close();
        self.state().exits += 1;
    }

    /// Serves one request, and keeps the connection until either side closes it.
    fn serve_http(&self, stream: &TcpStream, framing: Framing) {
        let mut reader = BufReader::new(stream);
        let head = Head::read(&mut reader);
        let length = head.header("content-length").unwrap_or("0");
        let body = reader.by_ref().take(length.parse().unwrap());
        let text = std::io::read_to_string(body).unwrap_or_default();
        let outlet = Outlet::new(stream, framing);
        let request = self.request(text, head, &outlet);
        if self.admit(&request) {
            if framing == Framing::Events {
                self.route_older(request);
            } else {
                self.route_streamable(request);
            }
        }
        pump(reader, std::io::sink());
        outlet.lock().unwrap().close();
    }

    fn route_streamable(&self, request: Request) {
        if request.method == "GET" && !self.is_stateless {
            request.open_stream("");
        } else if request.text.is_empty() {
            request.respond(405, &[], "");
        } else {
            if request.method == "answer" || request.id.is_null() {
                request.respond(202, &[], "");
            }
            self.handle(request);
        }
    }

    /// A GET opens a stream, whose first event says where to post. Replies go to that stream.
    fn route_older(&self, mut request: Request) {
        let streams = self.got("GET");
        if request.method == "GET" {
            let index = streams.len() - 1;
            request.open_stream(&format!("event: endpoint\ndata: /post?stream={index}\n\n"));
        } else if let Some(index) = request.path().strip_prefix("/post?stream=") {
            let stream = &streams[index.parse::<usize>().unwrap()];
            request.respond(202, &[], "Accepted");
            request.outlet = stream.outlet.clone();
            self.handle(request);
        } else {
            request.respond(405, &[], "Method Not Allowed");
        }
    }
}
