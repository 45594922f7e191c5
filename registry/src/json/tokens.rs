//! JSON text as a row of tokens, for changes that leave all else alone.

use std::borrow::Cow;

use memchr::memchr;

/// Gives each bracket, comma, colon, string and bare word. It judges nothing,
/// so it also gets through text that is not JSON.
pub(super) struct Tokens<'a> {
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(json: &'a str) -> Self {
        Self { rest: json }
    }

    /// The first byte of the next token.
    pub(super) fn peek(&self) -> Option<u8> {
        self.rest.trim_ascii_start().bytes().next()
    }

    /// Steps over an opening bracket or a comma, or else over the closing bracket.
    pub(super) fn has_next_item(&mut self) -> bool {
        if !matches!(self.next(), Some("{" | "[" | ",")) {
            return false;
        }
        let is_empty = matches!(self.peek(), Some(b'}' | b']'));
        if is_empty {
            self.next();
        }
        !is_empty
    }

    /// The next value, with all that is inside it.
    pub(super) fn next_value(&mut self) -> &'a str {
        if !matches!(self.peek(), Some(b'{' | b'[')) {
            return self.next().unwrap_or_default();
        }
        let text = self.rest.trim_ascii_start();
        let length = container_length(text.as_bytes());
        self.rest = &text[length..];
        &text[..length]
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let text = self.rest.trim_ascii_start();
        let bytes = text.as_bytes();
        let length = match *bytes.first()? {
            b'"' => string_length(bytes),
            first if is_punctuation(first) => 1,
            _ => word_length(bytes),
        };
        self.rest = &text[length..];
        Some(&text[..length])
    }
}

fn is_punctuation(byte: u8) -> bool {
    matches!(byte, b'{' | b'}' | b'[' | b']' | b',' | b':')
}

fn word_length(bytes: &[u8]) -> usize {
    let is_end = |byte: &u8| is_punctuation(*byte) || *byte == b'"' || byte.is_ascii_whitespace();
    bytes.iter().position(is_end).unwrap_or(bytes.len())
}

fn container_length(bytes: &[u8]) -> usize {
    let mut depth = 0;
    let mut length = 0;
    while let Some(byte) = bytes.get(length) {
        match byte {
            b'"' => length += string_length(&bytes[length..]) - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return length + 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        length += 1;
    }
    length
}

fn string_length(bytes: &[u8]) -> usize {
    let mut length = 1;
    while let Some(offset) = memchr(b'"', &bytes[length..]) {
        let before = bytes[length..length + offset].iter().rev();
        let backslashes = before.take_while(|byte| **byte == b'\\').count();
        length += offset + 1;
        if backslashes % 2 == 0 {
            return length;
        }
    }
    bytes.len()
}

/// The text that a string token stands for.
pub(super) fn unquote(token: &str) -> Option<Cow<'_, str>> {
    let inside = token.strip_prefix('"')?.strip_suffix('"')?;
    if memchr(b'\\', inside.as_bytes()).is_none() {
        return Some(inside.into());
    }
    serde_json::from_str::<String>(token).ok().map(Cow::Owned)
}

/// Whether the text is JSON. It builds nothing, and takes any depth.
pub fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// Each key of an object with the text of its value, or nothing for any other
/// value. `json` must be JSON, which is why this is quicker than a parser.
pub fn fields(json: &str) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
    let mut tokens = Tokens::new(json);
    let is_object = tokens.peek() == Some(b'{');
    std::iter::from_fn(move || {
        if !is_object || !tokens.has_next_item() {
            return None;
        }
        let key = unquote(tokens.next()?).unwrap_or_default();
        tokens.next();
        Some((key, tokens.next_value()))
    })
}

/// The text of each item of an array, or nothing for any other value. `json` must be JSON.
pub fn items(json: &str) -> impl Iterator<Item = &str> {
    let mut tokens = Tokens::new(json);
    let is_array = tokens.peek() == Some(b'[');
    std::iter::from_fn(move || (is_array && tokens.has_next_item()).then(|| tokens.next_value()))
}

/// Replaces each token for which `replace` gives another.
pub fn replace_tokens<'a>(
    json: &'a str,
    mut replace: impl FnMut(&'a str) -> Option<String>,
) -> Cow<'a, str> {
    let mut out = String::new();
    let mut copied = 0;
    let mut tokens = Tokens::new(json);
    while let Some(token) = tokens.next() {
        if let Some(replacement) = replace(token) {
            let end = json.len() - tokens.rest.len();
            out.push_str(&json[copied..end - token.len()]);
            out.push_str(&replacement);
            copied = end;
        }
    }
    if copied == 0 {
        return json.into();
    }
    out.push_str(&json[copied..]);
    out.into()
}

/// Replaces each string value for which `replace` gives another. It gets the
/// key before the value, which is empty inside an array, and the value.
pub fn replace_texts(
    json: &str,
    mut replace: impl FnMut(&str, &str) -> Option<String>,
) -> Cow<'_, str> {
    let mut open = Vec::new();
    let mut last_two = ["", ""];
    replace_tokens(json, |token| {
        let [before_last, last] = last_two;
        last_two = [last, token];
        match token {
            "{" | "[" => open.push(token),
            "}" | "]" => open.truncate(open.len().saturating_sub(1)),
            _ => {}
        }
        let key = match last {
            ":" => before_last.trim_matches('"'),
            _ if open.last() == Some(&"{") => return None,
            _ => "",
        };
        let replacement = replace(key, &unquote(token)?)?;
        serde_json::to_string(&replacement).ok()
    })
}

/// The same JSON, without any blank between its tokens.
pub fn compact(json: &str) -> String {
    Tokens::new(json).collect()
}

/// The same JSON, laid out as `serde_json` lays out its pretty form.
pub fn indented(json: &str) -> String {
    let mut out = String::new();
    let mut depth = 0_usize;
    let mut last = "";
    for token in Tokens::new(json) {
        let follows_opening = matches!(last, "{" | "[");
        let is_closing = matches!(token, "}" | "]");
        depth = (depth + usize::from(follows_opening)).saturating_sub(usize::from(is_closing));
        if last == "," || follows_opening != is_closing {
            out.push('\n');
            out.extend(std::iter::repeat_n("  ", depth));
        } else if last == ":" {
            out.push(' ');
        }
        out.push_str(token);
        last = token;
    }
    out
}
