//! A stdio server, against rmcp.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::measure::{median, median_of, race, timed};
use crate::process::{memory, on_one_core, sibling};
use crate::session::{Channel, Session};
use crate::table::Unit::{Bytes, PerSecond, Seconds};
use crate::table::{compare, single};
use crate::wire::{self, Generation};

const SMALL: [&str; 2] = ["ours-plugin", "peer-plugin"];
const LARGE: [&str; 2] = ["ours-many", "peer-many"];

pub(crate) fn run() {
    for generation in Generation::BOTH {
        for channel in [Channel::Pipes, Channel::SocketPairs] {
            let setting = Setting {
                generation,
                channel,
            };
            setting.round_trip("round trip, p50");
            // On several cores, the time depends on how often the scheduler wakes an idle one,
            // which can cost more than the call.
            on_one_core(|| setting.round_trip("round trip, p50, all on one core"));
            setting.small_plugin();
            setting.large_plugin();
        }
    }
}

struct Setting {
    generation: Generation,
    channel: Channel,
}

impl Setting {
    fn label(&self, measure: &str) -> String {
        let revision = self.generation.revision();
        format!("{revision}, {}: {measure}", self.channel.name())
    }

    fn open(&self, binary: &str) -> Session {
        Session::open(Command::new(sibling(binary)), self.channel, self.generation)
    }

    /// `cat` sends a request straight back, which shows what no server can avoid.
    fn round_trip(&self, measure: &str) {
        let [mut ours, mut peer] = SMALL.map(|binary| self.open(binary));
        let mut cat = Session::spawn(Command::new("cat"), self.channel, self.generation);
        let request = self.generation.additions("add", 0..1).concat();
        let mut bounce = || {
            let (seconds, reply) = timed(|| cat.exchange(&request));
            assert_eq!(reply, request.as_bytes());
            seconds
        };
        let sides: [&mut dyn FnMut() -> f64; 3] = [
            &mut || ours.round_trip("add", 1000),
            &mut || peer.round_trip("add", 1000),
            &mut || median_of(1000, &mut bounce),
        ];
        let [ours, peer, floor] = race(sides, |side| side());
        let measure = format!("{measure} (`cat`: {:.1} µs)", floor * 1e6);
        compare(self.label(&measure), Seconds, [ours, peer], Some(2.0));
    }

    fn small_plugin(&self) {
        let mut both = SMALL.map(|binary| self.open(binary));
        let rates = race(both.each_mut(), |session| session.throughput("add", 30_000));
        let measure = self.label("calls, 64 in flight");
        compare(measure, PerSecond, rates, Some(6.0));

        for (size, bytes) in wire::SIZES {
            let times = race(both.each_mut(), |session| self.echo(session, bytes));
            let measure = self.label(&format!("echo of {size}"));
            compare(measure, Seconds, times, Some(1.0));
        }

        let [ours, _] = &mut both;
        let [delay] = race([ours], |session| self.behind_a_block(session));
        let measure = self.label("a call behind a tool that blocks");
        single(measure, Seconds, delay, Some(0.005));
    }

    fn large_plugin(&self) {
        let mut both = LARGE.map(|binary| self.open(binary));
        let times = race(both.each_mut(), |session| {
            median_of(5, || self.list(session))
        });
        compare(self.label("list 500 tools"), Seconds, times, Some(3.0));

        let times = race(LARGE, |binary| {
            let (start, mut session) = timed(|| self.open(binary));
            start + self.list(&mut session)
        });
        let measure = self.label("start and list 500 tools");
        compare(measure, Seconds, times, Some(2.0));

        self.compare_memory("peak memory, 500 tools listed", "VmHWM", 1, Some(2.0));
        self.compare_memory("peak memory, all 500 called", "VmHWM", 500, None);
        let measure = "memory without mapped files, 500 tools listed";
        self.compare_memory(measure, "RssAnon", 1, None);
    }

    fn compare_memory(&self, measure: &str, field: &str, called: u64, target: Option<f64>) {
        let sizes = race(LARGE, |binary| {
            self.memory(self.open(binary), field, called)
        });
        compare(self.label(measure), Bytes, sizes, target);
    }

    fn echo(&self, session: &mut Session, bytes: usize) -> f64 {
        let text = wire::prose(bytes);
        let repeats = wire::repeats(bytes);
        let mut times = Vec::with_capacity(repeats as usize);
        for id in session.take_ids(repeats) {
            let request = self.generation.call(id, "echo", json!({"text": text}));
            let (seconds, reply) = timed(|| session.exchange(&request));
            assert!(wire::text(&wire::result(&reply)) == text);
            times.push(seconds);
        }
        median(times)
    }

    /// The worst case: the second call is sent at the same moment as the one that blocks.
    fn behind_a_block(&self, session: &mut Session) -> f64 {
        sleep(Duration::from_millis(10));
        let id = session.take_ids(1).start;
        let block = self.generation.call(id, "block", json!({"millis": 100}));
        let ids = session.take_ids(1);
        let requests = block + &self.generation.additions("add", ids.clone())[0];
        let (seconds, first) = timed(|| session.exchange(&requests));
        let mut second = Vec::new();
        session.receive(&mut second);
        wire::check_additions(&first, ids);
        assert_eq!(wire::text(&wire::result(&second)), "woke");
        seconds
    }

    fn list(&self, session: &mut Session) -> f64 {
        let id = session.take_ids(1).start;
        let request = self.generation.request(id, "tools/list", json!({}));
        let (seconds, reply) = timed(|| session.exchange(&request));
        let result = wire::result(&reply);
        let tools = result["tools"].as_array().unwrap();
        assert_eq!(tools.len(), 500);
        for (number, tool) in tools.iter().enumerate() {
            assert_eq!(tool["name"], format!("find_{number:03}"));
            let required = &tool["inputSchema"]["required"];
            assert_eq!(required[0], format!("query_{number:03}"));
        }
        seconds
    }

    /// After one listing, and one call each of the first `called` tools.
    fn memory(&self, mut session: Session, field: &str, called: u64) -> f64 {
        self.list(&mut session);
        for (number, id) in session.take_ids(called).enumerate() {
            let arguments = json!({format!("query_{number:03}"): "tea"});
            let tool = format!("find_{number:03}");
            let request = self.generation.call(id, &tool, arguments);
            let result = wire::result(&session.exchange(&request));
            assert_eq!(wire::text(&result), format!("{number:03} tea None None"));
        }
        memory(session.server.0.id(), field)
    }
}
