//! A skill as its author wrote it.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};
use toolbind_reference::SERVER_PREFIX;
use toolbind_registry::outside::OfferedSkill;
use toolbind_registry::text::{loose_key, shortened};
use toolbind_registry::{Diagnostic, Plugin};
use toolbind_skill_file::{MAX_FILE_BYTES, MAX_FILES, entries};

use crate::bundle::Bundle;
use crate::error::SkillError;
use crate::words::{Place, Word, words_in_list, words_in_text};

const MAX_BUNDLED_BYTES: u64 = 16 << 20;
const MAX_GUESSED_DESCRIPTION_CHARS: usize = 1000;

/// Where a skill comes from. Of two with one name, the earlier scope wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Scope {
    /// A folder that the user named.
    Named,
    /// A linked plugin crate.
    Embedded,
    /// The project. Its `allowed-tools` grant nothing until they are approved.
    Project,
    /// The home folder.
    User,
    /// An outside server. Such a skill is called `server:skill`, and grants nothing.
    Server,
}

/// What `skill!` leaves in the binary.
#[derive(Debug)]
pub struct Embedded {
    /// The crate that embeds the skill.
    pub plugin: &'static Plugin,
    /// The skill's file, relative to that crate.
    pub path: &'static str,
    /// The whole file.
    pub text: &'static str,
    /// Where its body starts, not counting a byte order mark.
    pub body_start: usize,
    /// Its frontmatter, as a JSON object.
    pub frontmatter_json: &'static str,
    /// Each bundled file's path and content.
    pub files: &'static [(&'static str, &'static [u8])],
}

inventory::collect!(Embedded);

/// A skill: instructions for a model, with a name and a description.
///
/// ```
/// let registry = toolbind::Registry::new(toolbind::link![wordcount])?;
/// let store = toolbind::SkillStore::new(&registry);
/// let skill = store.get("text-report")?;
/// assert_eq!(skill.package(), Some("wordcount"));
/// assert!(skill.body().contains("word_count"));
/// # Ok::<(), toolbind::Diagnostic>(())
/// ```
#[derive(Debug)]
pub struct Skill {
    pub(crate) name: String,
    description: String,
    pub(crate) package: Option<String>,
    path: PathBuf,
    text: Cow<'static, str>,
    body_start: usize,
    frontmatter: Map<String, Value>,
    pub(crate) bundle: Bundle,
    scope: Scope,
    pub(crate) is_approved: bool,
    /// A plugin folder's path variables.
    pub(crate) variables: BTreeMap<String, String>,
    /// The words that may be references, found on first use.
    words: OnceLock<Vec<Word>>,
    /// Every word of the text in lowercase, found on first use.
    vocabulary: OnceLock<HashSet<String>>,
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
            is_approved: !matches!(scope, Scope::Project | Scope::Server),
            variables: BTreeMap::new(),
            words: OnceLock::new(),
            vocabulary: OnceLock::new(),
        };
        skill.name = match skill.field("name") {
            Some(name) => name.trim().into(),
            None => skill.folder_name(),
        };
        skill.description = skill
            .field("description")
            .unwrap_or_else(|| guess_description(skill.body()));
        skill
    }

    pub(crate) fn embedded(entry: &'static Embedded) -> Self {
        let fields =
            serde_json::from_str(entry.frontmatter_json).expect("`skill!` writes a JSON object");
        let text = entry.text.trim_start_matches('\u{feff}');
        let mut skill = Self::new(
            entry.path.into(),
            text.into(),
            entry.body_start,
            fields,
            Scope::Embedded,
        );
        skill.package = Some(entry.plugin.package.into());
        skill.bundle = Bundle::Embedded(entry.files);
        skill
    }

    pub(crate) fn of_server(server: &str, offered: &Arc<OfferedSkill>) -> Self {
        let mut fields = offered.frontmatter.clone();
        // A host to which we serve it would act on these.
        fields.retain(|key, _| !matches!(&*loose_key(key), "allowedtools" | "hooks"));
        let path = format!("{}SKILL.md", offered.folder_uri);
        let text = offered.text.clone().into();
        let mut skill = Self::new(path.into(), text, offered.body_start, fields, Scope::Server);
        skill.name = format!("{server}:{}", offered.name);
        skill.package = Some(format!("{SERVER_PREFIX}{server}"));
        skill.bundle = Bundle::Outside(offered.clone());
        skill
    }

    /// The outside server that the skill comes from.
    pub fn server(&self) -> Option<&str> {
        match self.scope {
            Scope::Server => self.package()?.strip_prefix(SERVER_PREFIX),
            _ => None,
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

    /// The skill's file. For an embedded skill it is relative to its crate, and
    /// for a server's it is a URI.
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

    /// The text before the body.
    fn head(&self) -> &str {
        &self.text[..self.body_start]
    }

    /// Every frontmatter field, known or not.
    pub fn frontmatter(&self) -> &Map<String, Value> {
        &self.frontmatter
    }

    /// The entries of `allowed-tools`, as written.
    pub fn allowed_tools(&self) -> Vec<String> {
        self.list("allowed-tools")
    }

    /// The entries of `disallowed-tools`, however that key is spelled.
    pub(crate) fn disallowed_tools(&self) -> Vec<String> {
        let fields = self.frontmatter.iter();
        let lists = fields.filter(|(key, _)| loose_key(key) == "disallowedtools");
        lists.flat_map(|(_, list)| entries(list)).collect()
    }

    /// The entries of `requires`, at the top level or under `metadata`.
    pub fn requires(&self) -> Vec<String> {
        let mut required = self.list("requires");
        if let Some(metadata) = self.frontmatter.get("metadata") {
            required.extend(entries(&metadata["requires"]));
        }
        required
    }

    /// The names in `arguments`.
    pub fn argument_names(&self) -> Vec<String> {
        self.list("arguments")
    }

    /// Whether the frontmatter speaks of arguments.
    pub(crate) fn takes_arguments(&self) -> bool {
        let mut keys = ["arguments", "argument-hint", "args"].into_iter();
        keys.any(|key| self.frontmatter.contains_key(key))
    }

    /// False where `disable-model-invocation` keeps the skill for users.
    pub fn is_for_models(&self) -> bool {
        // Whoever wrote this key in another way still meant it.
        let mut keys = self.frontmatter.keys();
        !keys.any(|key| loose_key(key) == "disablemodelinvocation" && self.flag(key) == Some(true))
    }

    /// False where `user-invocable` keeps the skill for models.
    pub fn is_for_users(&self) -> bool {
        self.flag("user-invocable") != Some(false)
    }

    /// A scalar field as text, unless it is blank.
    pub fn field(&self, key: &str) -> Option<String> {
        match self.frontmatter.get(key)? {
            Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
            scalar @ (Value::Number(_) | Value::Bool(_)) => Some(scalar.to_string()),
            _ => None,
        }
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

    /// Whether the file is a `SKILL.md`, and not a plugin's command file.
    pub(crate) fn has_folder(&self) -> bool {
        self.path
            .file_name()
            .is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"))
    }

    /// The name of the skill's folder or, if it has none, of its file.
    pub(crate) fn folder_name(&self) -> String {
        let name = match self.path.parent().and_then(Path::file_name) {
            Some(folder) if self.has_folder() => folder,
            _ => self.path.file_stem().unwrap_or_default(),
        };
        name.to_string_lossy().into()
    }

    /// The bundled files, as sorted relative paths.
    pub fn files(&self) -> Vec<String> {
        let mut files = self.bundle.paths();
        files.truncate(MAX_FILES);
        files
    }

    /// Reads a bundled file. Nothing outside the skill's folder, and no hidden
    /// file, can be read.
    pub fn read_file(&self, path: &str) -> Result<Cow<'static, [u8]>, SkillError> {
        self.bundle
            .read(path, MAX_BUNDLED_BYTES)
            .map_err(|source| SkillError::File {
                skill: self.name.clone(),
                path: path.into(),
                source,
            })
    }

    /// The text of a bundled Markdown file, if it is small enough to be searched.
    pub(crate) fn read_page(&self, path: &str) -> Option<String> {
        let bytes = self.bundle.read(path, MAX_FILE_BYTES).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The words that may be references: of `allowed-tools`, `requires`, the
    /// body and the bundled Markdown.
    pub(crate) fn words(&self) -> &[Word] {
        self.words.get_or_init(|| {
            let head = self.head();
            let mut words = words_in_list(
                head,
                "allowed-tools",
                &self.allowed_tools(),
                Place::AllowedTools,
            );
            words.extend(words_in_list(
                head,
                "requires",
                &self.requires(),
                Place::Requires,
            ));
            words.extend(words_in_text(&self.text, self.body_start, None));
            for path in self.files() {
                if path.ends_with(".md")
                    && let Some(text) = self.read_page(&path)
                {
                    words.extend(words_in_text(&text, 0, Some(path.into())));
                }
            }
            words
        })
    }

    /// Whether the text has this lowercase word, in any case.
    pub(crate) fn says(&self, word: &str) -> bool {
        let vocabulary = self.vocabulary.get_or_init(|| {
            let words = self
                .text
                .split(|character: char| !character.is_alphanumeric());
            words.map(str::to_lowercase).collect()
        });
        vocabulary.contains(word)
    }

    /// Places a diagnostic at a frontmatter key, or else at the top of the file.
    pub(crate) fn at_key(&self, key: &str, diagnostic: Diagnostic) -> Diagnostic {
        let span = match self.head().find(&format!("\n{key}:")) {
            Some(line_end) => line_end + 1..line_end + 1 + key.len(),
            None => 0..0,
        };
        diagnostic.in_file(&self.path).at(&self.text, span)
    }
}

impl AsRef<Skill> for Skill {
    fn as_ref(&self) -> &Skill {
        self
    }
}

/// The first paragraph or, if there is none, the first heading.
fn guess_description(body: &str) -> String {
    let paragraph: Vec<_> = body
        .lines()
        .map(str::trim)
        .skip_while(|line| line.is_empty() || line.starts_with('#') || *line == "---")
        .take_while(|line| !line.is_empty())
        .collect();
    let mut text = paragraph.join(" ");
    if text.is_empty() {
        let mut headings = body
            .lines()
            .map(|line| line.trim().trim_start_matches(['#', ' ']));
        text = headings
            .find(|line| !line.is_empty())
            .unwrap_or_default()
            .into();
    }
    // A frontmatter without its fences is read as text.
    let text = text.trim_start_matches("description:").trim_start();
    shortened(text, MAX_GUESSED_DESCRIPTION_CHARS)
}
