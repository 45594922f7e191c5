//! A host's list of the servers that may, or may not, run.

use serde::Deserialize;
use toolbind_registry::text::glob_matches;

use super::recipe::Recipe;

/// One item. Only Claude Code has the objects.
#[derive(Clone, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(super) enum ListedServer {
    Name(String),
    ByName { server_name: String },
    ByCommand { server_command: Vec<String> },
    ByUrl { server_url: String },
}

impl ListedServer {
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Name(name) | Self::ByName { server_name: name } => Some(name),
            Self::ByCommand { .. } | Self::ByUrl { .. } => None,
        }
    }

    /// Whether it has the server's command or URL. `None` if it speaks of neither, or the other.
    fn has_target(&self, recipe: Option<&Recipe>) -> Option<bool> {
        match (self, recipe?) {
            (Self::ByCommand { server_command }, Recipe::Program(program)) => {
                Some(server_command.split_first() == Some((&program.command, &program.args)))
            }
            (Self::ByUrl { server_url }, Recipe::Endpoint(endpoint)) => {
                Some(glob_matches(server_url, &endpoint.url))
            }
            _ => None,
        }
    }

    fn has_name(&self, name: &str) -> bool {
        self.name().is_some_and(|it| it.eq_ignore_ascii_case(name))
    }
}

/// Whether a list of forbidden servers has this one.
pub(super) fn forbids(list: &[ListedServer], name: &str, recipe: Option<&Recipe>) -> bool {
    list.iter()
        .any(|it| it.has_name(name) || it.has_target(recipe) == Some(true))
}

/// Whether a list of the only servers has this one. Where it lists commands or
/// URLs, a name is not enough.
pub(super) fn permits(list: &[ListedServer], name: &str, recipe: Option<&Recipe>) -> bool {
    let by_target: Vec<_> = list.iter().filter_map(|it| it.has_target(recipe)).collect();
    if by_target.is_empty() {
        return list.iter().any(|it| it.has_name(name));
    }
    by_target.contains(&true)
}
