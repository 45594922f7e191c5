//! Keeps a gateway from reaching itself, which would start processes, or pass
//! calls round, without end.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic};

use crate::config::{Recipe, ServerEntry};
use crate::project::is_same_file;

/// Lists the configs that the gateways above this process serve.
const CHAIN_VARIABLE: &str = "TOOLBIND_GATEWAYS";

/// A config that is to be served leads back to itself.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GatewayLoop {
    /// This process descends from a gateway that serves the same config.
    #[error("{} leads back to itself: a gateway above this one serves it already", .0.display())]
    ServedAbove(PathBuf),
    /// One of its entries starts this gateway, or has its address.
    #[error(
        "{} leads back to itself through the server {}; remove or disable that entry",
        .config.display(),
        quoted(.server)
    )]
    OwnServer {
        /// The config.
        config: PathBuf,
        /// The entry's name.
        server: String,
    },
}

impl From<GatewayLoop> for Diagnostic {
    fn from(error: GatewayLoop) -> Self {
        Self::error(Code::Config, error)
    }
}

fn configs_served_above() -> Vec<PathBuf> {
    let chain = std::env::var_os(CHAIN_VARIABLE).unwrap_or_default();
    let paths = std::env::split_paths(&chain);
    paths.filter(|path| !path.as_os_str().is_empty()).collect()
}

fn is_served(config: &Path, served: &[PathBuf]) -> bool {
    served.iter().any(|it| is_same_file(it, config))
}

/// Tells the entry's process, and so all below it, that its config is served.
pub(crate) fn extend_chain(entry: &mut ServerEntry) {
    let mut configs = configs_served_above();
    configs.extend(std::path::absolute(&entry.file));
    if let Ok(chain) = std::env::join_paths(configs) {
        let chain = chain.to_string_lossy().into_owned();
        entry
            .placeholders
            .paths
            .insert(CHAIN_VARIABLE.into(), chain);
    }
}

pub(crate) fn refuse_chain(served: &[PathBuf]) -> Result<(), GatewayLoop> {
    let mut above = configs_served_above().into_iter();
    match above.find(|config| is_served(config, served)) {
        Some(config) => Err(GatewayLoop::ServedAbove(config)),
        None => Ok(()),
    }
}

pub(crate) fn refuse_entry(
    entry: &ServerEntry,
    served: &[PathBuf],
    own_address: Option<SocketAddr>,
) -> Result<(), GatewayLoop> {
    let is_loop = match (entry.recipe(), own_address) {
        (Some(Recipe::Program(program)), _) => serves_our_config(entry, &program.args, served),
        (Some(Recipe::Endpoint(endpoint)), Some(address)) => is_url_of(&endpoint.url, address),
        _ => false,
    };
    if is_loop {
        return Err(GatewayLoop::OwnServer {
            config: entry.file.clone(),
            server: entry.name.clone(),
        });
    }
    Ok(())
}

fn serves_our_config(entry: &ServerEntry, args: &[String], served: &[PathBuf]) -> bool {
    let folder = entry.folder.clone().unwrap_or_default();
    let mut paths = args.iter().map(|arg| arg.trim_start_matches("--config="));
    args.iter().any(|arg| arg == "serve") && paths.any(|it| is_served(&folder.join(it), served))
}

fn is_url_of(url: &str, address: SocketAddr) -> bool {
    let url = url.trim_end_matches('/');
    let port = address.port();
    ["localhost", "127.0.0.1", "[::1]", &address.ip().to_string()]
        .iter()
        .any(|name| url == format!("http://{name}:{port}/mcp"))
}
