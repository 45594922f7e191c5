//! A marketplace: a folder with a file that lists plugins. Nothing is ever fetched.

use std::path::{Path, PathBuf};

use serde_json::Value;
use toolbind_files::{FileError, resolve};
use toolbind_registry::text::{quoted, quoted_list};
use toolbind_registry::{Code, Diagnostic};

use super::manifest::{Listing, Manifest};

/// Claude Code's, and Codex's.
const FILES: [&str; 2] = [
    ".claude-plugin/marketplace.json",
    ".agents/plugins/marketplace.json",
];

pub(crate) fn is_marketplace(folder: &Path) -> bool {
    files_in(folder).next().is_some()
}

/// A link that leads nowhere counts too, so that reading it fails.
fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let files = FILES.iter().map(|name| folder.join(name));
    files.filter(|file| file.symlink_metadata().is_ok())
}

/// A plugin whose source lies in the marketplace.
pub(super) struct Listed {
    /// As the user would write it.
    pub(super) folder: PathBuf,
    pub(super) root: PathBuf,
    pub(super) listing: Listing,
}

/// What the marketplace files of one folder say.
#[derive(Default)]
pub(super) struct Marketplace {
    pub(super) plugins: Vec<Listed>,
    pub(super) diagnostics: Vec<Diagnostic>,
    /// The entries whose source is not local.
    elsewhere: Vec<Manifest>,
}

impl Marketplace {
    /// Any other folder gives an empty one.
    pub(super) fn read(folder: &Path) -> Self {
        let mut marketplace = Self::default();
        for file in files_in(folder) {
            if let Err(error) = marketplace.read_file(folder, &file) {
                marketplace.diagnostics.push(error.into());
            }
        }
        marketplace.report_what_is_elsewhere();
        marketplace
    }

    fn read_file(&mut self, folder: &Path, file: &Path) -> Result<(), FileError> {
        let text = toolbind_files::read(file)?.unwrap_or_default();
        let document: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| FileError::new(file, "parse", error))?;
        let Value::Array(entries) = &document["plugins"] else {
            return Err(FileError::new(file, "use", "`plugins` must be a list"));
        };
        let base = document["metadata"]["pluginRoot"].as_str().unwrap_or(".");
        for (index, fields) in entries.iter().enumerate() {
            let name = &fields["name"];
            let outcome = match Manifest::new(file, fields.clone()) {
                None => Err("it has no `name`".into()),
                Some(_) if entries[..index].iter().any(|it| it["name"] == *name) => {
                    Err("an earlier one has its name".into())
                }
                Some(entry) => self.take(folder, base, entry),
            };
            if let Err(cause) = outcome {
                let which = name
                    .as_str()
                    .map_or(format!("number {}", index + 1), quoted);
                let message = format!("cannot load the plugin {which}: {cause}");
                let error = Diagnostic::error(Code::UnreadablePlugin, message);
                self.diagnostics.push(error.in_file(file));
            }
        }
        Ok(())
    }

    fn take(&mut self, folder: &Path, base: &str, entry: Manifest) -> Result<(), String> {
        // A repository may list the same plugins for both hosts.
        if self.has(&entry.name) {
            return Ok(());
        }
        let Some(source) = local_path(&entry.fields["source"])? else {
            self.elsewhere.push(entry);
            return Ok(());
        };
        let path = source_folder(folder, base, source);
        let root = resolve(&path);
        let marketplace = resolve(folder);
        let source = quoted(source);
        if !root.starts_with(&marketplace) {
            return Err(format!("its source {source} is outside the marketplace"));
        }
        if !root.is_dir() {
            return Err(format!("its source {source} is no folder"));
        }
        let mut shares_folder = false;
        for other in self.plugins.iter_mut().filter(|it| it.root == root) {
            if other.listing.entry.path != entry.path {
                return Ok(());
            }
            other.listing.shares_folder = true;
            shares_folder = true;
        }
        self.plugins.push(Listed {
            // Collecting drops the `./` that sources put first.
            folder: path.components().collect(),
            root,
            listing: Listing {
                entry,
                marketplace,
                shares_folder,
            },
        });
        Ok(())
    }

    fn has(&self, name: &str) -> bool {
        self.plugins.iter().any(|it| it.listing.entry.name == name)
    }

    fn report_what_is_elsewhere(&mut self) {
        let mut entries = std::mem::take(&mut self.elsewhere);
        entries.retain(|entry| !self.has(&entry.name));
        let Some(first) = entries.first() else {
            return;
        };
        let mut names: Vec<_> = entries.iter().map(|entry| &entry.name).collect();
        names.sort();
        names.dedup();
        let message = format!(
            "toolbind fetches no plugin, so it leaves out those whose source is not local; to use \
             one, download it and name it with `--plugin-dir`: {}",
            quoted_list(names)
        );
        let warning = Diagnostic::warning(Code::UnfetchedPlugin, message);
        self.diagnostics.push(warning.in_file(&first.path));
    }
}

/// The path of a source, or `None` if it would have to be fetched.
fn local_path(source: &Value) -> Result<Option<&str>, &'static str> {
    if let Value::String(text) = source {
        let is_address =
            text.contains(':') && !text.starts_with('.') && !Path::new(text).has_root();
        return Ok((!is_address).then_some(text));
    }
    match source["source"].as_str() {
        Some("local") => match source["path"].as_str() {
            Some(path) => Ok(Some(path)),
            None => Err("its local `source` has no `path`"),
        },
        // This is how a repository names itself to Codex.
        Some("url") if source["url"] == "./" || source["url"] == "." => Ok(Some(".")),
        Some(_) => Ok(None),
        None => Err("its `source` must be a path, or an object with a `source` of its own"),
    }
}

/// `pluginRoot` is meant for bare names, but authors use it for `./name` too.
fn source_folder(marketplace: &Path, base: &str, source: &str) -> PathBuf {
    let mut places = [
        marketplace.join(base).join(source),
        marketplace.join(source),
    ];
    if source.starts_with('.') {
        places.reverse();
    }
    let [likely, other] = places;
    if !likely.exists() && other.exists() {
        return other;
    }
    likely
}
