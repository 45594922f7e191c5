//! The form in which a provider's rules for schemas are written down.

use std::ops::AddAssign;

use toolbind_registry::schema::STANDARD_FORMATS;

/// Keywords that narrow a value without changing its shape.
pub(super) const CONSTRAINTS: &[&str] = &[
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

pub(crate) struct Dialect {
    /// The constraints that it takes. Others move into the description.
    pub(crate) constraints: &'static [&'static str],
    pub(crate) formats: &'static [&'static str],
    /// What a property's name may hold besides letters, digits and `_`. `None`
    /// allows anything.
    pub(crate) key_marks: Option<&'static str>,
    pub(crate) strict: Option<Strict>,
}

impl Dialect {
    /// Takes every constraint, format and name.
    pub(crate) const FULL: Self = Self {
        constraints: CONSTRAINTS,
        formats: STANDARD_FORMATS,
        key_marks: None,
        strict: None,
    };

    pub(super) fn is_strict(&self) -> bool {
        self.strict.is_some()
    }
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
    pub(crate) const UNLIMITED: Self = Self {
        tools: usize::MAX,
        properties: usize::MAX,
        optional: usize::MAX,
        unions: usize::MAX,
        enum_values: usize::MAX,
        characters: usize::MAX,
    };

    /// The first of the limits that this cost is over, in words.
    pub(crate) fn exceeded(self, limits: Self) -> Option<String> {
        let counts = [
            (self.tools, limits.tools, "strict tools"),
            (self.properties, limits.properties, "properties"),
            (self.optional, limits.optional, "optional parameters"),
            (self.unions, limits.unions, "union types"),
            (self.enum_values, limits.enum_values, "enum values"),
            (
                self.characters,
                limits.characters,
                "characters of names and values",
            ),
        ];
        let (_, limit, unit) = counts.into_iter().find(|(count, limit, _)| count > limit)?;
        Some(format!("{limit} {unit}"))
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.tools += other.tools;
        self.properties += other.properties;
        self.optional += other.optional;
        self.unions += other.unions;
        self.enum_values += other.enum_values;
        self.characters += other.characters;
    }
}
