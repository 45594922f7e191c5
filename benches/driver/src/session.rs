//! A blocking stdio client. It composes requests before the clock starts and parses replies after
//! it stops, so that it takes as little as it can from the server's cores.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;

use crate::measure::{median, timed};
use crate::process::Running;
use crate::wire::{self, Generation};

const IN_FLIGHT: usize = 64;

#[derive(Clone, Copy)]
pub(crate) enum Channel {
    Pipes,
    /// What Node-based hosts give a child.
    SocketPairs,
}

impl Channel {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Pipes => "pipes",
            Self::SocketPairs => "socket pairs",
        }
    }

    /// The reading end and the writing end.
    fn open(self) -> io::Result<(OwnedFd, OwnedFd)> {
        match self {
            Self::Pipes => io::pipe().map(|(from, to)| (from.into(), to.into())),
            Self::SocketPairs => UnixStream::pair().map(|(from, to)| (from.into(), to.into())),
        }
    }
}

pub(crate) struct Session {
    requests: File,
    replies: BufReader<File>,
    generation: Generation,
    next_id: u64,
    pub(crate) server: Running,
}

impl Session {
    /// Starts a program and says nothing to it.
    pub(crate) fn spawn(mut command: Command, channel: Channel, generation: Generation) -> Self {
        let (stdin, requests) = channel.open().unwrap();
        let (replies, stdout) = channel.open().unwrap();
        let server = Running(command.stdin(stdin).stdout(stdout).spawn().unwrap());
        // The command holds the child's ends open, so we would not notice if the child died.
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

    /// Starts a server and greets it.
    pub(crate) fn open(command: Command, channel: Channel, generation: Generation) -> Self {
        let mut session = Self::spawn(command, channel, generation);
        let reply = session.exchange(&generation.opening());
        wire::result(&reply);
        if generation == Generation::Handshake {
            session.send(wire::INITIALIZED);
        }
        session
    }

    pub(crate) fn send(&mut self, request: &str) {
        self.requests.write_all(request.as_bytes()).unwrap();
    }

    /// Appends one line to `replies`.
    pub(crate) fn receive(&mut self, replies: &mut Vec<u8>) {
        let length = self.replies.read_until(b'\n', replies).unwrap();
        assert!(length > 0, "the server has ended");
    }

    pub(crate) fn exchange(&mut self, request: &str) -> Vec<u8> {
        let mut reply = Vec::new();
        self.send(request);
        self.receive(&mut reply);
        reply
    }

    pub(crate) fn take_ids(&mut self, count: u64) -> Range<u64> {
        let first = self.next_id;
        self.next_id += count;
        first..self.next_id
    }

    /// The median time of an addition, with one in flight.
    pub(crate) fn round_trip(&mut self, tool: &str, calls: u64) -> f64 {
        let ids = self.take_ids(calls);
        let requests = self.generation.additions(tool, ids.clone());
        let mut replies = Vec::new();
        let mut times = Vec::with_capacity(requests.len());
        for request in requests {
            let (seconds, reply) = timed(|| self.exchange(&request));
            replies.extend(reply);
            times.push(seconds);
        }
        wire::check_additions(&replies, ids);
        median(times)
    }

    /// Additions a second. Each reply that has arrived is followed by a new request.
    pub(crate) fn throughput(&mut self, tool: &str, calls: u64) -> f64 {
        let ids = self.take_ids(calls);
        let requests = self.generation.additions(tool, ids.clone());
        let mut replies = Vec::with_capacity(requests.len() * 256);
        let mut sent = 0;
        let mut answered = 0;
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
