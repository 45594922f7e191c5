//! The procedural macros of toolbind. Depend on `toolbind`, which re-exports and documents them.
//!
//! Each expansion reaches toolbind through a module that `plugin!` puts in the crate's root.
//! That works whatever the dependency is called, without reading `Cargo.toml`.

mod data;
mod declared;
mod entry;
mod marker;
mod options;
mod parameter;
mod skill;
mod tool;

use proc_macro::TokenStream;
use quote::quote;

/// The module's name is what a user reads when `plugin!` is missing.
fn plugin_module() -> proc_macro2::TokenStream {
    quote!(crate::__put_toolbind_plugin_macro_in_the_crate_root)
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a function a tool.
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(tool::expand(options.into(), item.into()))
}

/// Lets a struct or an enum be a tool's argument or result.
#[proc_macro_attribute]
pub fn data(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(data::expand(options.into(), item.into()))
}

/// Makes the `inventory` entry of a type that implements `McpMetadata` and `McpTool`.
#[proc_macro]
pub fn entry(input: TokenStream) -> TokenStream {
    finish(entry::expand(input.into()))
}

/// Embeds a skill and the files beside it. The path is relative to the crate's folder.
#[proc_macro]
pub fn skill(input: TokenStream) -> TokenStream {
    finish(skill::expand(input.into()))
}
