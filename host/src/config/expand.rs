//! Placeholders such as `${TOKEN}`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toolbind_bridge::Secrets;
use toolbind_registry::text::quoted;

const MAX_NESTING: usize = 16;

/// Holds the project's folder.
pub(crate) const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

/// Which placeholders a format has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expansion {
    /// `${X}`, `${X:-default}` and `${env:X}`. `$X` counts only as a whole
    /// value or a bearer token, which leaves shell scripts and passwords alone.
    Braces,
    /// Those, and `$X` anywhere.
    Shell,
    /// Only the plugin's two paths, as Agent Plugins 1.0 demands.
    PathsOnly,
}

/// Why a placeholder cannot be filled in.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlaceholderError {
    /// The variable of this name is not set, and there is no default.
    #[error("the variable {} is not set", quoted(.0))]
    Unset(String),
    /// The plugin's option of this name has no default, and its variable is not set.
    #[error(
        "the plugin's option {} has no default; set the variable `{}`",
        quoted(.0),
        option_variable(.0)
    )]
    UnsetOption(String),
    /// This is not a variable's name, such as VS Code's `input:token`.
    #[error(
        "{} is another host's placeholder; use an environment variable, as in `${{API_KEY}}`",
        quoted(&["${", .0, "}"].concat())
    )]
    NotAVariable(String),
    /// The file of a `${file:PATH}` cannot be read.
    #[error("{0}")]
    File(String),
    /// A brace is missing.
    #[error("a `${{` has no closing `}}`")]
    Unclosed,
    /// Defaults hold defaults, too many times over.
    #[error("defaults are nested more than {MAX_NESTING} deep")]
    TooDeep,
}

/// What the placeholders of one entry stand for.
#[derive(Clone)]
pub(crate) struct Placeholders {
    pub(crate) expansion: Expansion,
    /// Variables such as the plugin's root. They are no secrets, and a child
    /// process gets them too.
    pub(crate) paths: BTreeMap<String, String>,
    /// The defaults of `${user_config.KEY}`, which only a plugin has.
    pub(crate) options: Option<BTreeMap<String, String>>,
    /// Variables that the entry itself gives its program. Where we lack one, its
    /// placeholder stays, for the program to fill in.
    pub(crate) left_to_program: Vec<String>,
    /// Where the path of a `${file:PATH}` starts. With `None`, no file is read.
    pub(crate) files_from: Option<PathBuf>,
    /// Reads the environment. Tests have their own.
    environment: fn(&str) -> Option<String>,
}

impl Placeholders {
    pub(crate) fn new(expansion: Expansion) -> Self {
        Self {
            expansion,
            paths: BTreeMap::new(),
            options: None,
            left_to_program: Vec::new(),
            files_from: None,
            environment: |name| std::env::var(name).ok(),
        }
    }

    /// Agent Plugins has no variable for the project.
    pub(crate) fn set_project(&mut self, project: &Path) {
        if self.expansion != Expansion::PathsOnly {
            let project = project.to_string_lossy().into_owned();
            self.paths.insert(PROJECT_VARIABLE.into(), project);
        }
    }

    /// Fills in the text, and adds each value from the environment to `secrets`.
    /// A value is never expanded again.
    pub(crate) fn expand(
        &self,
        text: &str,
        secrets: &mut Secrets,
    ) -> Result<String, PlaceholderError> {
        self.expand_at(0, text, secrets)
    }

    fn expand_at(
        &self,
        depth: usize,
        text: &str,
        secrets: &mut Secrets,
    ) -> Result<String, PlaceholderError> {
        if depth > MAX_NESTING {
            return Err(PlaceholderError::TooDeep);
        }
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            expanded += before;
            if let Some(tail) = after.strip_prefix("${")
                && self.expansion != Expansion::PathsOnly
            {
                expanded += "${";
                rest = tail;
            } else if let Some((placeholder, tail)) = self.split_placeholder(after, text)? {
                expanded += &self.value(depth, placeholder, secrets)?;
                rest = tail;
            } else {
                expanded.push('$');
                rest = after;
            }
        }
        Ok(expanded + rest)
    }

    /// Splits what follows a `$` of `text` into a placeholder, without its
    /// braces, and the rest. Gives `None` if that `$` is only a character.
    fn split_placeholder<'a>(
        &self,
        after: &'a str,
        text: &str,
    ) -> Result<Option<(&'a str, &'a str)>, PlaceholderError> {
        if self.expansion == Expansion::PathsOnly {
            return Ok(self.split_plugin_path(after));
        }
        if let Some(inside) = after.strip_prefix('{') {
            let end = closing_brace(inside).ok_or(PlaceholderError::Unclosed)?;
            return Ok(Some((&inside[..end], &inside[end + 1..])));
        }
        let (name, tail) = after.split_at(name_length(after));
        let value = text.strip_prefix("Bearer ").unwrap_or(text);
        let is_whole_value = value.strip_prefix('$') == Some(name);
        let counts = !name.is_empty() && (self.expansion == Expansion::Shell || is_whole_value);
        Ok(counts.then_some((name, tail)))
    }

    fn split_plugin_path<'a>(&self, after: &'a str) -> Option<(&'a str, &'a str)> {
        let inside = after.strip_prefix('{')?;
        for name in ["PLUGIN_ROOT", "PLUGIN_DATA"] {
            if let Some(tail) = inside.strip_prefix(name)
                && self.paths.contains_key(name)
            {
                return Some((name, tail.strip_prefix('}')?));
            }
        }
        None
    }

    fn value(
        &self,
        depth: usize,
        placeholder: &str,
        secrets: &mut Secrets,
    ) -> Result<String, PlaceholderError> {
        let (written, default) = match placeholder.split_once(":-") {
            Some((written, default)) => (written, Some(default)),
            None => (placeholder, None),
        };
        if let Some(key) = written.strip_prefix("user_config.")
            && let Some(options) = &self.options
        {
            let variable = option_variable(key);
            return match options.get(key).map(String::as_str).or(default) {
                Some(default) => self.value(depth, &format!("{variable}:-{default}"), secrets),
                None => self
                    .value(depth, &variable, secrets)
                    .map_err(|_| PlaceholderError::UnsetOption(key.into())),
            };
        }
        if let Some(path) = placeholder.strip_prefix("file:") {
            return self.file(path, secrets);
        }
        let written = written.strip_prefix("env:").unwrap_or(written);
        let name = match written {
            "$" => return Ok("$".into()),
            "/" | "pathSeparator" => return Ok(std::path::MAIN_SEPARATOR.into()),
            "workspaceFolderBasename" if let Some(project) = self.paths.get(PROJECT_VARIABLE) => {
                let name = Path::new(project).file_name().unwrap_or_default();
                return Ok(name.to_string_lossy().into());
            }
            "workspaceFolder" | "workspaceRoot" if self.paths.contains_key(PROJECT_VARIABLE) => {
                PROJECT_VARIABLE
            }
            "userHome" if cfg!(windows) => "USERPROFILE",
            "userHome" => "HOME",
            other => other,
        };
        if let Some(path) = self.paths.get(name) {
            return Ok(path.clone());
        }
        if name.is_empty() || name_length(name) < name.len() {
            return Err(PlaceholderError::NotAVariable(name.into()));
        }
        match ((self.environment)(name), default) {
            (Some(value), _) if !value.is_empty() || default.is_none() => {
                secrets.add(name, &value);
                Ok(value)
            }
            (_, Some(default)) => self.expand_at(depth + 1, default, secrets),
            _ if self.left_to_program.iter().any(|it| it == name) => Ok(format!("${{{name}}}")),
            (_, None) => Err(PlaceholderError::Unset(name.into())),
        }
    }

    fn file(&self, path: &str, secrets: &mut Secrets) -> Result<String, PlaceholderError> {
        let Some(folder) = &self.files_from else {
            return Ok(String::new());
        };
        let text = read_needed(&folder.join(with_home(path))).map_err(PlaceholderError::File)?;
        secrets.add("file", text.trim());
        Ok(text.trim().into())
    }
}

/// A file's text, or why there is none.
pub(super) fn read_needed(path: &Path) -> Result<String, String> {
    let text = toolbind_files::read(path).map_err(|error| error.to_string())?;
    text.ok_or_else(|| format!("there is no file {}", path.display()))
}

/// A path as a shell would take it, where it starts with `~`.
pub(super) fn with_home(text: &str) -> String {
    match (text.strip_prefix('~'), std::env::home_dir()) {
        (Some(rest), Some(home))
            if rest.is_empty() || rest.starts_with(std::path::is_separator) =>
        {
            format!("{}{rest}", home.display())
        }
        _ => text.into(),
    }
}

/// The text in a form in which nothing expands.
pub(super) fn escaped(text: &str) -> String {
    let value = text.strip_prefix("Bearer ").unwrap_or(text);
    match value.strip_prefix('$') {
        Some(name) if !name.is_empty() && name_length(name) == name.len() => {
            text.replace('$', "${$}")
        }
        _ => text.replace("${", "$${"),
    }
}

/// Writes each `$X` as `${X}`.
pub(super) fn with_braces(text: &str) -> String {
    let mut parts = text.split('$');
    let mut rewritten = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        rewritten += &match part.split_at(name_length(part)) {
            // After a `$`, it would make the escape.
            (name, rest) if name.is_empty() || rewritten.ends_with('$') => format!("${name}{rest}"),
            (name, rest) => format!("${{{name}}}{rest}"),
        };
    }
    rewritten
}

/// The text's own part, with any defaults; and the variables that it reads.
pub(super) fn split_variables(text: &str) -> (String, Vec<String>) {
    let mut literal = String::new();
    let mut names = Vec::new();
    let mut rest = text;
    let reader = Placeholders::new(Expansion::Braces);
    while let Some((before, after)) = rest.split_once('$') {
        literal += before;
        rest = after.strip_prefix("${").unwrap_or(after);
        let Ok(Some((placeholder, tail))) = reader.split_placeholder(after, text) else {
            literal.push('$');
            continue;
        };
        let (name, default) = placeholder.split_once(":-").unwrap_or((placeholder, ""));
        let name = name.strip_prefix("env:").unwrap_or(name);
        if !name.is_empty() && name_length(name) == name.len() {
            names.push(name.into());
        }
        literal += default;
        rest = tail;
    }
    (literal + rest, names)
}

/// The words as the name of an environment variable.
pub(crate) fn variable_name(words: &str) -> String {
    let name = words.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    name.to_ascii_uppercase()
}

/// The environment variable that sets a plugin's option.
fn option_variable(key: &str) -> String {
    variable_name(&format!("CLAUDE_PLUGIN_OPTION_{key}"))
}

/// What a text holds besides its placeholders.
pub(crate) fn without_placeholders(text: &str) -> String {
    split_variables(text).0
}

/// The length of the variable's name that the text starts with.
fn name_length(text: &str) -> usize {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return 0;
    }
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    text.bytes().take_while(is_in_name).count()
}

/// Where the brace closes that was opened just before the text.
fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0;
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' if depth == 0 => return Some(index),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{prop_assert_eq, proptest};
    use toolbind_testbed::seeded;

    use super::Expansion::{Braces, PathsOnly, Shell};
    use super::*;

    fn environment(name: &str) -> Option<String> {
        match name {
            "A" => Some("one".into()),
            "EMPTY" => Some(String::new()),
            "TRICK" => Some("${A}".into()),
            _ => None,
        }
    }

    fn expand(text: &str, expansion: Expansion) -> Result<String, PlaceholderError> {
        let placeholders = Placeholders {
            paths: [("PLUGIN_ROOT".into(), "/plugin".into())].into(),
            environment,
            ..Placeholders::new(expansion)
        };
        placeholders.expand(text, &mut Secrets::default())
    }

    #[test]
    fn each_format_expands_its_own_placeholders() {
        for (text, expansion, expected) in [
            ("${A}/${env:A}", Braces, "one/one"),
            ("${B:-${A}/x} ${EMPTY:-d}${EMPTY}", Braces, "one/x d"),
            ("$A", Braces, "one"),
            ("Bearer $A", Braces, "Bearer one"),
            ("echo $A $1 pa$$word", Braces, "echo $A $1 pa$$word"),
            ("x=$A/y", Shell, "x=one/y"),
            ("${TRICK}", Braces, "${A}"),
            (
                "for f in *; do echo $${f} ${A}; done",
                Braces,
                "for f in *; do echo ${f} one; done",
            ),
            ("${PLUGIN_ROOT}/${A} $A ${", PathsOnly, "/plugin/${A} $A ${"),
        ] {
            assert_eq!(expand(text, expansion).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn a_placeholder_that_cannot_be_filled_in_names_the_cause() {
        let nested = "${B:-".repeat(20) + &"}".repeat(20);
        for (text, cause) in [
            ("${B}", "the variable `B` is not set"),
            ("${input:key}", "`${input:key}` is another host's"),
            ("${A", "a `${` has no closing `}`"),
            (&nested, "defaults are nested more than 16 deep"),
        ] {
            let error = expand(text, Braces).unwrap_err().to_string();
            assert!(error.starts_with(cause), "{text}: {error}");
        }
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn an_escaped_text_comes_back_as_it_was(text in r"(Bearer )?(\$|\{|\}|:-|A|B|é){0,8}") {
            prop_assert_eq!(expand(&escaped(&text), Braces), Ok(text));
        }

        #[test]
        fn text_around_a_placeholder_is_kept(
            before in "[^$]{0,8}",
            noise in r"(\$|\{|\}|:-|A|B|env:|é){0,12}",
        ) {
            let whole = expand(&format!("{before}${{A}} {noise}"), Shell);
            let by_parts = expand(&noise, Shell).map(|rest| format!("{before}one {rest}"));
            prop_assert_eq!(whole, by_parts);
        }
    }
}
