//! From how a server is launched to a link on which it has introduced itself.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use toolbind_registry::lock;

use super::explainer::Explainer;
use super::handshake::Introduction;
use super::link::{Link, Surroundings, Transport};
use crate::error::ServerFailure;
use crate::oauth::Tokens;
use crate::secrets::Secrets;
use crate::spec::{Endpoint, Program, ServerSpec, Target};
use crate::transports::{Failure, Http, Process, Sse, Streamable};

/// How long the older transport has to name its endpoint, where it is only a guess.
const SSE_GUESS_TIME: Duration = Duration::from_secs(10);

/// A link's tasks keep it alive, so its owner has to end it.
pub(super) struct OwnedLink(pub(super) Arc<Link>);

impl Drop for OwnedLink {
    fn drop(&mut self) {
        self.0.end(Failure::Ended);
        let link = self.0.clone();
        self.0
            .runtime
            .spawn(async move { link.end_session().await });
    }
}

impl Link {
    pub(super) async fn end_session(&self) {
        if let Transport::Streamable(streamable) = &self.transport {
            streamable.end_session().await;
        }
    }
}

/// A connection in the making.
pub(super) struct Opening<'a> {
    pub(super) spec: &'a ServerSpec,
    pub(super) surroundings: Arc<Surroundings>,
    pub(super) secrets: Secrets,
    /// The user whose connection it is, unless all share it.
    pub(super) user: Option<Arc<str>>,
    /// The latest that was tried.
    pub(super) link: Option<OwnedLink>,
}

type Opened = Result<(Arc<Link>, Introduction), ServerFailure>;

impl Opening<'_> {
    pub(super) async fn open(&mut self, target: &Target) -> Opened {
        match target {
            Target::Program(program) => self.run(program).await,
            Target::Endpoint(endpoint) => self.connect(endpoint).await,
        }
    }

    pub(super) fn explain(&self, what: &str) -> ServerFailure {
        match &self.link {
            Some(OwnedLink(link)) => link.explainer.with_withheld(link.explainer.explain(what)),
            None => self.explainer(None).explain(what),
        }
    }

    fn explainer(&self, tokens: Option<&Tokens>) -> Explainer {
        let folders = &self.surroundings.folders;
        let mut explainer = Explainer::new(&self.spec.name, self.secrets.clone(), folders);
        explainer.tokens = tokens.cloned();
        explainer
    }

    fn add_link(&mut self, transport: Transport, explainer: Explainer) -> Arc<Link> {
        let call_time = self.spec.settings.call_time;
        let link = Link::new(transport, explainer, self.surroundings.clone(), call_time);
        self.link.insert(OwnedLink(link.into())).0.clone()
    }

    async fn run(&mut self, program: &Program) -> Opened {
        let mut link = self.spawn(program)?;
        let mut introduced = link.introduce(self.spec.settings.generation).await;
        // Some old servers exit when their first message is not `initialize`.
        if matches!(introduced, Err(Failure::Ended)) {
            link = self.spawn(program)?;
            introduced = link.shake_hands().await;
        }
        match introduced {
            Ok(introduction) => Ok((link, introduction)),
            Err(failure) => Err(link.explainer.diagnose("failed to start", &failure).await),
        }
    }

    fn spawn(&mut self, program: &Program) -> Result<Arc<Link>, ServerFailure> {
        let mut explainer = self.explainer(None);
        let (process, input, output) = Process::spawn(program, explainer.log.clone())
            .map_err(|cause| explainer.explain(&format!("cannot be started: {cause}")))?;
        explainer.process = Some(process);
        explainer.withheld.clone_from(&program.withheld);
        let link = self.add_link(Transport::Pipes(input), explainer);
        let reader = link.clone();
        tokio::spawn(async move {
            let end = output.read(|message| reader.receive(message, None)).await;
            // A process that has hung up is about to exit, and its status says why.
            if matches!(end, Failure::Ended) {
                reader.closed.raise();
                reader.ended.raise();
                lock(&reader.inbox).end(end);
            } else {
                reader.end(end);
            }
        });
        Ok(link)
    }

    /// People mislabel the two HTTP transports, so the other one is tried too.
    async fn connect(&mut self, endpoint: &Endpoint) -> Opened {
        let tokens = Tokens::new(&self.surroundings.folders, &endpoint.url);
        let explainer = self.explainer(Some(&tokens));
        let adapter = self.spec.adapter.as_ref();
        let user_header = adapter.map(|it| it.user_header()).zip(self.user.as_deref());
        let http = match Http::new(endpoint, user_header, &tokens).await {
            Ok(http) => Arc::new(http),
            Err(cause) => return Err(explainer.explain(&format!("cannot be used: {cause}"))),
        };
        let first = if endpoint.prefers_sse {
            self.over_sse(&http, &tokens).await
        } else {
            self.over_streamable(&http, &tokens).await
        };
        let mut failure = match first {
            Ok(opened) => return Ok(opened),
            Err(failure) => failure,
        };
        let is_wrong_transport = matches!(failure, Failure::Unreadable(_))
            || matches!(failure.status(), Some(400 | 404..=406 | 415 | 501));
        if is_wrong_transport {
            let second = if endpoint.prefers_sse {
                Ok(self.over_streamable(&http, &tokens).await)
            } else {
                timeout(SSE_GUESS_TIME, self.over_sse(&http, &tokens)).await
            };
            match second {
                Ok(Ok(opened)) => return Ok(opened),
                Ok(Err(telling @ (Failure::Unauthorized(_) | Failure::Unreachable(_)))) => {
                    failure = telling;
                }
                _ => {}
            }
        }
        let what = match failure {
            Failure::Unreachable(_) => "cannot be reached",
            _ => "failed to start",
        };
        Err(explainer.diagnose(what, &failure).await)
    }

    async fn over_streamable(
        &mut self,
        http: &Arc<Http>,
        tokens: &Tokens,
    ) -> Result<(Arc<Link>, Introduction), Failure> {
        let transport = Transport::Streamable(Streamable::new(http.clone()));
        let link = self.add_link(transport, self.explainer(Some(tokens)));
        let introduction = link.introduce(self.spec.settings.generation).await?;
        Ok((link, introduction))
    }

    async fn over_sse(
        &mut self,
        http: &Arc<Http>,
        tokens: &Tokens,
    ) -> Result<(Arc<Link>, Introduction), Failure> {
        let (sse, mut events) = Sse::open(http.clone()).await?;
        let link = self.add_link(Transport::Sse(sse), self.explainer(Some(tokens)));
        let reader = link.clone();
        link.spawn_for_calls(async move {
            let end = events.read(|message| reader.receive(message, None)).await;
            reader.end(end);
        });
        let introduction = link.shake_hands().await?;
        Ok((link, introduction))
    }
}
