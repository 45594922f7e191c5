//! All that the bridge is told about a server.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use toolbind_reference::{callable_name, capability_id};
use toolbind_registry::Tool;
use toolbind_registry::text::{glob_matches, loose_name};

use crate::secrets::Secrets;

/// One outside server.
pub struct ServerSpec {
    /// Its name in the registry.
    pub name: String,
    /// The config that it comes from, for messages.
    pub file: PathBuf,
    /// The plugin that it belongs to.
    pub package: Option<String>,
    /// What its plugin calls it, where another server has that name.
    pub original_name: Option<String>,
    /// Whether `allow` rules apply to it.
    pub takes_allow_rules: bool,
    /// If not, it never starts, and the registry has only what its lock says.
    pub may_start: bool,
    /// How to reach it.
    pub launcher: Box<dyn Launcher>,
    /// Its limits and filters.
    pub settings: Settings,
    /// Where its tools are recorded.
    pub lock: Option<LockSpec>,
    /// Its own conventions, if it has any.
    pub adapter: Option<Arc<dyn Adapter>>,
}

impl ServerSpec {
    /// A server with the default settings, and no lock.
    pub fn new(name: &str, file: &Path, launcher: impl Launcher + 'static) -> Self {
        Self {
            name: name.into(),
            file: file.into(),
            package: None,
            original_name: None,
            takes_allow_rules: true,
            may_start: true,
            launcher: Box::new(launcher),
            settings: Settings::default(),
            lock: None,
            adapter: None,
        }
    }
}

impl fmt::Debug for ServerSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerSpec")
            .field("name", &self.name)
            .field("file", &self.file)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}

/// Says how to reach a server. It is asked at each start, so that secrets are
/// read only for a server that is used.
pub trait Launcher: Send + Sync {
    /// Fills in the secrets, or says why the server cannot be used.
    fn launch(&self) -> Result<Launch, Box<dyn Error + Send + Sync>>;
}

/// How to reach a server, with its secrets filled in. It has no `Debug`, so
/// that it cannot be printed by mistake.
#[expect(missing_debug_implementations, reason = "it holds secrets")]
pub struct Launch {
    /// The program or the endpoint.
    pub target: Target,
    /// What in it must never be shown.
    pub secrets: Secrets,
}

/// The two ways to reach a server.
#[expect(missing_debug_implementations, reason = "it holds secrets")]
pub enum Target {
    /// A child process, over its stdin and stdout.
    Program(Program),
    /// HTTP.
    Endpoint(Endpoint),
}

/// A program to run.
#[expect(missing_debug_implementations, reason = "it holds secrets")]
pub struct Program {
    /// Its name or path.
    pub command: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// Its entry's variables, on top of all others.
    pub env: BTreeMap<String, String>,
    /// Variables that tell it where its folders are. They are no secrets.
    pub paths: BTreeMap<String, String>,
    /// The names of the variables that it does not inherit.
    pub withheld: Vec<String>,
    /// Its working folder.
    pub cwd: Option<PathBuf>,
    /// A folder to make before it starts.
    pub data_folder: Option<PathBuf>,
}

/// A URL to connect to.
#[expect(missing_debug_implementations, reason = "it holds secrets")]
pub struct Endpoint {
    /// The URL.
    pub url: String,
    /// Headers for every request.
    pub headers: BTreeMap<String, String>,
    /// A program that prints more headers, as a JSON object. It runs at each start.
    pub headers_helper: Option<Box<Program>>,
    /// Whether the older HTTP+SSE transport is tried before Streamable HTTP.
    pub prefers_sse: bool,
    /// How to sign in, if it asks for that.
    pub oauth: OAuthSettings,
}

/// What a server's OAuth needs beyond its own metadata.
#[derive(Default)]
#[expect(missing_debug_implementations, reason = "it holds secrets")]
pub struct OAuthSettings {
    /// A client that was registered beforehand.
    pub client_id: Option<String>,
    /// That client's secret.
    pub client_secret: Option<String>,
    /// The address of the client's metadata document.
    pub client_metadata_url: Option<String>,
    /// More scopes, separated by blanks.
    pub scope: Option<String>,
    /// The scopes to ask for, whatever the server demands.
    pub only_scopes: Option<String>,
    /// A fixed port for the browser to come back to, as written.
    pub callback_port: Option<String>,
}

/// The settings that do not depend on the transport.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The limit for a call, not counting the wait for a user's answer.
    /// Progress restarts it.
    pub call_time: Duration,
    /// The limit for starting and listing.
    pub connect_time: Duration,
    /// How long it may go unused before it is stopped.
    pub idle_time: Option<Duration>,
    /// Where a result's text is cut.
    pub max_output_chars: Option<usize>,
    /// Whether the server's hints about its tools are believed.
    pub trusts_annotations: bool,
    /// Lists of globs. A tool must be on each of them.
    pub includes: Vec<Vec<String>>,
    /// Globs of the tools to leave out.
    pub exclude: Vec<String>,
    /// Globs of the tools that a budget always offers.
    pub pin: Vec<String>,
    /// What it offers besides tools.
    pub offer: Offer,
    /// Whether `lock` tells it that its client can do everything.
    pub locks_all_tools: bool,
    /// Which generation is tried first, whatever the client's.
    pub generation: Option<Generation>,
}

/// The two ways in which MCP is spoken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Generation {
    /// `initialize` begins a session.
    Handshake,
    /// Each request stands alone.
    Stateless,
}

/// Which of a server's other things are taken in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the protocol's")]
pub struct Offer {
    pub instructions: bool,
    pub prompts: bool,
    pub resources: bool,
    pub skills: bool,
}

impl Offer {
    /// All of them.
    pub const ALL: Self = Self {
        instructions: true,
        prompts: true,
        resources: true,
        skills: true,
    };
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            call_time: Duration::from_secs(600),
            connect_time: Duration::from_secs(120),
            idle_time: None,
            max_output_chars: None,
            trusts_annotations: false,
            includes: Vec::new(),
            exclude: Vec::new(),
            pin: Vec::new(),
            offer: Offer::ALL,
            locks_all_tools: false,
            generation: None,
        }
    }
}

impl Settings {
    pub(crate) fn offers(&self, server: &str, tool: &str) -> bool {
        self.includes
            .iter()
            .all(|include| any_matches(include, tool))
            && !self.exclude.iter().any(|glob| excludes(glob, server, tool))
    }

    pub(crate) fn pins(&self, tool: &str) -> bool {
        any_matches(&self.pin, tool)
    }
}

/// An exclusion is read as widely as a `deny`: in any case, and also with the
/// server's name in front.
pub(crate) fn excludes(glob: &str, server: &str, tool: &str) -> bool {
    let loose = loose_name(glob);
    let prefixes = [
        String::new(),
        format!("{server}/"),
        format!("{server}."),
        format!("{server}__"),
        callable_name(server, ""),
        capability_id(server, ""),
    ];
    let mut globs = prefixes
        .iter()
        .filter_map(|it| loose.strip_prefix(&loose_name(it)));
    globs.any(|glob| glob_matches(glob, &loose_name(tool)))
}

fn any_matches(globs: &[String], tool: &str) -> bool {
    globs.iter().any(|glob| glob_matches(glob, tool))
}

/// Where a server's tools are recorded.
#[derive(Clone)]
#[expect(missing_debug_implementations, reason = "it may hold secrets")]
pub struct LockSpec {
    /// The lock file.
    pub file: PathBuf,
    /// The digest of the server's entry. A record is listed without a start
    /// only while its own digest is the same.
    pub entry_digest: String,
    /// The values that the entry spells out. A record has `${NAME}` for each.
    pub literals: BTreeMap<String, String>,
}

/// Fits a server with conventions of its own into the registry.
pub trait Adapter: Send + Sync {
    /// The tool's name here, from its name on the wire.
    fn local_name<'a>(&self, wire_name: &'a str) -> &'a str;
    /// Adjusts a tool, or leaves it out.
    fn finish(&self, tool: Tool) -> Option<Tool>;
    /// The HTTP header that carries the calling user's ID.
    fn user_header(&self) -> &'static str;
}
