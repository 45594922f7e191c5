//! Tells a client of changes for as long as it listens.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};
use toolbind_registry::{BoxFuture, Cancellation};

use crate::job::{Job, Running};
use crate::message::{Fault, INVALID_REQUEST, notification, value};
use crate::protocol::{Request, Step};
use crate::session::{Link, Outlet};
use crate::{Server, lock};

const LISTS: [&str; 3] = ["tools", "prompts", "resources"];

impl Server {
    /// Reports each change of the catalog until the server stops. Skills are bound to the
    /// catalog, so their texts, and which of them are blocked, change with it.
    fn announce(
        &self,
        outlet: Arc<dyn Outlet>,
        mut lists: Vec<&'static str>,
        subscribed: impl Fn() -> BTreeSet<String> + Send + 'static,
        base: Value,
    ) -> BoxFuture<'static, ()> {
        let can_be_blocked = self
            .store
            .skills()
            .any(|skill| !skill.requires().is_empty());
        lists.retain(|list| *list == "tools" || can_be_blocked);
        let (registry, closing) = (self.registry.clone(), self.closing.clone());
        let mut change = registry.catalog().replaced();
        Box::pin(async move {
            while closing.unless_cancelled(change).await.is_some() {
                change = registry.catalog().replaced();
                for list in &lists {
                    outlet.send(notification(
                        &format!("notifications/{list}/list_changed"),
                        &base,
                    ));
                }
                for uri in subscribed() {
                    let mut params = base.clone();
                    params["uri"] = uri.into();
                    outlet.send(notification("notifications/resources/updated", &params));
                }
            }
        })
    }

    /// The notifications of a session that began with a handshake.
    pub(crate) fn session_stream(&self, link: &Link) -> Option<Job> {
        let (session, cancellation) = (link.session.clone(), Cancellation::default());
        let (ended, stopped) = (session.ended.clone(), cancellation.clone());
        let changes = self.announce(
            link.outlet.clone()?,
            LISTS.into(),
            move || lock(&session.subscribed).clone(),
            json!({}),
        );
        let future = Box::pin(async move {
            stopped
                .unless_cancelled(ended.unless_cancelled(changes))
                .await
                .and(None)
        });
        Some(Job {
            future,
            may_block: false,
            cancellation,
        })
    }

    /// `subscriptions/listen`.
    pub(crate) fn listen(self: &Arc<Self>, request: &Request) -> Result<Step, Fault> {
        let outlet = request
            .link
            .outlet
            .clone()
            .ok_or_else(|| Fault::new(INVALID_REQUEST, "this endpoint does not stream"))?;
        let wanted = value(request.params.notifications);
        let lists: Vec<_> = LISTS
            .into_iter()
            .filter(|list| wanted[format!("{list}ListChanged")] == true)
            .collect();
        let asked: BTreeSet<String> =
            serde_json::from_value(wanted["resourceSubscriptions"].clone()).unwrap_or_default();
        let known = self.changing_uris().take_while(|_| !asked.is_empty());
        let uris: BTreeSet<_> = known.filter(|uri| asked.contains(uri)).collect();
        let mut agreed: serde_json::Map<_, _> = lists
            .iter()
            .map(|list| (format!("{list}ListChanged"), true.into()))
            .collect();
        agreed.extend((!uris.is_empty()).then(|| ("resourceSubscriptions".into(), json!(uris))));
        let id: Value = serde_json::from_str(request.id).unwrap_or_default();
        let base = json!({"_meta": {"io.modelcontextprotocol/subscriptionId": id}});
        let changes = self.announce(outlet.clone(), lists, move || uris.clone(), base.clone());
        let acknowledgement = json!({"_meta": base["_meta"], "notifications": agreed});
        outlet.send(notification(
            "notifications/subscriptions/acknowledged",
            &acknowledgement,
        ));

        let (server, terms, cancellation) =
            (self.clone(), request.terms.clone(), Cancellation::default());
        let (running, stopped) = (Running::new(request, &cancellation), cancellation.clone());
        let future = Box::pin(async move {
            stopped.unless_cancelled(changes).await?;
            let running = running;
            Some(server.reply(&running.1, &terms, base))
        });
        Ok(Step::Run(Job {
            future,
            may_block: false,
            cancellation,
        }))
    }
}
