//! A program's way to its servers' instructions, prompts and resources.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::{Value, json};
use toolbind_registry::json::Object;
use toolbind_registry::outside::{Freshness, Offering, ResourceLists, Wanted};
use toolbind_registry::text::quoted;
use toolbind_registry::{BoxFuture, Context, Diagnostic, RelayError, ToolError};

use crate::bridge::Bridge;
use crate::error::BridgeError;

/// What one outside server offers besides tools, within the limits of its entry,
/// the rules and the lock. Definitions and results are in MCP's own JSON.
///
/// ```no_run
/// use toolbind::{Context, Host, host::Sources, link};
///
/// # #[tokio::main] async fn main() -> Result<(), toolbind::Diagnostic> {
/// let host = Host::load(link![], Sources::standard()?)?;
/// let notes = host.bridge().server("notes").await?;
/// println!("{}", notes.instructions().unwrap_or_default());
/// for resource in notes.resources().await? {
///     let uri = resource["uri"].as_str().unwrap_or_default();
///     println!("{}", notes.read_resource(uri, &Context::default()).await?);
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct OutsideServer {
    name: String,
    offering: Arc<Offering>,
}

impl Bridge {
    /// What a server offers besides tools. It starts the server, unless that
    /// is known from its lock.
    pub async fn server(&self, name: &str) -> Result<OutsideServer, BridgeError> {
        self.upstream(name)?;
        let is_listed = self
            .registry
            .catalog()
            .server(name)
            .is_some_and(|it| it.is_listed());
        if !is_listed {
            self.connect(name).await?;
        }
        match self.registry.catalog().offerings().get(name) {
            Some(offering) => Ok(OutsideServer {
                name: name.into(),
                offering: offering.clone(),
            }),
            None => Err(not_offered(name, "anything but tools")),
        }
    }

    /// Starts the servers that have skills, or may have, so that a skill store
    /// made afterwards has those. Gives the failures.
    pub async fn discover_skills(&self) -> Vec<Diagnostic> {
        let failures = self.discover().await;
        let catalog = self.registry.catalog();
        let relays = catalog.offerings().values().map(|it| it.relay.clone());
        join_all(relays.filter_map(|relay| relay.refresh(Wanted::Skills))).await;
        failures
    }
}

impl OutsideServer {
    /// What it tells a model about itself. This is its own text, so mark it as such.
    pub fn instructions(&self) -> Option<&str> {
        self.offering.instructions.as_deref()
    }

    /// The definitions of its prompts.
    pub fn prompts(&self) -> Vec<Value> {
        self.offering
            .prompts
            .values()
            .map(Object::to_value)
            .collect()
    }

    /// The result of `prompts/get`. `arguments` is an object of strings.
    pub async fn get_prompt(
        &self,
        name: &str,
        arguments: Value,
        context: &Context,
    ) -> Result<Value, BridgeError> {
        self.check_prompt(name)?;
        let params = Object::default().with("name", name);
        self.request("prompts/get", params.with("arguments", arguments), context)
            .await
    }

    /// The definitions of its resources.
    pub async fn resources(&self) -> Result<Vec<Value>, BridgeError> {
        self.list(|lists| &lists.resources).await
    }

    /// The definitions of its resource templates.
    pub async fn resource_templates(&self) -> Result<Vec<Value>, BridgeError> {
        self.list(|lists| &lists.templates).await
    }

    /// The result of `resources/read`.
    pub async fn read_resource(&self, uri: &str, context: &Context) -> Result<Value, BridgeError> {
        self.check_resources()?;
        self.request(
            "resources/read",
            Object::default().with("uri", uri),
            context,
        )
        .await
    }

    /// The result of `completion/complete` for an argument that begins with `typed`.
    /// `target` is a prompt's name, or else a template.
    pub async fn complete(
        &self,
        target: &str,
        argument: &str,
        typed: &str,
    ) -> Result<Value, BridgeError> {
        let reference = if self.check_prompt(target).is_ok() {
            json!({"type": "ref/prompt", "name": target})
        } else {
            self.check_resources()?;
            json!({"type": "ref/resource", "uri": target})
        };
        let params = Object::default().with("ref", reference);
        let params = params.with("argument", json!({"name": argument, "value": typed}));
        self.request("completion/complete", params, &Context::default())
            .await
    }

    /// Has `on_update` hear of each change to a resource. The future that it
    /// gives ends with the connection, and dropping it unsubscribes.
    pub async fn subscribe(
        &self,
        uri: &str,
        on_update: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<BoxFuture<'static, ()>, BridgeError> {
        self.check_resources()?;
        let subscribing = self.offering.relay.clone().subscribe(
            uri.into(),
            Context::of_anyone().person(),
            Arc::new(on_update),
        );
        subscribing.await.map_err(request_failed)
    }

    async fn list(
        &self,
        pick: fn(&ResourceLists) -> &Vec<(String, Object)>,
    ) -> Result<Vec<Value>, BridgeError> {
        if !self.offering.has_resources {
            return Ok(Vec::new());
        }
        let listing = self.offering.relay.clone().resources(Freshness::Fresh);
        let lists = listing.await.map_err(request_failed)?;
        Ok(pick(&lists).iter().map(|(_, it)| it.to_value()).collect())
    }

    async fn request(
        &self,
        method: &'static str,
        params: Object,
        context: &Context,
    ) -> Result<Value, BridgeError> {
        let requesting = self
            .offering
            .relay
            .clone()
            .request(method, params, context.clone());
        Ok(requesting.await.map_err(request_failed)?.to_value())
    }

    fn check_prompt(&self, name: &str) -> Result<(), BridgeError> {
        if !self.offering.prompts.contains_key(name) {
            return Err(not_offered(
                &self.name,
                &format!("the prompt {}", quoted(name)),
            ));
        }
        Ok(())
    }

    fn check_resources(&self) -> Result<(), BridgeError> {
        if !self.offering.has_resources {
            return Err(not_offered(&self.name, "resources"));
        }
        Ok(())
    }
}

fn not_offered(server: &str, what: &str) -> BridgeError {
    BridgeError::NotOffered {
        server: server.into(),
        what: what.into(),
    }
}

fn request_failed(error: RelayError) -> BridgeError {
    BridgeError::Request(ToolError::from(error).message().into())
}
