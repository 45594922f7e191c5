//! Fills in a recipe's placeholders. What comes out holds secrets, so it can be
//! neither printed nor saved.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf, is_separator};

use toolbind_bridge::{
    Endpoint, Launch, OAuthSettings, Program, Secrets, Target, is_http_url, secret_variables,
};

use super::confinement::keep_inside;
use super::entry_error::EntryError;
use super::env_file;
use super::expand::{Expansion, Placeholders, read_needed, with_home};
use super::recipe::{EndpointRecipe, ProgramRecipe, Recipe};

/// Why an entry is filled in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    /// To see what is wrong with it. It may not be approved, so none of its files is read.
    Look,
    Start,
}

/// Relative paths start at `folder`.
pub(super) fn fill_in(
    recipe: &Recipe,
    placeholders: &Placeholders,
    folder: Option<&Path>,
    occasion: Occasion,
) -> Result<Launch, EntryError> {
    let mut filler = Filler {
        placeholders: placeholders.clone(),
        secrets: Secrets::default(),
    };
    if occasion == Occasion::Start {
        filler.placeholders.files_from = Some(folder.map(Into::into).unwrap_or_default());
    }
    let target = match recipe {
        Recipe::Program(program) => Target::Program(filler.program(program, folder)?),
        Recipe::Endpoint(endpoint) => Target::Endpoint(filler.endpoint(endpoint, folder)?),
    };
    Ok(Launch {
        target,
        secrets: filler.secrets,
    })
}

struct Filler {
    placeholders: Placeholders,
    secrets: Secrets,
}

impl Filler {
    fn program(
        &mut self,
        recipe: &ProgramRecipe,
        folder: Option<&Path>,
    ) -> Result<Program, EntryError> {
        let mut args = self.command_line(&recipe.command, folder)?;
        let mut env = BTreeMap::new();
        if let Some(file) = &recipe.env_file {
            env = self.env_file(file)?;
        }
        env.extend(self.values("env", &recipe.env)?);
        // mcp-remote and shells fill these in themselves.
        self.placeholders.left_to_program = env.keys().cloned().collect();
        // Their arguments are read on another machine, where `~` is another home.
        let program = Path::new(&args[0]).file_stem().unwrap_or_default();
        let is_remote = program == "ssh" || program == "wsl";
        for arg in &recipe.args {
            args.push(if is_remote {
                self.text("args", arg)?
            } else {
                self.path("args", arg)?
            });
        }
        self.placeholders.left_to_program.clear();
        let paths = &self.placeholders.paths;
        let mut program = Program {
            command: args.remove(0),
            args,
            env,
            paths: paths.clone(),
            withheld: withheld_variables(recipe),
            cwd: None,
            data_folder: paths.get("CLAUDE_PLUGIN_DATA").map(PathBuf::from),
        };
        if let Some(cwd) = &recipe.cwd {
            program.cwd = Some(self.path("cwd", cwd)?.into());
        }
        if let Some(folder) = folder {
            let below = program.cwd.take();
            program.cwd = Some(below.map_or(folder.into(), |below| folder.join(below)));
        }
        if self.is_agent_plugins() {
            keep_inside(&mut program, recipe.cwd.as_deref())?;
        }
        Ok(program)
    }

    fn endpoint(
        &mut self,
        recipe: &EndpointRecipe,
        folder: Option<&Path>,
    ) -> Result<Endpoint, EntryError> {
        let url = self.text("url", &recipe.url)?;
        if !is_http_url(&url) {
            return Err(EntryError::wrong("url", "start with http:// or https://"));
        }
        let mut headers = self.values("headers", &recipe.headers)?;
        // That is how a header whose variable is optional is left out.
        headers.retain(|name, value| !value.is_empty() || recipe.headers[name].is_empty());
        let mut headers_helper = None;
        if let Some(helper) = &recipe.headers_helper {
            headers_helper = Some(self.helper(helper, folder));
        }
        let mut oauth = self.values("oauth", &recipe.oauth)?;
        let only_scopes = oauth.remove("scopes");
        if only_scopes.as_ref().is_some_and(|it| it.trim().is_empty()) {
            return Err(EntryError::wrong("oauth.scopes", "name at least one scope"));
        }
        let oauth = OAuthSettings {
            only_scopes,
            client_id: oauth.remove("clientId"),
            client_secret: oauth.remove("clientSecret"),
            client_metadata_url: oauth.remove("clientMetadataUrl"),
            scope: oauth.remove("scope"),
            callback_port: oauth.remove("callbackPort"),
        };
        Ok(Endpoint {
            url,
            headers,
            headers_helper,
            prefers_sse: recipe.prefers_sse,
            oauth,
        })
    }

    /// The shell fills in its variables, so that no value becomes part of its script.
    fn helper(&self, recipe: &ProgramRecipe, folder: Option<&Path>) -> Box<Program> {
        Box::new(Program {
            command: recipe.command.clone(),
            args: recipe.args.clone(),
            env: BTreeMap::new(),
            paths: self.placeholders.paths.clone(),
            withheld: withheld_variables(recipe),
            cwd: folder.map(Into::into),
            data_folder: None,
        })
    }

    /// People write a whole command line where a program is wanted.
    fn command_line(
        &mut self,
        written: &str,
        folder: Option<&Path>,
    ) -> Result<Vec<String>, EntryError> {
        let exists = |path: &str| folder.unwrap_or(Path::new("")).join(path).is_file();
        let whole = self.path("command", written)?;
        if exists(&whole) || !written.contains(' ') || self.is_agent_plugins() {
            return Ok(vec![whole]);
        }
        // On Windows a backslash is part of a path.
        let line = if cfg!(windows) {
            written.replace('\\', "\\\\")
        } else {
            written.into()
        };
        let mut words = Vec::new();
        for word in shlex::split(&line).unwrap_or_default() {
            words.push(self.path("command", &word)?);
        }
        match words.first() {
            Some(first) if !first.contains(is_separator) || exists(first) => Ok(words),
            _ => Ok(vec![whole]),
        }
    }

    fn env_file(&mut self, written: &str) -> Result<BTreeMap<String, String>, EntryError> {
        let path = self.path("envFile", written)?;
        let Some(folder) = &self.placeholders.files_from else {
            return Ok(BTreeMap::new());
        };
        let path = folder.join(path);
        let text = read_needed(&path).map_err(EntryError::EnvFile)?;
        env_file::parse(&text).map_err(|line| {
            EntryError::EnvFile(format!(
                "line {line} of {} is not `NAME=value`",
                path.display()
            ))
        })
    }

    fn is_agent_plugins(&self) -> bool {
        self.placeholders.expansion == Expansion::PathsOnly
    }

    fn path(&mut self, key: &'static str, written: &str) -> Result<String, EntryError> {
        let filled = self.text(key, written)?;
        let may_be_in_home = written.starts_with('~') && !self.is_agent_plugins();
        Ok(if may_be_in_home {
            with_home(&filled)
        } else {
            filled
        })
    }

    fn values(
        &mut self,
        key: &'static str,
        written: &BTreeMap<String, String>,
    ) -> Result<BTreeMap<String, String>, EntryError> {
        let mut filled = BTreeMap::new();
        for (name, value) in written {
            filled.insert(name.clone(), self.text(key, value)?);
        }
        Ok(filled)
    }

    fn text(&mut self, key: &'static str, written: &str) -> Result<String, EntryError> {
        if self.is_agent_plugins() && !matches!(key, "args" | "env" | "cwd") {
            return Ok(written.into());
        }
        let expanded = self.placeholders.expand(written, &mut self.secrets);
        expanded.map_err(|source| EntryError::Placeholder { key, source })
    }
}

/// The variables that look secret, and that the entry does not name.
fn withheld_variables(recipe: &ProgramRecipe) -> Vec<String> {
    if recipe.inherits_secrets {
        return Vec::new();
    }
    let named = recipe.named_words();
    let names = secret_variables().into_keys();
    names
        .filter(|name| !named.contains(name.as_str()))
        .collect()
}
