//! The providers' rules, written from their documentation. It shares no code or data with the exporter.

use serde_json::Value;
use toolbind::models::Format;

pub struct Definition {
    pub schema: Value,
    pub is_strict: bool,
}

/// Takes a request's definitions apart, and panics at one that the provider would refuse.
pub fn check(format: Format, definitions: &[Value]) -> Vec<Definition> {
    let (inner, at) = match format {
        Format::Anthropic => ("", "/input_schema"),
        Format::OpenAi => ("/function", "/parameters"),
        Format::OpenAiResponses => ("", "/parameters"),
        Format::Gemini => ("", "/parametersJsonSchema"),
        _ => ("/toolSpec", "/inputSchema/json"),
    };
    let (mut checked, mut spent) = (Vec::new(), [0; 3]);
    for definition in definitions {
        let tool = definition.pointer(inner).unwrap();
        let (name, schema) = (tool["name"].as_str().unwrap(), tool.pointer(at).unwrap());
        let is_strict = tool["strict"] == true;
        let mut walk = Walk {
            format,
            is_strict,
            ..Walk::new()
        };
        walk.need(
            is_name(name, "-") && name.starts_with(char::is_alphabetic),
            "a legal name",
        );
        walk.need(tool["description"] != "", "no empty description");
        walk.need(
            format != Format::OpenAiResponses || tool["strict"].is_boolean(),
            "`strict`",
        );
        walk.need(
            format != Format::Gemini || tool.get("strict").is_none(),
            "no `strict`",
        );
        walk.need(schema["type"] == "object", "an object at the root");
        walk.need(
            ["anyOf", "enum", "const"]
                .iter()
                .all(|it| schema[it].is_null()),
            "a plain root",
        );
        walk.visit(schema, 1);
        if is_strict && walk.is_openai() {
            walk.need(
                walk.properties <= 5000 && walk.enum_values <= 1000,
                "a smaller schema",
            );
        } else if is_strict {
            spent = [
                spent[0] + 1,
                spent[1] + walk.optional,
                spent[2] + walk.unions,
            ];
            walk.need(
                spent[0] <= 20 && spent[1] <= 24 && spent[2] <= 16,
                "a smaller request",
            );
        }
        assert!(
            walk.faults.is_empty(),
            "{format} needs {:?} in {definition}",
            walk.faults
        );
        checked.push(Definition {
            schema: schema.clone(),
            is_strict,
        });
    }
    checked
}

fn is_name(name: &str, marks: &str) -> bool {
    (1..=64).contains(&name.len())
        && name
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_' || marks.contains(it))
}

fn among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|it| it == word)
}

struct Walk {
    format: Format,
    is_strict: bool,
    faults: Vec<String>,
    properties: usize,
    optional: usize,
    unions: usize,
    enum_values: usize,
}

impl Walk {
    fn new() -> Self {
        let (format, faults) = (Format::OpenAi, Vec::new());
        Self {
            format,
            faults,
            is_strict: false,
            properties: 0,
            optional: 0,
            unions: 0,
            enum_values: 0,
        }
    }

    fn is_openai(&self) -> bool {
        matches!(self.format, Format::OpenAi | Format::OpenAiResponses)
    }

    fn need(&mut self, holds: bool, rule: &str) {
        self.faults.extend((!holds).then(|| rule.into()));
    }

    /// The keywords beyond the structural ones, and the formats.
    fn allowed(&self) -> (&'static str, &'static str) {
        let standard = "date-time time date duration email hostname ipv4 ipv6 uuid uri uri-reference \
            uri-template iri iri-reference idn-email idn-hostname json-pointer relative-json-pointer regex";
        match (self.format, self.is_strict) {
            (Format::Gemini, _) => ("minItems maxItems minimum maximum", standard),
            (_, false) => (
                "const default examples pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf \
                minItems maxItems uniqueItems minLength maxLength minProperties maxProperties",
                standard,
            ),
            _ if self.is_openai() => (
                "pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems",
                "date-time time date duration email hostname ipv4 ipv6 uuid",
            ),
            _ => (
                "const default",
                "date-time time date duration email hostname ipv4 ipv6 uuid uri",
            ),
        }
    }

    fn visit(&mut self, schema: &Value, level: usize) {
        let Some(keywords) = schema.as_object() else {
            return self.need(false, "no boolean schema");
        };
        let kind = schema["type"].as_str().unwrap_or_default();
        let (constraints, formats) = self.allowed();
        for (keyword, value) in keywords {
            let is_scalar = |it: &Value| !it.is_object() && !it.is_array();
            let holds = match &**keyword {
                "type" => among("string number integer boolean object array null", kind),
                "description" => value.is_string(),
                "anyOf" => kind.is_empty() && value.as_array().is_some_and(|it| !it.is_empty()),
                "properties" | "required" | "additionalProperties" => kind == "object",
                "items" => kind == "array",
                "format" => among(formats, value.as_str().unwrap_or_default()),
                "enum" => value
                    .as_array()
                    .is_some_and(|it| !it.is_empty() && it.iter().all(is_scalar)),
                _ if !among(constraints, keyword) => false,
                "default" => true,
                "examples" => value.is_array(),
                "const" => is_scalar(value),
                "uniqueItems" => value.is_boolean(),
                "pattern" => value.as_str().is_some_and(|it| {
                    !self.is_strict
                        || !["(?=", "(?!", "(?<", "\\1"]
                            .iter()
                            .any(|bad| it.contains(bad))
                }),
                "multipleOf" => value.as_f64() > Some(0.0),
                bound if bound.ends_with("mum") => value.is_number(),
                _ => value.is_u64(),
            };
            self.need(holds, &format!("no `{keyword}: {value}`"));
        }
        self.enum_values += schema["enum"].as_array().map_or(0, Vec::len);
        let is_shallow = level <= 10 || !(self.is_strict && self.is_openai());
        self.need(
            is_shallow || !among("object array", kind),
            "at most 10 levels",
        );
        match (kind, schema["anyOf"].as_array()) {
            ("object", _) => self.visit_object(schema, level),
            ("array", _) => self.visit(&schema["items"], level + 1),
            ("", None) => self.need(false, "a type or a union"),
            (_, Some(branches)) => {
                self.unions += 1;
                branches.iter().for_each(|branch| self.visit(branch, level));
            }
            _ => {}
        }
    }

    fn visit_object(&mut self, schema: &Value, level: usize) {
        let Some(properties) = schema["properties"].as_object() else {
            return self.need(false, "`properties`");
        };
        let required = schema["required"].as_array().cloned().unwrap_or_default();
        let declared = properties
            .keys()
            .filter(|key| required.iter().any(|it| it == *key))
            .count();
        self.need(
            declared == required.len(),
            "`required` to name each property once",
        );
        self.properties += properties.len();
        self.optional += properties.len() - declared;
        if self.is_strict {
            self.need(schema["additionalProperties"] == false, "a closed object");
            self.need(
                !self.is_openai() || declared == properties.len(),
                "every property required",
            );
        }
        if schema["additionalProperties"].is_object() {
            self.visit(&schema["additionalProperties"], level + 1);
        }
        for (key, property) in properties {
            let is_legal = match self.format {
                Format::Gemini => is_name(key, "") && !key.starts_with(char::is_numeric),
                _ => self.is_openai() || is_name(key, ".-"),
            };
            self.need(is_legal, "legal keys");
            self.visit(property, level + 1);
        }
    }
}
