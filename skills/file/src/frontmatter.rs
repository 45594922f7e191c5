//! Real YAML first. Where that fails, each field is read alone, so that one bad line costs only itself.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use serde_json::{Map, Value};
use serde_saphyr::{DuplicateKeyPolicy, Error};

use crate::MAX_FILE_BYTES;

const MAX_FRONTMATTER_BYTES: usize = 64 << 10;
const MAX_NESTING: usize = 32;
const MAX_ALIAS_EVENTS: usize = 10_000;
const MAX_SCALAR_BYTES: usize = 1 << 20;

/// The head of a skill file.
#[derive(Debug, Default)]
pub struct Frontmatter {
    /// Every field, known or not.
    pub fields: Map<String, Value>,
    /// Where the body starts in the text.
    pub body_start: usize,
    /// What had to be guessed, and the byte at which it went wrong.
    pub flaw: Option<(String, usize)>,
}

/// Reads a skill file as UTF-8, without a byte order mark.
pub fn read(path: &Path) -> Result<String, String> {
    let size = match path.metadata() {
        Ok(metadata) if metadata.is_file() => metadata.len(),
        Ok(_) => return Err("it is not a regular file".into()),
        Err(error) => return Err(error.to_string()),
    };
    if size > MAX_FILE_BYTES as u64 {
        return Err(format!("it has {size} bytes, over the limit of 1 MiB"));
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    File::open(path)
        .and_then(|file| file.take(size).read_to_end(&mut bytes))
        .map_err(|error| error.to_string())?;
    let mut text = String::from_utf8(bytes)
        .map_err(|_| "it is not UTF-8 text (UTF-16 or a legacy encoding?); save it as UTF-8")?;
    if text.contains('\0') {
        return Err("it has NUL bytes (UTF-16, or not text?); save it as UTF-8".into());
    }
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    // Old Mac editors end lines with a carriage return alone.
    Ok(if text.contains('\n') {
        text
    } else {
        text.replace('\r', "\n")
    })
}

/// Parses the frontmatter. Only text past a limit is refused.
pub fn parse(text: &str) -> Result<Frontmatter, String> {
    let Some((span, body_start)) = fenced(text) else {
        let is_open = text.trim_start().starts_with("---");
        let flaw = is_open.then(|| {
            (
                "the frontmatter has no closing `---`, so it is read as text".into(),
                0,
            )
        });
        return Ok(Frontmatter {
            flaw,
            ..Frontmatter::default()
        });
    };
    let yaml = &text[span.clone()];
    if yaml.len() > MAX_FRONTMATTER_BYTES {
        return Err(format!(
            "its frontmatter has {} bytes, over the limit of 64 KiB",
            yaml.len()
        ));
    }
    let (mut fields, flaw) = match mapping(yaml)? {
        Ok(fields) => (fields, None),
        Err((cause, line)) => {
            let offset: usize = yaml
                .split_inclusive('\n')
                .take(line.saturating_sub(1))
                .map(str::len)
                .sum();
            let message = format!("the frontmatter is not valid YAML ({cause}); quote the value");
            (salvage(yaml)?, Some((message, span.start + offset)))
        }
    };
    // `argument-hint: [name]` is a list to YAML and `name: 007` a number, but both are text to their author.
    for key in ["name", "description", "argument-hint"] {
        if let Some(value) = fields
            .get_mut(key)
            .filter(|it| !it.is_string() && !it.is_null())
            && let Some((_, raw, _)) = chunks(yaml).find(|(found, ..)| *found == key)
        {
            *value = as_written(raw).into();
        }
    }
    Ok(Frontmatter {
        fields,
        body_start,
        flaw,
    })
}

/// The YAML between the fences, and where the body starts.
fn fenced(text: &str) -> Option<(Range<usize>, usize)> {
    let mut end = 0;
    let mut lines = text.split_inclusive('\n').map(|line| {
        end += line.len();
        (line.trim_end(), end - line.len()..end)
    });
    let (_, opening) = lines
        .find(|(line, _)| !line.is_empty())
        .filter(|(line, _)| line.trim() == "---")?;
    let (_, closing) = lines.find(|(line, _)| *line == "---")?;
    Some((opening.end..closing.start, closing.end))
}

/// A syntax error, and its line.
type Invalid = (String, usize);

/// The outer error is a limit; the inner one is bad syntax.
fn mapping(yaml: &str) -> Result<Result<Map<String, Value>, Invalid>, String> {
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
        Ok(Value::Object(fields)) => Ok(Ok(fields)),
        Ok(Value::Null) => Ok(Ok(Map::new())),
        Ok(_) => Ok(Err(("expected lines of `key: value`".into(), 1))),
        Err(error) => {
            let text = error.to_string();
            let is_limit = error.budget_breach().is_some()
                || matches!(
                    error.original_error(),
                    Error::AliasReplayLimitExceeded { .. }
                )
                || text.contains("recursion limit");
            if is_limit {
                return Err(format!(
                    "its frontmatter is over the limit of {MAX_NESTING} levels of nesting, \
                     or of {MAX_ALIAS_EVENTS} items or 1 MiB from aliases"
                ));
            }
            let cause = text.split(" at line ").next().unwrap_or_default().into();
            Ok(Err((
                cause,
                error.location().map_or(1, |at| at.line() as usize),
            )))
        }
    }
}

fn salvage(yaml: &str) -> Result<Map<String, Value>, String> {
    let mut fields = Map::new();
    for (key, raw, whole) in chunks(yaml) {
        match mapping(whole)? {
            Ok(field) => fields.extend(field),
            Err(_) => fields.extend([(key.into(), as_written(raw).into())]),
        }
    }
    Ok(fields)
}

/// Each top-level field: its key, the text after the colon, and all its lines.
fn chunks(yaml: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    let is_key =
        |key: &str| key.starts_with(char::is_alphabetic) && !key.contains(char::is_whitespace);
    let mut starts = Vec::new();
    let mut offset = 0;
    for line in yaml.split_inclusive('\n') {
        if line
            .split_once(':')
            .is_some_and(|(key, rest)| is_key(key) && !rest.starts_with("//"))
        {
            starts.push(offset);
        }
        offset += line.len();
    }
    starts.push(yaml.len());
    (1..starts.len()).filter_map(move |index| {
        let whole = &yaml[starts[index - 1]..starts[index]];
        whole.split_once(':').map(|(key, raw)| (key, raw, whole))
    })
}

/// A value as its author meant it: one line, without comments, block marks or outer quotes.
fn as_written(raw: &str) -> String {
    let lines = raw
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let text = lines
        .skip_while(|line| matches!(*line, ">" | ">-" | "|" | "|-"))
        .collect::<Vec<_>>()
        .join(" ");
    let unquoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    unquoted.unwrap_or(&text).into()
}
