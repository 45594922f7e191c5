//! Keys that toolbind does not read, but that look like a restriction. Whoever
//! wrote one believes that it holds, so it must not be ignored.

use serde_json::Value;
use toolbind_registry::text::{distance, loose_key};

/// Words that mean one kind of restriction.
struct Lookalikes {
    /// In the form of `loose_key`.
    words: &'static [&'static str],
    /// The value under which such a key restricts nothing.
    is_idle_when: bool,
    advice: &'static str,
}

const EXCLUDE: &str = "write `\"tools\": {\"exclude\": […]}`";
const INCLUDE: &str = "write `\"tools\": {\"include\": […]}`";
const DISABLE: &str = "write `\"disabled\": true`";
const PERMISSIONS: &str = "write `\"permissions\": {\"deny\": […], \"ask\": […]}` at the top";
const DISABLED_PLUGINS: &str =
    "write `disabledPlugins`, or `\"disabled\": true` in a server's entry";

const IN_ENTRY: [Lookalikes; 7] = [
    Lookalikes {
        words: &[
            "disabletools",
            "disabledtools",
            "excludetools",
            "exclude",
            "excluded",
            "exclusions",
            "disallow",
            "disallowed",
            "block",
            "blocked",
            "blacklist",
            "forbid",
            "forbidden",
            "hide",
            "hidden",
            "neverallow",
        ],
        is_idle_when: false,
        advice: EXCLUDE,
    },
    Lookalikes {
        words: &[
            "enabletools",
            "enabledtools",
            "includetools",
            "include",
            "included",
            "allow",
            "allowed",
            "permitted",
            "whitelist",
            "filter",
            "tools",
            "only",
        ],
        is_idle_when: true,
        advice: INCLUDE,
    },
    Lookalikes {
        words: &[
            "permissions",
            "deny",
            "denied",
            "ask",
            "alwaysask",
            "approval",
            "confirm",
            "confirmation",
            "policy",
            "readonly",
            "restrict",
            "restricted",
            "restrictions",
        ],
        is_idle_when: false,
        advice: PERMISSIONS,
    },
    Lookalikes {
        words: &["disable", "disabled", "inactive", "off"],
        is_idle_when: false,
        advice: DISABLE,
    },
    Lookalikes {
        words: &["enable", "enabled", "active"],
        is_idle_when: true,
        advice: DISABLE,
    },
    Lookalikes {
        words: &["sandbox", "sandboxed", "sandboxenabled"],
        is_idle_when: false,
        advice: "there is no sandbox; remove the key to run the server unconfined",
    },
    Lookalikes {
        words: &["scopes", "oauthscopes"],
        is_idle_when: false,
        advice: "write `\"oauth\": {\"scopes\": […]}`",
    },
];

/// What stands around such a word, as in `deniedToolNames` and `isActive`.
const FILLERS: [&str; 18] = [
    "actions",
    "commands",
    "directories",
    "dirs",
    "domains",
    "hosts",
    "is",
    "list",
    "mode",
    "names",
    "only",
    "paths",
    "patterns",
    "requires",
    "require",
    "server",
    "tools",
    "tool",
];

/// A host's settings hold many keys that are none of our business. So above
/// the entries, a whole key must be near one of these.
const ABOVE_ENTRIES: [(&[&str], &str); 3] = [
    (&["permissions", "toolpermissions"], PERMISSIONS),
    (
        &[
            "ask",
            "asktools",
            "deny",
            "denied",
            "denylist",
            "denytools",
            "deniedtools",
            "blocklist",
            "blacklist",
            "blockedtools",
            "disabledtools",
            "disallowedtools",
            "excludetools",
            "excludedtools",
        ],
        PERMISSIONS,
    ),
    (
        &[
            "disabledplugins",
            "disabledservers",
            "disabledmcpservers",
            "deniedmcpservers",
            "allowedmcpservers",
            "excludedservers",
        ],
        DISABLED_PLUGINS,
    ),
];

/// What to write in place of an entry's key, if that looks like a restriction.
pub(super) fn advice_in_entry(key: &str, value: &Value) -> Option<&'static str> {
    let loose = loose_key(key);
    // Claude Code's word for the file that an entry is in.
    if loose == "scope" || value.is_null() {
        return None;
    }
    let cores = || std::iter::successors(Some(&*loose), |core| without_filler(core));
    // An exact word comes first: `isActive` is one slip away from `inactive`.
    let exact = cores().find_map(|core| IN_ENTRY.iter().find(|it| it.words.contains(&core)));
    let near = || cores().find_map(|core| IN_ENTRY.iter().find(|it| is_near_any(core, it.words)));
    let kind = exact.or_else(near)?;
    let is_idle = *value == kind.is_idle_when || (!kind.is_idle_when && is_empty(value));
    (!is_idle).then_some(kind.advice)
}

fn without_filler(key: &str) -> Option<&str> {
    let mut rests = FILLERS
        .iter()
        .filter_map(|it| key.strip_suffix(it).or(key.strip_prefix(it)));
    rests.find(|rest| !rest.is_empty())
}

/// The same, for a key at the top of a file, or on the way to its entries.
pub(super) fn advice_above_entries(key: &str, value: &Value) -> Option<&'static str> {
    if is_empty(value) {
        return None;
    }
    if value["deny"].is_array() || value["ask"].is_array() {
        return Some(PERMISSIONS);
    }
    let loose = loose_key(key);
    let (_, advice) = ABOVE_ENTRIES
        .iter()
        .find(|(words, _)| is_near_any(&loose, words))?;
    // `deno` is near `deny`, but holds no rules.
    let may_be_a_typo = loose.len() > 4 || !value.is_object() || loose == "deny" || loose == "ask";
    may_be_a_typo.then_some(advice)
}

/// The same, for a key of `permissions`. Hosts keep settings there too.
pub(super) fn advice_in_permissions(key: &str, value: &Value) -> Option<&'static str> {
    let loose = loose_key(key);
    if is_empty(value) || is_near_any(&loose, &["allow", "allowed", "additionaldirectories"]) {
        return None;
    }
    let is_effect = |word: &str| is_near_any(&loose_key(word), &["ask", "deny", "denied"]);
    let holds_rules =
        value.is_array() || value.is_object() || value.as_str().is_some_and(is_effect);
    (holds_rules || is_effect(key)).then_some(PERMISSIONS)
}

/// Whether a key is one of the words, or a slip of the hand away from one.
pub(super) fn is_near_any(loose: &str, words: &[&str]) -> bool {
    words.iter().any(|word| {
        let allowed_edits = match word.len() {
            ..=3 => 0,
            4..=5 if loose.get(..1) != word.get(..1) => 0,
            4..=9 => 1,
            _ => 2,
        };
        distance(loose, word).is_some_and(|edits| edits <= allowed_edits)
    })
}

/// Whether it is what generated configs write for a key that they do not use.
pub(super) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
