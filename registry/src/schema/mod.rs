//! JSON Schema: deriving it from types, and holding values to it.

mod bounds;
mod declared;
mod derive;
mod describe;
mod keywords;
mod portable;
mod problems;
mod repair;
mod validator;
mod values;

pub use derive::{Describe, OutputSchema};
pub(crate) use derive::{input_schema, output_schema};
pub use keywords::{children, is_required, list, properties, target, types};
pub(crate) use portable::{Direction, make_object_root, portable};
pub use portable::{STANDARD_FORMATS, any_value, split_types, strip_optional_nulls};
pub use problems::SchemaError;
pub use validator::Validator;
