//! What a server sends of its own accord, routed to the call that it belongs to.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{
    ClientResult, CustomResult, ErrorCode, ProgressToken, ServerNotification, ServerRequest,
};
use rmcp::service::{NotificationContext, RequestContext, Service, ServiceRole};
use rmcp::{ErrorData, RoleClient};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::Notify;
use toolbind_registry::{Context, Person, Question, Result, Signal, lock};

use super::abandoned::Abandoned;

/// How many open questions may go to the client of one call.
const MAX_FORWARDED: usize = 32;

/// A call in flight.
pub(super) struct ActiveCall {
    pub(super) context: Context,
    pub(super) person: Person,
    /// Open questions that may be its own. While there is one, its time limit waits.
    open_questions: AtomicUsize,
    /// Those of them that went to its client.
    forwarded: AtomicUsize,
    /// Gives the call its whole time again.
    question_ended: Notify,
    pub(super) ended: Signal,
}

impl ActiveCall {
    pub(super) fn new(context: Context) -> Self {
        Self {
            person: context.person(),
            context,
            open_questions: AtomicUsize::new(0),
            forwarded: AtomicUsize::new(0),
            question_ended: Notify::new(),
            ended: Signal::default(),
        }
    }

    /// Ends when the call has had its whole time with no question open.
    pub(super) async fn overdue(&self, limit: Duration, runtime: &Handle) {
        loop {
            // The caller's executor need not be tokio, so the timer is made on ours.
            let timer = {
                let _runtime = runtime.enter();
                tokio::time::timeout(limit, self.question_ended.notified())
            };
            if timer.await.is_err() && self.open_questions.load(SeqCst) == 0 {
                return;
            }
        }
    }

    fn can_ask(&self) -> bool {
        self.context.supports(Question::ELICITATION)
    }
}

/// Holds a call's time limit for as long as it lives.
struct OpenQuestion<'a>(&'a ActiveCall);

impl<'a> OpenQuestion<'a> {
    fn new(call: &'a ActiveCall) -> Self {
        call.open_questions.fetch_add(1, SeqCst);
        Self(call)
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        self.0.question_ended.notify_one();
        self.0.open_questions.fetch_sub(1, SeqCst);
    }
}

/// Counts towards [`MAX_FORWARDED`] for as long as it lives.
struct Forwarded<'a>(&'a ActiveCall);

impl<'a> Forwarded<'a> {
    fn new(call: &'a ActiveCall) -> Result<Self> {
        let earlier = call.forwarded.fetch_add(1, SeqCst);
        let forwarded = Self(call);
        if earlier >= MAX_FORWARDED {
            return Err("too many questions are open".into());
        }
        Ok(forwarded)
    }
}

impl Drop for Forwarded<'_> {
    fn drop(&mut self) {
        self.0.forwarded.fetch_sub(1, SeqCst);
    }
}

#[derive(Default)]
pub(super) struct Inbox {
    pub(super) calls: Mutex<HashMap<ProgressToken, Arc<ActiveCall>>>,
    pub(super) abandoned: Mutex<Abandoned>,
    pub(super) tools_changed: Notify,
    pub(super) closed: Signal,
}

impl Inbox {
    /// After a handshake, a question does not say which call it is for. So it
    /// is passed on only if all calls that it may be for are one person's. If the call
    /// that forwards it ends first, the next one forwards it again.
    async fn ask(&self, params: Value) -> Result<Value> {
        let mut calls: Vec<_> = lock(&self.calls).values().cloned().collect();
        let mut people = Vec::from_iter(lock(&self.abandoned).people());
        people.extend(calls.iter().map(|call| call.person.clone()));
        if people.iter().any(|person| *person != people[0]) {
            return Err(
                "the question belongs to no single user's call: another client has one \
                        open, or gave one up in the last 10 minutes"
                    .into(),
            );
        }
        calls.sort_by_cached_key(|call| (!call.can_ask(), call.forwarded.load(SeqCst)));
        // If no client can ask, the question fails at once. It must not restart
        // the time limits then, or a server could keep a call alive by asking.
        let mut _held_limits = Vec::new();
        if calls.iter().any(|call| call.can_ask()) {
            _held_limits = calls.iter().map(|call| OpenQuestion::new(call)).collect();
        }

        let mut question = Question::new("server_question", Question::ELICITATION, params);
        question.replayable = false;
        for call in calls.iter().filter(|call| !call.ended.is_raised()) {
            let _forwarded = Forwarded::new(call)?;
            tokio::select! {
                // The answer goes first, since it may be what ends the call.
                biased;
                answer = call.context.request(question.clone()) => return answer,
                () = call.ended.raised() => {}
            }
        }
        Err("no call is waiting for the answer".into())
    }
}

pub(super) struct Handler(pub(super) Arc<Inbox>);

impl Service<RoleClient> for Handler {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        let mut request = json!(request);
        let result = match request["method"].as_str() {
            Some("ping") => json!({}),
            Some(Question::ELICITATION) => {
                let asking = self.0.ask(request["params"].take());
                let answer = context.ct.run_until_cancelled(asking).await;
                let answer = answer.unwrap_or_else(|| Err("the question was withdrawn".into()));
                answer
                    .map_err(|error| ErrorData::internal_error(error.message().to_owned(), None))?
            }
            _ => {
                let message = "this client does not have that method";
                return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None));
            }
        };
        Ok(ClientResult::CustomResult(CustomResult(result)))
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        if let ServerNotification::ToolListChangedNotification(_) = notification {
            self.0.tools_changed.notify_one();
        }
        Ok(())
    }

    fn get_info(&self) -> <RoleClient as ServiceRole>::Info {
        let info = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"elicitation": {"form": {}}},
            "clientInfo": {"name": "toolbind", "version": env!("CARGO_PKG_VERSION")},
        });
        serde_json::from_value(info).expect("this is how MCP writes a client's details")
    }
}

/// The clock is paused, so these times are exact and take none.
#[cfg(test)]
mod tests {
    use rmcp::model::NumberOrString;
    use tokio::task::JoinHandle;
    use tokio::time::{Instant, sleep};
    use toolbind_registry::{BoxFuture, Client};

    use super::*;

    const LIMIT: Duration = Duration::from_secs(30);

    struct NeverAnswers;

    impl Client for NeverAnswers {
        fn supports(&self, _: &str) -> bool {
            true
        }

        fn request(&self, _: Question) -> BoxFuture<'_, Result<Value>> {
            Box::pin(std::future::pending())
        }
    }

    fn with_a_user() -> Context {
        Context::default().with_client(Arc::new(NeverAnswers))
    }

    /// Starts a call, and gives the moment at which it becomes overdue.
    fn start_call(inbox: &Inbox, context: Context) -> JoinHandle<Instant> {
        let call = Arc::new(ActiveCall::new(context));
        let mut calls = lock(&inbox.calls);
        let token = ProgressToken(NumberOrString::Number(calls.len() as i64));
        calls.insert(token, call.clone());
        tokio::spawn(async move {
            call.overdue(LIMIT, &Handle::current()).await;
            Instant::now()
        })
    }

    #[tokio::test(start_paused = true)]
    async fn a_question_holds_the_limit_of_its_call_until_withdrawn_and_of_no_later_call() {
        let inbox = Arc::new(Inbox::default());
        let asker = start_call(&inbox, with_a_user());
        let asking = inbox.clone();
        let question = tokio::spawn(async move { asking.ask(json!({})).await });
        sleep(LIMIT * 10).await;
        assert!(!asker.is_finished());

        let started = Instant::now();
        let later = start_call(&inbox, with_a_user());
        assert_eq!(later.await.unwrap(), started + LIMIT);
        assert!(!asker.is_finished());

        let withdrawn = Instant::now();
        question.abort();
        assert_eq!(asker.await.unwrap(), withdrawn + LIMIT);
    }

    #[tokio::test(start_paused = true)]
    async fn a_question_that_no_one_can_be_asked_wins_no_time() {
        let inbox = Inbox::default();
        let started = Instant::now();
        let call = start_call(&inbox, Context::default());
        sleep(LIMIT / 2).await;
        assert!(inbox.ask(json!({})).await.is_err());
        assert_eq!(call.await.unwrap(), started + LIMIT);
    }
}
