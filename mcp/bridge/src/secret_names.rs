//! Tells the variables and headers that hold a secret from those that hold a setting.

use std::collections::BTreeMap;

/// A word of the name ends in one of these, as in `GH_TOKEN` and `PGPASSWORD`.
const ENDINGS: [&str; 16] = [
    "APIKEY",
    "APIKEYS",
    "ACCESSKEY",
    "AUTHORIZATION",
    "CONNECTIONSTRING",
    "COOKIE",
    "CREDENTIAL",
    "CREDENTIALS",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PASSWORDS",
    "PRIVATEKEY",
    "SECRET",
    "SECRETS",
    "TOKEN",
];
/// A word of the name is one of these. They are too short to be endings.
const WORDS: [&str; 17] = [
    "AUTH", "BEARER", "CREDS", "DSN", "JWT", "KEY", "KEYS", "MNEMONIC", "OTP", "PASS", "PAT", "PW",
    "PWD", "SALT", "SAS", "SK", "WEBHOOK",
];
/// These have such a word, and are settings all the same.
const SETTINGS: [&str; 3] = ["PWD", "SSH_AUTH_SOCK", "GIT_CONFIG_KEY_"];
/// How well-known issuers start their keys.
const KEY_STARTS: [&str; 15] = [
    "AIza",
    "AKIA",
    "ASIA",
    "eyJ",
    "gho_",
    "ghp_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "hf_",
    "sk-",
    "sk_live_",
    "xoxb-",
    "xoxp-",
    "ya29.",
];
const MIN_KEY_BYTES: usize = 20;

/// This process's variables that look secret, with their values.
pub fn secret_variables() -> BTreeMap<String, String> {
    let mut secrets = BTreeMap::new();
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy();
        let value = value.to_string_lossy();
        if looks_secret(&name, &value) {
            secrets.insert(name.into(), value.into());
        }
    }
    secrets
}

/// Whether a name, or else its value, looks like that of a secret.
pub(crate) fn looks_secret(name: &str, value: &str) -> bool {
    is_secret_name(name) || is_secret_value(value)
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    if SETTINGS.contains(&name.trim_end_matches(|end: char| end.is_ascii_digit())) {
        return false;
    }
    let mut words = name.split(|mark: char| !mark.is_ascii_alphabetic());
    words.any(|word| WORDS.contains(&word) || ENDINGS.iter().any(|it| word.ends_with(it)))
        || name.contains("CONNECTION_STRING")
        // 1Password's and Bitwarden's command lines keep their unlocked vault here.
        || name.starts_with("OP_SESSION")
        || name == "BW_SESSION"
}

fn is_secret_value(value: &str) -> bool {
    let is_key = value.len() >= MIN_KEY_BYTES
        && !value.contains([' ', '/'])
        && KEY_STARTS.iter().any(|start| value.starts_with(start));
    is_key
        || password_in_url(value).is_some()
        || value.contains("PRIVATE KEY-----")
        || value.to_ascii_lowercase().contains("password=")
}

/// The `password` of `scheme://user:password@host`.
pub(crate) fn password_in_url(value: &str) -> Option<&str> {
    let (_, rest) = value.split_once("://")?;
    let authority = rest.split(['/', ' ']).next()?;
    let (login, _) = authority.rsplit_once('@')?;
    let (_, password) = login.split_once(':')?;
    (!password.is_empty()).then_some(password)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_settings() {
        let secrets = "OPENAI_API_KEY DB_PASSWORD PGPASSWORD GH_TOKEN npm_config__authToken \
            AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN MYSQL_PWD SENTRY_DSN X-Api-Key Authorization \
            GOOGLE_APPLICATION_CREDENTIALS AZURE_STORAGE_CONNECTION_STRING SLACK_WEBHOOK_URL \
            GITHUB_PAT DB_PASS apiKey TOKEN2";
        for name in secrets.split_whitespace() {
            assert!(looks_secret(name, "x"), "{name}");
        }
        let settings = "PATH HOME PWD OLDPWD SSH_AUTH_SOCK XAUTHORITY GIT_AUTHOR_NAME LANG \
            GIT_ASKPASS GIT_CONFIG_KEY_0 TOKENIZERS_PARALLELISM MAX_TOKENS KEYBOARD_LAYOUT \
            SSL_CERT_FILE DBUS_SESSION_BUS_ADDRESS PYTHON_KEYRING_BACKEND HTTPS_PROXY";
        for name in settings.split_whitespace() {
            assert!(!looks_secret(name, "http://proxy:3128/a@b"), "{name}");
        }
        for value in [
            "postgres://app:hunter2@db/app",
            "Server=db;Password=hunter2",
            "ghp_0123456789abcdefghij",
        ] {
            assert!(looks_secret("DATABASE", value), "{value}");
        }
    }
}
