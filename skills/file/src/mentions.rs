//! Finds the words of a Markdown text that could name a tool.

/// Where a word stands, which says how likely it is to be a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    /// In running text.
    Prose,
    /// Between backticks.
    InlineCode,
    /// In a fenced block.
    Fenced,
}

/// A word that could name a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mention<'a> {
    /// The word.
    pub text: &'a str,
    /// Its first byte in the text.
    pub offset: usize,
    /// Where it stands.
    pub setting: Setting,
}

/// What follows the prefix of a spelling that can be nothing but a reference.
pub fn strip_explicit(text: &str) -> Option<&str> {
    ["mcp__", "mcp-tool:", "mcp-server:"]
        .iter()
        .find_map(|prefix| text.strip_prefix(prefix))
}

/// Whether the spelling can be nothing but a reference.
pub fn is_explicit(text: &str) -> bool {
    strip_explicit(text).is_some_and(|rest| !rest.is_empty())
}

/// Follows code fences line by line. Says whether this line is one.
fn track_fence<'a>(open: &mut Option<&'a str>, line: &'a str) -> bool {
    let line = line.trim();
    let Some(mark) = line.chars().next().filter(|mark| ['`', '~'].contains(mark)) else {
        return false;
    };
    let (run, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    match *open {
        None if run.len() >= 3 && !rest.contains('`') => *open = Some(run),
        Some(fence) if run.starts_with(fence) && rest.is_empty() => *open = None,
        _ => return false,
    }
    true
}

/// The code fence that the text leaves open, if any.
pub fn open_fence(markdown: &str) -> Option<&str> {
    let mut open = None;
    for line in markdown.lines() {
        track_fence(&mut open, line);
    }
    open
}

/// Every word that could name a tool. Plain words in prose, URLs and placeholders are left out.
pub fn mentions(markdown: &str) -> Vec<Mention<'_>> {
    let mut found = Vec::new();
    let mut add = |text, setting| {
        found.push(Mention {
            text,
            offset: str::as_ptr(text).addr() - markdown.as_ptr().addr(),
            setting,
        });
    };
    let mut fence = None;
    for line in markdown.lines() {
        if track_fence(&mut fence, line) {
            continue;
        }
        for (index, stretch) in line.split('`').enumerate() {
            let setting = match fence {
                Some(_) => Setting::Fenced,
                None if index % 2 == 1 => Setting::InlineCode,
                None => Setting::Prose,
            };
            let is_title = stretch.contains(' ')
                && stretch.chars().all(|it| it.is_alphanumeric() || it == ' ');
            if setting == Setting::InlineCode && (is_title || !stretch.is_ascii()) {
                if !is_explicit(stretch) {
                    add(stretch, setting);
                } else if stretch
                    .chars()
                    .all(|it| it.is_alphanumeric() || "_-./:".contains(it))
                {
                    // Cut at its first foreign letter, the name would be another one.
                    add(stretch, setting);
                    continue;
                }
            }
            let stretch = stretch.trim_start();
            for word in stretch.split_whitespace() {
                let url = word.split_once("://").map(|(start, _)| start);
                let word = url.map_or(word, |start| start.trim_end_matches(is_part));
                tokens(word, |token| {
                    // In `git commit` the span is code, but `commit` is not the whole of it.
                    let leads = stretch
                        .strip_prefix(token)
                        .is_some_and(|rest| !rest.starts_with(' '));
                    let setting = if setting == Setting::InlineCode && !leads {
                        Setting::Fenced
                    } else {
                        setting
                    };
                    let is_plain = token
                        .bytes()
                        .skip(1)
                        .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
                    // The text of a link is often part of its address, as in `[owner/repo](…)`.
                    let is_label =
                        url.is_some() && setting == Setting::Prose && !is_explicit(token);
                    if (!is_plain || setting == Setting::InlineCode) && !is_label {
                        add(token, setting);
                    }
                });
            }
        }
    }
    found
}

/// Path and address characters belong to a token, so that `src/git/status` never yields `git/status`.
fn is_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-./:*@\\~$".contains(character)
}

fn tokens<'a>(mut word: &'a str, mut emit: impl FnMut(&'a str)) {
    while let Some(start) = word.find(is_part) {
        let rest = &word[start..];
        let run = &rest[..rest
            .find(|character| !is_part(character))
            .unwrap_or(rest.len())];
        word = &rest[run.len()..];
        let token = run.trim_start_matches(['*', '_']);
        let emphasis = &run[..run.len() - token.len()];
        let is_template = word.starts_with(['<', '{', '['])
            && !word.starts_with("</")
            && !word.starts_with("<br");
        // A label, as in `select:mcp__git__status`, is no part of the name.
        let token = match token.split_once(':') {
            Some((label, name)) if !is_explicit(label) && name.starts_with("mcp__") => name,
            _ => token,
        };
        let is_list = token.starts_with("mcp__");
        let mut pieces = token
            .split(|character| is_list && "/:".contains(character))
            .peekable();
        while let Some(piece) = pieces.next() {
            let is_unfinished = is_template && pieces.peek().is_none();
            let is_elided =
                is_list && (piece.contains("_...") || piece.contains(".*") || piece.contains('$'));
            let text = piece.trim_end_matches(['.', ':', '\\']);
            let text = text.strip_suffix(emphasis).unwrap_or(text);
            let text = text
                .strip_suffix("**")
                .unwrap_or(text)
                .trim_end_matches(['.', ':']);
            let is_cut_short =
                is_explicit(text) && is_unfinished && text.ends_with(['_', '-', '/', ':']);
            if !text.is_empty() && !is_cut_short && !is_elided {
                emit(text);
            }
        }
    }
}
