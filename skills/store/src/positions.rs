//! Tells the `$1` that stands for an argument from an amount, and from code.

use toolbind_skill_file::Fences;

/// One of these, just before a number or before its `is` or `of`, speaks of money.
const PRICE_OPENERS: &str = "budget charge charges cost costing costs earn earns fee paid pay pays \
    price saves spend spends tax worth ~ ≈";
/// So does one of these after it.
const PRICE_CLOSERS: &str =
    "billion budget cost credit dollars each fee million off per thousand usd";
/// And one of these after its `/`.
const UNITS: &str = "1m call day gb hour hr min mo month request seat token user week year yr";
/// Languages whose own `$1` is a field or a group.
const LANGUAGES: [&str; 5] = ["awk", "gawk", "perl", "replace", "sed"];
/// Blocks that hold commands, data or prose, and so may take an argument.
const COMMAND_BLOCKS: [&str; 12] = [
    "", "!", "bash", "console", "json", "markdown", "md", "sh", "shell", "text", "yaml", "zsh",
];
/// How much of the text around a number is looked at.
const NEAR_BYTES: usize = 32;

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

/// The kind of text in which a `$N` stands.
#[derive(Clone, Copy, PartialEq)]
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
    // Most skills have none, and need not be cut into pieces.
    if !text.contains('$') {
        return Vec::new();
    }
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
        let surroundings = Surroundings {
            before: &before[before.ceil_char_boundary(index.saturating_sub(NEAR_BYTES))..],
            after: &after[..after.floor_char_boundary(NEAR_BYTES)],
            place,
            quotes,
            is_in_language: language.is_some_and(|start| start < index),
        };
        let role = surroundings.role(number, takes_arguments);
        let is_prose = place == Place::Prose;
        found.push(Position {
            offset: offset + index,
            number,
            role,
            is_prose,
        });
    }
}

/// Follows a shell's quotes along a line.
#[derive(Clone, Copy, Default)]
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
}

/// What stands around a `$N`.
struct Surroundings<'a> {
    before: &'a str,
    after: &'a str,
    place: Place,
    quotes: Quotes,
    /// Whether one of [`LANGUAGES`] is named before it.
    is_in_language: bool,
}

impl Surroundings<'_> {
    fn role(&self, number: usize, takes_arguments: bool) -> Role {
        if number >= 10 || self.goes_on_as_amount() {
            return Role::Amount;
        }
        if self.place == Place::Program || self.is_cell() || self.is_in_quoted_program() {
            return Role::Code;
        }
        let is_argument = match self.place {
            Place::Prose => {
                self.before.ends_with(['#', '@']) || !self.may_be_price(takes_arguments)
            }
            _ if self.may_be_in_a_program() => false,
            Place::Command => true,
            // A shell's own `$0` has few uses outside a script.
            Place::Span if number == 0 && !has("basename dirname echo", self.word_before()) => true,
            _ => takes_arguments,
        };
        if is_argument {
            Role::Argument
        } else {
            Role::Unclear
        }
    }

    /// `$5M`, `$1,000`, `$0.06`, `$3–5` and `$1/month`.
    fn goes_on_as_amount(&self) -> bool {
        let marks = [".", ",", "–", "–$"].into_iter();
        let mut rests = marks.filter_map(|mark| self.after.strip_prefix(mark));
        self.after
            .starts_with(|unit: char| unit.is_ascii_alphabetic())
            || rests.any(|rest| rest.starts_with(|digit: char| digit.is_ascii_digit()))
            || self
                .after
                .strip_prefix('/')
                .is_some_and(|it| has(UNITS, first_word(it)))
    }

    /// `$B$2`, `B$2`, `US$5` and `$$1`.
    fn is_cell(&self) -> bool {
        let rest = self
            .before
            .trim_end_matches(|it: char| it.is_ascii_uppercase());
        matches!(self.before.len() - rest.len(), 1..=2) || self.before.ends_with('$')
    }

    /// In prose, a quote may be an apostrophe, so only a brace makes it sure.
    fn is_in_quoted_program(&self) -> bool {
        let is_quoted_code = self.quotes.open == Some('\'') && self.place != Place::Prose;
        self.is_in_language && (self.quotes.has_brace || is_quoted_code)
    }

    /// As in `sh -c 'echo $1'`. A `'$1'` by itself is only quoted.
    fn may_be_in_a_program(&self) -> bool {
        match self.quotes.open {
            Some('\'') => !self.before.ends_with('\''),
            Some(_) => self.is_in_language,
            None => false,
        }
    }

    fn may_be_price(&self, takes_arguments: bool) -> bool {
        let is_whole_cell = self.before.ends_with("| ") && self.after.starts_with(" |");
        let is_in_range =
            self.after.starts_with("-$") || self.before.ends_with('-') && self.before.contains('$');
        has(PRICE_OPENERS, self.word_before())
            || self
                .after
                .strip_prefix(' ')
                .is_some_and(|it| has(PRICE_CLOSERS, first_word(it)))
            || self.after.starts_with('+')
            || (!takes_arguments && (is_whole_cell || is_in_range))
    }

    fn word_before(&self) -> &str {
        let mut words = self.before.rsplit([' ', '(']);
        words
            .find(|word| !word.is_empty() && !has("is of", word))
            .unwrap_or_default()
    }
}

fn first_word(text: &str) -> &str {
    let mut words = text.split(|mark: char| !mark.is_ascii_alphanumeric());
    words.next().unwrap_or_default()
}

fn has(list: &str, word: &str) -> bool {
    list.split(' ')
        .any(|listed| listed.eq_ignore_ascii_case(word))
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
    // From 10 on, a number is an amount.
    let mut is_used = [false; 10];
    for argument in found.iter().filter(|it| it.role == Role::Argument) {
        is_used[argument.number] = true;
    }
    for position in found {
        let has_gap = (1..position.number.min(10)).any(|lower| !is_used[lower]);
        if position.role == Role::Argument && position.is_prose && has_gap {
            position.role = Role::Unclear;
        }
    }
}
