//! The procedural macros of toolbind. Depend on `toolbind`, which re-exports them.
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
    expansion
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Makes a free function, sync or async, a tool of this crate's `plugin!`.
///
/// Doc comments describe the tool and its arguments, and the types give the schemas. A parameter
/// of type `State<T>` or `&Context` is filled in by the registry. An argument may have
/// `#[default(value)]`, `#[serde(…)]`, and bounds in `#[schemars(…)]`, which are enforced.
///
/// The options are `name = "…"`, `title = "…"`, and the hints `read_only`, `destructive`,
/// `idempotent` and `open_world`.
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(tool::expand(options.into(), item.into()))
}

/// Lets a struct or an enum be a tool's argument or result.
///
/// It derives `Serialize`, `Deserialize` and `JsonSchema`. Unknown fields are refused unless the
/// option `open` is given. A crate without `plugin!` needs the option `crate = "toolbind"`.
#[proc_macro_attribute]
pub fn data(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(data::expand(options.into(), item.into()))
}

/// Makes the `inventory` entry of a type that implements `McpMetadata` and `McpTool`:
/// `inventory::submit! { toolbind::entry!(DoSomething, do_something) }`.
#[proc_macro]
pub fn entry(input: TokenStream) -> TokenStream {
    finish(entry::expand(input.into()))
}

/// Embeds a skill and the files beside it. The path is relative to the crate's folder.
///
/// The build fails if the skill gives an exact name of a tool that this crate's server lacks.
#[proc_macro]
pub fn skill(input: TokenStream) -> TokenStream {
    finish(skill::expand(input.into()))
}
