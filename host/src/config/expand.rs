//! Placeholders such as `${TOKEN}`.

use std::collections::BTreeMap;
use std::path::Path;

use toolbind_bridge::Secrets;
use toolbind_registry::text::quoted;

use crate::plugin_folder::option_variable;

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
    /// Reads the environment. Tests have their own.
    environment: fn(&str) -> Option<String>,
}

impl Placeholders {
    pub(crate) fn new(expansion: Expansion) -> Self {
        Self {
            expansion,
            paths: BTreeMap::new(),
            options: None,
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
            if let Some((placeholder, tail)) = self.split_placeholder(after, text)? {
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
        let written = written.strip_prefix("env:").unwrap_or(written);
        let name = match written {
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
            (_, None) => Err(PlaceholderError::Unset(name.into())),
        }
    }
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
            expansion,
            paths: [("PLUGIN_ROOT".into(), "/plugin".into())].into(),
            options: None,
            environment,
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
