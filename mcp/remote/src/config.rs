//! What a plugin tells its host about itself.

use serde::{Deserialize, Serialize};

use crate::error::PluginError;

/// A remote plugin's identity. It is also the body of the register request.
///
/// ```no_run
/// use toolbind::remote::{HttpHost, PluginConfig, Trust};
/// use toolbind::{Registry, link};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let secret = std::env::var("PLUGIN_SECRET")?;
/// let config = PluginConfig::new("com.example.words", "Words", "/mcp")?;
/// let http = config.endpoint(Registry::new(link![wordcount])?, Trust::Secret(secret.clone()))?;
/// let listener = http.bind("127.0.0.1:9000".parse()?)?;
/// let registration = config.register(HttpHost::new("http://127.0.0.1:8080", &secret));
/// http.serve(listener, std::future::pending()).await?;
/// registration.unregister().await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PluginConfig {
    pub(crate) plugin_id: String,
    pub(crate) name: String,
    pub(crate) path: String,
    pub(crate) expose_external: bool,
    pub(crate) version: String,
}

impl PluginConfig {
    /// Describes a plugin whose endpoint is at `path`. Its version is 0.0.1.
    pub fn new(plugin_id: &str, name: &str, path: &str) -> Result<Self, PluginError> {
        let config = Self {
            plugin_id: plugin_id.into(),
            name: name.into(),
            path: path.into(),
            expose_external: false,
            version: "0.0.1".into(),
        };
        match check_id(plugin_id).and_then(|()| config.check_name_and_path()) {
            Ok(()) => Ok(config),
            Err(rule) => Err(PluginError::Invalid {
                plugin_id: plugin_id.into(),
                rule,
            }),
        }
    }

    /// Sets the version.
    pub fn version(mut self, version: &str) -> Self {
        self.version = version.into();
        self
    }

    /// Lets the host offer the tools to outside MCP clients too, once its admin
    /// has enabled the plugin.
    pub fn expose_external(mut self, expose_external: bool) -> Self {
        self.expose_external = expose_external;
        self
    }

    /// Gives the rule that is broken, if one is.
    pub(crate) fn check_name_and_path(&self) -> Result<(), &'static str> {
        if self.name.trim().is_empty() {
            return Err("`name` is empty");
        }
        if !is_plain_path(&self.path) {
            return Err(
                "`path` must start with `/`, and hold only letters, digits, `-._~` and single \
                 slashes, with no `..`",
            );
        }
        Ok(())
    }
}

fn check_id(plugin_id: &str) -> Result<(), &'static str> {
    if plugin_id.contains("__") {
        return Err("its ID may not hold `__`, which separates it from a tool's name");
    }
    if plugin_id.is_empty() || !plugin_id.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("its ID travels in a header, so it must be ASCII without blanks");
    }
    Ok(())
}

/// The path is appended to the admin's URL, so nothing in it may lead anywhere else.
fn is_plain_path(path: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.starts_with('/')
        && !path.contains("//")
        && !path.split('/').any(|part| part == "..")
        && path.bytes().all(is_plain)
}
