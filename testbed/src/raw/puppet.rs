//! A server whose replies the test gives.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::message::STATELESS;
use super::request::Request;
use super::waiting::soon;
use crate::stage::with;

type Handler = Arc<dyn Fn(&Request) + Send + Sync>;
type Interceptor = Arc<dyn Fn(&Request) -> bool + Send + Sync>;

/// A server on threads of the test. Until told otherwise it has one tool, `look_up`, which says
/// `ok`. Its clones are the same server, and it can be changed while it runs.
#[derive(Clone, Default)]
pub struct Puppet {
    pub(super) is_stateless: bool,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    handlers: BTreeMap<String, Handler>,
    interceptor: Option<Interceptor>,
    requests: Vec<Request>,
    pub(super) starts: usize,
    pub(super) exits: usize,
}

impl std::fmt::Debug for Puppet {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_stateless {
            return formatter.write_str("a stateless server");
        }
        formatter.write_str("a handshake server")
    }
}

impl Puppet {
    /// A server that wants a handshake.
    pub fn new() -> Self {
        Self::default().with_defaults()
    }

    /// A server that speaks only the stateless protocol.
    pub fn stateless() -> Self {
        let puppet = Self {
            is_stateless: true,
            ..Self::default()
        };
        puppet.on("subscriptions/listen", |request| {
            let accepted = json!({
                "notifications": request.at("/params/notifications"),
                "_meta": {"io.modelcontextprotocol/subscriptionId": request.id},
            });
            request.notify("notifications/subscriptions/acknowledged", &accepted);
        });
        puppet.with_defaults()
    }

    fn with_defaults(self) -> Self {
        self.greets(json!({}));
        self.lists(json!([{"name": "look_up", "inputSchema": {"type": "object"}}]));
        self.on("tools/call", |request| request.say("ok"));
        self.answers("ping", "{}");
        self
    }

    /// Whether this came from [`Self::stateless`].
    pub fn is_stateless(&self) -> bool {
        self.is_stateless
    }

    /// Sets members of the answer to `initialize` or `server/discover`, such as `capabilities`.
    pub fn greets(&self, members: Value) {
        let usual = json!({"capabilities": {"tools": {"listChanged": true}}});
        let greeting = with(usual, members);
        if self.is_stateless {
            let rest =
                json!({"supportedVersions": [STATELESS], "ttlMs": 0, "cacheScope": "private"});
            self.answers("server/discover", with(rest, greeting));
        } else {
            let name = json!({"name": "puppet", "version": "1"});
            let rest = json!({"protocolVersion": "2025-11-25", "serverInfo": name});
            self.answers("initialize", with(rest, greeting));
        }
    }

    /// Sets the array of tools.
    pub fn lists(&self, tools: impl ToString) {
        self.answers(
            "tools/list",
            format!(r#"{{"tools":{}}}"#, tools.to_string()),
        );
    }

    /// Gives every request with this method the same result.
    pub fn answers(&self, method: &str, result: impl ToString) {
        let result = result.to_string();
        self.on(method, move |request| request.answer(&result));
    }

    /// Leaves requests with this method open, for the test to answer or not.
    pub fn holds(&self, method: &str) {
        self.on(method, |_| {});
    }

    /// Handles each message with this method, on a thread of its own.
    pub fn on(&self, method: &str, handler: impl Fn(&Request) + Send + Sync + 'static) {
        let handler = Arc::new(handler);
        self.state().handlers.insert(method.into(), handler);
    }

    /// Sees every request first, and returns `true` if it has dealt with it.
    /// Over stdio, nothing is read while it runs.
    pub fn intercepts(&self, interceptor: impl Fn(&Request) -> bool + Send + Sync + 'static) {
        self.state().interceptor = Some(Arc::new(interceptor));
    }

    /// All messages with this method so far, intercepted or not.
    pub fn got(&self, method: &str) -> Vec<Request> {
        let state = self.state();
        let requests = state.requests.iter();
        requests.filter(|it| it.method == method).cloned().collect()
    }

    /// Waits until there is a message with this method, and gives the latest.
    #[track_caller]
    pub fn awaits(&self, method: &str) -> Request {
        let what = format!("the server gets {method}");
        soon(&what, || !self.got(method).is_empty());
        self.got(method).pop().unwrap()
    }

    /// How many processes were started for it.
    pub fn starts(&self) -> usize {
        self.state().starts
    }

    /// How many of them still run.
    pub fn running(&self) -> usize {
        let state = self.state();
        state.starts - state.exits
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Records a request, and tells whether the interceptor has left it to be handled.
    pub(super) fn admit(&self, request: &Request) -> bool {
        let interceptor = self.state().interceptor.clone();
        self.state().requests.push(request.clone());
        !interceptor.is_some_and(|intercept| intercept(request))
    }

    pub(super) fn handle(&self, request: Request) {
        let handler = self.state().handlers.get(&request.method).cloned();
        if let Some(handler) = handler {
            std::thread::spawn(move || handler(&request));
        } else if request.method != "answer" && !request.id.is_null() {
            request.refuse(&json!({"code": -32601, "message": "Method not found"}));
        }
    }
}
