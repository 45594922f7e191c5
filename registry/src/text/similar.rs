//! Finds the names that a misspelled one most likely meant.

use super::display::quoted_list;

/// The most edits that count as a misspelling. A greater [`distance`] means
/// only that one name contains the other.
pub const MAX_EDITS: usize = 4;
const MAX_COMPARED_BYTES: usize = 256;
/// Shorter names are contained in too many others.
const MIN_CONTAINED_BYTES: usize = 4;

/// How unlike two names are, or `None` if they are too unlike to suggest.
pub fn distance(written: &str, known: &str) -> Option<usize> {
    let shorter = written.len().min(known.len());
    let longer = written.len().max(known.len());
    if longer > MAX_COMPARED_BYTES {
        return None;
    }
    let written = written.to_lowercase();
    let known = known.to_lowercase();
    let allowed_edits = (longer / 3).clamp(1, MAX_EDITS);
    if longer - shorter <= allowed_edits {
        let edits = strsim::osa_distance(&written, &known);
        if edits <= allowed_edits {
            return Some(edits);
        }
    }
    if shorter >= MIN_CONTAINED_BYTES && (written.contains(&known) || known.contains(&written)) {
        return Some(MAX_EDITS + 1 + longer - shorter);
    }
    None
}

/// The three names that are nearest to `written`, best first.
pub fn nearest<'a>(written: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut scored = Vec::new();
    for name in names {
        if let Some(distance) = distance(written, name) {
            scored.push((distance, name));
        }
    }
    best_three(scored)
}

/// The three names with the least distance.
pub(crate) fn best_three(mut scored: Vec<(usize, &str)>) -> Vec<&str> {
    scored.sort_unstable();
    scored.into_iter().take(3).map(|(_, name)| name).collect()
}

/// `; did you mean …?`, or nothing when there is no name to offer.
pub fn did_you_mean<T: AsRef<str>>(names: &[T]) -> String {
    if names.is_empty() {
        return String::new();
    }
    format!("; did you mean {}?", quoted_list(names))
}

/// [`did_you_mean`], with the [`nearest`] of these names.
pub fn suggestion<'a>(written: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    did_you_mean(&nearest(written, names))
}
