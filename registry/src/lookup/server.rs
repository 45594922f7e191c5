//! A server, as the registry has it.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::sync::Arc;

use toolbind_reference::SERVER_PREFIX;

use crate::link::Plugin;
use crate::outside::Offering;
use crate::sync::BoxFuture;
use crate::tool::Tool;

/// Servers by name.
pub(crate) type Servers = BTreeMap<String, ServerRecord>;

pub(crate) type Starting = BoxFuture<'static, Result<(), Arc<dyn Error + Send + Sync>>>;

/// A server and its tools.
#[derive(Clone)]
#[non_exhaustive]
pub struct ServerRecord {
    /// The server's name.
    pub name: String,
    /// The plugin that brought it.
    pub package: Option<String>,
    /// What its plugin calls it, where another server has that name.
    pub original_name: Option<String>,
    /// Whether `allow` rules apply. A project's server does not inherit those
    /// of the one that it replaces.
    pub takes_allow_rules: bool,
    /// What an outside server has besides its tools, once that is known.
    #[doc(hidden)]
    pub offering: Option<Arc<Offering>>,
    pub(crate) tools: Vec<Arc<Tool>>,
    /// Whether it is linked or made of run-time tools. Such a server comes
    /// back when the one that replaced it is withdrawn.
    pub(crate) is_own: bool,
    /// The crate that declares it, if it is linked.
    pub(crate) plugin: Option<&'static Plugin>,
    start: Option<Arc<dyn Fn() -> Starting + Send + Sync>>,
}

impl ServerRecord {
    /// A server that has no tools yet.
    pub fn new(name: &str, package: Option<&str>) -> Self {
        Self {
            name: name.into(),
            package: package.map(Into::into),
            original_name: None,
            takes_allow_rules: true,
            offering: None,
            tools: Vec::new(),
            is_own: false,
            plugin: None,
            start: None,
        }
    }

    pub(crate) fn own(name: &str, package: Option<&str>) -> Self {
        let mut server = Self::new(name, package);
        server.is_own = true;
        server
    }

    /// Says that the tools are not known until `start` has run and set the
    /// server again. A call that names the server runs it.
    pub fn pending(mut self, start: impl Fn() -> Starting + Send + Sync + 'static) -> Self {
        self.start = Some(Arc::new(start));
        self
    }

    /// Starts the server, if its tools are not known.
    pub(crate) fn start(&self) -> Option<Starting> {
        self.start.as_ref().map(|start| start())
    }

    /// Whether it belongs to a skill's package. The package of an outside
    /// server's own skill is `mcp-server:NAME`.
    #[doc(hidden)]
    pub fn is_in_package(&self, package: Option<&str>) -> bool {
        package.is_some_and(|package| {
            self.package.as_deref() == Some(package)
                || package.strip_prefix(SERVER_PREFIX) == Some(&self.name)
        })
    }

    /// Whether the server's tools are known.
    pub fn is_listed(&self) -> bool {
        self.start.is_none()
    }

    /// Its tools, denied ones too, sorted by callable name.
    pub fn tools(&self) -> &[Arc<Tool>] {
        &self.tools
    }
}

impl fmt::Debug for ServerRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerRecord")
            .field("name", &self.name)
            .field("package", &self.package)
            .field("is_listed", &self.is_listed())
            .field("tools", &self.tools)
            .finish_non_exhaustive()
    }
}
