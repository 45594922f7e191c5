//! Skills: loading, binding, granting, using and checking them.
#![cfg(feature = "folders")]

mod arguments;
mod binding;
mod check;
mod corpus;
mod disclosure;
mod fixture;
mod grants;
mod loading;
mod plugin_folders;
mod properties;
mod section;
