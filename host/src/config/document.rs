//! From a config's text to its document, with nothing changed or dropped in silence.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::{NonFiniteFloatPolicy, Spanned};
use toolbind_files::FileError;
use toolbind_registry::text::quoted;

use super::layout::WRAPPERS;
use super::toml;

pub(super) const BYTE_ORDER_MARK: char = '\u{feff}';

/// Comments and trailing commas are habits; anything else is a mistake.
pub(super) const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// A file's document, or `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<Value>, FileError> {
    let text = toolbind_files::read(path)?;
    text.map(|text| parse(path, &text)).transpose()
}

/// The document in a text, whose kind its file's name tells.
pub fn parse(path: &Path, text: &str) -> Result<Value, FileError> {
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    if is_yaml(path) {
        yaml(path, text)
    } else if is_toml(path) {
        toml::parse(path, text)
    } else {
        json(path, text)
    }
}

pub(super) fn is_toml(path: &Path) -> bool {
    has_extension(path, &["toml"])
}

pub(super) fn is_yaml(path: &Path) -> bool {
    has_extension(path, &["yaml", "yml"])
}

/// Whether a file is named as configs are.
pub(crate) fn is_config_name(path: &Path) -> bool {
    is_yaml(path) || is_toml(path) || has_extension(path, &["json", "jsonc"])
}

fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    let extension = path.extension().unwrap_or_default();
    wanted.iter().any(|it| extension.eq_ignore_ascii_case(it))
}

/// A number that would not be written back the same, such as `3.10` or `007`,
/// stays text: it is a version or an ID, on its way to a command line.
fn number(written: &str) -> Value {
    match written.parse::<Value>() {
        Ok(number) if number.to_string().as_str() == written => number,
        _ => written.into(),
    }
}

fn json(path: &Path, text: &str) -> Result<Value, FileError> {
    let parsed = match parse_to_ast(text, &CollectOptions::default(), &OPTIONS) {
        Ok(parsed) => parsed,
        Err(error) => {
            let line = error.line_display();
            return Err(FileError::new(path, "parse", error).at_line(line));
        }
    };
    let Some(top) = &parsed.value else {
        return Ok(Value::Null);
    };
    from_json(top, "").map_err(|repeat| {
        let line = text[..repeat.start()].matches('\n').count() + 1;
        let key = quoted(repeat.name.as_str());
        let cause = format!("{key} is there again on line {line}; merge the two");
        FileError::new(path, "parse", cause).at_line(line)
    })
}

/// Fails with a repeated key that would replace a list, an object or a switch, which may restrict.
/// Under `mcpServers`, the last of two servers with one name is used, as in other hosts.
pub(super) fn from_json<'a>(
    node: &'a ast::Value,
    key: &str,
) -> Result<Value, &'a ast::ObjectProp<'a>> {
    Ok(match node {
        ast::Value::StringLit(text) => text.value.as_ref().into(),
        ast::Value::NumberLit(digits) => number(digits.value),
        ast::Value::BooleanLit(flag) => flag.value.into(),
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::Array(list) => list
            .elements
            .iter()
            .map(|item| from_json(item, ""))
            .collect::<Result<_, _>>()?,
        ast::Value::Object(object) => {
            let mut fields = Map::new();
            for property in &object.properties {
                let name = property.name.as_str();
                let value = from_json(&property.value, name)?;
                let may_restrict = |earlier: &Value| match earlier {
                    Value::Array(_) | Value::Object(_) => true,
                    Value::Bool(_) => *earlier != value,
                    _ => false,
                };
                if fields.get(name).is_some_and(may_restrict) && !WRAPPERS.contains(&key) {
                    return Err(property);
                }
                fields.insert(name.into(), value);
            }
            fields.into()
        }
    })
}

fn yaml(path: &Path, text: &str) -> Result<Value, FileError> {
    let options = serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: true,
        non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
    };
    match serde_saphyr::from_str_with_options(text, options) {
        Ok(top) => Ok(from_yaml(top, text)),
        Err(error) => Err(FileError::new(path, "parse", error)),
    }
}

fn from_yaml(node: Spanned<Yaml>, text: &str) -> Value {
    match node.value {
        Yaml::Plain(value) => value,
        Yaml::Number => {
            let span = node.defined.span();
            let start = span.byte_offset().unwrap_or_default() as usize;
            let end = start + span.byte_len().unwrap_or_default() as usize;
            number(text.get(start..end).unwrap_or_default())
        }
        Yaml::List(items) => items
            .into_iter()
            .map(|item| from_yaml(item, text))
            .collect(),
        Yaml::Map(fields) => fields
            .into_iter()
            .map(|(key, it)| (key, from_yaml(it, text)))
            .collect(),
    }
}

/// A YAML value whose numbers are left to be read from the text.
enum Yaml {
    Plain(Value),
    Number,
    List(Vec<Spanned<Yaml>>),
    Map(BTreeMap<String, Spanned<Yaml>>),
}

impl<'de> Deserialize<'de> for Yaml {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(YamlVisitor)
    }
}

struct YamlVisitor;

impl<'de> Visitor<'de> for YamlVisitor {
    type Value = Yaml;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text, a number, a list or a map")
    }

    fn visit_i64<E>(self, _: i64) -> Result<Yaml, E> {
        Ok(Yaml::Number)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Yaml, E> {
        Ok(Yaml::Number)
    }

    fn visit_i128<E>(self, _: i128) -> Result<Yaml, E> {
        Ok(Yaml::Number)
    }

    fn visit_u128<E>(self, _: u128) -> Result<Yaml, E> {
        Ok(Yaml::Number)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Yaml, E> {
        Ok(Yaml::Number)
    }

    fn visit_unit<E>(self) -> Result<Yaml, E> {
        Ok(Yaml::Plain(Value::Null))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Yaml, E> {
        Ok(Yaml::Plain(flag.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Yaml, E> {
        Ok(Yaml::Plain(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Yaml, A::Error> {
        Deserialize::deserialize(SeqAccessDeserializer::new(items)).map(Yaml::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Yaml, A::Error> {
        Deserialize::deserialize(MapAccessDeserializer::new(fields)).map(Yaml::Map)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_number_keeps_the_form_that_it_was_written_in() {
        let path = Path::new("config");
        let odd = [
            "3.10",
            "12e45",
            "12345678901234567890123",
            "007",
            "0x1F",
            "+1555",
            "1e999",
        ];
        let text = format!(
            "é: &v 1.20 # a version\nodd: [{}]\nplain: [5, 0.5, *v, ~, no]",
            odd.join(", ")
        );
        let expected = json!({"é": "1.20", "odd": odd, "plain": [5, 0.5, "1.20", null, "no"]});
        assert_eq!(yaml(path, &text).unwrap(), expected);
        assert_eq!(yaml(path, "# empty").unwrap(), Value::Null);
        let text = format!("[[{}], 5, 0.5]", odd[..3].join(", "));
        assert_eq!(json(path, &text).unwrap(), json!([odd[..3], 5, 0.5]));
    }

    #[test]
    fn a_key_that_would_drop_rules_is_refused_with_its_line() {
        let read = |text| json(Path::new("config"), text).map_err(|refusal| refusal.line);
        assert_eq!(
            read("{\"permissions\": {},\n\"permissions\": {}}"),
            Err(Some(2))
        );
        assert_eq!(
            read(r#"{"permissions": {"deny": ["a"], "deny": null}}"#),
            Err(Some(1))
        );
        let harmless = r#"{"//": "a", "//": "b", "servers": {"s": {}, "s": {"url": "b"}}}"#;
        assert_eq!(
            read(harmless),
            Ok(json!({"//": "b", "servers": {"s": {"url": "b"}}}))
        );
    }
}
