//! Takes a caller's request to the server, which it starts if need be.

use std::sync::Arc;
use std::time::Duration;

use toolbind_registry::json::Object;
use toolbind_registry::outside::{
    ClientChange, Freshness, OnUpdate, Relay, ResourceLists, Subscription, Wanted,
};
use toolbind_registry::text::quoted;
use toolbind_registry::{
    Arguments, BoxFuture, Context, FailureKind, Person, RelayError, Signal, ToolError, ToolResult,
    lock,
};

use super::attempt::Attempt;
use super::life::Upstream;
use super::view::held_back;
use crate::connection::{CallError, Connection};
use crate::error::ServerError;
use crate::lock::Kind;

/// How long a listing of ours waits for a server to start, and for a stale list.
const START_WAIT: Duration = Duration::from_secs(10);
const REFRESH_WAIT: Duration = Duration::from_secs(2);

type Relayed<T> = BoxFuture<'static, Result<T, RelayError>>;

impl Upstream {
    pub(super) async fn call(
        self: Arc<Self>,
        name: Arc<str>,
        arguments: Arguments,
        context: Context,
    ) -> Result<ToolResult, ToolError> {
        let mut params = Object::default().with("name", &*name);
        params.set_json("arguments", &arguments.text);
        drop(arguments);
        let outcome = self
            .send("tools/call", Some((Kind::Tool, &name)), params, &context)
            .await;
        let result = ToolResult::unread(outcome);
        Ok(match self.spec.settings.max_output_chars {
            Some(limit) => result.capped(limit),
            None => result,
        })
    }

    /// `subject` is what the lock may hold back.
    async fn send(
        self: &Arc<Self>,
        method: &'static str,
        subject: Option<(Kind, &str)>,
        mut params: Object,
        context: &Context,
    ) -> Result<Object, RelayError> {
        let mut is_repeated = false;
        loop {
            let (_in_use, connection) = self.connection_for(context).await?;
            // With a lock, it is the first call that shows what has changed.
            self.check_lock(subject, context)?;
            let outcome = connection.call(method, &mut params, context).await;
            self.note_use(outcome.is_ok());
            match outcome {
                Err(CallError {
                    may_be_repeated: true,
                    ..
                }) if !is_repeated => is_repeated = true,
                outcome => return outcome.map_err(|failed| failed.error),
            }
        }
    }

    fn check_lock(
        &self,
        subject: Option<(Kind, &str)>,
        context: &Context,
    ) -> Result<(), ToolError> {
        let state = lock(&self.state);
        if let Some((kind, name)) = subject
            && !state.held_back.is_empty()
            && let Some(change) = state.held_back.get(&(kind, name.into()))
        {
            return Err(held_back(change).for_caller(FailureKind::Denied, context));
        }
        Ok(())
    }

    /// Whoever holds the attempt keeps the server from being stopped as idle.
    async fn connection_for(
        self: &Arc<Self>,
        context: &Context,
    ) -> Result<(Arc<Attempt>, Arc<Connection>), ToolError> {
        // Only a server with an adapter is told who calls.
        let user = match self.spec.adapter {
            Some(_) => context.caller().user.clone(),
            None => None,
        };
        let attempt = self.attempt_for(user)?;
        match attempt.connection().await {
            Ok(connection) => Ok((attempt, connection)),
            Err(ServerError::Failed(failure)) => {
                Err(failure.for_caller(FailureKind::Failed, context))
            }
            Err(other) => Err(other.into()),
        }
    }

    /// The files of a skill are served by the skill store, if at all, so that
    /// no one gets round the lock.
    fn is_of_skill(&self, uri: &str) -> bool {
        let state = lock(&self.state);
        let listed = state.listed.iter().flat_map(|it| &it.skill_folders);
        let mut folders = listed.chain(&state.locked_skill_folders);
        folders.any(|folder| uri.starts_with(folder))
    }

    fn has_outdated_resources(&self) -> bool {
        let changes = self
            .running()
            .map(|connection| connection.resource_changes());
        changes.is_some_and(|changes| changes != lock(&self.state).resource_changes)
    }

    /// Has the resources listed, unless that is under way. It goes on if no one waits.
    fn start_listing_resources(self: &Arc<Self>) -> Signal {
        let mut state = lock(&self.state);
        if let Some(ended) = &state.listing_resources {
            return ended.clone();
        }
        let upstream = self.clone();
        self.shared.attempts.spawn_beside(async move {
            let outcome = upstream.list_resources().await;
            upstream.note_use(false);
            let mut state = lock(&upstream.state);
            // Its URIs must not pass to another server while it is down.
            if outcome.is_ok() || !matches!(state.resources, Some(Ok(_))) {
                state.resources = Some(outcome);
            }
            if let Some(ended) = state.listing_resources.take() {
                ended.raise();
            }
        });
        state.listing_resources.insert(Signal::default()).clone()
    }

    async fn list_resources(self: &Arc<Self>) -> Result<Arc<ResourceLists>, RelayError> {
        let (_in_use, connection) = self.connection_for(&Context::of_anyone()).await?;
        let changes = connection.resource_changes();
        let lists = connection.resources().await;
        lock(&self.state).resource_changes = changes;
        let mut lists = lists?;
        lists.resources.retain(|(uri, _)| !self.is_of_skill(uri));
        Ok(Arc::new(lists))
    }
}

impl Relay for Upstream {
    fn request(
        self: Arc<Self>,
        method: &'static str,
        params: Object,
        context: Context,
    ) -> Relayed<Object> {
        Box::pin(async move {
            let reference = params.object("ref");
            let prompt = params.text("name").or_else(|| reference.text("name"));
            if let Some(uri) = params.text("uri") {
                // Its skills are known only once it runs.
                self.connection_for(&context).await?;
                if self.is_of_skill(&uri) {
                    let message = format!("{} belongs to a skill that is not served", quoted(&uri));
                    return Err(ToolError::new(FailureKind::Denied, message).into());
                }
            }
            let subject = prompt.as_deref().map(|name| (Kind::Prompt, name));
            self.send(method, subject, params, &context).await
        })
    }

    fn resources(self: Arc<Self>, freshness: Freshness) -> Relayed<Arc<ResourceLists>> {
        Box::pin(async move {
            let is_known = lock(&self.state).resources.is_some();
            let wait = if is_known { REFRESH_WAIT } else { START_WAIT };
            let listing = async {
                if !is_known || freshness == Freshness::Fresh {
                    self.start_listing_resources().raised().await;
                }
                // It may have been under way when they changed.
                if self.has_outdated_resources() {
                    self.start_listing_resources().raised().await;
                }
            };
            self.shared.attempts.within(wait, listing).await;
            let too_slow = || {
                let name = quoted(&self.spec.name);
                Err(ToolError::from(format!(
                    "the server {name} has not listed its resources yet"
                ))
                .into())
            };
            lock(&self.state)
                .resources
                .get_or_insert_with(too_slow)
                .clone()
        })
    }

    fn subscribe(
        self: Arc<Self>,
        uri: String,
        person: Person,
        on_update: OnUpdate,
    ) -> Relayed<Subscription> {
        Box::pin(async move {
            let (_in_use, connection) = self.connection_for(&Context::of_anyone()).await?;
            connection.subscribe(uri, person, on_update).await
        })
    }

    fn refresh(self: Arc<Self>, wanted: Wanted) -> Option<BoxFuture<'static, ()>> {
        if wanted == Wanted::Skills && self.has_unfetched_skills() {
            return Some(Box::pin(async move {
                self.shared
                    .attempts
                    .within(START_WAIT, self.connect())
                    .await;
            }));
        }
        let connection = self.running().filter(|connection| connection.is_stale())?;
        Some(Box::pin(async move {
            self.shared
                .attempts
                .within(REFRESH_WAIT, connection.refresh())
                .await;
        }))
    }

    fn client_changed(&self, change: ClientChange) {
        if let Some(connection) = self.running() {
            connection.client_changed(change);
        }
    }
}
