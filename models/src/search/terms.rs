//! Cuts text into the terms that search compares.

use foldhash::HashSet;
use rust_stemmers::{Algorithm, Stemmer};

/// English function words: articles, pronouns, auxiliaries, prepositions and conjunctions.
const STOP_WORDS: &str = "a about also am an and any are as at be because been being both but by \
    can could did do does doing each for from had has have having he her here hers him his how i \
    if in into is it its just me might more most must my myself no nor not of on only or other our \
    ours own please s same shall she should so some such t than that the their theirs them then \
    there these they this those through to too us very was we were what when where which while \
    who whom why will with would you your yours";

/// How many letters of a word make its prefix term.
const PREFIX_CHARS: usize = 5;

/// Splits at anything but letters and digits, and inside `camelCase` and `HTTPServer`.
pub(super) fn for_each_word<'a>(text: &'a str, mut emit: impl FnMut(&'a str)) {
    for run in text.split(|character: char| !character.is_alphanumeric()) {
        split_run(run, &mut emit);
    }
}

/// A run that is split counts whole too, so that `github` finds `GitHub`.
/// Unspaced script gives each character and each pair instead.
fn split_run<'a>(run: &'a str, emit: &mut impl FnMut(&'a str)) {
    let mut start = 0;
    let mut previous = ' ';
    let mut characters = run.char_indices().peekable();
    while let Some((at, current)) = characters.next() {
        let next = characters.peek().map_or(' ', |(_, next)| *next);
        // The `L` of `URLs` starts no word.
        let is_before_plural = next == 's' && at + 2 == run.len();
        let is_hump = current.is_uppercase()
            && (previous.is_lowercase() || (next.is_lowercase() && !is_before_plural));
        if at > start && (is_hump || is_unspaced(current) || is_unspaced(previous)) {
            emit(&run[start..at]);
            if is_unspaced(previous) && is_unspaced(current) {
                emit(&run[start..at + current.len_utf8()]);
            }
            start = at;
        }
        previous = current;
    }
    if start < run.len() {
        emit(&run[start..]);
    }
    let was_split = start > 0;
    if was_split && !run.contains(is_unspaced) {
        emit(run);
    }
}

/// Chinese, Japanese and Korean script, which has no blanks to split on.
fn is_unspaced(character: char) -> bool {
    matches!(
        character,
        '\u{3040}'..='\u{30ff}'
            | '\u{3400}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7af}'
            | '\u{f900}'..='\u{faff}'
    )
}

pub(super) struct Analyzer {
    stemmer: Stemmer,
    stop_words: HashSet<&'static str>,
}

impl Default for Analyzer {
    fn default() -> Self {
        Self {
            stemmer: Stemmer::create(Algorithm::English),
            stop_words: STOP_WORDS.split(' ').collect(),
        }
    }
}

impl Analyzer {
    /// The word's stem, and its first letters. Those join what the stemmer
    /// keeps apart, such as `analysis` and `analyze`. A stop word has neither.
    pub(super) fn terms(&self, word: &str) -> Vec<String> {
        let word = word.to_lowercase();
        if self.stop_words.contains(word.as_str()) {
            return Vec::new();
        }
        let stem = self.stemmer.stem(&word).into_owned();
        let prefix = stem.chars().take(PREFIX_CHARS).chain(['*']).collect();
        vec![stem, prefix]
    }
}
