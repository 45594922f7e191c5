//! A skill as its author wrote it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::{Map, Value};
use toolbind_registry::text::{quoted, shortened};
use toolbind_registry::{Diagnostic, McpBinding, Plugin};
use toolbind_skill_file::{MAX_FILES, bundled_files, bundled_path, entries};

use crate::SkillError;
use crate::references::References;

const MAX_BUNDLED_BYTES: u64 = 16 << 20;

/// Where a skill comes from. Of two with one name, the earlier scope wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// A folder that the user named.
    Named,
    /// A linked plugin crate.
    Embedded,
    /// The project. Its `allowed-tools` grant nothing until they are approved.
    Project,
    /// The home folder.
    User,
}

/// What `skill!` leaves in the binary.
#[doc(hidden)]
pub struct Embedded {
    pub plugin: &'static Plugin,
    pub path: &'static str,
    pub text: &'static str,
    pub body_start: usize,
    pub frontmatter_json: &'static str,
    pub files: &'static [(&'static str, &'static [u8])],
}

inventory::collect!(Embedded);

#[derive(Debug)]
pub(crate) enum Bundle {
    Embedded(&'static [(&'static str, &'static [u8])]),
    /// The skill's folder, with links resolved.
    #[cfg_attr(not(feature = "folders"), expect(dead_code))]
    Folder(PathBuf),
}

/// A skill: instructions for a model, with a name and a description.
#[derive(Debug)]
pub struct Skill {
    pub(crate) name: String,
    description: String,
    pub(crate) package: Option<String>,
    pub(crate) path: PathBuf,
    pub(crate) text: Cow<'static, str>,
    pub(crate) body_start: usize,
    frontmatter: Map<String, Value>,
    pub(crate) bundle: Bundle,
    pub(crate) scope: Scope,
    pub(crate) is_approved: bool,
    /// A plugin folder's path variables.
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) references: OnceLock<References>,
}

impl Skill {
    pub(crate) fn new(
        path: PathBuf,
        text: Cow<'static, str>,
        body_start: usize,
        frontmatter: Map<String, Value>,
        scope: Scope,
    ) -> Self {
        let mut skill = Self {
            name: String::new(),
            description: String::new(),
            package: None,
            path,
            text,
            body_start,
            frontmatter,
            bundle: Bundle::Embedded(&[]),
            scope,
            is_approved: scope != Scope::Project,
            variables: BTreeMap::new(),
            references: OnceLock::new(),
        };
        skill.name = skill
            .field("name")
            .map_or_else(|| skill.folder_name(), |name| name.trim().into());
        skill.description = skill
            .field("description")
            .unwrap_or_else(|| first_paragraph(skill.body()));
        skill
    }

    pub(crate) fn embedded(entry: &'static Embedded) -> Self {
        let fields =
            serde_json::from_str(entry.frontmatter_json).expect("`skill!` writes a JSON object");
        let text = entry.text.trim_start_matches('\u{feff}');
        let skill = Self::new(
            entry.path.into(),
            text.into(),
            entry.body_start,
            fields,
            Scope::Embedded,
        );
        Self {
            package: Some(entry.plugin.package.into()),
            bundle: Bundle::Embedded(entry.files),
            ..skill
        }
    }

    /// The name. A plugin folder's skill is called `plugin:skill`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the model reads to decide when to use the skill.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The plugin that brought the skill.
    pub fn package(&self) -> Option<&str> {
        self.package.as_deref()
    }

    /// The skill's file. For an embedded skill it is relative to its crate.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the skill comes from.
    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// Whether its `allowed-tools` count.
    pub fn is_approved(&self) -> bool {
        self.is_approved
    }

    /// The whole file.
    pub fn source(&self) -> &str {
        &self.text
    }

    /// The text after the frontmatter.
    pub fn body(&self) -> &str {
        &self.text[self.body_start..]
    }

    /// Every frontmatter field, known or not.
    pub fn frontmatter(&self) -> &Map<String, Value> {
        &self.frontmatter
    }

    /// The entries of `allowed-tools`, as written.
    pub fn allowed_tools(&self) -> Vec<String> {
        self.list("allowed-tools")
    }

    /// The entries of `requires`, at the top level or under `metadata`.
    pub fn requires(&self) -> Vec<String> {
        let nested = self
            .frontmatter
            .get("metadata")
            .and_then(|metadata| metadata.get("requires"));
        self.frontmatter
            .get("requires")
            .into_iter()
            .chain(nested)
            .flat_map(entries)
            .collect()
    }

    /// The names in `arguments`.
    pub fn argument_names(&self) -> Vec<String> {
        self.list("arguments")
    }

    /// False where `disable-model-invocation` keeps the skill for users.
    pub fn is_for_models(&self) -> bool {
        self.flag("disable-model-invocation") != Some(true)
    }

    /// False where `user-invocable` keeps the skill for models.
    pub fn is_for_users(&self) -> bool {
        self.flag("user-invocable") != Some(false)
    }

    /// A scalar field as text, unless it is blank.
    pub fn field(&self, key: &str) -> Option<String> {
        let text = match self.frontmatter.get(key)? {
            Value::String(text) => text.clone(),
            scalar @ (Value::Number(_) | Value::Bool(_)) => scalar.to_string(),
            _ => return None,
        };
        (!text.trim().is_empty()).then_some(text)
    }

    fn list(&self, key: &str) -> Vec<String> {
        self.frontmatter.get(key).map(entries).unwrap_or_default()
    }

    fn flag(&self, key: &str) -> Option<bool> {
        match self.field(key)?.trim().to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    /// Whether the tool came with the skill's own plugin.
    pub(crate) fn owns(&self, tool: &McpBinding) -> bool {
        self.package.is_some() && tool.package == self.package
    }

    /// Whether the file is a `SKILL.md`, and not a plugin's flat command file.
    pub(crate) fn has_folder(&self) -> bool {
        self.path
            .file_name()
            .is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"))
    }

    pub(crate) fn folder_name(&self) -> String {
        let folder = self
            .path
            .parent()
            .and_then(Path::file_name)
            .filter(|_| self.has_folder());
        folder
            .or(self.path.file_stem())
            .unwrap_or_default()
            .to_string_lossy()
            .into()
    }

    /// The bundled files, as sorted relative paths.
    pub fn files(&self) -> Vec<String> {
        let mut files = self.all_files();
        files.truncate(MAX_FILES);
        files
    }

    pub(crate) fn all_files(&self) -> Vec<String> {
        match &self.bundle {
            Bundle::Embedded(files) => files.iter().map(|(path, _)| (*path).into()).collect(),
            Bundle::Folder(folder) => bundled_files(folder),
        }
    }

    /// Reads a bundled file. Nothing outside the skill's folder, and no hidden file, can be read.
    pub fn read_file(&self, path: &str) -> Result<Cow<'static, [u8]>, SkillError> {
        let refuse = |cause: &str| {
            SkillError(format!(
                "cannot read {} of the skill {}: {cause}",
                quoted(path),
                quoted(&self.name)
            ))
        };
        let folder = match &self.bundle {
            Bundle::Folder(folder) => folder,
            Bundle::Embedded(files) => {
                let file = files
                    .iter()
                    .find(|(name, _)| *name == path.trim_start_matches("./"));
                return file
                    .map(|(_, bytes)| (*bytes).into())
                    .ok_or_else(|| refuse("it has no such file"));
            }
        };
        // One answer for "missing" and "outside", so that no other path can be probed.
        let real = bundled_path(folder, path)
            .ok_or_else(|| refuse("there is no such file inside the skill's folder"))?;
        if real
            .metadata()
            .is_ok_and(|metadata| metadata.len() > MAX_BUNDLED_BYTES)
        {
            return Err(refuse("it is over the limit of 16 MiB"));
        }
        std::fs::read(real)
            .map(Cow::Owned)
            .map_err(|error| refuse(&error.to_string()))
    }

    /// The MIME type of a bundled file, by its extension.
    #[doc(hidden)]
    pub fn media_type(path: &str) -> &'static str {
        match &*path.rsplit('.').next().unwrap_or_default().to_lowercase() {
            "md" => "text/markdown",
            "txt" | "py" | "sh" | "js" | "ts" | "rs" | "yaml" | "yml" | "toml" | "csv" | "html" => {
                "text/plain"
            }
            "json" => "application/json",
            "png" => "image/png",
            "jpg" | "jpeg" => "image/jpeg",
            "gif" => "image/gif",
            "webp" => "image/webp",
            _ => "application/octet-stream",
        }
    }

    /// Places a diagnostic at a frontmatter key, or else at the top of the file.
    pub(crate) fn at_key(&self, key: &str, diagnostic: Diagnostic) -> Diagnostic {
        let found = self.text[..self.body_start].find(&format!("\n{key}:"));
        let span = found.map_or(0..0, |start| start + 1..start + 1 + key.len());
        diagnostic.in_file(&self.path).at(&self.text, span)
    }
}

impl AsRef<Skill> for Skill {
    fn as_ref(&self) -> &Skill {
        self
    }
}

fn first_paragraph(body: &str) -> String {
    let lines = body.lines().map(str::trim);
    let text = lines
        .clone()
        .skip_while(|line| line.is_empty() || line.starts_with('#') || *line == "---");
    let paragraph = text
        .take_while(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    let heading = || {
        lines
            .map(|line| line.trim_start_matches(['#', ' ']))
            .find(|line| !line.is_empty())
    };
    let paragraph = if paragraph.is_empty() {
        heading().unwrap_or_default()
    } else {
        &paragraph
    };
    shortened(
        paragraph.trim_start_matches("description:").trim_start(),
        1000,
    )
}
