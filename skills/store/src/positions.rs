//! Tells the `$1` that stands for an argument from an amount, and from code.

use std::collections::BTreeSet;

use toolbind_skill_file::Fences;

/// Before a number, they make it a sum of money.
const PRICE_OPENERS: [&str; 16] = [
    "charge", "charges", "cost", "costing", "costs", "earn", "earns", "paid", "pay", "pays",
    "saves", "spend", "spends", "worth", "~", "≈",
];
/// After a number, they do.
const PRICE_CLOSERS: [&str; 24] = [
    "+",
    "/1m",
    "/day",
    "/gb",
    "/hour",
    "/hr",
    "/mo",
    "/month",
    "/seat",
    "/user",
    "/year",
    "/yr",
    " billion",
    " budget",
    " cost",
    " credit",
    " dollars",
    " each",
    " fee",
    " million",
    " off",
    " per",
    " thousand",
    " usd",
];
/// Languages whose own `$1` is a field or a group.
const LANGUAGES: [&str; 5] = ["awk", "gawk", "perl", "replace", "sed"];
/// Blocks that hold commands or prose, and so may take an argument.
const COMMAND_BLOCKS: [&str; 10] = [
    "", "!", "bash", "console", "markdown", "md", "sh", "shell", "text", "zsh",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Argument,
    Amount,
    Code,
    /// It may be either. It stays, and `check` says so.
    Unclear,
}

/// A `$` and a number.
#[derive(Debug)]
pub(crate) struct Position {
    /// Where the `$` stands in the text.
    pub(crate) offset: usize,
    pub(crate) number: usize,
    pub(crate) role: Role,
    is_prose: bool,
}

/// What stands around a `$N`.
#[derive(Clone, Copy)]
enum Place {
    Prose,
    /// Between backticks.
    Span,
    /// Between backticks after a `!`. Another host would run it.
    Command,
    /// A fenced block of commands or prose.
    Block,
    /// A query, a script or a function, which has parameters of its own.
    Program,
}

/// Every `$N` of a text, in order. `takes_arguments` says whether the
/// frontmatter speaks of any.
pub(crate) fn positions(text: &str, takes_arguments: bool) -> Vec<Position> {
    let mut found = Vec::new();
    for (offset, piece, place) in pieces(text) {
        if piece.contains('$') {
            add_positions(piece, offset, place, takes_arguments, &mut found);
        }
    }
    settle_doubts(&mut found, takes_arguments);
    found
}

/// Cuts a text into prose, code spans and lines of blocks, each with its offset.
fn pieces(text: &str) -> Vec<(usize, &str, Place)> {
    let mut pieces = Vec::new();
    let mut fences = Fences::default();
    let mut has_own_parameters = false;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        if fences.take_line(line) {
            let language = line.trim().trim_start_matches(['`', '~']);
            has_own_parameters = !COMMAND_BLOCKS.contains(&language.to_lowercase().trim());
        } else if fences.is_open() {
            has_own_parameters |= starts_a_program(line);
            let place = if has_own_parameters || is_query(line) {
                Place::Program
            } else {
                Place::Block
            };
            pieces.push((offset, line, place));
        } else {
            cut_at_backticks(line, offset, &mut pieces);
        }
        offset += line.len();
    }
    pieces
}

fn cut_at_backticks<'a>(
    mut line: &'a str,
    mut offset: usize,
    pieces: &mut Vec<(usize, &'a str, Place)>,
) {
    while let Some((prose, rest)) = line.split_once('`')
        && let Some((code, after)) = rest.split_once('`')
    {
        let place = if is_query(code) || starts_a_program(code) {
            Place::Program
        } else if prose.ends_with('!') {
            Place::Command
        } else {
            Place::Span
        };
        pieces.push((offset, prose, Place::Prose));
        pieces.push((offset + prose.len() + 1, code, place));
        offset += line.len() - after.len();
        line = after;
    }
    pieces.push((offset, line, Place::Prose));
}

/// A script, a shell function or an awk program that goes on below this line.
fn starts_a_program(line: &str) -> bool {
    let line = line.trim();
    let opens_a_quote = line.matches('\'').count() % 2 == 1;
    line.starts_with("#!")
        || line.starts_with("function ")
        || line.contains("() {")
        || line.contains("(){")
        || (opens_a_quote && first_language(line).is_some())
}

/// Where the code first names one of [`LANGUAGES`].
fn first_language(code: &str) -> Option<usize> {
    let mut offset = 0;
    for word in code.split_inclusive(|character: char| !character.is_ascii_alphanumeric()) {
        if LANGUAGES.contains(&word.trim_end_matches(|end: char| !end.is_ascii_alphanumeric())) {
            return Some(offset);
        }
        offset += word.len();
    }
    None
}

fn add_positions(
    piece: &str,
    offset: usize,
    place: Place,
    takes_arguments: bool,
    found: &mut Vec<Position>,
) {
    let language = first_language(piece);
    let mut quotes = Quotes::default();
    for (index, character) in piece.char_indices() {
        quotes.take(character);
        if character != '$' {
            continue;
        }
        let before = &piece[..index];
        let rest = &piece[index + 1..];
        let after = rest.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let Ok(number) = rest[..rest.len() - after.len()].parse() else {
            continue;
        };
        let is_prose = matches!(place, Place::Prose);
        let is_command = !is_prose && !matches!(place, Place::Program);
        let is_in_language = language.is_some_and(|start| start < index);
        let role = if is_amount(number, after) {
            Role::Amount
        } else if is_prose && reads_as_price(before, after) {
            if takes_arguments {
                Role::Unclear
            } else {
                Role::Amount
            }
        } else if is_cell_or_pid(before) || (is_in_language && quotes.hold_program(is_prose)) {
            Role::Code
        } else if is_in_language && quotes.open.is_some() && is_command {
            Role::Unclear
        } else {
            role_in(place, number, takes_arguments)
        };
        found.push(Position {
            offset: offset + index,
            number,
            role,
            is_prose,
        });
    }
}

/// Follows a shell's quotes along a line.
#[derive(Default)]
struct Quotes {
    open: Option<char>,
    has_brace: bool,
}

impl Quotes {
    fn take(&mut self, character: char) {
        match (self.open, character) {
            (None, '\'' | '"') => self.open = Some(character),
            (Some(open), _) if open == character => *self = Self::default(),
            // A command in `"$(…)"` has quotes of its own.
            (Some('"'), '(') => *self = Self::default(),
            (Some(_), '{') => self.has_brace = true,
            _ => {}
        }
    }

    /// In prose, a quote may be an apostrophe.
    fn hold_program(&self, is_prose: bool) -> bool {
        self.open == Some('\'') && (self.has_brace || !is_prose)
    }
}

/// `$25`, `$5M`, `$1,000`, `$0.06` and `$3–5`.
fn is_amount(number: usize, after: &str) -> bool {
    let mut rests = [".", ",", "–", "–$"]
        .into_iter()
        .filter_map(|mark| after.strip_prefix(mark));
    number >= 10
        || after.starts_with(|unit: char| unit.is_ascii_alphabetic())
        || rests.any(|rest| rest.starts_with(|digit: char| digit.is_ascii_digit()))
}

fn reads_as_price(before: &str, after: &str) -> bool {
    let before = before.strip_suffix(' ').unwrap_or(before);
    let is_opened = PRICE_OPENERS.iter().any(|opener| {
        let start = before.len().saturating_sub(opener.len());
        before.split_at_checked(start).is_some_and(|(rest, end)| {
            end.eq_ignore_ascii_case(opener) && !rest.ends_with(char::is_alphabetic)
        })
    });
    let is_closed = PRICE_CLOSERS.iter().any(|closer| {
        after
            .split_at_checked(closer.len())
            .is_some_and(|(start, rest)| {
                start.eq_ignore_ascii_case(closer) && !rest.starts_with(char::is_alphabetic)
            })
    });
    is_opened || is_closed
}

/// `$B$2`, `B$2`, `US$5` and `$$1`.
fn is_cell_or_pid(before: &str) -> bool {
    before.ends_with(|last: char| last.is_ascii_uppercase() || last == '$')
}

fn role_in(place: Place, number: usize, takes_arguments: bool) -> Role {
    match place {
        Place::Prose | Place::Command => Role::Argument,
        Place::Program => Role::Code,
        _ if takes_arguments => Role::Argument,
        // A shell's own `$0` is of no use outside a script.
        Place::Span if number == 0 => Role::Argument,
        _ => Role::Unclear,
    }
}

fn is_query(code: &str) -> bool {
    ["WHERE ", "VALUES", "LIMIT ", "SET "]
        .iter()
        .any(|word| code.contains(word))
}

/// In a skill that speaks of money and declares no arguments, a `$5` with no
/// `$4` is likely one more amount.
fn settle_doubts(found: &mut [Position], takes_arguments: bool) {
    if takes_arguments || !found.iter().any(|it| it.role == Role::Amount) {
        return;
    }
    let arguments = found.iter().filter(|it| it.role == Role::Argument);
    let numbers: BTreeSet<_> = arguments.map(|it| it.number).collect();
    for position in found {
        let has_gap = (1..position.number.min(10)).any(|lower| !numbers.contains(&lower));
        if position.role == Role::Argument && position.is_prose && has_gap {
            position.role = Role::Unclear;
        }
    }
}
