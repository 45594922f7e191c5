//! The procedural macros of toolbind. Depend on `toolbind`, which re-exports them.
//!
//! Each expansion reaches toolbind through a module that `plugin!` puts in the
//! crate's root. That works whatever the dependency is called.

mod data;
mod declared;
mod entry;
mod marker;
mod options;
mod parameter;
mod serde_attributes;
mod skill;
mod support;
mod tool;

use proc_macro::TokenStream;

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Makes a free function, sync or async, a tool of this crate's `plugin!`.
///
/// Doc comments describe the tool and its arguments, and the types give the
/// schemas. A parameter of type `State<T>` or `&Context` is filled in by the
/// registry. An argument may have `#[default(value)]`, `#[serde(…)]`, and
/// bounds in `#[schemars(…)]`, which are enforced.
///
/// The options are `name = "…"`, `title = "…"`, and the hints `read_only`,
/// `destructive`, `idempotent` and `open_world`.
///
/// ```
/// toolbind::plugin!(server = "text");
///
/// /// Repeat a text.
/// #[toolbind::tool(read_only)]
/// fn repeat(
///     /// The text to repeat.
///     text: &str,
///     #[schemars(range(max = 10))]
///     #[default(2)]
///     times: usize,
/// ) -> String {
///     text.repeat(times)
/// }
/// # fn main() { assert_eq!(repeat("ab", 2), "abab"); }
/// ```
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(tool::expand(options.into(), item.into()))
}

/// Lets a struct or an enum be a tool's argument or result.
///
/// It derives `Serialize`, `Deserialize` and `JsonSchema`. Unknown fields are
/// refused unless the option `open` is given. A crate without `plugin!` needs
/// the option `crate = "toolbind"`.
///
/// ```
/// #[toolbind::data(crate = "toolbind")]
/// struct Order {
///     /// How many cups.
///     cups: u8,
/// }
///
/// assert!(toolbind::serde_json::from_str::<Order>(r#"{"cups": 2, "cpus": 2}"#).is_err());
/// ```
#[proc_macro_attribute]
pub fn data(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(data::expand(options.into(), item.into()))
}

/// Makes the `inventory` entry of a type that implements `McpMetadata` and
/// `McpTool`: `inventory::submit! { toolbind::entry!(Shout, shout) }`.
///
/// `McpTool` has a whole example.
#[proc_macro]
pub fn entry(input: TokenStream) -> TokenStream {
    finish(entry::expand(input.into()))
}

/// Embeds a skill and the files beside it. The path is relative to the crate's folder.
///
/// The build fails if the skill gives an exact name of a tool that this
/// crate's server lacks.
///
/// ```text
/// toolbind::plugin!(server = "text");
/// toolbind::skill!("skills/editing/SKILL.md");
/// ```
#[proc_macro]
pub fn skill(input: TokenStream) -> TokenStream {
    finish(skill::expand(input.into()))
}

/// For `plugin!`: the names of the tools in the crate's source, as one string.
/// The input is any token of the file that calls it.
#[doc(hidden)]
#[proc_macro]
pub fn declared_tools(input: TokenStream) -> TokenStream {
    let first = input.into_iter().next();
    let file = first.and_then(|token| token.span().local_file());
    let names = Vec::from_iter(declared::tools_of_crate(file.as_deref())).join(" ");
    quote::quote!(#names).into()
}
