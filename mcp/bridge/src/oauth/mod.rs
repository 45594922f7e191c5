//! OAuth, through rmcp.

mod login;
mod tokens;

pub(crate) use login::login;
pub(crate) use tokens::Tokens;
