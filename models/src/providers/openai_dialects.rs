//! The rules for schemas that OpenAI's two APIs share.

use crate::schema::{Cost, Dialect, Strict};

pub(super) const PLAIN: Dialect = Dialect::FULL;

pub(super) const STRICT: Dialect = Dialect {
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
        per_tool: Cost {
            properties: 5000,
            enum_values: 1000,
            // This is the limit for one long enum. The overall one is higher.
            characters: 15_000,
            ..Cost::UNLIMITED
        },
        per_request: Cost::UNLIMITED,
    }),
    ..PLAIN
};
