//! Fills in a recipe's placeholders. What comes out holds secrets, so it can be
//! neither printed nor saved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use toolbind_bridge::{
    Endpoint, Launch, OAuthSettings, Program, Secrets, Target, is_http_url, secret_variables,
};

use super::confinement::keep_inside;
use super::entry_error::EntryError;
use super::expand::{Expansion, Placeholders};
use super::recipe::{EndpointRecipe, ProgramRecipe, Recipe};

/// Relative paths start at `folder`.
pub(super) fn fill_in(
    recipe: &Recipe,
    placeholders: &Placeholders,
    folder: Option<&Path>,
) -> Result<Launch, EntryError> {
    let mut filler = Filler {
        placeholders,
        secrets: Secrets::default(),
    };
    let target = match recipe {
        Recipe::Program(program) => Target::Program(filler.program(program, folder)?),
        Recipe::Endpoint(endpoint) => Target::Endpoint(filler.endpoint(endpoint)?),
    };
    Ok(Launch {
        target,
        secrets: filler.secrets,
    })
}

struct Filler<'a> {
    placeholders: &'a Placeholders,
    secrets: Secrets,
}

impl Filler<'_> {
    fn program(
        &mut self,
        recipe: &ProgramRecipe,
        folder: Option<&Path>,
    ) -> Result<Program, EntryError> {
        let paths = &self.placeholders.paths;
        let mut program = Program {
            command: self.text("command", &recipe.command)?,
            args: Vec::new(),
            env: BTreeMap::new(),
            paths: paths.clone(),
            withheld: withheld_variables(recipe),
            cwd: None,
            data_folder: paths.get("CLAUDE_PLUGIN_DATA").map(PathBuf::from),
        };
        for arg in &recipe.args {
            program.args.push(self.text("args", arg)?);
        }
        program.env = self.values("env", &recipe.env)?;
        if let Some(cwd) = &recipe.cwd {
            program.cwd = Some(self.text("cwd", cwd)?.into());
        }
        if let Some(folder) = folder {
            let below = program.cwd.take();
            program.cwd = Some(below.map_or(folder.into(), |below| folder.join(below)));
        }
        if self.placeholders.expansion == Expansion::PathsOnly {
            keep_inside(&mut program, recipe.cwd.as_deref())?;
        }
        Ok(program)
    }

    fn endpoint(&mut self, recipe: &EndpointRecipe) -> Result<Endpoint, EntryError> {
        let url = self.text("url", &recipe.url)?;
        if !is_http_url(&url) {
            return Err(EntryError::wrong("url", "start with http:// or https://"));
        }
        let headers = self.values("headers", &recipe.headers)?;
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
            prefers_sse: recipe.prefers_sse,
            oauth,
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
        if self.placeholders.expansion == Expansion::PathsOnly
            && !matches!(key, "args" | "env" | "cwd")
        {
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
    // A name also counts as `docker run -e NAME` and `sh -c` use it.
    let texts = recipe.args.iter().chain(recipe.env.keys());
    let words = texts.flat_map(|it| it.split(|mark: char| !mark.is_alphanumeric() && mark != '_'));
    let named: BTreeSet<_> = words.collect();
    let names = secret_variables().into_keys();
    names
        .filter(|name| !named.contains(name.as_str()))
        .collect()
}
