//! What an outside server has besides its tools, and the way to it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::context::{Context, Person};
use crate::json::Object;
use crate::result::RelayError;
use crate::sync::BoxFuture;

/// What a server offers, as far as its entry and its lock let it.
pub struct Offering {
    /// What it tells a model about itself.
    pub instructions: Option<String>,
    /// Each prompt's definition, by name.
    pub prompts: BTreeMap<String, Object>,
    /// Empty until it has started, since a lock has only their digests.
    pub skills: Vec<Arc<OfferedSkill>>,
    /// Whether it has skills, known or not.
    pub has_skills: bool,
    /// Whether it has resources, or may have.
    pub has_resources: bool,
    /// The IDs of the gateways that it is, or that stand behind it.
    pub gateways: BTreeSet<String>,
    /// The way to it.
    pub relay: Arc<dyn Relay>,
}

/// A server's skill. Its files have the digests that the server gave.
#[derive(Debug, PartialEq)]
pub struct OfferedSkill {
    /// The name that its server uses.
    pub name: String,
    /// The URI of its folder, with the last slash.
    pub folder_uri: String,
    /// Its `SKILL.md`.
    pub text: String,
    /// Where the body starts.
    pub body_start: usize,
    /// Its frontmatter.
    pub frontmatter: Map<String, Value>,
    /// Its other files, by relative path.
    pub files: BTreeMap<String, Vec<u8>>,
}

/// A server's resources and templates, as it wrote them.
#[derive(Debug, Default)]
pub struct ResourceLists {
    /// Each one's URI and definition.
    pub resources: Vec<(String, Object)>,
    /// Each one's template and definition.
    pub templates: Vec<(String, Object)>,
}

/// Whether a list may be the one that a server gave last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// It may.
    Remembered,
    /// The server is asked.
    Fresh,
}

/// What a client is about to be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// The tools or prompts.
    Lists,
    /// The skills too.
    Skills,
}

/// What the one client has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientChange {
    /// Its roots.
    Roots,
    /// The log level that it wants.
    LogLevel,
}

/// Hears the URI of a resource that has changed.
pub type OnUpdate = Arc<dyn Fn(&str) + Send + Sync>;

/// Ends when the server no longer reports changes. Dropping it unsubscribes.
pub type Subscription = BoxFuture<'static, ()>;

type Relayed<T> = BoxFuture<'static, Result<T, RelayError>>;

/// The way to one outside server. A request starts it if need be.
pub trait Relay: Send + Sync {
    /// `prompts/get`, `resources/read` or `completion/complete`.
    fn request(
        self: Arc<Self>,
        method: &'static str,
        params: Object,
        context: Context,
    ) -> Relayed<Object>;

    /// Its resources and templates.
    fn resources(self: Arc<Self>, freshness: Freshness) -> Relayed<Arc<ResourceLists>>;

    /// Has the server report changes to a resource.
    fn subscribe(
        self: Arc<Self>,
        uri: String,
        person: Person,
        on_update: OnUpdate,
    ) -> Relayed<Subscription>;

    /// Brings the catalog up to date. Gives `None` if it is.
    fn refresh(self: Arc<Self>, wanted: Wanted) -> Option<BoxFuture<'static, ()>>;

    /// Tells the server, if it runs.
    fn client_changed(&self, change: ClientChange);
}

impl fmt::Debug for Offering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Offering")
            .field("prompts", &self.prompts.keys())
            .field("has_skills", &self.has_skills)
            .field("has_resources", &self.has_resources)
            .finish_non_exhaustive()
    }
}
