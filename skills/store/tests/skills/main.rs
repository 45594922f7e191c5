//! Skills: loading, binding, granting, using and checking them.

mod arguments;
mod binding;
mod check;
mod corpus;
mod disclosure;
mod grants;
mod loading;
mod properties;
mod section;
