//! Fills in `$ARGUMENTS`, `$N`, `$name` and `${VARIABLE}`, in one pass: what is put in is never read again.

/// Filling stops past this size: many tokens times a long argument would exhaust memory.
pub(crate) const MAX_FILLED_BYTES: usize = 16 << 20;

/// What a skill is invoked with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    typed: String,
    words: Vec<String>,
}

/// Splits the text on blanks, keeping quoted stretches together.
impl From<&str> for Arguments {
    fn from(typed: &str) -> Self {
        let (mut words, mut word) = (Vec::new(), None::<String>);
        let mut rest = typed;
        while let Some(character) = rest.chars().next() {
            rest = &rest[character.len_utf8()..];
            // An apostrophe inside a word, or a quote with no partner, is plain text.
            let opens = character == '"'
                || (character == '\'' && word.as_ref().is_none_or(|it| it.ends_with('=')));
            if let Some((quoted, after)) = opens.then(|| rest.split_once(character)).flatten() {
                word.get_or_insert_default().push_str(quoted);
                rest = after;
            } else if character == '\\' && rest.starts_with([' ', '"', '\'']) {
                word.get_or_insert_default().push_str(&rest[..1]);
                rest = &rest[1..];
            } else if character.is_whitespace() {
                words.extend(word.take());
            } else {
                word.get_or_insert_default().push(character);
            }
        }
        words.extend(word);
        Self {
            typed: typed.into(),
            words,
        }
    }
}

/// Takes words that are split already, as a shell hands them over.
impl From<Vec<String>> for Arguments {
    fn from(words: Vec<String>) -> Self {
        Self {
            typed: words.join(" "),
            words,
        }
    }
}

impl Arguments {
    /// The argument token at the start of `text`: its length and, if there is one, its value.
    fn token<'a>(&'a self, text: &str, names: &[String]) -> Option<(usize, Option<&'a str>)> {
        let (word, _) = split_name(text);
        let nth = |digits: &str| Some(self.words.get(digits.parse::<usize>().ok()?)?.as_str());
        let leading_digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        if let Some(rest) = text.strip_prefix("ARGUMENTS[")
            && let digits @ 1.. = leading_digits(rest)
            && rest[digits..].starts_with(']')
        {
            Some(("ARGUMENTS[]".len() + digits, nth(&rest[..digits])))
        } else if word == "ARGUMENTS" {
            Some((word.len(), Some(&self.typed)))
        } else if !word.is_empty() && leading_digits(word) == word.len() {
            Some((word.len(), nth(word)))
        } else {
            let position = names.iter().position(|name| name == word)?;
            Some((
                word.len(),
                Some(self.words.get(position).map_or("", String::as_str)),
            ))
        }
    }
}

/// The name that the text starts with, and the rest.
fn split_name(text: &str) -> (&str, &str) {
    let end = text.find(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    text.split_at(end.unwrap_or(text.len()))
}

/// Without `arguments`, only variables are filled in.
pub(crate) fn fill(
    text: &str,
    arguments: Option<&Arguments>,
    names: &[String],
    variable: impl Fn(&str) -> Option<String>,
) -> String {
    let (mut filled, mut rest) = (String::with_capacity(text.len()), text);
    let mut was_taken = false;
    while let Some((before, after)) = rest
        .split_once('$')
        .filter(|_| filled.len() <= MAX_FILLED_BYTES)
    {
        filled.push_str(before);
        rest = after;
        let name = after.strip_prefix('{').map(split_name);
        if let Some((value, tail)) =
            name.and_then(|(name, tail)| Some((variable(name)?, tail.strip_prefix('}')?)))
        {
            filled.push_str(&value);
            rest = tail;
            continue;
        }
        match arguments.and_then(|arguments| arguments.token(after, names)) {
            Some(_) if before.ends_with('\\') && !before.ends_with("\\\\") => {
                filled.pop();
                filled.push('$');
            }
            Some((length, Some(value))) => {
                was_taken |= after.starts_with("ARGUMENTS");
                filled.push_str(value);
                rest = &after[length..];
            }
            _ => filled.push('$'),
        }
    }
    filled.push_str(rest);
    match arguments.filter(|arguments| !was_taken && !arguments.typed.is_empty()) {
        Some(arguments) => format!(
            "{}\n\nARGUMENTS: {}\n",
            filled.strip_suffix('\n').unwrap_or(&filled),
            arguments.typed
        ),
        None => filled,
    }
}
