//! Finds the secrets that a server has, beyond those that its placeholders gave it.

use std::collections::BTreeMap;

use crate::secret_names::{is_surely_secret, looks_secret, secret_variables};
use crate::secrets::Secrets;
use crate::spec::{Endpoint, Program, Target};

impl Target {
    /// Adds the values that the entry spells out, and those of the secret variables.
    pub(crate) fn add_secrets_to(&self, secrets: &mut Secrets) {
        let mut variables = secret_variables();
        // A word that the server never got must not make its lock depend on this shell.
        variables.retain(|name, value| self.inherits(name) || is_surely_secret(name, value));
        match self {
            Self::Program(program) => add_program(program, secrets),
            Self::Endpoint(endpoint) => add_endpoint(endpoint, secrets),
        }
        for (name, value) in variables {
            secrets.add_literal(&name, &value);
        }
    }

    fn inherits(&self, variable: &str) -> bool {
        matches!(self, Self::Program(program) if !program.withheld.iter().any(|it| it == variable))
    }
}

fn add_program(program: &Program, secrets: &mut Secrets) {
    add_literals(&program.env, secrets);
    let mut flag = "";
    for arg in &program.args {
        // `--api-key=value`, or `--api-key value`.
        let (name, value) = arg.split_once('=').unwrap_or((flag, arg));
        if looks_secret(name, value) && !value.starts_with('-') {
            secrets.add_literal(name_or(name.trim_start_matches('-'), "args"), value);
        }
        flag = if arg.starts_with("--") { arg } else { "" };
    }
}

fn add_endpoint(endpoint: &Endpoint, secrets: &mut Secrets) {
    let mut headers = endpoint.headers.clone();
    // A server may quote the token without its `Bearer`.
    for value in headers.values_mut() {
        if let Some(("Bearer" | "bearer" | "Basic" | "Token", token)) = value.split_once(' ') {
            *value = token.into();
        }
    }
    add_literals(&headers, secrets);
    if let Some(secret) = &endpoint.oauth.client_secret {
        secrets.add_literal("clientSecret", secret);
    }
    if let Ok(url) = reqwest::Url::parse(&endpoint.url) {
        for (name, value) in url.query_pairs() {
            if looks_secret(&name, &value) {
                secrets.add_literal(&name, &value);
            }
        }
    }
}

fn add_literals(values: &BTreeMap<String, String>, secrets: &mut Secrets) {
    // The secrets go first, since a setting may hold one.
    let (secret, plain): (Vec<_>, Vec<_>) = values
        .iter()
        .partition(|(name, it)| is_surely_secret(name, it));
    for (name, value) in secret.into_iter().chain(plain) {
        secrets.add_literal(name, value);
    }
}

fn name_or<'a>(name: &'a str, otherwise: &'a str) -> &'a str {
    if name.is_empty() { otherwise } else { name }
}
