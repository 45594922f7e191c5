//! Each provider's rules for schemas, as data.

use toolbind_registry::schema::STANDARD_FORMATS;

use crate::Format;

pub(crate) struct Dialect {
    /// The constraints that it takes. Others move into the description.
    pub(crate) constraints: &'static [&'static str],
    pub(crate) formats: &'static [&'static str],
    /// What a property's name may hold besides letters, digits and `_`. `None` allows anything.
    pub(crate) key_marks: Option<&'static str>,
    pub(crate) strict: Option<Strict>,
}

/// Strict mode closes every object, and has limits.
pub(crate) struct Strict {
    /// Every property is required, so an optional one becomes nullable.
    pub(crate) requires_all: bool,
    pub(crate) max_depth: usize,
    pub(crate) per_tool: Cost,
    pub(crate) per_request: Cost,
}

/// What providers count in a strict schema.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    pub(crate) tools: usize,
    pub(crate) properties: usize,
    pub(crate) optional: usize,
    pub(crate) unions: usize,
    pub(crate) enum_values: usize,
    pub(crate) characters: usize,
}

impl Cost {
    const UNLIMITED: Self = {
        let all = usize::MAX;
        Self {
            tools: all,
            properties: all,
            optional: all,
            unions: all,
            enum_values: all,
            characters: all,
        }
    };

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            tools: self.tools + other.tools,
            properties: self.properties + other.properties,
            optional: self.optional + other.optional,
            unions: self.unions + other.unions,
            enum_values: self.enum_values + other.enum_values,
            characters: self.characters + other.characters,
        }
    }

    /// The first limit that this is over.
    pub(crate) fn over(self, limit: Self) -> Option<String> {
        let counts = [
            (self.tools, limit.tools, "strict tools"),
            (self.properties, limit.properties, "properties"),
            (self.optional, limit.optional, "optional parameters"),
            (self.unions, limit.unions, "union types"),
            (self.enum_values, limit.enum_values, "enum values"),
            (
                self.characters,
                limit.characters,
                "characters of names and values",
            ),
        ];
        counts
            .into_iter()
            .find(|(count, limit, _)| count > limit)
            .map(|(_, limit, unit)| format!("{limit} {unit}"))
    }
}

/// Keywords that narrow a value without changing its shape.
pub(crate) const CONSTRAINTS: &[&str] = &[
    "const",
    "default",
    "examples",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "pattern",
    "uniqueItems",
];

const OPENAI: Dialect = Dialect {
    constraints: CONSTRAINTS,
    formats: STANDARD_FORMATS,
    key_marks: None,
    strict: None,
};
const ANTHROPIC: Dialect = Dialect {
    key_marks: Some(".-"),
    ..OPENAI
};
const GEMINI: Dialect = Dialect {
    constraints: &["format", "maxItems", "maximum", "minItems", "minimum"],
    key_marks: Some(""),
    ..OPENAI
};

const ANTHROPIC_STRICT: Dialect = Dialect {
    constraints: &["const", "default", "format"],
    formats: &[
        "date",
        "date-time",
        "duration",
        "email",
        "hostname",
        "ipv4",
        "ipv6",
        "time",
        "uri",
        "uuid",
    ],
    strict: Some(Strict {
        requires_all: false,
        max_depth: usize::MAX,
        per_tool: Cost::UNLIMITED,
        per_request: Cost {
            tools: 20,
            optional: 24,
            unions: 16,
            ..Cost::UNLIMITED
        },
    }),
    ..ANTHROPIC
};

const OPENAI_STRICT: Dialect = Dialect {
    constraints: &[
        "exclusiveMaximum",
        "exclusiveMinimum",
        "format",
        "maxItems",
        "maximum",
        "minItems",
        "minimum",
        "multipleOf",
        "pattern",
    ],
    formats: &[
        "date",
        "date-time",
        "duration",
        "email",
        "hostname",
        "ipv4",
        "ipv6",
        "time",
        "uuid",
    ],
    strict: Some(Strict {
        requires_all: true,
        max_depth: 10,
        // The limit on characters is the one for a long enum, which also keeps under the overall one.
        per_tool: Cost {
            properties: 5000,
            enum_values: 1000,
            characters: 15_000,
            ..Cost::UNLIMITED
        },
        per_request: Cost::UNLIMITED,
    }),
    ..OPENAI
};

impl Format {
    /// The plain dialect, and the strict one if the provider has it.
    /// Bedrock passes a schema on to the model, and Claude's rules are the tightest there.
    pub(crate) fn dialects(self) -> (&'static Dialect, Option<&'static Dialect>) {
        match self {
            Self::Anthropic | Self::Bedrock => (&ANTHROPIC, Some(&ANTHROPIC_STRICT)),
            Self::OpenAi | Self::OpenAiResponses => (&OPENAI, Some(&OPENAI_STRICT)),
            Self::Gemini => (&GEMINI, None),
        }
    }

    /// How many tools one request may have, where the provider says.
    pub fn max_tools(self) -> Option<usize> {
        match self {
            Self::OpenAi => Some(128),
            Self::Gemini => Some(512),
            _ => None,
        }
    }
}
