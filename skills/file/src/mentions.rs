//! Finds the words of a Markdown text that could name a tool.

use toolbind_reference::{CALLABLE_PREFIX, is_explicit};

use crate::fences::Fences;

/// Where a word stands, which says how likely it is to be a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Surrounding {
    /// In running text.
    Prose,
    /// Between backticks, where it is the first word and no blank follows.
    InlineCode,
    /// In a fenced block, or among other words between backticks.
    Code,
}

/// A word that could name a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mention<'a> {
    /// The word.
    pub text: &'a str,
    /// Its first byte in the text.
    pub offset: usize,
    /// Where it stands.
    pub surrounding: Surrounding,
}

/// Every word that could name a tool. Plain words in prose, URLs and
/// placeholders are left out.
pub fn mentions(markdown: &str) -> Vec<Mention<'_>> {
    let mut finder = Finder {
        markdown,
        found: Vec::new(),
    };
    let mut fences = Fences::default();
    for line in markdown.lines() {
        if fences.take_line(line) {
            continue;
        }
        for (index, stretch) in line.split('`').enumerate() {
            if fences.open.is_some() {
                finder.read_words(stretch, Surrounding::Code);
            } else if index % 2 == 1 {
                finder.read_code_span(stretch);
            } else {
                finder.read_words(stretch, Surrounding::Prose);
            }
        }
    }
    finder.found
}

struct Finder<'a> {
    markdown: &'a str,
    found: Vec<Mention<'a>>,
}

impl<'a> Finder<'a> {
    /// `text` is a slice of the Markdown, so its address gives its offset.
    fn add(&mut self, text: &'a str, surrounding: Surrounding) {
        let offset = text.as_ptr().addr() - self.markdown.as_ptr().addr();
        self.found.push(Mention {
            text,
            offset,
            surrounding,
        });
    }

    /// The whole of a span may be a title, or a name in another alphabet.
    fn read_code_span(&mut self, span: &'a str) {
        let is_title = span.contains(' ') && has_only_letters_and(span, " ");
        let may_be_one_name = is_title || !span.is_ascii();
        if may_be_one_name && !is_explicit(span) {
            self.add(span, Surrounding::InlineCode);
        } else if may_be_one_name && has_only_letters_and(span, "_-./:") {
            // Cut at its first foreign letter, it would give another name too.
            self.add(span, Surrounding::InlineCode);
            return;
        }
        self.read_words(span, Surrounding::InlineCode);
    }

    fn read_words(&mut self, stretch: &'a str, surrounding: Surrounding) {
        let stretch = stretch.trim_start();
        for word in stretch.split_whitespace() {
            let (word, precedes_url) = match word.split_once("://") {
                Some((before, _)) => (before.trim_end_matches(is_token_part), true),
                None => (word, false),
            };
            for_each_token(word, |token| {
                let surrounding = setting_of(token, stretch, surrounding);
                let is_ordinary = is_plain_word(token) && surrounding != Surrounding::InlineCode;
                // A link's text is often part of its address: `[owner/repo](…)`.
                let is_link_text =
                    precedes_url && surrounding == Surrounding::Prose && !is_explicit(token);
                if !is_ordinary && !is_link_text {
                    self.add(token, surrounding);
                }
            });
        }
    }
}

/// In `git commit` the span is code, but neither word is set off as a name.
fn setting_of(token: &str, stretch: &str, surrounding: Surrounding) -> Surrounding {
    let stands_alone = stretch
        .strip_prefix(token)
        .is_some_and(|rest| !rest.starts_with(' '));
    if surrounding == Surrounding::InlineCode && !stands_alone {
        return Surrounding::Code;
    }
    surrounding
}

fn has_only_letters_and(text: &str, marks: &str) -> bool {
    text.chars()
        .all(|character| character.is_alphanumeric() || marks.contains(character))
}

/// Whether it has only lowercase letters and digits after its first character.
fn is_plain_word(token: &str) -> bool {
    token
        .bytes()
        .skip(1)
        .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
}

/// The characters of paths and addresses belong to a token, so that
/// `src/git/status` never yields `git/status`.
fn is_token_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-./:*@\\~$".contains(character)
}

fn for_each_token<'a>(word: &'a str, mut emit: impl FnMut(&'a str)) {
    let mut rest = word;
    while let Some(start) = rest.find(is_token_part) {
        rest = &rest[start..];
        let end = rest
            .find(|character| !is_token_part(character))
            .unwrap_or(rest.len());
        let run = &rest[..end];
        rest = &rest[end..];
        read_run(run, rest, &mut emit);
    }
}

/// Takes Markdown and punctuation off a run of token characters.
fn read_run<'a>(run: &'a str, following: &str, emit: &mut impl FnMut(&'a str)) {
    let unemphasised = run.trim_start_matches(['*', '_']);
    let emphasis = &run[..run.len() - unemphasised.len()];
    let token = without_label(unemphasised);
    // `mcp__a__x/mcp__a__y` is a list, and no path.
    let is_callable = token.starts_with(CALLABLE_PREFIX);
    let mut pieces = token
        .split(|character| is_callable && matches!(character, '/' | ':'))
        .peekable();
    while let Some(piece) = pieces.next() {
        let name = without_ending(piece, emphasis);
        let is_last = pieces.peek().is_none();
        let is_elided = is_callable && ["_...", ".*", "$"].iter().any(|mark| piece.contains(mark));
        let is_template = is_last && is_template_start(name, following);
        if !name.is_empty() && !is_elided && !is_template {
            emit(name);
        }
    }
}

/// A label, as in `select:mcp__git__status`, is no part of the name.
fn without_label(token: &str) -> &str {
    match token.split_once(':') {
        Some((label, name)) if !is_explicit(label) && name.starts_with(CALLABLE_PREFIX) => name,
        _ => token,
    }
}

/// Takes off the end of a sentence, and the marks that close an emphasis.
fn without_ending<'a>(piece: &'a str, emphasis: &str) -> &'a str {
    let text = piece.trim_end_matches(['.', ':', '\\']);
    let text = text.strip_suffix(emphasis).unwrap_or(text);
    let text = text.strip_suffix("**").unwrap_or(text);
    text.trim_end_matches(['.', ':'])
}

/// Whether a placeholder is to complete the name, as in `mcp__git__<tool>`.
fn is_template_start(name: &str, following: &str) -> bool {
    let is_html = following.starts_with("</") || following.starts_with("<br");
    following.starts_with(['<', '{', '['])
        && !is_html
        && is_explicit(name)
        && name.ends_with(['_', '-', '/', ':'])
}
