//! A blocking stdio client. It composes requests before the clock starts and parses replies after it
//! stops, so that it takes as little as it can from the server's cores.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::measure::{median, timed};
use crate::process::Running;
use crate::wire::{self, Generation};

const IN_FLIGHT: usize = 64;

#[derive(Clone, Copy)]
pub enum Channel {
    Pipes,
    /// What Node-based hosts give a child.
    SocketPairs,
}

impl Channel {
    pub fn name(self) -> &'static str {
        ["pipes", "socket pairs"][self as usize]
    }

    /// The reading end and the writing end.
    fn open(self) -> io::Result<(OwnedFd, OwnedFd)> {
        match self {
            Self::Pipes => io::pipe().map(|(from, to)| (from.into(), to.into())),
            Self::SocketPairs => UnixStream::pair().map(|(from, to)| (from.into(), to.into())),
        }
    }
}

pub struct Session {
    requests: File,
    replies: BufReader<File>,
    generation: Generation,
    next_id: u64,
    pub server: Running,
}

impl Session {
    /// Starts a program and says nothing to it.
    pub fn spawn(mut command: Command, channel: Channel, generation: Generation) -> Self {
        let ((stdin, requests), (replies, stdout)) =
            (channel.open().unwrap(), channel.open().unwrap());
        let server = Running(command.stdin(stdin).stdout(stdout).spawn().unwrap());
        // It holds the child's ends, which would hide the child's death.
        drop(command);
        let replies = BufReader::with_capacity(1 << 18, replies.into());
        Self {
            requests: requests.into(),
            replies,
            generation,
            next_id: 1,
            server,
        }
    }

    pub fn open(command: Command, channel: Channel, generation: Generation) -> Self {
        let mut session = Self::spawn(command, channel, generation);
        wire::result(&session.exchange(&generation.opening()));
        if generation == Generation::Handshake {
            session.send(wire::INITIALIZED);
        }
        session
    }

    pub fn send(&mut self, request: &str) {
        self.requests.write_all(request.as_bytes()).unwrap();
    }

    pub fn receive(&mut self, replies: &mut Vec<u8>) {
        assert!(
            self.replies.read_until(b'\n', replies).unwrap() > 0,
            "the server has ended"
        );
    }

    pub fn exchange(&mut self, request: &str) -> Vec<u8> {
        let mut reply = Vec::new();
        self.send(request);
        self.receive(&mut reply);
        reply
    }

    /// Lists the tools, as a host does first, and skips a gateway's news that its servers are up.
    pub fn settled(mut self) -> Self {
        for id in self.take_ids(2) {
            let mut line = self.exchange(&self.generation.request(id, "tools/list", json!({})));
            while serde_json::from_slice::<Value>(&line).unwrap()["id"] != id {
                line.clear();
                self.receive(&mut line);
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        self
    }

    pub fn take_ids(&mut self, count: u64) -> Range<u64> {
        self.next_id += count;
        self.next_id - count..self.next_id
    }

    /// The median time of an addition, with one in flight.
    pub fn round_trip(&mut self, tool: &str, calls: u64) -> f64 {
        let (ids, mut replies) = (self.take_ids(calls), Vec::new());
        let times = self
            .generation
            .additions(tool, ids.clone())
            .into_iter()
            .map(|request| {
                let (seconds, reply) = timed(|| self.exchange(&request));
                replies.extend(reply);
                seconds
            });
        let times = times.collect();
        wire::check_additions(&replies, ids);
        median(times)
    }

    /// Additions a second. Each reply that has arrived is followed by a new request.
    pub fn throughput(&mut self, tool: &str, calls: u64) -> f64 {
        let ids = self.take_ids(calls);
        let requests = self.generation.additions(tool, ids.clone());
        let mut replies = Vec::with_capacity(requests.len() * 256);
        let (mut sent, mut answered) = (0, 0);
        let (seconds, ()) = timed(|| {
            while answered < requests.len() {
                let due = requests.len().min(answered + IN_FLIGHT);
                self.send(&requests[sent..due].concat());
                sent = due;
                let arrived = self.replies.fill_buf().unwrap();
                let length = arrived.len();
                assert!(length > 0, "the server has ended");
                answered += arrived.iter().filter(|byte| **byte == b'\n').count();
                replies.extend_from_slice(arrived);
                self.replies.consume(length);
            }
        });
        wire::check_additions(&replies, ids);
        calls as f64 / seconds
    }
}
