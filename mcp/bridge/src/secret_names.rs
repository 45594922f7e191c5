//! Tells the variables and headers that hold a secret from those that hold a setting.

use std::collections::BTreeMap;

/// A word of the name ends in one of these, as in `GH_TOKEN` and `PGPASSWORD`.
const SURE_ENDINGS: &str = "APIKEY AUTHORIZATION CONNECTIONSTRING COOKIE CREDENTIAL CREDENTIALS \
    PASS PASSPHRASE PASSWD PASSWORD PASSWORDS SECRET SECRETS TOKEN";
/// These also end the names of settings, such as `PARTITION_KEY`.
const LIKELY_ENDINGS: &str = "KEY KEYS";
/// A word of the name is one of these. They are too short to be endings.
const WORDS: &str = "AUTH BEARER CREDS DSN JWT MNEMONIC OTP PAT PW PWD SALT SAS SK WEBHOOK";
/// As its last word, these make a name that of a setting about some secret.
const SETTING_WORDS: &str = "DIR ENABLED ENDPOINT FILE HOST LIMIT METHOD MODE PATH PORT REGION \
    REQUIRED TIMEOUT TYPE URI URL";
/// Values that switch something. To withhold one could switch a protection off.
const SWITCHES: &str = "0 1 false no off on true yes";
/// Words that only end like a secret's.
const PLAIN_WORDS: &str = "ASKPASS BYPASS COMPASS HOTKEY MONKEY";
/// No program runs well without these, whatever they hold.
const SETTINGS: &str = "GIT_CONFIG_KEY_ HOME PATH PWD SSH_AUTH_SOCK";
/// How well-known issuers start their keys.
const KEY_STARTS: &str = "AIza AKIA ASIA eyJ gho_ ghp_ ghs_ github_pat_ glpat- hf_ npm_ sk- \
    sk_live_ xoxb- xoxp- ya29.";
/// A key has at least this many letters and digits in a row.
const MIN_KEY_RUN: usize = 16;
/// Of a `name=value` inside a value. A shorter one is a flag or a colour.
const MIN_PAIR_BYTES: usize = 6;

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
pub fn looks_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    if has(
        SETTINGS,
        name.trim_end_matches(|end: char| end.is_ascii_digit()),
    ) {
        return false;
    }
    let is_setting = has(SWITCHES, &value.to_ascii_lowercase())
        || (has(SETTING_WORDS, last_word(&name)) && !name.contains("WEBHOOK"));
    // `MAX_TOKENS` holds a count, and `API_TOKENS` does not.
    let holds_tokens = name.ends_with("TOKENS") && value.parse::<u64>().is_err();
    (is_secret_name(&name) && !is_setting) || holds_tokens || is_secret_value(value)
}

/// Whether it looks secret, and cannot be a word that any text might hold, as
/// in `SORT_KEY=created_at` and `DB_PASSWORD=postgres`.
pub(crate) fn is_surely_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase().replace('-', "_");
    let is_one_word = value.len() <= 12 && value.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_sure_name = ends_in(SURE_ENDINGS, &name) || name.ends_with("API_KEY");
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    looks_secret(&name, value)
        && !is_one_word
        && (is_sure_name || has_digit || is_secret_value(value))
}

fn last_word(name: &str) -> &str {
    let mut words = name.rsplit(|mark: char| !mark.is_ascii_alphabetic());
    words.next().unwrap_or_default()
}

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn ends_in(endings: &str, word: &str) -> bool {
    endings.split(' ').any(|ending| word.ends_with(ending))
}

/// The name is in upper case.
fn is_secret_name(name: &str) -> bool {
    let is_secret_word = |word: &str| {
        let has_ending = ends_in(SURE_ENDINGS, word) || ends_in(LIKELY_ENDINGS, word);
        has(WORDS, word) || (has_ending && !has(PLAIN_WORDS, word))
    };
    let mut words = name.split(|mark: char| !mark.is_ascii_alphabetic());
    words.any(is_secret_word)
        || name.contains("CONNECTION_STRING")
        // 1Password's and Bitwarden's command lines keep their unlocked vault here.
        || name.starts_with("OP_SESSION")
        || name == "BW_SESSION"
}

fn is_secret_value(value: &str) -> bool {
    // As in a connection string, a query, or a list of headers.
    let mut pairs = value
        .split([';', '&', '?', ','])
        .filter_map(|it| it.split_once('='));
    let has_secret_pair = pairs.any(|(name, value)| {
        let name = name.to_ascii_uppercase();
        has("PASSWORD PWD", &name)
            || (value.len() >= MIN_PAIR_BYTES && is_secret_name(last_word(&name)))
    });
    has_secret_pair
        || is_key(value)
        || password_in_url(value).is_some()
        || value.contains("PRIVATE KEY-----")
}

fn is_key(value: &str) -> bool {
    let mut runs = value.split(|mark: char| !mark.is_ascii_alphanumeric());
    runs.any(|run| run.len() >= MIN_KEY_RUN)
        && !value.contains([' ', '/'])
        && KEY_STARTS.split(' ').any(|start| value.starts_with(start))
}

/// The secret of `scheme://user:secret@host`, `scheme://secret@host` or MySQL's
/// `user:secret@tcp(host)`.
pub(crate) fn password_in_url(value: &str) -> Option<&str> {
    let login = match value.split_once("://") {
        Some((_, rest)) => rest.split(' ').next()?.rsplit_once('@')?.0,
        None => value.split_once("@tcp(")?.0,
    };
    let Some((user, password)) = login.split_once(':') else {
        return is_key(login).then_some(login);
    };
    // In `http://host:80/a@b`, that was a port and a path.
    let is_port = password
        .split_once('/')
        .is_some_and(|(start, _)| start.parse::<u16>().is_ok());
    (!password.is_empty() && !is_port && !user.contains('/')).then_some(password)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_settings() {
        let secrets = "OPENAI_API_KEY DB_PASSWORD PGPASSWORD GH_TOKEN npm_config__authToken \
            AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN MYSQL_PWD SENTRY_DSN X-Api-Key Authorization \
            GOOGLE_APPLICATION_CREDENTIALS AZURE_STORAGE_CONNECTION_STRING SLACK_WEBHOOK_URL \
            GITHUB_PAT DB_PASS apiKey TOKEN2 secretKey OPENAIKEY SMTPPASS API_TOKENS";
        for name in secrets.split_whitespace() {
            assert!(looks_secret(name, "x"), "{name}");
        }
        let settings = "PATH HOME PWD OLDPWD SSH_AUTH_SOCK XAUTHORITY GIT_AUTHOR_NAME LANG \
            GIT_ASKPASS GIT_CONFIG_KEY_0 TOKENIZERS_PARALLELISM MAX_TOKENS KEYBOARD_LAYOUT \
            SSL_CERT_FILE DBUS_SESSION_BUS_ADDRESS PYTHON_KEYRING_BACKEND PROXY_BYPASS \
            TIKTOKEN_CACHE_DIR TOKEN_LIMIT OS_AUTH_URL KMS_KEY_REGION";
        for name in settings.split_whitespace() {
            assert!(!looks_secret(name, "100"), "{name}");
        }
        assert!(!looks_secret("REQUIRE_AUTH", "True"));
        for (value, is_secret) in [
            ("-Dhttp.auth.preference=Negotiate", false),
            ("sk-learn-experiments-2024", false),
            ("postgres://app:hunter2@db/app", true),
            ("postgres://app:hun/ter2@db/app", true),
            ("app:hunter2@tcp(db)/app", true),
            ("Uid=a;Pwd=b", true),
            ("Authorization=Bearer abc", true),
            ("https://example.com/?api_key=hunter2", true),
            ("ghp_0123456789abcdefghij", true),
            ("https://ghp_0123456789abcdefghij@example.com/a", true),
            ("http://proxy:3128/a@b", false),
            ("ssh://git@example.com/a", false),
            ("di=01;34:*.key=00;90", false),
        ] {
            assert_eq!(looks_secret("NAME", value), is_secret, "{value}");
        }
    }
}
