//! Keys that toolbind does not read, but that look like a restriction. Whoever
//! wrote one believes that it holds, so it must not be ignored.
//!
//! Each function gives what to write in place of such a key.

use serde_json::Value;
use toolbind_registry::text::{distance, loose_key};

const EXCLUDE: &str = "write `\"tools\": {\"exclude\": […]}`";
const INCLUDE: &str = "write `\"tools\": {\"include\": […]}`";
const DISABLE: &str = "write `\"disabled\": true`";
const PERMISSIONS: &str = "write `\"permissions\": {\"deny\": […], \"ask\": […]}` at the top";
const DISABLE_ONE: &str =
    "write `disabledPlugins` for a plugin, and `\"disabled\": true` in the entry of a server";

/// How a key restricts.
#[derive(Clone, Copy, PartialEq)]
enum Sense {
    /// By what it names, or by being `true`.
    Forbids,
    /// By what it leaves out, or by being `false`.
    Permits,
}

/// Words that mean one kind of restriction, in the form of `loose_key`.
struct Kind {
    words: &'static str,
    sense: Sense,
    advice: &'static str,
}

const KINDS: [Kind; 7] = [
    Kind {
        words: "blacklist block blocked disabledtools disabletools disallow disallowed except \
                exclude excluded excludetools exclusions forbid forbidden hidden hide ignore \
                ignored neverallow omit skip without",
        sense: Sense::Forbids,
        advice: EXCLUDE,
    },
    Kind {
        words: "allow allowed enabledtools enabletools filter include included includetools only \
                permitted tools whitelist",
        sense: Sense::Permits,
        advice: INCLUDE,
    },
    Kind {
        words: "alwaysask approval ask confirm confirmation denied deny permissions policy \
                readonly restrict restricted restrictions",
        sense: Sense::Forbids,
        advice: PERMISSIONS,
    },
    Kind {
        words: "disable disabled inactive off",
        sense: Sense::Forbids,
        advice: DISABLE,
    },
    Kind {
        words: "active enable enabled",
        sense: Sense::Permits,
        advice: DISABLE,
    },
    Kind {
        words: "sandbox sandboxed sandboxenabled",
        sense: Sense::Forbids,
        advice: "there is no sandbox; remove the key to run the server unconfined",
    },
    Kind {
        words: "oauthscopes scopes",
        sense: Sense::Forbids,
        advice: "write `\"oauth\": {\"scopes\": […]}`",
    },
];

/// What stands around such a word, as in `deniedToolNames` and `isActive`.
const FILLERS: &str = "actions commands directories dirs domains hosts is list mode names only \
    paths patterns requires require servers server tools tool";

// A host's settings hold many keys that are none of our business. So above the
// entries, only these count whatever they hold.
const LIKE_PERMISSIONS: &str = "ask asktools blacklist blockedtools blocklist denied deniedtools \
    deny denylist denytools disabledtools disallowedtools excludedtools excludetools permissions \
    toolpermissions";
const LIKE_DISABLED_PLUGINS: &str = "allowedmcpservers deniedmcpservers disabledmcpservers \
    disabledplugins disabledservers excludedservers";

fn kind_of(key: &str) -> Option<&'static Kind> {
    let loose = loose_key(key);
    // Claude Code's word for the file that an entry is in.
    if loose == "scope" {
        return None;
    }
    let cores = || std::iter::successors(Some(&*loose), |core| without_filler(core));
    let with_word = |core| {
        KINDS
            .iter()
            .find(|it| it.words.split(' ').any(|word| word == core))
    };
    let with_near_word = |core| KINDS.iter().find(|it| is_near_any(core, it.words));
    // An exact word comes first: `isActive` is one slip away from `inactive`.
    cores()
        .find_map(with_word)
        .or_else(|| cores().find_map(with_near_word))
}

fn without_filler(key: &str) -> Option<&str> {
    let fillers = FILLERS.split(' ');
    let mut rests = fillers.filter_map(|it| key.strip_suffix(it).or(key.strip_prefix(it)));
    rests.find(|rest| !rest.is_empty())
}

/// For a key of an entry.
pub(super) fn advice_in_entry(key: &str, value: &Value) -> Option<&'static str> {
    let kind = kind_of(key)?;
    let restricts = match kind.sense {
        Sense::Forbids => *value != false && !is_empty(value),
        Sense::Permits => *value != true && !value.is_null(),
    };
    restricts.then_some(kind.advice)
}

/// For a key at the top of a file, or on the way to its entries.
pub(super) fn advice_above_entries(key: &str, value: &Value) -> Option<&'static str> {
    let loose = loose_key(key);
    let mut fields = value.as_object().into_iter().flatten();
    // `deno` is near `deny`, but holds settings.
    let may_be_another_word = loose.len() == 4 && loose != "deny" && value.is_object();
    if is_empty(value) {
        None
    } else if fields.any(|(key, rules)| is_effect(key) && rules.is_array()) {
        Some(PERMISSIONS)
    } else if is_near_any(&loose, LIKE_DISABLED_PLUGINS) {
        Some(DISABLE_ONE)
    } else if is_near_any(&loose, LIKE_PERMISSIONS) && !may_be_another_word {
        Some(PERMISSIONS)
    } else {
        None
    }
}

/// For a key anywhere outside the entries. It counts if it forbids something
/// that `is_ours`.
pub(super) fn advice_anywhere(
    key: &str,
    value: &Value,
    is_ours: impl Fn(&str) -> bool,
) -> Option<&'static str> {
    let items = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    let lists_ours = items.iter().filter_map(Value::as_str).any(&is_ours);
    let forbids_ours = lists_ours && kind_of(key).is_some_and(|kind| kind.sense == Sense::Forbids);
    // As in `"tools": {"git_push": false}`.
    let is_switched_off = *value == false || value.as_str().is_some_and(is_effect);
    (forbids_ours || (is_switched_off && is_ours(key))).then_some(PERMISSIONS)
}

/// For a key of `permissions`. Hosts keep settings there too.
pub(super) fn advice_in_permissions(key: &str, value: &Value) -> Option<&'static str> {
    if is_empty(value) || is_near_any(&loose_key(key), "additionaldirectories allow allowed") {
        return None;
    }
    let holds_rules =
        value.is_array() || value.is_object() || value.as_str().is_some_and(is_effect);
    (holds_rules || is_effect(key)).then_some(PERMISSIONS)
}

fn is_effect(word: &str) -> bool {
    is_near_any(&loose_key(word), "ask denied deny")
}

/// Whether a key is one of the words, or a slip of the hand away from one.
pub(super) fn is_near_any(loose: &str, words: &str) -> bool {
    words.split(' ').any(|word| {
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
