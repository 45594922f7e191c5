//! What a model calls our tools when it reaches them through an agent host.

use std::fmt;
use std::sync::Arc;

use toolbind_reference::AgentHost;

use super::binding::{BROKER_NAME, McpBinding};

/// How an MCP server of ours offers a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Listed {
    /// Under this name.
    As(String),
    /// Only through the broker.
    BehindBroker,
    /// Not at all.
    No,
}

/// Our MCP server, as the model of one host sees it. The host puts its own
/// prefix before each listed name, and may have other servers too.
#[derive(Clone)]
pub struct HostView {
    /// The host, and its name for our server. With both, whole names are known.
    pub known: Option<(&'static AgentHost, Arc<str>)>,
    /// How each tool is offered.
    pub listed: Arc<dyn Fn(&McpBinding) -> Listed + Send + Sync>,
}

impl HostView {
    /// A listed name with the host's prefix, if that is known.
    pub fn whole_name(&self, listed: &str) -> String {
        match &self.known {
            Some((host, server)) => host.spelling.spell(server, listed),
            None => listed.into(),
        }
    }

    /// What the model calls to reach a tool.
    pub fn name_to_call(&self, tool: &McpBinding) -> Option<String> {
        match (self.listed)(tool) {
            Listed::As(name) => Some(self.whole_name(&name)),
            Listed::BehindBroker => Some(self.whole_name(BROKER_NAME)),
            Listed::No => None,
        }
    }

    /// What the model knows a tool by. One that is not listed has only its capability ID.
    pub fn name_of(&self, tool: &McpBinding) -> String {
        match (self.listed)(tool) {
            Listed::As(name) => self.whole_name(&name),
            Listed::BehindBroker | Listed::No => tool.capability_id.clone(),
        }
    }
}

impl fmt::Debug for HostView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostView")
            .field("known", &self.known)
            .finish_non_exhaustive()
    }
}
