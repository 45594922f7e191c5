//! Where the answer "always" goes.

use std::path::PathBuf;
use std::sync::Arc;

use toolbind::host::Owner;
use toolbind::{BoxFuture, Effect, Host, McpBinding};
use toolbind_host::{ConfigFile, is_same_file};
use toolbind_registry::RuleKeeper;

use crate::terminal::{diagnose, program_name};

/// Keeps `allow` rules in the user's config.
pub(super) struct UsersRules(pub(super) Arc<Host>);

impl UsersRules {
    /// The config that is served in place of the user's, whose own `allow` rules then do not count.
    fn named_config(&self) -> Option<PathBuf> {
        let sources = self.0.sources();
        let users = sources.folders.user_config();
        if sources.configs.iter().any(|it| is_same_file(it, &users)) {
            return None;
        }
        std::path::absolute(sources.configs.first()?).ok()
    }

    /// Another project may have another server of the same name.
    fn is_of_project(&self, tool: &McpBinding) -> bool {
        let plan = self.0.plan();
        let mut namesakes = plan.servers.iter().filter(|it| it.name == tool.server);
        namesakes.any(|it| it.entry.owner == Owner::Project || it.entry.section.is_some())
    }
}

impl RuleKeeper for UsersRules {
    fn command_to_allow(&self, tool: &McpBinding) -> String {
        let mut command = format!("{} rule allow {}", program_name(), tool.callable_name);
        if let Some(config) = self.named_config() {
            let path = config.to_string_lossy();
            command += &format!(
                " --local --config {}",
                shlex::try_quote(&path).unwrap_or_default()
            );
        } else if self.is_of_project(tool) {
            command += " --local";
        }
        command
    }

    fn allow(&self, tool: &McpBinding) -> BoxFuture<'_, ()> {
        let sources = self.0.sources();
        let of_project = self.is_of_project(tool).then(|| sources.project_section());
        let config = ConfigFile {
            path: sources.folders.user_config(),
            section: self.named_config().or(of_project),
        };
        // A callable name is never a glob, whatever the tool's own name is.
        let outcome = config.add_rule(Effect::Allow, &tool.callable_name);
        Box::pin(async move {
            match outcome {
                Ok(_) => self.0.follow_now().await,
                Err(error) => diagnose(&error.into()),
            }
        })
    }
}
