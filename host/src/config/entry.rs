//! One server's entry. It is parsed once, when its file is read.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use toolbind_bridge::{Launch, Launcher, Settings};
use toolbind_files::sorted_json;
use toolbind_reference::hosts::Format;

use super::dialect::{format_of_path, native_entry};
use super::entry_error::EntryError;
use super::expand::{Expansion, Placeholders};
use super::fields::Fields;
use super::launch::Occasion;
use super::recipe::{Recipe, Transport};
use super::{keys, launch, settings};
use crate::plugin_folder::{PluginFolder, PluginFormat};

/// Whose file an entry is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Owner {
    /// The user's own config, or one that they named.
    User,
    /// The project's. It came with a `git clone`, so it waits for approval.
    Project,
    /// A plugin folder that the user named.
    Plugin,
}

/// A server's entry, with its placeholders unexpanded.
#[derive(Clone)]
#[non_exhaustive]
pub struct ServerEntry {
    /// The name that the file gives it.
    pub name: String,
    /// The file.
    pub file: PathBuf,
    /// Whose file that is.
    pub owner: Owner,
    /// The transport that it declares or implies.
    pub transport: Transport,
    /// Whether it is switched off.
    pub is_disabled: bool,
    /// The project that it is private to, if any.
    pub section: Option<PathBuf>,
    pub(crate) plugin: Option<Arc<PluginFolder>>,
    pub(crate) placeholders: Placeholders,
    /// Where its relative paths start, unless that is the working folder.
    pub(crate) folder: Option<PathBuf>,
    parsed: Arc<Parsed>,
}

struct Parsed {
    content: String,
    /// In our own keys.
    native: Value,
    usable: Result<(Settings, Recipe), EntryError>,
}

impl ServerEntry {
    /// Takes an entry in the `mcpServers` form. What is wrong with it is kept
    /// for [`problem`](Self::problem).
    #[doc(hidden)]
    pub fn parse(name: &str, written: &Value, file: &Path, owner: Owner) -> Self {
        Self::in_format(name, written, file, owner, format_of_path(file))
    }

    pub(super) fn in_format(
        name: &str,
        written: &Value,
        file: &Path,
        owner: Owner,
        format: Option<Format>,
    ) -> Self {
        let native = native_entry(written, format);
        let transport = Transport::of(Fields(&native));
        let parsed = Parsed {
            content: content(written),
            usable: settings_and_recipe(Fields(&native)),
            native,
        };
        Self {
            name: name.into(),
            file: file.into(),
            owner,
            transport,
            is_disabled: written["disabled"] == true || written["enabled"] == false,
            section: None,
            plugin: None,
            placeholders: Placeholders::new(Expansion::Braces),
            folder: None,
            parsed: Arc::new(parsed),
        }
    }

    /// The text that an approval or a lock record is tied to. Switching the
    /// entry off and on leaves it alone.
    pub fn content(&self) -> &str {
        &self.parsed.content
    }

    /// Why the server cannot be used as things stand, such as an unset
    /// variable. It starts nothing, and reads no file.
    pub fn problem(&self) -> Option<EntryError> {
        self.fill_in(Occasion::Look).err()
    }

    /// Whether both would start the same server, in the same way.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.file == other.file
            && self.content() == other.content()
            && self.section == other.section
            && self.folder == other.folder
            && self.placeholders.paths == other.placeholders.paths
            && self.placeholders.options == other.placeholders.options
    }

    /// What is wrong, if it does not say which program or endpoint it means.
    pub(crate) fn lost_target(&self) -> Option<&EntryError> {
        use EntryError::{Missing, NoTarget, NotAnObject, TwoTargets, UnknownTransport};

        let problem = self.parsed.usable.as_ref().err()?;
        matches!(
            problem,
            Missing(_) | NoTarget | NotAnObject | TwoTargets | UnknownTransport
        )
        .then_some(problem)
    }

    /// The values of `env` or `headers` that hold no placeholder.
    pub(crate) fn literals(&self) -> BTreeMap<String, String> {
        let mut values = self.values().cloned().unwrap_or_default();
        values.retain(|_, value| !value.contains('$'));
        values
    }

    pub(super) fn native(&self) -> &Value {
        &self.parsed.native
    }

    pub(super) fn parse_error(&self) -> Option<&EntryError> {
        self.parsed.usable.as_ref().err()
    }

    pub(crate) fn settings(&self) -> Option<&Settings> {
        let (settings, _) = self.parsed.usable.as_ref().ok()?;
        Some(settings)
    }

    pub(crate) fn recipe(&self) -> Option<&Recipe> {
        let (_, recipe) = self.parsed.usable.as_ref().ok()?;
        Some(recipe)
    }

    fn fill_in(&self, occasion: Occasion) -> Result<Launch, EntryError> {
        let (_, recipe) = self.parsed.usable.as_ref().map_err(Clone::clone)?;
        launch::fill_in(
            recipe,
            &self.placeholders,
            self.starting_folder(recipe),
            occasion,
        )
    }

    /// Codex's paths start at the plugin's root. A plugin that is also for
    /// Claude Code shows by a `cwd` that it counts on that.
    fn starting_folder(&self, recipe: &Recipe) -> Option<&Path> {
        let Some(plugin) = &self.plugin else {
            return self.folder.as_deref();
        };
        let has_cwd = matches!(recipe, Recipe::Program(program) if program.cwd.is_some());
        let is_for_codex = plugin.format == PluginFormat::Codex
            || (has_cwd && PluginFormat::Codex.is_declared_in(&plugin.root));
        is_for_codex.then_some(&plugin.root)
    }
}

fn settings_and_recipe(fields: Fields) -> Result<(Settings, Recipe), EntryError> {
    keys::refuse_lookalikes(fields.0)?;
    Ok((settings::parse(fields)?, Recipe::parse(fields)?))
}

fn content(written: &Value) -> String {
    let mut entry = written.clone();
    if let Value::Object(fields) = &mut entry {
        fields.retain(|key, _| key != "disabled" && key != "enabled");
    }
    sorted_json(entry)
}

#[doc(hidden)]
impl Launcher for ServerEntry {
    fn launch(&self) -> Result<Launch, Box<dyn Error + Send + Sync>> {
        Ok(self.fill_in(Occasion::Start)?)
    }
}

/// It leaves out the fields, where a secret may stand in plain text.
impl fmt::Debug for ServerEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerEntry")
            .field("name", &self.name)
            .field("file", &self.file)
            .field("owner", &self.owner)
            .field("transport", &self.transport)
            .finish_non_exhaustive()
    }
}
