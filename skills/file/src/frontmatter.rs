//! Parses the YAML at the head of a skill.
//!
//! Where that is not valid YAML, each field is read alone, so that one bad line
//! does not lose the other fields.

use std::ops::Range;

use serde_json::{Map, Value};
use serde_saphyr::DuplicateKeyPolicy;

const MAX_FRONTMATTER_BYTES: usize = 64 << 10;
const MAX_NESTING: usize = 32;
const MAX_ALIAS_EVENTS: usize = 10_000;
const MAX_SCALAR_BYTES: usize = 1 << 20;

type Fields = Map<String, Value>;

/// The head of a skill file.
#[derive(Debug, Default)]
pub struct Frontmatter {
    /// Every field, known or not.
    pub fields: Fields,
    /// Where the body starts in the text.
    pub body_start: usize,
    /// What is wrong with it, if something had to be guessed.
    pub flaw: Option<Flaw>,
}

/// A mistake in a frontmatter that could be read all the same.
#[derive(Debug)]
pub struct Flaw {
    /// What is wrong, and what to do.
    pub message: String,
    /// The byte of the text at which it goes wrong.
    pub offset: usize,
}

/// Why a frontmatter is refused.
#[derive(Debug, thiserror::Error)]
pub enum LimitError {
    /// It has this many bytes, which is too many.
    #[error("its frontmatter has {0} bytes, over the limit of 64 KiB")]
    TooLarge(usize),
    /// It nests too deeply, or its aliases expand too far.
    #[error(
        "its frontmatter is over the limit of {MAX_NESTING} levels of nesting, \
         or of {MAX_ALIAS_EVENTS} items or 1 MiB from aliases"
    )]
    TooComplex,
}

/// Parses the frontmatter. Only text past a limit is refused.
pub fn parse(text: &str) -> Result<Frontmatter, LimitError> {
    let mut frontmatter = Frontmatter::default();
    let Some((span, body_start)) = find_fences(text) else {
        if text.trim_start().starts_with("---") {
            let message = "the frontmatter has no closing `---`, so it is read as text".into();
            frontmatter.flaw = Some(Flaw { message, offset: 0 });
        }
        return Ok(frontmatter);
    };
    frontmatter.body_start = body_start;
    let yaml = &text[span.clone()];
    if yaml.len() > MAX_FRONTMATTER_BYTES {
        return Err(LimitError::TooLarge(yaml.len()));
    }
    match parse_yaml(yaml)? {
        Parsed::Valid(fields) => frontmatter.fields = fields,
        Parsed::Invalid { cause, line } => {
            let lines_before = yaml.split_inclusive('\n').take(line.saturating_sub(1));
            frontmatter.flaw = Some(Flaw {
                message: format!("the frontmatter is not valid YAML ({cause}); quote the value"),
                offset: span.start + lines_before.map(str::len).sum::<usize>(),
            });
            frontmatter.fields = parse_each_field(yaml)?;
        }
    }
    keep_text_as_written(&mut frontmatter.fields, yaml);
    Ok(frontmatter)
}

/// Where the YAML between the two `---` lines is, and where the body starts.
fn find_fences(text: &str) -> Option<(Range<usize>, usize)> {
    let mut yaml_start = None;
    let mut line_start = 0;
    for line in text.split_inclusive('\n') {
        let line_end = line_start + line.len();
        match yaml_start {
            None if line.trim().is_empty() => {}
            None if line.trim() == "---" => yaml_start = Some(line_end),
            None => return None,
            Some(start) if line.trim_end() == "---" => return Some((start..line_start, line_end)),
            Some(_) => {}
        }
        line_start = line_end;
    }
    None
}

enum Parsed {
    Valid(Fields),
    Invalid { cause: String, line: usize },
}

fn parse_yaml(yaml: &str) -> Result<Parsed, LimitError> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_NESTING,
            max_total_scalar_bytes: MAX_SCALAR_BYTES,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIAS_EVENTS },
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        strict_booleans: true,
        with_snippet: false,
    };
    match serde_saphyr::from_str_with_options(yaml, options) {
        Ok(Value::Object(fields)) => Ok(Parsed::Valid(fields)),
        Ok(Value::Null) => Ok(Parsed::Valid(Fields::new())),
        Ok(_) => Ok(Parsed::Invalid {
            cause: "expected lines of `key: value`".into(),
            line: 1,
        }),
        Err(error) if is_over_limit(&error) => Err(LimitError::TooComplex),
        Err(error) => {
            let message = error.to_string();
            Ok(Parsed::Invalid {
                cause: message.split(" at line ").next().unwrap_or_default().into(),
                line: error
                    .location()
                    .map_or(1, |location| location.line() as usize),
            })
        }
    }
}

fn is_over_limit(error: &serde_saphyr::Error) -> bool {
    error.budget_breach().is_some()
        || matches!(
            error.original_error(),
            serde_saphyr::Error::AliasReplayLimitExceeded { .. }
        )
        || error.to_string().contains("recursion limit")
}

/// A field that is not valid YAML even alone is taken as text.
fn parse_each_field(yaml: &str) -> Result<Fields, LimitError> {
    let mut fields = Fields::new();
    for field in split_fields(yaml) {
        match parse_yaml(field.lines)? {
            Parsed::Valid(parsed) => fields.extend(parsed),
            Parsed::Invalid { .. } => {
                fields.insert(field.key.into(), field.value_as_text().into());
            }
        }
    }
    Ok(fields)
}

/// To YAML, `argument-hint: [name]` is a list and `name: 007` a number. To
/// their author, both are text.
fn keep_text_as_written(fields: &mut Fields, yaml: &str) {
    for key in ["name", "description", "argument-hint"] {
        if let Some(value) = fields.get_mut(key)
            && !value.is_string()
            && !value.is_null()
            && let Some(field) = split_fields(yaml).iter().find(|field| field.key == key)
        {
            *value = field.value_as_text().into();
        }
    }
}

/// A top-level field, unparsed.
struct RawField<'a> {
    key: &'a str,
    /// From the key up to the next field.
    lines: &'a str,
}

fn split_fields(yaml: &str) -> Vec<RawField<'_>> {
    let mut fields: Vec<RawField> = Vec::new();
    let mut field_start = 0;
    let mut line_end = 0;
    for line in yaml.split_inclusive('\n') {
        if let Some(key) = key_of(line) {
            field_start = line_end;
            fields.push(RawField { key, lines: line });
        }
        line_end += line.len();
        if let Some(field) = fields.last_mut() {
            field.lines = &yaml[field_start..line_end];
        }
    }
    fields
}

/// The key that a line starts with. The `https` of a URL is none.
fn key_of(line: &str) -> Option<&str> {
    let (key, rest) = line.split_once(':')?;
    let is_word = key.starts_with(char::is_alphabetic) && !key.contains(char::is_whitespace);
    (is_word && !rest.starts_with("//")).then_some(key)
}

impl RawField<'_> {
    /// The value as its author meant it: one line, without comments, block
    /// marks or outer quotes.
    fn value_as_text(&self) -> String {
        let after_colon = &self.lines[self.key.len() + 1..];
        let lines: Vec<_> = after_colon
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .skip_while(|line| matches!(*line, ">" | ">-" | "|" | "|-"))
            .collect();
        let text = lines.join(" ");
        for quote in ['"', '\''] {
            if let Some(inside) = text
                .strip_prefix(quote)
                .and_then(|rest| rest.strip_suffix(quote))
            {
                return inside.into();
            }
        }
        text
    }
}
