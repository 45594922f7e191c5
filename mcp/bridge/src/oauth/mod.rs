//! OAuth, through rmcp.

mod bearer;
mod login;
mod tokens;

pub(crate) use bearer::Bearer;
pub(crate) use login::login;
pub(crate) use tokens::Tokens;
