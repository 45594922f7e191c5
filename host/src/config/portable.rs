//! An entry as something to compare with another file's, and to copy there.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use toolbind_bridge::{Settings, looks_secret};
use toolbind_reference::hosts::GATEWAY_NAME;
use toolbind_registry::text::{quoted, quoted_list};

use super::dialect::rewrite_texts;
use super::entry::ServerEntry;
use super::entry_error::EntryError;
use super::expand::{split_variables, variable_name};
use super::fields::Fields;
use super::keys::unread_keys;
use super::lookalikes::is_empty;
use super::recipe::Recipe;
use super::settings;

/// The option by which `install` has a host start us.
const INSTALLED_FLAG: &str = "--installed";

impl ServerEntry {
    /// The entry in our keys alone, in a form that Claude Code reads too; and
    /// what had to change for that.
    pub(crate) fn portable(&self) -> Result<(Value, Vec<String>), EntryError> {
        if let Some(error) = self.parse_error() {
            return Err(error.clone());
        }
        let mut notes = Vec::new();
        let mut copy = self.native().clone();
        let mut inputs = BTreeSet::new();
        rewrite_texts(&mut copy, &mut |text| {
            with_variables_for_inputs(text, &mut inputs)
        });
        if !inputs.is_empty() {
            let inputs = quoted_list(inputs);
            notes.push(format!(
                "toolbind cannot ask for an input; set {inputs} to its value"
            ));
        }
        let Some(fields) = copy.as_object_mut() else {
            return Err(EntryError::NotAnObject);
        };
        for (key, value) in unread_keys(self.native()) {
            fields.remove(key);
            if !is_empty(value) && *value != false {
                notes.push(format!("{} is left out", quoted(key)));
            }
        }
        // To believe a server's hints is to trust it further.
        if fields.remove("trustAnnotations") == Some(true.into()) {
            notes.push("`trustAnnotations` is left out".into());
        }
        for key in ["enabled", "disabled", "transport", "httpUrl", "serverUrl"] {
            if let Some(value) = fields.remove(key).filter(|it| !is_empty(it))
                && key.ends_with("Url")
            {
                fields.insert("url".into(), value);
            }
        }
        fields.insert("type".into(), self.transport.name().into());
        if self.is_disabled {
            fields.insert("disabled".into(), true.into());
        }
        Ok((copy, notes))
    }

    /// Its limits and filters, also if it does not say how to reach a server.
    pub(crate) fn written_settings(&self) -> Option<Settings> {
        settings::parse(Fields(self.native())).ok()
    }

    /// Whether both run the same command, or reach the same URL.
    pub(crate) fn has_target_of(&self, other: &Self) -> bool {
        match (self.recipe(), other.recipe()) {
            (Some(Recipe::Program(one)), Some(Recipe::Program(other))) => {
                one.command == other.command && one.args == other.args
            }
            (Some(Recipe::Endpoint(one)), Some(Recipe::Endpoint(other))) => one.url == other.url,
            _ => false,
        }
    }

    /// Its `env` or its `headers`, as they are written.
    pub(crate) fn values(&self) -> Option<&BTreeMap<String, String>> {
        Some(match self.recipe()? {
            Recipe::Program(program) => &program.env,
            Recipe::Endpoint(endpoint) => &endpoint.headers,
        })
    }

    pub(crate) fn is_switched_on_explicitly(&self) -> bool {
        self.native()["enabled"] == true
    }

    /// Whether it starts a toolbind that serves the user's own configs.
    pub(crate) fn is_installed_toolbind(&self) -> bool {
        let Some(Recipe::Program(program)) = self.recipe() else {
            return false;
        };
        let has = |word: &str| program.args.iter().any(|it| it == word);
        has("serve") && has(INSTALLED_FLAG)
    }

    /// Whether it is toolbind, however it was registered.
    pub(crate) fn is_toolbind(&self) -> bool {
        let runs_us = matches!(self.recipe(), Some(Recipe::Program(program))
            if std::path::Path::new(&program.command).file_stem() == Some(GATEWAY_NAME.as_ref()));
        runs_us || self.name == GATEWAY_NAME || self.is_installed_toolbind()
    }

    /// The names of the user's variables that it needs.
    pub(crate) fn variables(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        rewrite_texts(&mut self.native().clone(), &mut |text| {
            names.extend(split_variables(text).1);
            String::new()
        });
        let program = match self.recipe() {
            Some(Recipe::Program(program)) => Some(program),
            Some(Recipe::Endpoint(endpoint)) => endpoint.headers_helper.as_ref(),
            None => None,
        };
        if let Some(program) = program {
            let is_variable = |word: &&str| {
                let is_upper_case = !word.contains(char::is_lowercase);
                is_upper_case && looks_secret(word, "?") && !program.env.contains_key(*word)
            };
            names.extend(
                program
                    .named_words()
                    .into_iter()
                    .filter(is_variable)
                    .map(Into::into),
            );
            names.extend(program.passed.iter().cloned());
        }
        // We fill these in ourselves.
        names.retain(|name| {
            ![
                "workspace",
                "userHome",
                "pathSeparator",
                "CLAUDE_PLUGIN_",
                "CLAUDE_PROJECT_DIR",
            ]
            .iter()
            .any(|start| name.starts_with(start))
                && name
                    .chars()
                    .all(|it| it.is_ascii_alphanumeric() || it == '_')
        });
        names
    }
}

/// From VS Code's `${input:api-key}` to `${INPUT_API_KEY}`. The prefix keeps it
/// from reading a variable that means something else.
fn with_variables_for_inputs(text: &str, variables: &mut BTreeSet<String>) -> String {
    let mut parts = text.split("${input:");
    let mut rewritten = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (input, rest) = part.split_once('}').unwrap_or((part, ""));
        let variable = variable_name(&format!("input_{input}"));
        rewritten += &format!("${{{variable}}}{rest}");
        variables.insert(variable);
    }
    rewritten
}
