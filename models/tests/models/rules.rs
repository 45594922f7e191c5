//! The providers' rules, written from their documentation.
//!
//! This module shares no code or data with the exporter, so that the two do not share a mistake.

use serde_json::Value;
use toolbind::models::Format;

const TYPES: &str = "string number integer boolean object array null";
const STANDARD_FORMATS: &str = "date-time time date duration email hostname ipv4 ipv6 uuid uri \
    uri-reference uri-template iri iri-reference idn-email idn-hostname json-pointer \
    relative-json-pointer regex";

/// The parts of a tool's definition that the tests look at.
pub(crate) struct Definition {
    pub(crate) schema: Value,
    pub(crate) is_strict: bool,
}

/// Takes a request's definitions apart, and panics at one that the provider would refuse.
pub(crate) fn check(format: Format, definitions: &[Value]) -> Vec<Definition> {
    let (tool_pointer, schema_pointer) = match format {
        Format::Anthropic => ("", "/input_schema"),
        Format::OpenAi => ("/function", "/parameters"),
        Format::OpenAiResponses => ("", "/parameters"),
        Format::Gemini => ("", "/parametersJsonSchema"),
        _ => ("/toolSpec", "/inputSchema/json"),
    };
    let mut checked = Vec::new();
    let mut totals = StrictTotals::default();
    for definition in definitions {
        let tool = definition.pointer(tool_pointer).unwrap();
        let schema = tool.pointer(schema_pointer).unwrap();
        let is_strict = tool["strict"] == true;

        let mut checker = Checker::new(format, is_strict);
        checker.check_tool(tool);
        checker.check_root(schema);
        if is_strict {
            checker.check_strict_limits(&mut totals);
        }
        let needs = checker.unmet_needs;
        assert!(needs.is_empty(), "{format} needs {needs:?} in {definition}");
        checked.push(Definition {
            schema: schema.clone(),
            is_strict,
        });
    }
    checked
}

/// Whether a name has 1 to 64 letters, digits, underscores and `marks`.
fn is_name(name: &str, marks: &str) -> bool {
    let is_legal = |it: char| it.is_ascii_alphanumeric() || it == '_' || marks.contains(it);
    (1..=64).contains(&name.len()) && name.chars().all(is_legal)
}

fn among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|it| it == word)
}

fn is_scalar(value: &Value) -> bool {
    !value.is_object() && !value.is_array()
}

fn has_lookaround_or_backreference(pattern: &str) -> bool {
    let signs = ["(?=", "(?!", "(?<", "\\1"];
    signs.iter().any(|sign| pattern.contains(sign))
}

/// What the strict tools of one request have together. Anthropic and Bedrock limit each sum.
#[derive(Default)]
struct StrictTotals {
    tools: usize,
    optional: usize,
    unions: usize,
}

/// Checks one tool, and counts what the limits of strict mode apply to.
struct Checker {
    format: Format,
    is_strict: bool,
    unmet_needs: Vec<String>,
    properties: usize,
    optional: usize,
    unions: usize,
    enum_values: usize,
}

impl Checker {
    fn new(format: Format, is_strict: bool) -> Self {
        Self {
            format,
            is_strict,
            unmet_needs: Vec::new(),
            properties: 0,
            optional: 0,
            unions: 0,
            enum_values: 0,
        }
    }

    fn is_openai(&self) -> bool {
        matches!(self.format, Format::OpenAi | Format::OpenAiResponses)
    }

    fn need(&mut self, is_met: bool, what: &str) {
        if !is_met {
            self.unmet_needs.push(what.into());
        }
    }

    fn check_tool(&mut self, tool: &Value) {
        let name = tool["name"].as_str().unwrap();
        let is_legal = is_name(name, "-") && name.starts_with(char::is_alphabetic);
        self.need(is_legal, "a legal name");
        self.need(tool["description"] != "", "no empty description");
        match self.format {
            Format::OpenAiResponses => self.need(tool["strict"].is_boolean(), "`strict`"),
            Format::Gemini => self.need(tool.get("strict").is_none(), "no `strict`"),
            _ => {}
        }
    }

    fn check_root(&mut self, schema: &Value) {
        self.need(schema["type"] == "object", "an object at the root");
        for keyword in ["anyOf", "enum", "const"] {
            self.need(schema[keyword].is_null(), "a plain root");
        }
        self.check_schema(schema, 1);
    }

    fn check_strict_limits(&mut self, totals: &mut StrictTotals) {
        if self.is_openai() {
            let fits = self.properties <= 5000 && self.enum_values <= 1000;
            self.need(fits, "a smaller schema");
        } else {
            totals.tools += 1;
            totals.optional += self.optional;
            totals.unions += self.unions;
            let fits = totals.tools <= 20 && totals.optional <= 24 && totals.unions <= 16;
            self.need(fits, "a smaller request");
        }
    }

    /// The keywords that the provider takes, beyond the structural ones.
    fn constraints(&self) -> &'static str {
        if self.format == Format::Gemini {
            "minItems maxItems minimum maximum"
        } else if !self.is_strict {
            "const default examples pattern minimum maximum exclusiveMinimum exclusiveMaximum \
             multipleOf minItems maxItems uniqueItems minLength maxLength minProperties \
             maxProperties"
        } else if self.is_openai() {
            "pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems"
        } else {
            "const default"
        }
    }

    /// The values of the keyword `format` that the provider takes.
    fn string_formats(&self) -> &'static str {
        if self.format == Format::Gemini || !self.is_strict {
            STANDARD_FORMATS
        } else if self.is_openai() {
            "date-time time date duration email hostname ipv4 ipv6 uuid"
        } else {
            "date-time time date duration email hostname ipv4 ipv6 uuid uri"
        }
    }

    /// Whether a schema of the type `kind` may have this keyword, with this value.
    fn takes(&self, kind: &str, keyword: &str, value: &Value) -> bool {
        let is_filled_list = value.as_array().is_some_and(|it| !it.is_empty());
        match keyword {
            "type" => among(TYPES, kind),
            "description" => value.is_string(),
            "anyOf" => kind.is_empty() && is_filled_list,
            "properties" | "required" | "additionalProperties" => kind == "object",
            "items" => kind == "array",
            "format" => among(self.string_formats(), value.as_str().unwrap_or_default()),
            "enum" => is_filled_list && value.as_array().unwrap().iter().all(is_scalar),
            _ => among(self.constraints(), keyword) && self.takes_constraint(keyword, value),
        }
    }

    fn takes_constraint(&self, keyword: &str, value: &Value) -> bool {
        match keyword {
            "default" => true,
            "examples" => value.is_array(),
            "const" => is_scalar(value),
            "uniqueItems" => value.is_boolean(),
            "pattern" => match value.as_str() {
                Some(pattern) => !self.is_strict || !has_lookaround_or_backreference(pattern),
                None => false,
            },
            "multipleOf" => value.as_f64().is_some_and(|it| it > 0.0),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
            _ => value.is_u64(),
        }
    }

    fn check_schema(&mut self, schema: &Value, level: usize) {
        let Some(keywords) = schema.as_object() else {
            self.need(false, "no boolean schema");
            return;
        };
        let kind = schema["type"].as_str().unwrap_or_default();
        for (keyword, value) in keywords {
            let is_taken = self.takes(kind, keyword, value);
            self.need(is_taken, &format!("no `{keyword}: {value}`"));
        }
        self.enum_values += schema["enum"].as_array().map_or(0, Vec::len);
        if self.is_strict && self.is_openai() && among("object array", kind) {
            self.need(level <= 10, "at most 10 levels");
        }
        if kind == "object" {
            self.check_object(schema, level);
        } else if kind == "array" {
            self.check_schema(&schema["items"], level + 1);
        } else if let Some(branches) = schema["anyOf"].as_array() {
            self.unions += 1;
            for branch in branches {
                self.check_schema(branch, level);
            }
        } else {
            self.need(!kind.is_empty(), "a type or a union");
        }
    }

    fn check_object(&mut self, schema: &Value, level: usize) {
        let Some(properties) = schema["properties"].as_object() else {
            self.need(false, "`properties`");
            return;
        };
        let required = schema["required"].as_array().cloned().unwrap_or_default();
        let is_required = |key: &&String| required.iter().any(|it| it == *key);
        let required_count = properties.keys().filter(is_required).count();
        let names_each_once = required_count == required.len();
        self.need(names_each_once, "`required` to name each property once");

        let optional_count = properties.len() - required_count;
        self.properties += properties.len();
        self.optional += optional_count;
        if self.is_strict {
            self.need(schema["additionalProperties"] == false, "a closed object");
            if self.is_openai() {
                self.need(optional_count == 0, "every property required");
            }
        }

        if schema["additionalProperties"].is_object() {
            self.check_schema(&schema["additionalProperties"], level + 1);
        }
        for (key, property) in properties {
            self.need(self.is_legal_key(key), "legal keys");
            self.check_schema(property, level + 1);
        }
    }

    fn is_legal_key(&self, key: &str) -> bool {
        match self.format {
            Format::OpenAi | Format::OpenAiResponses => true,
            Format::Gemini => is_name(key, "") && !key.starts_with(char::is_numeric),
            _ => is_name(key, ".-"),
        }
    }
}
